import pickle

import numpy as np
import pandas as pd
import pytest
from games.helpers import THREE_GAMES, THREE_GAMES_CSV, join_notes, list_games

from elogit import ElogitError
from elogit.arrays import override_jit_threshold
from elogit.games.csv_export import format_csv
from elogit.io.read import read_games


def build_csv(header, *outcomes):
    lines = [f"{a},{b},{outcome}" for (a, b, _), outcome in zip(THREE_GAMES, outcomes, strict=True)]
    return "\n".join([header, *lines, ""])


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        build_csv("White,Black,Result", "1-0", "1/2-1/2", "0-1"),
        build_csv("white,black,winner", "white", "draw", "black"),
        build_csv("white,black,result", "W", "D", "B"),
        build_csv("Player 1,Player 2,Result", "Win", "Draw", "LOSS"),
        build_csv("player1,player2,winner", "ann ", "tie", "Ann"),
        build_csv("player1,player2,winner", "1", "draw", "2"),
        build_csv("player1,player2,result", "Ann", "draw", "Ann"),
        build_csv("HomeTeam,AwayTeam,FTR", "H", "D", "A"),
        build_csv("home,away,result", "Home win", "Draw", "away win"),
        build_csv("a,b,winner", "A", "tie", "B"),
        build_csv("home,away,score", "2–1", "0:0", "9 - 10"),
        build_csv("home,away,home_goals,away_goals", "2,1", "0,0", "9,10"),
        build_csv("home,away,away_goals,home_goals", "1,2", "0,0", "10,9"),
        build_csv("home,away,score1,score2", "2,1", "0,0", "9,10"),
        build_csv("team1,team2,score1,score2,result1", "2,1,1", "0,0,0.5", "9,10,0"),
        build_csv("white,black,white_score,black_score", "1,0", "½,½", "0,1"),
        build_csv("model_a,model_b,winner", "model_a", "tie (bothbad)", "model_b"),
        build_csv(
            "model_a,model_b,winner_model_a,winner_model_b,winner_tie", "1,0,0", "0,0,1", "0,1,0"
        ),
        build_csv("left,right,model_x,model_y,winner", "1,2,left", "2,3,tie", "3,1,right"),
        build_csv("p1,p2,score,winner", "6-4 6-3,Ann", "6-4 4-6,draw", "1-6 1-6,Ann"),
        build_csv("home,away,winner,home_goals,away_goals", "Ann,2,1", ",0,0", "Ann,0,1"),
    ],
    ids=lambda text: text.replace("\n", " ")[:60],
)
def test_usual_layouts_need_no_options(read_content, text):
    games = read_content(text)
    assert list_games(games) == THREE_GAMES
    assert games.sided
    assert games.unordered is None
    assert games.notes[0].startswith("Columns used")


@pytest.mark.parametrize("draw", ["draw", "tie", "tie (bothbad)", "½-½", "1/2-1/2", "0,5", "½"])
def test_spellings_of_a_draw(read_content, draw):
    assert list_games(read_content(f"a;b;result\nA;B;{draw}\nA;B;1\n"))[0] == ("A", "B", 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("value", ["x", "2", "-1", "1.7", "inf"])
def test_an_invalid_result_error_names_the_cell_and_accepted_values(read_content, value):
    expected = rf"games.csv, row 4: column 'score' holds '{value}'.*1, 0.5 or 0"
    with pytest.raises(ElogitError, match=expected):
        read_content(f"a,b,score\nA,B,1\n\nB,A,{value}\n")


def test_a_dataframe_gets_the_same_checks():
    frame = pd.DataFrame({"a": ["A", "B"], "b": ["B", "A"], "score": [1, 2]}, index=[10, 20])
    with pytest.raises(ElogitError, match="DataFrame, row 20: column 'score' holds 2"):
        read_games(frame)
    assert "blank name (row 20)" in join_notes(read_games(frame.assign(a=["A", None], score=1.0)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (build_csv("home,away,score", 1, 0, 3), "holds '3'"),
        (build_csv("a,b,winner", 1, 1, 0), "either player.*--result"),
        (build_csv("player1,player2,winner", "white", "draw", "black"), "holds 'white'"),
        (build_csv("player1,player2,winner", "Ann", "Ann", "Cy"), "row 3.*one of the row's two"),
        (build_csv("away,home,score", "2-1", "0-0", "0-1"), "whose result.*--players"),
        (build_csv("a,b,goals_a,goals_b", "1,0", "1,", "0,1"), "row 3: column 'goals_b' is empty"),
        (
            build_csv("a,b,goals_a,goals_b", "1,0", "1,x", "0,1"),
            "row 3: column 'goals_b' holds 'x'",
        ),
        (
            build_csv("a,b,winner,goals_a,goals_b", "Ann,1,0", "Bob,1,2", "Ann,0,1"),
            "row 3.*disagree",
        ),
        (build_csv("a,b,score,score", "1,0", "1,1", "0,1"), "same header"),
        (build_csv("a,b,team1,team2,score", "X,Y,1", "X,Y,1", "X,Y,1"), "--players a b"),
        (build_csv("foo,bar,score", 1, 1, 1), "'foo', 'bar', 'score'.*--players"),
        (build_csv("a,b,foo", 1, 1, 1), "--result foo"),
        (build_csv("a,b,wins_a,wins_b", "1,0", "1.5,1", "0,1"), "row 3.*whole number"),
        (build_csv("a,b,score,weight", "1,1", "1,-1", "1,1"), "row 3: column 'weight'"),
        (build_csv("a,b,score,weight", "1,1", '1,"1,250"', "1,1"), "thousands"),
        (build_csv("a,b,score,neutral", "1,no", "1,maybe", "1,"), "row 3: column 'neutral'"),
        ("a,b,winner\ndraw,Bo,Bo\ndraw,Bo,draw\n", "row 3"),
        ("us,them,score\nA,B,1\n", "'us', 'them', 'score'.*--players"),
        ("a,b,score\n", "no games"),
        ("a,b,score\nA,B,\n", "no games.*no result"),
    ],
)
def test_ambiguous_input_is_rejected(read_content, text, message):
    with pytest.raises(ElogitError, match=message):
        read_content(text)


@pytest.mark.slow
def test_options_resolve_an_ambiguous_layout(read_content):
    assert (
        list_games(read_content(build_csv("x1,y2,z", 1, 0.5, 0), players=["X1", "y2"], result="z"))
        == THREE_GAMES
    )
    assert read_content(build_csv("a,b,winner", 1, 1, 0), result="winner").score.tolist() == [
        1,
        1,
        0,
    ]
    twice = build_csv("a,b,score,score", "2,0", "1,1", "0,1")
    assert list_games(read_content(twice, goals=["score", "score [2]"])) == THREE_GAMES
    swapped = read_content(
        build_csv("home,away,FTR,FTHG,FTAG", "H,1,0", "D,0,0", "A,0,1"), players=["away", "home"]
    )
    assert list_games(swapped) == [(b, a, 1 - score) for a, b, score in THREE_GAMES]
    assert (
        read_content(
            build_csv("a,b,score,weight", "1,fly", "1,fly", "1,fly"), ignore="weight"
        ).weight
        is None
    )
    for option in ({"result": "scor"}, {"ignore": ["scor"]}):
        with pytest.raises(ElogitError, match="Did you mean 'score'"):
            read_content(THREE_GAMES_CSV, **option)


def test_unplayed_games_and_self_play_are_dropped_and_counted(read_content):
    games = read_content(THREE_GAMES_CSV + "Ann,Dee,\nAnn,Bob,*\nEve,Eve ,1\n,,\nTotal,,2.5\n")
    assert list_games(games) == THREE_GAMES
    assert list(games.players) == ["Ann", "Bob", "Cy"]
    assert "2 rows with no result (the first is row 5)" in join_notes(games)
    assert "1 row with the same name on both sides (row 7)" in join_notes(games)
    assert "2 rows with a blank name" in join_notes(games)


def test_names_are_text(read_content):
    assert list(read_content("a,b,score\nNA,null,1\n007,7,0\n").players) == [
        "007",
        "7",
        "NA",
        "null",
    ]
    frame = pd.DataFrame({"a": [7, 10], "b": [10.0, 7.0], "winner": [10, 10]})
    assert list_games(read_games(frame)) == [("7", "10", 0.0), ("10", "7", 1.0)]


def test_a_name_that_looks_like_a_formula_is_read_and_written_as_text(read_content):
    games = read_content("a,b,score\n=1+1,<b>x</b>,1\n")
    assert list_games(games) == [("=1+1", "<b>x</b>", 1.0)]
    assert format_csv(games.to_frame()) == "a,b,score\n'=1+1,<b>x</b>,1.0\n"


@pytest.mark.slow
def test_numeric_ids_are_not_parsed_as_scores(read_content):
    assert read_content("a,b,score\n0,1,1\n1,0,1\n0,1,0\n").score.tolist() == [1, 1, 0]
    assert read_content("a,b,winner\n0,1,1\n1,0,1\n0,1,0\n").score.tolist() == [0, 1, 1]
    with pytest.raises(ElogitError, match="holds '2'"):
        read_content("a,b,score\n1,2,1\n1,2,2\n")


@pytest.mark.slow
def test_player_names_may_equal_result_labels(read_content):
    assert read_content("home,away,winner\nX,home,home\nhome,X,X\n").score.tolist() == [0, 0]
    assert read_content("a,b,winner\nB,A,A\nD,A,D\nA,B,draw\n").score.tolist() == [0, 1, 0.5]
    assert read_content("a,b,winner\nB,A,a\nC,D,b\n").score.tolist() == [1, 0]


@pytest.mark.slow
def test_spellings_of_one_name_are_one_player(read_content):
    text = "a,b,score\nZoë Li,Bob,1\n Zoe\u0308\u00a0 Li ,bob,1\nBob,Cy,1\n"
    games = read_content(text)
    assert list(games.players) == ["Bob", "Cy", "Zoë Li"]
    assert "'bob'" in join_notes(games)
    assert "bob" in read_content(text, exact_names=True).players
    assert list_games(read_content("a,b,winner\naB,Ab,Ab\n")) == [("aB", "Ab", 0.0)]


def test_similar_names_remain_distinct_with_a_note(read_content):
    games = read_content("a;b;score\nLi, B.;X;1\nLi,B;\x1b[31mY;1\n")
    assert list(games.players) == ["Li, B.", "Li,B", "X", "␛[31mY"]
    assert "'Li, B.', 'Li,B'" in join_notes(games)


def test_winner_and_loser(read_content):
    games = read_content(
        "winner_id,winner_name,loser_id,loser_name,score\n1,A,2,B,6-4 6-3\n2,B,1,A,0-3\n"
    )
    assert list_games(games) == [("A", "B", 1.0), ("B", "A", 1.0)]
    with pytest.raises(ElogitError, match="winner and a loser"):
        games.require_sides()
    assert read_content("winner,loser,draw\nA,B,no\nA,B,yes\n").score.tolist() == [1, 0.5]
    assert read_content("Winner/tie,Loser/tie,PtsW,PtsL\nA,B,9,3\nA,B,7,7\n").score.tolist() == [
        1,
        0.5,
    ]


def test_a_game_listed_for_each_player_counts_once(read_content):
    both = "team,opponent,result\nA,B,W\nA,C,D\nB,A,L\nC,A,D\n"
    assert list_games(read_content(both)) == [("A", "B", 1.0), ("A", "C", 0.5)]
    assert len(read_content(both + "C,B,W\n")) == 3


def test_counts(read_content):
    games = read_content('a,b,wins,losses,draws,site\nA,B,"1,200",3,0,x\nB,C,0,0,0,y\nA,C,,1,2,z\n')
    assert list_games(games) == [("A", "B", 1), ("A", "B", 0), ("A", "C", 0), ("A", "C", 0.5)]
    assert "1 empty count" in join_notes(games)
    assert games.count.tolist() == [1200, 3, 1, 2]
    assert games.columns["site"].tolist() == ["x", "x", "z", "z"]
    with pytest.raises(ElogitError, match="counts"):
        games.require_order()


def test_weights_and_neutral_venues(read_content):
    games = read_content("a;b;score;weight;neutral\nA;B;1;1,5;TRUE\nA;B;0;0;no\nA;B;0;2;\n")
    assert games.weight.tolist() == [1.5, 2]
    assert games.neutral.tolist() == [True, False]
    assert "weight of 0" in join_notes(games)


@pytest.mark.slow
def test_games_round_trip_through_a_dataframe(read_content):
    games = read_content(
        build_csv("a,b,score,date,count,weight,neutral", *["1,2020-01-02 10:30,3,2,1"] * 3)
    )
    assert read_games(games) is games
    pd.testing.assert_frame_equal(read_games(games.to_frame()).to_frame(), games.to_frame())
    rounds = read_content(build_csv("a,b,score,time", "1,40000", "1,40000", "0,40001"))
    assert read_games(rounds.to_frame()).time.tolist() == [40000, 40000, 40001]
    assert not rounds.dated


def test_columns_follow_their_rows_and_survive_pickling(read_content):
    games = read_content(
        build_csv("a,b,score,date,id", "1,2020-01-03,x", ",2020-01-01,y", "0,2020-01-02,z")
    )
    assert pickle.loads(pickle.dumps(games)).columns["id"].tolist() == ["z", "x"]
    assert games.take(np.array([1])).columns["id"].tolist() == ["x"]


def test_changing_a_dataframe_later_does_not_change_its_games():
    frame = pd.DataFrame(THREE_GAMES, columns=["a", "b", "score"])
    games = read_games(frame)
    frame.loc[0, "score"] = 0.0
    assert list_games(games) == THREE_GAMES


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["str", object, "category", "string[python]"])
@pytest.mark.parametrize("longest", [3, 30, 200])
def test_the_compiled_hash_agrees_with_the_names(dtype, longest):
    random = np.random.default_rng(longest)
    names = np.array([f"{'é' * (i % longest)}{i}" for i in range(6000)], object)
    a, b = names[random.integers(3000, size=20_000)], names[random.integers(3000, 6000, 20_000)]
    frame = pd.DataFrame({"a": a, "b": b}, dtype=dtype).assign(score=1.0)
    with override_jit_threshold(1):
        games = read_games(pd.concat([frame[5:900], frame[900:]]))
    assert list(games.players) == sorted({*a[5:], *b[5:]})
    assert list(games.players[games.a]) == list(a[5:])
    assert list(games.players[games.b]) == list(b[5:])


@pytest.mark.slow
@pytest.mark.parametrize("length", [9, 96, 97])
def test_the_compiled_hash_keeps_a_long_name_that_first_appears_late(length):
    names = ["x" * length, "x" * (length - 1) + "y"]
    frame = pd.DataFrame({"a": ["Ann"] * 20_000 + names, "b": "Bo", "score": 1.0})
    with override_jit_threshold(1):
        games = read_games(frame)
    assert list(games.players[games.a]) == list(frame["a"])


def test_rows_with_different_dates_are_not_reciprocal(read_content):
    text = "player,opponent,result,date\nA,B,1,2020-01-01\nB,A,0,{}\n"
    assert len(read_content(text.format("2021-06-01"))) == 2
    assert len(read_content(text.format("2020-01-01"))) == 1


def test_home_and_away_flags_are_not_players(read_content):
    text = "team_name,opponent_name,home_team,away_team,result\nA,B,0,1,win\nB,A,1,0,lose\n"
    games = read_content(text)
    assert (list_games(games), games.has_sides) == ([("B", "A", 0)], True)
