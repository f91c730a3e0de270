from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from elogit import ElogitError, World, elo, read_games, simulate, tune_k
from elogit.scoring import compute_log_loss, compute_mean_log_loss

GAMES = simulate(World(players=20, rounds=300, drift=10, advantage=60), seed=2).games


def build_match(scores):
    return pd.DataFrame({"a": "A", "b": "B", "score": scores})


def test_optimum_matches_grid_search():
    tuned = tune_k(GAMES, advantage=False, burn_in=0.5)
    k_grid = np.geomspace(1, 400, 200)
    losses = [
        compute_mean_log_loss(GAMES.score[1500:], elo(GAMES, k).predictions[1500:]) for k in k_grid
    ]
    assert tuned.log_loss == pytest.approx(min(losses), abs=5e-6)
    assert tuned.k == pytest.approx(k_grid[np.argmin(losses)], rel=0.03)
    assert (tuned.boundary, tuned.scored, tuned.advantage) == (None, 1500, 0)


def test_advantage_is_fitted_or_fixed():
    fitted, fixed = tune_k(GAMES, advantage=True), tune_k(GAMES, advantage=10)
    assert fitted.advantage == pytest.approx(60, abs=20)
    assert fixed.advantage == 10
    assert fitted.log_loss < fixed.log_loss


def test_loss_curve_has_minimum_at_tuned_k():
    tuned = tune_k(GAMES, advantage=False)
    curve = tuned.curve.set_index("k")
    assert curve.log_loss.idxmin() == tuned.k
    assert curve.log_loss[0] == pytest.approx(np.log(2))
    assert curve.low[0] > 0


@pytest.mark.parametrize(
    ("scores", "k", "boundary"),
    [([1, 0] * 2000, 0.1, "lower"), (np.repeat([1, 0] * 100, 12), 400, "upper")],
)
def test_optimum_at_either_bound_is_reported(scores, k, boundary):
    tuned = tune_k(build_match(scores))
    assert (tuned.k, tuned.boundary) == (pytest.approx(k), boundary)


def test_few_games_that_favour_zero_give_a_moderate_k():
    tuned = tune_k(build_match([1, 0] * 20))
    assert tuned.excess(0).value < 0
    assert 5 < tuned.k < 20
    assert tune_k(build_match([1, 0] * 20), shrink=False).boundary == "lower"


def test_player_option_scores_only_that_players_games():
    tuned = tune_k(GAMES, advantage=False, burn_in=0, player="P003")
    is_player_game = (GAMES.a == 2) | (GAMES.b == 2)
    losses = compute_log_loss(GAMES.score, elo(GAMES, tuned.k).predictions)
    assert (tuned.scored, tuned.log_loss) == (300, pytest.approx(losses[is_player_game].mean()))


def test_weights_affect_ratings_but_not_loss():
    weighted = replace(GAMES, weight=np.where(GAMES.score == 1, 2.0, 0.5))
    tuned = tune_k(weighted, advantage=False, burn_in=0)
    predictions = elo(weighted, tuned.k).predictions
    assert tuned.log_loss == pytest.approx(compute_mean_log_loss(GAMES.score, predictions))


def test_confidence_limits_are_where_excess_becomes_significant():
    tuned = tune_k(GAMES)
    assert tuned.informative
    assert 0 < tuned.low < tuned.k < tuned.high < 400
    for limit, factor in ((tuned.low, 0.99), (tuned.high, 1.01)):
        assert tuned.excess(limit / factor).low < 0 < tuned.excess(limit * factor).low


def test_few_games_are_uninformative():
    tuned = tune_k(GAMES.take(slice(25)))
    assert (tuned.low, tuned.high, tuned.informative) == (0, 400, False)


@pytest.mark.slow
def test_optimum_matches_grid_search_on_real_games(real_files):
    games = read_games(real_files / "international_football.csv")
    tuned, grid = tune_k(games, advantage=True), np.arange(5, 100)
    assert tuned.k == pytest.approx(min(grid, key=lambda k: tuned.losses(k).mean()), abs=1)


@pytest.mark.parametrize(
    ("games", "options", "message"),
    [
        (build_match([1, 0]), {}, "at least 10 games"),
        (replace(GAMES, score=np.ones(len(GAMES))), {"advantage": True}, "one side won all"),
        (GAMES, {"player": "P0003"}, "Did you mean 'P003'"),
        (GAMES, {"burn_in": 1}, "burn_in must be"),
        (GAMES, {"advantage": "yes"}, "advantage must be"),
        (replace(GAMES, sided=False), {"advantage": True}, "winner and a loser"),
        (replace(GAMES, neutral=np.ones(len(GAMES), bool)), {"advantage": True}, "neutral"),
        (replace(GAMES, unordered="They are counts."), {}, "They are counts"),
    ],
)
def test_invalid_request_raises(games, options, message):
    with pytest.raises(ElogitError, match=message):
        tune_k(games, **options)
