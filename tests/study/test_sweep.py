import inspect
import os
import signal
import socket
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

from elogit import ElogitError, World, sweep, valley
from elogit.simulation import engine, matchmaking, metrics, outcomes, pairing, strengths
from elogit.study import design, tasks
from elogit.study import sweep as sweep_module
from elogit.study.sweep import summarize_valleys, sweep_valleys

WORLDS = design.grid(World(12, 60), drift=[0, 8], pairing=["random", "matchmaking"])


@pytest.fixture(autouse=True)
def one_season_per_task(monkeypatch):
    monkeypatch.setattr(sweep_module, "_TARGET_TASK_SECONDS", 0)


@pytest.fixture(scope="module")
def expected():
    return summarize_valleys(valley(world, seeds=5) for world in WORLDS)


@pytest.fixture
def executed_tasks(monkeypatch):
    """Record each task that is executed."""
    executed, run = [], tasks.Task.run
    monkeypatch.setattr(tasks.Task, "run", lambda task: executed.append(task) or run(task))
    return executed


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 3])
def test_results_are_independent_of_workers_and_order(expected, workers):
    calls = []
    table = sweep(WORLDS[::-1], seeds=5, workers=workers, progress=lambda *call: calls.append(call))
    assert_frame_equal(table[::-1].reset_index(drop=True), expected, check_exact=True)
    assert calls == [(completed, 20) for completed in range(1, 21)]


@pytest.mark.slow
def test_processes_match_threads(expected, monkeypatch, executed_tasks):
    monkeypatch.setattr(sweep_module, "_MIN_SECONDS_PER_PROCESS", 0)
    assert_frame_equal(sweep(WORLDS, seeds=5, workers=2), expected, check_exact=True)
    assert not executed_tasks


def test_row_summarizes_the_world_and_its_valley():
    (result,) = sweep_valleys(WORLDS[2], ks=[15, 30, 60, 120], split=True)
    (row,) = summarize_valleys([result]).to_dict("records")
    assert (row["drift"], row["best_k"], row["rmse"]) == (8, result.best_k, result.rmse)
    assert row["best_k_low"] < row["best_k"] < row["best_k_high"]
    assert (row["excess_20"], row["noise_share"]) == (result.excess(20), result.noise_share)
    assert row["excess_10"] == pytest.approx(float("nan"), nan_ok=True)


@pytest.mark.slow
def test_interrupted_sweep_resumes_from_checkpoints(expected, executed_tasks, tmp_path):
    def interrupt(completed, _total):
        if completed == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(WORLDS, seeds=5, workers=2, resume=tmp_path, progress=interrupt)
    truncated, *intact = tmp_path.iterdir()
    assert len(intact) == 6
    truncated.write_bytes(truncated.read_bytes()[:200])
    executed_tasks.clear()
    assert_frame_equal(
        sweep(WORLDS, seeds=5, workers=1, resume=tmp_path), expected, check_exact=True
    )
    assert len(executed_tasks) in range(14, 17)  # The two threads can complete their current tasks.


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [{"seed": 2}, {"ks": [1, 2]}, {"split": True}, {"worlds": replace(WORLDS[0], draws=1e-9)}],
)
def test_checkpoints_with_other_parameters_are_not_reused(change, executed_tasks, tmp_path):
    request = {"worlds": WORLDS[0], "seeds": 2, "resume": tmp_path}
    sweep(**request)
    sweep(**request)
    assert len(executed_tasks) == 2
    sweep(**request | change)
    assert len(executed_tasks) == 4


@pytest.mark.slow
def test_checkpoints_from_other_code_are_not_reused(tmp_path, monkeypatch):
    sweep(WORLDS[0], seeds=2, resume=tmp_path)
    read_text = Path.read_text
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_text", lambda *args: read_text(*args).replace("/ 400", "/ 401"))
        other_hash = tasks._hash_code()
    monkeypatch.setattr(sweep_module, "CODE_HASH", other_hash)
    with pytest.raises(ElogitError, match="A worker has another version"):
        sweep(WORLDS[0], seeds=2, resume=tmp_path)
    monkeypatch.setattr(tasks, "CODE_HASH", other_hash)
    sweep(WORLDS[0], seeds=2, resume=tmp_path)
    assert len(list(tmp_path.iterdir())) == 4


def test_code_hash_covers_every_module_that_a_task_runs():
    executed_files = set()

    def record_file(frame, _event, _argument):
        executed_files.add(Path(frame.f_code.co_filename))

    task = tasks.Task(tasks.CODE_HASH, WORLDS[1], (10.0,), range(1), seed=1, split=True)
    task.run()  # Compiles the kernels first.
    sys.setprofile(record_file)
    try:
        task.run()
    finally:
        sys.setprofile(None)
    package_directory = Path(tasks.__file__).parents[1]
    python_files = {path for path in executed_files if path.is_relative_to(package_directory)}
    # Kernels are invisible to the profiler, but they can only call kernels that they import.
    kernel_files = {
        Path(inspect.getfile(value.__wrapped__))
        for module in (engine, matchmaking, metrics, outcomes, pairing, strengths)
        for value in vars(module).values()
        if hasattr(value, "compiled")
    }
    assert len(python_files) > 5
    assert python_files | kernel_files <= set(tasks.SOURCE_FILES)


@pytest.mark.slow
def test_dask_cluster_matches_local_results_after_losing_a_worker(expected):
    addresses = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    cluster_size = {"n_workers": 2, "threads_per_worker": 1}
    with LocalCluster(host="127.0.0.1", **addresses, **cluster_size) as cluster:
        with Client(cluster) as client:
            address, pid = client.run(os.getpid).popitem()

        def kill_worker(completed, _total):
            if completed == 1:
                os.kill(pid, signal.SIGKILL)

        table = sweep(WORLDS, seeds=5, scheduler=cluster.scheduler_address, progress=kill_worker)
        assert address not in cluster.scheduler.workers
    assert_frame_equal(table, expected, check_exact=True)


@pytest.mark.slow
def test_unreachable_scheduler_raises_with_its_address(monkeypatch):
    monkeypatch.setattr(sweep_module, "_CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused_socket.getsockname()[1]}"
        with pytest.raises(ElogitError, match=f"Cannot reach a Dask scheduler at '{address}'"):
            sweep(WORLDS, scheduler=address)
