"""Timing a call in a subprocess, and writing the manual's tables."""

import multiprocessing
import os
import platform
import re
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).parent.parent
MANUAL = ROOT / "book" / "reference" / "benchmarks.md"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_ROUND_COUNT, _MAX_SECONDS = 2, 25


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    result: object


def run_in_subprocess(function, *arguments, **environment):
    """Call a function in a new process, so that its imports and memory count only there."""
    spawn = multiprocessing.get_context("spawn")
    with (
        mock.patch.dict(os.environ, ONE_THREAD | environment),
        ProcessPoolExecutor(1, spawn) as pool,
    ):
        return pool.submit(function, *arguments).result()


def measure_time(prepare, *arguments, repeats=7, budget=10):
    """Return the best time of the call that `prepare(*arguments)` returns, and its peak memory.

    After two calls, it stops when they have taken `budget` seconds in total.
    """
    return run_in_subprocess(_time_calls, prepare, arguments, repeats, budget)


def measure_interleaved(contenders, *arguments):
    """Time each of some `prepare` functions as `measure_time` does, in alternating processes.

    A shared machine's speed varies over minutes, which would otherwise bias the ratios.
    """
    best, spent = {}, dict.fromkeys(contenders, 0.0)
    for _ in range(_ROUND_COUNT):
        for name, prepare in contenders.items():
            if spent[name] < _MAX_SECONDS:
                start = time.perf_counter()
                timing = measure_time(prepare, *arguments, repeats=8, budget=3)
                spent[name] += time.perf_counter() - start
                best[name] = min(timing, best.get(name, timing), key=attrgetter("seconds"))
    return best


def measure_first_call(prepare, *arguments):
    """Return the time of the first call, with no compiled kernel on disk."""
    with tempfile.TemporaryDirectory() as empty:
        return run_in_subprocess(
            _time_calls, prepare, arguments, 1, 0, NUMBA_CACHE_DIR=empty
        ).seconds


def _time_calls(prepare, arguments, repeats, budget):
    call, times = prepare(*arguments), []
    while (
        len(times) < repeats
        and (len(times) < 2 or sum(times) < budget)
        and sum(times) < _MAX_SECONDS
    ):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    peak = max(children, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return Measurement(min(times), peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), result)


def describe_machine(*packages):
    """Return a sentence on the processor and the versions."""
    info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return (
        f"Measured on {os.cpu_count()} cores of {match[1] if match else platform.machine()}, with "
        f"{platform.system()}, Python {platform.python_version()}, {versions}."
    )


def format_seconds(value):
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def format_row(*cells):
    """Print a row of a Markdown table, and return it. A number stays on one line with its unit."""
    line = re.sub(r"(?<=\d) (?=(m?s|MB)\b)", "\N{NO-BREAK SPACE}", f"| {' | '.join(cells)} |")
    print(line, flush=True)
    return line


def format_header(*cells):
    return [format_row(*cells), format_row(*["---"] * len(cells))]


def publish_table(name, lines):
    """Replace the text between the manual's two markers for this table."""
    marker = f"<!-- {name} -->"
    before, _, after = MANUAL.read_text("utf-8").split(marker)
    MANUAL.write_text("\n".join([before + marker, "", *lines, "", marker + after]), "utf-8")
