"""Elo's error curve in many worlds, computed in parallel on local cores or a Dask cluster."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from elogit.errors import (
    InvalidParameterError,
    MissingDependencyError,
    SourceError,
    validate_integer,
)
from elogit.simulation.valley import DEFAULT_K_GRID, SeasonMetrics, Valley, build_valley
from elogit.simulation.workload import MAX_WORLDS, estimate_season_seconds, validate_request
from elogit.simulation.world import World
from elogit.study.tasks import CODE_HASH, Task

type ProgressCallback = Callable[[int, int], None]

CONVENTIONAL_KS = (10, 20, 32)
"""Common default values of K, whose excess RMSE the table reports."""

_TARGET_TASK_SECONDS = 0.1
# Threads start faster than processes, but contend for the GIL between kernels.
_MIN_SECONDS_PER_PROCESS = 15
_CONNECT_TIMEOUT_SECONDS = 10


def sweep(
    worlds: World | Iterable[World],
    ks: Iterable[float] = DEFAULT_K_GRID,
    seeds: int = 20,
    seed: int = 1,
    *,
    split: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    resume: str | os.PathLike[str] | None = None,
    progress: ProgressCallback | None = None,
) -> pd.DataFrame:
    """Estimate the best K in each world by Monte Carlo simulation, as `valley` does.

    A row depends only on its world and on `ks`, `seeds` and `seed`: never on the other worlds, the
    number of workers or the order of execution.

    Args:
        worlds: The worlds. `elogit.study.design` builds grids and samples of them.
        ks: The values of K.
        seeds: The number of seasons in each world.
        seed: The random seed.
        split: Also estimate the variance as a fraction of the MSE, which takes 60% longer.
        workers: The number of cores to use. The default is all of them.
        scheduler: The address of a Dask scheduler, whose workers then run the simulation.
        resume: A directory for checkpoints. Results saved there by the same code with the same
            parameters are reused.
        progress: Called with the number of seasons completed and the total.

    Returns:
        A row per world, with its parameters, the optimal K by each metric, and the error there.

    Raises:
        InvalidParameterError: If an argument is invalid, or the request exceeds a limit.
        MissingDependencyError: If Dask is not installed, or a worker has different versions.
        SourceError: If the scheduler is unreachable.

    Examples:
        >>> table = sweep([World(players=20, rounds=200, drift=drift) for drift in (0, 16)])
        >>> table["best_k"].is_monotonic_increasing
        True
    """
    rows = _run_sweep(
        _summarize_valley,
        worlds,
        ks,
        seeds,
        seed,
        split=split,
        workers=workers,
        scheduler=scheduler,
        resume=resume,
        progress=progress,
    )
    return _build_table(rows)


def sweep_valleys(worlds: World | Iterable[World], *args: Any, **kwargs: Any) -> list[Valley]:
    """Take the arguments of `sweep`, and return each world's `Valley` instead of a table."""
    return _run_sweep(lambda valley: valley, worlds, *args, **kwargs)


def summarize_valleys(valleys: Iterable[Valley]) -> pd.DataFrame:
    """Return the table of `sweep` for these valleys."""
    return _build_table([_summarize_valley(valley) for valley in valleys])


def _build_table(rows: list[dict[str, object]]) -> pd.DataFrame:
    return pd.DataFrame(rows).astype({"edge": "str"})


def _summarize_valley(valley: Valley) -> dict[str, object]:
    """Return one row of the table."""
    best, (near_low, near_high) = valley.best, valley.near_best
    row = asdict(valley.world) | {
        "best_k": best.k,
        "best_k_low": best.low,
        "best_k_high": best.high,
        "edge": best.edge,
        "rmse": best.value,
        "rmse_se": valley.rmse_se,
        "near_low": near_low,
        "near_high": near_high,
        "rank_k": valley.best_by_rank.k,
        "rank_agreement": valley.best_by_rank.value,
        "log_loss_k": valley.best_by_log_loss.k,
        "log_loss": valley.best_by_log_loss.value,
        "h": valley.h,
    }
    for k, excess in zip(CONVENTIONAL_KS, valley.excesses(CONVENTIONAL_KS), strict=True):
        row[f"excess_{k}"] = excess
    if valley.noise is not None:
        row |= {"noise_share": valley.noise_share, "noise_share_se": valley.noise_share_se}
    return row


def _run_sweep[Result](
    reduce_valley: Callable[[Valley], Result],
    worlds: World | Iterable[World],
    ks: Iterable[float] = DEFAULT_K_GRID,
    seeds: int = 20,
    seed: int = 1,
    *,
    split: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    resume: str | os.PathLike[str] | None = None,
    progress: ProgressCallback | None = None,
) -> list[Result]:
    """Apply `reduce_valley` to each world's valley as soon as it is complete, to bound memory."""
    worlds = list(islice(worlds, MAX_WORLDS + 1)) if isinstance(worlds, Iterable) else [worlds]
    grid = validate_request(worlds, ks, seeds, seed, split, on_cluster=scheduler is not None)
    if workers is None:
        workers = joblib.cpu_count()
    elif scheduler is not None:
        raise InvalidParameterError(
            "Pass workers or scheduler, not both: a cluster uses all its workers."
        )
    workers = validate_integer("workers", workers, 1, 1024)

    season_seconds = [estimate_season_seconds(world, len(grid), split) for world in worlds]
    tasks, world_indices, k_values = [], [], tuple(grid.tolist())
    for world_index, world in enumerate(worlds):
        seasons_per_task = max(1, int(_TARGET_TASK_SECONDS / season_seconds[world_index]))
        for first_season in range(0, seeds, seasons_per_task):
            seasons = range(first_season, min(first_season + seasons_per_task, seeds))
            tasks.append(Task(CODE_HASH, world, k_values, seasons, int(seed), bool(split)))
            world_indices.append(world_index)

    pending_metrics: dict[int, dict[int, SeasonMetrics]] = defaultdict(dict)
    task_counts, results, completed_seasons = Counter(world_indices), {}, 0

    def collect_result(task_index: int, metrics: SeasonMetrics) -> None:
        nonlocal completed_seasons
        index = world_indices[task_index]
        pending_metrics[index][task_index] = metrics
        if len(pending_metrics[index]) == task_counts[index]:
            chunks = [chunk for _, chunk in sorted(pending_metrics.pop(index).items())]
            valley = build_valley(worlds[index], grid, np.concatenate(chunks))
            results[index] = reduce_valley(valley)
        completed_seasons += len(metrics)
        if progress:
            progress(completed_seasons, seeds * len(worlds))

    with _open_pool(workers, scheduler, seeds * sum(season_seconds)) as pool:
        _run_tasks(tasks, pool, None if resume is None else Path(resume), collect_result)
    return [results[index] for index in range(len(worlds))]


def _run_tasks(
    tasks: list[Task],
    pool: joblib.Parallel,
    checkpoint_directory: Path | None,
    collect_result: Callable[[int, SeasonMetrics], None],
) -> None:
    """Collect each task's index and result: checkpoints first, then in order of completion."""
    if checkpoint_directory:
        checkpoint_directory.mkdir(parents=True, exist_ok=True)
    jobs = []
    for task_index, task in enumerate(tasks):
        checkpoint = task.load_checkpoint(checkpoint_directory) if checkpoint_directory else None
        if checkpoint is None:
            jobs.append(joblib.delayed(_run_task)(task_index, task))
        else:
            collect_result(task_index, checkpoint)
    completed = pool(jobs)
    try:
        for task_index, metrics in completed:
            if checkpoint_directory:
                tasks[task_index].save_checkpoint(checkpoint_directory, metrics)
            collect_result(task_index, metrics)
    except BaseException as error:  # joblib stops its workers only if it receives the exception.
        completed.throw(error)
        raise


def _run_task(task_index: int, task: Task) -> tuple[int, SeasonMetrics]:
    return task_index, task.run()


@contextmanager
def _open_pool(
    workers: int, scheduler: str | None, cpu_seconds: float
) -> Iterator[joblib.Parallel]:
    """Yield a pool of threads, processes or Dask workers."""
    # If more tasks are dispatched than its queue holds, loky prints a traceback on Ctrl-C.
    options = {"return_as": "generator_unordered", "pre_dispatch": "2 * n_jobs", "batch_size": 1}
    if scheduler is None:
        prefer = "processes" if cpu_seconds > _MIN_SECONDS_PER_PROCESS * workers else "threads"
        yield joblib.Parallel(workers, prefer=prefer, **options)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise MissingDependencyError(
            'scheduler requires Dask: pip install "elogit[dask]".'
        ) from error
    try:
        client = Client(scheduler, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SourceError(f"Cannot reach a Dask scheduler at {scheduler!r}: {error}") from error
    with client, joblib.parallel_config("dask", client=client):
        yield joblib.Parallel(-1, **options)
