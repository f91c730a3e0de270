"""`save_run` and `load_run`."""

import datetime as dt
import json
import os
import zipfile
from dataclasses import fields
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models.samples import METHOD_CASES, simulate_league
from models.storage.generate_legacy_pickles import build_frame
from models.storage.summary import summarize_run

from elogit import Games, Run, elo, fit, load_run, read_games, save_run
from elogit.errors import InvalidDataError, InvalidParameterError, OutputError, SourceError
from elogit.models.registry import METHODS

FRAME = build_frame(60)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "club.run"


def round_trip(run, path):
    save_run(run, path)
    return load_run(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *METHOD_CASES,
        ("dynamic_regression", {"features": ["rest"], "advantage": 0}),
        ("glicko", {"start": {"Ash": 1700, "Fir": 1200}, "spread": {"Elm": 50}}),
        ("fide", {"floor": 1490, "played": {"Oak": 40}}),
        ("decayed", {"half_life": np.inf}),
        ("kalman", {"advantage": True}),
    ],
    ids=str,
)
def test_a_loaded_run_equals_the_saved_one_and_extends_alike(name, settings, path):
    run = METHODS[name].run(FRAME[:40], **settings)
    loaded = round_trip(run, path)
    assert summarize_run(loaded) == summarize_run(run)
    assert summarize_run(loaded.extend(FRAME[40:])) == summarize_run(run.extend(FRAME[40:]))


@pytest.mark.slow
def test_a_run_from_a_history_stays_one_even_if_named_after_a_method(path):
    run = Run.from_history(FRAME, elo(FRAME, k=7).after(), start=1400, advantage=9, method="elo")
    assert summarize_run(round_trip(run, path)) == summarize_run(run)


def test_every_field_of_the_games_keeps_its_type_and_value(path):
    games = read_games(FRAME.assign(neutral=FRAME["rest"] > 1, weight=2), weight="weight")
    loaded = round_trip(elo(games), path).games
    for name in (field.name for field in fields(Games) if field.name != "columns"):
        actual, expected = getattr(loaded, name), getattr(games, name)
        assert type(actual) is type(expected), name
        if isinstance(expected, pd.DataFrame | pd.Index):
            assert actual.equals(expected), name
        else:
            np.testing.assert_equal(actual, expected, name)


@pytest.mark.slow
@pytest.mark.parametrize(
    "cells",
    [
        pd.Series([1, "x", None], dtype=object),
        pd.Series([Decimal("1.10"), b"\xff", pd.NA]),
        pd.Series([pd.Timestamp("2020-01-01 12:00", tz="UTC"), dt.time(1, 2), np.inf]),
        pd.Series([dt.date(2020, 1, day) for day in (1, 2, 3)]),
        pd.Series(["a", "b", "c"], dtype=object),
        pd.Series([2**70, 1, 2]),
        pd.Series([1, None, 3], dtype="Int8"),
        pd.Series(pd.cut([1, 2, 3], 2)),
        pd.Series(pd.date_range("2020", periods=3, unit="s", tz="Asia/Tokyo")),
        pd.Series(pd.period_range("2020", periods=3, freq="M")),
        pd.Series(pd.arrays.SparseArray([0, 0, 1])),
    ],
    ids=lambda cells: str(cells.dtype),
)
def test_a_source_column_keeps_its_type(cells, path):
    labels = pd.MultiIndex.from_arrays([["x", "x", "y"], [1, 2, 1]])
    run = elo(FRAME[:3].assign(extra=cells).set_axis(labels))
    loaded = round_trip(run, path).games
    pd.testing.assert_series_equal(loaded.columns["extra"], run.games.columns["extra"])
    pd.testing.assert_index_equal(loaded.source_index, labels)


def test_the_file_is_smaller_than_the_games_as_csv(path):
    frame = simulate_league(20_000, 200, has_optional_columns=False).to_frame()
    save_run(elo(frame), path)
    assert path.stat().st_size < 0.75 * len(frame.to_csv(index=False))


@pytest.mark.slow
def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(path, monkeypatch):
    def fail_to_sync(_):
        raise OSError(28, "No space left on device")

    save_run(elo(FRAME, k=7), path)
    monkeypatch.setattr(os, "fsync", fail_to_sync)
    with pytest.raises(OutputError, match="No space left"):
        save_run(elo(FRAME, k=8), path)
    assert load_run(path).settings["k"] == 7
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits.")
def test_replacing_a_file_keeps_its_permissions(path):
    path.touch(0o600)
    save_run(elo(FRAME), path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_file_of_format_version_1_opens():
    run = load_run(Path(__file__).with_name("version_1.run"))
    assert (run.method, run.settings["period"], len(run.games.fixtures)) == ("glicko", 7, 2)
    assert run.ratings[["Ash", "Érable", "Fir"]].tolist() == pytest.approx(
        [1562.917, 1407.153, 1200]
    )
    assert run.games.schema.players == ("home", "away")
    assert run.extend(FRAME[30:]).advantage != pytest.approx(run.advantage)  # It is refitted.


def test_a_later_format_version_asks_for_an_upgrade(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("run.json", json.dumps({"format": "elogit-run", "version": 99}))
    with pytest.raises(InvalidDataError, match=r"version 99.*Upgrade"):
        load_run(path)


def test_a_damaged_file_raises_or_loads_unchanged(path):
    run = elo(FRAME)
    save_run(run, path)
    data, error_count = path.read_bytes(), 0
    for index in np.random.default_rng(0).integers(len(data), size=25):
        path.write_bytes(data[:index] + bytes([data[index] ^ 0xFF]) + data[index + 1 :])
        try:
            assert summarize_run(load_run(path)) == summarize_run(run)
        except InvalidDataError:
            error_count += 1
    assert error_count > 15


@pytest.mark.parametrize("data", [b"", b"a,b,score\nA,B,1\n", b"PK\x03\x04", b"{}"])
def test_another_kind_of_file_is_rejected(data, path):
    path.write_bytes(data)
    with pytest.raises(InvalidDataError, match=r"club\.run.*not a stored run"):
        load_run(path)


def test_bad_arguments_name_their_cause(path):
    with pytest.raises(SourceError, match=r"club\.run"):
        load_run(path)
    with pytest.raises(OutputError, match=r"club\.run"):
        save_run(elo(FRAME), path / "missing")
    with pytest.raises(InvalidParameterError, match="not Fit"):
        save_run(fit(FRAME), path)
