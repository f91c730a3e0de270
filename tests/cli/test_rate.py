"""`elogit rate` and `elogit compare`, as a user calls them."""

import csv
import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from sample_games import expand_records, simulate_league

from elogit import ElogitError, cross_table
from elogit.cli.app import app
from elogit.models.registry import METHODS

NAMES_WITH_MARKUP = ["=1+1", "<b>x</b>", "$a_b$", "[red]"]


@pytest.fixture
def invoke(tmp_path):
    def invoke_on_frame(frame, *arguments, command="rate"):
        frame.to_csv(tmp_path / "games.csv", index=False)
        argv = [command, str(tmp_path / "games.csv"), *map(str, arguments)]
        return CliRunner().invoke(app, argv, catch_exceptions=False)

    return invoke_on_frame


def parse_strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_json_is_strict_and_says_why_a_player_has_no_rating(invoke):
    invocation = invoke(expand_records(("A", "B", 7, 3), ("New", "A", 1, 0)), "--format", "json")
    result = parse_strict_json(invocation.stdout)
    assert (result["games"], result["advantage"]) == (11, None)
    first, _, new = result["players"]
    assert (first["player"], first["status"], first["group"]) == ("A", "rated", 1)
    assert first["rating"] == pytest.approx(1573.595, abs=0.001)
    assert (new["status"], new["rating"], new["se"], new["high"]) == ("unbeaten", None, None, None)
    assert "Columns used" in invocation.stderr


@pytest.mark.slow
@pytest.mark.parametrize("method", ["batch", *METHODS])
def test_every_method_takes_the_common_options(invoke, method):
    options = ["--advantage", "--anchor", "P00001=2000", "--exclude", "P00002", "--format", "json"]
    result = parse_strict_json(
        invoke(simulate_league(6, 600, advantage=100), "--method", method, *options).stdout
    )
    players = {row["player"]: row for row in result["players"]}
    assert result["advantage"] == pytest.approx(100, abs=50)
    assert players["P00001"]["rating"] == pytest.approx(2000)
    assert (players["P00002"]["status"], players["P00002"]["rating"]) == ("excluded", None)


def test_elo_takes_its_k_and_ranks_components_separately(invoke):
    frame = expand_records(("A", "B", 1, 1), ("C", "D", 1, 0))
    players = parse_strict_json(
        invoke(frame, "--method", "elo", "--k", 32, "--format", "json").stdout
    )["players"]
    assert [(p["player"], p["group"], p["rank"]) for p in players] == [
        *[("B", 1, 1), ("A", 1, 2), ("C", 2, 1), ("D", 2, 2)]
    ]
    assert players[1]["rating"] == pytest.approx(1498.53, abs=0.005)
    assert "Group 2, on its own scale" in invoke(frame, "--method", "elo").stdout


@pytest.mark.parametrize(("k", "method"), [(32, "elo"), ("auto", "elo_auto")])
def test_k_alone_selects_elo(invoke, k, method):
    output = invoke(expand_records(("A", "B", 2, 1)), "--k", k, "--format", "json").stdout
    assert parse_strict_json(output)["method"] == method


def test_tuning_keeps_a_given_setting_fixed(invoke):
    invocation = invoke(
        simulate_league(), "--method", "kalman", "--tune", "--set", "spread=90", "--format", "json"
    )
    settings = parse_strict_json(invocation.stdout)["settings"]
    assert settings["spread"] == 90
    assert settings["drift"] != 3


@pytest.mark.slow
def test_names_stay_text_in_every_output(invoke, tmp_path):
    frame = expand_records(*[(name, "Z", 2, 1) for name in NAMES_WITH_MARKUP])
    table = invoke(frame, "--ranks", "--bootstrap", 50, "--plot", tmp_path / "a.svg").stdout
    assert all(name in table for name in NAMES_WITH_MARKUP)
    assert "<b>" not in (tmp_path / "a.svg").read_text()
    for flags in ([], ["--cross-table"]):
        cells = csv.reader(io.StringIO(invoke(frame, *flags, "--format", "csv").stdout))
        assert "'=1+1" in {row[0] for row in cells}


def test_the_cross_table(invoke):
    frame = expand_records(("A", "B", 2, 1, 1), ("B", "A", 1, 0), ("C", "A", 1, 1))
    assert cross_table(frame, "points").loc["B", "A"] == 2.5
    assert cross_table(frame, "games").loc["A"].to_dict() == {"A": 0, "B": 5, "C": 2}
    assert cross_table(frame).isna().sum(axis=None) == 5
    lines = invoke(frame, "--cross-table", "--exclude", "C").stdout.splitlines()
    assert [line.split() for line in lines[2:]] == [
        ["1", "A", "-", "2.5/5"],
        ["2", "B", "2.5/5", "-"],
    ]
    with pytest.raises(ElogitError, match="at most 1,000 players"):
        cross_table(simulate_league(1100, 9000))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "batch", "--k", 32], "--k needs a method that follows"),
        (["--method", "elo", "--prior", 200], "--prior needs --method batch"),
        (["--method", "glicko", "--k", 10], "no setting 'k'"),
        (["--method", "elo", "--anchor", "A=1", "--anchor", "B=2"], "more than one anchor"),
        (["--method", "glicko", "--advantage"], "cannot be told apart"),
        (["--prior", 200, "--advantage"], "cannot be told apart"),
        (["--method", "elo", "--k", 0, "--set", "k=5"], "not both"),
        (["--plot", "games.csv"], "ends in .png"),
        (["--bootstrap", 10**9], "resamples must be"),
    ],
)
def test_an_option_that_cannot_apply_is_rejected(invoke, arguments, message):
    with pytest.raises(ElogitError, match=message):
        invoke(expand_records(("A", "B", 2, 1)), *arguments)


def test_compare_lists_each_method_with_its_loss(invoke):
    invocation = invoke(
        simulate_league(), "--method", "kalman", "--format", "json", command="compare"
    )
    losses = {row["method"]: row["log_loss"] for row in parse_strict_json(invocation.stdout)}
    assert losses.keys() == {"elo", "kalman"}
    assert all(0.5 < loss < 0.693 for loss in losses.values())


@pytest.mark.slow
def test_a_bad_row_exits_with_its_row_number_and_no_traceback():
    command = [sys.executable, "-m", "elogit", "rate", "-"]
    text = "a,b,score\nA,B,1\nA,B,x\n"
    invocation = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert (invocation.returncode, invocation.stdout) == (1, "")
    assert "'x'" in invocation.stderr
    assert "Traceback" not in invocation.stderr


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_a_plot_replaces_only_a_plot_of_the_same_source(invoke, tmp_path, suffix):
    frame, plot_path = expand_records(("A", "B", 2, 1)), tmp_path / f"a.{suffix}"
    plot_path.write_text("user data")
    with pytest.raises(ElogitError, match="--force"):
        invoke(frame, "--plot", plot_path)
    assert plot_path.read_text() == "user data"
    assert invoke(frame, "--plot", plot_path, "--force").exit_code == 0
    assert invoke(expand_records(("A", "B", 3, 1)), "--plot", plot_path).exit_code == 0
    frame.to_csv(tmp_path / "other.csv", index=False)
    other_invocation = CliRunner().invoke(
        app, ["rate", str(tmp_path / "other.csv"), "--plot", str(plot_path)]
    )
    assert "not generated from these games" in str(other_invocation.exception)


@pytest.mark.parametrize(
    ("command", "option"),
    [("rate", "--cluster"), ("rate", "--date"), ("compare", "--train"), ("report", "--out")],
)
def test_a_repeated_option_is_rejected_if_it_takes_one_value(invoke, command, option):
    with pytest.raises(ElogitError, match=f"{option} is given 2 times"):
        invoke(expand_records(("A", "B", 2, 1)), option, "a", f"{option}=b", command=command)


@pytest.mark.slow
def test_the_table_shows_the_winners_first_and_drops_nobody(invoke):
    frame = expand_records(("C", "D", 9, 8), ("D", "E", 9, 8), ("A", "B", 5, 5), ("A", "C", 9, 0))
    frame = pd.concat([frame, expand_records(("New", "C", 1, 1))]).assign(date="2024-01-31")
    invocation = invoke(frame, "--bootstrap", 50, "--ranks")
    titles = [part.splitlines()[0] for part in invocation.stdout.split("\n\n")]
    assert titles == [*(f"Group {n}, on its own scale" for n in (2, 1)), "Too few games to rank"]
    assert "--min-games 0" in invocation.stderr
    result = parse_strict_json(
        invoke(frame, "--min-games", 0, "--since", "2024", "--format", "json").stdout
    )
    assert {(row["last_played"], row["mark"]) for row in result["players"]} == {
        ("2024-01-31", None)
    }
    assert result["players"][0]["gap_low"] == result["gaps"][0]["low"]


def test_tuning_finds_an_advantage_that_the_games_show(invoke):
    games = simulate_league(6, 600, advantage=100).rename(columns={"a": "home", "b": "away"})
    invocation = invoke(games, "--method", "elo", "--tune", "--format", "json")
    assert parse_strict_json(invocation.stdout)["advantage"] == pytest.approx(100, abs=40)


def test_a_note_says_that_the_davidson_scale_differs(invoke):
    invocation = invoke(expand_records(("A", "B", 4, 2, 3)), "--draw-model", "davidson")
    assert "not on Elo's scale" in invocation.stderr


@pytest.mark.parametrize("method", ["batch", "elo"])
def test_an_advantage_can_be_fixed(invoke, method):
    invocation = invoke(
        simulate_league(), "--method", method, "--set", "advantage=35", "--format", "json"
    )
    assert parse_strict_json(invocation.stdout)["advantage"] == pytest.approx(35)
