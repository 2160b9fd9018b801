import math
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional as F

import pad_bench
from helpers import TINY_TACL, cached, context, in_memory, refusal
from literal import literal_loss
from pad_bench.api import UserError
from pad_bench.datasets.manifest import read_manifest
from padbench_plugins.tacl.detector import Tacl, two_views
from padbench_plugins.tacl.losses import arcface_loss, contrastive_loss
from padbench_plugins.tacl.network import Network
from padbench_plugins.tacl.options import TaclOptions

DEVICES = ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)]


def options(**changes):
    return TaclOptions(**TINY_TACL | changes)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("tile", [7, 49, 64, None])
@pytest.mark.parametrize("spread", [0.01, 10])
def test_the_tiled_loss_and_its_gradients_match_the_equations(spread, tile, device):
    torch.manual_seed(0)
    inputs = [(1 + spread * torch.randn(n, 24).double()).requires_grad_() for n in (245, 5)]
    expected = literal_loss(*map(F.normalize, inputs), 0.07)
    actual = contrastive_loss(*(F.normalize(x.to(device)) for x in inputs), 0.07, tile).cpu()
    torch.testing.assert_close(
        [actual, *torch.autograd.grad(actual, inputs)],
        [expected, *torch.autograd.grad(expected, inputs)],
        atol=1e-10,
        rtol=0,
    )


def test_arcface_adds_the_margin_to_the_true_class_angle():
    angles = torch.tensor([[0.3, 2.0], [1.2, 1.4]], dtype=torch.float64)
    logits = 64 * (angles + 0.5 * torch.eye(2)).cos()
    expected = -(logits.exp().diag() / logits.exp().sum(1)).log().mean()
    torch.testing.assert_close(arcface_loss(angles.cos(), torch.arange(2), 0.5, 64), expected)


def test_arcface_grows_with_the_angle_and_has_finite_slopes():
    cosines = torch.linspace(0, math.pi, 50).double().cos().requires_grad_()
    rows = torch.stack([cosines, torch.zeros(50)], 1)
    losses = torch.stack([arcface_loss(row[None], torch.tensor([0]), 0.5, 4) for row in rows])
    assert (losses.diff() > 0).all()
    assert torch.autograd.grad(losses.sum(), cosines)[0].isfinite().all()


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"contrast": "sample"},
        {"symmetry": "symmetric"},
        {"head": "cross-entropy"},
        {"spoof_pooling": "mean"},
    ],
)
def test_the_objective_of_each_ablation(change):
    torch.manual_seed(0)
    network = Network(options(**change), pretrained=False).double()
    tokens = torch.randn(6, 4, network.vit.num_features).double()
    labels, features = torch.tensor([0, 0, 0, 1, 1, 1]), tokens.mean(1)
    live = F.normalize(features[:3] if "contrast" in change else torch.cat(list(tokens[:3])))
    pooled = features[3:] if {"contrast", "spoof_pooling"} & set(change) else tokens[3:].max(1)[0]
    contrast = literal_loss(live, F.normalize(pooled), 0.07)
    if "symmetry" in change:
        contrast = (contrast + literal_loss(F.normalize(pooled), live, 0.07)) / 2
    if "head" in change:
        head = F.cross_entropy(network.head(features), labels)
    else:
        angles = F.cosine_similarity(features[:, None], network.head.weight, dim=2).acos()
        head = F.cross_entropy(64 * (angles + 0.5 * F.one_hot(labels)).cos(), labels)
    expected = {"loss": 0.7 * contrast + 0.3 * head, "contrast": contrast, "head": head}
    torch.testing.assert_close(network.loss(tokens), expected)


def test_the_paper_preset_has_the_papers_size():
    with torch.device("meta"):
        network = Network(TaclOptions(), pretrained=False)
        assert network(torch.empty(2, 3, 224, 224)).shape == (2, 196, 768)
    assert round(sum(p.numel() for p in network.parameters()) / 1e6, 1) == 85.8


def test_two_views_keep_the_classes_in_their_halves():
    images = torch.tensor([0.1, 0.1, 0.9, 0.9]).view(4, 1, 1, 1).expand(4, 3, 8, 8)
    views = two_views(images, torch.Generator().manual_seed(0))
    assert (views.mean((1, 2, 3)) > 0.3).tolist() == [False] * 4 + [True] * 4


@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_and_its_saved_scores_ignore_batch_and_device(data, device, tmp_path):
    samples = [s for s in read_manifest(data).samples if s.species in (None, "mask")]
    train, test = (cached(part, options().crop()) for part in (samples[:24], samples[24:]))
    detector = Tacl(options(steps=30, learning_rate=1e-3))
    detector.fit(train, train, context(device))
    images = test.read(np.arange(len(test)))
    scores = detector.score(images, context(device))
    assert scores[test.is_attack].min() > scores[~test.is_attack].max()
    detector.save(tmp_path)
    loaded = Tacl.load(tmp_path, detector.options)
    np.testing.assert_array_equal(loaded.score(images, context(device)), scores)
    np.testing.assert_allclose(loaded.score(images[3:4], context()), scores[3:4], atol=0.02)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.slow
def test_the_seed_decides_the_scores(data, device):
    def scores(out, seeds):
        pad_bench.run(
            "tacl", "holdout", data=data, options=TINY_TACL, seeds=seeds, out=out, device=device
        )
        return [file.read_bytes() for file in sorted(Path(out).rglob("test.csv"))]

    first, other = scores("one", [0, 1])
    assert first != other
    if device == "cpu":
        assert scores("two", [0]) == [first]


@pytest.mark.slow
def test_weights_that_cannot_be_downloaded_are_an_error_with_a_remedy(data, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", "empty")  # and the tests run offline
    message = refusal("run", "--detector", "tacl", "--protocol", "holdout", "--data", data)
    assert "Cannot download the pretrained weights" in message
    assert "--set weights=FILE" in message
    assert not list(Path("results").rglob("*.csv"))


def test_weights_come_from_a_file():
    source = Network(options(size=160), pretrained=False).vit
    save_file(source.state_dict(), "vit.safetensors")
    loaded = Network(options(weights="vit.safetensors"), pretrained=True).vit
    assert loaded.blocks[0].attn.qkv.weight.equal(source.blocks[0].attn.qkv.weight)
    save_file({"other": torch.zeros(1)}, "other.safetensors")
    with pytest.raises(UserError, match="does not hold weights"):
        Network(options(weights="other.safetensors"), pretrained=True)


@pytest.mark.parametrize("name", ["resnet18", "vit_tiny_patch16_242"])
def test_a_backbone_must_be_a_vision_transformer(name):
    with pytest.raises(UserError, match="not one of timm's vision transformers"):
        Network(options(backbone=name), pretrained=False)


def noise_faces():
    pixels = np.random.default_rng(0).integers(256, size=(8, 32, 32, 3), dtype=np.uint8)
    return in_memory(pixels, np.arange(8) // 4)


def test_no_part_of_a_step_reads_a_value_back():
    """The meta device has no values, so anything that would make a GPU's host wait raises."""
    detector = Tacl(options())
    detector.network = detector.build(False).to("meta")
    batch = torch.empty(8, 3, 32, 32, device="meta"), torch.empty(8, device="meta")
    views, labels = detector.views(*batch, torch.Generator())
    detector.loss(detector.network(views), labels)["loss"].backward()
    assert detector.network.head.weight.grad.is_meta


def test_a_small_gpu_recomputes_activations_and_never_shrinks_the_batch(monkeypatch):
    def scores(said):
        detector = Tacl(options())
        detector.fit(noise_faces(), None, context(said=said))
        return detector.score(noise_faces().read(np.arange(8)), context())

    roomy, said, forward = scores([]), [], Network.forward

    def cramped(network, images):
        if network.training and not network.vit.grad_checkpointing:
            raise torch.OutOfMemoryError
        return forward(network, images)

    monkeypatch.setattr(Network, "forward", cramped)
    np.testing.assert_allclose(scores(said), roomy, atol=1e-6)
    assert "recomputed" in said[0]
    monkeypatch.setattr("timm.models.VisionTransformer.set_grad_checkpointing", lambda *_: None)
    with pytest.raises(MemoryError, match="never shrunk"):
        scores([])


@pytest.mark.gpu
def test_a_gpu_scores_as_the_cpu_does():
    detector, pixels = Tacl(options()), np.tile(noise_faces().read(np.arange(8)), (40, 1, 1, 1))
    detector.fit(noise_faces(), None, context("cuda:0"))
    on_gpu = detector.score(pixels, context("cuda:0"))
    np.testing.assert_allclose(on_gpu, detector.score(pixels, context()), atol=0.02)


def test_the_maps_of_explain_lie_where_the_image_differs():
    detector = Tacl(options(size=64))
    detector.network = detector.build(False)
    images = np.full((2, 64, 64, 3), 128, np.uint8)
    images[1, :16, 48:] = 255
    cam, tokens = detector.explain(images, context())
    detector.network.head.weight.neg_()
    opposite = detector.explain(images, context())[0]
    assert ((cam.values > 0) != (opposite.values > 0)).all()
    assert np.unravel_index(np.abs(np.diff(tokens.values, axis=0)).argmax(), (4, 4)) == (0, 3)
