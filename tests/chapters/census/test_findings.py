import numpy as np
import pandas as pd
import pytest

from elogit import World
from elogit.census.catalogue import list_cohort
from elogit.chapters.census import findings
from elogit.chapters.census.summary import bootstrap_over_sports, compute_rank_correlation

NAMES = pd.Index(list_cohort()[:24], name="name")


def test_competitions_of_one_sport_are_one_bootstrap_cluster():
    football = pd.Series(range(6), [name for name in NAMES if name.startswith("soccer")][:6])
    assert bootstrap_over_sports(football) == (2.5, 2.5, 2.5)
    overall = bootstrap_over_sports(pd.Series(range(24), NAMES))
    assert overall.low < overall.value == 11.5 < overall.high


@pytest.mark.slow
def test_the_rank_correlation_is_spearmans():
    x, y = (pd.Series(v, NAMES) for v in np.random.default_rng(0).normal(size=(2, 24)))
    assert compute_rank_correlation(x, y).value == pytest.approx(x.corr(y, "spearman"))


def test_only_a_curve_with_one_interior_minimum_is_unimodal():
    shapes = {"nfl": [3, 1, 2, 4], "nba": [1, 2, 3, 4], "ufc": [2, 1, 3, 0], "nrl": [1, 3, 2, 0]}
    curves = pd.DataFrame(shapes).melt(var_name="name", value_name="cost").set_index("name")
    assert findings.find_unimodal_curves(curves).names == ("nfl",)


@pytest.mark.parametrize(
    ("costs", "expected"), [([-1, -1, 1], 8), ([1, -1, 1], 8), ([1, 1, 1], 0), ([1, 1, -1], np.inf)]
)
def test_the_crossover_is_the_last_change_of_sign_on_a_log_scale(costs, expected):
    assert findings.find_crossover(np.array([1, 4, 16]), np.array(costs)) == pytest.approx(expected)


def test_a_miss_is_attributed_to_its_larger_cause():
    competitions = pd.DataFrame(
        {
            "title": "",
            "earlier_k": [20, 10, 20],
            "later_k": 20,
            "later_k_low": 5,
            "later_k_high": 30,
        }
    )
    misses = findings.find_prediction_misses(pd.Series([25, 10, 40]), competitions)
    assert misses[["cause", "significant"]].T.to_dict("list") == {
        1: ["the best K moved", False],
        2: ["the law", True],
    }


def test_a_competition_without_sides_is_not_outside_the_range_of_advantages():
    competitions = pd.DataFrame([{**vars(World()), "drift": 9, "advantage": np.nan}])
    is_out_of_range = findings.flag_out_of_range(
        competitions, [World(drift=2), World(drift=8)]
    ).iloc[0]
    assert list(is_out_of_range.index[is_out_of_range]) == ["drift"]


def test_near_is_within_four_thirds_either_way():
    ks = pd.Series({"nfl": 39, "nba": 41, "ufc": 23, "nrl": 22})
    assert findings.find_near_predictions(ks, pd.Series(30, ks.index)).names == ("nfl", "ufc")
