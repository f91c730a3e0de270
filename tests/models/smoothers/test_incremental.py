import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from models.smoothers.dense_smoother import simulate_schedule
from numpy.testing import assert_allclose, assert_array_equal

from elogit import ElogitError, World, decayed_fit, expected_score, simulate, whole_history
from elogit.scale import LOGITS_PER_POINT

METHODS = pytest.mark.parametrize(
    "method",
    [
        partial(whole_history, drift=8),
        partial(decayed_fit, half_life=40),
        partial(decayed_fit, half_life=math.inf),
    ],
    ids=["whole history", "decayed", "static"],
)


def compute_refit_rmse(method, games, rows):
    """Return the RMS error, in points, of forecast rating differences against exact refits."""
    forecasts, errors = method(games).predictions, []
    for row in rows:
        earlier = games.take(slice(row + 1))
        weight = np.ones(row + 1) if games.weight is None else earlier.weight.copy()
        weight[-1] = 1e-12  # The game itself sets the time, but carries no information.
        run = method(replace(earlier, weight=weight))
        advantage = run.settings["advantage"] * (games.neutral is None or not games.neutral[row])
        difference = run.ratings.iloc[games.a[row]] - run.ratings.iloc[games.b[row]] + advantage
        errors.append(
            math.log(forecasts[row] / (1 - forecasts[row])) / LOGITS_PER_POINT - difference
        )
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.slow
@METHODS
def test_forecasts_are_near_an_exact_refit_with_drift(method):
    games = simulate(World(players=20, rounds=300, drift=8)).games
    assert compute_refit_rmse(method, games, range(300, 3000, 90)) < 3


@pytest.mark.slow
@METHODS
@pytest.mark.parametrize(
    ("shape", "tolerance"), [("mixed", 3), ("gauntlet", 3), ("chain", 25), ("two leagues", 25)]
)
def test_forecasts_are_near_an_exact_refit_with_weights_and_venues(method, shape, tolerance):
    games = simulate_schedule(shape, 600, players=12, times=60)
    assert compute_refit_rmse(partial(method, advantage=80), games, range(60, 600, 27)) < tolerance


@METHODS
def test_forecasts_have_no_lookahead(method):
    games = simulate_schedule("mixed", 300)
    forecasts = method(games).predictions
    changed = replace(games, score=np.append(games.score[:200], 1 - games.score[200:]))
    assert_array_equal(method(changed).predictions[:201], forecasts[:201])
    assert np.abs(method(changed).predictions - forecasts).max() > 0.05
    assert_array_equal(method(games.take(slice(123))).predictions, forecasts[:123])


@METHODS
def test_first_forecast_depends_only_on_the_advantage(method):
    games = replace(simulate_schedule("mixed", 5), neutral=None)
    assert method(games, advantage=70).predictions[0] == pytest.approx(expected_score(70.0))


def test_both_methods_agree_without_drift_or_decay():
    games = simulate_schedule("mixed", 300)
    assert_allclose(whole_history(games, 0).predictions, decayed_fit(games, math.inf).predictions)


def test_decayed_history_ends_near_the_exact_fit():
    run = decayed_fit(simulate(World(players=20, rounds=200)).games, 50)
    last = run.history.groupby("player").rating.last()
    assert np.std(last.to_numpy() - run.ratings.to_numpy()) < 5


@METHODS
def test_games_without_times_use_rounds(method):
    games = simulate_schedule("mixed", 200)
    without_times, with_rounds = (
        method(replace(games, time=time)) for time in (None, np.arange(200) // 4)
    )
    assert_array_equal(without_times.predictions, with_rounds.predictions)
    assert_array_equal(without_times.ratings, with_rounds.ratings)


@pytest.mark.parametrize(
    ("method", "change", "settings", "message"),
    [
        (whole_history, {}, {"drift": -1}, "drift must be"),
        (whole_history, {}, {"spread": 0}, "spread must be"),
        (decayed_fit, {}, {"half_life": 0}, "half_life must be"),
        (decayed_fit, {}, {"half_life": math.nan}, "half_life must be"),
        (decayed_fit, {"sided": False}, {"advantage": 30}, "who moved first"),
        (whole_history, {"unordered": "The source holds counts."}, {}, "order of play"),
    ],
)
def test_invalid_arguments_raise_immediately(method, change, settings, message):
    with pytest.raises(ElogitError, match=message):
        method(replace(simulate_schedule("mixed", 20), **change), **settings)
