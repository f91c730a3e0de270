"""What the page says, without a browser."""

import io
import itertools
import json
import re
import shlex
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from model_selection.samples import build_fixtures, simulate_weekly_league
from numpy.testing import assert_allclose
from sample_games import expand_records, simulate_league

from elogit import ElogitError, fit, read_games
from elogit.model_selection.empirical_bayes import estimate_prior_sd
from elogit.report import player_sections
from elogit.report.components import Invocation

DRIFTING = simulate_weekly_league(drift=15, draws=0.2, advantage=70)
NAMES = sorted(set(DRIFTING["a"]))
FILES = [
    *("arena_hard_battles.jsonl", "baseball_1987.csv", "goldfish_matches.pgn", "llmfao_votes.csv"),
    *("nfl_games.csv", "premier_league_2014.csv", "twic_extract.pgn", "world_rapid_tags_only.pgn"),
]


@pytest.fixture
def render_page(write_report):
    return lambda *argv: BeautifulSoup(write_report(*argv).read_text("utf-8"), "html.parser")


def read_table(page, section):
    """The rows of a section's tables, as text."""
    records = []
    for table in page.select(f"#{section} table"):
        labels = [cell.text for cell in table.select("th")]
        cells = ([cell.text.replace("−", "-") for cell in row] for row in table.select("tbody tr"))
        records += [dict(zip(labels, row, strict=True)) for row in cells]
    return pd.DataFrame(records)


def run_commands(page, section, run_elogit):
    """Return the table that each of a section's printed commands gives."""
    tables = []
    for command in page.select(f"#{section} pre"):
        program, *argv = shlex.split(command.text)
        assert program == "elogit"
        output = io.StringIO(run_elogit(*argv, "--format", "csv"))
        tables.append(pd.read_csv(output, keep_default_na=False, dtype={"player": "str"}))
    return tables


def format_cells(column, spec):
    return [format(float(value), spec) if value != "" else "" for value in column]


def check_standings(page, run_elogit):
    """Check that the ratings are the weighted average of those that the commands give."""
    table = read_table(page, "standings").set_index("Player")
    components = [part.set_index("player") for part in run_commands(page, "standings", run_elogit)]
    percentages = re.findall(r"([\d.]+)%", page.select_one("#standings p").text) or [100]
    expected = sum(
        float(percentage) / 100 * pd.to_numeric(part["rating"])
        for percentage, part in zip(percentages, components, strict=True)
    )
    tolerance = 0.06 if len(components) < 3 else 2  # Three weights are rounded.
    assert_allclose(pd.to_numeric(table["Rating"])[expected.index], expected, atol=tolerance)
    assert len(table) == len(expected)
    if len(components) == 1:
        assert table["Rank"][expected.index].tolist() == format_cells(components[0]["rank"], ".0f")


def get_headline(page):
    return page.select_one(".headline").text


def build_round_robin(result):
    games = [(a, b, result(a, b)) for a, b in itertools.combinations("ABCDEF", 2)]
    return pd.DataFrame(games, columns=["a", "b", "score"])


@pytest.mark.parametrize("method", [[], ["--method", "batch"], ["--method", "elo"]])
@pytest.mark.slow
def test_each_printed_command_gives_the_pages_numbers(render_page, run_elogit, method):
    labels = DRIFTING["score"].map({1: "it's won", 0.5: "-", 0: "lost"})
    frame = DRIFTING.assign(score=labels, tier=1).rename(columns={"a": "Host's side", "b": "them"})
    frame = pd.concat([frame, frame.head(50).assign(tier=2)])
    build_fixtures((NAMES[0], NAMES[1]), ("New", NAMES[1])).to_csv("next.csv", index=False)
    reading = ["--players", "Host's side", "them", "--where", "tier=1", "--exact-names"]
    reading += ["--outcome", "it's won=win", "--outcome", "-=draw", "--rename", f"{NAMES[2]}=$HOME"]
    options = ["--fixtures", "next.csv", "--min-games", "3", "--since", "2021-01-01"]
    page = render_page(frame, *reading, *options, *method)
    check_standings(page, run_elogit)
    assert read_table(page, "forecasts")["Win"].tolist() == format_cells(
        run_commands(page, "forecasts", run_elogit)[0]["win"], ".1%"
    )
    assert read_table(page, "methods")["Log loss"].tolist() == format_cells(
        run_commands(page, "methods", run_elogit)[0]["log_loss"], ".4f"
    )
    assert len(run_commands(page, "k", run_elogit)[0]) == len(NAMES)


@pytest.mark.slow
def test_features_reach_the_standings_and_the_command(render_page, run_elogit):
    page = render_page(
        simulate_league().assign(len_a=lambda f: f.index % 7 + f["score"], len_b=3),
        "--feature",
        "len",
    )
    assert "net of 'len_a' minus 'len_b'" in page.text
    check_standings(page, run_elogit)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.slow
def test_every_real_file_gets_a_report(render_page, run_elogit, real_files, name):
    page = render_page(real_files / name)
    check_standings(page, run_elogit)
    assert not re.findall(r"\bnan\b|<NA>|np\.\w+|\bNone\b(?! of)|\binf\b", page.main.text)


@pytest.mark.slow
def test_two_who_dropped_points_only_to_each_other_lead(render_page):
    page = render_page(build_round_robin(lambda a, b: 1.0 if a in "AB" and b != "B" else 0.5))
    assert get_headline(page).startswith("A and B share first place")
    assert "4.5 out of 5" in get_headline(page)
    assert read_table(page, "standings")["Rank"].tolist() == list("113333")


@pytest.mark.slow
def test_groups_that_never_met_get_a_table_each(render_page):
    page = render_page(expand_records(("A", "B", 6, 3), ("B", "C", 6, 3), ("Y", "X", 6, 3)))
    assert len(page.select("#standings table")) == 2
    assert "A leads group 1; Y leads group 2" in get_headline(page)


@pytest.mark.slow
def test_very_many_groups_share_a_table(render_page, run_elogit):
    page = render_page(expand_records(*((f"A{n}", f"B{n}", 2, 1) for n in range(9))))
    assert len(page.select("#standings table")) == 7
    check_standings(page, run_elogit)


@pytest.mark.slow
def test_two_players_get_their_gap_and_record(render_page):
    frame = expand_records(("Old", "New", 30, 50, 20))
    gap, se = fit(frame, prior=estimate_prior_sd(read_games(frame))).difference("New", "Old")
    headline = get_headline(render_page(frame))
    assert headline.startswith("New against Old: 50 won, 20 drawn and 30 lost.")
    assert (
        f"{gap:.0f} points (95% interval {gap - 1.96 * se:.0f} to {gap + 1.96 * se:.0f})"
        in headline
    )
    assert "New is clearly" in headline
    assert "cannot tell who" in get_headline(render_page(expand_records(("Old", "New", 5, 4))))
    # Ten wins in a row have a chance of 5% at a score of 0.741, which is a lead of 183.
    assert "at least 183 points" in get_headline(render_page(expand_records(("Old", "New", 0, 10))))


@pytest.mark.slow
def test_a_retired_champion_is_listed_but_not_ranked(render_page):
    early = DRIFTING.head(60).assign(a="Retired", score=1.0)
    page = render_page(pd.concat([early, DRIFTING]))
    row = read_table(page, "standings").set_index("Player").loc["Retired"]
    assert (row["Rank"], row["Note"], row["Last played"]) == ("", "inactive", "2020-03-07")
    assert "leads among active players" in get_headline(page)
    assert "Nobody" in get_headline(render_page(DRIFTING, "--min-games", "9999"))


@pytest.mark.slow
def test_undated_rows_show_no_drift_however_they_are_sorted(render_page):
    page = render_page(simulate_league().sort_values("score"))
    assert [section["id"] for section in page.select("section")] == [
        *("standings", "head-to-head", "games")
    ]
    assert "--method" not in page.select_one("#standings pre").text
    assert "drift" not in page.main.text


def test_counts_are_games_and_not_rows(render_page):
    page = render_page(pd.DataFrame({"a": ["A", "B"], "b": ["B", "C"], "wins_a": 30, "wins_b": 10}))
    assert "80 games among 3 players" in page.text
    assert read_table(page, "standings")["Games"].tolist() == ["40", "80", "40"]


@pytest.mark.slow
def test_a_large_pool_keeps_the_page_small_but_holds_whoever_is_picked(render_page, monkeypatch):
    monkeypatch.setattr(player_sections, "_MAX_PAIRS", 25)
    monkeypatch.setattr(player_sections, "_MAX_POINTS", 100)
    last = read_table(render_page(DRIFTING), "standings")["Player"].iloc[-1]
    page = render_page(DRIFTING, "--player", last)
    careers, records = (
        json.loads(page.select_one(f"#{s} script").text) for s in ("careers", "head-to-head")
    )
    assert (careers["names"][0], len(careers["names"]), records["completeCount"]) == (last, 2, 2)
    assert (records["a"] + records["b"]).count(0) == len(NAMES) - 1
    assert page.main.text.count("Add anyone else with --player") == 2
    with pytest.raises(ElogitError, match="There is no player"):
        render_page(DRIFTING, "--player", "Nobody")


def test_a_command_prints_no_secret_and_mistakes_no_file_for_an_option():
    invocation = Invocation(["https://me:secret@example.org/a.csv?key=secret", "-b.csv", "-"])
    assert (
        invocation.format_command("rate", {}) == "elogit rate https://example.org/a.csv ./-b.csv -"
    )


@pytest.mark.parametrize(
    ("frame", "option"),
    [(DRIFTING.drop(columns="neutral"), "--advantage"), (DRIFTING, "--no-advantage")],
)
@pytest.mark.slow
def test_the_printed_commands_follow_a_requested_advantage(render_page, run_elogit, frame, option):
    page = render_page(pd.concat([frame.head(150), build_fixtures(NAMES[:2])]), option)
    check_standings(page, run_elogit)
    (forecasts,) = run_commands(page, "forecasts", run_elogit)
    assert read_table(page, "forecasts")["Win"].tolist() == format_cells(forecasts["win"], ".1%")


@pytest.mark.slow
def test_no_credentials_or_query_of_a_url_reach_the_page(write_report, tmp_path):
    DRIFTING.head(40).to_csv("games.csv", index=False)
    build_fixtures(NAMES[:2]).to_csv("next.csv", index=False)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://ann:hunter2@127.0.0.1:{server.server_port}/{{}}.csv?token=s3cret"
        try:
            path = write_report(url.format("games"), "--fixtures", url.format("next"))
        finally:
            server.shutdown()
    assert path.name == "games.html"
    assert "/next.csv" in path.read_text("utf-8")
    assert not re.findall("hunter2|s3cret", path.read_text("utf-8"))
