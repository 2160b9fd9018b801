"""What the pages and boards say of tuned runs, and of variants that were scored on test."""

import html
import re
import shlex
from pathlib import Path

import pytest

import pad_bench
from helpers import enter, padbench
from test_tuning import PLUGIN, command, drop_rows, jobs, run


def words(result):
    return " ".join(result.stdout.split())


def test_a_tuned_run_shows_dev_figures_apart_from_test_figures(data):
    drop_rows(data, "attack == 'replay'")
    arguments = command(
        *("--tune", "noise=20,0", "--tune", "fault=none,diverge", "--fold", "mask"),
        protocol="leave-one-attack-out",
    )
    for page in (words(padbench(*arguments)), words(padbench("evaluate", "dial-supervised"))):
        on_dev, on_test = page.split("The results on the TEST set follow.")
        assert re.search(r"2: fault=none, noise=0.0 0.0 100.0 [\d.]+ chosen", on_dev)
        assert "same dev ACER: the dev AUC was tied too, so the separation decided" in on_dev
        assert "too easy to tell them apart" in on_dev
        assert "lacks the unseen attacks that it is tested on (mask)" in on_dev
        assert "Settings 3, 4 diverged with FloatingPointError: the loss is NaN" in on_dev
        assert "noise=" not in on_test

    shared = {"protocol": "leave-one-attack-out", "folds": "mask"}
    rows = run(tune={"noise": [20, 0], "fault": ["none", "diverge"]}, **shared)
    is_dev = rows["metric"].str.startswith("dev-")
    assert list(is_dev) == list(rows["test_set"] == "dev") == list(rows["setting"].notna())
    assert set(rows[is_dev].query("chosen")["setting"]) == {"fault=none, noise=0.0"}
    assert rows[is_dev]["setting"].nunique() == 4
    assert rows[~is_dev]["value"].equals(run(out="plain", **shared)["value"])


def test_a_board_has_one_row_for_a_tuned_run_and_its_command_repeats_it(data):
    run(
        detector="dial-one-class",
        tune={"title": ["a,b", "c"], "layers": [[1, 2], []]},
        seeds=[0, 1],
    )
    board = pad_bench.leaderboard(html="site").drop_duplicates("run")
    assert board[["settings_tried", "variants"]].to_numpy().tolist() == [[4, 1]]
    assert "4 settings of layers and title were tried" in board["note"].item()

    page = html.unescape(next(Path("site").glob("run-*.html")).read_text())
    assert "<dd>supervised, as dev attacks have tuned" in page
    arguments = shlex.split(re.search("<pre>padbench (.*)</pre>", page)[1])
    arguments[arguments.index(PLUGIN.name)] = PLUGIN
    assert "0 of 2 jobs are to do" in words(padbench(*arguments, "--device", "cpu", "--dry-run"))


@pytest.mark.slow
def test_every_stored_variant_counts_whichever_rows_are_shown(data):
    Path("suite.toml").write_text(
        f"data = 'data'\nprotocols = 'holdout'\ndetectors = 'dial-supervised'\n"
        f"plugins = '{PLUGIN}'\noptions = [{{ noise = 1 }}, {{ noise = 2 }}]\n"
    )
    run(tune={"noise": [0, 1]}, name="tuned")
    tuned_folder = jobs()[0].folder.parent
    run(protocol="single-category", folds="2d")
    for gap in (1, 2):
        enter("theirs", gap)
    enter("other", 1)

    def variants(rows):
        return dict(rows.drop_duplicates("label")[["label", "variants"]].to_numpy())

    assert variants(pad_bench.run(suite="suite.toml", device="cpu")) == {
        "dial-supervised, noise=1.0": 3,
        "dial-supervised, noise=2.0": 3,
    }
    assert variants(pad_bench.leaderboard(tuned_folder)) == {"tuned": 3}
    chosen = pad_bench.leaderboard(only=["tuned", "theirs", "other"])
    assert variants(chosen) == {"tuned": 3, "theirs": 2, "other": 1}

    pad_bench.fuse(["tuned", "other"], name="first")
    pad_bench.fuse(["tuned", "theirs"], name="second")
    paper = words(padbench("leaderboard", "--only", "first", "--format", "latex"))
    assert "One of 2 fusions that have been scored on test." in paper
    assert "Its part tuned is one of 3 variants" in paper
