"""`Run.extend` equals one long run, and rejects games that the run already has."""

import itertools

import numpy as np
import pandas as pd
import pytest
from models.samples import METHOD_CASES, simulate_league

from elogit import elo, kalman, load_run, read_games, save_run
from elogit.errors import ElogitError, InvalidDataError
from elogit.models.registry import METHODS

TIME_COLUMNS = {"dated": ["date"], "rounds": ["round"], "untimed": []}


def simulate_frame(timing, seed=0, row_count=40):
    """Games with margins, venues, rematches, a player who leaves and one who joins."""
    rng, names = np.random.default_rng(seed), np.array(["Ash", "Elm", "Fir", "Oak", "Yew"])
    a, steps = rng.integers(5, size=row_count), np.arange(row_count) // 4
    frame = pd.DataFrame(
        {
            "date": np.datetime_as_string(np.datetime64("2024-01-01") + 5 * steps),
            "round": steps + 1,
            "home": names[a],
            "away": names[(a + rng.integers(1, 5, row_count)) % 5],
            "home_goals": rng.poisson(1.2, row_count),
            "away_goals": rng.poisson(0.9, row_count),
            "neutral": rng.random(row_count) < 0.2,
        }
    )
    frame.iloc[:10] = frame.iloc[:10].replace("Ash", "Retired")
    frame.iloc[30:] = frame.iloc[30:].replace("Yew", "Beech")
    frame.iloc[22] = frame.iloc[21]
    return frame.drop(columns=["date", "round"]).join(frame[TIME_COLUMNS[timing]])


def assert_runs_equal(actual, expected):
    pd.testing.assert_frame_equal(actual.games.to_frame(), expected.games.to_frame())
    assert actual.settings == pytest.approx(expected.settings)
    assert actual.predictions == pytest.approx(expected.predictions, abs=1e-12)
    pd.testing.assert_series_equal(actual.ratings, expected.ratings, rtol=1e-9)


def extend_in_parts(run, frame, boundaries):
    for start, stop in itertools.pairwise([*boundaries, len(frame)]):
        run = run.extend(frame[start:stop])
    return run


@pytest.mark.slow
@pytest.mark.parametrize("timing", TIME_COLUMNS)
@pytest.mark.parametrize(
    ("seed", "name", "settings"),
    [
        (seed, name, settings)
        for seed, (name, settings) in enumerate(
            [
                *METHOD_CASES,
                *((name, {"advantage": True}) for name in ("elo", "glicko", "whole_history")),
                ("kalman", {"start": {"Elm": 1600, "Beech": 1400, "Absent": 1700}}),
            ]
        )
    ],
    ids=str,
)
def test_any_split_equals_one_long_run(seed, name, settings, timing):
    frame = simulate_frame(timing, seed)
    frame.loc[25:, "home"] = frame.loc[25:, "home"].replace("Elm", "elm")
    first, *others = sorted(np.random.default_rng(seed).choice(range(20, 39), 3, replace=False))
    boundaries = sorted({first, *others, others[-1] + 1})  # One part is a single row.
    run = extend_in_parts(METHODS[name].run(frame[:first], **settings), frame, boundaries)
    assert_runs_equal(run, METHODS[name].run(frame, **settings))


@pytest.mark.slow
@pytest.mark.parametrize("timing", TIME_COLUMNS)
def test_single_rows_from_the_first_equal_one_long_run(timing):
    frame, spec = simulate_frame(timing), METHODS["dynamic_regression"]
    run = extend_in_parts(spec.run(frame[:1]), frame, range(1, len(frame)))
    assert_runs_equal(run, spec.run(frame))


@pytest.mark.slow
def test_rounds_that_restart_are_a_new_season_however_it_is_split():
    first, second = simulate_frame("rounds", 1), simulate_frame("rounds", 2)
    expected = kalman([first, second])
    assert expected.games.time[-1] == 20
    assert_runs_equal(kalman(first).extend(second), expected)
    assert_runs_equal(extend_in_parts(kalman(first), second, [0, 1, 2, 9, 21]), expected)


@pytest.mark.slow
@pytest.mark.parametrize("timing", TIME_COLUMNS)
@pytest.mark.parametrize("has_labels", [True, False])
@pytest.mark.parametrize(
    "rows", [slice(0, 36), slice(0, 40), slice(32, 36), slice(32, 40), slice(34, 38), slice(4, 28)]
)
def test_games_that_the_run_has_are_rejected(timing, has_labels, rows):
    frame = simulate_frame(timing)
    run = elo(frame[:30]).extend(frame[30:36])
    with pytest.raises(InvalidDataError, match="only the new games"):
        run.extend(frame[rows] if has_labels else frame[rows].reset_index(drop=True))


@pytest.mark.slow
@pytest.mark.parametrize("timing", TIME_COLUMNS)
def test_a_single_row_is_rejected_the_second_time(timing):
    frame = simulate_frame(timing)
    with pytest.raises(InvalidDataError, match="only the new games"):
        elo(frame[:30]).extend(frame[30:31]).extend(frame[30:31])


def test_the_last_day_is_recognised_in_another_order_and_format(tmp_path):
    frame, path = simulate_frame("dated"), tmp_path / "league.csv"
    frame.to_csv(path, index=False)
    run = elo(path)
    with pytest.raises(InvalidDataError, match="only the new games"):
        run.extend(frame.astype({"date": "M8[s]", "home_goals": float}).iloc[[38, 36, 39, 37]])
    with pytest.raises(InvalidDataError, match="only the new games"):
        run.extend(run.games.to_frame().tail(4))


@pytest.mark.slow
def test_a_rematch_with_the_same_result_is_accepted():
    def build_game(**columns):
        return pd.DataFrame([{"white": "Ann", "black": "Bob", "result": "1-0", **columns}])

    run = elo(build_game(date="2024-05-01", board=1))
    assert len(run.extend(build_game(date="2024-05-02", board=1)).games) == 2
    assert len(run.extend(build_game(date="2024-05-01", board=2)).games) == 2
    assert len(run.extend(build_game(date="2024-05-01", board=1), allow_repeats=True).games) == 2
    with pytest.raises(InvalidDataError, match="allow_repeats"):
        run.extend(build_game(date="2024-05-01", board=1))
    untimed = elo(pd.concat([build_game(result="0-1"), build_game()], ignore_index=True))
    assert len(untimed.extend(build_game()).extend(build_game()).games) == 4


@pytest.mark.slow
def test_untimed_batches_of_two_players_are_seldom_mistaken_for_repeats():
    games, error_count = simulate_league(600, 2, has_optional_columns=False), 0
    run = elo(games.take(slice(12)))
    for start in range(12, 600, 3):
        batch = games.take(slice(start, start + 3))
        try:
            run = run.extend(batch)
        except InvalidDataError:
            run, error_count = run.extend(batch, allow_repeats=True), error_count + 1
    assert error_count <= 4
    assert np.array_equal(run.predictions, elo(games).predictions)


def test_dated_and_undated_games_do_not_mix():
    with pytest.raises(ElogitError, match="dates"):
        elo(simulate_frame("dated")).extend(read_games(simulate_frame("untimed", 1)))


@pytest.mark.slow
def test_later_rows_are_read_with_the_options_of_the_run():
    frame = simulate_frame("dated").set_axis(["x", "y", "p", "q", "n", "when"], axis=1)
    frame["when"] = pd.to_datetime(frame["when"]).dt.strftime("%d/%m/%Y")
    options = {"players": ["x", "y"], "goals": ["p", "q"], "date": "when", "neutral": "n"}
    options |= {"rename": {"Oak": "Acorn"}, "where": ["x!=Fir"]}
    run = kalman(read_games(frame[:28], **options), advantage=40)
    expected = kalman(read_games(frame, **options), advantage=40)
    assert_runs_equal(extend_in_parts(run, frame, range(28, 40)), expected)


def test_names_that_differ_in_case_stay_apart_if_the_run_kept_them_apart():
    frame = pd.DataFrame({"a": ["Elm", "elm"], "b": ["Oak", "Oak"], "score": [1, 0]})
    assert len(elo(frame[:1]).extend(frame[1:]).ratings) == 2
    assert len(elo(read_games(frame[:1], exact_names=True)).extend(frame[1:]).ratings) == 3


@pytest.mark.slow
def test_a_column_of_venues_may_begin_later():
    frame = simulate_frame("dated")
    frame.loc[:19, "neutral"] = False
    run = elo(frame[:20].drop(columns="neutral"), advantage=60).extend(frame[20:])
    assert_runs_equal(run, elo(frame, advantage=60))


@pytest.mark.slow
def test_a_stored_run_keeps_its_current_season(tmp_path):
    first, second = simulate_frame("rounds", 1), simulate_frame("rounds", 2)
    save_run(kalman(first).extend(second[:10]), tmp_path / "run")
    run = load_run(tmp_path / "run")
    assert_runs_equal(run.extend(second[10:]), kalman([first, second]))
    with pytest.raises(InvalidDataError, match="only the new games"):
        run.extend(second[9:])
