from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.mixture import GaussianMixture

import pad_bench
from helpers import context, in_memory
from pad_bench.training.torch_training import build_and_train
from padbench_plugins.baselines import feature_gmm, lbp, self_blend, sharpness
from padbench_plugins.baselines.classifier import Classifier
from padbench_plugins.baselines.options.pixel_wise import PixelWiseOptions
from padbench_plugins.baselines.pixel_wise import PixelWise

IMAGES = np.random.default_rng(0).integers(256, size=(21, 32, 32, 3), dtype=np.uint8)
TINY_VIT = {"backbone": "test_vit", "pretrained": False, "size": 32}


def test_lbp_counts_the_patterns_of_a_straight_edge():
    image = np.zeros((1, 34, 34, 3), np.uint8)
    image[:, :, 17:] = 255
    value = np.square(lbp.histograms(image)).reshape(6, 59)[2]
    # One of the 32 inner columns has darker neighbours.
    assert np.sort(value)[::-1][:3] == pytest.approx([31 / 32, 1 / 32, 0])


def test_sharpness_is_the_formula_as_written():
    grey = np.asarray(Image.fromarray(IMAGES[0]).convert("F"), float)
    windowed = (grey - grey.mean()) * np.outer(np.hanning(32), np.hanning(32))
    logs = np.log1p(np.abs(np.fft.fft2(windowed)))
    ring = np.hypot(*np.meshgrid(*[np.fft.fftfreq(32, 1 / 32)] * 2)).round()
    expected = np.mean([logs[ring == r].mean() for r in range(11, 16)])
    assert sharpness.sharpness(IMAGES[:1]) == pytest.approx([expected], rel=1e-5)


def test_the_mixture_scores_as_scikit_learn_does():
    detector, faces = feature_gmm.FeatureGmm(feature_gmm.GmmOptions(**TINY_VIT)), IMAGES[:16]
    detector.fit(in_memory(faces, np.zeros(16, int)), None, context())
    mixture = GaussianMixture(4, covariance_type="tied", reg_covar=0.1, random_state=0)
    mixture.fit(detector.standardised(faces, context()))
    expected = -mixture.score_samples(detector.standardised(IMAGES, context()))
    assert np.ptp(detector.score(IMAGES, context()) - expected) < 1e-6


@pytest.mark.slow
def test_frozen_features_are_computed_once_for_all_folds_seeds_and_both_detectors(data):
    def stored():
        return {file: file.stat().st_mtime_ns for file in Path("cache/features").glob("*/*/*")}

    pad_bench.run("probe", "holdout", data=data, options=TINY_VIT)
    once = stored()
    pad_bench.run(
        "feature-gmm", "single-category", data=data, options=TINY_VIT, seeds=[3], folds="2d"
    )
    assert len(once) == 80
    assert stored() == once


def test_pixel_wise_supervises_each_of_14_by_14_locations():
    detector = PixelWise(PixelWiseOptions())
    with torch.device("meta"):
        locations, whole = detector.build(False)(torch.empty(2, 3, 224, 224))
    assert (locations.shape, whole.shape) == ((2, 196), (2,))
    locations, whole = torch.randn(2, 196), torch.randn(2)
    signs = torch.tensor([1, -1])
    parts = [
        (signs[:, None] * locations).exp().log1p().mean(),
        (signs * whole).exp().log1p().mean(),
    ]
    loss = detector.loss([locations, whole], torch.tensor([0.0, 1.0]))
    torch.testing.assert_close(loss, {"loss": sum(parts) / 2, "map": parts[0], "image": parts[1]})


def test_a_pseudo_morph_differs_from_its_bona_fide_twin_by_the_blend_alone(monkeypatch):
    monkeypatch.setattr(self_blend.Classifier, "views", lambda _, *batch: batch[:2])
    images = torch.from_numpy(IMAGES).permute(0, 3, 1, 2) / 255
    views, labels = self_blend.SelfBlend(None).views(images, torch.zeros(21), torch.Generator())
    changed = (views[21:] - views[:21]).abs().amax(1) > 0
    assert labels.tolist() == [0] * 21 + [1] * 21
    assert changed[:, 16, 16].all()
    assert not changed[:, 0, 0].all()


def test_recomputing_leaves_batch_normalisation_as_it_would_be():
    def trained(recompute):
        values = {"backbone": "test_resnet", "pretrained": False, "steps": 3, "frames_per_class": 2}
        detector = Classifier(Classifier.options_class(**values, size=32))
        faces = in_memory(IMAGES, np.arange(21) % 2)
        build_and_train(detector, faces, faces, context(), recompute=recompute)
        return detector.network.state_dict()

    torch.testing.assert_close(trained(True), trained(False))


def test_logits_are_not_rounded_to_half_precision(monkeypatch):
    monkeypatch.setattr("pad_bench.training.device.precision", lambda device: torch.bfloat16)
    untrained = Classifier(Classifier.options_class(backbone="test_resnet", pretrained=False))
    scores = torch.from_numpy(untrained.score(IMAGES, context()))
    assert (scores != scores.bfloat16()).all()
