"""The leaderboard in a real browser and a real LaTeX, with names that look like markup."""

import csv
import io
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import pad_bench
from helpers import enter, padbench, refusal, write_listing

NAMES = ["<script>", "=1+1", "a|b", "50%_&"]
QUIET = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("PADBENCH_CACHE", "cache")
        write_listing("data", 60, NAMES)
        for gap, name in enumerate(NAMES):
            enter(name, 1.5 * gap + 0.5)
        pad_bench.leaderboard(html="site")
    return folder / "results"


@pytest.fixture
def tab(results):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    faults, site = [], (results.parent / "site").as_uri()
    flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET.split())]
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=flags).new_page()
        page.on("console", faults.append)
        page.on("pageerror", faults.append)
        page.on("requestfailed", faults.append)
        page.on("request", lambda r: r.url.startswith((site, "data:")) or faults.append(r))
        page.goto(f"{site}/index.html")
        yield page
    assert not faults


def test_sorting_links_and_plots_work(tab):
    def names():
        return tab.locator(".board td.name").all_inner_texts()

    assert names() == NAMES[::-1]
    assert set(tab.locator(".heat th").all_inner_texts()[1:]) == set(NAMES)
    assert tab.locator("img").evaluate("image => image.naturalWidth") > 0
    for order in (NAMES[::-1], NAMES):  # as text, 9.0 would come after 40.0
        tab.locator(".board").get_by_role("button", name="ACER").click()
        assert names() == order
    for name in NAMES:
        tab.get_by_role("link", name=name, exact=True).click()
        assert tab.locator("h1").inner_text() == name
        assert name in tab.locator("pre").inner_text()
        tab.locator("nav a").click()


def test_a_phone_shows_the_headline_without_scrolling_sideways(tab):
    tab.set_viewport_size({"width": 360, "height": 740})
    headline = tab.locator(".board tbody td").nth(2).bounding_box()
    assert headline["x"] + headline["width"] < 360
    for _ in ("index", "run"):
        tab.wait_for_load_state()  # a click returns before the new page has its style sheet
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        tab.get_by_role("link").first.click()


def test_names_stay_text_in_the_plot_markdown_and_csv(results):
    (plot,) = (results.parent / "site").glob("*.svg")
    assert set(NAMES) <= set(ElementTree.parse(plot).getroot().itertext())
    markdown = padbench("leaderboard", results, "--format", "markdown").stdout
    page = ElementTree.fromstring(f"<p>{MarkdownIt().enable('table').render(markdown)}</p>")
    assert set(NAMES) <= {cell.text for cell in page.iter("td")}
    rows = list(
        csv.DictReader(io.StringIO(padbench("leaderboard", results, "--format", "csv").stdout))
    )
    for column in ("detector", "attack"):
        assert {"'=1+1", "a|b"} <= {row[column] for row in rows}


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX"
)
def test_the_latex_compiles(results):
    body = padbench("leaderboard", results, "--format", "latex").stdout
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    Path("board.tex").write_text(f"{start}\n{body}\n\\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "board.tex"], check=True, capture_output=True)
    text = subprocess.check_output(["pdftotext", "board.pdf", "-"], text=True)
    assert all(name in text for name in ["<script>", "=1+1", "a|b", "50%"])


def test_the_site_replaces_only_its_own_files(results):
    Path("site").mkdir()
    for name in ("CNAME", "run-0123456789ab.html", "index.html"):
        Path("site", name).write_text("mine")
    assert "would replace" in refusal("leaderboard", results, "--html", "site")
    Path("site/index.html").unlink()
    padbench("leaderboard", results, "--html", "site")
    assert Path("site/CNAME").exists()
    assert not Path("site/run-0123456789ab.html").exists()
