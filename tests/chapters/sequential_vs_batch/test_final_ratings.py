import numpy as np
import pandas as pd
import pytest

from elogit import ElogitError, World, expected_score, read_games, simulate
from elogit.chapters.sequential_vs_batch.final_ratings import (
    compute_final_mse,
    compute_learning_curves,
    compute_rmse_ratios,
    rate_permutations,
    split_seasons,
)
from elogit.intervals import compute_rmse_ratio
from elogit.scale import LOGITS_PER_POINT


def test_training_and_test_seasons_are_disjoint():
    training, test_seasons = split_seasons(World(10, 20), 3, 2, seed=1)
    assert (len(training), len(test_seasons)) == (2, 3)
    assert len({season.strengths.tobytes() for season in training + test_seasons}) == 5


def test_final_mse_is_shift_invariant():
    season = simulate(World(10, 20), 1)
    assert compute_final_mse(season, season.final + 100) == pytest.approx(0, abs=1e-9)
    assert compute_final_mse(season, 0 * season.final) == pytest.approx(season.strengths[-1].var())


def test_proportional_errors_have_exact_ratio():
    base = np.array([1.0, 5, 2, 9])
    assert compute_rmse_ratio(4 * base, base) == pytest.approx((2, 2, 2))


def test_fixed_k_rmse_matches_stationary_value_and_averaging_reduces_it():
    curves = compute_learning_curves(World(20, spread=1, drift=0), [200], 32, 10, 10, seed=1)
    rmse = curves.set_index("method").rmse
    assert rmse["fixed"] == pytest.approx((32 / 2 / LOGITS_PER_POINT) ** 0.5, rel=0.12)
    assert rmse["fit"] < rmse["averaged"] < rmse["fixed"]


@pytest.mark.slow
def test_static_fit_wins_short_season_and_elo_wins_long_one():
    ratios = compute_rmse_ratios([World(20, 100, drift=1), World(20, 400, drift=16)], 8, seed=1)
    assert ratios.memories[0] < 1 < 10 < ratios.memories[1]
    assert ratios.high[0] < 1 < ratios.low[1]


def test_split_results_favour_the_later_winner():
    games = read_games(pd.DataFrame({"winner": ["Ana", "Ben"], "loser": ["Ben", "Ana"]}))
    rating_change = 32 * expected_score(32) - 16
    final_ratings = np.unique(rate_permutations(games, 32, 20, 1)["Ana"].round(9))
    assert final_ratings == pytest.approx([1500 - rating_change, 1500 + rating_change])


def test_permutations_are_seeded_and_conserve_total_rating():
    games = simulate(World(10, 30), 1).games
    first, again, other = (rate_permutations(games, 32, 5, seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
    assert first.mean(axis=1).to_numpy() == pytest.approx(1500)
    assert not first.duplicated().any()


def test_zero_permutations_raise():
    with pytest.raises(ElogitError, match="orders"):
        rate_permutations(simulate(World(10, 30), 1).games, 32, 0, 1)
