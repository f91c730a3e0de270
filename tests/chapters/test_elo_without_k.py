import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import elogit
from elogit.chapters.elo_without_k import experiments, regret, variants
from elogit.models.base import build_game_arrays
from elogit.scoring import compute_log_loss

GAMES = elogit.simulate(elogit.World(10, 200, drift=8, draws=0.3, advantage=60), seed=2).games


def test_bound_equals_the_closed_form():
    expected = 2 * (np.log(16) + 3 * np.log(16 / 3e-5) - 996 * np.log(1 - 3e-5))
    assert regret.compute_regret_bound(1000, 3) == pytest.approx(expected)


@pytest.mark.slow
def test_viterbi_equals_exhaustive_search():
    losses = np.random.default_rng(1).exponential(60, (6, 3))
    cost, switch_count = min(
        (losses[range(6), path].sum() + regret.compute_regret_bound(6, count), count)
        for path in itertools.product(range(3), repeat=6)
        for count in [np.count_nonzero(np.diff(path))]
    )
    minima, actual_count = regret._minimize_penalized_loss(losses)
    assert switch_count > 0
    assert (minima[-1], actual_count) == (pytest.approx(cost), switch_count)


@pytest.mark.slow
def test_adversary_sees_the_forecasts_of_the_library():
    games = regret.generate_adversarial_games(regret.ADVERSARIES["The underdog always wins"], 200)
    run = elogit.elo(games, "auto")
    assert (games.score == (run.predictions < 0.5))[1:].all()
    result = regret.check_regret_bound(run)
    assert 0 < result["regret"] <= result["bound"]


def test_check_rejects_forecasts_that_violate_the_bound():
    run = elogit.elo(GAMES, "auto")
    inverted = SimpleNamespace(
        games=GAMES, k_predictions=run.k_predictions, predictions=1 - run.predictions
    )
    with pytest.raises(AssertionError, match="exceeds its bound"):
        regret.check_regret_bound(inverted)


@pytest.mark.slow
def test_variant_with_the_library_constants_equals_the_library():
    run = elogit.elo(GAMES, "auto")
    forecasts = np.ascontiguousarray(run.k_predictions)
    actual = variants.mix_forecasts(forecasts, GAMES.score, 0.5, 3e-5, 1.0)
    assert actual == pytest.approx(run.predictions, abs=1e-12)


def test_bayes_has_the_marginal_likelihood_of_its_experts():
    games = GAMES.take(GAMES.score != 0.5)
    forecasts = np.ascontiguousarray(elogit.elo(games, "auto").k_predictions)
    mixed = variants.mix_forecasts(forecasts, games.score, 1.0, 0.0, 1.0)
    likelihoods = np.exp(-compute_log_loss(games.score[:, None], forecasts).sum(axis=0))
    assert compute_log_loss(games.score, mixed).sum() == pytest.approx(-np.log(likelihoods.mean()))


@pytest.mark.slow
def test_gauss_newton_converges_near_the_tuned_k():
    games = elogit.simulate(elogit.World(20, 4000, drift=20, drift_kind="reverting")).games
    _, k = variants.run_gauss_newton(build_game_arrays(games, 0.0), 20, 1.0)
    assert k == pytest.approx(elogit.tune_k(games, advantage=False).k, rel=0.2)


def test_idle_and_in_game_changes_sum_to_the_final_ratings():
    changes = experiments.compute_idle_changes(GAMES, 60.0)
    players = GAMES.players[np.column_stack([GAMES.a, GAMES.b]).ravel()]
    totals = pd.Series(changes.in_game + changes.idle).groupby(players).sum()
    expected = elogit.elo(GAMES, "auto", advantage=60).ratings - 1500
    assert totals.to_dict() == pytest.approx(expected.to_dict())
    assert changes.is_last.sum() == len(GAMES.players)
    assert changes.idle.abs().max() > 1
