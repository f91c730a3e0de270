import numpy as np
import pytest

from elogit.arrays import compute_range, is_sorted


@pytest.mark.parametrize("length", [1, 2**15, 2**15 + 1, 100_000])
def test_the_range_by_blocks_is_numpys(length):
    values = np.random.default_rng(length).normal(size=length)
    values[-1] = 9
    assert compute_range(values) == (values.min(), 9)
    values = np.append(values, np.nan)
    assert np.isnan(compute_range(values)).all()
    assert compute_range(values, skip_nan=True) == (np.nanmin(values), 9)


@pytest.mark.parametrize(
    ("values", "expected"), [([], True), ([1, 1, 2], True), ([2, 1], False), ([1, np.nan], False)]
)
def test_sorted_values_have_no_decrease_and_no_nan(values, expected):
    assert is_sorted(np.array(values)) is expected
