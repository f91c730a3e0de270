"""The examples in the README and the manual run as written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from elogit.cli.app import app

ROOT = Path(__file__).parent.parent
MANUAL = ROOT / "book" / "reference"
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(MANUAL.glob("*.md"))]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(MANUAL / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(block, namespace)
            continue
        for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            program, *arguments = shlex.split(command, comments=True)
            assert program == "elogit"
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output
            printed = {" ".join(line.split()) for line in result.output.splitlines()}
            assert {" ".join(line.split()) for line in expected.splitlines()} - {
                "",
                "...",
            } <= printed


@pytest.mark.slow
def test_the_commands_on_the_opening_page_run(monkeypatch):
    monkeypatch.chdir(MANUAL / "examples")
    commands = re.findall(r"`elogit (.+?)`", (ROOT / "book" / "index.md").read_text("utf-8"))
    assert commands
    for command in commands:
        result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == 0, result.output
