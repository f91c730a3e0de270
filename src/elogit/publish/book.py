"""Building the book: execute, stage, render, and only then replace the previous build."""

import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import nbformat

from elogit.errors import BuildError
from elogit.output_directory import OutputDirectory
from elogit.publish import sources
from elogit.publish.chapter import Chapter
from elogit.publish.execute import execute_jobs, merge_current_prose
from elogit.publish.pdf import find_browser, print_pdf
from elogit.publish.plan import Job
from elogit.publish.render import render_html
from elogit.publish.stage import stage_book

PDF_NAME = "elogit.pdf"
_MANIFEST_NAME = ".elogit-build.json"


def build_book(
    jobs: Sequence[Job],
    output_directory: Path,
    *,
    worker_count: int,
    reuse: bool = True,
    pdf: bool = False,
    log: Callable[[str], None],
) -> list[Chapter]:
    """Execute `jobs` and render the book.

    Other chapters stay in the book if the previous build ran them with the current code.

    Args:
        jobs: The chapters to execute.
        output_directory: The directory for `html/`, `figures/`, `notebooks/` and `findings.json`.
        worker_count: How many cores to use.
        reuse: Keep a job's chapter if the previous build ran it with the same code and parameters,
            and use cached experiments and pages. Otherwise recompute everything.
        pdf: Also print the book as a PDF.
        log: Receives each progress message.

    Returns:
        The chapter of each job.

    Raises:
        BuildError: If a notebook or the rendering fails. The previous build is then unchanged.
        OutputError: If the build would overwrite a file that elogit did not write.
    """
    browser = find_browser() if pdf else None
    output = OutputDirectory(output_directory, _MANIFEST_NAME)
    names = sources.list_chapters()
    notebooks = [f"notebooks/{name}.ipynb" for name in names]
    output.check_overwrite(
        ["findings.json", "html/index.html", *notebooks, *([PDF_NAME] if pdf else [])]
    )
    by_name = _load_current_chapters(output_directory)
    pending = [job for job in jobs if not (reuse and _is_reusable(job, by_name.get(job.chapter)))]

    with tempfile.TemporaryDirectory(prefix="elogit-") as temporary_name:
        temporary_directory = Path(temporary_name)
        for chapter in execute_jobs(pending, temporary_directory, worker_count, log, reuse=reuse):
            by_name[chapter.name] = chapter
        chapters = [by_name[name] for name in names if name in by_name]
        build_directory = temporary_directory / "build"
        staging_directory = temporary_directory / "staging"
        _write_results(chapters, build_directory)
        stage_book(chapters, build_directory / "figures", staging_directory)
        render_html(staging_directory, build_directory / "html", reuse=reuse, log=log)
        if browser:
            log("Printing the PDF")
            print_pdf(staging_directory, browser, build_directory / PDF_NAME)
        output.replace_tree(build_directory)
    return [by_name[job.chapter] for job in jobs]


def _load_current_chapters(output_directory: Path) -> dict[str, Chapter]:
    """Return the previous build's chapters whose code and inputs are unchanged, with new prose."""
    chapters = [
        Chapter(name, nbformat.read(path, 4))
        for name in sources.list_chapters()
        if (path := output_directory / "notebooks" / f"{name}.ipynb").exists()
    ]
    return {
        chapter.name: merge_current_prose(chapter)
        for chapter in chapters
        if chapter.build_metadata["stamp"] == sources.hash_chapter_sources(chapter.name)
        and not any(results.is_stale() for results in chapter.competition_results)
    }


def _is_reusable(job: Job, previous: Chapter | None) -> bool:
    if previous is None or job.reads_files:
        return False
    return previous.build_metadata["overrides"] == job.overrides and previous.is_quick == job.quick


def _write_results(chapters: Sequence[Chapter], build_directory: Path) -> None:
    """Write `figures/`, `notebooks/` and `findings.json`."""
    (build_directory / "figures").mkdir(parents=True)
    (build_directory / "notebooks").mkdir()
    for chapter in chapters:
        nbformat.write(chapter.notebook, build_directory / "notebooks" / f"{chapter.name}.ipynb")
        for name, contents in chapter.figure_files.items():
            if (path := build_directory / "figures" / name).exists():
                raise BuildError(f"{chapter.name}: another chapter also writes figures/{name}.")
            path.write_bytes(contents)
    findings = {chapter.name: _summarize_findings(chapter) for chapter in chapters}
    text = json.dumps(findings, indent=2, ensure_ascii=False, allow_nan=False)
    (build_directory / "findings.json").write_bytes(f"{text}\n".encode())


def _summarize_findings(chapter: Chapter) -> dict[str, object]:
    all_results = chapter.competition_results
    return {
        "quick": chapter.is_quick,
        "from_committed": any(results.committed for results in all_results),
        "recomputed": [name for results in all_results for name in results.recomputed],
        "parameters": chapter.parameters,
        "answer": chapter.answer,
        "findings": chapter.findings,
    }
