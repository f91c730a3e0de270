"""A filter resumes from its checkpoint, in memory and from a file, and equals one long run."""

import itertools
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from elogit import Games, dynamic_regression, elo, fide, kalman, load_run, save_run
from elogit.errors import InvalidDataError, InvalidParameterError
from elogit.models import game_log
from elogit.models.registry import METHODS
from elogit.models.storage import runs

TEAM_CASES = [
    ("elo", {"size_advantage": 50}),
    ("elo_auto", {}),
    ("kalman", {"entry": -90, "start": {"P03": 1600, "P19": 1400, "Absent": 1700}}),
    ("dynamic_regression", {"links": 3, "features": ["rest"]}),
    ("dynamic_regression", {}),
]
PAIR_CASES = [
    *TEAM_CASES,
    *((name, {}) for name in ("fide", "glicko", "glicko2", "trueskill")),
    *((name, {"period": 7}) for name in ("fide", "glicko", "glicko2")),
    ("full_kalman", {"entry": -90, "spread": {"P03": 50, "P19": 300}, "start": {"P19": 1400}}),
]
BOUNDARIES = [60, 61, 75, 110, 111, 140, 150]


@pytest.fixture(autouse=True)
def _shorten_recent_games(monkeypatch):
    monkeypatch.setattr(game_log, "MIN_RECENT_ROWS", 8)


def simulate_games(rows=slice(None), *, has_teams=False, is_dated=True):
    """Return rows of 150 games. Players join throughout, and rows 80 to 119 are singles."""
    rng, names = np.random.default_rng(0), [f"P{(7 * index + 3) % 20:02}" for index in range(20)]
    a, b = [], []
    for row in range(150):
        max_size = 2 + (row > 120) if has_teams and not 80 <= row < 120 else 1
        sizes = rng.integers(1, max_size + 1, 2)
        players = rng.choice(names[: min(6 + row // 9, 20)], sizes.sum(), replace=False).tolist()
        a.append(players[: sizes[0]])
        b.append(players[sizes[0] :])
    margin = rng.integers(-3, 4, 150)
    fields = {"margin": margin, "neutral": rng.random(150) < 0.2}
    if is_dated:
        fields["time"] = 19_003 + rng.integers(0, 3, 150).cumsum()
    return Games.from_lineups(
        a[rows],
        b[rows],
        (np.sign(margin[rows]) + 1) / 2,
        dated=is_dated,
        columns={"rest": pd.Series(rng.normal(size=150)[rows])},
        **{name: values[rows] for name, values in fields.items()},
    )


def assert_final_states_equal(actual, expected):
    pd.testing.assert_series_equal(actual.ratings, expected.ratings, rtol=1e-11)
    if expected.deviations is not None:
        pd.testing.assert_series_equal(actual.deviations, expected.deviations, rtol=1e-9)
    assert actual.advantage == pytest.approx(expected.advantage, abs=1e-9)
    for name in ("P10", "Newcomer"):
        forecasts = [run.predict("P03", name, allow_new=True) for run in (actual, expected)]
        assert forecasts[0] == pytest.approx(forecasts[1], abs=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize("is_dated", [True, False])
@pytest.mark.parametrize(
    ("has_teams", "name", "settings"),
    [*((False, *case) for case in PAIR_CASES), *((True, *case) for case in TEAM_CASES)],
    ids=str,
)
def test_a_resumed_run_equals_one_long_run(has_teams, name, settings, is_dated, tmp_path):
    def take(start, stop):
        return simulate_games(slice(start, stop), has_teams=has_teams, is_dated=is_dated)

    first = run = METHODS[name].run(take(0, BOUNDARIES[0]), **settings)
    for start, stop in itertools.pairwise(BOUNDARIES):
        run = run.extend(take(start, stop), allow_repeats=True)
        expected = METHODS[name].run(take(0, stop), **settings)
        assert run.state.is_resumed or not is_dated
        assert_final_states_equal(run, expected)
        assert run.predictions == pytest.approx(expected.predictions, abs=1e-11)
        if stop == 111:
            save_run(run, tmp_path / "run")
            run = load_run(tmp_path / "run")
            assert_final_states_equal(run, expected)
    pd.testing.assert_frame_equal(run.history, expected.history)
    pd.testing.assert_frame_equal(run.table, expected.table)
    assert run.notes == expected.notes
    assert_final_states_equal(first, METHODS[name].run(take(0, BOUNDARIES[0]), **settings))


@pytest.mark.slow
@pytest.mark.parametrize("is_dated", [True, False])
def test_load_extend_and_save_do_not_decode_the_earlier_games(is_dated, tmp_path):
    path = tmp_path / "run"
    save_run(elo(simulate_games(slice(140), is_dated=is_dated)), path)
    run = load_run(path).extend(simulate_games(slice(142, 145), is_dated=is_dated))
    assert run.predict("P03", "P10") != 0.5
    assert len(run.ratings) == 20
    save_run(run, path)
    assert "games" not in vars(run.state.log.segments[0])
    assert len(load_run(path).games) == len(pickle.loads(pickle.dumps(run)).games) == 143


@pytest.mark.slow
def test_the_stored_segments_stay_few(tmp_path):
    path, games = tmp_path / "run", simulate_games()
    save_run(elo(games.take(slice(100))), path)
    for row in range(100, 116):
        save_run(load_run(path).extend(games.take(slice(row, row + 1))), path)
    with zipfile.ZipFile(path) as archive:
        assert sum(name.startswith("games/") for name in archive.namelist()) <= 4
    assert np.array_equal(load_run(path).ratings, elo(games.take(slice(116))).ratings)


def test_the_state_of_another_release_is_ignored(tmp_path, monkeypatch):
    run = kalman(simulate_games())
    save_run(run, tmp_path / "run")
    assert load_run(tmp_path / "run").state.is_resumed
    monkeypatch.setattr(runs, "__version__", "99.0")
    loaded = load_run(tmp_path / "run")
    assert not loaded.state.is_resumed
    assert_final_states_equal(loaded, run)


def test_a_changed_floor_recomputes_the_run():
    first = Games.from_lineups([["A"]] * 40, [["B"]] * 40, [1] * 40)
    later = Games.from_lineups([["A"]], [["C"]], [1])
    settings = {"start": {"A": 2000, "B": 2000}, "k": 400, "newcomer_k": 400}
    run = fide(first, **settings)
    assert run.ratings["B"] == 1500
    assert run.extend(later).ratings["B"] < 1500


def test_a_first_team_game_recomputes_dynamic_regression():
    singles, teams = simulate_games(slice(20)), simulate_games(slice(140, None), has_teams=True)
    run = dynamic_regression(singles).extend(teams)
    assert "size_advantage" in run.coefficients.index
    assert_final_states_equal(run, dynamic_regression(run.games))


def test_repeats_are_found_before_the_recent_games():
    untimed = simulate_games(is_dated=False)
    with pytest.raises(InvalidDataError, match="only the new games"):
        elo(untimed).extend(untimed.take(slice(30)))
    one_day = replace(untimed, time=np.zeros(150), dated=True)
    with pytest.raises(InvalidDataError, match="only the new games"):
        elo(one_day).extend(one_day.take(slice(2)))


def test_an_empty_batch_changes_nothing():
    run = elo(games := simulate_games())
    for batch in (games.take(slice(0)), games.to_frame()[:0], pd.DataFrame(), []):
        assert run.extend(batch) is run


@pytest.mark.parametrize("name", METHODS)
def test_a_new_player_is_forecast_as_in_their_first_game(name):
    run = METHODS[name].run(games := simulate_games(slice(40)))
    with pytest.raises(InvalidParameterError, match=r"no player 'P3'.*allow_new=True"):
        run.predict("P03", "P3")
    debut = Games.from_lineups([["P03"]], [["P3"]], [1], time=games.time[-1:], dated=True)
    expected = run.extend(debut).predictions[-1]
    assert run.predict("P03", "P3", allow_new=True) == pytest.approx(expected, abs=1e-6)
    assert "P3" not in run.ratings


def test_the_history_explains_each_change():
    games = Games.from_lineups([["Ann", "Bo"], ["Ann"]], [["Cy", "Di"], ["Cy"]], [1, 0])
    history = elo(games, k=32, start={"Di": 1500, "Eve": 1600}).careers("Ann")
    expected_score = 1 / (1 + 10 ** (-16 / 400))
    assert history["partners"].tolist() == ["Bo", ""]
    assert history["opponents"].tolist() == ["Cy & Di", "Cy"]
    assert history["score"].tolist() == [1, 0]
    assert history["expected"].tolist() == pytest.approx([0.5, expected_score])
    assert history["change"].tolist() == pytest.approx([8, -32 * expected_score])


def test_each_change_of_a_kalman_filter_is_k_times_the_residual():
    history = kalman(simulate_games(has_teams=True), start={"P03": 1700}).history
    residual = history["score"] - history["expected"]
    assert history["change"].to_numpy() == pytest.approx(history["k"] * residual)
