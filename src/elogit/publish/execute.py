"""Executing notebooks with papermill, in parallel."""

import asyncio
import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import nbformat
import yaml

from elogit import errors
from elogit.caching.storage import RECOMPUTE_VARIABLE
from elogit.errors import BuildError
from elogit.publish import credentials, links, sources
from elogit.publish.chapter import METADATA_KEY, Chapter, rewrite_markdown
from elogit.publish.plan import Job
from elogit.publish.processes import build_python_command

# In descending order of run time. They start first, so that none runs alone at the end.
_LONGEST_CHAPTERS = (
    *("census", "robustness_sweep", "k_from_results", "borrowing_from_regression"),
    *("confirmation", "arena_leaderboard", "sequential_vs_batch", "best_k_law", "elo_without_k"),
    *("teams", "adaptive_k"),
)
_KERNEL_NAME = "elogit-build"
_RETAINED_CELL_METADATA = ("tags", "jupyter")


def execute_jobs(
    jobs: Sequence[Job],
    temporary_directory: Path,
    worker_count: int,
    log: Callable[[str], None],
    *,
    reuse: bool = True,
) -> list[Chapter]:
    """Execute each job in a process of its own, and return the chapters in order of completion.

    Unless `reuse` is true, the notebooks recompute every cached experiment.

    Raises:
        BuildError: If a notebook fails, which cancels the others.
    """
    environment = _create_kernel_environment(temporary_directory, worker_count)
    if not reuse:
        environment[RECOMPUTE_VARIABLE] = "1"
    semaphore = asyncio.Semaphore(worker_count)
    chapters: list[Chapter] = []

    async def run_job(job: Job) -> None:
        async with semaphore:
            log(f"Running {job.chapter}")
            source_digest, start_time = sources.hash_chapter_sources(job.chapter), time.monotonic()
            output_path = temporary_directory / f"{job.chapter}.ipynb"
            await _run_papermill(job, output_path, environment)
            chapters.append(_load_executed_chapter(job, output_path, source_digest))
            seconds = time.monotonic() - start_time
            log(f"Finished {job.chapter} in {seconds:.0f} s ({len(chapters)}/{len(jobs)})")

    async def run_all_jobs() -> None:
        ranks = {name: rank for rank, name in enumerate(_LONGEST_CHAPTERS)}
        ordered = sorted(jobs, key=lambda job: ranks.get(job.chapter, len(ranks)))
        await asyncio.gather(*map(run_job, ordered))

    asyncio.run(run_all_jobs())  # On a failure or Ctrl-C, this cancels the rest.
    return chapters


def _create_kernel_environment(temporary_directory: Path, worker_count: int) -> dict[str, str]:
    """Register this interpreter as the kernel, since a user's `python3` kernel may be another."""
    spec_path = temporary_directory / "jupyter" / "kernels" / _KERNEL_NAME / "kernel.json"
    spec_path.parent.mkdir(parents=True)
    argv = build_python_command("ipykernel.kernelapp", "launch_new_instance")
    argv += ["-f", "{connection_file}"]
    spec = {"argv": argv, "display_name": _KERNEL_NAME, "language": "python"}
    spec_path.write_text(json.dumps(spec))
    return os.environ | {
        "JUPYTER_PATH": str(temporary_directory / "jupyter"),
        "IPYTHONDIR": str(temporary_directory / "ipython"),  # Ignore the user's start-up files,
        "PYTHONSAFEPATH": "1",  # and modules in the working directory.
        "LOKY_MAX_CPU_COUNT": str(worker_count),
        # Threaded linear algebra rounds differently with the number of cores.
        **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    }


async def _run_papermill(job: Job, output_path: Path, environment: Mapping[str, str]) -> None:
    parameters_path = output_path.with_suffix(".yml")
    parameters_path.write_text(yaml.safe_dump(credentials.redact_overrides(job.overrides)))
    command: list[str | Path] = [
        *build_python_command("papermill.cli", "papermill"),
        *("--kernel", _KERNEL_NAME),
        *("--no-progress-bar", "--no-request-save-on-cell-execute", "--autosave-cell-every", "0"),
        *("--parameters_file", parameters_path),
        # papermill treats a path as a format string.
        *(
            re.sub(r"[{}]", r"\g<0>\g<0>", str(path))
            for path in (sources.get_notebook_path(job.chapter), output_path)
        ),
    ]
    with output_path.with_suffix(".log").open("wb") as log_file:
        process = await asyncio.create_subprocess_exec(
            *command,
            env={**environment, **credentials.export_overrides(job.overrides)},
            stdin=subprocess.DEVNULL,
            stdout=log_file,
            stderr=log_file,
        )
    try:
        if await process.wait():
            raise BuildError(f"{job.chapter} failed. {_describe_failure(output_path)}")
    except asyncio.CancelledError:
        if process.returncode is None:
            process.kill()  # A kernel exits when its parent does.
        await process.wait()
        raise


def _load_executed_chapter(job: Job, path: Path, source_digest: str) -> Chapter:
    """Read an executed notebook, without papermill's timestamps and local paths."""
    notebook = nbformat.read(path, 4)
    notebook.metadata = nbformat.read(sources.get_notebook_path(job.chapter), 4).metadata
    notebook.metadata[METADATA_KEY] = {
        "overrides": credentials.redact_overrides(job.overrides),
        "descriptions": dict(job.descriptions),
        "quick": job.quick,
        "stamp": source_digest,
    }
    rewrite_markdown(notebook, links.rewrite_for_build_directory)
    _normalize_cells(notebook)
    return Chapter(job.chapter, notebook)


def merge_current_prose(chapter: Chapter) -> Chapter:
    """Return the executed code cells of `chapter` among its source notebook's other cells.

    The source's code cells must be those that were executed.
    """
    executed: list[list[nbformat.NotebookNode]] = []
    for cell in (cell for cell in chapter.notebook.cells if cell.cell_type == "code"):
        if "injected-parameters" in cell.metadata.get("tags", ()):
            executed[-1].append(cell)  # papermill inserts it after the parameters cell.
        else:
            executed.append([cell])
    notebook = nbformat.read(sources.get_notebook_path(chapter.name), 4)
    rewrite_markdown(notebook, links.rewrite_for_build_directory)
    groups = iter(executed)
    notebook.metadata = chapter.notebook.metadata
    notebook.cells = [
        cell
        for source_cell in notebook.cells
        for cell in (next(groups) if source_cell.cell_type == "code" else [source_cell])
    ]
    _normalize_cells(notebook)
    return Chapter(chapter.name, notebook)


def _normalize_cells(notebook: nbformat.NotebookNode) -> None:
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        retained = {
            key: cell.metadata[key] for key in _RETAINED_CELL_METADATA if key in cell.metadata
        }
        cell.metadata = {"tags": [], **retained}


def _describe_failure(notebook_path: Path) -> str:
    """Return the first error in an executed notebook, or else the last line of papermill's log."""
    for cell in nbformat.read(notebook_path, 4).cells if notebook_path.exists() else ():
        for output in cell.get("outputs", ()):
            if output.output_type != "error":
                continue
            if output.ename in vars(errors):  # elogit's own messages name their cause.
                return str(output.evalue)
            return f"{output.ename}: {output.evalue}\nIn this cell:\n{cell.source}"
    log = notebook_path.with_suffix(".log").read_text("utf-8", errors="replace")
    return log.strip().rpartition("\n")[2] or "Its process was killed, perhaps for lack of memory."
