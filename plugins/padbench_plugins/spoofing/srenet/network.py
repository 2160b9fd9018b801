"""SRENet's encoder, its four decoders, its depth estimator and its discriminators."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

BAND_GAINS = (25, 15, 8, 1)
STEM_WIDTH, GROWTH, STAGE_WIDTH = 32, 40, 128
DECODER_WIDTHS = (64, 40, 40, 40)
ATTENTION_KERNELS = (7, 5, 3, 3, 7, 7)
DISCRIMINATOR_WIDTHS = (32, 32, 64, 96, 128)
REGION_GAIN = 1e-5
TRACE_DAMPING = 300
DEPTH_STRIDE = 8
LEAK = 0.3


class Maps(NamedTuple):
    """What the network sees in each image. All but the depth have the image's size."""

    region: Tensor
    """R: where the spoof trace is strong."""
    mask: Tensor
    """P: where the attack covers the face."""
    additive: Tensor
    """A: what the attack adds to the colours."""
    content: Tensor
    """C: the face that is covered."""
    depth: Tensor
    """D: the depth of what is bona fide, and of what is an attack, in two channels."""


class Estimator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = _block(3 * len(BAND_GAINS), STEM_WIDTH, kernel=7)
        self.stages = nn.ModuleList(Stage(width) for width in [STEM_WIDTH, *[STAGE_WIDTH] * 3])
        self.region = Decoder(1, skips=True)
        self.mask = Decoder(1, skips=True)
        self.additive = Decoder(3, skips=True)
        self.content = Decoder(3, skips=False)
        self.depth = DepthEstimator()

    def forward(self, images: Tensor) -> Maps:
        encodings, values = [], self.stem(frequency_bands(images))
        for stage in self.stages:
            values = stage(values)
            encodings.append(values)
        region = self.region(encodings)[0].sigmoid()
        encodings = [each * (1 + REGION_GAIN * _resized(region, each)) for each in encodings]
        mask, mask_features = self.mask(encodings)
        additive, additive_features = self.additive(encodings)
        content, _ = self.content(encodings)
        features = [*encodings, mask_features.detach(), additive_features.detach()]
        depth = self.depth(features, images.shape[-1] // DEPTH_STRIDE)
        return Maps(
            region, mask.sigmoid(), (additive / TRACE_DAMPING).tanh(), content.sigmoid(), depth
        )


def frequency_bands(images: Tensor) -> Tensor:
    """Split the images into four bands, from fine to coarse, and amplify the finer ones."""
    half, quarter, eighth = (_resized(F.avg_pool2d(images, k), images) for k in (2, 4, 8))
    bands = [images - half, half - quarter, quarter - eighth, eighth]
    return torch.cat([gain * band for gain, band in zip(BAND_GAINS, bands, strict=True)], dim=1)


class Stage(nn.Module):
    """Two densely connected blocks, and one that halves the size."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.first = _block(inputs, GROWTH)
        self.second = _block(inputs + GROWTH, GROWTH)
        self.halve = _block(2 * inputs + 2 * GROWTH, STAGE_WIDTH, stride=2)

    def forward(self, values: Tensor) -> Tensor:
        grown = torch.cat([values, self.first(values)], dim=1)
        halved: Tensor = self.halve(torch.cat([values, grown, self.second(grown)], dim=1))
        return halved


class Decoder(nn.Module):
    def __init__(self, outputs: int, *, skips: bool) -> None:
        super().__init__()
        self.skips = skips
        skip_width = STAGE_WIDTH if skips else 0
        input_widths = [STAGE_WIDTH, *(width + skip_width for width in DECODER_WIDTHS[:-1])]
        self.blocks = nn.ModuleList(
            _normalised(nn.ConvTranspose2d(inputs, width, 3, 2, padding=1, output_padding=1))
            for inputs, width in zip(input_widths, DECODER_WIDTHS, strict=True)
        )
        self.last = nn.Conv2d(DECODER_WIDTHS[-1], outputs, 7, padding=3)

    def forward(self, encodings: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the map before its activation, and the features that it was computed from."""
        *shallower, features = encodings
        for block in self.blocks:
            features = block(features)
            if self.skips and shallower:
                features = torch.cat([features, shallower.pop()], dim=1)
        return self.last(features), features


class DepthEstimator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(_block(2, 1, kernel) for kernel in ATTENTION_KERNELS)
        self.merge = _block(4 * STAGE_WIDTH + 2 * DECODER_WIDTHS[-1], STAGE_WIDTH)
        self.last = nn.Conv2d(STAGE_WIDTH, 2, 7, padding=3)

    def forward(self, features: list[Tensor], side: int) -> Tensor:
        attended = []
        for values, attention in zip(features, self.attentions, strict=True):
            weights = attention(torch.stack([values.mean(1), values.amax(1)], dim=1)).sigmoid()
            attended.append(F.interpolate(values * weights, side, mode="bilinear"))
        depth: Tensor = self.last(self.merge(torch.cat(attended, dim=1)))
        return depth


class Discriminator(nn.Module):
    """Rates how bona fide each part of an image looks, after shrinking it by a factor."""

    def __init__(self, shrink: int, blocks: int) -> None:
        super().__init__()
        self.shrink = shrink
        widths = DISCRIMINATOR_WIDTHS[:blocks]
        self.layers = nn.Sequential(
            nn.Conv2d(3, widths[0], 4, 2, padding=1),
            nn.LeakyReLU(LEAK),
            *(_block(inputs, width, kernel=4, stride=2) for inputs, width in pairwise(widths)),
            nn.ZeroPad2d((1, 2, 1, 2)),  # keeps the size under an even kernel
            nn.Conv2d(widths[-1], 96, 4),
        )

    def forward(self, images: Tensor) -> Tensor:
        small = F.interpolate(images, images.shape[-1] // self.shrink, mode="bilinear")
        ratings: Tensor = self.layers(small)
        return ratings


def _block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return _normalised(nn.Conv2d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2))


def _normalised(convolution: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
    return nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels), nn.LeakyReLU(LEAK))


def _resized(values: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(values, like.shape[-2:], mode="bilinear")
