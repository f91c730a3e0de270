import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from model_selection.samples import build_fixtures, simulate_weekly_league
from numpy.testing import assert_allclose
from sample_games import expand_records, simulate_league

from elogit import ElogitError, fit, predict, read_games
from elogit.cli.app import app
from elogit.models.registry import METHODS

GAMES = simulate_weekly_league(8, 60, spread=60, drift=10, draws=0.25, advantage=80)
FIRST, SECOND = sorted(set(GAMES["a"]))[:2]
LATER = "2022-01-01"


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_forecast_is_what_the_method_would_say_of_that_game(method):
    fixtures = build_fixtures(
        (FIRST, SECOND), (FIRST, SECOND), ("Newcomer", SECOND), date=LATER, neutral=[0, 1, 0]
    )
    forecasts = predict(GAMES, fixtures, method=method)
    for row, expected in enumerate(forecasts.table["expected"]):
        game = fixtures.iloc[[row]].assign(score=1.0, date=pd.Timestamp(LATER))
        run = METHODS[method].run(pd.concat([GAMES, game]), **forecasts.settings)
        assert expected == pytest.approx(run.predictions[-1], abs=2e-3)
    assert_allclose(forecasts.table[["win", "draw", "loss"]].sum(axis=1), 1)
    assert forecasts.table["draw"].between(0.05, 0.4).all()


def test_the_batch_forecast_is_the_fits():
    frame = simulate_league(advantage=60).assign(neutral=0)
    fixtures = build_fixtures(("P00001", "P00002"), ("P00001", "P00002"), neutral=[0, 1])
    forecasts = predict(frame, fixtures, method="batch")
    expected = fit(frame, **forecasts.settings).predict("P00001", "P00002", neutral=[False, True])
    assert forecasts.method == "batch"
    assert_allclose(forecasts.table["win"], expected)
    assert (forecasts.table["draw"] == 0).all()


def test_assumptions_are_marked():
    frame = expand_records(("Arsenal", "Burnley", 9, 3), ("Celtic", "Dundee", 5, 2))
    pairs = [("Arsenal", "Burnley"), ("Arsenl", "Burnley"), ("ARSENAL", "Burnley")]
    table = predict(frame, build_fixtures(*pairs, ("Arsenal", "Celtic"), ("X", "Y"))).table
    assert table["note"][0] == ""
    assert "unknown" in table["note"][1]
    assert "Did you mean 'Arsenal'" in table["note"][1]
    assert 0.5 < table["win"][1] < table["win"][0] == table["win"][2]
    assert "No chain of games" in table["note"][3]
    assert table["win"][4] == 0.5


def test_an_unbeaten_player_is_likely_but_not_sure_to_win():
    assert (
        0.6
        < predict(expand_records(("A", "B", 3, 0)), build_fixtures(("A", "B"))).table["win"][0]
        < 0.95
    )


@pytest.mark.slow
@pytest.mark.parametrize("method", ["batch", "dynamic_regression"])
def test_features_move_a_forecast_and_a_blank_is_marked(method):
    rest = np.random.default_rng(0).normal(GAMES["score"], 1)
    fixtures = build_fixtures(*[(FIRST, SECOND)] * 3, rest_a=[2, 0, None], rest_b=0)
    table = predict(
        GAMES.assign(rest_a=rest, rest_b=0.5), fixtures, method=method, features="rest"
    ).table
    assert table["win"][0] > table["win"][1] + 0.05
    assert table["win"][2] == table["win"][1]
    assert table["note"].tolist() == ["", "", "No value for 'rest', so 0 is used."]


@pytest.mark.slow
def test_an_overdue_fixture_is_forecast_as_of_now():
    overdue, undated = (
        build_fixtures((FIRST, SECOND), **date) for date in ({"date": "2020-02-02"}, {})
    )
    first, second = (
        predict(GAMES, table, method="kalman").table["win"][0] for table in (overdue, undated)
    )
    assert first == second


@pytest.mark.slow
@pytest.mark.parametrize(("scores", "first"), [([1, None], [SECOND]), ([1, 0], [FIRST, SECOND])])
def test_played_fixtures_are_forecast_only_if_there_are_no_others(scores, first):
    fixtures = build_fixtures((FIRST, SECOND), (SECOND, FIRST), score=scores)
    assert predict(GAMES, fixtures).table["a"].tolist() == first


def test_nothing_to_forecast_names_the_option():
    with pytest.raises(ElogitError, match="fixtures="):
        predict(GAMES)


@pytest.mark.slow
def test_the_command_forecasts_unplayed_rows_in_each_format(tmp_path):
    unplayed = build_fixtures((FIRST, SECOND), ("=1+1", SECOND), date=pd.Timestamp(LATER))
    pd.concat([GAMES, unplayed]).to_csv(file := tmp_path / "games.csv", index=False)
    forecasts = predict(read_games(file))

    def run_predict(output_format):
        return CliRunner().invoke(app, ["predict", str(file), "--format", output_format])

    document = json.loads(run_predict("json").stdout)
    assert (document["method"], document["forecasts"][0]["date"]) == (forecasts.method, LATER)
    assert [row["win"] for row in document["forecasts"]] == forecasts.table["win"].tolist()
    assert pd.read_csv(io.StringIO(run_predict("csv").stdout))["a"].tolist() == [FIRST, "'=1+1"]
    assert f"{forecasts.table['draw'][0]:.1%}" in run_predict("table").stdout
    assert "Model: the default" in run_predict("table").stderr


@pytest.mark.slow
def test_a_fixture_in_the_past_is_forecast_as_of_now_and_said_to_be():
    fixtures = build_fixtures((FIRST, SECOND), (FIRST, SECOND), date=["1999-01-01", None])
    forecasts = predict(GAMES, fixtures, method="kalman")
    assert forecasts.table["expected"].nunique() == 1
    assert "Dated before the games end: 1 fixture." in forecasts.notes[-1]
    assert "Dated" not in predict(GAMES, fixtures.assign(date=LATER), method="kalman").notes[-1]


@pytest.mark.slow
def test_the_refusal_of_a_blank_feature_gives_a_filter_that_works():
    rest = np.random.default_rng(0).normal(size=len(GAMES))
    frame = GAMES.assign(rest_a=0.0, rest_b=np.where(np.arange(len(GAMES)) == 3, np.nan, rest))
    with pytest.raises(ElogitError, match="with where='rest_b!='"):
        predict(frame, build_fixtures((FIRST, SECOND)), features=["rest"])
    assert len(fit(read_games(frame, where="rest_b!="), features=["rest"]).games) == len(GAMES) - 1


@pytest.mark.slow
@pytest.mark.parametrize("method", [None, "batch", "elo", "dynamic_regression"])
def test_listing_order_is_an_advantage_only_with_sides_or_on_request(method):
    unsided = GAMES.drop(columns="neutral").rename(columns={"a": "player1", "b": "player2"})
    fixtures = build_fixtures((FIRST, SECOND), (SECOND, FIRST))

    def sum_both_orders(frame, **options):
        return predict(frame, fixtures, method=method, **options).table["expected"].sum()

    assert sum_both_orders(unsided) == pytest.approx(1)
    assert sum_both_orders(GAMES, advantage=False) == pytest.approx(1)
    assert sum_both_orders(unsided, advantage=True) == pytest.approx(sum_both_orders(GAMES))
    assert sum_both_orders(GAMES) > 1.1


@pytest.mark.slow
@pytest.mark.parametrize("rows", [slice(None), slice(5, 30), slice(-12, None)])
@pytest.mark.parametrize("dropped", [[], ["date"]])
def test_fixtures_that_are_rows_of_the_games_are_refused(rows, dropped):
    frame = GAMES.drop(columns=dropped)
    with pytest.raises(ElogitError, match="already have the result"):
        predict(frame, frame[rows])


def test_a_single_dated_row_of_the_games_is_refused():
    with pytest.raises(ElogitError, match="result of 1 fixture"):
        predict(GAMES, GAMES.tail(1))


@pytest.mark.slow
def test_a_repeated_schedule_and_a_doubleheader_are_new_games():
    undated = GAMES.drop(columns=["date", "neutral"])
    assert len(predict(undated, undated[["a", "b"]]).table) == len(undated)
    assert len(predict(undated[:-20], undated[-20:]).table) == 20
    doubleheaders = pd.concat([GAMES.head(1), GAMES])
    assert len(predict(doubleheaders, GAMES.tail(1).drop(columns="score")).table) == 1


@pytest.mark.slow
def test_a_fixtures_own_date_and_venue_are_used():
    dates = [LATER, LATER, "2030-01-01"]
    fixtures = build_fixtures(*[(FIRST, SECOND)] * 3, date=dates, neutral=[0, 1, 0])
    home, neutral, distant = predict(GAMES, fixtures).table["expected"]
    assert home > neutral + 0.05
    assert distant != pytest.approx(home, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "name", "settings"),
    [
        ({"k": 32.125}, "elo", {"k": 32.125}),
        ({"k": "auto"}, "elo_auto", {}),
        ({"k": 16, "advantage": True}, "elo", {"k": 16, "advantage": True}),
        ({"method": "kalman", "settings": {"advantage": 40}}, "kalman", {"advantage": 40}),
    ],
)
def test_given_settings_forecast_as_the_run_does(arguments, name, settings):
    forecasts = predict(GAMES, build_fixtures((FIRST, SECOND), date=LATER), **arguments)
    expected = METHODS[name].run(GAMES, **settings).predict(FIRST, SECOND, date=LATER)
    assert (forecasts.method, *forecasts.table["expected"]) == (name, pytest.approx(expected))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": {"drift": 2}}, "Settings need a method"),
        ({"k": 20, "method": "kalman"}, "no setting 'k'"),
        ({"k": 20, "settings": {"k": 30}}, "not both"),
        ({"k": "large"}, "k must be a number"),
    ],
)
def test_invalid_settings_name_their_cause(arguments, message):
    with pytest.raises(ElogitError, match=message):
        predict(GAMES, build_fixtures((FIRST, SECOND)), **arguments)


def test_the_index_and_other_columns_of_the_fixtures_are_kept():
    fixtures = pd.DataFrame(
        {"a": [FIRST, "TBD", SECOND], "b": [SECOND, FIRST, FIRST], "court": [4, 5, 6]},
        pd.Index(["m9", "m2", "m9"], name="match"),
    ).assign(note="early")
    table = predict(GAMES, fixtures, k=20).table
    pd.testing.assert_series_equal(table["court"], fixtures["court"].iloc[[0, 2]])
    assert table[["note", "note [2]"]].iloc[0].tolist() == ["", "early"]


@pytest.mark.slow
def test_the_command_takes_settings_and_keeps_other_columns(tmp_path):
    paths = [str(tmp_path / name) for name in ("games.csv", "fixtures.parquet")]
    GAMES.to_csv(paths[0], index=False)
    build_fixtures((FIRST, SECOND)).assign(booked=pd.Timestamp("2021-05-06")).to_parquet(paths[1])
    options = ["--fixtures", paths[1], "--k", "24", "--set", "advantage=30", "--format", "json"]
    result = CliRunner().invoke(app, ["predict", paths[0], *options], catch_exceptions=False)
    (forecast,) = json.loads(result.stdout)["forecasts"]
    run = METHODS["elo"].run(GAMES, k=24, advantage=30)
    assert forecast["expected"] == pytest.approx(run.predict(FIRST, SECOND))
    assert forecast["booked"].startswith("2021-05-06")
