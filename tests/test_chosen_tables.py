"""`leaderboard --metrics`, `--by`, `--only` and `--det`."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pad_bench
from helpers import enter, padbench, refusal, save, write_listing
from pad_bench.api import UserError
from pad_bench.evaluation.published import PublishedResult
from pad_bench.report.page import Table
from pad_bench.report.plots import det_comparison

FORMATS = ("table", "markdown", "latex")


@pytest.fixture
def three():
    write_listing("data", 100)
    for seed, (name, gap) in enumerate({"best": 6, "middle": 2, "worst": 0}.items()):
        enter(name, gap, seed=seed)


def words(*arguments):
    return " ".join(padbench("leaderboard", *arguments).stdout.split())


def markdown_tables(*arguments):
    """Each table as its cells by detector and column title, without the mark of a small set."""
    tables = []
    for block in padbench("leaderboard", *arguments, "--format", "markdown").stdout.split("\n\n"):
        if block.startswith("|"):
            header, _, *lines = [
                [cell.strip(" !") for cell in line.strip("|").split("|")]
                for line in block.splitlines()
            ]
            tables.append({line[1]: dict(zip(header, line, strict=True)) for line in lines})
    return tables


def enter_errors(name, protocol, wrong_by_attack):
    """A system with no error, except on the given share of each species' test samples."""
    listed = pad_bench.list_samples(protocol, data="data")
    score = (listed["label"] == "attack").astype(float)
    for (_, attack), rows in listed[listed["set"] == "test"].groupby(["fold", "attack"]):
        score[rows.index[: round(wrong_by_attack.get(attack, 0) * len(rows))]] = -1
    pad_bench.enter(name, save(listed.assign(score=score)), protocol=protocol, data="data")


def test_metrics_choose_the_columns_and_agree_with_evaluate(three):
    (table,) = markdown_tables("--metrics", "AUC, bpcer@apcer=25%", "--metrics", "acer-oracle")
    assert list(table) == ["best", "middle", "worst"]
    rows = pad_bench.evaluate("middle", at=25).query("attack == 'all' and fold == 'mean'")
    values = (100 * rows.set_index("metric")["value"]).map("{:.1f}".format)
    del table["middle"]["interval"]
    assert table["middle"] == {
        "rank": "2",
        "detector": "middle",
        "AUC": values["auc"],
        "BPCER at APCER 25%†": values["bpcer@apcer=25"],
        "oracle ACER†": values["acer-oracle"],
    }
    chosen = pad_bench.leaderboard(metrics=["auc", "acer-oracle"])
    assert set(chosen["metric"]) == {"headline", "auc", "acer-oracle"}
    assert chosen.query("metric == 'acer-oracle'")["low"].isna().all()


def test_wrong_choices_name_the_valid_ones_and_write_nothing(three):
    def refused(*arguments):
        return refusal("leaderboard", "--det", "det.pdf", "--html", "site", *arguments)

    assert "Did you mean 'acer'? Choose from:" in refused("--metrics", "eer,acre")
    assert "not a percentage" in refused("--metrics", "bpcer@apcer=500")
    assert "is empty" in refused("--metrics", ",")
    assert "Choose from: attack, fold" in refused("--by", "device")
    assert "Choose from: best, middle, worst. For several" in refused("--only", "best,worst")
    assert "ends in .svg" in refusal("leaderboard", "--det", "det.jpg")
    assert not Path("det.pdf").exists()
    assert not Path("site").exists()


def test_by_attack_and_by_fold_give_the_errors_that_were_planted():
    write_listing("data", 100)
    for protocol in ("holdout", "leave-one-attack-out"):
        enter_errors("a", protocol, {"print": 0.5, "replay": 0.1})
    holdout, unseen = (table["a"] for table in markdown_tables("--by", "attack"))
    assert [holdout[title] for title in ("print", "replay", "mean", "all")] == [
        *("25.0", "5.0", "15.0", "25.0")
    ]
    assert [unseen[title] for title in ("print", "replay", "mean")] == ["25.0", "5.0", "15.0"]
    (table,) = markdown_tables("results/leave-one-attack-out", "--by=fold", "--metrics=apcer,auc")
    assert (table["a"]["print APCER"], table["a"]["mean AUC"]) == ("50.0", "70.0")
    assert len(markdown_tables("results/leave-one-attack-out", "--by", "fold,attack")) == 1


def test_by_fold_and_attack_gives_a_table_for_each_training_category(data):
    enter_errors("a", "single-category", {"print": 1})
    after_3d, after_2d, by_fold = (table["a"] for table in markdown_tables("--by", "fold,attack"))
    assert (after_2d["mask"], after_3d["print"], after_3d["replay"]) == ("0.0", "50.0", "0.0")
    assert (by_fold["2d"], by_fold["3d"], by_fold["mean"]) == ("0.0", "25.0", "12.5")


def test_a_wide_table_is_split_to_fit_a_terminal():
    species = [f"partial-glasses-{number}" for number in range(14)]
    write_listing("data", 20, species, takes=1)
    enter("a", 2)
    text = padbench("leaderboard", "--by", "attack", "--metrics", "acer,eer").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert set(species) <= set(text.split())


@settings(max_examples=100)
@given(st.lists(st.sampled_from("abc"), max_size=12), st.integers(2, 8))
def test_splitting_keeps_each_column_once_and_in_order(groups, limit):
    header = ["name", *map(str, range(len(groups)))]
    parts = Table(header, [[header]], groups=["", *groups]).split_columns(
        lambda part: len(part.header) <= limit
    )
    assert [title for part in parts for title in part.rows[0][1:]] == header[1:]
    assert all(part.header[0] == "name" and len(part.header) <= limit for part in parts)


def test_choosing_rows_keeps_the_ranks_and_names_a_better_hidden_one(three):
    only = ["--only", "middle", "--only", "worst"]
    assert {name: row["rank"] for name, row in markdown_tables(*only)[0].items()} == {
        "middle": "2",
        "worst": "3",
    }
    for format in FORMATS:
        text = words(*only, "--format", format, "--html", "site", "--det", "det.svg")
        assert "NOT SHOWN: 1 of the 3 compared detectors" in text
        assert "a hidden one: best, with" in text
    assert "hidden one" not in words("--only", "best")
    assert "NOT SHOWN" in Path("site/index.html").read_text()
    assert len(list(Path("site").glob("run-*"))) == 2
    drawn = set(ElementTree.parse("det.svg").getroot().itertext())
    assert {"middle", "worst", "2 of 3 detectors"} <= drawn
    assert "best" not in drawn
    rows = pad_bench.leaderboard(only="worst")
    assert rows[["label", "rank", "hidden_rows"]].drop_duplicates().values.tolist() == [
        ["worst", 3, 2]
    ]


@pytest.mark.slow
def test_the_floor_stays_and_a_run_set_apart_stays_so(data):
    enter("vendor", 1)
    enter("vendor", 2)
    pad_bench.audit_data(data)
    rows = pad_bench.leaderboard(only="vendor (replaced)").drop_duplicates("label")
    assert rows["role"].tolist() == ["floor", "entered"]
    assert rows["set_apart"].notna().tolist() == [False, True]
    for format in FORMATS:
        text = words("--only", "vendor (replaced)", "--by", "attack", "--format", format)
        assert "later scores were entered" in text
        assert "1 run set apart" in words("--only", "vendor", "--format", format)
    assert "no curve" in refusal("leaderboard", "--only", "vendor (replaced)", "--det", "det.pdf")


@pytest.mark.slow
def test_a_row_is_chosen_as_any_run_is(data):
    def chosen(*only):
        rows = pad_bench.leaderboard(only=only)
        return set(rows["protocol"] + " " + rows["label"])

    first = pad_bench.run("toy-frozen", "holdout", data=data, options={"noise": 1})
    pad_bench.run("toy-frozen", "single-category", data=data, name="ours")
    label = pad_bench.leaderboard()["label"][0]
    assert chosen("toy-frozen") == {f"holdout {label}", "single-category ours"}
    assert (
        chosen("ours") == chosen("results/single-category/toy-frozen") == {"single-category ours"}
    )
    assert chosen(label) == chosen(Path(first.attrs["folder"])) == {f"holdout {label}"}
    pad_bench.run("toy-frozen", "holdout", data=data, options={"noise": 2})
    assert 'fits 2 runs of holdout on data: "' in refusal("leaderboard", "--only", "toy-frozen")


def test_a_published_result_is_only_beside_its_like_and_never_bold(three, monkeypatch):
    result = PublishedResult(method="Rival", source="A paper", metric="acer", value=0.0, rule="x")
    monkeypatch.setattr("pad_bench.report.stored_runs.published_results", lambda *_: [result])
    assert re.search(r"Rival \(published\)\S* & -- & -- & 0.0 ", words("--format", "latex"))
    assert "Rival (published)" not in words("--format", "latex", "--metrics", "acer")
    assert "1 published result" in words("--only", "best")
    assert "Rival" in words("--only", "best", "--only", "Rival")


def test_published_morph_results_fill_only_the_columns_as_distributed(data, monkeypatch):
    pad_bench.run("toy-frozen", "cross-morph", data=data)
    sets = {"mask": 1.0, "print": 2.0, "replay": 6.0}
    result = PublishedResult(method="Rival", source="A paper", metric="eer", value=3.0, sets=sets)
    monkeypatch.setattr("pad_bench.report.stored_runs.published_results", lambda *_: [result])
    text = words("--by", "attack", "--metrics", "eer,eer/as-distributed", "--format", "latex")
    assert "& -- & 1.0 & -- & 2.0 & -- & 6.0 & -- & -- & 3.0 " in text


def test_a_saved_table_is_checked_with_its_own_choices(three):
    choices = ["--metrics", "acer,auc", "--by", "attack", "--only", "middle"]
    save(padbench("leaderboard", *choices, "--format", "latex").stdout, "table.tex")
    padbench("leaderboard", *choices, "--check", "table.tex")
    enter("another", 3)
    padbench("leaderboard", *choices, "--check", "table.tex", code=1)


@pytest.mark.slow
def test_a_fact_about_a_row_reaches_every_format(data, monkeypatch):
    pad_bench.run("toy-frozen", "holdout", data=data)
    monkeypatch.setattr(
        "pad_bench.report.text.row_notes.attacks_explained_by_control", lambda _: ["masks"]
    )
    pad_bench.control("results")
    fact = "control with no attack reproduces its result on masks"
    for format in (*FORMATS, "csv"):
        assert fact in words("--format", format, "--by", "attack", "--html", "site")
    assert all(fact in page.read_text() for page in Path("site").glob("*.html"))


@pytest.mark.slow
def test_twelve_curves_differ_in_grey_and_the_legend_covers_none(monkeypatch):
    write_listing("data", 20)
    for number in range(12):
        enter(f"_${number}$ " + "long name " * (number % 2) * 5, number / 3, seed=number)
    figures = []
    save_figure = det_comparison.save_figure

    def keep(figure, file, **settings):
        figures.append(figure)
        save_figure(figure, file, **settings)

    monkeypatch.setattr(det_comparison, "save_figure", keep)
    pad_bench.leaderboard(det="det.pdf")
    pdf = Path("det.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf

    (figure,) = figures
    figure.draw_without_rendering()
    (axes,), (legend,) = figure.axes, figure.legends
    curves = axes.lines[1:]
    assert len({line.get_marker() for line in curves}) == len(legend.get_texts()) == 12
    assert len({str(line._unscaled_dash_pattern) for line in curves}) == 12
    box = legend.get_window_extent()
    assert not box.overlaps(axes.get_tightbbox())
    assert 0 <= box.x0 < box.x1 <= figure.bbox.x1
    assert figure.get_figwidth() <= 3.5
    assert np.isclose(axes.bbox.width, axes.bbox.height, rtol=0.15)


def test_several_leaderboards_get_a_panel_each(data):
    manifest = data / "manifest.csv"
    save(pd.read_csv(manifest, dtype=str).assign(simulated=True), manifest)
    for protocol in ("holdout", "single-category"):
        enter("a", 2, protocol=protocol)
    assert "a panel for each" in padbench("leaderboard", "--det", "det.svg").stderr
    texts = list(ElementTree.parse("det.svg").getroot().itertext())
    assert (texts.count("SIMULATED DATA"), texts.count("a")) == (2, 1)


def test_non_responses_and_lettered_notes_are_in_a_table_by_attack():
    write_listing("data")
    rows = pad_bench.list_samples("holdout", data="data").drop(columns="fold")
    rows["score"] = np.where(rows["attack"] == "replay", np.nan, rows["label"] == "attack")
    pad_bench.enter("v1.0", rows, protocol="holdout", data="data")
    report = pad_bench.leaderboard.report(by="attack")
    row = next(line for line in report.render("latex").splitlines() if line.startswith("v1.0"))
    assert row.startswith(r"v1.0\textsuperscript{a,b} &")
    assert row.endswith(r"& 33.3 \\")
    with pytest.raises(UserError, match="latex"):
        report.render("tex")


def test_a_leaderboard_of_one_jobs_folder_says_that_other_seeds_are_left_out(data):
    for seed in (0, 1):
        pad_bench.run("toy-supervised", "holdout", data=data, seeds=seed)
    (job,) = Path("results").rglob("*-seed1-*")
    for format in FORMATS:
        assert "SEEDS LEFT OUT: the run also has 0." in words(job, "--format", format)
    assert "SEEDS LEFT OUT" not in words()
