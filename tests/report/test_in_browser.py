"""The page in Chromium. `open_page` fails on any script error, and on any use of the network."""

import io

import pandas as pd
import pytest
from model_selection.samples import build_fixtures, simulate_weekly_league
from playwright.sync_api import expect
from pypdf import PdfReader
from sample_games import simulate_league

pytestmark = pytest.mark.browser

LONG = "organisation/a-very-long-model-name-instruct-{}-preview-2025-01-01-quantised"
NAMES = [
    *("<b>x</b>", "</script><img src=x>", "Ke$ha {{ 1 }}", "佐藤花子", "विश्वनाथन", "Zoë"),
    *(LONG.format(size) for size in ("7b", "70b")),
]
GAMES = simulate_weekly_league(8, 120, drift=30, draws=0.2)
GAMES = GAMES.replace(dict(zip(sorted(set(GAMES["a"])), NAMES, strict=True)))


@pytest.fixture
def page(write_report, open_page):
    return open_page(
        write_report(pd.concat([GAMES, build_fixtures(NAMES[:2])]), "--player", NAMES[1]), 360
    )


def get_column(page, position, section="standings"):
    return (
        page.locator(f"#{section} table")
        .first.locator(f"td:nth-child({position})")
        .all_inner_texts()
    )


def test_names_stay_whole_and_stay_text_on_a_phone(page):
    assert sorted(get_column(page, 2)) == sorted(NAMES)
    assert page.locator("b, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "NaN" not in page.inner_html("main")
    page.click("#forecasts code")
    assert page.evaluate("getSelection().toString()") == "elogit predict 'my games.csv'"
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_the_standings_sort_and_search(page):
    for descending in (True, False):
        page.click("#standings th:has-text('Score')")
        scores = list(map(float, get_column(page, 7)))
        assert scores == sorted(scores, reverse=descending)
    page.fill("#standings input", "ZOE")
    assert get_column(page, 2) == ["Zoë"]


def test_head_to_head_gives_any_record(page):
    page.get_by_label("Player", exact=True).fill("zoe")
    assert len(get_column(page, 1, "head-to-head")) == 7
    page.get_by_label("Opponent").fill("70b")
    meetings = GAMES[GAMES["a"].isin(["Zoë", NAMES[-1]]) & GAMES["b"].isin(["Zoë", NAMES[-1]])]
    count = meetings["score"].where(meetings["a"] == "Zoë", 1 - meetings["score"]).value_counts()
    expected = f"Zoë against {NAMES[-1]}: {count[1]} won, {count[0.5]} drawn and {count[0]} lost."
    assert page.inner_text("#head-to-head .record") == expected


def test_careers_are_selected_and_end_at_the_standings(page):
    page.fill("#careers input", "佐藤")
    page.press("#careers input", "Enter")
    assert page.locator(".legend bdi").all_inner_texts() == [NAMES[1], "佐藤花子"]
    assert page.locator("#careers polyline").count() == 2
    rating = dict(zip(get_column(page, 2), get_column(page, 3), strict=True))["佐藤花子"]
    assert abs(float(page.locator("output").last.inner_text().split(",")[0]) - float(rating)) < 3
    page.locator(".legend button").first.click()
    assert page.locator("#careers polyline").count() == 1


def test_a_scrolled_table_keeps_its_names_in_view(page):
    containers = page.locator(".scroll")
    distances = containers.evaluate_all("all => all.map((x) => (x.scrollLeft = 1e4, x.scrollLeft))")
    assert max(distances) > 100
    for container in containers.all():
        assert (
            container.locator("td.name").first.bounding_box()["x"] >= container.bounding_box()["x"]
        )


def test_a_forecasts_note_is_on_a_phones_screen(write_report, open_page):
    fixtures = build_fixtures([NAMES[-1], "A newcomer"])
    page = open_page(write_report(pd.concat([GAMES, fixtures])), 360)
    page.locator("#forecasts").evaluate("section => section.scrollIntoView()")
    note = page.locator("#forecasts td.text").first
    expect(note).to_contain_text("A newcomer")
    expect(note).to_be_in_viewport(ratio=1)


def test_without_scripts_each_interactive_section_says_so(write_report, open_page):
    page = open_page(write_report(GAMES), scripts=False)
    for section in ("head-to-head", "careers", "k"):
        assert "needs JavaScript" in page.inner_text(f"#{section}")
    assert page.locator("input:visible, .chart:visible").count() == 0


@pytest.mark.slow
def test_a_long_table_is_searched_and_printed_beyond_the_rows_on_show(write_report, open_page):
    path = write_report(simulate_league(1020, 5000))
    page = open_page(path, scripts=False)
    assert page.locator("#standings tbody tr:visible").count() == 1020
    names = get_column(page, 2)

    page = open_page(path)
    sheets = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf())).pages]
    assert set(names) <= set(" ".join(sheets).split())
    assert all("Rank Player Rating" in sheet for sheet in sheets[:20])
    assert page.locator("#standings tbody tr").count() == 1000
    page.click("#standings .show-more")
    last = page.locator("#standings td.name").last.inner_text()
    page.reload()
    page.fill("#standings input", last)
    assert get_column(page, 2) == [last]


def test_a_selected_player_has_their_latest_rating_changes(page):
    assert page.input_value("#changes input") == NAMES[1]
    page.fill("#changes input", "zoe")
    latest = GAMES[(GAMES["a"] == "Zoë") | (GAMES["b"] == "Zoë")].tail(30)[::-1]
    is_first = latest["a"] == "Zoë"
    assert get_column(page, 2, "changes") == latest["b"].where(is_first, latest["a"]).tolist()
    scores = latest["score"].where(is_first, 1 - latest["score"])
    assert list(map(float, get_column(page, 4, "changes"))) == scores.tolist()
    page.fill("#changes input", "nobody")
    assert "is not one player's" in page.inner_text("#changes .record")
