import re

import nbformat
import numpy as np
import pytest

from elogit import ElogitError
from elogit.publish import constraints, sources
from elogit.publish.plan import plan_jobs, read_overrides

PROOF_CHAPTER = "elo_is_logistic_regression"


def plan_overrides(*assignments, only=(PROOF_CHAPTER,), file=None, quick=False):
    jobs = plan_jobs(only, read_overrides(file, assignments), quick=quick)
    return {job.chapter: job.overrides for job in jobs}


def test_the_command_line_overrides_the_file_which_overrides_the_quick_sizes(tmp_path):
    file = tmp_path / "parameters.yml"
    file.write_text(f"seed: 5\n{PROOF_CHAPTER}:\n  rounds: 200\n  k: 10\nk_valley:\n  seed: 6\n")
    actual = plan_overrides(f"{PROOF_CHAPTER}.k=32", file=file, quick=True)[PROOF_CHAPTER]
    assert (actual["seed"], actual["rounds"], actual["k"], actual["passes"]) == (5, 200, 32, 400)


@pytest.mark.slow
def test_a_name_without_a_chapter_goes_to_every_chapter_that_has_it():
    seeded = {name: {"seed": 7} for name in sources.list_chapters()}
    assert plan_overrides("seed=7", only=()) == seeded | {"borrowing_from_regression": {}}


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        (
            f"{PROOF_CHAPTER}.sead=7",
            f"{PROOF_CHAPTER} has no parameter 'sead'. Did you mean 'seed'?",
        ),
        ("sead=7", "has no parameter 'sead'"),
        ("k_valley.sead=7", "k_valley has no parameter 'sead'"),
        ("k_vally.seed=7", "no chapter 'k_vally'. Did you mean 'k_valley'?"),
        ("players=5000", f"{PROOF_CHAPTER}: players must be .* from 4 to 50, not 5000.*elogit.fit"),
        ("seed=-1", "seed must be a whole number"),
        ("seed=1.5", "seed must be a whole number"),
        ("seed=true", "seed must be a whole number"),
        ("k=.nan", "k must be a number"),
        ("seed", "CHAPTER.NAME=VALUE"),
        ("seed=[1", "not valid YAML"),
    ],
)
def test_a_bad_parameter_is_refused_with_its_chapter_and_cause(assignment, message):
    with pytest.raises(ElogitError, match=message):
        plan_overrides(assignment)


@pytest.mark.parametrize(
    "template",
    [
        "{}",
        "seed={}",
        "seed=[{!r}]",
        "results=[{}",
        "reading={}",
        "reading={{sheet: {!r}, x: 1}}",
        "results={{path: {!r}}}",
        "reading=[{!r}]",
        "result={}",
    ],
)
def test_an_error_never_shows_a_urls_credentials(template):
    assignment = template.format("http://alice:hunter2@127.0.0.1/games.csv?token=s3cret")
    with pytest.raises(ElogitError) as error:
        plan_overrides(assignment, only=["real_results"])
    assert not re.search("alice|hunter2|s3cret", str(error.value))


def test_a_missing_results_file_is_refused_before_anything_runs():
    with pytest.raises(ElogitError, match=r"real_results: .* none at 'gone\.csv'"):
        plan_overrides("results=gone.csv", only=["real_results"])


def test_every_notebook_is_a_chapter():
    actual = {path.stem for path in (sources.ROOT / "notebooks").glob("*.ipynb")}
    assert actual == set(sources.list_chapters())


@pytest.mark.parametrize("chapter", sources.list_chapters())
def test_a_notebook_documents_its_parameters_and_is_stored_without_outputs(chapter):
    (job,) = plan_jobs([chapter], [], quick=True)
    assert all(job.descriptions.values())
    cells = nbformat.read(sources.get_notebook_path(chapter), 4).cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@pytest.mark.parametrize(
    "values",
    [range(4, -1, -2), np.array([4, 0, 2]), list(np.arange(0, 6, 2)), (0, 2, 4), "[4,2,0]"],
)
def test_ranges_and_arrays_are_lists(values):
    validated = constraints.allow_list(constraints.allow_integer(), 2, 8).validate("drifts", values)
    assert validated == [0, 2, 4]
    assert {type(value) for value in validated} == {int}


def test_levels_keep_their_order_and_duplicates_and_a_range_may_be_one_value():
    levels = constraints.allow_levels(constraints.allow_choice(("random", "swiss")))
    assert levels.validate("pairings", "[swiss, random, swiss]") == ["swiss", "random", "swiss"]
    assert constraints.allow_range(constraints.allow_integer()).validate("size", (5, 5)) == [5, 5]


@pytest.mark.parametrize(
    ("allow", "value"),
    [
        (constraints.allow_levels, []),
        (constraints.allow_levels, [1, -1]),
        (constraints.allow_range, [9, 5]),
        (constraints.allow_range, 5),
    ],
)
def test_invalid_levels_or_range_names_the_parameter(allow, value):
    with pytest.raises(ElogitError, match="sizes must be"):
        allow(constraints.allow_integer()).validate("sizes", value)


def test_a_path_expands_the_home_directory_and_an_error_names_the_working_directory(
    tmp_path, monkeypatch
):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "games.csv").touch()
    assert constraints.allow_file().validate("results", "~/games.csv") == str(
        tmp_path / "games.csv"
    )
    with pytest.raises(ElogitError, match=re.escape(f"relative path starts in {tmp_path}")):
        constraints.allow_file().validate("results", "gone.csv")


def test_a_misspelt_reading_option_is_named():
    with pytest.raises(ElogitError, match=r"no option 'player'\. Did you mean 'players'"):
        constraints.allow_read_options().validate("reading", "{player: [home, away]}")
