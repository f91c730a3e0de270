"""`elogit rate --state` follows a growing file, and never loses the stored run."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from elogit import ElogitError, elo, load_run
from elogit.cli.app import app

DOUBLES = pd.read_csv(Path(__file__).parents[2] / "book/reference/examples/doubles.csv").dropna()
STATE = Path("ladder.run")


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke_rate(frame, *options, state=STATE):
    frame.to_csv("games.csv", index=False)
    argv = ["rate", "games.csv", "--format", "json", *options]
    argv += ["--state", str(state)] if state else []
    result = CliRunner().invoke(app, argv, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def get_ratings(result):
    return {row["player"]: row["rating"] for row in json.loads(result.stdout)["players"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        ["--method", "elo", "--k", "48"],
        ["--method", "elo", "--k", "auto"],
        ["--method", "kalman", "--set", "drift=2", "--advantage"],
        ["--method", "dynamic_regression"],
    ],
    ids=" ".join,
)
def test_updates_equal_one_run_with_the_stored_settings(options):
    assert "Created" in invoke_rate(DOUBLES[:20], *options).stderr
    assert "Added 1 game" in invoke_rate(DOUBLES[:21], *options).stderr
    updated = invoke_rate(DOUBLES)
    assert ("recomputed" in updated.stderr) == ("--advantage" in options)
    expected = get_ratings(invoke_rate(DOUBLES, *options, state=None))
    assert get_ratings(updated) == pytest.approx(expected)
    assert load_run(STATE).ratings.to_dict() == pytest.approx(expected)


@pytest.mark.slow
def test_a_second_run_changes_nothing():
    first = invoke_rate(DOUBLES, "--tune")
    status = STATE.stat()
    second = invoke_rate(DOUBLES, "--tune")
    assert "no new games" in second.stderr
    assert first.stdout == second.stdout
    assert (STATE.stat().st_ino, STATE.stat().st_mtime_ns) == (status.st_ino, status.st_mtime_ns)


@pytest.mark.slow
def test_the_stored_schema_reads_later_versions_of_the_file():
    frame = pd.DataFrame({"x": ["Ann", "Bo", "Cy"], "y": ["Bo", "Cy", "Ann"], "z": [1, 0, 1]})
    invoke_rate(frame[:2], "--players", "x", "y", "--result", "z")
    assert get_ratings(invoke_rate(frame)).keys() == {"Ann", "Bo", "Cy"}
    assert get_ratings(invoke_rate(frame, "--rename", "Cy=Di")).keys() == {"Ann", "Bo", "Di"}
    assert get_ratings(invoke_rate(frame)).keys() == {"Ann", "Bo", "Di"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stored", "current", "message"),
    [
        (
            DOUBLES,
            DOUBLES.assign(red_score=DOUBLES["red_score"].mask(DOUBLES.index == 4, 99)),
            "game 5 ",
        ),
        (DOUBLES, DOUBLES.drop(index=2), "edited, moved or removed, from game 3"),
        (DOUBLES, DOUBLES[:-1], "edited, moved or removed"),
        (DOUBLES.drop(index=2), pd.concat([DOUBLES.drop(index=2), DOUBLES[2:3]]), "came late"),
    ],
)
def test_a_change_to_earlier_games_recomputes_and_says_so(stored, current, message):
    invoke_rate(stored)
    result = invoke_rate(current)
    (note,) = (line for line in result.stderr.splitlines() if "recomputed" in line)
    assert message in note
    assert get_ratings(result) == pytest.approx(elo(current).ratings.to_dict())
    assert "no new games" in invoke_rate(current).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (DOUBLES, ["--k", "99"], "these options differ"),
        (DOUBLES, ["--method", "kalman"], "these options differ"),
        (DOUBLES, ["--method", "batch"], "--state needs a method"),
        (DOUBLES[20:], [], "none of the stored run's 20 games"),
    ],
)
def test_a_conflict_leaves_the_state_unchanged(frame, options, message):
    invoke_rate(DOUBLES[:20])
    data = STATE.read_bytes()
    with pytest.raises(ElogitError, match=message):
        invoke_rate(frame, *options)
    assert STATE.read_bytes() == data


def test_another_kind_of_file_is_not_replaced():
    with pytest.raises(ElogitError, match="not a stored run"):
        invoke_rate(DOUBLES, state="games.csv")
    assert len(pd.read_csv("games.csv")) == len(DOUBLES)


@pytest.mark.slow
def test_the_next_run_recovers_from_a_full_disk(monkeypatch):
    def fail_to_sync(_):
        raise OSError(28, "No space left on device")

    invoke_rate(DOUBLES[:20])
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail_to_sync)
        with pytest.raises(ElogitError, match="No space left"):
            invoke_rate(DOUBLES)
    assert f"Added {len(DOUBLES) - 20} games" in invoke_rate(DOUBLES).stderr


@pytest.mark.slow
def test_concurrent_jobs_add_each_game_once_after_a_job_was_killed():
    invoke_rate(DOUBLES[:20])
    DOUBLES.to_csv("games.csv", index=False)
    argv = ["rate", "games.csv", "--state", str(STATE)]
    script = "import os; from elogit.cli.app import app; os.fsync = lambda _: os._exit(9); app()"
    assert subprocess.run([sys.executable, "-c", script, *argv], check=False).returncode == 9
    assert len(load_run(STATE).games) == 20
    command = [sys.executable, "-m", "elogit", *argv]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as first, subprocess.Popen(command, **pipes) as second:
        notes = first.communicate()[1] + second.communicate()[1]
    assert notes.count("Added") == notes.count("no new games") == 1
    assert len(load_run(STATE).games) == len(DOUBLES)
