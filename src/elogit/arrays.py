"""Array type aliases, small array utilities, and the size above which compiled code is used."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type FloatArray = NDArray[np.float64]
type Int32Array = NDArray[np.int32]
type UInt32Array = NDArray[np.uint32]  # Unsigned indices skip numba's negative-index check.
type IntArray = NDArray[np.int64]
type BoolArray = NDArray[np.bool_]
type RecordArray = NDArray[np.void]

_JIT_THRESHOLD = ContextVar("jit_threshold", default=150_000)
_BLOCK_LENGTH = 1 << 15


def exceeds_jit_threshold(length: int) -> bool:
    """Return whether a compiled loop over `length` items outweighs the cost of importing numba."""
    return length >= _JIT_THRESHOLD.get()


@contextmanager
def override_jit_threshold(length: int) -> Iterator[None]:
    """Set the threshold to `length` within this block, as for a process that makes one call."""
    token = _JIT_THRESHOLD.set(length)
    try:
        yield
    finally:
        _JIT_THRESHOLD.reset(token)


def sum_by_index(
    indices: NDArray[np.integer], values: ArrayLike | None, size: int = 0
) -> FloatArray:
    """Return the sum of `values` for each index, or the count if `values` is None."""
    weights: Any = values  # NumPy's overloads take an array or None, but not either.
    return np.bincount(indices, weights, size).astype(np.float64, copy=False)


def iterate_blocks(length: int) -> Iterator[slice]:
    """Yield slices of `range(length)`, short enough that temporaries stay in the CPU cache."""
    for start in range(0, length, _BLOCK_LENGTH):
        yield slice(start, min(start + _BLOCK_LENGTH, length))


def compute_range(values: NDArray[Any], *, skip_nan: bool = False) -> tuple[float, float]:
    """Return the minimum and maximum of non-empty `values`, reading them from memory once."""
    functions = (np.fmin, np.fmax) if skip_nan else (np.minimum, np.maximum)
    blocks = (values[block] for block in iterate_blocks(len(values)))
    minima, maxima = np.transpose([[f.reduce(block) for f in functions] for block in blocks])
    return float(functions[0].reduce(minima)), float(functions[1].reduce(maxima))


def is_sorted(values: NDArray[Any]) -> bool:
    """Return whether each value is at least its predecessor, which is false beside a NaN."""
    return bool((values[1:] >= values[:-1]).all())


def make_readonly[Scalar: np.generic](array: NDArray[Scalar]) -> NDArray[Scalar]:
    """Return a contiguous, read-only view."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
