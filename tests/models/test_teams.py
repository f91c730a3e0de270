"""The methods that rate individuals from games between teams."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from models.filters.dynamic_regression.dense_filter import compute_dense_forecasts

import elogit
from elogit import Games
from elogit.errors import InvalidDataError, InvalidParameterError, NotEstimableError
from elogit.models.registry import METHODS

NAMES = np.array([f"P{index:02}" for index in range(12)])
TEAM_SETTINGS = {
    "elo": {"k": 40, "advantage": 30, "size_advantage": 150},
    "elo_auto": {},
    "kalman": {"entry": -80, "advantage": 30, "size_advantage": 150},
    "dynamic_regression": {"links": 7},
}


def simulate_lineups(game_count=200, seed=0):
    """Return lineups of one to three players, some of whom join late."""
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(9 if game < 100 else 12) for game in range(game_count)]
    sizes = rng.integers(1, 4, (game_count, 2))
    return [(order[:n], order[n : n + m]) for order, (n, m) in zip(orders, sizes, strict=True)]


def build_games(sides):
    rng, count = np.random.default_rng(1), len(sides)
    margin = np.round([(a.mean() - b.mean()) / 3 + len(a) - len(b) for a, b in sides])
    margin += rng.integers(-3, 4, count)
    a, b = ([NAMES[game[side]] for game in sides] for side in (0, 1))
    fields = {"time": np.arange(count) * 2.0, "dated": True, "neutral": np.arange(count) % 4 == 0}
    return Games.from_lineups(a, b, (np.sign(margin) + 1) / 2, margin=margin, **fields)


SIDES = simulate_lineups()
GAMES = build_games(SIDES)
DESIGN = np.zeros((len(SIDES), len(NAMES)))
for row, (first, second) in zip(DESIGN, SIDES, strict=True):
    row[first], row[second] = 1 / len(first), -1 / len(second)
OFFSETS = 30 * ~GAMES.neutral + 150 * np.log([len(a) / len(b) for a, b in SIDES])


def run_method(name, games=GAMES):
    return METHODS[name].run(games, **TEAM_SETTINGS[name])


def test_the_design_matrix_averages_each_side():
    assert np.array_equal(GAMES.lineups.to_design_matrix(len(NAMES)).toarray(), DESIGN)


def test_the_order_within_a_lineup_is_ignored():
    reversed_games = build_games([(a[::-1], b[::-1]) for a, b in SIDES])
    pd.testing.assert_frame_equal(reversed_games.to_frame(), GAMES.to_frame())
    assert GAMES.side_names.is_unique


def test_team_elo_is_stochastic_gradient_ascent():
    ratings, predictions = np.full(len(NAMES), 1500.0), []
    for x, offset, score in zip(DESIGN, OFFSETS, GAMES.score, strict=True):
        predictions.append(1 / (1 + 10 ** (-(x @ ratings + offset) / 400)))
        ratings += 40 * x * (score - predictions[-1])
    run = run_method("elo")
    assert run.predictions == pytest.approx(predictions, abs=1e-12)
    assert run.ratings.to_numpy() == pytest.approx(ratings, abs=1e-9)


def test_team_kalman_is_the_extended_kalman_filter_without_covariances():
    mean, variance, last_time = np.zeros(12), np.full(12, 200.0**2), np.full(12, np.inf)
    c, predictions = np.log(10) / 400, []
    for x, offset, score, time in zip(DESIGN, OFFSETS, GAMES.score, GAMES.time, strict=True):
        variance += (x != 0) * 3**2 * (time - last_time).clip(0)
        last_time[x != 0] = time
        slope = c / np.sqrt(1 + np.pi / 8 * c**2 * (x**2 @ variance))
        predictions.append(p := 1 / (1 + np.exp(-slope * (x @ mean + offset))))
        mean += variance * x * slope * (score - p)
        variance -= (variance * x * slope) ** 2 * p * (1 - p)
    run = elogit.kalman(GAMES, 3, 200, advantage=30, size_advantage=150)
    assert run.predictions == pytest.approx(predictions, abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("links", [0, 7, 400])
def test_team_regression_follows_the_equations_in_the_manual(links):
    run = elogit.dynamic_regression(GAMES, links=links)
    expected, _ = compute_dense_forecasts(GAMES, [], run.settings, sides=SIDES)
    assert run.predictions == pytest.approx(expected, abs=1e-10)
    assert run.coefficients.loc["size_advantage", "low"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", TEAM_SETTINGS)
def test_predict_gives_the_next_prediction_for_any_lineup(name):
    expected = run_method(name).predictions
    for game in range(98, 108):
        run, (a, b) = run_method(name, GAMES.take(slice(game))), SIDES[game]
        options = {"neutral": GAMES.neutral[game], "date": np.datetime64(2 * game, "D")}
        predicted = run.predict(NAMES[a].tolist(), " & ".join(NAMES[b]), **options)
        assert predicted == pytest.approx(expected[game], abs=1e-12)
        nested = run.predict(
            [NAMES[a].tolist()] * 2, pd.Series(["&".join(NAMES[b])] * 2), **options
        )
        assert nested == pytest.approx([predicted] * 2)


@pytest.mark.slow
@pytest.mark.parametrize("name", TEAM_SETTINGS)
def test_a_team_run_can_be_extended_stored_and_tabulated(name, tmp_path):
    expected = run_method(name)
    run = run_method(name, GAMES.take(slice(90))).extend(GAMES.take(slice(90, None)))
    elogit.save_run(run, tmp_path / "run")
    for restored in (elogit.load_run(tmp_path / "run"), pickle.loads(pickle.dumps(run))):
        pd.testing.assert_frame_equal(restored.history, expected.history)
    assert run.table["games"][NAMES].tolist() == np.count_nonzero(DESIGN, axis=0).tolist()
    assert run.history.groupby("game").size().tolist() == np.count_nonzero(DESIGN, axis=1).tolist()


def test_an_absent_player_in_start_leaves_the_teams_unchanged():
    run = elogit.elo(GAMES, start={"P00": 1500, "Absent": 1700})
    assert np.array_equal(run.predictions, elogit.elo(GAMES).predictions)
    assert run.ratings["Absent"] == 1700


@pytest.mark.parametrize(
    "name", [name for name, spec in METHODS.items() if not spec.supports_teams]
)
def test_other_methods_refuse_teams(name):
    with pytest.raises(NotEstimableError, match="these have teams"):
        METHODS[name].run(GAMES)


def test_a_player_cannot_be_listed_twice_in_a_game():
    for a, b in ((["A", "B"], ["B", "C"]), (["A", "A"], ["C"])):
        with pytest.raises(InvalidDataError, match="meets themselves in row 0"):
            Games.from_lineups([a], [b], [1])
    with pytest.raises(InvalidParameterError, match="'P01' is listed twice"):
        run_method("elo").predict("P00 & P01", "P01")
    with pytest.raises(InvalidDataError, match="teams must be indices"):
        replace(GAMES, players=GAMES.players[:5])
