"""The commands that load a stored model: `score` and `explain`."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.torch import save_model

import pad_bench
from helpers import TINY_TACL, refusal, write_clip
from pad_bench.inference.explaining import gather_evidence
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.report.plots.explanations import draw_evidence
from pad_bench.training.backbones import create_vit
from padbench_plugins.srl_mad.detector import SrlMad
from padbench_plugins.srl_mad.network import Network
from padbench_plugins.srl_mad.spectrum import Spectrum
from padbench_plugins.tacl.detector import Tacl


def test_score_decides_at_the_dev_threshold_for_stills_and_videos(data):
    rows = pad_bench.run("toy-supervised", "holdout", data=data)
    threshold = rows.query("metric == 'acer'")["threshold"].iloc[0]
    low = int(np.ceil(threshold)) - 1
    for level in (low, low + 1):
        Image.new("RGB", (40, 40), (level,) * 3).save(f"{level}.png")
    write_clip(Path("clip.mp4"), [np.full((32, 32, 3), level, np.uint8) for level in (200, 240)])
    Path("broken.jpg").write_text("text")
    shutil.rmtree(data)
    files = [f"{low}.png", f"{low + 1}.png", "clip.mp4", "broken.jpg"]
    scored = pad_bench.score("results", files, cropped=True)
    assert scored["decision"].tolist() == ["bona fide", "attack", "attack", "unreadable"]
    assert scored["score"][:3].tolist() == pytest.approx([low, low + 1, 220], abs=2)
    assert pad_bench.score("results", files[0])["decision"].item() == "no response"
    shutil.rmtree("models")
    assert "PADBENCH_MODELS" in refusal("score", "results", files[0])


@pytest.mark.slow
def test_a_stored_tacl_repeats_its_scores_and_is_explained_apart_from_results(data):
    torch.manual_seed(0)
    save_model(create_vit("test_vit", 160, pretrained=False), "start.safetensors")
    options = TINY_TACL | {"pretrained": True, "weights": Path("start.safetensors").absolute()}
    pad_bench.run("tacl", "single-category", data=data, options=options, folds="2d")
    Path("start.safetensors").unlink()
    assert str(Path.cwd()) not in next(Path("results").rglob("record.json")).read_text()
    stored = pd.read_csv(next(Path("results").rglob("test.csv")))
    scored = pad_bench.score("results", [data / name for name in stored["video"]], cropped=True)
    assert scored["score"].tolist() == pytest.approx(stored["score"].tolist(), abs=0.01)

    pictures = pad_bench.explain("results")
    assert pictures["picture"].tolist() == [
        "Worst scored",
        "t-SNE",
        "Grad-CAM",
        "Score of each token",
    ]
    assert all(np.asarray(Image.open(file)).std() > 10 for file in pictures["file"])
    assert "among the results" in refusal("explain", "results", "--out", "results/pictures")
    assert {file.suffix for file in Path("results").rglob("*.*")} == {".csv", ".json"}
    Image.new("RGB", (32, 32)).save(data / "live-0-0.png")
    assert "has changed since" in refusal("explain", "results")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("detector", "options", "own"),
    [
        ("toy-frozen", {}, []),
        (
            "srl-mad",
            {"size": 32, "steps": 5},
            ["t-SNE", "Residual spectrum", "Ring profile", "Band responses"],
        ),
    ],
)
def test_a_detector_gets_the_pictures_that_it_offers(data, detector, options, own):
    pad_bench.run(detector, "holdout", data=data, options=options)
    assert pad_bench.explain("results")["picture"].tolist() == ["Worst scored", *own]


def test_models_keep_the_names_under_which_the_first_release_stored_them():
    tacl = Tacl(Tacl.options_class(**TINY_TACL)).build(False).state_dict()
    assert {name for name in tacl if not name.startswith("vit.")} == {"head.weight", "mean", "std"}
    options = SrlMad.options_class(size=32)
    layers = ["bands.0", "bands.1", "bands.2", "encoder.0", "encoder.2", "decoder.0", "decoder.2"]
    names = {f"{layer}.{part}" for layer in layers for part in ("weight", "bias")}
    stored = Network(Spectrum(32, hann=False), options).state_dict()
    assert set(stored) == names | {"centre", "scale", "kernel", "template"}


def test_explain_marks_just_the_worst_samples_that_are_errors(data):
    rows = pad_bench.run("toy-supervised", "holdout", data=data)
    errors = rows.query("metric == 'hter' and attack == 'all'").iloc[0]
    trained = TrainedRun("toy-supervised")
    with trained.load_model(trained.jobs[0]) as model:
        (worst,) = gather_evidence(trained, trained.jobs[0], model)
    _, figure = draw_evidence(worst)
    marks = Counter(text.get_text() for axes in figure.axes for text in axes.texts)
    assert 0 < marks.total() < len(figure.axes)
    assert marks["ERROR: accepted"] == errors["attack_errors"]
    assert marks["ERROR: rejected"] == errors["bona_fide_errors"]
