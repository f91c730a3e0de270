"""What every method's `Run` promises."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from models.samples import METHOD_CASES, build_games, simulate_league

import elogit
from elogit import ElogitError, Run, elo, kalman
from elogit.models.registry import METHODS

parametrize_cases = pytest.mark.parametrize(("name", "settings"), METHOD_CASES, ids=str)
LEAGUE = simulate_league(120)
DATED = replace(LEAGUE, dated=True, players=LEAGUE.players.append(pd.Index(["New"])))
UNTIMED = simulate_league(120, has_optional_columns=False)


def append_game(games, a, b, neutral, time):
    new_row = {"a": a, "b": b, "score": 1, "neutral": neutral, "weight": 1, "time": time}
    columns = {name: x for name in new_row if (x := getattr(games, name)) is not None}
    return replace(games, **{name: np.append(x, new_row[name]) for name, x in columns.items()})


@parametrize_cases
@pytest.mark.parametrize("count", [3, 119, 120])
def test_predict_is_what_predictions_would_hold_were_the_game_appended(name, settings, count):
    def rate(games):
        return METHODS[name].run(games, advantage=40, **settings)

    games = DATED.take(slice(count))
    end, names = games.time[-1], games.players
    requests = [
        (0, 1, False, end),
        (5, 2, True, end + 30),
        (8, 3, False, end + 1),
        (1, 8, False, 9e4),
    ]
    a, b, neutral, time = map(list, zip(*requests, strict=True))
    dates = np.array(time).astype("datetime64[D]")
    actual = rate(games).predict(names[a], names[b], neutral=neutral, date=dates)
    expected = [rate(append_game(games, *game)).predictions[-1] for game in requests]
    assert actual == pytest.approx(expected, abs=1e-12)

    games = UNTIMED.take(slice(count))
    expected = rate(append_game(games, 4, 6, False, None)).predictions[-1]
    assert rate(games).predict("P004", "P006") == pytest.approx(expected, abs=1e-12)


def test_a_result_is_not_a_valid_start():
    with pytest.raises(ElogitError, match="extend"):
        elo(LEAGUE, start=elo(LEAGUE))


def test_ratings_as_a_start_keep_absent_players():
    run = kalman(
        build_games(("A", "B", 1)), start={"A": 1600, "Away": 1700}, spread={"A": 9, "Away": 50}
    )
    assert (run.ratings["Away"], run.deviations["Away"]) == (1700, 50)


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
def test_a_run_as_of_a_date_equals_a_run_on_the_earlier_games(name):
    truncated = METHODS[name].run(DATED).as_of("1970-02-10")
    expected = METHODS[name].run(DATED.take(DATED.time <= 40))
    pd.testing.assert_frame_equal(truncated.table, expected.table)
    assert truncated.history["date"].max() <= pd.Timestamp("1970-02-10")


@pytest.mark.parametrize("name", METHODS)
def test_an_advantage_of_true_is_fitted(name):
    run = METHODS[name].run(simulate_league(1500, advantage=100), advantage=True)
    assert run.advantage == pytest.approx(100, abs=25)


def test_an_estimated_drift_is_converted_to_the_time_unit_of_the_games():
    games = elogit.simulate(elogit.World(players=10, rounds=200, drift=15), seed=1).games
    weekly = replace(games, time=7 * games.time, dated=True)
    estimate = elogit.estimate_drift(weekly)
    assert kalman(games, drift=estimate).settings["drift"] == pytest.approx(estimate.drift)
    expected = kalman(games, drift=estimate.drift).predictions
    assert kalman(weekly, drift=estimate).predictions == pytest.approx(expected)


def test_a_run_from_a_history_matches_the_builtin_method():
    builtin = elo(DATED, advantage=30)
    precomputed = Run.from_history(DATED, builtin.after().tolist(), advantage=30)
    assert precomputed.predictions == pytest.approx(builtin.predictions)
    assert precomputed.predict("P001", "New") == pytest.approx(builtin.predict("P001", "New"))
    pd.testing.assert_frame_equal(
        precomputed.as_of("1970-02-10").table, builtin.as_of("1970-02-10").table
    )
    with pytest.raises(ElogitError, match="two finite ratings"):
        Run.from_history(DATED, builtin.ratings)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"a": "P01"}, "Did you mean"),
        ({"a": ["P000"] * 3, "b": ["P001"] * 2}, "same length"),
        ({"date": "1970-01-02"}, "as_of"),
        ({"date": "soon"}, "not a date"),
        ({"neutral": "no"}, "True or False"),
        ({"features": {"rest": 1}}, "takes no features"),
    ],
)
def test_a_bad_request_for_a_forecast_names_its_cause(request_, message):
    with pytest.raises(ElogitError, match=message):
        elo(DATED).predict(**{"a": "P000", "b": "P001", **request_})


@pytest.mark.parametrize("name", METHODS)
def test_a_run_can_be_pickled(name):
    run = METHODS[name].run(DATED)
    assert pickle.loads(pickle.dumps(run)).predict("P000", "P001") == run.predict("P000", "P001")
