import numpy as np
import pytest

from elogit.jit import jit_without_allocation
from elogit.simd import create_aligned_array, define_vector_load, store_vector, sum_lanes

load_eight, load_sixteen = define_vector_load(8), define_vector_load(16)


@jit_without_allocation
def apply_expression(first, second, output):
    x, y = load_sixteen(first), load_sixteen(second)
    store_vector(output, min(x * y + 0.5, 2.0 - y) / max(0.25, x) + (x > y) - (x > 0.0))
    return sum_lanes(x), sum_lanes(load_eight(first))


@pytest.mark.slow
def test_vector_arithmetic_equals_numpy():
    x, y, output = np.random.default_rng(1).normal(size=(3, 16))
    assert apply_expression(x, y, output) == pytest.approx((x.sum(), x[:8].sum()))
    expected = np.minimum(x * y + 0.5, 2.0 - y) / np.maximum(0.25, x) + (x > y) - (x > 0)
    assert (output == expected).all()


@pytest.mark.parametrize("count", [1, 2, 7, 1000])
def test_rows_are_aligned(count):
    rows = create_aligned_array((count, 16), np.arange(count)[:, None])
    assert rows.ctypes.data % 128 == 0
    assert (rows == np.arange(count)[:, None]).all()
