"""`elogit build`, run as a user runs it, on a small copy of the project that a test may modify."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import nbformat
import pytest
import yaml
from click.testing import CliRunner

from elogit.cli import extras
from elogit.cli.app import app
from elogit.publish import sources

ROOT = Path(__file__).parents[2]
PROOF_CHAPTER = "elo_is_logistic_regression"
TEMPLATES = ("index", "reproduce")
SMALL_CHAPTER_CELLS = {
    "parameters": "seed = 1  # Seeds the season\nresults = None  # A file of games",
    "limits": """from elogit.publish import page
from elogit.publish.constraints import allow_file, allow_integer
limits = page.validate_parameters(globals(), seed=allow_integer(), results=allow_file())""",
    "computes": """import elogit
from elogit.caching.experiments import memoize
games = page.read_results(results, {})
print(results, games and len(games))
season = memoize(elogit.simulate)(elogit.World(players=6, rounds=30), seed=seed)
ratings = season.final.to_numpy()
def plot_ratings(ax):
    ax.plot(ratings, label="Truth")
    ax.set(xlabel="Player", ylabel="Rating")
page.show_figure("ratings", plot_ratings, title="Ratings", caption="Simulated.", alt="A line.")
page.record_findings(best=ratings.max(), unseeded=elogit.expected_score(100))
page.show_answer(f"The best rating is {ratings.max():.0f}.")""",
}
SECRETS = ["zq-user", "hunter2-password", "s3cret-token", "zq-fragment"]
SECRETS.append(base64.b64encode(b"zq-user:hunter2-password").decode())

# One xdist group, so that one worker makes the first build.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("build")]


def copy_project(directory):
    """Copy the library, the proof and the two template pages, and add a chapter that is quick."""
    for name in ("src", "book", "notebooks"):
        shutil.copytree(ROOT / name, directory / name)
    shutil.copy(ROOT / "_config.yml", directory)
    (directory / "elsewhere").mkdir()

    notebook = nbformat.read(ROOT / "notebooks" / f"{PROOF_CHAPTER}.ipynb", 4)
    notebook.cells = [nbformat.v4.new_markdown_cell("# Small")] + [
        nbformat.v4.new_code_cell(code, metadata={"tags": [tag]})
        for tag, code in SMALL_CHAPTER_CELLS.items()
    ]
    nbformat.write(notebook, directory / "notebooks" / "small.ipynb")
    # Only the pages that the templates link to are kept, and they are blank.
    book_directory = directory / "book"
    templates = "".join((book_directory / f"{name}.md").read_text("utf-8") for name in TEMPLATES)
    linked_pages = sorted(set(re.findall(r"\]\(([\w/]+)\.md\)", templates)))
    for name in linked_pages:
        (book_directory / f"{name}.md").write_text("# Blank\n")
    chapters = [{"file": name} for name in ["small", *sources.list_chapters()]]
    parts = [
        {"caption": "Chapters", "numbered": 1, "chapters": chapters},
        {
            "caption": "Others",
            "chapters": [{"file": name} for name in ["reproduce", *linked_pages]],
        },
    ]
    toc = {"format": "jb-book", "root": "index", "parts": parts}
    (directory / "book" / "_toc.yml").write_text(yaml.safe_dump(toc))
    return directory


def run_build(project, *arguments, only="small", **environment):
    return subprocess.run(
        [sys.executable, "-m", "elogit", "build", "--only", only, *arguments],
        cwd=project / "elsewhere",
        env=os.environ | {"PYTHONPATH": str(project / "src")} | environment,
        capture_output=True,
        text=True,
        check=False,
    )


def read_tree(directory):
    paths = [p for p in directory.rglob("*") if p.is_file() and "__pycache__" not in p.parts]
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def replace_in_file(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    project = copy_project(tmp_path_factory.mktemp("project"))
    before = read_tree(project)
    process = run_build(project, "--update-expected", "--workers", "2")
    assert process.returncode == 0, process.stderr
    return project, before


@pytest.fixture
def project(first_build, tmp_path):
    """A project of this test's own, with a good book already built."""
    return shutil.copytree(first_build[0], tmp_path / "project")


@pytest.fixture
def output_directory(project):
    return project / "elsewhere" / "_build"


def test_a_build_writes_its_results_and_leaves_the_sources_alone(first_build):
    project, before = first_build
    output_directory = project / "elsewhere" / "_build"
    after = {p: data for p, data in read_tree(project).items() if p.parts[0] != "elsewhere"}
    assert after.pop(Path("book/expected/small.json"))
    assert after == before
    assert (
        json.loads((output_directory / "findings.json").read_bytes())["small"]["parameters"]["seed"]
        == "1"
    )
    assert {"ratings.svg", "ratings.png", "ratings.csv"} <= {
        p.name for p in (output_directory / "figures").iterdir()
    }
    assert str(project) not in (output_directory / "notebooks" / "small.ipynb").read_text("utf-8")


def test_figures_and_data_do_not_depend_on_the_workers_or_the_users_kernel(
    project, output_directory
):
    kernel = project / "jupyter" / "kernels" / "python3" / "kernel.json"
    kernel.parent.mkdir(parents=True)
    kernel.write_text(json.dumps({"argv": ["false"], "display_name": "", "language": "python"}))
    jupyter = str(project / "jupyter")
    process = run_build(project, "--check", "--workers", "1", "--out", "b", JUPYTER_PATH=jupyter)
    assert process.returncode == 0, process.stderr
    second_directory = output_directory.with_name("b")
    assert read_tree(second_directory / "figures") == read_tree(output_directory / "figures")
    assert (second_directory / "findings.json").read_bytes() == (
        output_directory / "findings.json"
    ).read_bytes()


def test_the_check_catches_a_changed_seed_and_the_page_shows_it(project, output_directory):
    process = run_build(project, "--check", "-p", "small.seed=7")
    assert process.returncode == 1
    assert "small: finding best is" in process.stderr
    assert "small: ratings.csv, column Rating" in process.stderr
    assert "unseeded" not in process.stderr
    page = (output_directory / "html" / "small.html").read_text("utf-8")
    assert "Ran with seed = 7;" in page
    assert "seed = 1" not in page


def test_the_check_catches_a_wrong_constant_and_figures_follow_the_source(
    project, output_directory
):
    before = (output_directory / "figures" / "ratings.svg").read_bytes()
    replace_in_file(
        project / "src/elogit/simulation/world.py", "spread: float = 200.0", "spread: float = 202.0"
    )
    process = run_build(project, "--check")
    assert process.returncode == 1
    assert "small: ratings.csv, column Rating differs" in process.stderr
    assert "parameter" not in process.stderr
    assert (output_directory / "figures" / "ratings.svg").read_bytes() != before


def test_a_failing_cell_names_its_chapter_and_leaves_the_last_book(project, output_directory):
    before = read_tree(output_directory)
    replace_in_file(project / "src/elogit/scale.py", "math.log(10) / 400", "math.log(10) / 403.5")
    process = run_build(project, "--quick", only=PROOF_CHAPTER)
    assert process.returncode == 1
    assert f"{PROOF_CHAPTER} failed. AssertionError: Same model is false" in process.stderr
    assert "Traceback" not in process.stderr
    assert read_tree(output_directory) == before


@pytest.mark.usefixtures("cache_directory")
def test_a_warning_from_jupyter_book_is_fatal_and_leaves_the_last_book(project, output_directory):
    before = read_tree(output_directory)
    replace_in_file(project / "book/limits.md", "# ", "[Broken](nowhere.md)\n\n# ")
    process = run_build(project, "--reuse")
    assert process.returncode == 1
    assert "Running" not in process.stderr
    assert "nowhere" in process.stderr
    assert read_tree(output_directory) == before


def remove_stamps(tree, old=b"", new=b""):
    return [re.sub(rb'"stamp": "\w+"', b"", data).replace(old, new) for data in tree.values()]


def test_a_rebuild_repeats_only_the_work_whose_inputs_changed(
    project, output_directory, cache_directory
):
    def rebuild(*arguments):
        process = run_build(project, *arguments)
        assert process.returncode == 0, process.stderr
        return re.findall(r"^(Running|Rendering)", process.stderr, re.MULTILINE)

    def get_entry_mtimes():
        return [
            path.stat().st_mtime_ns for path in cache_directory.glob("experiments/**/output.pkl")
        ]

    figures = read_tree(output_directory / "figures")
    assert rebuild("--no-reuse") == ["Running", "Rendering"]
    entry_mtimes, outputs = get_entry_mtimes(), read_tree(output_directory)
    assert len(entry_mtimes) == 2  # The experiment and the figure.

    replace_in_file(project / "src/elogit/chapters/census/plots.py", "\ndef ", "\nX = 1\ndef ")
    assert rebuild() == []
    assert read_tree(output_directory) == outputs

    replace_in_file(project / "notebooks/small.ipynb", "# Small", "# Renamed")
    assert rebuild() == ["Rendering"]
    merged = read_tree(output_directory / "notebooks")

    replace_in_file(project / "notebooks/small.ipynb", "The best rating", "The top rating")
    assert rebuild() == ["Running", "Rendering"]
    executed = read_tree(output_directory / "notebooks")
    assert executed != merged
    assert remove_stamps(executed) == remove_stamps(merged, b"The best rating", b"The top rating")
    assert get_entry_mtimes() == entry_mtimes
    assert read_tree(output_directory / "figures") == figures
    # An unchanged page is written again, with the new title in its sidebar.
    assert "Renamed" in (output_directory / "html/limits.html").read_text("utf-8")

    assert rebuild("--check") == ["Running", "Rendering"]
    assert get_entry_mtimes() != entry_mtimes


def test_incremental_pages_equal_a_clean_builds_and_their_links_are_checked(
    project, output_directory, cache_directory
):
    source = project / "book/limits.md"
    source.write_text("# Limits\n\n## Target\n\n```{glossary}\nDrift\n  A term.\n```\n")
    template = project / "book/reproduce.md"
    template.write_text(template.read_text("utf-8") + "\n[Here](limits.md#target).\n", "utf-8")
    assert run_build(project).returncode == 0
    unchanged_page = cache_directory / "sphinx/_build/html/limits.html"
    mtime = unchanged_page.stat().st_mtime_ns

    replace_in_file(template, "\n[Here]", "\nOne more sentence. [Here]")
    assert run_build(project).returncode == 0
    assert unchanged_page.stat().st_mtime_ns == mtime
    incremental = read_tree(output_directory / "html")
    assert b"One more sentence." in incremental[Path("reproduce.html")]
    shutil.rmtree(cache_directory / "sphinx")
    assert run_build(project).returncode == 0
    assert read_tree(output_directory / "html") == incremental

    replace_in_file(source, "## Target", "## Renamed")
    assert re.search("reproduce.md.*WARNING.*target", run_build(project).stderr)


def test_a_notebook_edited_in_the_output_directory_is_not_overwritten(project, output_directory):
    path = output_directory / "notebooks" / "small.ipynb"
    nbformat.write(nbformat.v4.new_notebook(), path)
    process = run_build(project)
    assert process.returncode == 1
    assert "already exists" in process.stderr
    assert nbformat.read(path, 4).cells == []


class AuthenticatingHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        is_authorized = self.headers["Authorization"] == f"Basic {SECRETS[-1]}"
        if not (is_authorized and "?token=s3cret-token&part=" in self.path):
            self.send_error(401)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"winner,loser\nAnn,Bob {self.path[-1]}\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def private_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), AuthenticatingHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        authority = f"zq-user:hunter2-password@127.0.0.1:{server.server_port}"
        yield f"http://{authority}/games.csv?token=s3cret-token"
        server.shutdown()


def test_no_byte_of_a_build_contains_a_urls_credentials(
    project, output_directory, private_url, cache_directory
):
    urls = json.dumps([f"{private_url}&part={part}#zq-fragment" for part in (1, 2)])
    success = run_build(project, "-p", f"results={urls}", NO_PROXY="127.0.0.1")
    assert success.returncode == 0, success.stderr
    failure = run_build(project, "-p", f"results={private_url}", NO_PROXY="127.0.0.1")
    assert "401" in failure.stderr
    outputs = read_tree(output_directory)
    assert b"games.csv'] 2" in outputs[Path("notebooks/small.ipynb")]
    outputs |= read_tree(cache_directory)
    outputs["log"] = (success.stdout + success.stderr + failure.stdout + failure.stderr).encode()
    assert [(p, s) for p, data in outputs.items() for s in SECRETS if s.encode() in data] == []


def test_without_the_book_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(extras.metadata, "distributions", lambda **_: [])
    assert 'pip install ".[book]"' in str(CliRunner().invoke(app, ["build"]).exception)
