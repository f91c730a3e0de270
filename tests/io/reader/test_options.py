import io
import json
import pickle

import pandas as pd
import pytest
from click.testing import CliRunner
from games.helpers import THREE_GAMES, THREE_GAMES_CSV, join_notes, list_games

from elogit import ElogitError
from elogit.cli.app import app
from elogit.io.read import read_fixtures, read_games

MIXED = """date,a,b,score,tier,sport,note
31/01/2020,0,x,1,1,MLB,
15/02/2020,1,x,1,2.0,nhl,Rain delay
16/02/2020 18:00,2,x,1,10,nba,NA
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("tier=2", "1"),
        ("tier != 2", "02"),
        ("tier>2", "2"),
        ("sport=mlb|nhl", "01"),
        ("sport=='nba'", "2"),
        ("note=", "02"),
        ("note!=", "1"),
        ("note~rain", "1"),
        ("note!~rain", "02"),
        ("date<=2020-02-16", "012"),
        (["date>=2020-02-01", "tier<10"], "1"),
        ({"tier": [1, 10], "note": None}, "02"),
    ],
)
def test_a_filter_on_rows(read_content, where, kept):
    games = read_content(MIXED, where=where)
    assert "".join(games.players[games.a]) == kept


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "tier"}, "not a condition"),
        ({"where": "teir=1"}, "Did you mean 'tier'"),
        ({"where": "sport=golf"}, "holds 'MLB', 'nhl', 'nba'"),
        ({"where": "tier>len('x')"}, "needs a number"),
        ({"where": "date>2020"}, "Write a date as"),
        ({"outcomes": {"1": "victory"}}, "win, draw, loss"),
        ({"outcomes": ["1"]}, "mapping"),
        ({"rename": {"xx": "y"}}, "no player 'xx' to rename. Did you mean 'x'"),
        ({"rename": {"x": ""}}, "nothing"),
        ({"margin": "sport"}, "row 2: column 'sport'"),
    ],
)
def test_an_invalid_option_is_named(read_content, options, message):
    with pytest.raises(ElogitError, match=message):
        read_content(MIXED, **options)


def test_custom_outcome_codes(read_content):
    text = "a,b,result\nAnn,Bob,0\nBob,Cy,2\nCy,Ann,1\nCy,Bob,9\nBob,Ann,8\n"
    games = read_content(
        text, outcomes={0: "win", "1": 0, "2": "draw", "9": "leave out", "8": "unplayed"}
    )
    assert list_games(games) == THREE_GAMES
    assert games.fixtures["a"].tolist() == ["Bob"]


def test_renaming_follows_the_winner_and_any_chain(read_content):
    text = "a,b,winner\nOld,Bob,Old\nBob,Cy,draw\nCy,Mid,Mid\nOld,Mid,Old\n"
    games = read_content(text, rename={"Old": "Mid", "Mid": "Ann"})
    assert list_games(games) == THREE_GAMES
    assert "1 row in which a renamed player meets themselves" in join_notes(games)


@pytest.mark.parametrize("neutral", [None, "location", "location=Neutral", ["id=9", "id=2"]])
def test_a_condition_selects_neutral_venues(read_content, neutral):
    text = "id,home,away,score,location\n1,A,B,1,Home\n2,A,B,1,Neutral\n"
    assert read_content(text, neutral=neutral).neutral.tolist() == [False, True]


def test_goals_beside_a_named_result_give_only_the_margin(read_content):
    games = read_content("a,b,won,x,y\nA,B,1,50,54\nA,B,0,9,30\n", result="won", goals=["x", "y"])
    assert (games.score.tolist(), games.margin.tolist()) == ([1, 0], [-4, -21])


def test_the_header_option(read_content):
    text = "Ann,Bob\nCy,Dee\n"
    assert len(read_content(text, header=False, winner_loser=[1, 2])) == 2
    assert len(read_content("1,2\nAnn,Bob\nBob,Ann\n", header=True, winner_loser=["2", "1"])) == 2
    assert list_games(read_content("A,B,win\nB,A,loss\n")) == [("A", "B", 1), ("B", "A", 0)]


NESTED = [
    {"teams": [{"name": a}, {"name": b}], "end": {"goals": [round(2 * score), 1]}}
    for a, b, score in THREE_GAMES
]


@pytest.mark.slow
@pytest.mark.parametrize(
    "results", [{"result": "end.goals"}, {"goals": ["end.goals.0", "end.goals.1"]}]
)
def test_nested_fields_by_dotted_name(read_content, results):
    options = {"players": ["teams.0.name", "teams.1"], **results}
    document = {"data": {"rounds": [{"matches": NESTED[:1]}, {"matches": NESTED[1:]}]}}
    assert list_games(read_content(json.dumps(document), **options)) == THREE_GAMES
    assert list_games(read_games(pd.DataFrame(NESTED), **options)) == THREE_GAMES
    frame = pd.DataFrame(NESTED).assign(
        a=[a for a, *_ in THREE_GAMES], b=[b for _, b, _ in THREE_GAMES]
    )
    assert read_content(frame.to_parquet(), **results).margin.tolist() == [1, 0, -1]


def test_a_nested_score_needs_no_option(read_content):
    match = {"team1": "A", "team2": "B"}
    scores = [{"ht": [0, 1], "ft": [3, 1]}, {}]
    games = read_content(
        json.dumps({"name": "x", "matches": [match | {"score": s} for s in scores]})
    )
    assert (games.margin.tolist(), len(games.fixtures)) == ([2], 1)


SEASON = """Date,home,away,hg,ag,neutral,rest,status
2020-01-01,Ann,Bob,2,1,no,3,FT
2020-01-08, ann ,Cy,,,yes,4,
soon,Bob,Ann,,,,5,
2020-01-09,Bob,Ann,,,,6,Cancelled
2020-01-10,Bob,TBD,,,,7,
2020-01-11,Bob,bye,,,,8,
"""


def test_fixtures_are_the_unplayed_rows_with_two_players(read_content):
    games = read_content(SEASON)
    fixtures = games.fixtures
    assert list(games.players) == ["Ann", "Bob"]
    assert fixtures[["a", "b", "neutral", "rest"]].to_numpy().tolist() == [
        ["Ann", "Cy", True, "4"],
        ["Bob", "Ann", False, "5"],
    ]
    assert fixtures["date"].tolist() == [pd.Timestamp("2020-01-08"), pd.NaT]
    assert read_content(THREE_GAMES_CSV).fixtures is None


def test_a_file_of_fixtures_takes_the_options_of_the_results(tmp_path):
    (path := tmp_path / "next.csv").write_text("when,x,y\n31 Jan 2030,Old,Bob\n")
    options = {"players": ["x", "y"], "goals": ["g", "h"], "where": "tier=1", "ignore": ["z"]}
    fixtures = read_fixtures(path, **options, rename={"Old": "Ann", "Gone": "Cy"})
    assert fixtures.iloc[0, :3].tolist() == ["Ann", "Bob", pd.Timestamp("2030-01-31")]


@pytest.mark.parametrize(
    "content",
    [
        SEASON,
        json.dumps([row | {"a": "A", "b": "B", "result": 1} for row in NESTED]),
        '[White "A"]\n[Black "B"]\n[Result "1-0"]\n',
        pd.DataFrame(THREE_GAMES, columns=["a", "b", "score"]).to_parquet(),
    ],
    ids=["csv", "json", "pgn", "parquet"],
)
def test_games_from_any_format_can_be_pickled(read_content, content):
    games = read_content(content, "games")
    again = pickle.loads(pickle.dumps(games))
    assert list_games(again) == list_games(games)
    assert not again.a.flags.writeable
    pd.testing.assert_frame_equal(
        pd.DataFrame(dict(again.columns)), pd.DataFrame(dict(games.columns))
    )


def test_a_tilde_in_a_path_is_expanded(tmp_path, monkeypatch):
    (tmp_path / "games.csv").write_text(THREE_GAMES_CSV)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    assert list_games(read_games("~/games.csv")) == THREE_GAMES


def test_the_options_on_the_command_line(tmp_path):
    (path := tmp_path / "g.csv").write_text("x,Old,Bob,-,N\nx,Bob,Ann,g,H\ny,Cy,Bob,g,H\n")
    words = "--no-header --players 2 3 --result 4 --where 1=x --outcome -=draw --outcome g=loss"
    words += " --rename Old=Ann --neutral 5=N --no-both-sides --format csv"
    run = CliRunner().invoke(app, ["rate", str(path), *words.split()])
    assert pd.read_csv(io.StringIO(run.stdout))["player"].tolist() == ["Ann", "Bob"]
    assert "neutral venue '5=N'. Left out" in run.stderr.replace("\n", " ")
