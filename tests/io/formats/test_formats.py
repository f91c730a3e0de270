import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
from games.helpers import THREE_GAMES, THREE_GAMES_CSV, join_notes, list_games
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from elogit import ElogitError, read_games

FRAME = pd.DataFrame(THREE_GAMES, columns=["a", "b", "score"])
CSV = THREE_GAMES_CSV.encode()


def build_workbook(**sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=1, startcol=1)
    return file.getvalue()


def build_zip(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


SERIALIZED = {
    "tabs": THREE_GAMES_CSV.replace(",", "\t"),
    "semicolons": "sep=;\n" + THREE_GAMES_CSV.replace(",", ";").replace(".", ","),
    "windows": THREE_GAMES_CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": THREE_GAMES_CSV.replace("\n", "\r"),
    "utf-16": THREE_GAMES_CSV.encode("utf-16"),
    "title": '"Club\nladder"\n\nHome,,Away\n' + THREE_GAMES_CSV + "  \n,,\n",
    "spaces": 'A , B , Score\n"Ann", "Bob", 1\nBob , Cy ,0.5\nCy, "Ann", 0',
    "trailing commas": THREE_GAMES_CSV.replace("\n", ",\n").replace("score,", "score"),
    "short rows": "a,b,score,note\nAnn,Bob,1\nBob,Cy,0.5,long\nCy,Ann,0\n",
    "no header": THREE_GAMES_CSV.partition("\n")[2],
    "arena": json.dumps(THREE_GAMES, indent=1),
    "json lines": FRAME.to_json(orient="records", lines=True) + "\n",
    "json nested": json.dumps({"players": [{"id": 1}], "games": FRAME.to_dict("records")}),
    "json lists": json.dumps(FRAME.to_dict("list")),
    **{
        f"json {orient}": FRAME.to_json(orient=orient)
        for orient in ("records", "columns", "split", "index")
    },
    "parquet": FRAME.assign(talk=[["hi"]] * 3).to_parquet(),
    "xlsx": build_workbook(about=pd.DataFrame({"Read me": ["Hello"]}), games=FRAME),
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zstd": pa.compress(CSV, "zstd", asbytes=True),
    "zip": build_zip(games=CSV, README="Hello"),
}


@pytest.mark.slow
@pytest.mark.parametrize("variant", SERIALIZED)
def test_format_is_detected_from_content(read_content, variant):
    assert list_games(read_content(SERIALIZED[variant], "games")) == THREE_GAMES


@pytest.mark.parametrize(
    "variant", ["arena", "parquet", "xlsx", "gzip", "bzip2", "xz", "zstd", "zip"]
)
def test_a_truncated_file_is_refused(read_content, variant):
    with pytest.raises(ElogitError, match="games"):
        read_content(SERIALIZED[variant][:-9], "games")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b,score\nA,B,1\nA,B,0,5\n", "row 3: there are 4 cells under 3"),
        ("a,b,score\nA,B,1\nA,B", "row 3: the file stops"),
        ('a,b,score,note\nA,B,1,"oops\nA,B,0,\nA,B,0,\n', "row 2: a quotation mark"),
        ('a,b,score\n"A,B,1\n"C",D,0\nA,B,1\n', "row 2.*quotation mark"),
        ('{"a":"A","b":"B","score":1}\n\n{"a":"A","b":"B","score":3}\n', "line 3.*3"),
        ('{"a":"A","b":"B","score":1}\n{"a":"A","b', "line 2.*invalid JSON"),
        ('[["A","B",1],["A","B"]]', "row 2.*not a list of 3 values"),
        ("[" * 100_000, "invalid JSON"),
        ("<!DOCTYPE html><p>Sign in", "web page"),
    ],
    ids=lambda text: text[:30],
)
def test_malformed_input_reports_its_cause(read_content, text, message):
    with pytest.raises(ElogitError, match=message):
        read_content(text, "games")


@pytest.mark.slow
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(sorted(SERIALIZED)), st.integers(0, 10_000), st.binary(max_size=3))
def test_corrupted_input_raises_only_elogit_errors(read_content, variant, offset, replacement):
    data = (
        SERIALIZED[variant]
        if isinstance(SERIALIZED[variant], bytes)
        else SERIALIZED[variant].encode()
    )
    offset %= len(data)
    try:
        games = read_content(data[:offset] + replacement + data[offset + 1 :], "games")
    except ElogitError:
        return
    assert 1 <= len(games) <= 3


def test_legacy_encodings(read_content):
    text = "home;away;score\nBayern München;1. FC Köln;1\nAtlético Madrid;Málaga;0\n"
    games = read_content(text.encode("cp1252"))
    assert list(games.players) == ["1. FC Köln", "Atlético Madrid", "Bayern München", "Málaga"]
    assert "encoding=" in join_notes(games)
    assert "Ørn" in read_content("a,b,score\nØrn,Bob,1\n".encode("cp1252")).players
    assert (
        "Łódź" in read_content("a,b,score\nŁódź,B,1\n".encode("cp1250"), encoding="cp1250").players
    )


def test_a_workbook_with_games_on_two_sheets_needs_a_choice(read_content):
    workbook = build_workbook(spring=FRAME[:1], autumn=FRAME)
    with pytest.raises(ElogitError, match="sheet="):
        read_content(workbook)
    assert list_games(read_content(workbook, sheet="autumn")) == THREE_GAMES


@pytest.mark.parametrize("cell", ["A1048576", "XFD1048576"])
def test_a_stray_cell_far_from_the_games_is_refused_before_loading(read_content, cell):
    row = f'<row r="1048576"><c r="{cell}" t="inlineStr"><is><t> </t></is></c></row></sheetData>'
    with zipfile.ZipFile(io.BytesIO(build_workbook(games=FRAME))) as workbook:
        members = {name: workbook.read(name) for name in workbook.namelist()}
    sheet = members["xl/worksheets/sheet1.xml"].replace(b"D5", b"XFD1048576", 1)
    assert (
        list_games(read_content(build_zip(**members | {"xl/worksheets/sheet1.xml": sheet})))
        == THREE_GAMES
    )
    members["xl/worksheets/sheet1.xml"] = sheet.replace(b"</sheetData>", row.encode())
    with pytest.raises(ElogitError, match="row 1,048,576"):
        read_content(build_zip(**members))


def test_only_the_arena_leaves_random_unrated(read_content):
    assert read_content('[["random", "A", 0.0]]', "results.json").unrated == ("random",)
    assert read_content('[["B", "A", 0.0]]', "results.json").unrated == ()
    assert read_content("white,black,score\nrandom,A,0\n").unrated == ()


@pytest.mark.slow
def test_several_files_may_differ_in_layout(tmp_path):
    files = {
        "new.csv": "date,home,away,FTR,neutral\n2020-01-03,Cy,Ann,A,yes\n2020-01-01,Ann,Bob,H,no\n",
        "old.jsonl": '{"date": "2020-01-02", "white": "Bob", "black": "Cy", "result": "draw"}',
        "fixtures.csv": "a,b,score\nAnn,Dee,\n",
        "undated.csv": THREE_GAMES_CSV,
    }
    paths = [tmp_path / name for name in files]
    for path in paths:
        path.write_text(files[path.name])
    games = read_games(paths[:3])
    assert list_games(games) == THREE_GAMES
    assert games.neutral.tolist() == [False, False, True]
    assert games.columns["date"].is_monotonic_increasing
    assert "fixtures.csv holds no games" in join_notes(games)
    assert "Only some" in read_games(paths).unordered
    with pytest.raises(ElogitError, match="twice"):
        read_games([paths[0], paths[0]])
    with pytest.raises(ElogitError, match=r"Did you mean 'new\.csv'"):
        read_games(tmp_path / "nwe.csv")


def test_a_file_past_the_limit_is_refused(read_content, monkeypatch):
    monkeypatch.setattr("elogit.io.formats.limits.MAX_FILE_BYTES", 1000)
    with pytest.raises(ElogitError, match="contains more than"):
        read_content(gzip.compress(CSV * 100))


@pytest.mark.slow
def test_a_small_csv_on_standard_input_imports_no_heavy_module():
    script = (
        "import sys; from elogit.cli.reading import Source; print(len(Source(['-'], {}).read()));"
        "print({'numba', 'fsspec', 'requests', 'scipy', 'rich'} & set(sys.modules))"
    )
    process = subprocess.run(
        [sys.executable, "-c", script], input=CSV, capture_output=True, check=True
    )
    assert process.stdout.split() == [b"3", b"set()"]
    assert b"Columns used" in process.stderr


# Games and players as statsmodels' Logit was given them, for the reference ratings.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "total", "players", "dated"),
    [
        ("international_football.csv", 49_520, 337, True),
        ("nfl_games.csv", 16_810, 123, True),
        ("llmfao_votes.csv", 8_931, 59, False),
        ("arena_hard_battles.jsonl", 2_136, 5, False),
        ("premier_league_2014.csv", 337, 20, True),
        ("baseball_1987.csv", 273, 7, False),
        ("goldfish_matches.pgn", 2_217, 9, True),
        ("world_rapid_tags_only.pgn", 605, 110, True),
        ("twic_extract.pgn", 232, 178, True),
    ],
)
def test_real_files_need_no_options(real_files, name, total, players, dated):
    games = read_games(real_files / name)
    assert (games.total, len(games.players), games.dated) == (total, players, dated)


# Counted with pandas from each file's own columns.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "total", "draws"),
    [
        ("fivethirtyeight/WNBA-stats/wnba-team-elo-ratings.csv", {}, 5_244, 0),
        ("Ninaad-Adhvaryu/test-cricket-elo/test_matches_1946_2024.csv", {}, 2_294, 715),
        ("shortlikeafox/ultimate_ufc_dataset/ufc-master.csv", {}, 7_174, 5),
        ("juanliong14/badminton_data_analysis/ws.csv", {"outcomes": {"0": "skip"}}, 2_933, 0),
    ],
)
def test_real_files_of_other_sports(real_files, name, options, total, draws):
    games = read_games(real_files / "census" / name, **options)
    assert (len(games), (games.score == 0.5).sum(), games.dated) == (total, draws, True)


def test_lists_of_games_in_one_object_are_chosen_or_joined(read_content):
    first, *others = ({"a": a, "b": b, "score": score} for a, b, score in THREE_GAMES)
    text = json.dumps({"groups": {"x7": first}, "knockout": others, "empty": {}})
    with pytest.raises(ElogitError, match="several tables: 'groups', 'knockout'"):
        read_content(text, "cup.json")
    assert list_games(read_content(text, "cup.json", sheet="groups")) == THREE_GAMES[:1]
    assert list_games(read_content(text, "cup.json", sheet="*")) == THREE_GAMES
