import math

import numpy as np
import pytest
from scipy import signal, stats

from elogit import intervals, scoring


def test_losses_in_closed_form():
    score, predictions = np.array([1, 0.5, 0]), np.full(3, 0.8)
    assert scoring.compute_log_loss(score, predictions) == pytest.approx(-np.log([0.8, 0.4, 0.2]))
    assert scoring.compute_brier_score(score, predictions) == pytest.approx([0.04, 0.09, 0.64])
    assert np.isfinite(scoring.compute_log_loss(score, np.array([0.0, 1.0, 1.0]))).all()


def test_the_mean_interval_is_students():
    values = np.random.default_rng(0).normal(size=9)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert intervals.compute_mean_interval(values)[1:] == pytest.approx(tuple(expected))


@pytest.mark.slow
def test_the_batch_means_interval_covers_under_autocorrelation():
    noise = np.random.default_rng(0).normal(size=(1000, 4000))
    series = signal.lfilter([1], [1, -0.9], noise)
    assert (
        0.93
        <= np.mean([intervals.compute_batch_means_interval(row).sign == 0 for row in series])
        <= 0.97
    )
    assert np.mean([intervals.compute_mean_interval(row).sign == 0 for row in series]) < 0.5


def test_three_games_give_an_unbounded_interval():
    interval = intervals.compute_batch_means_interval(np.array([1.0, 2.0, 6.0]))
    assert interval == (3, -math.inf, math.inf)
    assert interval.sign == 0


def test_calibration_error_detects_overconfident_forecasts():
    rng = np.random.default_rng(0)
    probability = rng.uniform(0.25, 0.75, 50_000)
    score = rng.binomial(1, probability).astype(float)
    calibrated, overconfident = (
        scoring.compute_calibration_table(score, p) for p in (probability, 2 * probability - 0.5)
    )
    assert scoring.compute_calibration_error(calibrated) < 0.01
    assert scoring.compute_calibration_error(overconfident) == pytest.approx(0.125, abs=0.01)
    assert calibrated["games"].tolist() == [5000] * 10


def test_the_calibration_interval_is_wilsons():
    row = scoring.compute_calibration_table(np.arange(20.0) < 7, np.full(20, 0.4), bins=1).iloc[0]
    expected = stats.binomtest(7, 20).proportion_ci(method="wilson")
    assert (row["low"], row["high"]) == pytest.approx(tuple(expected))
