import signal
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn
from torchvision.transforms.v2 import functional as tv

from helpers import context, in_memory
from pad_bench.training import augment, loop
from pad_bench.training.batches import balanced_batches
from pad_bench.training.options import TrainingOptions
from pad_bench.training.torch_detector import TorchDetector

AUGMENTATIONS = [augment.resized_crop, augment.rotation, augment.colour_jitter]


def rng():
    return torch.Generator().manual_seed(0)


def positions(count):
    """Images whose red is x and whose green is y, both in 0..1."""
    y, x = torch.meshgrid(*[(torch.arange(64) + 0.5) / 64] * 2, indexing="ij")
    return torch.stack([x, y, x * y]).expand(count, 3, 64, 64)


def test_recolouring_matches_torchvision():
    images = torch.rand(3, 3, 8, 8, generator=rng())
    changes = torch.tensor([[0.6, 1.4, 0.7, 0.1], [1.4, 0.6, 1.3, -0.1], [1, 1, 1, 0.03]])
    actual = augment.recolour(images, *changes.T.view(4, 3, 1, 1, 1))
    steps = [tv.adjust_brightness, tv.adjust_contrast, tv.adjust_saturation, tv.adjust_hue]
    for image, factors, result in zip(images, changes.tolist(), actual, strict=True):
        for step, factor in zip(steps, factors, strict=True):
            image = step(image, factor)
        torch.testing.assert_close(result, image, atol=1e-3, rtol=0)


@pytest.mark.parametrize("change", AUGMENTATIONS)
def test_each_image_of_a_batch_gets_its_own_parameters(change):
    assert len(change(positions(16), rng()).flatten(1).unique(dim=0)) == 16


def test_crops_cover_the_stated_areas_and_aspects():
    views = augment.resized_crop(positions(500), rng())
    width = (views[:, 0, 0, 48] - views[:, 0, 0, 16]) * 2
    height = (views[:, 1, 48, 0] - views[:, 1, 16, 0]) * 2
    area, aspect = width.abs() * height, width.abs() / height
    assert [area.min(), area.max()] == pytest.approx([0.2, 1], abs=0.02)
    assert [aspect.min(), aspect.max()] == pytest.approx([3 / 4, 4 / 3], abs=0.02)
    assert (width < 0).float().mean() == pytest.approx(0.5, abs=0.1)


def test_rotations_are_rigid_go_all_round_and_add_no_black():
    views = augment.rotation(positions(400), rng())
    step = views[:, :2, 32, 40] - views[:, :2, 32, 24]
    torch.testing.assert_close(step.norm(dim=1), torch.full((400,), 0.25), atol=1e-4, rtol=0)
    assert torch.atan2(*step.T).histc(4).min() > 70
    assert augment.rotation(torch.ones(8, 3, 16, 16), rng()).min() > 0.999


@pytest.mark.gpu
@pytest.mark.parametrize("change", AUGMENTATIONS)
def test_a_gpu_makes_the_same_views(change):
    on_gpu = change(positions(16).cuda(), rng()).cpu()
    torch.testing.assert_close(on_gpu, change(positions(16), rng()), atol=1e-4, rtol=0)


def test_batches_are_balanced_and_a_long_video_weighs_as_a_still():
    sample = np.array([0] * 50 + [1, 2])
    frames = SimpleNamespace(
        sample=sample,
        is_attack=sample == 2,
        read=lambda indices: np.tile(indices.astype(np.uint8)[:, None, None, None], (1, 2, 2, 3)),
    )
    batches = islice(balanced_batches(frames, 4, context()), 100)
    drawn = (torch.stack(list(batches))[:, :, 0, 0, 0] * 255).round()
    assert (drawn[:, 4:] == 51).all()
    assert (drawn[:, :4] == 50).sum() == 200
    assert len(drawn[:, :4].unique()) > 45


def test_weight_decay_spares_biases():
    layer = torch.nn.Linear(2, 2)
    weight, bias = layer.weight.clone(), layer.bias.clone()
    optimiser = loop.adamw(layer, 0.1, 0.5, (0.9, 0.95))
    loop.train(lambda: 0 * layer(torch.ones(2)).sum(), optimiser, 2, context())
    torch.testing.assert_close([layer.weight, layer.bias], [weight * 0.95**2, bias])


def test_divergence_stops_the_training():
    layer = torch.nn.Linear(1, 1)
    optimiser = loop.adamw(layer, 0.1, 0, (0.9, 0.95))
    with pytest.raises(FloatingPointError, match="step 1"):
        loop.train(lambda: layer(torch.tensor([torch.nan])).sum(), optimiser, 5, context())


class Noisy(TorchDetector):
    """It has all that a checkpoint must hold: buffers, dropout, augmentation and moments."""

    def build(self, pretrained):
        layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.AdaptiveAvgPool2d(1)]
        return nn.Sequential(*layers, nn.Flatten(), nn.Linear(4, 1))


@pytest.mark.parametrize("stop", ["signal", "crash", "zeroed", "cut"])
def test_a_stopped_training_goes_on_to_the_very_same_scores(stop, monkeypatch, request):
    # A shell's background jobs, which the tests may be, ignore SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    pixels = np.random.default_rng(0).integers(256, size=(14, 32, 32, 3), dtype=np.uint8)
    faces, steps = in_memory(pixels, np.arange(14) // 7), []

    def scores(progress, checkpoints="."):
        detector = Noisy(TrainingOptions(steps=9, frames_per_class=2, learning_rate=0.01))
        detector.fit(faces, faces, replace(context(checkpoints=checkpoints), progress=progress))
        return detector.score(pixels, context())

    def interrupt(what, done, total):
        if done == 5:
            signal.raise_signal(signal.SIGINT) if stop == "signal" else sys.exit()

    uninterrupted = scores(lambda *_: None, checkpoints=None)
    if stop != "signal":
        monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    with pytest.raises(KeyboardInterrupt if stop == "signal" else SystemExit):
        scores(interrupt)
    (checkpoint,) = Path().glob("*.safetensors")
    whole = checkpoint.read_bytes()
    if stop in ("zeroed", "cut"):
        checkpoint.write_bytes(whole[:-400] + bytes(400 if stop == "zeroed" else 0))
    assert scores(lambda _, done, __: steps.append(done)).tolist() == uninterrupted.tolist()
    assert steps[0] == {"signal": 5, "crash": 4}.get(stop, 0)
