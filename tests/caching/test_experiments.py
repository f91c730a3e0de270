"""`memoize` returns a cached result only if nothing that determines the result has changed."""

import logging
import shutil
import time
from functools import partial, update_wrapper

import joblib
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

import elogit
from elogit.caching import dependencies, experiments, storage
from elogit.caching.experiments import memoize
from elogit.chapters.k_valley import plots
from elogit.chapters.trials import sample_worlds
from elogit.publish import figures, page

pytestmark = pytest.mark.usefixtures("cache_directory")


@pytest.fixture
def is_hit(caplog, monkeypatch):
    """Return a function that makes a memoized call, and returns whether it was a cache hit."""
    caplog.set_level(logging.INFO, experiments.__name__)

    def call_memoized(function, *args, **kwargs):
        monkeypatch.setattr(experiments, "_IMPORT_TIME_NS", time.time_ns())  # As after a restart.
        caplog.clear()
        memoize(function)(*args, **kwargs)
        return caplog.messages[-1].endswith(": cache hit")

    return call_memoized


@pytest.fixture
def package_directory(tmp_path, monkeypatch):
    """A copy of the package's source, which the cache key is computed from."""
    ignore = shutil.ignore_patterns("__pycache__")
    directory = shutil.copytree(dependencies.PACKAGE_DIRECTORY, tmp_path / "elogit", ignore=ignore)
    monkeypatch.setattr(dependencies, "PACKAGE_DIRECTORY", directory)
    return directory


def append_text(path, text):
    path.write_text(path.read_text("utf-8") + text, "utf-8")


def define_in_notebook(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["run"]


def count_items(items, progress=None, workers=1):  # noqa: ARG001
    return len(list(items))


def return_one(_value):
    return 1


@pytest.mark.slow
def test_a_hit_equals_the_uncached_result(is_hit):
    arguments = elogit.World(players=4, rounds=5), 3
    assert not is_hit(elogit.simulate, *arguments)
    assert is_hit(elogit.simulate, arguments[0], seed=3)
    pd.testing.assert_series_equal(
        memoize(elogit.simulate)(*arguments).final,
        elogit.simulate(*arguments).final,
        check_exact=True,
    )


def build_games(score=1.0, column=7):
    frame = pd.DataFrame({"white": ["A", "B"], "black": ["B", "A"], "result": [score, 0.0]})
    return elogit.read_games(frame.assign(moves=[column, 9]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("build_value", "first", "second"),
    [
        (lambda value: value, 1, 1.0),
        (dict.fromkeys, "ab", "ba"),
        (set, "xy", "xz"),
        (np.array, [1.0, 2.0], [1.0, 2.5]),
        (lambda name: pd.DataFrame({"name": [name]}), "Ann", "Bob"),
        (lambda drift: elogit.World(drift=drift), 1, 2),
        (build_games, 1.0, 0.5),
        (partial(build_games, 1.0), 7, 8),
        (lambda k: partial(elogit.elo, k=k), 10, 20),
        (lambda k: update_wrapper(partial(elogit.elo, k=k), elogit.elo), 10, 20),
        (lambda k: elogit.Entrant(lambda games: elogit.elo(games, k)), 10, 20),
        (lambda count: page.iterate_with_progress(range(count), "Counting"), 2, 3),
    ],
)
def test_arguments_are_compared_by_value(is_hit, build_value, first, second):
    assert not is_hit(return_one, build_value(first))
    assert is_hit(return_one, build_value(first))
    assert not is_hit(return_one, build_value(second))


def test_progress_callbacks_and_worker_counts_are_ignored(is_hit):
    assert not is_hit(partial(count_items, workers=1), [1], progress=print)
    assert is_hit(partial(count_items, workers=2), [1], progress=lambda *_: None)


NOTEBOOK_SOURCE = '''
import elogit, functools
scale = 2
@functools.cache
def add_one(n):
    return n + 1
def add_offset(x, offset=10):
    return add_offset(-x) if x < 0 else x + offset
def run():
    """Prose."""
    return [elogit.expected_score(scale * add_offset(add_one(x))) for x in (5, 6)]
'''


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("scale = 2", "scale = 3", False),
        ("offset=10", "offset=11", False),
        ("x + offset", "x - offset", False),
        ("(5, 6)", "(5, 7)", False),
        ("n + 1", "n + 2", False),
        ("Prose.", "Other prose.", True),
        ("scale = 2", "scale = 2  # A comment.\nunused = 1", True),
    ],
)
def test_a_notebooks_function_is_compared_by_code_and_globals(is_hit, old, new, expected):
    assert not is_hit(define_in_notebook(NOTEBOOK_SOURCE))
    assert is_hit(define_in_notebook(NOTEBOOK_SOURCE.replace(old, new))) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("chapters/trials.py", "X = 1", False),
        ("simulation/engine.py", "X = 1", False),
        ("models/filters/elo_mixture.py", "X = 1", False),  # Imported lazily, through `elogit`.
        ("io/layouts.toml", "# Data.", False),
        ("chapters/trials.py", "# A comment.", True),
        ("chapters/census/plots.py", "X = 1", True),
        ("plotting/style.py", "X = 1", True),
        ("publish/page.py", "X = 1", True),
    ],
)
def test_only_an_edit_to_a_dependency_invalidates(is_hit, package_directory, path, text, expected):
    run = partial(return_one, [sample_worlds, elogit.compare, elogit.read_games])
    assert not is_hit(run)
    append_text(package_directory / path, text)
    assert is_hit(run) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        "import elogit\ndef run(): elogit.World",
        "def run(): from elogit.simulation import world",
        "def run():\n import elogit.simulation.world\n elogit.simulation.world.World",
    ],
)
def test_a_notebooks_function_depends_on_the_modules_it_uses(is_hit, package_directory, source):
    run = define_in_notebook(source)
    assert [is_hit(run), is_hit(run)] == [False, True]
    append_text(package_directory / "simulation/world.py", "X = 1")
    assert not is_hit(run)


CHAPTER_DIRECTORY = dependencies.PACKAGE_DIRECTORY / "chapters"
PRESENTATION_MODULES = {"plots", "conclusions", "narrative", "tables", "style", "page"}


@pytest.mark.slow
def test_no_experiment_depends_on_a_drawing_or_on_prose():
    modules = [
        f"elogit.chapters.{path.parent.name}.{path.stem}"
        for path in CHAPTER_DIRECTORY.glob("*/*.py")
        if path.stem not in {"__init__", *PRESENTATION_MODULES}
    ]
    paths = set(dependencies.hash_dependencies(modules))
    paths.discard(dependencies.PACKAGE_DIRECTORY / "census/tables.py")  # It reads data.
    assert len(modules) > 30
    assert not {path.stem for path in paths} & PRESENTATION_MODULES


@pytest.mark.slow
def test_a_panel_is_compared_by_its_own_code_and_globals(is_hit, package_directory, monkeypatch):
    panel = partial(return_one, plots.plot_final_ratings)
    assert not is_hit(panel)
    append_text(package_directory / "chapters/k_valley/plots.py", "X = 1")
    assert is_hit(panel)
    monkeypatch.setitem(plots._COLORS, "Best", "black")
    assert not is_hit(panel)
    append_text(package_directory / "plotting/primitives.py", "X = 1")
    assert not is_hit(panel)
    monkeypatch.setattr(plots.plot_final_ratings, "__code__", plots.plot_optima.__code__)
    assert not is_hit(panel)


@pytest.mark.slow
def test_a_figure_depends_on_its_data_title_settings_and_plot_methods(
    package_directory, monkeypatch, caplog
):
    caplog.set_level(logging.INFO, experiments.__name__)

    def is_figure_hit(seed=1, title="A season"):
        monkeypatch.setattr(experiments, "_IMPORT_TIME_NS", time.time_ns())
        season = elogit.simulate(elogit.World(players=2, rounds=3), seed)
        figures.render_cached_figure([lambda ax: season.plot(ax=ax)], title, 1.5)
        return caplog.messages[-1].endswith(": cache hit")

    assert [is_figure_hit(), is_figure_hit()] == [False, True]
    assert not is_figure_hit(seed=2)
    assert not is_figure_hit(title="Another")
    with mpl.rc_context({"lines.marker": "x"}):
        assert not is_figure_hit()
    append_text(package_directory / "plotting/trajectories.py", "X = 1")
    assert not is_figure_hit()


def test_a_module_edited_after_import_stores_no_result_of_the_old_code(
    package_directory, cache_directory, monkeypatch
):
    monkeypatch.setattr(experiments, "_IMPORT_TIME_NS", 0)
    append_text(package_directory / "scale.py", "X = 1")
    assert memoize(elogit.expected_score)(0) == 0.5
    assert not list(cache_directory.glob("experiments/**/output.pkl"))


@pytest.mark.parametrize("convert", [str, lambda path: path, lambda path: [str(path)]])
def test_an_input_file_is_compared_by_content(is_hit, tmp_path, convert):
    path = tmp_path / "games.csv"
    path.write_text("winner,loser\nAnn,Bob\n")
    assert [is_hit(return_one, convert(path)), is_hit(return_one, convert(path))] == [False, True]
    path.write_text("winner,loser\nBob,Ann\n")
    assert not is_hit(return_one, convert(path))


@pytest.mark.parametrize(
    ("name", "expected"), [("numpy", False), ("llvmlite", False), ("jupyterlab", True)]
)
def test_only_a_required_packages_version_invalidates(is_hit, monkeypatch, name, expected):
    assert not is_hit(return_one, 1)
    read = dependencies._read_distribution
    monkeypatch.setattr(
        dependencies, "_read_distribution", lambda key: ("99", []) if key == name else read(key)
    )
    assert is_hit(return_one, 1) == expected


class NotebookClass:
    pass


@pytest.mark.parametrize(
    "value",
    [
        "https://ann:hunter2@example.invalid/games.csv?token=hunter2",
        str(dependencies.PACKAGE_DIRECTORY),
        str(dependencies.PACKAGE_DIRECTORY / "*.py"),
        np.random.default_rng(1),
        iter([1]),
        NotebookClass(),
    ],
)
def test_an_uncacheable_argument_is_computed_and_not_stored(is_hit, cache_directory, caplog, value):
    assert not is_hit(lambda argument: argument, [value])
    assert not list(cache_directory.glob("experiments/**/output.pkl"))
    assert "is not cached" in caplog.text
    assert "hunter2" not in caplog.text


def test_a_call_that_modifies_its_argument_is_not_stored(is_hit):
    assert not any(is_hit(lambda items: items.append(1), []) for _ in range(2))


@pytest.mark.slow
@pytest.mark.parametrize(
    "corrupt",
    [lambda _: b"", lambda data: data[:-9], lambda data: data.replace(b"xxxx", b"xxxy", 1)],
)
def test_a_corrupt_entry_is_silently_recomputed(is_hit, cache_directory, capsys, corrupt):
    run = define_in_notebook("def run(): return 'x' * 20")
    assert not is_hit(run)
    (path,) = cache_directory.glob("experiments/**/output.pkl")
    path.write_bytes(corrupt(path.read_bytes()))
    assert [is_hit(run), is_hit(run)] == [False, True]
    assert memoize(run)() == "x" * 20
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("variable", ["CI", "ELOGIT_RECOMPUTE"])
def test_an_environment_variable_forces_recomputation(is_hit, monkeypatch, variable):
    assert not is_hit(return_one, 1)
    monkeypatch.setenv(variable, "true")
    assert not is_hit(return_one, 1)


def test_an_unusable_cache_directory_does_not_fail_the_call(cache_directory):
    cache_directory.write_text("A file.")
    assert memoize(return_one)(1) == 1


def test_the_cache_is_bounded(cache_directory, monkeypatch):
    monkeypatch.setattr(storage, "MAX_CACHE_BYTES", 25_000)
    for index in range(5):
        storage.store_entry(str(index), bytes(10_000))
    assert len(list(cache_directory.glob("experiments/**/output.pkl"))) == 2


def test_the_first_entry_of_a_new_cache_can_be_loaded():
    joblib.memory._FUNCTION_HASHES.clear()
    storage.store_entry("key", b"payload")
    joblib.memory._FUNCTION_HASHES.clear()  # As in a new process.
    assert storage.load_entry("key") == b"payload"


def test_a_corrupt_function_record_is_replaced(cache_directory):
    joblib.memory._FUNCTION_HASHES.clear()
    storage.store_entry("key", b"payload")
    next(cache_directory.glob("experiments/**/func_code.py")).write_bytes(b"\xff")
    joblib.memory._FUNCTION_HASHES.clear()
    assert storage.load_entry("key") is None
    storage.store_entry("key", b"payload")
    assert storage.load_entry("key") == b"payload"
