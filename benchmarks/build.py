"""`make bench-book`: a first build of a copy of the book, and then a rebuild after each edit."""

import compileall
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import nbformat

from benchmarks.timing import ROOT, format_header, format_row, publish_table


def copy_project(directory):
    for name in ("src", "book", "notebooks"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, directory / name, ignore=ignore)
    shutil.copy(ROOT / "_config.yml", directory)
    compileall.compile_dir(directory / "src", quiet=1)  # As installing would.


def edit_last_cell(chapter, cell_type, directory):
    notebook = nbformat.read(path := directory / "notebooks" / f"{chapter}.ipynb", 4)
    cell = [cell for cell in notebook.cells if cell.cell_type == cell_type][-1]
    cell.source += '\npage.say("One more sentence.")' if cell_type == "code" else " One more."
    nbformat.write(notebook, path)


def edit_axis_label(chapter, directory):
    path = directory / "src" / "elogit" / "chapters" / chapter / "plots.py"
    path.write_text(path.read_text("utf-8").replace('xlabel="', 'xlabel="The ', 1), "utf-8")


STEPS = {
    "The first build, with `--check` and no compiled kernels": (copy_project, ["--check"]),
    "Nothing changed": (None, []),
    "A Markdown cell of the census": (partial(edit_last_cell, "census", "markdown"), []),
    "A computed sentence of the census": (partial(edit_last_cell, "census", "code"), []),
    "A drawing of the census": (partial(edit_axis_label, "census"), []),
    "A drawing of the robustness sweep": (partial(edit_axis_label, "robustness_sweep"), []),
    "`-p k_valley.drift=6`": (None, ["-p", "k_valley.drift=6"]),
}


def get_child_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def get_cache_entries(directory):
    return set(directory.glob("cache/experiments/**/output.pkl"))


def measure_build(name, arguments, directory):
    paths = {"PYTHONPATH": directory / "src", "ELOGIT_CACHE": directory / "cache"}
    environment = os.environ | {variable: str(path) for variable, path in paths.items()}
    entries, cpu_start = get_cache_entries(directory), get_child_cpu_seconds()
    command, start = [sys.executable, "-m", "elogit", "build", *arguments], time.perf_counter()
    subprocess.run(command, cwd=directory, env=environment, stdout=subprocess.DEVNULL, check=True)
    times = time.perf_counter() - start, get_child_cpu_seconds() - cpu_start
    computed_count = len(get_cache_entries(directory) - entries)
    return format_row(name, *(f"{seconds:,.0f} s" for seconds in times), str(computed_count))


def main():
    lines = format_header("Build", "Time", "CPU time", "Experiments and figures computed")
    with tempfile.TemporaryDirectory() as directory:
        for name, (edit, arguments) in STEPS.items():
            if edit:
                edit(Path(directory))
            lines.append(measure_build(name, arguments, Path(directory)))
    publish_table("build", lines)


if __name__ == "__main__":
    main()
