import pickle
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from models.smoothers.dense_smoother import run_dense_smoother, simulate_schedule
from numpy.testing import assert_allclose

from elogit import fit, whole_history
from elogit.errors import ConvergenceError
from elogit.games.table import Games
from elogit.linalg.laplacian import Laplacian
from elogit.models.smoothers import map_smoother, posterior_sd

SHAPES = ["mixed", "gauntlet", "chain", "two leagues"]


@pytest.mark.slow
@pytest.mark.parametrize("drift", [0, 1e-5, 2, 20])
@pytest.mark.parametrize("shape", SHAPES)
def test_ratings_and_deviations_match_the_dense_reference(shape, drift):
    games = simulate_schedule(shape, 160)
    ratings, deviations = run_dense_smoother(games, drift, 200, advantage=40)
    history = whole_history(games, drift, advantage=40).history
    assert_allclose(history.rating, ratings.ravel(), rtol=0, atol=1e-6)
    weakly_linked = shape in {"chain", "two leagues"}
    assert_allclose(history.deviation, deviations.ravel(), rtol=0.1 if weakly_linked else 0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "error"), [("mixed", 0.02), ("gauntlet", 0.02), ("chain", 0.2), ("two leagues", 0.2)]
)
def test_deviations_at_the_minimum_sample_count_have_the_documented_error(
    shape, error, monkeypatch
):
    monkeypatch.setattr(posterior_sd, "_SAMPLING_BUDGET", 0)
    games = simulate_schedule(shape, 300, players=12)
    exact = run_dense_smoother(games, 5, 200)[1].ravel()
    assert np.abs(whole_history(games, 5).history.deviation / exact - 1).mean() < error


@pytest.mark.parametrize("shape", SHAPES)
def test_zero_drift_equals_the_static_fit(shape):
    games = simulate_schedule(shape, 300)
    static_fit = fit(games, prior=120, advantage=True)
    run = whole_history(games, 0, 120, advantage=static_fit.advantage)
    assert_allclose(run.ratings, static_fit.ratings, rtol=0, atol=1e-6)


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="whr has no build for Python 3.15")
def test_ratings_match_the_whr_package():
    import whr

    # whr 2.2.0 without its virtual games has no prior, and stops near 0.01 points.
    games = replace(simulate_schedule("mixed", 400), weight=None, time=np.arange(400) // 20)
    reference = whr.Base(w2=8**2, virtual_games=0)
    for a, b, score, day in zip(games.a, games.b, games.score, games.time, strict=True):
        reference.create_game(games.players[a], games.players[b], "WDB"[int(2 * score)], int(day))
    reference.iterate_until_converge(verbose=False)
    expected = np.array([reference.ratings_for_player(name)[-1][1] for name in games.players])
    actual = whole_history(games, 8, 10_000).ratings
    assert_allclose(actual - actual.mean(), expected - expected.mean(), rtol=0, atol=0.05)


def test_final_state_is_the_last_node_plus_drift_variance():
    games = simulate_schedule("chain", 100)
    run = whole_history(replace(games, players=games.players.append(pd.Index(["idle"]))), 9, 150)
    last = run.history.groupby("player", observed=True).last()
    assert_allclose(run.ratings, [*last.rating, 1500])
    idle_time = games.time[-1] - games.time[last.game]
    assert_allclose(run.deviations, [*np.sqrt(last.deviation**2 + 9**2 * idle_time), 150])


@pytest.mark.slow
def test_disconnected_groups_are_independent():
    single_group = simulate_schedule("mixed", 100)
    mirrored = Games(
        pd.Index([f"P{i:04}" for i in range(16)]),
        np.column_stack([single_group.a, single_group.a + 8]).ravel(),
        np.column_stack([single_group.b, single_group.b + 8]).ravel(),
        np.column_stack([single_group.score, 1 - single_group.score]).ravel(),
        weight=single_group.weight.repeat(2),
        time=single_group.time.repeat(2),
    )
    combined, separate = whole_history(mirrored, 9), whole_history(single_group, 9)
    assert_allclose(combined.ratings.iloc[:8], separate.ratings, rtol=0, atol=1e-6)
    assert_allclose(combined.deviations.iloc[:8], separate.deviations, rtol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(("drift", "spread"), [(0, 10_000), (10_000, 10_000), (1e-9, 1e-3)])
def test_unbeaten_player_is_finite_at_extreme_settings(drift, spread):
    games = replace(simulate_schedule("gauntlet", 200), score=np.ones(200))
    run = whole_history(games, drift, spread)
    assert run.ratings.idxmax() == "P0000"
    assert np.isfinite([*run.ratings, *run.deviations, *run.predictions]).all()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow
def test_cost_per_game_is_nearly_constant(shape, monkeypatch):
    multiply, edge_counts = Laplacian.multiply_by_edges, []

    def multiply_and_count(matrix, vector):
        edge_counts.append(len(matrix.weight))
        return multiply(matrix, vector)

    monkeypatch.setattr(Laplacian, "multiply_by_edges", multiply_and_count)

    def count_edges_per_game(game_count):
        edge_counts.clear()
        games = simulate_schedule(shape, game_count, 20, game_count // 4)
        assert whole_history(games, 5).ratings.notna().all()
        return sum(edge_counts) / game_count

    assert count_edges_per_game(128_000) < 2.5 * count_edges_per_game(8_000)


def test_outputs_are_computed_lazily(monkeypatch):
    games = simulate_schedule("mixed", 50)
    monkeypatch.setattr(posterior_sd, "_sample_gaussian", None)
    with monkeypatch.context() as patch:
        patch.setattr("elogit.models.smoothers.incremental._run_forward_pass", None)
        assert len(whole_history(games).ratings) == 8
    monkeypatch.setattr(map_smoother, "solve_pcg", None)
    assert len(whole_history(games).predictions) == 50


def test_iteration_limit_raises_convergence_error(monkeypatch):
    monkeypatch.setattr(map_smoother, "MAX_ITERATIONS", 2)
    with pytest.raises(ConvergenceError, match="did not converge in 2 Newton iterations"):
        _ = whole_history(simulate_schedule("mixed", 50)).ratings


def test_run_can_be_pickled():
    run = whole_history(simulate_schedule("mixed", 50))
    assert pickle.loads(pickle.dumps(run)).deviations.equals(run.deviations)
