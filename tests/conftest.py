import functools
import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright

from elogit import ElogitError
from elogit.publish.pdf import find_browser

BROWSER_TIMEOUT_MS = 180_000  # Typesetting a chapter is slow while other tests share the cores.
expect.set_options(timeout=BROWSER_TIMEOUT_MS / 6)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # Imports and compilation allocate millions of long-lived objects.


@pytest.fixture(scope="session", autouse=True)
def _isolate_cache(tmp_path_factory):
    """Keep tests out of the user's cache. Only `cache_directory` enables cache hits."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("ELOGIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        monkeypatch.setenv("ELOGIT_RECOMPUTE", "1")
        yield


@pytest.fixture
def cache_directory(monkeypatch, tmp_path):
    """An empty cache directory, which this test and its subprocesses read and write."""
    monkeypatch.setenv("ELOGIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("ELOGIT_RECOMPUTE")
    monkeypatch.delenv("CI", raising=False)
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def real_files():
    """The directory of real results files, which are other people's and not in the repository."""
    directory = Path(os.environ.get("ELOGIT_DATA", ""))
    if not (directory / "nfl_games.csv").is_file():
        pytest.skip("ELOGIT_DATA does not name a directory with the real results files")
    return directory


@pytest.fixture(scope="module")
def browser():
    try:
        path = find_browser()
    except ElogitError:
        if os.environ.get("CI"):
            raise
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def get_context(browser):
    """Returns an offline context. Tests share it, since a new window costs as much as a page."""

    @functools.cache
    def create_context(scripts):
        context = browser.new_context(offline=True, java_script_enabled=scripts)
        context.new_page()  # Keeps the window open.
        return context

    return create_context


@pytest.fixture
def open_page(get_context):
    """Opens a file, and at the end fails if it used the network, missed a file or threw."""
    pages, errors = [], []

    def record_request(request):
        if not request.url.startswith(("file:", "data:")):
            errors.append(f"network: {request.url}")

    def record_exception(error):
        # sphinx-thebe writes this constant twice on every page, with no effect.
        if "THEBE_JS_URL" not in error.message:
            errors.append(error.message)

    def load_page(path, width=1280, *, scripts=True):
        pages.append(page := get_context(scripts).new_page())
        page.set_default_timeout(BROWSER_TIMEOUT_MS)
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", record_request)
        if scripts:  # Otherwise Chromium reports each preloaded script as a failed request.
            page.on("requestfailed", lambda request: errors.append(f"failed: {request.url}"))
        page.on("pageerror", record_exception)
        page.goto(path.as_uri())
        page.evaluate("window.MathJax?.startup?.promise")
        return page

    yield load_page
    for page in pages:
        page.evaluate("localStorage.clear()")
        page.close()
    assert errors == []


@pytest.fixture(scope="session")
def census_files():
    """Skip the test unless every competition that is not withdrawn has been downloaded."""
    from elogit.census.catalogue import load_catalogue
    from elogit.census.download import has_files

    if not all(entry.withdrawn or has_files(name) for name, entry in load_catalogue().items()):
        pytest.skip("The census has not been downloaded: run elogit data")
