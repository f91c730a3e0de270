import math
from types import SimpleNamespace

import pandas as pd
import pytest

from elogit.chapters.k_from_results import conclusions
from elogit.intervals import Interval, compute_proportion_interval


@pytest.mark.parametrize(("k", "expected"), [(16, True), (14, False)])
def test_k_separation_requires_ratio_above_one_and_a_half(k, expected):
    assert (
        conclusions.describe_k_separation(SimpleNamespace(k=10), SimpleNamespace(k=k)).holds
        is expected
    )


@pytest.mark.parametrize(
    ("cost", "expected_text"), [(0.01, "met"), (0.018, "too close to call"), (0.03, "missed")]
)
def test_target_status_uses_whole_interval(cost, expected_text):
    assert (
        conclusions.describe_target_status(Interval(cost, cost - 0.005, cost + 0.005))
        == expected_text
    )


@pytest.mark.parametrize(("worse_count", "expected"), [(1, True), (2, False)])
def test_pooling_conclusion_requires_gain_at_most_lengths(worse_count, expected):
    pool = [3] * worse_count + [1] * (9 - worse_count)
    trials = pd.DataFrame({"rounds": range(9), "tuned": pool, "one_player": 2})
    assert conclusions.describe_pooling(trials).holds is expected


def test_length_outside_tried_range_is_formatted_as_bound():
    assert [conclusions.format_rounds(n) for n in (5, 420, math.inf)] == [
        "under 12",
        "about 400",
        "over 3,200",
    ]
    assert conclusions.format_rounds_interval(Interval(400, 330, math.inf)) == "300 to over 3,200"
    assert conclusions.format_rounds_interval(Interval(400, 390, 410)) == "400"


@pytest.mark.parametrize(
    ("seasons", "detected", "outcome"),
    [(40, 40, "fails"), (40, 1, "holds"), (4, 4, "cannot be told")],
)
def test_drift_detection_claim_verdict(seasons, detected, outcome):
    detection_rates = (
        compute_proportion_interval([n < hits for n in range(seasons)]) for hits in (detected, 0)
    )
    assert conclusions.judge_drift_detection_claim(*detection_rates).outcome == outcome


@pytest.mark.parametrize(("high", "expected_text"), [(0.02, "tune K"), (0.12, "too small")])
def test_tuning_is_advised_only_if_significantly_better_than_default(high, expected_text):
    assert expected_text in conclusions.build_advice(
        Interval(0.01, 0, high), Interval(0.2, 0.1, 0.3), 0.08
    )
