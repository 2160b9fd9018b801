"""Every method that the papers compare against trains: in each preset, precision and variant."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from helpers import TINY_TACL, context
from method_helpers import (
    TINY_CNN,
    TINY_METHODS,
    built,
    detector_of,
    first_batch,
    is_one_class,
    training_set,
)
from pad_bench.training import options, torch_training
from pad_bench.training.optimisers import Optimisers
from pad_bench.training.pseudo_attacks import with_pseudo_attacks
from pad_bench.training.pseudo_morphs import blending
from training_helpers import Job

TORCH_DETECTORS = {
    "classifier": TINY_CNN,
    "pixel-wise": TINY_CNN,
    "self-blend": TINY_CNN,
    "tacl": TINY_TACL,
    **TINY_METHODS,
}
WITHOUT_BACKBONE = {"srenet", "spl-mad", "mixfacenet"}
WITHOUT_ATTACK_CLASS = {"spl-mad", "mad-ddpm"}


def fit_and_score(name, detector, device="cpu"):
    """Train, and check that the logs and the scores are finite. Return the images and scores."""
    train, job = training_set(detector, attacks=not is_one_class(name)), Job()
    detector.fit(train, train, replace(job.context(), device=device))
    assert np.isfinite([value for curve in job.curves.values() for value in curve.values()]).all()
    images = train.read(np.arange(2))
    scores = detector.score(images, context(device))
    assert np.isfinite(scores).all()
    assert scores.shape == (2,)
    return images, scores


def small(name, **changes):
    return detector_of(name, **TORCH_DETECTORS[name] | {"steps": 2} | changes)


@pytest.mark.slow
@pytest.mark.parametrize("name", TINY_METHODS)
def test_the_paper_network_takes_a_step_at_its_full_size(name):
    changes = {"steps": 1, "frames_per_class": 2 if name == "spl-mad" else 1}
    if name not in WITHOUT_BACKBONE:
        changes["pretrained"] = False
    if name == "mad-ddpm":
        changes["score_levels"] = 2
    fit_and_score(name, detector_of(name, "paper", **changes))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", TINY_METHODS)
def test_each_method_trains_and_validates_in_mixed_precision(name, dtype, monkeypatch):
    for module in ("device", "optimisers"):
        monkeypatch.setattr(f"pad_bench.training.{module}.precision", lambda _: dtype)
    fit_and_score(
        name, small(name, validate_every=2, frames_per_class=1 if name == "srenet" else 2)
    )


@pytest.mark.gpu
@pytest.mark.parametrize("name", TORCH_DETECTORS)
def test_each_detector_trains_on_a_gpu(name):
    kind = None if name in WITHOUT_ATTACK_CLASS else "both"
    fit_and_score(name, small(name, validate_every=2, pseudo_attacks=kind), "cuda:0")


@pytest.mark.parametrize("name", sorted(TORCH_DETECTORS.keys() - WITHOUT_ATTACK_CLASS))
@pytest.mark.slow
def test_pseudo_attacks_change_what_each_detector_learns(name, monkeypatch):
    _, changed = fit_and_score(name, small(name, pseudo_attacks="both"))
    monkeypatch.setattr(torch_training, "with_pseudo_attacks", lambda batch, _: batch)
    _, plain = fit_and_score(name, small(name, pseudo_attacks="both"))
    assert not np.array_equal(plain, changed)


@pytest.mark.slow
def test_a_backbone_that_cannot_recompute_activations_leaves_that_to_the_others():
    detector = small("selfmad-pp", local_backbone="hrnet_w18_small", size=64, steps=1)
    train = training_set(detector, attacks=False)
    torch_training.build_and_train(detector, train, train, context(), recompute=True)
    assert detector.network.tower.backbone.net.grad_checkpointing


@pytest.mark.parametrize("name", sorted(TORCH_DETECTORS.keys() - WITHOUT_BACKBONE))
def test_each_detector_with_a_backbone_trains_and_loads_on_a_foundation(name, monkeypatch):
    monkeypatch.setitem(options.FOUNDATION_BACKBONES, "dinov2-small", "test_vit")
    detector = small(name, foundation="dinov2-small", backbone="test_vit")
    images, scores = fit_and_score(name, detector)
    updates = [each for key, each in detector.network.named_parameters() if ".value.b." in key]
    assert any(update.any() for update in updates) == (name != "mad-ddpm")  # which freezes it
    detector.save(Path())
    loaded = type(detector).load(Path(), detector.options)
    assert loaded.score(images, context()).tolist() == scores.tolist()


@pytest.mark.parametrize("name", TORCH_DETECTORS)
def test_a_step_keeps_to_its_device_and_reads_no_value_back(name, monkeypatch):
    """The meta device has no values, and does not mix with the CPU, so it stands in for a GPU."""
    for module in ("batches", "device"):
        monkeypatch.setattr(f"pad_bench.training.{module}.pinned", lambda values, _: values)
    monkeypatch.setattr("pad_bench.training.device.autocast", lambda _: nullcontext())
    # Only the generator's JPEG step goes through the CPU.
    monkeypatch.setattr(blending, "_through_jpeg", lambda image, _: image)
    detector = small(name, pseudo_attacks="both", optimiser="sgd")
    train = training_set(detector, attacks=not is_one_class(name))
    built(detector, train)
    detector.network.to("meta")
    batch = first_batch(detector, train, step=1)
    batch = replace(batch, images=batch.images.to("meta"), context=context("meta"))
    batch = with_pseudo_attacks(batch, detector.options)
    terms = detector.training_step(batch, Optimisers(detector.make_optimisers(), "cpu"))
    assert terms["loss"].is_meta
    assert detector.scores(detector.network.eval()(batch.images)).shape == (len(batch.images),)
