"""The leaderboard in a real browser and a real LaTeX, with names that look like markup."""

import csv
import html
import io
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from markdown_it import MarkdownIt

import pad_bench
from browser import (
    assert_every_column_is_printed,
    assert_nothing_is_cut_on_a_screen,
    opened,
    printed_pages,
    table,
)
from helpers import enter, padbench, refusal, save, write_listing
from pad_bench.evaluation.published import PublishedResult

NAMES = ["<script>", "=1+1", "a|b", "50%_&"]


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


def test_sorting_links_and_copying_work(results):
    with opened(results.parent / "site/index.html") as tab:

        def names(of="ranking"):
            return [row["detector"] for row in table(tab, of)]

        assert names() == NAMES[::-1]
        assert set(table(tab, "errors by attack")[0]) == {"detector", "bona fide", *NAMES}
        for name, title in [("ranking", "ACER"), ("details", "worst attack")]:
            for order in (NAMES[::-1], NAMES):  # as text, 9.0 would come after 40.0
                tab.locator(f'[data-name="{name}"]').get_by_role("button", name=title).click()
                assert names(name) == order
        for name in NAMES:
            tab.get_by_role("link", name=name, exact=True).first.click()
            assert tab.locator("h1").inner_text() == name
            tab.get_by_role("button", name="Copy").click()
            tab.get_by_role("button", name="Copied").wait_for()
            assert shlex.split(tab.evaluate("navigator.clipboard.readText()"))[2] == name
            tab.locator("nav a").first.click()


def test_the_pages_give_the_errors_that_the_score_files_have(results):
    (job,) = results.glob("*/*/a-b-*/*")
    test = pd.read_csv(job / "test.csv", keep_default_na=False)
    with opened(results.parent / "site/index.html") as tab:
        assert tab.locator("h1").inner_text().endswith("?")
        assert "50%_& has the fewest errors" in tab.locator(".answer").first.inner_text()
        assert "has not been checked" in tab.locator(".answer").nth(1).inner_text()
        bona_fide = test[test["label"] != "attack"]
        counts = [test["subject"].nunique(), len(bona_fide), len(test) - len(bona_fide), 4]
        assert tab.locator(".tiles dd").all_inner_texts() == list(map(str, counts))
        assert {"ACER", "APCER", "BPCER", "dev set", "oracle", "rank"} <= set(
            tab.locator(".terms dt").all_inner_texts()
        )
        ranked = table(tab, "ranking")[1]
        heat = table(tab, "errors by attack")[1]

        tab.get_by_role("link", name="a|b").first.click()
        (fixed,) = table(tab, "thresholds")
        is_rejected = test["score"] >= float(fixed["threshold"])
        assert fixed["rejected"] == f"{is_rejected[bona_fide.index].sum()} of {len(bona_fide)}"
        assert ranked["BPCER"] == heat["bona fide"] == fixed["BPCER"]
        attacks = table(tab, "attacks")
        for row in attacks:
            accepted = ~is_rejected[test["attack"].str.lstrip("'") == row["attack"]]
            assert row["accepted"] == f"{accepted.sum()} of {len(accepted)}"
            assert row["APCER"] == heat[row["attack"]] == f"{100 * accepted.mean():.1f}"
        assert float(ranked["APCER"]) == max(float(row["APCER"]) for row in attacks)
        # The drawing has the same figures as the text.
        end = float(
            tab.locator('[data-name="attacks"] th.interval small')
            .first.inner_text()[-3:]
            .split()[-1]
        )
        line = tab.locator('[data-name="attacks"] .range').first
        drawn = [float(line.get_attribute(x).rstrip("%")) * end / 100 for x in ("x1", "x2")]
        written = map(float, attacks[0]["95% interval"].split(" to "))
        assert drawn == pytest.approx(list(written), abs=0.11)


def test_the_dark_theme_is_for_screens_only(results):
    with opened(results.parent / "site/index.html") as tab:

        def brightness():
            colour = tab.evaluate("getComputedStyle(document.body).backgroundColor")
            return int(re.search(r"\d+", colour)[0])

        tab.emulate_media(color_scheme="dark")
        assert brightness() < 50
        tab.emulate_media(color_scheme="dark", media="print")
        assert brightness() == 255


def test_each_table_and_plot_can_be_taken_away(results):
    site = results.parent / "site"
    for page in site.glob("*.html"):
        text = page.read_text()
        links = re.findall(r'href="(downloads/[^"]+)" download="([^"]+)"', text)
        assert len(links) == 2 * text.count('<figure class="table"') + text.count("<img")
        assert all((site / path).is_file() and "holdout-data" in name for path, name in links)
    (ranking,) = site.glob("downloads/holdout-data-ranking-*.csv")
    saved = pd.read_csv(ranking)
    headlines = pad_bench.leaderboard(results).query("metric == 'headline' and fold == 'mean'")
    assert list(saved["detector"]) == ["50%_&", "a|b", "'=1+1", "<script>"]
    for title, column in {"ACER": "value", "95% interval low": "low"}.items():
        assert list(saved[title]) == pytest.approx(list(100 * headlines[column]), abs=0.051)
    (heat,) = site.glob("downloads/holdout-data-errors-by-attack-*.csv")
    assert "'=1+1" in pd.read_csv(heat).columns


def test_a_pages_command_gives_the_same_run(data):
    options = {"options": {"noise": 0.5}, "seeds": [1, 2], "name": "it's mine", "equalise": True}
    pad_bench.run("toy-frozen", "holdout", data=data, threshold="dev-bpcer=20%", **options)
    pad_bench.leaderboard(html="site")
    (page,) = Path("site").glob("run-*.html")
    text = html.unescape(page.read_text())
    assert "padbench data add data PATH" in text
    _, *arguments = shlex.split(re.search("<pre>(.*)</pre>", text)[1])
    assert "2 of 2 jobs are to do" in padbench(*arguments, "--out", "new", "--dry-run").stdout
    padbench(*arguments, "--out", "new")
    for record in Path("new").rglob("record.json"):
        assert f"<dd>{json.loads(record.read_text())['recipe']['run_key']}</dd>" in text


def test_tied_worst_attacks_are_all_named():
    write_listing("data", 20, ["a", "b", "c", "d"])
    rows = pad_bench.list_samples("holdout", data="data").drop(columns="fold")
    is_missed = rows["attack"].isin(["a", "c", "d"]) & (rows["set"] == "test")
    rows["score"] = ((rows["label"] == "attack") & ~is_missed) * 1.0
    pad_bench.enter("mine", save(rows), protocol="holdout", data="data")
    assert "a, c and d 50.0" in padbench("leaderboard", "--html", "site").stdout
    assert "The worst are a, c and d." in Path("site/index.html").read_text()


@pytest.mark.slow
def test_a_crowded_site_fits_every_screen_and_a4(data, monkeypatch):
    species = [f"attack-{number}" for number in range(18)] + ["W" * 60, "a long name " * 5 + "x"]
    write_listing("many", 30, species, takes=1)
    for number in range(20):
        name = f"detector_{number}_" + ("with_a_very_long_name_" * 4 if number % 3 else "")
        enter(name, 0.2 * number, "many", seed=number)
    enter(name, 1, "many")  # which sets the earlier entry apart
    pad_bench.run("toy-supervised", "single-category", data=data, seeds=range(8))
    pad_bench.robustness("toy-supervised")
    published = PublishedResult.model_construct(
        method="A method " * 5, source="A paper " * 20, metric="acer", value=3.21, rule="tuned"
    )
    monkeypatch.setattr("pad_bench.report.stored_runs.published_results", lambda *_: [published])
    for choice in ({"by": "attack", "metrics": "acer,apcer,eer"}, {}):
        pad_bench.leaderboard(html="site", **choice)
        with opened("site/index.html") as tab:
            assert len(table(tab, "ranking")) == 20
            assert table(tab, "set apart")
            assert table(tab, "published")[0]["result"] == "ACER 3.21"
            assert_nothing_is_cut_on_a_screen(tab)
            assert_every_column_is_printed(tab)
            for text in printed_pages(tab):  # a plot's own title is text too
                assert ("Every possible threshold" in text) == (
                    "DET curves\n" in text.replace(" of 12 of 20 detectors", "")
                )
    for label in (name, "toy-supervised"):
        with opened("site/index.html") as tab:
            tab.get_by_role("link", name=label, exact=True).first.click()
            tab.wait_for_load_state()
            assert_nothing_is_cut_on_a_screen(tab)
            assert_every_column_is_printed(tab)


def test_a_detector_has_one_colour_on_the_whole_site():
    write_listing("data")
    for name in ("a", "b", "c"):
        enter(name, 1)
    enter("c", 1, protocol="leave-one-attack-out")
    pad_bench.leaderboard(html="site")
    colours = []
    for plot in Path("site").glob("downloads/*-det-*.svg"):
        before_its_label = plot.read_text().partition(">c</text>")[0]
        colours.append(re.findall(r"stroke: (#\w+)", before_its_label)[-1])
    assert len(colours) == 2
    assert colours[0] == colours[1]


def test_names_stay_text_in_the_plot_markdown_and_csv(results):
    (plot,) = results.parent.glob("site/downloads/*.svg")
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
    body += "".join(file.read_text() for file in results.parent.glob("site/downloads/hold*.tex"))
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
    Path("site/downloads/mine.csv").write_text("mine")
    padbench("leaderboard", results, "--html", "site", "--only", "a|b")
    assert not list(Path("site").glob("downloads/script-*"))
    assert Path("site/downloads/mine.csv").exists()
