"""Merging recomputed and committed results, on a catalogue of three competitions."""

import html
import json
from dataclasses import replace

import pandas as pd
import pytest
from click.testing import CliRunner
from nbformat import v4

from elogit.census import catalogue
from elogit.census.catalogue import Competition
from elogit.cli.app import app
from elogit.errors import BuildError, SourceError
from elogit.publish import book, competition_results, expected, plan, sources
from elogit.publish.chapter import Chapter
from elogit.publish.page import RECORD_MIME_TYPE

ALL = ["NA", "old", "nfl"]


def compute_tables(names, seed):
    tables = {"ks": pd.DataFrame({"name": names, "k": seed + 1 / 3, "count": 1, "home": None})}
    if "old" in names:
        tables["years"] = pd.DataFrame({"name": "old", "year": [2001, 2000]})
    return tables


@pytest.fixture(autouse=True)
def entries(monkeypatch):
    entries = {name: Competition(name, name.upper(), "", "", "", "", "", (), {}) for name in ALL}
    entries["old"] = replace(entries["old"], withdrawn="It was removed.")
    monkeypatch.setattr(catalogue, "load_catalogue", lambda: entries)
    return entries


@pytest.fixture
def run_chapter(tmp_path, monkeypatch):
    """Return a function that runs a chapter of one cell, with the files of `present`."""
    (tmp_path / "book" / "expected").mkdir(parents=True)
    monkeypatch.setattr(sources, "ROOT", tmp_path)
    monkeypatch.setattr(sources, "hash_chapter_sources", str)

    def run(present, *, seed=0, compute=compute_tables, **options):
        bundles = [{RECORD_MIME_TYPE: {"kind": "parameters", "rows": []}}]
        monkeypatch.setattr(competition_results, "has_files", present.__contains__)
        monkeypatch.setattr(competition_results, "publish_display_data", bundles.append)
        tables = competition_results.load_or_compute("census", compute, seed=seed, **options)
        cell = v4.new_code_cell(outputs=[v4.new_output("display_data", data) for data in bundles])
        notebook = v4.new_notebook(cells=[cell], metadata={"elogit": {"stamp": "census"}})
        return tables, html.unescape(bundles[-1]["text/markdown"]), Chapter("census", notebook)

    return run


@pytest.fixture
def committed_tables(run_chapter):
    tables, _, chapter = run_chapter(ALL)
    expected.update_expected_results([chapter])
    return tables


@pytest.mark.slow
@pytest.mark.parametrize("present", [ALL, ["NA", "nfl"], ["old"], []])
def test_any_subset_of_files_gives_the_same_tables(run_chapter, committed_tables, present):
    requested = []

    def compute(names, seed):
        requested.extend(names)
        return compute_tables(names, seed)

    tables, notice, chapter = run_chapter(present, compute=compute)
    assert requested == present
    assert tables.keys() == committed_tables.keys()
    for name, table in tables.items():
        pd.testing.assert_frame_equal(table, committed_tables[name], check_exact=True)
    assert list(tables["ks"]["name"]) == ALL
    assert f"Recomputed {len(present)} of 3 competitions" in notice
    assert ("`elogit data`" in notice) == ("nfl" not in present)
    assert "no effect" not in notice
    assert expected.check_chapter(chapter) == []


@pytest.mark.slow
@pytest.mark.usefixtures("committed_tables")
def test_the_page_names_committed_competitions_and_parameters_without_effect(run_chapter):
    tables, notice, _ = run_chapter(["NA", "nfl"], seed=5)
    assert list(tables["ks"]["k"].round()) == [5, 0, 5]
    assert "committed results: OLD (withdrawn by its source)." in notice
    assert "seed = 5 had no effect on the committed results,** which are for seed = 0" in notice


@pytest.mark.slow
@pytest.mark.usefixtures("committed_tables")
def test_only_recomputed_competitions_can_differ(run_chapter):
    (line,) = expected.check_chapter(run_chapter(["nfl"], seed=1)[2])
    assert "nfl in ks.csv, column k differs in 1 of 1 rows" in line


@pytest.mark.slow
@pytest.mark.usefixtures("committed_tables")
def test_a_new_competition_is_omitted_or_recomputed_and_then_committed(run_chapter, entries):
    entries["new"] = replace(entries["nfl"], name="new", title="NEW")
    tables, notice, _ = run_chapter(["nfl"])
    assert list(tables["ks"]["name"]) == ALL
    assert "no files and no committed results: NEW." in notice
    chapter = run_chapter(["new"])[2]
    (line,) = expected.check_chapter(chapter)
    assert "new has no committed results" in line
    expected.update_expected_results([chapter])
    tables = run_chapter([])[0]
    assert list(tables["ks"]["name"]) == [*ALL, "new"]
    assert list(tables["years"]["year"]) == [2001, 2000]


@pytest.mark.usefixtures("committed_tables")
def test_a_cohort_is_analysed_apart_from_the_others(run_chapter, entries):
    entries["nfl"] = replace(entries["nfl"], cohort="confirmation")
    assert list(run_chapter([])[0]["ks"]["name"]) == ["NA", "old"]
    assert list(run_chapter(ALL, cohort="confirmation")[0]["ks"]["name"]) == ["nfl"]


@pytest.mark.slow
@pytest.mark.usefixtures("committed_tables")
def test_rows_from_different_parameters_are_never_committed_together(run_chapter):
    with pytest.raises(BuildError, match="the files of old are missing"):
        expected.update_expected_results([run_chapter(["NA", "nfl"], seed=1)[2]])
    assert expected.check_chapter(run_chapter(ALL)[2]) == []


def test_with_neither_files_nor_results_the_error_gives_the_command(run_chapter):
    with pytest.raises(SourceError, match="run: elogit data"):
        run_chapter([])


@pytest.mark.slow
@pytest.mark.usefixtures("committed_tables")
def test_a_chapter_is_stale_once_files_arrive_or_its_committed_rows_change(
    run_chapter, tmp_path, monkeypatch
):
    (tmp_path / "notebooks").mkdir()
    notebook = run_chapter(["nfl"])[2].notebook
    (tmp_path / "notebooks" / "census.ipynb").write_text(json.dumps(notebook))
    monkeypatch.setattr(sources, "list_chapters", lambda: ["census"])
    assert list(book._load_current_chapters(tmp_path)) == ["census"]
    other_chapter = run_chapter(ALL, seed=1)[2]
    assert not book._load_current_chapters(tmp_path)
    expected.update_expected_results([other_chapter])
    monkeypatch.setattr(competition_results, "has_files", "nfl".__eq__)
    assert not book._load_current_chapters(tmp_path)


@pytest.mark.slow
@pytest.mark.usefixtures("committed_tables")
@pytest.mark.parametrize(
    ("present", "options", "exit_code"),
    [
        (ALL, ["--require-data"], 0),
        (["NA", "nfl"], ["--require-data"], 0),
        (["NA", "old"], ["--require-data"], 1),
        (["NA", "old"], [], 0),
    ],
)
def test_the_check_counts_recomputed_competitions_and_can_require_those_available(
    run_chapter, monkeypatch, present, options, exit_code
):
    chapter = run_chapter(present)[2]
    monkeypatch.setattr(plan, "plan_jobs", lambda *_args, **_kwargs: [])
    monkeypatch.setattr(book, "build_book", lambda *_args, **_kwargs: [chapter])
    result = CliRunner().invoke(app, ["build", "--check", *options])
    assert result.exit_code == exit_code
    assert f"census: Recomputed {len(present)} of 3 competitions" in result.output
    assert ("the files of nfl are missing" in str(result.exception)) == bool(exit_code)
