import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import elogit
from elogit.chapters.teams import backtest, conclusions, plackett_luce, simulation


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"beta": 11.0, "tau": 1.5, "mu": 4.0}])
def test_compiled_copy_equals_openskill(settings):
    games = simulation.simulate_mixed_games(150, seed=3)
    expected = plackett_luce.forecast_with_openskill(games, **settings)
    assert plackett_luce.forecast_with_copy(games, **settings) == pytest.approx(expected, abs=1e-12)


def test_auc_equals_scikit_learn_with_ties():
    rng = np.random.default_rng(1)
    forecasts = rng.random(500).round(1)
    scores = (rng.random(500) < forecasts**2).astype(float)
    actual = backtest.decompose_auc(scores, forecasts).mean()
    assert actual == pytest.approx(roc_auc_score(scores, forecasts))


@pytest.mark.slow
def test_auc_influence_gives_its_sampling_error():
    rng = np.random.default_rng(2)
    forecasts = rng.random((400, 300))
    scores = (rng.random(forecasts.shape) < forecasts**2).astype(float)
    values = np.array(list(map(backtest.decompose_auc, scores, forecasts, strict=True)))
    standard_error = values.std(axis=1).mean() / np.sqrt(300)
    assert standard_error == pytest.approx(values.mean(axis=1).std(), rel=0.12)


def test_season_error_matches_the_final_ratings():
    rng = np.random.default_rng(3)
    strengths = rng.normal(0, 200, (30, 12))
    games, _ = simulation.simulate_team_season(strengths, 3, rng)
    assert (games.lineups.sizes == 3).all()
    assert (np.bincount(games.lineups.members) == 30).all()
    run = elogit.elo(games, 40)
    actual = simulation.compute_mse_by_round(run, strengths)[-1]
    assert actual == pytest.approx(np.var(run.ratings - strengths[-1]))


def test_significance_reports_losses_too():
    methods = pd.DataFrame({"method": "A", "x_low": [1, -1, -3], "x_high": [2, 1, -2]})
    assert conclusions.describe_significance(methods, "A", "x") == (
        "significantly better in 1 of 3 competitions and significantly worse in 1"
    )
