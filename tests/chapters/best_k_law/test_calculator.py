"""The calculator in Chromium, compared with the calls that a reader would make."""

import re
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

import elogit
from elogit.chapters.best_k_law import calculator
from elogit.publish import sources
from elogit.publish.competition_results import read_committed_tables
from elogit.publish.page import render_table

STATIC_DIRECTORY = sources.ROOT / "book" / "_static"
COMPETITIONS = read_committed_tables("census")["competitions"]
MARKUP_TITLE = "<b>Ke$ha's</b> league"
SET_SLIDERS_SCRIPT = """(positions) => {
    const form = document.querySelector("form");
    for (const [name, position] of Object.entries(positions)) {
        form[name].value = position;
        form[name].dispatchEvent(new Event("input", { bubbles: true }));
    }
}"""


@pytest.fixture(scope="module")
def page_path(tmp_path_factory):
    presets = calculator.build_presets(COMPETITIONS.replace({"title": {"NFL": MARKUP_TITLE}}))
    fragment = calculator.render_calculator(presets, render_table(calculator.build_static_table()))
    assert "\n" not in fragment
    path, static_url = (
        tmp_path_factory.mktemp("calculator") / "page.html",
        STATIC_DIRECTORY.as_uri(),
    )
    path.write_text(
        f'<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="{static_url}/'
        f'calculator.css"><script src="{static_url}/calculator.js"></script>{fragment}',
        "utf-8",
    )
    return path


def parse_numbers(text):
    """Return the numbers in `text`, except for percentages."""
    matches = re.findall(r"(\d[\d,]*(?:\.\d+)?)(%?)", text)
    return [float(number.replace(",", "")) for number, percent in matches if not percent]


def read_number(page, selector):
    return parse_numbers(page.locator(selector).text_content())[0]


def assert_matches_displayed_call(page):
    """Evaluate the call that the page shows, and compare every displayed number with it."""
    call = page.locator("form code").text_content()
    law = eval(call, {"elogit": elogit})
    k, rmse, *low, high = parse_numbers(page.locator("output .best").text_content())
    displayed = [k, rmse, *(low or [0]), high, read_number(page, "output .forecast")]
    for actual, expected in zip(
        displayed, [law.k, law.rmse, *law.within(), law.forecast_k], strict=True
    ):
        rounding_error = 0.5 if expected >= 9.95 else 0.05
        assert abs(actual - expected) <= rounding_error + 0.003 * expected, call


@pytest.mark.browser
@pytest.mark.parametrize(
    "arguments",
    [
        {"drift": 4, "spread": 200, "rounds": 100, "turnover": 0.01, "draws": 0.25},
        {"drift": 15, "spread": 200, "rounds": 1000},
        {"drift": 7.3, "spread": 133, "rounds": 37, "reversion": 0.002},
    ],
)
def test_inputs_from_the_url_give_the_k_of_best_k(page_path, open_page, arguments):
    page = open_page(page_path)
    page.goto(f"{page_path.as_uri()}?{urlencode(arguments)}")
    keywords = ", ".join(f"{name}={value}" for name, value in arguments.items())
    expect(page.locator("form code")).to_have_text(f"elogit.best_k({keywords})")
    assert read_number(page, "output .best") == round(elogit.best_k(**arguments).k)


@pytest.mark.browser
@pytest.mark.slow
def test_random_slider_positions_match_the_displayed_call(page_path, open_page):
    page, rng = open_page(page_path), np.random.default_rng(1)
    for _ in range(60):
        positions = {
            name: int(rng.integers(len(slider.values))) * int(rng.random() > 0.25)
            for name, slider in calculator.SLIDERS.items()
        }
        page.evaluate(SET_SLIDERS_SCRIPT, positions)
        assert_matches_displayed_call(page)


@pytest.mark.browser
@pytest.mark.slow
def test_each_competition_gives_a_forecast_k_inside_its_tuned_range(page_path, open_page):
    page = open_page(page_path)
    expect(page.locator("option[value=nfl]")).to_have_text(MARKUP_TITLE)
    for row in COMPETITIONS.itertuples():
        page.select_option("select", row.name)
        assert row.k_low <= read_number(page, "output") <= row.k_high, row.name
        assert read_number(page, "output .tuned") == pytest.approx(row.k, abs=0.5)
        assert_matches_displayed_call(page)


@pytest.mark.browser
def test_keyboard_input_is_described_and_survives_a_reload(page_path, open_page):
    page = open_page(page_path)
    output = page.locator("output")
    for key in ("Tab", "ArrowDown"):
        page.keyboard.press(key)
    page.reload()
    expect(output).to_contain_text("own games gave")
    page.get_by_role("slider", name="How many games does").press("Home")
    text = output.text_content()
    page.reload()
    assert output.text_content() == text
    expect(page.locator("[name=rounds]")).to_have_attribute("aria-valuetext", "10 games each")
    expect(page.locator("select")).to_have_value("")
    expect(output).not_to_contain_text("own games")


@pytest.mark.browser
def test_invalid_url_values_are_ignored_or_clamped(page_path, open_page):
    page = open_page(page_path)
    page.goto(f"{page_path.as_uri()}?drift=x&spread=1e9&rounds=-3&draws=0.7&competition=toString")
    expect(page.locator("form code")).to_contain_text("(drift=4, spread=2000, rounds=10, draws=")
    expect(page.locator("[name=draws] + small")).to_contain_text("the most for this spread")
    assert_matches_displayed_call(page)


@pytest.mark.browser
def test_static_table_replaces_the_form_in_print_and_without_scripts(page_path, open_page, browser):
    page = open_page(page_path, 320)
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    expect(page.locator("table")).to_be_hidden()
    page.emulate_media(media="print")
    page_without_scripts = browser.new_context(java_script_enabled=False).new_page()
    page_without_scripts.goto(page_path.as_uri())
    for static_page in (page, page_without_scripts):
        expect(static_page.locator("form")).to_be_hidden()
        expect(static_page.locator("table")).to_be_visible()


@pytest.mark.slow
def test_static_table_matches_best_k_and_its_ranges_hold_at_both_limits():
    table = calculator.build_static_table().set_index(["Turnover", "Games each"])
    k, *limits = parse_numbers(table.loc[("1 game in 100", 100), "Drift 4"])
    law = elogit.best_k(4, spread=200, rounds=100, turnover=0.01)
    assert k == round(law.k)
    assert [1.015 < law.rmse_at(limit) / law.rmse <= 1.02 for limit in limits] == [True, True]
