"""Compiling dynamic regression in a subprocess, while a command compiles its other methods.

Its kernels take nearly as long as all the others, and numba compiles one function at a time per
process. The processes share only the disk cache, so a failure of the subprocess is harmless.
"""

import atexit
import os
import subprocess
import sys
from contextlib import suppress
from subprocess import DEVNULL

from elogit.jit import is_cache_empty
from elogit.models.filters.dynamic_regression.kalman_filter import filter_kernel

_SCRIPT = """
import gc, os, sys
gc.disable()
import elogit, pandas
games = elogit.Games(pandas.Index(["Ann", "Bo"]), [0], [1], [1.0])
elogit.dynamic_regression(games)
if "auto" in sys.argv:
    elogit.elo(games, "auto")
os._exit(0)
"""
_processes: list["subprocess.Popen[bytes]"] = []


def start_precompilation(*, with_auto_k: bool = False) -> None:
    """Start compiling the kernels, if their cache is empty and there is a second core.

    `with_auto_k` adds those of Elo with `k="auto"`, to balance a command that runs every method.
    """
    if (os.cpu_count() or 1) > 1 and is_cache_empty(filter_kernel):
        with suppress(OSError):
            argv = [sys.executable, "-P", "-c", _SCRIPT, *["auto"] * with_auto_k]
            _processes.append(subprocess.Popen(argv, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL))
            atexit.register(_processes[-1].kill)


def wait_for_precompilation() -> None:
    """Wait for any subprocess that `start_precompilation` started."""
    for process in _processes:
        process.wait()
