import numpy as np
import pandas as pd
import pytest
from games.helpers import join_notes, list_games

from elogit import ElogitError
from elogit.io.read import read_games


def simulate_league(teams=6, games=90, seed=0):
    random = np.random.default_rng(seed)
    home = random.integers(teams, size=games)
    away = (home + random.integers(1, teams, games)) % teams
    frame = pd.DataFrame({"team": home, "opponent": away}).map("T{}".format)
    return frame.assign(
        result=random.integers(3, size=games) / 2,
        date=pd.date_range("2020-01-01", periods=games),
        venue="Home",
        chance=random.random(games),
    )


def add_reciprocal_rows(frame):
    mirror = frame.assign(team=frame.opponent, opponent=frame.team, venue="Away")
    mirror = mirror.assign(result=1 - frame.result, chance=1 - frame.chance)
    return pd.concat([mirror, frame], ignore_index=True)


@pytest.mark.slow
@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("missing", [0, 1, 5])
@pytest.mark.parametrize("one_file_a_team", [True, False])
def test_a_game_listed_from_both_sides_counts_once(dated, missing, one_file_a_team):
    truth = simulate_league()
    listed = add_reciprocal_rows(truth)[missing:].drop(columns=[] if dated else ["date"])
    games = read_games([one for _, one in listed.groupby("team")] if one_file_a_team else listed)
    assert len(games) == len(truth)
    if dated:  # The home side's row is kept, so its columns still speak of the first player.
        assert games.sided
        assert list_games(games) == list(truth.iloc[:, :3].itertuples(index=False))
        assert games.columns["chance"].tolist() == truth.chance.tolist()


def test_a_game_known_only_from_the_away_side_allows_no_advantage():
    games = read_games(add_reciprocal_rows(simulate_league())[:-1])
    assert (len(games), games.sided) == (90, False)


@pytest.mark.parametrize("teams", [3, 6, 40])
@pytest.mark.parametrize("seed", range(3))
def test_games_that_match_only_by_chance_all_count(teams, seed):
    once = simulate_league(teams, 600, seed)[["team", "opponent", "result"]]
    assert len(read_games(once)) == 600
    assert len(read_games(once, both_sides=True)) < 600


def test_numbered_sides_need_dates_and_goals_to_be_reciprocal():
    frame = add_reciprocal_rows(simulate_league()).rename(
        columns={"team": "team1", "opponent": "team2"}
    )
    with pytest.raises(ElogitError, match=r"listed twice.*--both-sides or --no-both-sides"):
        read_games(frame.drop(columns="venue"))
    scored = frame.assign(score1=4 * frame.result, score2=4 - 4 * frame.result)
    assert len(read_games(scored)) == 90
    assert len(read_games(scored, both_sides=False)) == 180


@pytest.mark.slow
def test_each_teams_file_may_list_home_and_away():
    truth = simulate_league().rename(columns={"team": "home", "opponent": "away"})
    files = [truth[(truth.home == team) | (truth.away == team)] for team in truth.home.unique()]
    assert list_games(read_games(files)) == list_games(read_games(truth))


def build_season(*rounds, **more):
    return pd.DataFrame({"round": rounds, "a": "A", "b": "B", "score": 1, **more})


def test_seasons_are_concatenated_in_order():
    games = read_games([build_season(1, 2, 2), build_season(1, 3, tag="x")])
    assert games.time.tolist() == [1, 2, 2, 3, 5]
    assert games.columns["tag"].isna().tolist() == [True] * 3 + [False] * 2
    assert "follow one another" in join_notes(games)
    assert read_games([build_season(3, 4), build_season(1, 2)]).source_rows.tolist() == [2, 3, 0, 1]
    newest_first = build_season(1, 2, 1, 2, season=["2021-22"] * 2 + ["2020-21"] * 2)
    assert read_games(newest_first).source_rows.tolist() == [2, 3, 0, 1]


def test_dropped_rows_are_counted_over_all_files():
    games = read_games([build_season(1, 2).assign(score=[1, None])] * 2)
    assert "2 rows with no result (the first is DataFrame 1, row 1)" in join_notes(games)


@pytest.mark.slow
def test_date_order_is_shared_between_files():
    games = read_games([build_season(1, date="01/02/2020"), build_season(1, date="31/01/2020")])
    assert games.time.tolist() == [18292, 18293]
