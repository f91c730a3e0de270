from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from elogit import Games, kalman, read_games
from elogit.models.draws import DrawModel, fit_draw_model
from elogit.scoring import (
    compute_calibration_error,
    compute_calibration_table,
    compute_mean_log_loss,
)


def simulate_eras(*eras, era_length=8000):
    """Games sampled from each model in turn, with their expected scores."""
    rng = np.random.default_rng(0)
    expected = rng.uniform(0.03, 0.97, (len(eras), era_length))
    win, draw, _ = np.concatenate(
        [m.predict_outcome_probabilities(p) for m, p in zip(eras, expected, strict=True)], 1
    )
    uniform, first_player = rng.random(len(win)), np.zeros(len(win), int)
    score = np.where(uniform < draw, 0.5, uniform < draw + win)
    games = Games(
        pd.Index(["A", "B"]), first_player, first_player + 1, score, time=np.arange(len(win))
    )
    return games, expected.ravel()


@pytest.mark.parametrize("nu", [0, 0.01, 0.7, 2, 50])
def test_probabilities_obey_davidsons_rule_and_keep_the_expected_score(nu):
    expected = np.linspace(0, 1, 21)
    win, draw, loss = DrawModel(nu, 0, 0).predict_outcome_probabilities(expected)
    assert_allclose(win + draw + loss, 1)
    assert_allclose(win + draw / 2, expected, atol=1e-12)
    assert_allclose(draw, nu * np.sqrt(win * loss), atol=1e-6)


def test_the_model_is_recovered():
    fitted = fit_draw_model(*simulate_eras(DrawModel(0.8, -0.7, 0)))
    assert (fitted.nu, fitted.log_nu_slope) == (
        pytest.approx(0.8, rel=0.1),
        pytest.approx(-0.7, abs=0.25),
    )


def test_draws_that_were_abolished_are_forgotten_unless_the_order_is_unknown():
    games, expected = simulate_eras(DrawModel(0.8, 0, 0), DrawModel(0, 0, 0))
    assert fit_draw_model(games, expected) == DrawModel(0, 0, 8000)
    assert fit_draw_model(replace(games, time=None), expected).nu > 0.2


def test_the_prior_keeps_the_draw_probability_below_one():
    games, expected = simulate_eras(DrawModel(0, 0, 0), era_length=3)
    model = fit_draw_model(replace(games, score=np.full(3, 0.5)), expected)
    assert 0.6 < model.predict_draw_probability(np.array([0.5]))[0] < 0.99


@pytest.mark.slow
def test_draws_are_calibrated_on_later_internationals(real_files):
    games = read_games(real_files / "international_football.csv")
    expected, half = kalman(games, 2, advantage=100).predictions, len(games) // 2
    probability = fit_draw_model(games.take(slice(half)), expected[:half]).predict_draw_probability(
        expected[half:]
    )
    is_draw = 1.0 * (games.score[half:] == 0.5)
    assert compute_calibration_error(compute_calibration_table(is_draw, probability)) < 0.02
    assert compute_mean_log_loss(is_draw, probability) < 0.98 * compute_mean_log_loss(
        is_draw, 0 * is_draw + is_draw.mean()
    )
