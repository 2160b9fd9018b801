import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter

import pad_bench
from harness import InMemory
from helpers import context, in_memory, json_rows, padbench
from literal import literal_residual
from pad_bench.cache.features import FeatureFolder
from padbench_plugins.srl_mad import features
from padbench_plugins.srl_mad.detector import SrlMad
from padbench_plugins.srl_mad.network import Network
from padbench_plugins.srl_mad.options import SrlMadOptions
from padbench_plugins.srl_mad.spectrum import Spectrum

DEVICES = ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)]
SMALL = {"size": 64, "steps": 200, "batch": 32, "learning_rate": 1e-3}


def textures(count, blurs, seed=0):
    """Noise at the crop's size, each blurred by an amount in this range."""
    rng = np.random.default_rng(seed)
    greys = [
        gaussian_filter(rng.uniform(0, 255, (96, 96)), rng.uniform(*blurs)) for _ in range(count)
    ]
    return np.repeat(np.array(greys, np.uint8)[..., None], 3, axis=3)


@pytest.mark.parametrize("hann", [False, True])
@pytest.mark.parametrize("size", [50, 500])
def test_features_match_the_equations(size, hann):
    grey = gaussian_filter(np.random.default_rng(0).uniform(0, 255, (size, size)), 0.7).astype("f4")
    window = np.outer(np.hanning(size), np.hanning(size))
    expected = literal_residual((grey - grey.mean()) * window if hann else grey)
    spectrum = Spectrum(size, hann=hann)
    found = spectrum.residual(grey)
    assert not found[~spectrum.mask].any()
    for ring, values in enumerate(expected):
        half = found[spectrum.mask & (spectrum.block_ring == ring)[:, None]]
        np.testing.assert_allclose(np.sort(half).repeat(2), np.sort(values), atol=5e-3)
    np.testing.assert_allclose(spectrum.ring_means(grey), list(map(np.mean, expected)), atol=1e-4)
    assert size != 500 or (spectrum.rings, spectrum.mask.sum()) == (249, 97_774)


def test_a_flat_image_has_finite_features():
    assert np.isfinite(Spectrum(64, hann=True).residual(np.full((64, 64), 9, "f4"))).all()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("projection", ["softmax", "free"])
def test_the_shortcut_matches_equation_five_and_padding_gets_no_gradient(projection, device):
    torch.manual_seed(0)
    spectrum = Spectrum(64, hann=False)
    network = Network(spectrum, SrlMadOptions(projection=projection)).double().to(device)
    with torch.no_grad():
        for parameter in (network.kernel, network.template):
            parameter.normal_()
    mask = network.mask.bool()
    features = torch.randn(5, *mask.shape).double().to(device) * mask

    # Each whole ring: the half that is kept, and its mirror image.
    rings = [mask & (network.block_ring == ring)[:, None] for ring in range(spectrum.rings)]
    x, kernels, templates = (
        [torch.cat([t[..., ring]] * 2, dim=-1) for ring in rings]
        for t in (features, network.kernel, network.template)
    )
    weights = [kernel.softmax(0) if projection == "softmax" else kernel for kernel in kernels]
    descriptor = torch.stack([xr @ wr for xr, wr in zip(x, weights, strict=True)], dim=1)
    rebuilt = network.decoder(network.latent(descriptor))
    matrix = torch.cat([rebuilt[:, [r]] * templates[r] - x[r] for r in range(len(x))], dim=1)
    expected = ((rebuilt - descriptor).square().sum(1) + matrix.square().mean(1)).mean()

    terms = network.loss(features)
    actual = terms["loss"] + network.constant(features)
    torch.testing.assert_close(terms["descriptor"], (rebuilt - descriptor).square().sum(1).mean())
    torch.testing.assert_close(terms["descriptor"] + terms["matrix"], terms["loss"])
    gradients = [
        torch.autograd.grad(loss, list(network.parameters())) for loss in (actual, expected)
    ]
    torch.testing.assert_close(
        [actual, gradients[0]], [expected, gradients[1]], atol=1e-10, rtol=1e-10
    )
    network.loss(features + ~mask)["loss"].backward()
    for parameter in (network.kernel, network.template):
        assert parameter.grad[mask].all()
        assert not parameter.grad[~mask].any()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("projection", ["softmax", "mean"])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_smoother_images_score_higher_whatever_the_seed(seed, projection, device, tmp_path):
    detector, said = SrlMad(SrlMadOptions(**SMALL, projection=projection, jitter_below=0)), []
    train = InMemory(textures(40, (0.4, 0.7)))
    detector.fit(train, train, context(device, seed, said))
    assert len(said) == 1
    images = np.concatenate([textures(8, (0.4, 0.55), 1), textures(8, (0.75, 0.9), 2)])
    scores = detector.score(images, context(device))
    assert scores[8:].min() > scores[:8].max()
    assert np.median(detector.score(train.images, context(device))) == pytest.approx(0, abs=0.01)
    detector.save(tmp_path)
    loaded = SrlMad.load(tmp_path, detector.options)
    np.testing.assert_allclose(loaded.score(images[3:4], context()), scores[3:4], atol=1e-3)


def test_features_are_computed_once():
    train, options = InMemory(textures(6, (0.4, 0.7))), SrlMadOptions(**SMALL | {"steps": 1})

    def stored():
        return {file: file.stat().st_ino for file in Path("features").glob("*/*")}

    SrlMad(options).fit(train, train, context())
    first = stored()
    SrlMad(options).fit(train, train, context())
    assert (len(first), stored()) == (6 * 5, first)
    SrlMad(options.model_copy(update={"window": "hann"})).fit(train, train, context())
    assert len(stored()) == 2 * len(first)


def test_identical_training_images_are_refused():
    train = InMemory(np.zeros((4, 96, 96, 3), np.uint8))
    with pytest.raises(FloatingPointError, match="collapsed"):
        SrlMad(SrlMadOptions(**SMALL | {"steps": 1})).fit(train, train, context())


@pytest.mark.slow
def test_the_literal_form_collapses_and_every_format_says_so(data):
    run = ["run", "--detector", "srl-mad", "--protocol", "holdout", "--data", data]
    for name, value in (SMALL | {"projection": "free", "steps": 400}).items():
        run += ["--set", f"{name}={value}"]
    result = padbench(*run)
    assert "COLLAPSED FIT" in result.stdout
    assert "COLLAPSED FIT" in result.stderr
    assert "COLLAPSED FIT" in json_rows(*run)[0]["fit_warning"]
    record = json.loads(next(Path("results").rglob("record.json")).read_text())
    assert record["trained_on"]["attack"] == 0


@pytest.mark.slow
def test_neither_training_attacks_nor_test_labels_change_a_score(data):
    manifest = pd.read_csv(data / "manifest.csv", dtype=str).drop(columns=["attack", "category"])
    manifest["split"] = np.select(
        [manifest["subject"] < s for s in ("005", "007")], ["train", "dev"], "test"
    )

    def scores(out):
        manifest.to_csv(data / "manifest.csv", index=False)
        pad_bench.run("srl-mad", "holdout", data=data, options=SMALL | {"steps": 20}, out=out)
        return pd.read_csv(next(Path(out).rglob("test.csv")))["score"].tolist()

    before = scores("before")
    is_test, is_attack = manifest["split"] == "test", manifest["label"] == "attack"
    manifest.loc[is_test, "label"] = np.where(is_attack[is_test], "bonafide", "attack")
    for name in manifest["path"][is_attack & ~is_test]:
        Image.open(data / name).rotate(45).save(data / name)
    assert scores("after") == before


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("change", [{}, {"projection": "mean", "window": "hann"}])
def test_the_batched_path_of_a_gpu_gives_the_cpus_scores(change, device, monkeypatch):
    pixels = (
        np.random.default_rng(0).integers(256, size=(30, 96, 96, 3))
        * np.linspace(0.2, 1, 30)[:, None, None, None]
    )
    faces = in_memory(pixels.astype(np.uint8), np.zeros(30, int))

    def scores(device):
        detector = SrlMad(SrlMadOptions(size=64, steps=20, **change))
        detector.fit(faces, faces, context(device))
        return detector.score(pixels.astype(np.uint8), context(device))

    singly = scores("cpu")
    monkeypatch.setattr(features, "is_batched", lambda device: True)
    monkeypatch.setattr(features, "gpu_memory_budget", lambda device: 10**9)
    monkeypatch.delattr(FeatureFolder, "keep")
    np.testing.assert_allclose(scores(device), singly, atol=0.02)
