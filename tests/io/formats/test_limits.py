import bz2
import gzip
import io
import json
import lzma
import random
import zipfile
from functools import partial

import pandas as pd
import pyarrow as pa
import pytest

from elogit import ElogitError, read_games
from elogit.games.names import MAX_NAME_LENGTH
from elogit.io.formats import limits


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", 2 << 20)
    monkeypatch.setattr(limits, "MAX_COLUMNS", 100)


def compress_zip(content, name="games.csv", **other_members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for member, data in ({name: content} | other_members).items():
            archive.writestr(member, data)
    return file.getvalue()


COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": partial(lzma.compress, preset=0),
    "zstd": partial(pa.compress, codec="zstd", asbytes=True),
    "zip": compress_zip,
    "gzip in zip": lambda content: compress_zip(gzip.compress(content)),
    "xlsx": partial(compress_zip, name="xl/sharedStrings.xml", **{"[Content_Types].xml": ""}),
}


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_a_decompression_bomb_is_refused(split_content, compression):
    with pytest.raises(ElogitError, match="expands to more than 200 times"):
        split_content(COMPRESSORS[compression](b"a" * (4 << 20)))


@pytest.mark.slow
def test_incompressible_padding_does_not_pay_for_a_bomb(split_content):
    padding = random.Random(0).randbytes(1 << 20)
    with pytest.raises(ElogitError, match="expands to more than"):
        split_content(gzip.compress(padding + bytes(16 << 20)))


@pytest.mark.slow
def test_an_ordinary_file_may_exceed_the_allowance(split_content):
    rows = "".join(f"player {row % 97},player {row % 89},{row}\n" for row in range(150_000))
    assert len(split_content(gzip.compress(rows.encode(), 1))) == 150_000


@pytest.mark.slow
@pytest.mark.parametrize("value", [7, "x" * 10_000], ids=["run-length", "dictionary"])
def test_parquet_encodings_count_as_compression(split_content, value):
    frame = pd.DataFrame({"a": pd.Series([value]).repeat(4_000_000 if value == 7 else 1000)})
    with pytest.raises(ElogitError, match="expands to more than"):
        split_content(frame.to_parquet(index=False))


@pytest.mark.parametrize("method", ["to_csv", "to_json", "to_parquet", "to_excel", None])
def test_too_many_columns(write_file, method):
    source = pd.DataFrame([range(101)], columns=[f"c{index}" for index in range(101)])
    if method:
        getattr(source, method)(file := io.BytesIO())
        source = write_file(file.getvalue())
    with pytest.raises(ElogitError, match="more than 100 columns"):
        read_games(source)


@pytest.mark.parametrize(
    "content",
    [
        ",".join(f"c{index}" for index in range(100)) + "\nx" * 10_000,
        json.dumps([dict.fromkeys(map(str, range(100)), 1), *[{}] * 100_000], separators=",:"),
    ],
    ids=["csv", "json"],
)
def test_a_mostly_empty_table_is_refused(split_content, content):
    with pytest.raises(ElogitError, match="mostly empty"):
        split_content(content)


def test_repeated_cells_of_an_opendocument_sheet_are_counted(split_content):
    content = (
        '<table:table><table:table-row table:number-rows-repeated="50000">'
        '<table:table-cell office:value="1" table:number-columns-repeated="90"/>'
    )
    with pytest.raises(ElogitError, match="row 50,000 and column 90"):
        split_content(compress_zip(content, "content.xml", **{"META-INF/manifest.xml": ""}))


def test_name_length():
    assert len(read_games([("é" * MAX_NAME_LENGTH, "B", 1)])) == 1
    with pytest.raises(ElogitError, match="1,001 characters") as caught:
        read_games([("é" * (MAX_NAME_LENGTH + 1), "B", 1)])
    assert len(str(caught.value)) < 300
