"""A dense covariance matrix with delayed rank-one downdates.

A downdate is limited by memory bandwidth, so `UPDATE_RANK` of them are buffered and applied in one
sweep. The covariance is `lower` − `pending`ᵀ `pending`, where `lower` holds the lower triangle.
"""

import numpy as np

from elogit.arrays import FloatArray
from elogit.jit import jit_without_allocation
from elogit.simd import create_aligned_array

UPDATE_RANK = 4
_CACHE_LINE_LENGTH = 8  # In floats. Aligning the rows makes a sweep a quarter faster.


def allocate_covariance(variances: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `lower` and `pending` for a diagonal covariance. Rows are padded to a cache line."""
    row_count = len(variances) + UPDATE_RANK
    row_length = -(-len(variances) // _CACHE_LINE_LENGTH) * _CACHE_LINE_LENGTH
    matrix = create_aligned_array((row_count, row_length), 0.0)
    lower, pending = matrix[:-UPDATE_RANK], matrix[-UPDATE_RANK:]
    np.fill_diagonal(lower, variances)
    return lower, pending


@jit_without_allocation
def get_stored_covariance(lower: FloatArray, i: int, j: int) -> float:
    """Return entry (i, j) without the pending downdates."""
    return lower[max(i, j), min(i, j)]  # type: ignore[no-any-return]


@jit_without_allocation
def get_covariance(lower: FloatArray, pending: FloatArray, i: int, j: int) -> float:
    """Return entry (i, j) with the pending downdates."""
    covariance = get_stored_covariance(lower, i, j)
    for index in range(UPDATE_RANK):
        covariance -= pending[index, i] * pending[index, j]
    return covariance


@jit_without_allocation
def flush_updates(lower: FloatArray, pending: FloatArray, size: int) -> None:
    """Apply and clear the pending downdates, which are 0 beyond the first `size` components."""
    w, x, y, z = pending[0], pending[1], pending[2], pending[3]
    for i in range(size):
        row, wi, xi, yi, zi = lower[i], w[i], x[i], y[i], z[i]
        for j in range(i + 1):
            row[j] -= wi * w[j] + xi * x[j] + yi * y[j] + zi * z[j]
    for i in range(size):
        w[i] = x[i] = y[i] = z[i] = 0.0
