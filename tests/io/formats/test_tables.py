"""Sources are split into cells by structure alone."""

import json
from collections import namedtuple

import pandas as pd
import pyarrow as pa
import pytest
from games.helpers import THREE_GAMES, list_games
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import elogit
from elogit import ElogitError, read_games

FRAME = pd.DataFrame(THREE_GAMES, columns=["a", "b", "score"])


def list_cells(table):
    return [list(row) for row in zip(*table.columns.values(), strict=True)]


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.permutations(["home", "away", "winner", "score", "a", "b", "foo", "Heim", "x y"]),
    st.sampled_from(",;\t|"),
    st.sampled_from(["", "Club ladder\n\n", "Season{0}2024{0}Spring\n", "Home{0}{0}Away\n"]),
)
def test_column_names_do_not_affect_splitting(split_content, names, delimiter, title):
    rows = [["Li, B.", "Ann", "1"], ["Ann", "Bob", "0,5"], ["Bob", "Li, B.", "0"]]
    body = pd.DataFrame(rows, columns=names[:3]).to_csv(sep=delimiter, index=False)
    table = split_content(title.format(delimiter) + body)
    assert (list(table.columns), list_cells(table)) == (names[:3], rows)


@pytest.mark.parametrize(
    ("text", "has_header"),
    [
        ("winner,loser\nAnn,Bob\nBob,Cy\n", True),
        ("white,black,winner\nAnn,Bob,white\nBob,Ann,black\n", True),
        ("player,opponent,win\nAnn,Bob,win\nBob,Ann,loss\n", True),
        ("home,away,total,1,2\nAnn,Bob,3,1,2\nBob,Cy,4,2,2\n", True),
        ("a,b,score\nAnn,Bob,postponed\nCy,Dee,1\nEve,Fay,0\n", True),
        (",1,2,3\n1,0,4,5\n2,6,0,7\n3,8,9,0\n", True),
        ("Ann,Bob,1\nCy,Dee,0\n", False),
        ("Ann,Bob\nBob,Ann\n", False),
        ("Ann,Bob,Ann\nBob,Cy,draw\nCy,Ann,Ann\n", False),
        ("1,Ann,Bob,NA\n2,Ann,Cy,1\n3,Cy,Bob,0\n", False),
    ],
)
def test_header_detection(split_content, text, has_header):
    table = split_content(text)
    assert (table.has_header, len(table)) == (has_header, text.count("\n") - has_header)


def test_named_columns_locate_an_ambiguous_header(split_content):
    table = split_content("Club ladder,Spring\nwon,lost\nAnn,Bob\n", column_names=("won", "lost"))
    assert list_cells(table) == [["Ann", "Bob"]]


def test_aligned_whitespace_separated_columns(split_content):
    table = split_content('  ash     2 "Old  Oak" 0 \n  birch  12 cedar     1\n')
    assert list(table.columns) == ["1", "2", "3", "4"]
    assert list_cells(table) == [["ash", "2", "Old  Oak", "0"], ["birch", "12", "cedar", "1"]]


def test_ragged_rows_beyond_the_sample(split_content):
    text = "a,b,score,note\n" + "A,B,1,x\n" * 300 + "A,B,0\n\nA,B,1,y,,\n"
    table = split_content(text)
    assert list_cells(table)[-3:] == [["A", "B", "0", ""], [""] * 4, ["A", "B", "1", "y"]]
    assert table.notes == (
        "Took the missing cells of 1 short row to be empty (the first is row 302).",
    )
    with pytest.raises(ElogitError, match="row 305: there are 5 cells under 4"):
        split_content(text + "A,B,1,y,z\n")


def test_spaces_before_quotes_are_dropped_only_outside_quotes(split_content):
    table = split_content('a, b, n\n"x, ""y""", "Li, B.", 1\n')
    assert list_cells(table) == [['x, "y"', "Li, B.", "1"]]


@pytest.mark.parametrize("serialize", [json.dumps, lambda rows: "\n".join(map(json.dumps, rows))])
def test_wrapped_json_objects_are_read_with_or_without_the_wrapper(read_content, serialize):
    text = serialize([{"bout": row} for row in FRAME.to_dict("records")])
    assert list_games(read_content(text)) == THREE_GAMES
    games = read_content(text, players=["bout.a", "bout.b"], result="bout.score")
    assert list_games(games) == THREE_GAMES


def test_arrays_at_one_json_path_are_joined(split_content):
    events = [
        {"name": "x", "pairs": [["A", "B"], ["B", "A"]]},
        {"name": "y", "pairs": [["A", "C"]]},
    ]
    table = split_content(json.dumps({"year": 1, "events": events}))
    assert (table.sheet, table.has_header, table.format) == ("events.pairs", False, "json_arrays")
    assert list_cells(table) == [["A", "B"], ["B", "A"], ["A", "C"]]


class ArrowStream:
    """Exports what Polars does: string views, and categories with unsigned indices."""

    def __arrow_c_stream__(self, requested_schema=None):
        names_a, names_b = (pa.array(FRAME[side].tolist(), pa.string_view()) for side in "ab")
        categories = pa.DictionaryArray.from_arrays(pa.array(range(3), pa.uint32()), names_b)
        table = pa.table({"a": names_a, "b": categories, "score": FRAME["score"]})
        table = table.append_column("tags", pa.array([["x"]] * 3, pa.large_list(pa.string_view())))
        return table.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize(
    "source",
    [
        THREE_GAMES,
        tuple(THREE_GAMES),
        [["a", "b", "score"], *map(list, THREE_GAMES)],
        [namedtuple("Game", "a b score")(*game) for game in THREE_GAMES],
        FRAME.to_dict("records"),
        [THREE_GAMES[:1], FRAME[1:].to_dict("records")],
        pa.Table.from_pandas(FRAME),
        pa.RecordBatch.from_pandas(FRAME),
        ArrowStream(),
    ],
    ids=lambda source: type(source).__name__,
)
def test_in_memory_tables_work_as_a_dataframe_does(source):
    assert list_games(read_games(source)) == THREE_GAMES
    pd.testing.assert_frame_equal(elogit.cross_table(source), elogit.cross_table(FRAME))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([("A", "B", 1), ("A", "B")], "row 1: .* is not a list of 3 values"),
        ([{"a": "A"}, ("A", "B")], "row 1: .* is not an object"),
        ({"A", "B"}, "not from set"),
        (pa.chunked_array([[1]]), "Cannot read the ChunkedArray as a table"),
    ],
)
def test_invalid_in_memory_sources(source, message):
    with pytest.raises(ElogitError, match=message):
        read_games(source)
