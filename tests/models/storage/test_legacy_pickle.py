"""Runs that elogit 0.2.0 pickled open whole, and other pickles do not open."""

import json
import os
import pickle
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from models.samples import simulate_league
from models.storage.summary import summarize_run

from elogit import elo, load_run, save_run
from elogit.errors import InvalidDataError

with tarfile.open(Path(__file__).with_name("legacy_pickles.tar.xz")) as archive:
    MEMBERS = {member.name: archive.extractfile(member).read() for member in archive}


def load_bytes(data, directory):
    path = directory / "run.pickle"
    path.write_bytes(data)
    return load_run(path)


@pytest.mark.slow
@pytest.mark.parametrize("member", [name for name in MEMBERS if name.endswith(".pickle")])
def test_a_pickle_opens_with_the_values_of_its_release(member, tmp_path):
    expected = json.loads(MEMBERS[f"{member.partition('/')[0]}/expected.json"])
    run = load_bytes(MEMBERS[member], tmp_path)
    if member.endswith("cached.pickle"):  # The upgrade step.
        save_run(run, tmp_path / "upgraded.run")
        run = load_run(tmp_path / "upgraded.run")
    actual = summarize_run(run)
    assert actual["exact"] == expected["exact"]
    for name, values in expected["approximate"].items():
        assert actual["approximate"][name] == pytest.approx(values, rel=1e-6), name


def test_a_migrated_run_can_be_extended(tmp_path):
    run = load_bytes(MEMBERS["kalman-csv/fresh.pickle"], tmp_path)
    later = pd.DataFrame({"date": ["2025-01-01"], "home": ["Ash"], "away": ["Elm"], "result": [1]})
    expected = run.predict("Ash", "Elm", date="2025-01-01")
    assert run.extend(later).predictions[-1] == pytest.approx(expected)


def test_a_pickle_cannot_call_other_functions(tmp_path):
    class DirectoryMaker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "created"),)

    with pytest.raises(InvalidDataError, match="mkdir"):
        load_bytes(pickle.dumps(DirectoryMaker()), tmp_path)
    assert not (tmp_path / "created").exists()


@pytest.mark.parametrize("build", [lambda: [1, 2], lambda: elo(simulate_league(5))])
def test_a_pickle_of_anything_else_is_rejected(build, tmp_path):
    with pytest.raises(InvalidDataError, match=r"Run of elogit 0\.2\.0"):
        load_bytes(pickle.dumps(build()), tmp_path)


def test_a_truncated_pickle_is_rejected(tmp_path):
    with pytest.raises(InvalidDataError, match="damaged"):
        load_bytes(MEMBERS["elo-csv/fresh.pickle"][:-40], tmp_path)
