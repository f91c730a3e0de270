import numpy as np
import pandas as pd
import pytest
from model_selection.samples import simulate_prompt_votes, simulate_weekly_league
from scipy.stats import multivariate_normal

from elogit import World, read_games, simulate
from elogit.model_selection import persistence
from elogit.model_selection.analysis import Analysis


def test_the_filter_gives_the_dense_gaussian_log_likelihood():
    rng, count = np.random.default_rng(0), 12
    rounds, rows = rng.exponential(1, (2, count))
    observations, information = rng.normal(0, 300, count), rng.uniform(1e-6, 1e-5, count)
    series = persistence._Series(
        np.zeros(count, np.int64), rounds, rows, information * observations, information
    )
    time, position = rounds.cumsum() - rounds[0], rows.cumsum()
    noise = np.diag(1 / information)
    covariance = 1000.0**2 + 400 * np.minimum.outer(time, time)
    covariance += 5000 * np.exp(-np.abs(np.subtract.outer(position, position)) / 3)
    expected = multivariate_normal.logpdf(observations, cov=covariance + noise)
    expected -= multivariate_normal.logpdf(observations, cov=noise)
    assert persistence._run_filter(series, 400.0, 5000.0, 3.0, np.empty(1)) == pytest.approx(
        expected
    )


def test_a_search_that_stalls_at_zero_does_not_remove_the_drift(monkeypatch):
    maximize = persistence._maximize_objective

    def stall_in_full_model(function, initial, bounds):
        return maximize(function, [0.0, 0.0, -1.0] if len(initial) == 3 else initial, bounds)

    monkeypatch.setattr(persistence, "_maximize_objective", stall_in_full_model)
    season = simulate(World(players=10, rounds=300, drift=15))
    model = persistence.ResidualModel(season.games, np.full(len(season.games), 0.5))
    assert model._drift_only.log_posterior > 1
    assert model._drift_and_transient.log_posterior >= model._drift_only.log_posterior
    assert model.lasting_fraction == 1


def test_a_random_walk_is_lasting_change():
    model = Analysis(read_games(simulate_weekly_league(20, 300, drift=15))).residual_model
    assert model.drift_z > 5
    assert model.lasting_fraction > 0.9
    assert model.log_bayes_factor > 10


@pytest.mark.slow
@pytest.mark.parametrize("dropped", [[], ["question_id"]])
def test_prompt_effects_are_not_lasting_change(dropped):
    votes = simulate_prompt_votes()[0].drop(columns=dropped)
    model = Analysis(read_games(votes)).residual_model
    assert model.drift_z < 1.96
    assert model.lasting_fraction < 0.05
    assert model.log_bayes_factor < -6
    assert np.median(model.design_effects) > 2


@pytest.mark.parametrize("prompts", [["x", "x", "x"], ["x", None, "y"]])
def test_a_column_that_forms_no_valid_clusters_is_ignored(prompts):
    frame = pd.DataFrame({"winner": list("ABA"), "loser": list("BAB"), "prompt": prompts})
    assert persistence.find_clusters(read_games(frame)) is None
