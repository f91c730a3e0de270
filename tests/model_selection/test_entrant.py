"""User-defined functions as entrants, beside the built-in methods."""

import pickle
import threading
from functools import partial

import numpy as np
import pytest

import elogit
from elogit import ElogitError, Entrant, Setting, World, compare, contest, simulate, tunable
from elogit.model_selection.tuning import tune_hyperparameters

WORLD = World(10, 120, drift=10, advantage=60)
GAMES = simulate(WORLD).games


@tunable(Setting("k", 0, 400, 20))
def custom_elo(games, k=20, advantage=0):
    ratings, forecasts = [0.0] * len(games.players), []
    for a, b, score in zip(games.a, games.b, games.score, strict=True):
        forecasts.append(1 / (1 + 10 ** ((ratings[b] - ratings[a] - advantage) / 400)))
        ratings[a] += k * (score - forecasts[-1])
        ratings[b] -= k * (score - forecasts[-1])
    return forecasts


def test_custom_elo_matches_builtin_in_compare():
    table = compare(GAMES, [custom_elo]).table.set_index("method")
    assert table["settings"]["custom_elo"] == pytest.approx(table["settings"]["elo"])
    assert table["settings"]["elo"].keys() == {"k", "advantage"}
    assert table["difference"]["custom_elo"] == pytest.approx(0, abs=1e-9)


def test_custom_elo_matches_builtin_in_contest():
    result = contest(WORLD, custom_elo, seeds=3, practice=1)
    assert result.squares["custom_elo"].tolist() == pytest.approx(result.squares["elo"].tolist())
    assert result.settings["custom_elo"]["advantage"] == pytest.approx(60, abs=15)


@pytest.mark.slow
def test_builtin_methods_are_recognized_by_name_function_and_partial():
    entrants = {
        "name": "kalman",
        "function": elogit.kalman,
        "partial": partial(elogit.kalman, drift=5),
        "fitted": Entrant("kalman", {"drift": 5, "advantage": True}),
    }
    settings = compare(GAMES, entrants).settings
    assert settings["function"] == settings["name"] != settings["partial"] == settings["fitted"]
    assert settings["partial"]["drift"] == 5


def test_tunable_overrides_ranges_without_mutating_function():
    narrow = tunable(Setting("k", 1, 2, 1))(elogit.elo)
    settings = compare(GAMES, {"narrow": narrow, "builtin": elogit.elo}).settings
    assert settings["narrow"]["k"] == pytest.approx(2)
    assert settings["builtin"]["k"] > 10


def test_run_and_array_and_function_score_identically():
    run = elogit.elo(GAMES, 32)
    entrants = {"run": run, "array": run.predictions, "function": lambda g: elogit.elo(g, 32)}
    result = compare(GAMES, entrants, baseline="array")
    assert result.table["difference"].tolist() == [0, 0, 0]
    assert result.runs.keys() == {"run", "function"}


def test_default_baseline_is_tuned_elo_despite_name_collision():
    assert list(compare(GAMES, {"Plain": elogit.elo}).settings) == ["Plain"]
    result = compare(GAMES, {"elo": Entrant("elo", {"k": 0})})
    assert result.baseline == result.best == "tuned elo"
    assert result.against("elo")["verdict"].tolist() == ["better", "baseline"]


def test_custom_function_runs_in_calling_thread_and_threads_are_deterministic():
    thread_ids = set()

    def record_thread(games):
        thread_ids.add(threading.get_ident())
        return custom_elo(games)

    result = compare(GAMES, [record_thread, "glicko", "decayed", "whole_history"])
    assert thread_ids == {threading.get_ident()}
    for name in ("glicko", "decayed", "whole_history"):
        assert (
            result.settings[name]
            == tune_hyperparameters(name, GAMES.take(slice(result.split))).settings
        )


def test_lookahead_is_rejected():
    def forecast_after_update(games):
        return elogit.expected_score(np.subtract(*elogit.elo(games).after().T))

    for run in (partial(compare, GAMES), partial(contest, WORLD, practice=1)):
        with pytest.raises(ElogitError, match="'forecast_after_update' looks ahead"):
            run([forecast_after_update])


def test_random_forecasts_are_not_reported_as_lookahead():
    rng = np.random.default_rng(0)
    assert compare(GAMES, {"random": lambda games: rng.random(len(games))}).best == "elo"


def test_function_annotations_are_not_evaluated():
    @tunable(Setting("k", 0, 400, 20))
    def annotated_elo(games, k: Unimported = 20):  # noqa: F821
        return custom_elo(games, k)

    assert compare(GAMES, [annotated_elo]).settings["annotated_elo"].keys() == {"k"}


def test_missing_forecasts_do_not_prevent_tuning():
    @tunable(Setting("k", 0, 400, 200))
    def forecast_some_games(games, k):
        return np.where(np.arange(len(games)) % 3, custom_elo(games, k), np.nan)

    result = compare(GAMES, [forecast_some_games])
    assert result.scored == 200
    assert result.settings["forecast_some_games"]["k"] < 100


@pytest.mark.parametrize(
    ("entrants", "message"),
    [
        (["kalmann"], "Did you mean 'kalman'"),
        ([lambda _: None], "one forecast for each game, not a NoneType"),
        ([lambda games: (games.players, games.score)], "not a tuple"),
        ([lambda games: elogit.elo(games).ratings], "10 numbers for 600 games"),
        ([lambda games: np.zeros((len(games), 2))], r"shaped \(600, 2\)"),
        ([lambda games: elogit.elo(games.take(slice(9)))], "other games"),
        ([lambda games: np.full(len(games), np.inf)], "from 0 to 1"),
        ([lambda games: games.score, lambda games: games.score], "Two entrants are called"),
    ],
)
def test_invalid_entrant_raises(entrants, message):
    with pytest.raises(ElogitError, match=message):
        compare(GAMES, entrants)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Setting("k", 5, 5, 5), "upper bound of 'k'"),
        (lambda: Setting("k", 0, 5, 9), "initial value of 'k'"),
        (lambda: tunable(Setting("kk", 0, 5, 1))(custom_elo), "no setting 'kk'"),
        (lambda: tunable(custom_elo), "takes settings"),
        (lambda: Entrant("elo", {"drift": 1}), "no setting 'drift'"),
        (lambda: contest(WORLD, {"book": np.full(600, 0.5)}), "method or a function"),
        (lambda: contest(GAMES, "elo"), "use compare"),
        (lambda: compare(GAMES, ["elo"], baseline="mine"), "not an entrant"),
    ],
)
def test_invalid_declaration_raises(call, message):
    with pytest.raises(ElogitError, match=message):
        call()


@pytest.mark.slow
@pytest.mark.parametrize(
    "build_result",
    [
        lambda: compare(GAMES, {"<mine>": lambda games: elogit.elo(games, 5)}),
        lambda: contest(WORLD, {"<mine>": lambda games: elogit.elo(games, 5)}, seeds=2, practice=1),
        lambda: elogit.tune_k(GAMES),
        lambda: elogit.valley(WORLD, seeds=2),
        lambda: simulate(WORLD),
    ],
    ids=["comparison", "contest", "tuned K", "valley", "season"],
)
def test_results_keep_table_plot_and_repr_after_pickling(build_result):
    result = build_result()
    copy = pickle.loads(pickle.dumps(result))
    assert copy.table.equals(result.table)
    assert repr(copy) == repr(result)
    assert "<mine>" not in copy._repr_html_()
    axes = copy.plot().axes[0]
    assert axes.lines
    assert axes.get_xlabel()
