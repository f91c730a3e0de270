"""Sources in which a row is not one game with a column for each player."""

import pandas as pd
import pytest
from games.helpers import THREE_GAMES, join_notes, list_games

from elogit import ElogitError
from elogit.io.read import read_fixtures, read_games

BY_PLAYER = {"game_player": ["id", "team"]}


def test_a_row_for_each_player_keeps_the_home_side(read_content):
    text = (
        "id,team,venue,pts\n1,B,away,3\n1,A,home,9\n2,A,home,9\n3,C,home,1\n2,B,away,3\n,D,home,1\n"
    )
    games = read_content(text, **BY_PLAYER)
    assert list_games(games) == [("A", "B", 1)] * 2
    assert games.sided
    assert games.margin.tolist() == [6, 6]
    assert "2 rows with no other row" in join_notes(games)
    assert "2 rows giving a game again" in join_notes(games)


def test_each_source_has_its_own_ids():
    frame = pd.DataFrame({"id": [1, 1], "team": ["A", "B"], "won": [False, True]})
    assert list_games(read_games([frame, frame], **BY_PLAYER)) == [("A", "B", 0)] * 2


def test_a_game_with_three_rows_is_refused_until_they_are_filtered(read_content):
    text = "id,team,kind,result\n1,A,team,W\n1,A,player,W\n1,B,team,L\n"
    with pytest.raises(ElogitError, match=r"over two rows.*--where"):
        read_content(text, **BY_PLAYER)
    assert list_games(read_content(text, where="kind=team", **BY_PLAYER)) == [("A", "B", 1)]


def test_two_names_in_one_cell(read_content):
    both = {"players": ["tie.0", "tie.1"]}
    games = read_content("tie,score\nA - Reserves vs. B,2-1\nRest day,\n", **both)
    assert list_games(games) == [("A - Reserves", "B", 1)]
    assert not read_content("tie,score\nA @ B,2-1\n", **both).sided
    assert read_fixtures(pd.DataFrame({"tie": ["C v D"]}), **both)["b"].tolist() == ["D"]


def test_a_square_table_counts_the_wins_of_each_row(read_content):
    wins = [("Kit", "Mo", 1), ("Kit", "Zed", 1), ("Zed", "Mo", 1)]
    games = read_content(",Kit,Mo,Zed\nKit,X,3,5\nZed,,4,X\nMo,0,X,-\n")
    assert (list_games(games), games.count.tolist()) == (wins, [3, 5, 4])
    with pytest.raises(ElogitError, match=r"row 3.*'two'"):
        read_content(",Kit,Mo,Zed\nKit,0,3,5\nZed,two,4,0\nMo,0,0,0\n")


def test_n_counts_wins_unless_it_numbers_the_rows(read_content):
    assert read_content("winner,loser,n\nA,B,3\nB,A,1\n").count.tolist() == [3, 1]
    assert read_content("n,winner,loser\n1,A,B\n2,B,A\n").count is None


def test_spaces_are_the_fallback_delimiter(read_content):
    assert (
        list_games(read_content('a b score\n"Ann"  Bob 1\nBob Cy 0.5\nCy Ann 0\n')) == THREE_GAMES
    )
    with pytest.raises(ElogitError, match="'winner loser', 'x'"):
        read_content("winner loser,x\nA B,1\n")


def test_reciprocal_rows_under_numbered_headers_are_reported(read_content):
    text = "p1,p2,result\n" + "A,B,1\nB,A,0\n" * 5
    assert len(read_content(text)) == 10
    assert "--both-sides" in join_notes(read_content(text))
    assert "--both-sides" not in join_notes(read_content(text.replace("B,A,0", "B,A,1", 1)))


@pytest.mark.slow
def test_logs_that_name_only_the_opponents(tmp_path):
    header = "Date,Site,Opponent,W/L,Tm,Opp\n"
    logs = {
        "St. Ann": "2024-01-01,Home,Bo,W,9,3\n2024-01-03,Home,Cy,L,2,5\n",
        "Bo": "2024-01-01,@,St. Ann,L,3,9\n2024-01-04,Home,Cy,W,8,7\n",
    }
    files = [tmp_path / f"{team}.csv" for team in logs]
    for file, log in zip(files, logs.values(), strict=True):
        file.write_text(header + log)
    with pytest.raises(ElogitError, match="one team's games, name it with --team"):
        read_games(files[0])
    assert list_games(read_games(files[0], team="Me")) == [("Me", "Bo", 1), ("Me", "Cy", 0)]
    joined = [("St. Ann", "Bo", 1), ("St. Ann", "Cy", 0), ("Bo", "Cy", 1)]
    assert list_games(read_games(files, team="*")) == joined
    with pytest.raises(ElogitError, match="a column names the team"):
        read_games(pd.DataFrame({"Team": ["A"], "opp": ["B"], "result": ["W"]}), team="Me")
