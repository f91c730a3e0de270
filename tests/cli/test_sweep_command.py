import io
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import fields

import pandas as pd
import pytest
from click.testing import CliRunner

from elogit import ElogitError, World, sweep
from elogit.cli.app import app
from elogit.study import tasks

BASE_COMMAND = "sweep --players 12 --rounds 60 --seeds 3"


@pytest.fixture
def run_sweep(tmp_path):
    runner = CliRunner(env={"XDG_CACHE_HOME": str(tmp_path)})
    return lambda options: runner.invoke(app, f"{BASE_COMMAND} {options}")


@pytest.mark.slow
def test_json_and_csv_match_the_library(run_sweep):
    worlds = [World(12, 60, drift=drift, pairing="swiss") for drift in (0, 2, 8)]
    options = "--drift 0,2 --drift 8 --pairing swiss --format"
    rows = json.loads(run_sweep(f"{options} json").stdout)
    assert [row["best_k"] for row in rows] == sweep(worlds, seeds=3).best_k.tolist()
    assert rows[0].keys() >= {field.name for field in fields(World)} | {"rmse"}
    assert rows[0]["edge"] is None
    table = pd.read_csv(io.StringIO(run_sweep(f"{options} csv").stdout))
    assert table.rmse.tolist() == pytest.approx([row["rmse"] for row in rows])


def test_table_shows_changed_axes_and_flags_a_boundary_optimum(run_sweep):
    result = run_sweep("--start warm --drift 0")
    assert result.stdout.split()[:6] == ["players", "rounds", "spread", "drift", "start", "best_k"]
    assert "only a bound" in result.stderr


def test_invalid_values_are_named_in_the_error(run_sweep):
    assert "'x' is not a valid float" in run_sweep("--drift 1,x").stderr
    error = run_sweep("--pairing swis").exception
    assert isinstance(error, ElogitError)
    assert "Did you mean 'swiss'" in str(error)


def test_repeated_command_resumes_and_deletes_its_checkpoints(run_sweep, tmp_path, monkeypatch):
    executed_drifts, run_task = [], tasks.Task.run

    def interrupt_second_task(task):
        executed_drifts.append(task.world.drift)
        if len(executed_drifts) == 2:
            raise KeyboardInterrupt
        return run_task(task)

    monkeypatch.setattr(tasks.Task, "run", interrupt_second_task)
    assert run_sweep("--drift 1,2,3 --workers 1").exit_code == 1
    assert run_sweep("--drift 1,2,3 --workers 1").exit_code == 0
    assert executed_drifts == [1, 2, 2, 3]
    assert not list((tmp_path / "elogit").iterdir())


def test_concurrent_identical_sweep_can_delete_the_checkpoints(run_sweep, tmp_path, monkeypatch):
    run_task, concurrent_results = tasks.Task.run, []

    def run_concurrent_sweep_first(task):
        monkeypatch.setattr(tasks.Task, "run", run_task)
        concurrent_results.append(run_sweep("--drift 1,2 --workers 1"))
        return run_task(task)

    monkeypatch.setattr(tasks.Task, "run", run_concurrent_sweep_first)
    result = run_sweep("--drift 1,2 --workers 1")
    assert (result.exit_code, result.stdout) == (0, concurrent_results[0].stdout)
    assert not list((tmp_path / "elogit").iterdir())


@pytest.mark.slow
def test_sigint_stops_the_workers_without_a_traceback(tmp_path):
    options = ["--drift", "0,1,2,3,4,5", "--rounds", "100000", "--workers", "2"]
    command = [sys.executable, "-m", "elogit", "sweep", *options, "--resume", str(tmp_path)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as sweep:
        while not any(tmp_path.iterdir()) and sweep.poll() is None:
            time.sleep(0.05)
        os.killpg(sweep.pid, signal.SIGINT)
        stderr = sweep.communicate()[1]
    assert sweep.returncode == 1
    assert "Traceback" not in stderr
