"""Every outcome of the rules that the chapter and the report share, and of the chapter's own."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from model_selection.samples import simulate_weekly_league
from sample_games import expand_records

from elogit import fit, read_games
from elogit.chapters.real_results import experiments, narrative
from elogit.model_selection.analysis import REGRESSION, Analysis
from elogit.model_selection.comparison import score_entrants
from elogit.model_selection.entrant import Entrant
from elogit.report import summaries

DRIFTING = read_games(simulate_weekly_league(20, 300, drift=10, advantage=80))
GOOD, BAD = Entrant("elo", {"k": 25, "advantage": 80}), Entrant("elo", {"k": 0})


def build_tuned_k(k, low, high):
    return SimpleNamespace(k=k, low=low, high=high, max_k=400, informative=low > 0 or high < 400)


@pytest.mark.parametrize(
    ("tuned", "advised", "expected_text"),
    [
        (build_tuned_k(12.6, 8.3, 17.6), True, "K = 13, and no K from 9 to 17"),
        (build_tuned_k(2.34, 1.2, 5), True, "K = 2.3,"),
        (build_tuned_k(221, 0, 400), False, "cannot tell one K from another"),
        (build_tuned_k(3, 0, 20.2), False, "above 21 is clearly worse"),
        (build_tuned_k(300, 80.5, 400), False, "at least 81"),
    ],
)
def test_k_is_recommended_only_if_identified(tuned, advised, expected_text):
    assert expected_text in str(summaries.advise_k(tuned))
    assert bool(summaries.advise_k(tuned)) == bool(narrative.build_k_curve_title(tuned)) == advised


@pytest.mark.parametrize(
    ("low", "high", "expected_text"),
    [
        (2, 9, "drift by 5.0"),
        (2, math.inf, "no limit"),
        (0, 9, "under 9.0"),
        (0, math.inf, "strength."),
    ],
)
def test_drift_is_claimed_only_if_significant(low, high, expected_text):
    assert expected_text in summaries.describe_drift(SimpleNamespace(drift=5, low=low, high=high))


@pytest.mark.parametrize(("law_k", "agrees"), [(10, True), (30, False)])
def test_law_agreement_uses_confidence_interval(law_k, agrees):
    drift = SimpleNamespace(law=SimpleNamespace(forecast_k=law_k))
    assert bool(narrative.check_law_agreement(build_tuned_k(12, 8, 17), drift)) == agrees


@pytest.mark.parametrize(
    ("rows", "expected_text"),
    [
        ([("A", "B", 90, 10), ("B", "C", 50, 40)], "points behind, a clear gap."),
        ([("A", "B", 5, 4), ("B", "C", 5, 4)], "which could be chance."),
        ([("A", "B", 5, 4), ("A", "C", 5, 4)], "B and C are"),
        ([(a, "Z", 0, 0, 2) for a in "ABCDE"], "A, B, C and 3 others share first place"),
    ],
)
def test_leader_summary_reports_significance_and_ties(rows, expected_text):
    analysis = Analysis(read_games(expand_records(*rows)))
    assert expected_text in summaries.describe_leaders(analysis, analysis.build_standings())


def test_leaderboard_title_names_leaders():
    first, second = (fit(expand_records((*pair, 3, 1))).standings() for pair in ("AB", "BA"))
    assert narrative.build_leaderboard_title(first, None) == "A is rated highest by the static fit"
    assert "A is rated highest, both" in narrative.build_leaderboard_title(first, first)
    assert "one of several" in narrative.build_leaderboard_title(
        fit(expand_records(("A", "B", 1, 1))).standings(), None
    )
    assert "but B is at its end" in narrative.build_leaderboard_title(first, second)


@pytest.mark.parametrize(
    ("entrants", "title"),
    [
        ({"elo": GOOD, "kalman": BAD}, "No method"),
        ({"elo": BAD, "kalman": GOOD}, "Kalman filter alone"),
        ({"elo": BAD, "kalman": GOOD, "fide": GOOD}, "Kalman filter leads the methods"),
    ],
)
def test_comparison_title_reports_significantly_better_methods(entrants, title):
    comparison = score_entrants(entrants, [DRIFTING])
    assert str(narrative.build_comparison_title(comparison)).startswith(title)
    assert bool(summaries.describe_best_method(comparison)) == (title != "No method")


@pytest.mark.parametrize(
    ("advantage", "expected_text"),
    [(0, "no advantage"), (20, "increased"), (80, "no significant change"), (160, "decreased")],
)
def test_advantage_change_follows_mean_residual(advantage, expected_text):
    comparison = score_entrants(
        {"elo": GOOD.with_settings({"advantage": advantage}), REGRESSION: GOOD}, [DRIFTING]
    )
    assert expected_text in str(narrative.check_advantage_change(comparison))


@pytest.mark.slow
def test_recommendation_follows_drift_and_null_sample_has_none():
    assert "dynamic regression" in narrative.recommend_method(Analysis(DRIFTING))
    assert "no significant drift" in narrative.recommend_method(
        Analysis(read_games(simulate_weekly_league(drift=0)))
    )
    assert "cannot be estimated" in narrative.recommend_method(
        Analysis(DRIFTING.take(np.arange(20)))
    )
    assert (
        experiments.estimate_null_drift(Analysis(DRIFTING), 1).low
        == 0
        < Analysis(DRIFTING).drift.low
    )
