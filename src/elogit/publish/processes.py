"""The command line of a build's Python subprocesses."""

import sys


def build_python_command(module: str, function: str, *, gc_threshold: int = 100_000) -> list[str]:
    """Return the arguments that call `function` in a new process of this interpreter.

    The working directory is not on its path. Importing, compiling and parsing allocate millions of
    long-lived objects, so it collects garbage less often, and not on exit. A `gc_threshold` of 0
    disables collection.
    """
    setup = f"import atexit, gc; gc.set_threshold({gc_threshold}); atexit.register(gc.freeze)"
    return [sys.executable, "-P", "-c", f"{setup}; from {module} import {function}; {function}()"]
