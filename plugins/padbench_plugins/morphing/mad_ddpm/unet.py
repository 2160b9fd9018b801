"""The U-Net of a denoiser. Every normalisation in it is conditioned on the noise level."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

PATCH = 2
"""The U-Net works on squares of this many pixels, which are stacked as channels."""
CHANNELS_PER_GROUP, CHANNELS_PER_HEAD = 32, 64
DROPOUT = 0.05
RESAMPLING_KERNEL = (1 / 8, 3 / 8, 3 / 8, 1 / 8)


class Level(NamedTuple):
    width: int
    blocks: int
    has_attention: bool


class UNet(nn.Module):
    frequencies: Tensor

    def __init__(self, channels: int, levels: Sequence[Level], conditions: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", torch.randn(conditions // 2))
        self.conditioning = nn.Sequential(
            *(nn.Linear(conditions, conditions), nn.GELU()),
            *(nn.Linear(conditions, conditions), nn.GELU()),
        )
        self.first = _zeroed(nn.Conv2d(channels * PATCH**2, levels[0].width, 1))
        self.last = _zeroed(nn.Conv2d(levels[0].width, channels * PATCH**2, 1))
        self.down, self.up = nn.ModuleList(), nn.ModuleList()
        for index, level in enumerate(levels):
            width_above = levels[max(index - 1, 0)].width
            is_lowest = index == len(levels) - 1
            with_skip = level.width if is_lowest else 2 * level.width
            self.down.append(Stage(width_above, level.width, level, conditions))
            self.up.append(Stage(with_skip, width_above, level, conditions))

    def forward(self, values: Tensor, sigmas: Tensor) -> Tensor:
        """Map values (n, channels, side, side) with noise levels (n,) to the same shape."""
        angles = math.tau * sigmas.log()[:, None] / 4 * self.frequencies
        condition = self.conditioning(torch.cat([angles.cos(), angles.sin()], dim=1))
        values = self.down[0](self.first(F.pixel_unshuffle(values, PATCH)), condition)
        skips = []
        for stage in self.down[1:]:
            skips.append(values)
            values = stage(halved(values), condition)
        values = self.up[-1](values, condition)
        for stage in reversed(self.up[:-1]):
            values = stage(torch.cat([doubled(values), skips.pop()], dim=1), condition)
        return F.pixel_shuffle(self.last(values), PATCH)


class Stage(nn.Module):
    """The residual blocks of one level in one direction, each perhaps followed by attention."""

    def __init__(self, inputs: int, outputs: int, level: Level, conditions: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList()
        widths = [inputs, *[level.width] * (level.blocks - 1), outputs]
        for block_inputs, block_outputs in pairwise(widths):
            self.layers.append(ResidualBlock(block_inputs, level.width, block_outputs, conditions))
            if level.has_attention:
                self.layers.append(SelfAttention(block_outputs, conditions))

    def forward(self, values: Tensor, condition: Tensor) -> Tensor:
        for layer in self.layers:
            values = layer(values, condition)
        return values


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int, conditions: int) -> None:
        super().__init__()
        self.first_norm = AdaptiveNorm(inputs, conditions)
        self.first = _convolution(inputs, width)
        self.second_norm = AdaptiveNorm(width, conditions)
        self.second = _convolution(width, outputs)
        self.skip = (
            nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1, bias=False)
        )

    def forward(self, values: Tensor, condition: Tensor) -> Tensor:
        hidden = self.first(self.first_norm(values, condition))
        return torch.add(self.skip(values), self.second(self.second_norm(hidden, condition)))


class SelfAttention(nn.Module):
    def __init__(self, width: int, conditions: int) -> None:
        super().__init__()
        self.norm = AdaptiveNorm(width, conditions)
        self.attention = nn.MultiheadAttention(
            width, max(1, width // CHANNELS_PER_HEAD), batch_first=True
        )

    def forward(self, values: Tensor, condition: Tensor) -> Tensor:
        tokens = self.norm(values, condition).flatten(2).transpose(1, 2)
        attended, _ = self.attention(tokens, tokens, tokens, need_weights=False)
        return torch.add(values, attended.transpose(1, 2).reshape(values.shape))


class AdaptiveNorm(nn.Module):
    """A group normalisation whose gain and offset come from the noise level."""

    def __init__(self, width: int, conditions: int) -> None:
        super().__init__()
        self.groups = max(1, width // CHANNELS_PER_GROUP)
        self.gain_and_offset = nn.Linear(conditions, 2 * width)

    def forward(self, values: Tensor, condition: Tensor) -> Tensor:
        gain, offset = self.gain_and_offset(condition)[:, :, None, None].chunk(2, dim=1)
        return torch.addcmul(offset, 1 + gain, F.group_norm(values, self.groups))


def halved(values: Tensor) -> Tensor:
    padded = F.pad(values, (1, 1, 1, 1), mode="reflect")
    return F.conv2d(padded, _resampling_filters(values), stride=2, groups=values.shape[1])


def doubled(values: Tensor) -> Tensor:
    padded = F.pad(values, (1, 1, 1, 1), mode="reflect")
    filters = 4 * _resampling_filters(values)  # each output gets a quarter of the taps
    return F.conv_transpose2d(padded, filters, stride=2, padding=3, groups=values.shape[1])


def _resampling_filters(values: Tensor) -> Tensor:
    taps = torch.tensor(RESAMPLING_KERNEL, dtype=values.dtype).to(values.device, non_blocking=True)
    return torch.outer(taps, taps).expand(values.shape[1], 1, 4, 4)


def _convolution(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.GELU(), nn.Conv2d(inputs, outputs, 3, padding=1), nn.Dropout2d(DROPOUT))


def _zeroed(layer: nn.Module) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
