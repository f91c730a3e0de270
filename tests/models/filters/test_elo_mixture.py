"""`elo(games, k="auto")`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import elogit
from elogit.scoring import compute_log_loss

GRID = 2 * np.sqrt(2) ** np.arange(16)
GAMES = elogit.simulate(elogit.World(20, 300, drift=8, draws=0.3, advantage=80), seed=2).games


def run_experts(games, advantage=0):
    return [elogit.elo(games, k, advantage=advantage) for k in GRID]


@pytest.mark.slow
def test_it_is_soft_bayes_with_a_fixed_share_over_plain_elo_runs():
    experts, weights, expected = run_experts(GAMES, 50), np.full(16, 1 / 16), []
    forecasts = np.transpose([expert.predictions for expert in experts])
    for p, score in zip(forecasts, GAMES.score, strict=True):
        expected.append(mean := weights @ p)
        posterior = weights * (score * p / mean + (1 - score) * (1 - p) / (1 - mean))
        weights = (1 - 3e-5) * (weights + posterior) / 2 + 3e-5 / 16
    run = elogit.elo(GAMES, "auto", advantage=50)
    assert run.predictions == pytest.approx(expected, abs=1e-11)
    assert run.k_predictions.to_numpy() == pytest.approx(forecasts, abs=1e-11)
    assert run.k_weights.iloc[-1].to_numpy() == pytest.approx(weights)
    assert run.k_history["k"].iloc[-1] == pytest.approx(np.prod(GRID**weights))
    assert run.ratings.to_numpy() == pytest.approx(weights @ [expert.ratings for expert in experts])


@pytest.mark.parametrize("scores", [[1], [1, 0], [1] * 40 + [0] * 40, [0.5], [1, 1, 0, 0.2]])
def test_its_regret_is_within_the_bound(scores):
    score = np.resize(scores, 2000)
    games = elogit.Games(pd.Index(["A", "B"]), np.zeros(2000), np.ones(2000), score, sided=False)
    best = min(compute_log_loss(games.score, run.predictions).sum() for run in run_experts(games))
    loss = compute_log_loss(games.score, elogit.elo(games, "auto").predictions).sum()
    assert loss - best <= 2 * (np.log(16) - 2000 * np.log1p(-3e-5))


def test_it_favours_a_larger_k_where_strengths_drift_faster():
    worlds = (elogit.World(20, 2000, drift=drift) for drift in (0, 4, 16))
    runs = (elogit.elo(elogit.simulate(world, seed=3).games, "auto") for world in worlds)
    assert (np.diff([np.log(run.k_history["k"][-5000:]).mean() for run in runs]) > 0.4).all()


def test_it_learns_the_advantage_only_for_named_sides_or_on_request():
    assert elogit.elo(GAMES, "auto").advantage == pytest.approx(80, abs=25)
    unnamed = replace(GAMES, named_sides=False)
    assert elogit.elo(unnamed, "auto").advantage == 0
    assert elogit.elo(unnamed, "auto", advantage=True).advantage == pytest.approx(80, abs=25)
