"""Runs are named by `--name` or by their detector, so that nobody has to paste a key."""

import shutil
from pathlib import Path

import pytest

import pad_bench
from helpers import enter, onnx_model, padbench, refusal
from pad_bench.api import UserError
from pad_bench.results.lookup import find_run

RUN = ("run", "--detector", "toy-frozen", "--protocol", "holdout", "--data", "data")
NOISY = (*RUN, "--set", "noise=300")


def headline(run):
    return pad_bench.evaluate(run, resamples=0).query("metric == 'headline'")["value"].iloc[0]


@pytest.mark.slow
def test_each_command_that_takes_a_run_takes_its_name_or_its_detector(data):
    folder = pad_bench.run("toy-frozen", "holdout", data=data, name="plain").attrs["folder"]
    Path("toy-frozen").mkdir()  # as `plugin new` leaves one
    enter("Vendor 3/1", 2)
    for run in ("plain", "toy-frozen", "results/holdout/plain", "results/toy-frozen"):
        assert headline(run) == headline(folder)
    assert "A: Run plain" in padbench("compare", "plain", "Vendor 3/1").stdout
    assert "attack" in padbench("score", "plain", "data/mask-0-0.png", "--cropped").stdout
    assert "worst-scored.png" in padbench("explain", "toy-frozen").stdout
    padbench("control", "plain")
    assert set(pad_bench.robustness("plain")["label"]) == {"plain"}
    assert "holdout on data: plain" in padbench("status").stdout


def test_a_name_can_be_given_or_changed_later_without_training(data):
    padbench(*RUN)
    for name in ("first", "=second | <b>"):
        assert "Reusing the stored results of 1 of 1" in padbench(*RUN, "--name", name).stderr
        assert set(pad_bench.leaderboard(html="site")["label"]) == {name}
    padbench(*RUN)
    shutil.copytree("results", "elsewhere")
    assert set(pad_bench.leaderboard("elsewhere")["label"]) == {name}
    (page,) = Path("site").glob("run-*.html")
    assert "--name &#39;=second | &lt;b&gt;&#39;" in page.read_text()


def test_a_detector_with_several_runs_lists_them_and_picks_none(data):
    padbench(*RUN)
    padbench(*NOISY)
    message = refusal("evaluate", "toy-frozen")
    assert "fits 2 runs" in message
    assert '"toy-frozen, noise=300.0 (quick)" of holdout on data, ' in message
    assert message.count(": results/holdout/data/toy-frozen-") == 2
    noisy = headline("toy-frozen, noise=300.0")
    clean = headline("toy-frozen (quick)")
    padbench(*NOISY, "--name", "noisy")
    padbench(*RUN, "--name", "clean")
    assert headline("noisy") == noisy != headline("clean") == clean
    assert "Did you mean 'noisy'" in refusal("score", "nosy", "data/mask-0-0.png")
    assert "There is no score file" in refusal("evaluate", "noisy.csv")


def test_a_name_on_two_protocols_needs_the_protocols_folder(data):
    for protocol in ("holdout", "single-category"):
        pad_bench.run("toy-frozen", protocol, data=data, name="ours")
    assert "fits 2 runs" in refusal("evaluate", "ours")
    assert set(pad_bench.evaluate("results/holdout/ours", resamples=0)["protocol"]) == {"holdout"}


def test_a_name_is_not_taken_from_a_run_with_other_options(data):
    padbench(*RUN, "--name", "best")
    assert "already belongs to toy-frozen (quick)" in refusal(*NOISY, "--name", "best")
    assert len(list(Path("results").glob("*/*/*"))) == 1
    enter("Vendor", 2)
    assert "already belongs to Vendor" in refusal(*NOISY, "--name", "Vendor")
    with pytest.raises(UserError, match="already belongs to toy-frozen"):
        enter("best", 2)


@pytest.mark.slow
def test_a_name_follows_the_model_file_that_was_run_last(data):
    def run_with(weights):
        onnx_model(weights)
        options = {"model": "model.onnx", "attack_output": 0, "size": 32}
        rows = pad_bench.run("onnx", "holdout", data=data, options=options, name="door")
        assert find_run("door") == Path(rows.attrs["folder"])
        return pad_bench.leaderboard().groupby("label")["set_apart"].first().dropna().to_dict()

    assert run_with([[1], [1], [1]]) == {}
    for weights in ([[1], [2], [1]], [[1], [1], [1]]):
        assert run_with(weights) == {"door (older run)": "a later run has taken this name"}


def test_a_run_that_never_finished_a_job_gives_up_its_name(data):
    padbench(*RUN, "--set", "fault=shape", "--name", "ours", code=1)
    padbench(*RUN, "--name", "ours")
    assert len(list(Path("results").rglob("name.txt"))) == 1


@pytest.mark.parametrize(
    "name", ["", " a", "a\nb", "../up", "x" * 61, "floor", "tacl", "toy-frozen"]
)
def test_a_name_that_could_mislead_is_refused_before_any_work(name, data):
    assert "name" in refusal(*RUN, "--name", name)
    assert not Path("results").exists()
