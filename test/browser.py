"""Fixtures for tests in a real browser, which can reach loopback and nothing else."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 760}
_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--enable-unsafe-swiftshader",  # WebGL without a GPU
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed; `make test` installs it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_ARGUMENTS)


@pytest.fixture
def visit(browser):
    """Opens a file or an address. The page must log no error, and ask for nothing from elsewhere."""
    pages, trouble = [], []

    def visit(where, size=LAPTOP):
        address = where if "://" in str(where) else f"file://{where}"
        own = ("data:", "blob:", *([address] if address.startswith("http") else []))
        pages.append(page := browser.new_page(viewport=size))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda it: it.is_navigation_request() or it.url.startswith(own) or trouble.append(it.url))
        page.goto(address)
        return page

    yield visit
    for page in pages:
        page.close()
    assert trouble == []


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def cut_off_tables(page):
    """The ids of those that have to be scrolled sideways."""
    return page.locator("table").evaluate_all(
        "all => all.filter(it => it.offsetWidth > it.parentElement.clientWidth).map(it => it.id)"
    )
