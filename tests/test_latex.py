"""LaTeX output is fit for a paper: it compiles, fits the page, and speaks to the paper's reader."""

import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pad_bench
from helpers import enter, padbench, random_scores, save, write_listing
from pad_bench.report.formats import Report
from pad_bench.report.latex.escaping import escape
from pad_bench.report.page import Best, Table
from pad_bench.report.text.cells import mark_best

needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX"
)
SPECIES = [f"partial-funny-glasses-{number}" for number in range(14)]


def latex(*arguments):
    return padbench(*arguments, "--format", "latex").stdout


def compiled(*bodies, options=""):
    """The text of the PDF. Nothing may stick out of the page, or have another table's label."""
    for number, body in enumerate(bodies):
        Path(f"table{number}.tex").write_text(body, encoding="utf-8")
    inputs = "".join(rf"\input{{table{number}}}\clearpage" for number in range(len(bodies)))
    Path("paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}"
        rf"\begin{{document}}{inputs}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    finished = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert finished.returncode == 0, finished.stdout[-2000:]
    assert not re.search("Overfull|Float too large", finished.stdout), finished.stdout[-2000:]
    labels = re.findall(r"\\label\{.*", "".join(bodies))
    assert len(set(labels)) == len(labels)
    return subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], text=True)


def test_the_best_is_decided_at_the_printed_precision():
    def best(cells, higher_is_better=False):
        marked = mark_best(cells, higher_is_better=higher_is_better)
        assert marked == cells
        return [cell for cell in marked if isinstance(cell, Best)]

    cells = ["10.0", "9.5", "!9.5", "-", "n/a"]
    assert best(cells) == ["9.5", "!9.5"]
    assert best(cells, higher_is_better=True) == ["10.0"]
    assert best(["1.0", "-"]) == []


def test_only_a_compared_detector_is_bold_and_auc_is_best_when_highest():
    write_listing("data")
    enter("good", 99)  # it is replaced, and so set apart
    auc = enter("good", 3).query("metric == 'auc' and attack == 'all'")["value"].iloc[0]
    enter("poor", 0.5)
    table = latex("leaderboard", "--metrics", "auc")
    assert re.findall(r"\\textbf\{(.*?)\}", table) == [f"{100 * auc:.1f}"]
    assert "& 100.0 &" in table
    assert r"\textbf" not in latex("leaderboard", "--only", "poor")


def test_compare_marks_the_better_system_in_each_row():
    a, b = save(random_scores(gap=0.3), "a.csv"), save(random_scores(gap=3), "b.csv")
    lines = latex("compare", a, b, "--resamples", 0).splitlines()
    for metric in ("EER", "AUC"):
        cells = next(line for line in lines if line.startswith(f"{metric} &")).split(" & ")
        assert [r"\textbf" in cell for cell in cells[1:3]] == [False, True]


@needs_latex
@pytest.mark.slow
def test_fourteen_attacks_and_twelve_methods_fit_the_page():
    write_listing("data", subjects=20, species=SPECIES, takes=1)
    names = [f"method {number}" for number in range(11)] + ["λ=0.1 & 50% a--b_c"]
    for number, name in enumerate(names):
        enter(name, number / 2, seed=number)
    one_metric = latex("leaderboard", "--by", "attack")
    three_metrics = latex("leaderboard", "--by", "attack", "--metrics", "acer,eer,bpcer@apcer=5")
    assert one_metric.count(r"\toprule") == 1
    for options in ("onecolumn", "twocolumn"):
        text = compiled(one_metric, three_metrics, options=options)
        assert all(name in text for name in [*SPECIES, "method 10", "=0.1 & 50% a--b"])


@pytest.mark.slow
@needs_latex
def test_every_command_gives_captioned_tables_without_advice_for_the_terminal(data):
    run = ["run", "--detector", "toy-frozen", "--protocol", "holdout", "--data", data]
    scores = save(random_scores().drop(columns="subject"))
    commands = [
        run,
        ["evaluate", scores, "--by", "device"],
        ["compare", scores, save(random_scores(gap=0).drop(columns="subject"), "b.csv")],
        ["control", "results"],
        ["robustness"],
        ["leaderboard"],
        ["data", "check", data],
        ["data", "prepare", data],
        ["data", "cache"],
        ["status"],
        ["list", "detectors", "toy-frozen"],
        ["list", "protocols"],
    ]
    # The audit finds no cue that varies, so it has no table. It adds the floor.
    assert "padbench" not in latex("data", "audit", data)
    outputs = [latex(*command) for command in commands]
    # These two repeat the label of the run's table.
    others = [latex(*run, "--dry-run"), latex("evaluate", "results")]
    for text in outputs + others:
        assert text.count(r"\begin{table") == text.count(r"\caption") == text.count(r"\label") > 0
        assert not re.search(r"padbench |-\{\}-[a-z]|add a subject", text), text
    compiled(*outputs)
    compiled(others[1])


def test_each_table_carries_the_warnings_and_the_method(data):
    manifest = pd.read_csv(data / "manifest.csv").drop(columns="subject").assign(simulated=True)
    save(manifest, data / "manifest.csv")
    pad_bench.run("toy-frozen", "holdout", data=data)
    for command in (["evaluate", "results"], ["leaderboard", "--metrics", "acer,eer"]):
        for table in latex(*command).split(r"\begin{table")[1:]:
            assert "(SIMULATED DATA, POSSIBLE LEAK)" in table.partition(r"\label")[0]
            for fact in ("name no subject", "The threshold is fixed", "Intervals are 95"):
                assert fact in table
    assert r"$^\dagger$ Tuned on the test set" in table


@needs_latex
def test_a_long_table_continues_over_pages():
    table = Table(["sample", "score"], [[[f"s{number}", "1.0"] for number in range(3000)]])
    text = compiled(Report(pd.DataFrame(), [table]).render("latex"))
    assert len(re.findall(r"s\d+ +1\.0", text)) == 3000


@settings(max_examples=200)
@given(st.text(st.characters(max_codepoint=127)))
def test_escaped_text_has_no_markup_of_its_own(text):
    ours = r"\\text(backslash|asciitilde|asciicircum|less|greater|bar)\{\}|\\[&%$#_{}]|\{[][*`]?\}"
    assert not set(re.sub(ours, "", escape(text))) & set("\\&%$#_{}~^[]\n")
