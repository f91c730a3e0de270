"""What is stated beats what is inferred, and what is no game is left out and counted."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from games.helpers import THREE_GAMES, THREE_GAMES_CSV, join_notes, list_games
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from elogit import ElogitError
from elogit.io.read import read_games


def join_lines(*lines):
    return "\n".join([*lines, ""])


GOALS = "home,away,home_score,away_score"
NAN = np.nan


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "scores", "margins", "fixtures"),
    [
        # A named winner.
        (join_lines("Winner,Loser,WPts,LPts", "A,B,50,50", "B,A,40,60"), [1, 1], None, 0),
        (
            join_lines("winner,loser,Wsets,Lsets,Comment", "A,B,2,0,", "A,B,1,1,Retired"),
            [1, 1],
            [2, NAN],
            0,
        ),
        (
            join_lines("winner,loser,score", "A,B,0-6 7-6(3) 7-6", "A,B,W/O", "B,A,3-0 RET"),
            [1, 1],
            [-4, NAN],
            0,
        ),
        (
            join_lines("Winner/tie,Loser/tie,PtsW,PtsL", "A,B,9,3", "A,B,7,7", "B,A,,"),
            [1, 0.5],
            [6, 0],
            1,
        ),
        (join_lines(GOALS + ",winner", "A,B,1,1,B", "A,B,3,0,A"), [0, 1], [0, 3], 0),
        # A blank beside level goals.
        (
            join_lines(GOALS + ",winner", "A,B,2,0,A", "A,B,0,0,-", "A,B,0,1,B"),
            [1, 0.5, 0],
            [2, 0, -1],
            0,
        ),
        (join_lines(GOALS + ",winner", "A,B,2,0,A", "A,B,0,0,", "B,A,0,0,"), [1], [2], 2),
        # A status, and placeholders.
        (
            join_lines(GOALS + ",status", "A,B,2,0,Final", "A,B,0,0,Postponed", "A,B,0,0,Void"),
            [1],
            [2],
            1,
        ),
        (join_lines(GOALS + ",finished", "A,B,0,0,true", "A,B,0,0,false"), [0.5], [0], 1),
        (join_lines(GOALS, "A,B,2,0", "A,B,-1,-1", "A,B,0,-1", "A,B,P,P"), [1], [2], 2),
        (join_lines(GOALS, "A,B,-7,-1", "A,B,-1,-1"), [0, 0.5], [-6, 0], 0),
        (join_lines(GOALS, *["A,B,90,80"] * 10, "A,B,0,0"), [1] * 10, [10] * 10, 1),
        (join_lines(GOALS, *["A,B,2,1"] * 10, "A,B,0,0"), [1] * 10 + [0.5], [1] * 10 + [0], 0),
        (
            join_lines("a,b,winner,status", "A,B,A,mate", "A,B,,outoftime", "A,B,,aborted"),
            [1, 0.5],
            None,
            0,
        ),
        # Margins take the sign of the result, where they have none of their own.
        (join_lines("p1,p2,winner,score", "A,B,A,3-1", "A,B,B,3-2"), [1, 0], [2, -1], 0),
        (join_lines("p1,p2,winner,score", "A,B,A,6-4 6-4", "A,B,B,6-0 6-7 6-7"), [1, 0], [4, 4], 0),
        (
            join_lines("a,b,score,margin", "A,B,1,7", "A,B,0,3", "A,B,0,"),
            [1, 0, 0],
            [7, -3, NAN],
            0,
        ),
        (join_lines("a,b,score,margin", "A,B,1,7", "A,B,0,-3"), [1, 0], [7, -3], 0),
        (join_lines("a,b,score,margin", "A,B,1,-7", "A,B,0,3"), [1, 0], [7, -3], 0),
        (join_lines("a,b,winner,margin", "A,B,A,9 wickets"), [1], None, 0),
        (join_lines("a,b,margin", "A,B,7", "A,B,-3", "A,B,0"), [1, 0, 0.5], [7, -3, 0], 0),
        (join_lines("home,away,score", "A,B,2-1 (aet)", "A,B,(4) 1–1 (3)"), [1, 0.5], [1, 0], 0),
        (join_lines("white,black,result", "A,B,1-0", "A,B,0-1"), [1, 0], None, 0),
        (
            join_lines("a,b,sets_a,sets_b,legs_a,legs_b", "A,B,0,0,5,6", "A,B,3,2,9,10"),
            [0, 1],
            [-1, -1],
            0,
        ),
        # "Did not win" is a draw beside level goals, and no game beside blank ones.
        (join_lines(GOALS + ",home_win", "A,B,2,0,1", "A,B,1,1,0", "A,B,,,0"), [1, 0.5], [2, 0], 1),
        (join_lines(GOALS + ",away_won", "A,B,0,2,yes", "A,B,1,1,no"), [0, 0.5], [-2, 0], 0),
        (join_lines(GOALS + ",home_win", "A,B,2,2,1", "A,B,1,1,0"), [1, 0], [0, 0], 0),
        (join_lines("a,b,result,win", "A,B,W,1", "A,B,D,0", "A,B,L,0"), [1, 0.5, 0], None, 0),
        # A yes or no for each player beats the score of a match that was given up.
        (join_lines("a,b,a_won,b_won,score", "A,B,false,true,6-1 2-0"), [0], [-7], 0),
        (
            join_lines("a,b,a_won,b_won,draw", "A,B,1,0,0", "A,B,0,0,1", "A,B,0,0,0"),
            [1, 0.5],
            None,
            1,
        ),
        (join_lines(GOALS + ",status", "A,B,1,0,inplay", "A,B,1,0,HT", "A,B,1,3,FT"), [0], [-2], 2),
        (join_lines("winner,loser,draw", "A,B,Main"), [1], None, 0),
        (join_lines("a,b,score,mode", "A,B,1,Timed", "A,B,0,Timed"), [1, 0], None, 0),
        # Whose result it is.
        (join_lines("blue_team,red_team,result", "A,B,1", "A,B,0"), [1, 0], None, 0),
        (join_lines("away,home,away_win", "A,B,1"), [0], None, 0),
        (join_lines("player_0,player_1,winner", "A,B,0", "A,B,1"), [1, 0], None, 0),
        # Other ways of writing results.
        (join_lines("a,b,result", "A,B,V", "A,B,D", "A,B,N"), [1, 0, 0.5], None, 0),
        (join_lines("a,b,result", "A,B,W", "A,B,D", "A,B,v"), [1, 0.5], None, 1),
        (join_lines("black,white,result", "A,B,B+R", "A,B,W+3.5"), [0, 1], None, 0),
        (join_lines("white,black,white_points,black_points", "A,B,1,0", "A,B,0,0"), [1], None, 0),
        (join_lines("a,b,result_a,result_b", "A,B,,Loss", "A,B,Loss,", "A,B,,"), [1, 0], None, 1),
        (
            join_lines(
                "a,b,result",
                "Oz (W),B,Oz (W) won by 5 runs",
                "A,B,B won by 2 wickets (D/L)",
                "A,B,Match tied (A won the toss)",
                "A,B,Match abandoned without a ball bowled",
            ),
            [1, 0, 0.5],
            None,
            0,
        ),
        (join_lines("home,away,result", "A,B,1", "A,B,-1", "A,B,0"), [1, 0, 0.5], None, 0),
        (join_lines("home,away,result", "A,B,1", "A,B,2", "A,B,X"), [1, 0, 0.5], None, 0),
        (join_lines("a,b,preference", "A,B,1", "A,B,1.75"), [1, 0.25], None, 0),
        (join_lines("a,b,score", "A,B,0.7", "A,B,0"), [0.7, 0], None, 0),
        (join_lines("a,b,winner,score", "A,B,A,0.9", "A,B,B,0.8"), [1, 0], None, 0),
        (
            join_lines("w_user,b_user,w_result,b_result", "A,B,timeout,win", "A,B,agreed,agreed"),
            [0, 0.5],
            None,
            0,
        ),
        (
            join_lines("R_fighter,B_fighter,Winner", "A,C,Red", "A,C,Blue", "A,C,No Contest"),
            [1, 0],
            None,
            0,
        ),
        (join_lines("a,b,result", 'A,B,"draw\n\ndraw"', 'A,B,"nc\n\nnc"'), [0.5], None, 0),
        (join_lines("Visitor/Neutral,PTS,Home/Neutral,PTS", "A,80,B,95"), [1], [15], 0),
    ],
    ids=lambda value: value.replace("\n", " ")[:70] if isinstance(value, str) else "",
)
def test_scores_margins_and_fixtures(read_content, text, scores, margins, fixtures):
    games = read_content(text)
    assert games.score.tolist() == scores
    np.testing.assert_array_equal(games.margin, margins)
    assert (0 if games.fixtures is None else len(games.fixtures)) == fixtures


def apply_suggestion(read_content, text, choice=0):
    """Read with the options that a refusal suggests, as the command line would take them."""
    with pytest.raises(ElogitError) as refusal:
        read_content(text)
    advice = re.split(r"(?i)\b(?:try|give|choose|as in) (?=--)", str(refusal.value))[-1]
    words = re.split(r": |\.(?: |$)", advice.split(" or ")[choice])[0].replace("'", "")
    options = {}
    for flag, *values in (part.split() for part in words.split("--")[1:]):
        if flag == "outcome":
            options["outcomes"] = dict([values[0].split("=")])
        else:
            options[flag.replace("-", "_")] = values if len(values) == 2 else values[0]
    return read_content(text, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        join_lines("1,Ann,Bob,11,2", "2,Bob,Cy,7,7", "3,Cy,Ann,9,11"),
        join_lines("Ann,Bob,Ann", "Bob,Cy,draw", "Cy,Ann,Ann"),
        join_lines(",Heim,Für,Gast,Gegen", "0,Ann,2,Bob,1", "1,Bob,0,Cy,0", "2,Cy,1,Ann,3"),
        join_lines("a,b,label,score", "Ann,Bob,Ann,0.6", "Bob,Cy,tie,0.9", "Cy,Ann,Ann,0.8"),
        join_lines("us,them,indoors,result", "Ann,Bob,true,1", "Bob,Cy,true,0.5", "Cy,Ann,false,0"),
        join_lines(
            "us,us_id,them,them_id,m,n", "Ann,1,Bob,2,1,0", "Bob,2,Cy,3,0,0", "Cy,3,Ann,1,0,1"
        ),
        join_lines("match,score", "Ann vs Bob,2-0", "Bob v Cy,1-1", "Cy - Ann,0-1"),
        join_lines("game,club,pts", "7,Ann,9", "8,Bob,5", "7,Bob,3", "8,Cy,5", "9,Cy,0", "9,Ann,1"),
        join_lines("a,b,winner", "Ann,Bob,Ann", "Bob,Cy,-", "Cy,Ann,Ann"),
        join_lines("a,b,winner", "Ann,Bob,Ann", "Bob,Cy,remis", "Cy,Ann,Ann"),
        join_lines("a,b,winner,status", "Ann,Bob,Ann,FT", "Bob,Cy,,FT", "Cy,Ann,Ann,FT"),
        join_lines(GOALS + ",result", "Ann,Bob,0,1,H", "Bob,Cy,2,2,D", "Cy,Ann,0,1,A"),
        join_lines(
            GOALS + ",status", "Ann,Bob,2,1,x", "Bob,Cy,0,0,x", "Cy,Ann,0,1,x", "Cy,Bob,0,0,verlegt"
        ),
    ],
    ids=lambda text: text.replace("\n", " ")[:50],
)
def test_a_suggested_option_reads_the_file(read_content, text):
    assert list_games(apply_suggestion(read_content, text)) == THREE_GAMES


def test_errors_show_the_original_header_and_detect_doubles(read_content):
    with pytest.raises(ElogitError, match="header is '', 'Heim', 'Gast'"):
        read_content(join_lines(",Heim,Gast", "0,Ann,Bob", "1,Bob,Ann"))
    with pytest.raises(ElogitError, match="all seem to name a player"):
        read_content(join_lines("p,q,r,s,won", "a,b,c,d,1", "b,c,d,a,0", "c,d,a,b,1"))


@pytest.mark.parametrize("values", ["1 0 1 0 -1", "1 0 0 1 -1 -1"])
def test_a_stray_or_trailing_minus_one_does_not_turn_losses_into_draws(read_content, values):
    with pytest.raises(ElogitError, match="holds '-1'"):
        read_content(join_lines("a,b,result", *(f"A,B,{value}" for value in values.split())))


ODD = ["a,b,score", "May,May,May", ",Bob,1", "Ann,BYE,1", "Ann,Bob,no contest", "Ann,Bob,", ",,"]


@pytest.mark.slow
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*ODD, "Ann,Ann,1", "Cy,Bob,0"]), max_size=8))
def test_used_and_dropped_row_counts_sum_to_the_total(read_content, extra):
    games = read_content(THREE_GAMES_CSV + join_lines(*extra))
    left_out = sum(map(int, re.findall(r"Left out (\d+)", join_notes(games))))
    assert len(games) + left_out == len(games.source_index) == 3 + len(extra)
    assert games.source_rows[3:].tolist() == [k + 3 for k, x in enumerate(extra) if x == "Cy,Bob,0"]
    assert list(games.players) == ["Ann", "Bob", "Cy"]


def test_a_player_may_be_named_bye(read_content):
    assert len(read_content(join_lines("a,b,score", "Bye,Bob,1", "Bye,Bob,0"))) == 2


@pytest.mark.parametrize(
    "text",
    [
        join_lines(
            "a,b,score,note", 'Ann,Bob,1,"fine', "Bob,Ann,1,", 'Bob,Ann,0,"again"', "Ann,Bob,1,"
        ),
        join_lines("a,b,score,note", 'Ann,Bob,1,"fine', 'Cy,Dee,0,very"', "Ann,Bob,1,"),
        join_lines("note,a,b,score", '"fine,Ann,Bob,1', 'ok",Cy,Dee,1', ",Ann,Bob,1"),
        join_lines("a,note,b,score", 'Ann,"fine,Bob,1', 'Cy,6ft 2",Dee,1', "Ann,,Bob,1"),
    ],
)
def test_an_unmatched_quotation_mark_never_drops_rows(read_content, text):
    with pytest.raises(ElogitError, match="row 2: a quotation mark"):
        read_content(text)


def test_a_quoted_cell_may_span_lines(read_content):
    text = join_lines("a,b,score,note", 'Ann,Bob,1,"Present:\nAnn, Bob, Cy, Dee"', "Ann,Bob,0,")
    assert len(read_content(text)) == 2


def test_ids_stay_text(read_content):
    ids = [10**18 + k for k in range(3)]
    lines = [{"a": ids[0], "b": ids[1], "score": 1}, {"a": ids[2], "b": ids[1], "score": 0}, {}]
    assert list(read_content(join_lines(*map(json.dumps, lines)), "x.jsonl").players) == list(
        map(str, ids)
    )
    assert list(read_content(join_lines("a,b,winner", "7,8.0,7.0", "8,7.0,7.0")).players) == [
        "7",
        "8",
    ]
    with pytest.raises(ElogitError, match="rounded"):
        read_games(pd.DataFrame({"a": [1e18], "b": [2e18], "score": 1}))


def test_initials_name_the_sides_only_when_nothing_else_does(read_content):
    assert list_games(read_content(join_lines("a,b,score,w", "1,2,1,0.3"))) == [("1", "2", 1)]


def test_a_time_of_day_is_not_offered_as_a_scoreline(read_content):
    text = join_lines("time,actor,recipient", "10:00,Kit,Mo", "10:30,Mo,Zed", "09:00,Kit,Zed")
    assert apply_suggestion(read_content, text).score.tolist() == [1, 1, 1]


def test_a_list_with_the_winner_always_first_allows_no_advantage(read_content):
    wins = ["A,B,win", "B,C,win", "C,A,win"] * 10
    assert not read_content(join_lines("fighter_1,fighter_2,result", *wins, "A,B,draw")).sided
    assert read_content(join_lines("fighter_1,fighter_2,result", *wins, "A,B,loss")).sided
    assert not read_content(
        join_lines("boxer,opponent,result", "A,B,win"), players=["boxer", "opponent"]
    ).sided


def test_ids_disambiguate_namesakes(read_content, tmp_path):
    header, one, two = "winner,loser,winner_id,loser_id", "Li,Bo,1,2.0", "Bo,Li,2,3.0"
    apart = [("Li (1)", "Bo", 1), ("Bo", "Li (3)", 1)]
    assert list_games(read_content(join_lines(header, one, two))) == apart
    for name, game in (("one.csv", one), ("two.csv", two)):
        (tmp_path / name).write_text(join_lines(header, game))
    assert list_games(read_games([tmp_path / "one.csv", tmp_path / "two.csv"])) == apart
    assert len(read_content(join_lines(header, one, two), ignore=["winner_id"]).players) == 2
    named = read_content(join_lines(header, one, two), winner_loser=["winner", "loser"])
    assert len(named.players) == 2
    assert "share a name: 'Li'" in join_notes(named)


def test_club_ids_do_not_split_a_player(read_content):
    text = join_lines("winner,loser,winner_id,loser_id", "Li,Bo,1,2", "Bo,Li,2,2", "Bo,Cy,2,2")
    assert list(read_content(text).players) == ["Bo", "Cy", "Li"]


def test_per_event_ids_can_be_ignored(read_content):
    text = join_lines("winner,loser,winner_id,loser_id", "Li,Bo,1,2", "Bo,Li,3,4", "Bo,Cy,3,5")
    with pytest.raises(ElogitError, match="Try --ignore winner_id or"):
        read_content(text)
    assert list(read_content(text, ignore=["winner_id"]).players) == ["Bo", "Cy", "Li"]


def test_a_rank_before_a_name_is_dropped(read_content):
    assert list(
        read_content(join_lines("winner,loser", "(3) Navy,Army", "Army,@ #4 Navy")).players
    ) == [
        "Army",
        "Navy",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("weight", ["157", "Flyweight"])
def test_a_weight_class_is_no_weight_unless_it_is_named(read_content, weight):
    text = join_lines("a,b,score,weight", f"A,B,1,{weight}")
    assert read_content(text).weight is None
    assert "--weight weight" in join_notes(read_content(text))
    assert read_content(text.replace(weight, "157"), weight="weight").weight.tolist() == [157]


def test_undecodable_bytes_remain_distinct(read_content):
    text = join_lines("a,b,score", "Ќиро,Иван,1", "Олег,Глеб,0").encode("cp1251")
    with pytest.raises(ElogitError, match="--encoding"):
        read_content(text)
    assert len(read_content(text, encoding="cp1251").players) == 4


def test_a_flag_beside_a_result_allows_draws_and_shootouts(read_content):
    text = join_lines(GOALS + ",result,home_win", "A,B,1,1,D,0", "A,B,2,2,H,1", "A,B,0,0,A,0")
    assert read_content(text).score.tolist() == [0.5, 1, 0]
