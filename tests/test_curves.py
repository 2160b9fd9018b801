"""What a job logs is stored with its result, survives restarts, and reaches TensorBoard."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import pad_bench
from helpers import padbench, refusal
from pad_bench.execution.job_logs import TensorBoardEvents
from pad_bench.execution.training_log import TrainingLog
from pad_bench.results.curves import read_curves, write_curves

PLUGIN = """
from toy_plugin import *
from pad_bench.training.array_detector import ArrayDetector

@hookimpl
def padbench_detectors():
    return [DetectorSpec("logs", "", f"{__name__}:Logs")]

class Logs(ArrayDetector):
    def fit(self, train, dev, context):
        print("read from", __file__)
        people = [{*frames.groups("subject").tolist()} for frames in (train, dev)]
        context.note(f"People: {sorted(people[0])} and {sorted(people[1])}")
        train.groups("domian")
        for step in range(1, 5):
            context.log(step, loss=1 / step + context.seed)
            context.progress("training", step, 4)
        context.log(4, **{"dev $error_": 0.5})
        context.record_kept_step(4, "the lowest dev $error_ seen")

    def score(self, images, context):
        return images.mean((1, 2, 3))
"""
RUN = [
    "run",
    "--plugin",
    "logs.py",
    "--detector",
    "logs",
    "--protocol",
    "holdout",
    "--data",
    "data",
]


@pytest.fixture
def finished(data):
    Path("logs.py").write_text(PLUGIN)
    return padbench(*RUN, "--seeds", "0,1")


def test_a_run_keeps_its_curves_in_the_results_and_its_log_outside(finished):
    job = next(Path("results").rglob("*seed1*"))
    table = pd.read_csv(job / "curves.csv", index_col="step")
    assert table["loss"].to_dict() == pytest.approx({1: 2, 2: 1.5, 3: 4 / 3, 4: 1.25}, rel=1e-5)
    assert table["dev $error_"].dropna().to_dict() == {4: 0.5}
    record = json.loads((job / "record.json").read_text())
    assert record["kept_step"] == {"step": 4, "rule": "the lowest dev $error_ seen"}
    train_people, dev_people = map(json.loads, record["notes"][0][8:].split(" and "))
    assert train_people + dev_people == list(range(len(train_people + dev_people)))
    assert "groups by 'domian', but no training sample has one" in record["notes"][1]
    assert "seed 1: training: 4/4, done in 0:00:00, loss 1.25" in finished.stderr

    logs = Path(os.environ["PADBENCH_CACHE"], "logs", *job.parts[1:-1], f"{job.name}-logs")
    assert str(logs.parent) in finished.stderr
    assert f"read from {Path('logs.py').absolute()}" in (logs / "log.txt").read_text()
    assert not any("read from" in file.read_text() for file in job.iterdir())

    events = pytest.importorskip("tensorboard.backend.event_processing.event_file_loader")
    (file,) = logs.glob("events.*")
    points = [
        (event.step, value.tag, value.tensor.float_val[0])
        for event in events.EventFileLoader(str(file)).Load()
        for value in event.summary.value
    ]
    assert points[:2] + points[-1:] == [(1, "loss", 2), (2, "loss", 1.5), (4, "dev $error_", 0.5)]


@pytest.mark.slow
def test_the_curves_are_plotted_unless_they_are_absent_or_edited(finished):
    padbench("evaluate", "logs", "--curves", "curves.svg")
    plot = Path("curves.svg").read_text()
    assert all(f">{text}<" in plot for text in ["loss", "dev $error_", "seed 1", "kept step"])

    scores = next(Path("results").rglob("test.csv"))
    assert "score file" in refusal("evaluate", scores, "--curves", "curves.svg")
    pad_bench.run("toy-supervised", "holdout", data="data")
    assert "no training curves" in refusal("evaluate", "toy-supervised", "--curves", "curves.svg")
    scores.with_name("curves.csv").write_text("step,loss\n1,0\n")
    assert "curves.csv has been changed" in refusal("evaluate", "logs", "--curves", "curves.svg")


def test_a_restart_replaces_the_steps_that_it_takes_again():
    file = Path("log")
    first = TrainingLog(file)
    for step in range(1, 6):
        first.add(step, {"loss": step, "warm-up/loss": -step})
    file.write_bytes(file.read_bytes()[:-9])  # killed within a line
    second = TrainingLog(file)
    second.add(0, {"loss": 9})
    second.add(np.int64(3), {"loss": torch.tensor([30.0], requires_grad=True)})
    assert second.curves() == {
        "loss": {0: 9, 1: 1, 2: 2, 3: 30, 4: 4},
        "warm-up/loss": {1: -1, 2: -2, 3: -3, 4: -4},
    }


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"=1+1": 0}, "starts with a letter"),
        ({"loss": torch.ones(2)}, "a single number for 'loss'"),
        ({"loss": None}, "a single number for 'loss'"),
        ({f"x{index}": 0 for index in range(101)}, "over 100 names"),
    ],
)
def test_what_is_no_curve_is_refused(values, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TrainingLog(Path("log")).add(1, values)


NAMES = st.text(st.characters(categories=["L", "N", "P", "Zs"]), min_size=1, max_size=6)
POINTS = st.dictionaries(st.integers(0, 20), st.floats(width=16), min_size=1)


@given(st.dictionaries(NAMES, POINTS, min_size=1, max_size=4))
def test_curves_are_read_as_they_were_written(curves):
    write_curves(Path("curves.csv"), curves)
    read = read_curves(Path("curves.csv"))
    assert list(read) == list(curves)
    for name, points in curves.items():
        assert read[name] == pytest.approx(points, rel=1e-5, nan_ok=True)


def test_a_long_curve_is_thinned_evenly_and_a_short_one_beside_it_is_not():
    long, short = {step: step for step in range(1, 50_001)}, {7: 0.5, 49_999: 0.25}
    write_curves(Path("curves.csv"), {"loss": long, "dev": short})
    read = read_curves(Path("curves.csv"))
    steps = list(read["loss"])
    assert (len(steps), steps[0], steps[-1], read["dev"]) == (1000, 1, 50_000, short)
    assert set(np.diff(steps)) == {50, 51}
    assert list(read["loss"].values()) == steps


def test_a_tensorboard_that_cannot_write_does_not_end_the_training(capsys):
    pytest.importorskip("tensorboard")
    Path("taken").touch()
    events = TensorBoardEvents(Path("taken/events"))
    for step in (1, 2):
        events.add(step, {"loss": 1.0})
    events.close()
    assert capsys.readouterr().err.count("No events are written") == 1
