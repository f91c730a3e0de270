"""Dynamic regression, beyond the contract tests that cover every method."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from models.filters.dynamic_regression.dense_filter import compute_dense_forecasts

import elogit
from elogit import ElogitError, Games, dynamic_regression
from elogit.cli.app import app
from elogit.games.datasets import bundesliga
from elogit.games.lineups import Lineups
from elogit.model_selection.tuning import tune_hyperparameters
from elogit.models.filters.dynamic_regression.calibration import FILTER_TERM_PRIORS
from elogit.models.filters.dynamic_regression.schedule import (
    compute_schedule,
    create_schedule_state,
)
from elogit.scoring import compute_mean_log_loss

FILTER_ONLY = {"calibration": 0, "schedule": 0}


def simulate_games(count=300, players=9, seed=0, advantage=60.0, coefficient=8.0):
    """Dated games with breaks, late entrants, a feature `rest`, and most margins, in goals."""
    rng = np.random.default_rng(seed)
    present = np.where(np.arange(count) < count / 2, players - 2, players)
    a = rng.integers(present)
    b = (a + rng.integers(1, present)) % present
    neutral, rest = rng.random(count) < 0.2, rng.integers(-8, 9, count)
    strengths = rng.normal(0, 150, players)
    difference = strengths[a] - strengths[b] + advantage * ~neutral + coefficient * rest
    margin = np.round(rng.normal(difference, 277) / 60)
    return Games(
        pd.Index([f"P{i}" for i in range(players)]),
        a,
        b,
        (np.sign(margin) + 1) / 2,
        neutral=neutral,
        time=(rng.integers(0, 3, count) + rng.integers(40, 99, count) * (rng.random(count) < 0.02))
        .cumsum()
        .astype(float),
        dated=True,
        margin=np.where(rng.random(count) < 0.1, np.nan, margin),
        columns={"rest": pd.Series(rest)},
    )


GAMES = simulate_games()
LONG = simulate_games(4000, 20)


def compute_test_loss(games, **settings):
    later = slice(len(games) // 2, None)
    return compute_mean_log_loss(
        games.score[later], dynamic_regression(games, **settings).predictions[later]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "settings", "approximate"),
    [
        ({}, {"reverting": 0, "form": 0, "grounds": 0}, False),  # Nothing is then approximated.
        ({}, {}, True),
        ({}, {"links": 5, "calibration": 2, "schedule": 0.5}, True),
        ({}, {"links": 0, "margins": 0.4, "breaks": 0}, True),
        ({"dated": False}, {}, True),
        ({"time": GAMES.time / 500}, {}, True),
        ({"weight": np.resize([0.5, 1, 300, 0], len(GAMES))}, {}, True),
    ],
)
def test_it_follows_the_equations_in_the_manual(changes, settings, approximate):
    games = replace(GAMES, **changes)
    run = dynamic_regression(games, features=["rest"], **settings)
    expected, dense = compute_dense_forecasts(
        games, ["rest"], run.settings, approximate=approximate
    )
    assert run.predictions == pytest.approx(expected, abs=1e-10)
    assert run.advantage == pytest.approx(dense.mean[1])
    assert run.coefficients.loc["advantage", "se"] == pytest.approx(np.sqrt(dense.cov[1, 1]))
    first, second = dense.select_strength(games.a[-1]), dense.select_strength(games.b[-1])
    assert -np.diff(run.after()[-1]) == pytest.approx((first - second) @ dense.mean)
    contrast = first - dense.identity[0]
    assert run.deviations.iloc[games.a[-1]] ** 2 == pytest.approx(contrast @ dense.cov @ contrast)


@pytest.mark.slow
def test_the_covariance_projection_changes_less_than_dropping_covariances():
    run = dynamic_regression(GAMES, **FILTER_ONLY)
    exact, _ = compute_dense_forecasts(GAMES, [], run.settings, approximate=False)
    unlinked = dynamic_regression(GAMES, links=0, **FILTER_ONLY).predictions
    assert np.std(run.predictions - exact) < np.std(unlinked - exact) / 2


def test_listing_order_is_an_advantage_only_with_named_sides_or_on_request():
    games = replace(LONG, neutral=None, named_sides=False)
    run = dynamic_regression(games)
    assert run.predict("P0", "P1") + run.predict("P1", "P0") == pytest.approx(1)
    assert run.coefficients.empty
    requested = dynamic_regression(games, advantage=True)
    assert (
        requested.advantage == dynamic_regression(replace(games, named_sides=True)).advantage > 20
    )


def test_without_its_extra_components_it_is_the_kalman_filter():
    rng = np.random.default_rng(0)
    pairs = np.concatenate(
        [rng.permutation(np.arange(8).reshape(2, 4), axis=1).T for _ in range(40)]
    )
    games = Games(GAMES.players[:8], *pairs.T, rng.integers(0, 2, 160), time=np.arange(160.0))
    games = replace(games, dated=True).take(np.diff(pairs, axis=0, prepend=-1).all(axis=1))
    off = dict.fromkeys(["reverting", "form", "breaks", "entry", "links", *FILTER_ONLY], 0)
    run = dynamic_regression(games, 3, 200, advantage=30, **off)
    # Only the newcomers' start differs: the population mean, which is near 1500.
    assert run.predictions == pytest.approx(
        elogit.kalman(games, 3, 200, advantage=30).predictions, abs=1e-3
    )


@pytest.mark.parametrize("changed", [0, 2, 77, 250])
@pytest.mark.parametrize("column", ["score", "margin", "weight"])
@pytest.mark.parametrize("dated", [True, False])
def test_no_forecast_changes_with_its_own_or_a_later_outcome(changed, column, dated):
    games = replace(GAMES, weight=np.ones(len(GAMES)), dated=dated)
    values = getattr(games, column).copy()
    values[changed:] = {"score": 1 - values, "margin": -50 * values, "weight": 3 * values}[column][
        changed:
    ] + (column == "margin") * 7
    before, after = (
        dynamic_regression(g, features=["rest"]).predictions
        for g in (games, replace(games, **{column: values}))
    )
    assert np.array_equal(before[: changed + 1], after[: changed + 1])
    assert not np.allclose(before, after)


@pytest.mark.slow
@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("links", [4, 400])
def test_predict_gives_the_next_prediction_without_knowing_any_later_game(dated, links):
    games = replace(GAMES, dated=dated)
    expected = dynamic_regression(games, features=["rest"], links=links).predictions
    for count in (1, *range(148, 170), int(np.diff(games.time).argmax()) + 1):
        run = dynamic_regression(games.take(slice(count)), features=["rest"], links=links)
        date = np.datetime64(int(games.time[count]), "D") if dated else games.time[count]
        actual = run.predict(
            *games.players[[games.a[count], games.b[count]]],
            neutral=games.neutral[count],
            date=date,
            features={"rest": games.columns["rest"][count]},
        )
        assert actual == pytest.approx(expected[count], abs=1e-12)


def test_it_is_invariant_to_the_units_of_time_margins_and_features():
    games = replace(GAMES, dated=False)
    rescaled = replace(
        games,
        time=5 + 3600 * games.time,
        margin=games.margin / 7,
        columns={"rest": 1000 * games.columns["rest"]},
    )
    run, other = (dynamic_regression(g, features=["rest"]) for g in (games, rescaled))
    assert other.predictions == pytest.approx(run.predictions)
    coefficient = [result.coefficients.loc["rest", "coefficient"] for result in (run, other)]
    assert coefficient[0] == pytest.approx(1000 * coefficient[1])


@pytest.mark.parametrize("links", [0, 5, 400])
def test_listing_the_winner_first_leaks_no_result(links):
    games, lost = replace(GAMES, sided=False), GAMES.score == 0
    sign = np.where(lost, -1, 1)
    by_winner = replace(
        games,
        a=np.where(lost, games.b, games.a),
        b=np.where(lost, games.a, games.b),
        score=np.where(lost, 1, games.score),
        margin=sign * games.margin,
        columns={"rest": sign * games.columns["rest"]},
    )
    run, other = (dynamic_regression(g, features="rest", links=links) for g in (games, by_winner))
    assert 0.5 + sign * (other.predictions - 0.5) == pytest.approx(run.predictions, abs=1e-9)
    assert other.advantage == 0
    assert other.coefficients.index.tolist() == ["rest"]


@pytest.mark.parametrize("margins", [0, 0.9])
def test_it_recovers_the_advantage_and_a_features_coefficient(margins):
    table = dynamic_regression(LONG, features=["rest"], margins=margins).coefficients
    assert (table["low"] < [60, 8]).all()
    assert (table["high"] > [60, 8]).all()
    assert (table["low"] > 0).all()


def test_it_tracks_an_advantage_that_changes():
    after = simulate_games(4000, 20, advantage=-40)
    is_late = np.arange(4000) >= 2000
    changed = {
        n: np.where(is_late, getattr(after, n), getattr(LONG, n)) for n in ("score", "margin")
    }
    history = dynamic_regression(replace(LONG, **changed)).coefficient_history
    assert history["coefficient"][[1999, 3999]].tolist() == pytest.approx([60, -40], abs=30)
    assert history["date"].iloc[-1] == pd.Timestamp(LONG.time[-1], unit="D")


def test_it_learns_that_one_player_is_stronger_at_home():
    bonus = 4 * ((LONG.a == 0) | (LONG.b == 0)) * ~LONG.neutral
    games = replace(LONG, margin=LONG.margin + bonus)
    for grounds, low, high in ((0, 0, 0.2), (60, 0.3, 1)):
        home, away = dynamic_regression(games, grounds=grounds).predict(["P0", "P1"], ["P1", "P0"])
        assert low < home - (1 - away) < high


def test_margins_and_features_lower_the_loss_and_can_be_disabled():
    assert (
        compute_test_loss(LONG, features=["rest"])
        < compute_test_loss(LONG)
        < compute_test_loss(LONG, margins=0)
    )
    assert compute_test_loss(LONG, margins=False) == compute_test_loss(replace(LONG, margin=None))
    assert compute_test_loss(LONG, margins=0) == compute_test_loss(
        replace(LONG, margin=np.full(4000, np.nan))
    )


def test_tuning_downweights_uninformative_margins():
    noisy = replace(LONG, margin=np.random.default_rng(1).permutation(LONG.margin))
    tuned = tune_hyperparameters("dynamic_regression", noisy.take(slice(2000))).settings
    assert tuned["margins"] < 0.3
    assert compute_test_loss(noisy, **tuned) < 1.005 * compute_test_loss(LONG, margins=0)


def test_calibration_shrinks_noisy_ratings():
    noisy_settings = {"drift": 40, "margins": 0}
    assert compute_test_loss(LONG, **noisy_settings) < 0.98 * compute_test_loss(
        LONG, **noisy_settings, **FILTER_ONLY
    )


@pytest.mark.parametrize("row", [0, 3, 1500])
@pytest.mark.parametrize("margin", [1e300, -1e9, 1e-300])
def test_it_is_robust_to_one_outlying_margin(row, margin):
    margins = LONG.margin.copy()
    margins[row] = margin
    assert compute_test_loss(replace(LONG, margin=margins)) == pytest.approx(
        compute_test_loss(LONG), rel=1e-3
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"score": np.ones(4000), "margin": np.ones(4000)},
        {"score": LONG.a < LONG.b, "margin": LONG.b - LONG.a},
        {"score": LONG.a < LONG.b, "margin": None, "weight": np.full(4000, 1e6)},
        {"score": np.full(4000, 0.5), "margin": np.zeros(4000)},
        {"score": np.linspace(0, 1, 4000), "margin": np.geomspace(1e-100, 1e100, 4000)},
        {"margin": -LONG.margin, "weight": np.geomspace(1e-6, 1e6, 4000)},
        {"time": 1e9 * LONG.time, "weight": np.arange(4000) % 2},
        {"columns": {"rest": pd.Series(np.geomspace(1e-300, 1e15, 4000))}},
    ],
)
def test_it_stays_finite_on_extreme_inputs(changes):
    run = dynamic_regression(replace(LONG, **changes), features=["rest"])
    assert ((run.predictions > 0) & (run.predictions < 1)).all()
    assert np.abs(run.after() - 1500).max() < 15_000
    assert np.isfinite(run.after("deviation")).all()


def test_the_streak_term_corrects_a_filter_that_lags_abrupt_changes(monkeypatch):
    rng = np.random.default_rng(0)
    ranks = np.repeat([rng.permutation(8) for _ in range(8)], 500, axis=0)  # Seven change points.
    a = rng.integers(8, size=len(ranks))
    b, game = (a + rng.integers(1, 8, len(a))) % 8, np.arange(len(a))
    games = Games(pd.Index(list("ABCDEFGH")), a, b, 1.0 * (ranks[game, a] > ranks[game, b]))
    loss = compute_mean_log_loss(games.score, dynamic_regression(games).predictions)
    monkeypatch.setitem(FILTER_TERM_PRIORS, "streak", (0.0, 0.0))
    assert loss < 0.8 * compute_mean_log_loss(games.score, dynamic_regression(games).predictions)


def test_the_schedule_counts_breaks_experience_activity_and_rest():
    lineups, time = Lineups.from_sides([0, 0, 1], [1, 2, 0]), np.array([0.0, 2, 367])
    day, breaks, terms = compute_schedule(
        create_schedule_state(3, 0),
        lineups,
        lineups.compute_weights(),
        time,
        dated=True,
        update=True,
    )
    assert (day.tolist(), breaks.tolist()) == ([0, 2, 367], [0, 0, 1])
    recent = np.exp(-2 / 365)
    assert terms[1] == pytest.approx([np.log(2), 2 * np.log1p(recent), np.log(3) / 2, -2])
    activity = 2 * np.log((1 + recent / np.e) / (1 + (recent + 1) / np.e))
    assert terms[2] == pytest.approx([np.log(2 / 3), activity, np.log(368 / 366) / 2, 0])


@pytest.mark.slow
def test_ratings_stay_centred_as_weak_newcomers_come_and_go():
    games = elogit.simulate(elogit.World(20, 3000, turnover=0.005), seed=1).games
    assert dynamic_regression(games, entry=-400).after()[-1000:].mean() == pytest.approx(
        1500, abs=200
    )


def test_invalid_arguments_are_named():
    for name, value in {"margins": 2, "links": 5000, "half_life": 0, "schedule": -1}.items():
        with pytest.raises(ElogitError, match=name):
            dynamic_regression(GAMES, **{name: value})
    with pytest.raises(ElogitError, match="Did you mean 'rest'"):
        dynamic_regression(GAMES, features=["rets"])
    with pytest.raises(ElogitError, match="named by its column"):
        dynamic_regression(GAMES, features=1.0)
    run = dynamic_regression(GAMES, features=["rest"])
    with pytest.raises(ElogitError, match="no feature 'age'"):
        run.predict("P0", "P1", features={"age": 1})
    with pytest.raises(ElogitError, match="must be a number"):
        run.predict("P0", "P1", features={"rest": np.inf})


def test_rate_passes_on_features_and_margins(tmp_path):
    GAMES.to_frame().assign(rest=GAMES.columns["rest"]).to_csv(tmp_path / "g.csv", index=False)
    argv = ["rate", str(tmp_path / "g.csv"), "--feature", "rest", "--format", "json", "--method"]
    actual = json.loads(CliRunner().invoke(app, [*argv, "dynamic_regression"]).stdout)
    run = dynamic_regression(GAMES, features=["rest"])
    assert actual["advantage"] == pytest.approx(run.advantage, abs=0.01)
    assert actual["features"]["rest"] == pytest.approx(run.coefficients.loc["rest"].to_dict())
    assert "--feature needs" in str(CliRunner().invoke(app, [*argv, "elo"]).exception)


@pytest.mark.slow
def test_on_the_bundesliga_it_is_calibrated_where_elo_is_not():
    table = elogit.compare(bundesliga(), ["dynamic_regression"]).table.set_index("method")
    assert table.loc["dynamic_regression", "verdict"] == "better"
    assert table.loc["dynamic_regression", "calibration_error"] < 0.02
    assert table.loc["elo", "calibration_error"] > 0.05


@pytest.mark.slow
@pytest.mark.parametrize("days_a_round", [0, 1 / 86_400, 1 / 1440])
def test_it_tracks_players_who_play_many_rounds_in_a_day(days_a_round):
    world = elogit.World(players=20, rounds=400, drift=12)
    games = elogit.simulate(world, seed=1).games
    compressed = replace(games, time=19_000 + games.time * days_a_round, dated=True)
    names = ["dynamic_regression", *["kalman"] * bool(days_a_round)]
    expected, actual = (elogit.compare(variant, names).table for variant in (games, compressed))
    assert dict(zip(actual["method"], actual["log_loss"], strict=True)) == pytest.approx(
        dict(zip(expected["method"], expected["log_loss"], strict=True)), rel=0.002
    )
    earlier, last = compressed.take(slice(-1)), compressed.to_frame().iloc[-1]
    assert dynamic_regression(earlier).predict(last["a"], last["b"]) == pytest.approx(
        dynamic_regression(compressed).predictions[-1]
    )


def test_false_disables_any_component_as_zero_does():
    components = ["entry", "reverting", "form", "grounds", "breaks", "margins", "schedule", "links"]
    assert compute_test_loss(GAMES, **dict.fromkeys(components, False)) == compute_test_loss(
        GAMES, **dict.fromkeys(components, 0)
    )
