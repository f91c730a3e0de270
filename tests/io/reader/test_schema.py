"""The schema, the reader's two invariants, and the doubts that stop a read."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from games.helpers import join_notes, list_games

from elogit import ElogitError, Schema, infer_schema, read_fixtures, read_games
from elogit.cli.app import app

GOALS = "home,away,home_goals,away_goals"
# Each layout's columns, with the cells from which its rows are drawn.
LAYOUTS = [
    {"result": ["1", "0", "0", "-1", "0.5", ""]},
    {"result": ["V", "D", "N", "W", "L", "X", "2"]},
    {"winner": ["1", "2", "0", "draw", "home", ""]},
    {"score": ["1-0", "0-0", "2-1", "1/2", "W/O"], "weight": ["30", "40", "50", "50"]},
    {"home_goals": ["0", "0", "1", "-1"], "away_goals": ["0", "2"], "home_win": ["0", "0", "1"]},
    {"home_goals": ["0", "0", "1"], "away_goals": ["0"], "winner": ["", "", "home"]},
    {"home_goals": ["0", "3"], "away_goals": ["0", "1"], "status": ["FT", "FT", "Postponed"]},
    {"result": ["1", "0"], "margin": ["3", "7"], "count": ["1", "1", "2"]},
    {"home_result": ["win", "win", "DQ", "agreed"], "away_result": ["resigned", "agreed"]},
]


def sample_table(layout, rng, row_count=6):
    columns = {"home": ["Ash", "Birch", "ash"], "away": ["Cedar", "Dale"], **layout}
    return pd.DataFrame({name: rng.choice(cells, row_count) for name, cells in columns.items()})


def read_by_row(table):
    """Return each source row's game, or None if the table is refused."""
    try:
        games = read_games(table)
    except ElogitError:
        return None
    defaults = {"margin": np.nan, "count": 1, "weight": 1.0, "neutral": False}
    frame = games.to_frame().set_axis(games.source_rows)
    return frame.assign(**{name: frame.get(name, value) for name, value in defaults.items()})


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: ",".join(layout))
def test_appending_rows_never_changes_earlier_rows(layout):
    rng, comparison_count = np.random.default_rng(0), 0
    for _ in range(6):
        table = sample_table(layout, rng)
        readings = [(size, read_by_row(table[:size])) for size in range(1, len(table) + 1)]
        readings = [(size, frame) for size, frame in readings if frame is not None]
        for (size, earlier), (_, later) in zip(readings, readings[1:], strict=False):  # noqa: RUF007
            pd.testing.assert_frame_equal(earlier, later[later.index < size], check_like=True)
            comparison_count += 1
    assert comparison_count


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_an_unrelated_column_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    table = sample_table({"home_goals": ["1", "2", "4"], "away_goals": ["0", "2"]}, rng)
    expected = read_by_row(table)
    values = [
        [2400, 3600, 0],
        ["timed", "live", "void"],
        [True, False],
        [0.2, 1.0],
        ["Ash", "Dale"],
    ]
    for header in ("frequency", "method", "mode", "n", "note", "attendance", "referee", "x"):
        position, cells = rng.integers(table.shape[1] + 1), values[rng.integers(len(values))]
        extended = table.copy()
        extended.insert(position, header, rng.choice(cells, len(table)))
        pd.testing.assert_frame_equal(read_by_row(extended), expected)


@pytest.mark.parametrize("scale", [1, 100, 0.5])
def test_the_unit_of_goals_does_not_matter(scale):
    goals = np.random.default_rng(0).poisson(1.3, (100, 2))
    table = pd.DataFrame(goals * scale, columns=["home_goals", "away_goals"])
    games = read_games(table.assign(home="A", away="B"))
    np.testing.assert_array_equal(games.margin, scale * (goals[:, 0] - goals[:, 1]))


def test_a_schema_survives_toml_and_pickle(read_content):
    text = 'date;home;away;result;tier\n31/01/2020;Zoë "Z";B;x\x7f;1\n'
    options = {"outcomes": {"x\x7f": 0.25}, "rename": {'Zoë "Z"': "A"}, "where": "tier=1"}
    schema = read_content(text, **options).schema
    assert Schema.from_toml(schema.to_toml()) == schema == pickle.loads(pickle.dumps(schema))
    assert list_games(read_content(text, schema=schema)) == [("A", "B", 0.25)]


def test_nothing_is_inferred_under_a_schema(read_content):
    schema = read_content("date,a,b,score\n31/01/2020,A,B,1\n").schema
    games = read_content("date,a,b,score,count\n01/02/2020,A,B,1,9\n", schema=schema)
    assert (games.total, games.time.tolist()) == (1, [18293])
    with pytest.raises(ElogitError, match="no column 'score'"):
        read_content("date,a,b,result\n01/02/2020,A,B,1\n", schema=schema)
    with pytest.raises(ElogitError, match="--result cannot be combined with --schema"):
        read_content("a,b,x\nA,B,1\n", schema=schema, result="x")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("players = ", "not valid TOML"),
        ("sides = 'home'", "needs 'players'"),
        ("players = ['a', 'b']\nwieght = 'w'", "Did you mean 'weight'"),
        ("players = ['a', 'b']\noutcomes = [{kind = 'goals', columns = ['x']}]", "2 in number"),
    ],
)
def test_an_invalid_schema_names_the_cause(text, message):
    with pytest.raises(ElogitError, match=message):
        Schema.from_toml(text)


def test_inspect_prints_a_schema_that_other_commands_accept(tmp_path):
    (path := tmp_path / "games.csv").write_text("x,y,z\nA,B,1\nB,A,0.5\nA,B,\n")
    arguments = ["inspect", str(path), "--players", "x", "y", "--result", "z"]
    output = CliRunner().invoke(app, arguments).stdout
    assert output.startswith("# Used 2 of 3 rows, and dropped 1")
    assert Schema.from_toml(output) == infer_schema(path, players=["x", "y"], result="z")
    (schema_path := tmp_path / "schema.toml").write_text(output)
    arguments = ["inspect", str(path), "--schema", str(schema_path)]
    assert CliRunner().invoke(app, arguments).stdout == output


@pytest.mark.parametrize(
    ("header", "named_sides"),
    [
        ("player1,player2,score,x", False),
        ("white,black,score,x", True),
        ("a,b,score,neutral", True),
    ],
)
def test_listing_order_is_a_side_only_if_the_source_says_so(read_content, header, named_sides):
    assert read_content(f"{header}\nA,B,1,0\n").has_sides == named_sides


@pytest.mark.slow
def test_fixtures_use_the_date_order_of_the_games_and_their_own_venues(read_content):
    text = "date,home,away,score,round\n31/01/2026,A,B,1,Final\n"
    schema = read_content(text, neutral="round=Final").schema
    table = pd.DataFrame({"date": "06/09/2026", "home": "A", "away": "B", "neutral": [1, 0, 0]})
    fixtures = read_fixtures(table.assign(round=["1", "Final", "2"]), schema=schema)
    assert fixtures["date"].tolist() == [pd.Timestamp("2026-09-06")] * 3
    assert fixtures["neutral"].tolist() == [True, True, False]
    with pytest.raises(ElogitError, match="--date-order dmy or --date-order mdy"):
        read_fixtures(table)


def build_league(days):
    return pd.DataFrame(
        {"date": f"2020-01-{day:02}", "home": f"T{day % 3}", "away": "U", "score": f"{day}-2"}
        for day in days
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        build_league(np.repeat(range(1, 9), 2)),
        [build_league(range(1, 6)), build_league(range(4, 9))],
        build_league([*range(1, 7), *range(4, 9)]),
    ],
    ids=["doubled", "two exports", "concatenated exports"],
)
def test_repeated_games_stop_the_read(source):
    with pytest.raises(ElogitError, match="Try --duplicates drop or --duplicates keep"):
        read_games(source)
    assert list_games(read_games(source, duplicates="drop")) == list_games(
        read_games(build_league(range(1, 9)))
    )


def test_a_rematch_on_one_day_is_ordinary():
    assert len(read_games(build_league([1, 2, 2, 3]))) == 4


@pytest.mark.slow
def test_a_lone_late_date_stops_the_read_but_an_old_game_does_not():
    table = build_league(range(1, 6))
    assert len(read_games(table.replace("2020-01-01", "1620-01-01"))) == 5
    table = table.replace("2020-01-02", "2062-01-02")
    with pytest.raises(ElogitError, match=r"row 1: column 'date' holds '2062-01-02'.*--max-gap 42"):
        read_games(table)
    assert len(read_games(table, max_gap=42)) == 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lines", "suggestion"),
    [
        (["a,b,score,end", *(f"A,B,1,202{y}-01-01" for y in "513")], "--date end or --ignore end"),
        ([GOALS + ",x", "A,B,2,0,Final", "A,B,0,0,Postponed"], "--status x or --ignore x"),
        ([GOALS, *["A,B,2,1"] * 10, *["A,B,0,0"] * 9], "--outcome 0-0=unplayed or"),
        ([GOALS, *["A,B,90,81"] * 9, "A,B,0,0", "A,B,88,89"], "--outcome 0-0=unplayed or"),
        (["p1,p2,winner", "X,Y,B", "X,Y,W"], "--outcome b=win --outcome w=loss or"),
        (["a,b,result", "A,B,1", "A,B,0", "A,B,-1"], "--outcome 0=draw --outcome -1=loss"),
        (["2025-01-10,Ash,Elm,3/1", "2025-01-17,Elm,Ash,1/2"], r"--players 2 3 --result 4\.$"),
    ],
)
def test_real_doubt_names_the_options_that_settle_it(read_content, lines, suggestion):
    with pytest.raises(ElogitError, match=suggestion):
        read_content("\n".join(lines))


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["race,driver,position", "1,A,1", "1,B,2", "1,C,3"], "more than two sides"),
        (["a,b,first,second", "X,Y,X,X", "Y,Z,Z,Y", "Z,X,X,Z"], "disagree|several"),
        (["us,them,won,date", "A,B,1,2020-01-01", "B,A,0,soon"], "fails.*holds 'soon'"),
    ],
)
def test_nothing_is_suggested_unless_it_reads_the_whole_file(read_content, lines, cause):
    with pytest.raises(ElogitError, match=cause) as caught:
        read_content("\n".join(lines).replace("first,second", "judge,jury"))
    assert "Try" not in str(caught.value)


@pytest.mark.parametrize(
    "lines",
    [
        ["winner,loser,score", "A,B,6-4 1-0 DEF", "A,B,DEF"],
        ["a,b,a_result,b_result", "A,B,win,lose", "A,B,win,DQ", "A,B,DQ,DQ"],
        ["a,b,a_score,b_score,winner", "A,B,2,0,A", "A,B,0,-1,A"],
        ["a,b,result,status", "A,B,1,FT", "A,B,1,Disqualified"],
    ],
)
def test_forfeits_and_disqualifications_are_dropped_in_every_layout(read_content, lines):
    assert list_games(read_content("\n".join(lines))) == [("A", "B", 1)]


@pytest.mark.parametrize(
    "lines",
    [
        ["p1,p2,set1,set2,set3", "A,B,6-2,3-6,4-6", "A,B,6-0,6-2,"],
        [
            "p1,p2,p1_set1,p2_set1,p1_set2,p2_set2,p1_set3,p2_set3",
            "A,B,6,2,3,6,4,6",
            "A,B,6,0,6,2,,",
        ],
    ],
)
def test_sets_in_columns(read_content, lines):
    games = read_content("\n".join(lines))
    assert (games.score.tolist(), games.margin.tolist()) == ([0, 1], [-1, 10])


def test_pgn_drops_unknown_players_and_falls_back_to_the_local_date(read_content):
    tags = '[White "{}"]\n[Black "B"]\n[Result "1-0"]\n[Date "{}"]\n[UTCDate "{}"]\n\n1-0\n'
    text = tags.format("A", "2024.05.01", "2024.05.02") + tags.format("NN", "2024.05.01", "?")
    games = read_content(text + tags.format("C", "2022.02.01", "????.??.??"), "games.pgn")
    assert games.to_frame()["date"].astype(str).tolist() == ["2022-02-01", "2024-05-02"]
    assert "1 game with an unknown player" in join_notes(games)


def test_a_team_with_two_spellings_does_not_count_twice():
    rows = []
    for day, (home, away) in enumerate(itertools.permutations(["Ash", "Elm", "Oak United"], 2), 1):
        rows += [(day, home, away, "home", day, 2), (day, away, home, "away", 2, day)]
    table = pd.DataFrame(rows, columns=["date", "team", "opponent", "venue", "gf", "ga"])
    table["date"] = "2020-01-0" + table["date"].astype(str)
    abbreviated = table.replace({"opponent": {"Oak United": "Oak Utd"}})
    with pytest.raises(ElogitError, match=r"count twice\. Try --rename 'Oak Utd=Oak United'"):
        read_games(abbreviated)
    games = read_games(abbreviated, rename={"Oak Utd": "Oak United"})
    assert (len(games), list_games(games)) == (6, list_games(read_games(table)))


def test_appended_rows_cannot_merge_namesakes_silently(read_content):
    text = "home,away,home_id,away_id,score\nA,B,1,2,1\nA,B,3,2,0\n"
    assert len(read_content(text).players) == 3
    with pytest.raises(ElogitError, match="Try --ignore home_id or --players home_id away_id"):
        read_content(text + "A,B,1,4,1\n")


@pytest.mark.parametrize(
    ("lines", "suggestion"),
    [
        (
            ["home,home_td,home_cas,away,away_td,away_cas", "A,1,0,B,2,5", "B,3,2,A,0,4"],
            "--goals home_td away_td or --goals home_cas away_cas.",
        ),
        (["model_a,model_b,human", "X,Y,a", "Y,Z,b", "Z,X,tie"], "--result human."),
    ],
)
def test_suggestions_use_the_affixes_of_the_sides(read_content, lines, suggestion):
    with pytest.raises(ElogitError) as caught:
        read_content("\n".join(lines))
    assert str(caught.value).endswith(f"Try {suggestion}")


def test_mostly_blank_columns_are_not_suggested_as_players(read_content):
    lines = ["id,us,them,result", "1,Red,Tan,1", "2,Tan,Red,0", *(f"{k},,,1" for k in range(3, 9))]
    with pytest.raises(ElogitError, match="No two columns share names"):
        read_content("\n".join(lines))


@pytest.mark.slow
def test_appended_invalid_scores_cannot_remove_earlier_margins(read_content):
    text = "home,away,result,score\nA,B,H,3-1\n"
    assert read_content(text).margin.tolist() == [2]
    with pytest.raises(ElogitError, match="row 3: column 'score' holds 'unclear'"):
        read_content(text + "A,B,H,unclear\n" * 2)
