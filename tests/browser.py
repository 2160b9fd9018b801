"""A real browser for the tests of web pages, and what every page must get right in it."""

import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

QUIET = "gpu quic background-networking component-update sync"
OVERFLOWING = """() => [...document.querySelectorAll("td, th, img, p, dd, pre")]
    .filter(each => each.getBoundingClientRect().right > document.documentElement.clientWidth + 1
        || (each.matches("td") && each.scrollWidth > each.clientWidth + 1))
    .map(each => each.outerHTML.slice(0, 200))"""


@contextmanager
def opened(file):
    """A tab that shows the file. Any error, or any request for what is not beside it, fails."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    file = Path(file).absolute()
    faults, own = [], (file.parent.as_uri(), "data:")
    flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET.split())]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=flags)
        tab = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
        tab.on("console", faults.append)
        tab.on("pageerror", faults.append)
        tab.on("request", lambda request: request.url.startswith(own) or faults.append(request))
        tab.goto(file.as_uri())
        yield tab
    assert not faults


def table(tab, name, number=0):
    """The rows of a table, each as a dict from column title to text."""
    rows = tab.locator(f'figure[data-name="{name}"]').nth(number).locator("tbody tr")
    return rows.evaluate_all(
        "rows => rows.map(row => Object.fromEntries("
        "[...row.cells].map(cell => [cell.dataset.title, cell.textContent])))"
    )


def assert_nothing_is_cut_on_a_screen(tab):
    for width in (320, 390, 780, 1100, 1400):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(OVERFLOWING) == [], (width, tab.evaluate(OVERFLOWING)[:1])
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.locator("img").evaluate_all("all => all.every(image => image.naturalWidth > 0)")


def printed_pages(tab):
    """The text of each page of the A4 print."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    tab.pdf(path="printed.pdf", format="A4")
    return subprocess.check_output(["pdftotext", "-raw", "printed.pdf", "-"], text=True).split("\f")


def assert_every_column_is_printed(tab):
    """Nothing is wider than A4's text, and each figure of each table is in the PDF as often."""
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": round((210 - 2 * 12) / 25.4 * 96), "height": 1000})
    assert tab.evaluate(OVERFLOWING) == []
    number = re.compile(r"\d+\.\d+")
    on_paper = number.findall(" ".join(printed_pages(tab)))
    in_tables = number.findall(" ".join(tab.locator("td").all_text_contents()))
    assert in_tables
    assert all(on_paper.count(each) >= in_tables.count(each) for each in set(in_tables))
