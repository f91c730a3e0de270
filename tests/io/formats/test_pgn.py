import gzip
import io

import chess.pgn
import pytest
from games.helpers import join_notes, list_games
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from elogit import ElogitError

SCORES = {"1-0": 1.0, "1/2-1/2": 0.5, "0-1": 0.0}
property_settings = settings(
    max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def format_game(white="A", black="B", result="1-0", moves="1. e4 e5", **tags):
    tags = {"Event": "?", **tags, "White": white, "Black": black, "Result": result}
    tag_section = "".join(f'[{name} "{value}"]\n' for name, value in tags.items())
    return f"{tag_section}\n{moves} {result}\n\n" if moves else tag_section


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("elogit.io.formats.pgn.BLOCK_BYTES", 37)


escaped_values = st.text('ab"\\[]{};%é♞', max_size=12).map(
    lambda text: text.replace("\\", "\\\\").replace('"', '\\"')
)
comment_fragments = st.sampled_from(
    ['\n[White "Fake"]\n', '\n\n[Event "x"]', "[%clk 0:01]", ";", "\n%", '"', "0-1"]
)
movetext = st.lists(
    st.one_of(
        st.sampled_from(
            ["1. e4", "(1. d4)", "$1", '; { [Black "x"]\n1.', '1.\n% { [Black "x"]\n1.']
        ),
        st.lists(comment_fragments, max_size=3).map(lambda parts: "{" + "".join(parts) + "}"),
    ),
    min_size=1,
    max_size=5,
).map(lambda parts: "1. " + " ".join(parts))
game_texts = st.builds(
    format_game,
    escaped_values.map("W{}".format),
    escaped_values.map("B{}".format),
    st.sampled_from([*SCORES, "*"]),
    movetext,
    Opening=escaped_values,
)


@pytest.mark.slow
@property_settings
@given(st.lists(game_texts, max_size=5), st.sampled_from(["\n", "\r\n"]))
@pytest.mark.usefixtures("small_blocks")
def test_tags_agree_with_python_chess(read_content, texts, line_end):
    text = "".join([format_game(Opening="x"), *texts])
    file = io.StringIO(text)
    reference_headers = iter(lambda: chess.pgn.read_headers(file), None)
    finished = [tags for tags in reference_headers if tags["Result"] != "*"]
    games = read_content(text.replace("\n", line_end), "games.pgn")
    assert list_games(games) == [(t["White"], t["Black"], SCORES[t["Result"]]) for t in finished]
    assert games.columns["Opening"].tolist() == [tags["Opening"] for tags in finished]


@pytest.mark.slow
@property_settings
@given(
    st.lists(
        st.sampled_from(
            [*(bytes([c]) for c in b'[]{}";%\\\n\r \0\xff'), b'[White "', format_game().encode()]
        )
    )
)
@pytest.mark.usefixtures("small_blocks")
def test_arbitrary_bytes_give_games_or_an_elogit_error(read_content, fragments):
    try:
        games = read_content(b"".join(fragments), "games.pgn")
    except ElogitError:
        return
    assert len(games) <= fragments.count(format_game().encode())


TWO_GAMES = format_game("Réti") + format_game("C", "D", "0-1")


@pytest.mark.parametrize(
    "content",
    [
        format_game("Réti", moves="") + format_game("C", "D", "0-1", moves=""),
        TWO_GAMES.replace("\n", " "),
        TWO_GAMES.replace("\n", "\r"),
        TWO_GAMES.replace(
            '[Event "?"]', '[ Event  "The "Open"" ]\n[Site "C:\\"]\n[Note "1"]\n[Note "2"]'
        ),
        TWO_GAMES.encode("latin-1"),
        TWO_GAMES.encode("utf-8-sig"),
        TWO_GAMES.encode("utf-16"),
        gzip.compress(TWO_GAMES.encode(), mtime=0),
    ],
    ids=["no moves", "one line", "CR", "sloppy", "latin-1", "BOM", "utf-16", "gzip"],
)
def test_nonstandard_pgn_variants(read_content, content):
    assert list_games(read_content(content, "games")) == [("Réti", "B", 1.0), ("C", "D", 0.0)]


def test_unfinished_games_and_unknown_players_are_counted(read_content):
    games = read_content(
        format_game() + format_game(result="*") + format_game(result="0-0") + format_game("?"),
        "games.pgn",
    )
    assert list_games(games) == [("A", "B", 1.0)]
    assert "1 game with no result (game 2)" in join_notes(games)
    assert "1 game called off, void or skipped (game 3)" in join_notes(games)
    assert "1 game with an unknown player" in join_notes(games)


def test_partial_dates(read_content):
    dates = "1971.??.??", "????.??.??", "1971.02.??", "1971.02.03"
    games = read_content("".join(format_game(Date=date) for date in dates), "games.pgn")
    assert games.time.tolist() == [365, 365, 396, 398]
    assert read_content(format_game(Date="????.??.??"), "games.pgn").time is None


def test_utc_times_order_an_export(read_content):
    times = {"C": "12:00:00", "A": "09:00:00"}
    text = "".join(
        format_game(name, UTCDate="2020.01.01", UTCTime=time) for name, time in times.items()
    )
    assert [row[0] for row in list_games(read_content(text, "games.pgn"))] == ["A", "C"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_game() + '[Event "?"]\n[White "A', "game 2: a tag is malformed"),
        (format_game() + "[Eve", "game 2: a tag is malformed"),
        (format_game(moves="1. e4 {oops") + format_game(), "game 1: a comment"),
        (format_game(moves="1. e4 {oops") + format_game(moves="1. e4 {fine}"), "game 1: a comment"),
        (
            format_game(moves="1. e4 {oops") + format_game(moves="1. e4 :-}") + format_game(),
            "game 1: a comment",
        ),
        (format_game() + format_game(result="won?"), "game 2: column 'Result'.*'won"),
        ("1. e4 e5 1-0", "no games"),
    ],
)
def test_malformed_pgn_reports_its_cause(read_content, text, message):
    with pytest.raises(ElogitError, match=message):
        read_content(text, "games.pgn")


@pytest.mark.usefixtures("small_blocks")
def test_a_long_file_reports_progress(read_content):
    calls = []
    read_content(format_game() * 100, "games.pgn", progress=lambda *call: calls.append(call))
    (first, total), *_, (last, _) = calls
    assert 0 < first < last <= total == len(format_game()) * 100


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.usefixtures("small_blocks")
def test_a_tag_may_span_lines(split_content, line_end):
    text = '[Event "A long\n  name"]\n[\nWhite\n"Li,\nB."\n]\n[Black\n\n"B"]\n\n1. e4 1-0\n\n' * 3
    table = split_content(text.replace("\n", line_end), "games.pgn")
    for name, expected in {"Event": "A long name", "White": "Li, B.", "Black": "B"}.items():
        assert table.columns[name].tolist() == [expected] * 3


@pytest.mark.parametrize("tag", ['[White "A]\n1. e4 {"x"]}', '[White "A\n[Black "B"]'])
def test_an_unclosed_value_does_not_include_later_tags(split_content, tag):
    with pytest.raises(ElogitError, match="game 1: a tag is malformed"):
        split_content(f'[Event "?"]\n{tag}\n' + format_game(), "games.pgn")


def test_an_assumed_encoding_is_reported_as_for_csv(split_content):
    expected = split_content("a,b,score\nRéti,B,1\n".encode("cp1252")).notes
    assert split_content(TWO_GAMES.encode("cp1252")).notes == expected != ()
    assert split_content(TWO_GAMES).notes == ()
    assert split_content(TWO_GAMES.encode("cp1252"), encoding="cp1252").notes == ()
