import numpy as np
import pandas as pd
import pytest

from elogit import World, elo, simulate, valley
from elogit.chapters.k_valley import conclusions, experiments
from elogit.text import format_inner_range

WORLD = World(players=10, rounds=200)


def test_k_grid_extends_only_when_the_optimum_requires_it():
    default_grid = experiments.build_k_grid(World(players=40), 16)
    np.testing.assert_allclose(default_grid, [0, *np.geomspace(0.5, 128, 33)])
    short_season = World(players=10, rounds=10, spread=400)
    assert valley(short_season, default_grid).best.edge == "high"
    assert valley(short_season, experiments.build_k_grid(short_season, 4)).best.edge is None


def test_three_ks_rate_the_same_games():
    season = simulate(WORLD)
    three_ks = experiments.compare_three_ks(season, 12.3)
    assert three_ks.k.tolist() == [2.1, 12, 74]
    assert three_ks.rmse["Best"] == pytest.approx(
        np.std(elo(season.games, 12).ratings - season.final)
    )


def test_rounded_range_is_within_5_percent_at_both_limits():
    result = valley(WORLD, experiments.build_k_grid(WORLD, 4), seeds=4)
    limits = [float(limit) for limit in format_inner_range(*result.near_best).split(" to ")]
    assert result.excesses(limits).max() <= 0.05


def test_optimum_on_the_upper_boundary_is_reported_as_a_bound():
    result = {0: valley(WORLD, [0, 1, 2], seeds=3), 1: valley(WORLD, seeds=3)}
    assert conclusions.format_best_k(result[0]) == "at least 2"
    assert conclusions.format_best_k(result[1]) == f"{result[1].best_k:.0f}"
    assert conclusions.assess_interior_optima(experiments.tabulate_optima(result, [1]))
    assert (
        "at 1 of 2 drifts"
        in conclusions.assess_interior_optima(experiments.tabulate_optima(result, [0, 1])).text
    )


@pytest.mark.parametrize(
    ("small", "large", "expected"), [(60, 90, True), (105, 90, False), (60, 30, False)]
)
def test_shrinkage_conclusion_requires_shrinkage_and_added_error(small, large, expected):
    three_ks = pd.DataFrame({"slope": [small / 100, 1.1, 1.2], "rmse": [80, 40, large]})
    assert (
        conclusions.assess_shrinkage_and_noise(three_ks.set_axis(["Small", "Best", "Large"])).holds
        is expected
    )


@pytest.mark.parametrize(
    ("ks", "expected"), [([5, 9, 20], True), ([5, 25, 20], False), ([5, 5.5, 6], False)]
)
def test_drift_effect_requires_a_monotonic_and_significant_increase(ks, expected):
    table = pd.DataFrame({"k": ks}).eval("low = k - 1").eval("high = k + 1")
    assert conclusions.assess_drift_effect(table).holds is expected


@pytest.mark.slow
def test_slider_chart_uses_the_same_games_for_every_k():
    _, ratings = experiments.simulate_slider_positions(
        World(players=20, rounds=300), 128, 2, seed=1
    )
    at_zero, at_twenty = (ratings[(ratings.drift == 4) & (ratings.k == k)] for k in (0, 20))
    assert (at_zero.rating == 0).all()
    np.testing.assert_array_equal(at_zero.strength, at_twenty.strength)
    assert (at_twenty.rating - at_twenty.strength).std() < at_twenty.strength.std() / 2
