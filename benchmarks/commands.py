"""`make bench`: whole commands, each in a new process.

Keywords select rows. `--against REVISION` times that commit too, and leaves the manual unchanged.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import inputs
from benchmarks.timing import (
    ROOT,
    describe_machine,
    format_header,
    format_row,
    format_seconds,
    measure_time,
    publish_table,
    run_in_subprocess,
)

LEAGUE = ROOT / "book" / "reference" / "examples" / "league.csv"
DATE_FORMATS = {"ISO": "%Y-%m-%d %H:%M", "words": "%d %B %Y %H:%M", "AM/PM": "%m/%d/%Y %I:%M %p"}


@dataclass(frozen=True)
class Case:
    name: str
    command: str
    file: Path | Callable | None
    suffix: str = ".csv"
    has_empty_jit_cache: bool = False


def write_league(player_count, game_count, path, date_format="%Y-%m-%d"):
    frame = inputs.generate_drifting_games(player_count, game_count, drift=2, days=1_000)
    days = frame.pop("time") + frame.index / game_count
    dates = pd.to_datetime(days, unit="D", origin="2020-01-01")
    frame.assign(date=dates.dt.strftime(date_format)).to_csv(path, index=False)


CASES = [
    Case("`rate`, 792 games", "rate", LEAGUE),
    *(
        Case(
            f"`rate`, 1M games, dates in {name}",
            "rate",
            partial(write_league, 1_000, 10**6, date_format=date_format),
        )
        for name, date_format in DATE_FORMATS.items()
    ),
    Case("`report`, 792 games", "report", LEAGUE),
    Case("`report`, 20,000 games of 3,000 players", "report", partial(write_league, 3_000, 20_000)),
    Case("`compare`, 100,000 games of 300 players", "compare", partial(write_league, 300, 10**5)),
    Case("`compare`, 10,000 games of 1,500 players", "compare", partial(write_league, 1500, 10**4)),
    Case("The first `compare` after installing", "compare", LEAGUE, has_empty_jit_cache=True),
    Case(
        "The first `sweep` after installing", "sweep --drift 0,2,8", None, has_empty_jit_cache=True
    ),
]


def prepare_command(source_directory, case, file):
    """Return a call that runs the command as a user would, with the code in `source_directory`."""

    def run_command():
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | {
                "PYTHONPATH": str(source_directory),
                "XDG_CACHE_HOME": empty,
            }
            environment |= {"NUMBA_CACHE_DIR": empty} if case.has_empty_jit_cache else {}
            argv = [sys.executable, "-m", "elogit", *case.command.split(), *filter(None, [file])]
            subprocess.run(argv, check=True, cwd=empty, env=environment, capture_output=True)

    return run_command


def measure_case(case, source_directories, temporary_directory):
    file = case.file
    if callable(file):
        run_in_subprocess(case.file, file := temporary_directory / f"games{case.suffix}")
    timings = [
        measure_time(prepare_command, source, case, file, repeats=4)
        for source in source_directories
    ]
    cells = (f"{format_seconds(timing.seconds)}, {timing.megabytes:,.0f} MB" for timing in timings)
    return format_row(case.name, *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keywords", nargs="*")
    parser.add_argument("--against", metavar="REVISION")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory, sources = Path(name), {"Time and peak memory": ROOT / "src"}
        if revision := arguments.against:
            archive = directory / "revision.zip"
            subprocess.run(["git", "archive", revision, "--output", archive], cwd=ROOT, check=True)
            shutil.unpack_archive(archive, directory)
            sources[revision] = directory / "src"
        for source in sources.values():  # As installing would.
            compileall.compile_dir(source, quiet=1)
        lines = format_header("Command", *sources)
        for case in CASES:
            if not arguments.keywords or any(word in case.name for word in arguments.keywords):
                lines.append(measure_case(case, sources.values(), directory))
    if not arguments.keywords and not arguments.against:
        publish_table("commands", [*lines, "", describe_machine("numpy", "pandas", "numba")])


if __name__ == "__main__":
    main()
