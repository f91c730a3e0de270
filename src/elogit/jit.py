"""Compiling kernels with numba. Importing this is slow, so only modules with kernels do.

This module and `jit_pipeline` use parts of numba that are not public: `_nrt`, `get_call_template`,
and the classes behind its cache and its code libraries. So pyproject.toml bounds numba's version.
"""

import hashlib
import inspect
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
from numba.core import caching, serialize
from numba.core.types.misc import unliteral

from elogit import scale
from elogit.jit_pipeline import InlinedCompiler
from elogit.scale import LOGITS_PER_POINT

_MAX_LOGIT = 40.0  # Beyond this an expected score is within 5e-18 of 0 or 1.


def jit[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function on its first call, release the GIL while it runs, and cache it on disk.

    There is no fast-math: results must not depend on how a processor reorders sums.
    """
    return _wrap_kernel(function, allocates=True)


def jit_without_allocation[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile as `jit` does, without reference counting. The function must not allocate arrays.

    Otherwise every slice, and every array passed to a helper, costs two atomic operations.
    """
    return _wrap_kernel(function, allocates=False)


def _wrap_kernel[Function: Callable[..., Any]](function: Function, *, allocates: bool) -> Function:
    """Return a wrapper with two dispatchers: one for Python callers, one inlined into kernels.

    The inlined dispatcher needs no unboxing code, which is the slowest part to compile.
    """
    source = cast("FunctionType", function)
    versioned = FunctionType(source.__code__, source.__globals__, argdefs=source.__defaults__)
    versioned.__qualname__ = f"{source.__name__}_{_hash_source(source)}"
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}
    compiled = numba.njit(nogil=True, **options)(versioned)
    with suppress(RuntimeError):  # Neither the package directory nor the user's cache is writable.
        compiled._cache = _FaultTolerantCache(versioned)

    @wraps(source)
    def call_compiled(*args: Any, **kwargs: Any) -> Any:
        return compiled(*args, **kwargs)

    inlined = numba.njit(
        forceinline=True, no_cpython_wrapper=True, pipeline_class=InlinedCompiler, **options
    )(versioned)
    # Otherwise numba compiles one specialisation for each literal argument.
    get_template = inlined.get_call_template
    inlined.get_call_template = lambda args, kwargs: get_template(
        tuple(map(unliteral, args)), kwargs
    )
    vars(call_compiled).update(
        compiled=compiled, inlined=inlined, _numba_type_=numba.typeof(inlined)
    )
    return cast("Function", call_compiled)


def is_cache_empty(function: Callable[..., Any]) -> bool:
    """Return whether a kernel has a writable disk cache with no entries."""
    disk_cache = vars(function)["compiled"]._cache
    return (
        isinstance(disk_cache, _FaultTolerantCache)
        and not Path(disk_cache._cache_file._index_path).exists()
    )


def _hash_source(function: FunctionType) -> str:
    """Hash the function's file, and the constants and kernels that its module imports.

    numba names its cache files after the function and watches only that function's own file, so
    without this a change to a callee in another file would leave stale machine code in use.
    """
    files = inspect.getfile(function), inspect.getfile(InlinedCompiler), __file__
    digest = hashlib.sha256(b"".join(Path(file).read_bytes() for file in files))
    for name, value in sorted(function.__globals__.items()):
        if isinstance(value, int | float):
            digest.update(f"{name}={value!r}".encode())
        elif isinstance(value, FunctionType) and hasattr(value, "compiled"):
            digest.update(value.compiled.py_func.__qualname__.encode())
    return digest.hexdigest()[:10]


class _ChecksummedCacheImpl(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Stores a checksum with the machine code, since corrupt code would crash the process."""

    def reduce(self, result: object) -> tuple[bytes, bytes]:
        code = serialize.dumps(super().reduce(result))
        return code, hashlib.sha256(code).digest()

    def rebuild(self, context: object, stored: tuple[bytes, bytes]) -> object:
        code, digest = stored
        is_intact = hashlib.sha256(code).digest() == digest
        return super().rebuild(context, pickle.loads(code)) if is_intact else None


class _FaultTolerantCache(caching.FunctionCache):  # type: ignore[misc]
    """Recompiles an entry that cannot be loaded, and ignores a failure to save one."""

    _impl_class = _ChecksummedCacheImpl

    def load_overload(self, signature: object, context: object) -> object:
        try:
            overload = super().load_overload(signature, context)
        except Exception:  # noqa: BLE001  A corrupt pickle can raise anything.
            overload = None
            with suppress(OSError):
                self.flush()
        if overload is None:
            _log_compilation()
        return overload

    def save_overload(self, signature: object, result: object) -> None:
        with suppress(OSError, pickle.UnpicklingError, EOFError):
            super().save_overload(signature, result)


@cache
def _log_compilation() -> None:
    logging.getLogger(__name__).info(
        "Compiling for this machine, which takes a few seconds. Later runs reuse the result."
    )


expected_score = jit_without_allocation(scale.expected_score)
"""`scale.expected_score`, for use inside other kernels."""


@jit_without_allocation
def compute_expected_scores(difference: float) -> tuple[float, float]:
    """Return both players' expected scores, to within 1e-14, in a form that vectorises.

    A loop that calls `exp` does not vectorise, so the odds are computed as the 16th power of the
    [5/5] Padé approximant of exp(x / 16).
    """
    x = min(max(difference * (LOGITS_PER_POINT / 16), -_MAX_LOGIT / 16), _MAX_LOGIT / 16)
    square = x * x
    even = (30.0 * square + 3_360.0) * square + 30_240.0
    odd = ((square + 420.0) * square + 15_120.0) * x
    numerator, denominator = even + odd, even - odd
    for _ in range(4):
        numerator *= numerator
        denominator *= denominator
    inverse_total = 1.0 / (numerator + denominator)
    return numerator * inverse_total, denominator * inverse_total
