import math

import pandas as pd
import pytest

from elogit.census.catalogue import list_cohort
from elogit.chapters.census import conclusions
from elogit.chapters.census.summary import CompetitionSet, summarize_costs
from elogit.intervals import Interval

NAMES = list_cohort()[:24]
POSITIVE, INSIGNIFICANT, NEGATIVE = (
    Interval(0.5, 0.2, 0.8),
    Interval(0, -0.3, 0.3),
    Interval(-0.5, -0.8, -0.2),
)


def make_set(count):
    return CompetitionSet(tuple(NAMES[:count]))


def make_costs(typical_cost, exceptions=()):
    cost = pd.Series([*exceptions, *[typical_cost] * (24 - len(exceptions))], NAMES)
    return summarize_costs(pd.DataFrame({"cost": cost, "low": cost - 0.001, "high": cost + 0.001}))


@pytest.mark.parametrize(
    ("rule", "supporting", "contrary"),
    [
        (conclusions.conclude_k_transfer, NEGATIVE, INSIGNIFICANT),
        (conclusions.conclude_law_cost, Interval(0, -0.01, 0.01), INSIGNIFICANT),
        (conclusions.conclude_turnover_effect, Interval(2, 1.5, 3), Interval(1, 0.5, 2)),
        (
            conclusions.conclude_miss_causes,
            pd.DataFrame({"cause": ["moved"]}),
            pd.DataFrame({"cause": ["the law"]}),
        ),
    ],
)
def test_a_conclusion_goes_either_way(rule, supporting, contrary):
    assert rule(supporting)
    assert not rule(contrary)


def test_a_direction_is_stated_only_when_it_is_significant():
    conclusion = [
        str(conclusions.conclude_correlation(correlation, "K", "drift"))
        for correlation in (POSITIVE, INSIGNIFICANT, NEGATIVE)
    ]
    assert conclusion == [
        "K rises with drift",
        "K has no significant correlation with drift",
        "K falls with drift",
    ]
    assert "no reason" in str(conclusions.conclude_turnover_effect(POSITIVE))


@pytest.mark.parametrize(
    ("bounds", "holds", "expected_text"),
    [
        ((1, 3), True, "agrees"),
        ((1, math.inf), True, "wide interval"),
        ((4, 9), False, "does not"),
        ((0, math.inf), False, "cannot say"),
    ],
)
def test_each_outcome_of_the_crossover_comparison(bounds, holds, expected_text):
    crossover = Interval(bounds[0], *bounds)
    conclusion = conclusions.conclude_crossover(crossover, pd.Series([1.5, 2.5]))
    assert (conclusion.holds, expected_text in conclusion.text) == (holds, True)
    assert ("beyond" in conclusions.format_crossover_interval(crossover)) == (bounds[1] == math.inf)


@pytest.mark.parametrize(
    ("verdict", "outcome"),
    [
        (conclusions.judge_unimodality_claim(make_set(22), make_set(9), 24), "holds"),
        (conclusions.judge_unimodality_claim(make_set(21), make_set(9), 24), "fails"),
        (conclusions.judge_drift_claim(POSITIVE, make_set(2), 24), "holds"),
        (conclusions.judge_drift_claim(POSITIVE, make_set(3), 24), "holds only when"),
        (conclusions.judge_drift_claim(INSIGNIFICANT, make_set(0), 24), "cannot be told"),
        (conclusions.judge_drift_claim(NEGATIVE, make_set(0), 24), "fails"),
        (conclusions.judge_robustness_claim(make_set(24), pd.Series(range(1, 25))), "holds"),
        (conclusions.judge_robustness_claim(make_set(24), pd.Series(range(20, 44))), "fails"),
        (conclusions.judge_robustness_claim(make_set(12), pd.Series(range(1, 25))), "fails"),
        (
            conclusions.judge_identifiability_claim(
                make_set(20), 24, Interval(0.05, 0, 0.1), POSITIVE
            ),
            "fails",
        ),
        (
            conclusions.judge_identifiability_claim(
                make_set(2), 24, Interval(0.05, 0, 0.1), POSITIVE
            ),
            "cannot be told",
        ),
        (
            conclusions.judge_identifiability_claim(
                make_set(20), 24, Interval(0.05, 0, 0.1), INSIGNIFICANT
            ),
            "cannot be told",
        ),
        (conclusions.judge_schedule_claim(make_costs(-0.1, [0.1])), "holds"),
        (conclusions.judge_schedule_claim(make_costs(-0.1, [0.1] * 3)), "fails"),
        (conclusions.judge_schedule_claim(make_costs(0.1)), "fails"),
        (conclusions.judge_schedule_claim(make_costs(0.0)), "cannot be told"),
    ],
)
def test_each_outcome_of_each_claim(verdict, outcome):
    assert verdict.outcome == outcome


@pytest.mark.slow
def test_advice_is_given_only_when_the_results_support_it():
    helps, does_not_help = (
        conclusions.conclude_k_transfer(NEGATIVE),
        conclusions.conclude_k_transfer(INSIGNIFICANT),
    )
    assert "no remedy" in conclusions.advise_on_default_k(make_costs(0.2), does_not_help)
    assert "no remedy" not in conclusions.advise_on_default_k(make_costs(0.2), helps)
    assert "too small" in conclusions.advise_on_default_k(make_costs(0.0), helps)
    assert "decayed fit" in conclusions.advise_on_method(make_costs(-0.2), make_costs(-0.1))
    assert "Kalman filter" in conclusions.advise_on_method(make_costs(-0.1), make_costs(-0.2))
    assert "too small" in conclusions.advise_on_method(make_costs(0.1), make_costs(0.0))


@pytest.mark.parametrize(
    ("cost", "expected_text"),
    [
        (make_costs(-0.1), "Supported"),
        (make_costs(-0.1, [0.01]), "Supported"),
        (make_costs(-0.1, [0.1]), "Supported, except in Men's international football"),
        (make_costs(0.1), "Contradicted"),
        (make_costs(0.0), "Inconclusive"),
    ],
)
def test_each_assessment_of_advice(cost, expected_text):
    assert conclusions.assess_advice(cost, claims_better=True) == expected_text
