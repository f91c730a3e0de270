"""The built pages, in Chromium, from disk and with no network."""

import functools
import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import nbformat
import pytest
from playwright.sync_api import expect

from elogit.publish import sources

# Without a built book, one worker runs these, so that only it builds one.
pytestmark = [pytest.mark.slow, pytest.mark.browser]
if not os.environ.get("ELOGIT_BOOK"):
    pytestmark.append(pytest.mark.xdist_group("book"))

TOC = sources.read_toc()
PAGES = [TOC["root"], *(entry["file"] for item in TOC["parts"] for entry in item["chapters"])]
PHONE_WIDTH = 375
UNRENDERED_MARKUP = re.compile(
    r"\bnan\b|(?<!\.)\binf\b|<NA>|np\.\w+|\$|\*\*(?!options|fields)|`|\]\(|\{\{|\{%|"
    r"\{\w+(:\w+)?\}|\\[a-z]+|&#?\w+;|</?[a-z]+>"
    r"|appears here at the end"
)
FIND_UNMARKED_OVERFLOW_JS = """() =>
    [...document.querySelectorAll("article.bd-article *")].filter((element) =>
    element.scrollWidth > element.clientWidth + 1
    && !element.closest(".overflows, mjx-assistive-mml, mjx-ext, svg")
    && getComputedStyle(element).overflowX !== "visible")"""
FIND_HIDDEN_NAMES_JS = """() =>
    [...document.querySelectorAll(".overflows:has(> table)")].flatMap((container) => {
    container.scrollLeft = container.scrollWidth;
    const name = container.querySelector("td.row-name") ?? container.querySelector("td");
    const [box, view] = [name, container].map((element) => element.getBoundingClientRect());
    return box.left < view.left - 1 || box.width > 0.6 * view.width ? [name.textContent] : [];
})"""
GET_PROSE_JS = """() => {
    const article = document.querySelector("article.bd-article").cloneNode(true);
    article.querySelectorAll("pre, code, script, noscript, style, .math, .sig")
        .forEach((element) => element.remove());
    return article.textContent;
}"""


@functools.cache
def read_element_ids(path):
    return set(re.findall(r'id="([^"]*)"', path.read_text("utf-8")))


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_fully_rendered_and_fits_a_phone(open_page, book, name):
    page = open_page(book / "html" / f"{name}.html", PHONE_WIDTH)
    prose = page.evaluate(GET_PROSE_JS)
    assert [
        prose[max(0, m.start() - 30) : m.end() + 30] for m in UNRENDERED_MARKUP.finditer(prose)
    ] == []
    assert page.locator(".math:not(:has(mjx-container)), mjx-merror").count() == 0
    page.eval_on_selector_all("article details", "all => all.forEach((item) => (item.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH
    page.wait_for_function(f"({FIND_UNMARKED_OVERFLOW_JS})().length === 0")
    assert page.evaluate(FIND_HIDDEN_NAMES_JS) == []
    for image in page.locator("article img").all():
        assert image.get_attribute("alt")
        assert image.evaluate("image => image.naturalWidth") > 0
        assert image.evaluate("image => image.currentSrc").endswith("-narrow.svg")

    for link in set(page.eval_on_selector_all("a[href]", "links => links.map((a) => a.href)")):
        url = urlsplit(link)
        if url.scheme == "file":
            target = Path(url2pathname(url.path))
            assert target.is_file(), link
            if url.fragment:
                assert unquote(url.fragment) in read_element_ids(target), link
    if name in sources.list_chapters():  # In the same visit, since typesetting a chapter is slow.
        check_answer_parameters_figures_and_notebook(page, book, name)


def check_answer_parameters_figures_and_notebook(page, book, name):
    expect(page.locator(".answer")).to_contain_text("In short")
    expect(page.locator(".parameters summary")).to_contain_text(re.compile(r"Ran with \w+ = \S"))
    assert page.locator("figure.chart figcaption").count() >= 3
    expect(page.locator(f'a[href="notebooks/{name}.ipynb"]')).to_be_visible()
    quick = '"quick": true' in (book / "findings.json").read_text("utf-8")
    expect(page.get_by_text("Quick build.")).to_have_count(int(quick))


def test_the_opening_page_gives_each_answer_and_verdict_a_figure(open_page, book):
    page = open_page(book / "html" / "index.html")
    assert page.locator(".answer + figure.chart").count() == page.locator(".answer").count() == 4
    assert page.locator("figure.chart").first.bounding_box()["y"] < 800
    conclusions = page.locator("#common-claims-about-k-tested td:not(:first-child)")
    assert conclusions.count() >= 10
    for conclusion in conclusions.filter(has_not_text="Cannot be told").all():
        assert conclusion.locator('a[href*="#figure-"]').count() == 1, conclusion.inner_text()


def test_a_chapter_downloads_from_disk_with_pictures_and_no_dead_link(open_page, book):
    page = open_page(book / "html" / "adaptive_k.html")
    with page.expect_download() as download:
        page.get_by_text("Download this chapter").click()
    assert download.value.suggested_filename == "adaptive_k.ipynb"
    text = download.value.path().read_text("utf-8")
    nbformat.validate(nbformat.reads(text, 4))
    assert text.count('"image/png": "') == page.locator("figure.chart").count()
    assert {target[:8] for target in re.findall(r"\[[A-Za-z][^][]+\]\(([^)]+)\)", text)} == {
        "https://"
    }


@pytest.mark.parametrize("name", ["index", "best_k_law", "reference/files"])
def test_nothing_scrolls_in_print(open_page, book, name):
    page = open_page(book / "html" / f"{name}.html")
    page.emulate_media(media="print")
    containers = page.locator("article :is(div:has(> table), div.math)")
    assert set(
        containers.evaluate_all("all => all.map((element) => getComputedStyle(element).overflow)")
    ) == {"visible"}


def test_maths_is_typeset(open_page, book):
    page = open_page(book / "html" / "elo_is_logistic_regression.html")
    assert page.locator("mjx-container[display]").count() >= 7


@pytest.mark.parametrize("keys", ["", "\n"], ids=["as you type", "on the results page"])
def test_search_lands_on_the_passage_and_highlights_it(open_page, book, keys):
    page = open_page(book / "html" / "index.html")
    page.locator(".search-button-field:visible").first.click()
    page.keyboard.type(f"identical checkpoint{keys}")
    page.locator('#search-results a[href*="reference/sweep.html"]').click()
    expect(page.get_by_text("Checkpoints are reused")).to_be_in_viewport()
    highlighted = page.evaluate("[...CSS.highlights.get('search')].map(String)")
    assert {"Checkpoints", "identical"} <= set(highlighted)


def test_the_contents_drawer_closes_after_a_tap(open_page, book):
    page = open_page(book / "html" / "reference" / "sweep.html", PHONE_WIDTH)
    page.locator(".secondary-toggle:visible").click()
    page.locator('dialog a[href="#long-sweeps"]').click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#long-sweeps h2")).to_be_in_viewport()


def test_a_figure_downloads_as_png(open_page, book):
    page = open_page(book / "html" / "k_valley.html")
    paths = page.get_by_text("PNG", exact=True).evaluate_all(
        "all => all.map((link) => link.getAttribute('href'))"
    )
    assert len(paths) == page.locator("figure.chart").count()
    assert {(book / "html" / path).read_bytes()[:4] for path in paths} == {b"\x89PNG"}


def test_a_solution_is_folded_with_its_output(open_page, book):
    solution = open_page(book / "html" / "k_valley.html").locator("details.solution").first
    expect(solution).to_have_text("Solution", use_inner_text=True)
    solution.locator("summary").click()
    expect(solution.locator(".cell_input")).to_be_visible()
    assert solution.locator(":scope > :not(summary, .cell), .cell_output").count()


@pytest.mark.parametrize("name", ["k_valley", "search"])
def test_without_scripts_a_page_says_what_is_missing(open_page, book, name):
    page = open_page(book / "html" / f"{name}.html", scripts=False)
    assert "JavaScript" in page.inner_text("main")
    for figure in page.locator("figure.chart").all():
        expect(figure.locator("img")).to_be_visible()


def test_the_menu_opens_on_a_phone(open_page, book):
    page = open_page(book / "html" / "index.html", PHONE_WIDTH)
    link = page.locator('.bd-links a[href="k_valley.html"]')
    expect(link).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    expect(link).to_be_in_viewport()


def test_the_sliders_are_live_on_screen_and_a_picture_in_print(open_page, book):
    page = open_page(book / "html" / "k_valley.html")
    slider, plot = (page.locator(f"elogit-sliders {item}").first for item in ("input", "svg"))
    before = plot.inner_html()
    slider.drag_to(slider, target_position={"x": slider.bounding_box()["width"] - 2, "y": 4})
    expect(plot).not_to_have_js_property("innerHTML", before)
    expect(page.locator("elogit-sliders img")).to_be_hidden()

    page.emulate_media(media="print")
    expect(plot).to_be_hidden()
    expect(page.locator("elogit-sliders img")).to_be_visible()
