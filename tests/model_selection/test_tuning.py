import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from models.samples import simulate_league

from elogit import ElogitError, Entrant, Setting, World, compare, elo, simulate, tunable, tune_k
from elogit.cli.app import app
from elogit.games.time_axis import compute_mean_game_interval
from elogit.model_selection.tuning import tune_hyperparameters
from elogit.models.registry import METHODS
from elogit.scoring import compute_log_loss

GAMES = simulate_league(200)


def test_optimum_matches_grid_search_of_posterior():
    games = simulate_league(300, advantage=80)

    def compute_negative_log_posterior(k, advantage):
        losses = compute_log_loss(games.score, elo(games, k, advantage=advantage).predictions)
        z_scores = np.arcsinh([k / 2, advantage / 100]) - np.arcsinh([10, 0])
        return losses[60:].sum() + z_scores @ z_scores / 2

    grid_minimum = min(
        compute_negative_log_posterior(k, advantage)
        for k in np.geomspace(2, 60, 25)
        for advantage in range(20, 130, 5)
    )
    optimum = tune_hyperparameters("elo", games).settings
    assert compute_negative_log_posterior(**optimum) <= grid_minimum + 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("columns", [("home", "away"), ("player1", "player2")])
def test_tune_k_and_rate_and_compare_agree(columns, tmp_path):
    frame = simulate_league(800, advantage=80, has_optional_columns=False).to_frame()[
        ["a", "b", "score"]
    ]
    frame = frame.set_axis([*columns, "score"], axis=1)
    frame.head(400).to_csv(path := tmp_path / "games.csv", index=False)
    tuned = tune_k(path)
    options = "--method elo --tune --format json".split()
    rated = json.loads(CliRunner().invoke(app, ["rate", str(path), *options]).stdout)["settings"]
    compared = compare(frame, ["elo"]).settings["elo"]
    assert tuned.k == rated["k"] == compared["k"]
    assert tuned.advantage == rated["advantage"] == compared.get("advantage", 0)
    assert (tuned.advantage > 40) == (columns[0] == "home")


@pytest.mark.slow
def test_unnamed_sides_get_an_advantage_only_on_request():
    games = replace(
        simulate_league(600, advantage=150, has_optional_columns=False), named_sides=False
    )
    methods = ["kalman", "dynamic_regression"]
    for run in compare(games, methods).runs.values():
        assert run.predict("P000", "P001") + run.predict("P001", "P000") == pytest.approx(1)
    for run in compare(games, methods, advantage=True).runs.values():
        assert run.advantage > 60
    requested = compare(games, {"requested": Entrant("elo", {"advantage": True})}).settings
    assert requested["requested"]["advantage"] > 60
    assert tune_k(games, advantage=True).advantage > 60


@pytest.mark.parametrize("name", METHODS)
def test_ten_games_leave_every_hyperparameter_near_its_prior_mean(name):
    games = simulate_league(10, player_count=4, has_optional_columns=False)
    games = replace(games, time=3.5 * np.arange(10))
    tuned = tune_hyperparameters(name, games).settings
    for setting in METHODS[name].tunable:
        prior = setting.rescale_time(compute_mean_game_interval(games))
        value = tuned.get(setting.name, prior.first)
        assert abs(np.arcsinh(value / prior.unit) - np.arcsinh(prior.first / prior.unit)) < 1


@pytest.mark.slow
def test_tuned_k_changes_smoothly_as_games_are_added():
    games = simulate_league(150, has_optional_columns=False)
    k_path = [tune_k(games.take(slice(count))).k for count in range(10, 150)]
    assert np.abs(np.diff(np.log(k_path))).max() < 0.5


def test_prior_is_negligible_on_a_long_history():
    games = simulate(World(40, 500, drift=25)).games
    without_prior = tunable(Setting("k", 0, 400, 20, pull=0))(elo)
    expected = tune_hyperparameters(without_prior, games).settings["k"]
    assert expected > 40
    assert tune_k(games).k == pytest.approx(expected, rel=0.01)
    assert tune_k(games, shrink=False).k == pytest.approx(expected, rel=2e-3)


def test_prior_does_not_depend_on_unit_of_time():
    games = simulate(World(10, 60, drift=15)).games
    original, compressed = (
        tune_hyperparameters("kalman", replace(games, time=games.time * scale)).settings["drift"]
        for scale in (1, 1e-4)
    )
    assert compressed == pytest.approx(100 * original, rel=0.01)


def test_fixed_settings_are_kept_and_unsided_games_get_no_advantage():
    tuned = tune_hyperparameters(
        Entrant("glicko", {"drift": 1.5}), [replace(GAMES, sided=False)] * 2
    )
    assert tuned.settings.keys() == {"drift", "spread"}
    assert tuned.settings["drift"] == 1.5


def test_fitted_advantage_recovers_true_value():
    games = simulate_league(8000, advantage=80)
    settings = tune_hyperparameters(
        Entrant("kalman", {"drift": 0}), games, advantage=True, only=["advantage"]
    ).settings
    assert settings == {"drift": 0, "advantage": pytest.approx(80, abs=10)}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"sided": False}, "who moved first"),
        ({"neutral": np.ones(200)}, "neutral ground"),
        ({"score": np.ones(200)}, "one side won all"),
    ],
)
def test_inestimable_advantage_raises(fields, message):
    with pytest.raises(ElogitError, match=message):
        tune_hyperparameters("elo", replace(GAMES, **fields), advantage=True, only=["advantage"])
