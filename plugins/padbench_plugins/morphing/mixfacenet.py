"""MixFaceNet-MAD: the baseline of the SMDD dataset (Damer and others, CVPR Workshops 2022).

It is a small face recognition network, whose depthwise convolutions mix several kernel sizes.
"""

from typing import Any, NamedTuple

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from pad_bench.training import augment
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.morphing.options.mixfacenet import MixFaceNetOptions

STEM_WIDTH, HEAD_WIDTH, EMBEDDING_WIDTH = 16, 1024, 128


class UnitShape(NamedTuple):
    width: int
    stride: int
    expansion: int
    kernels: int
    """The number of kernel sizes, which are 3, 5, 7 and so on."""
    expansion_groups: int
    projection_groups: int
    squeeze_divisor: int | None
    """The units without squeeze-and-excitation use PReLU, and the others Swish."""


UNITS = [
    UnitShape(24, 1, 6, 1, 2, 2, None),
    UnitShape(24, 1, 3, 1, 2, 2, None),
    UnitShape(40, 2, 6, 3, 1, 1, 2),
    *[UnitShape(40, 1, 6, 2, 2, 2, 2)] * 3,
    UnitShape(80, 2, 6, 3, 1, 2, 4),
    *[UnitShape(80, 1, 6, 2, 1, 2, 4)] * 2,
    UnitShape(120, 1, 6, 3, 2, 2, 2),
    *[UnitShape(120, 1, 3, 4, 2, 2, 2)] * 2,
    UnitShape(200, 2, 6, 5, 1, 1, 2),
    *[UnitShape(200, 1, 6, 4, 1, 2, 2)] * 2,
]
STEM_UNIT = UnitShape(STEM_WIDTH, 1, 1, 1, 1, 1, None)


class MixedConvolution(nn.Module):
    """A depthwise convolution that divides the channels evenly among its kernel sizes."""

    def __init__(self, channels: int, kernels: int, stride: int) -> None:
        super().__init__()
        share = channels // kernels
        self.convolutions = nn.ModuleList(
            nn.Conv2d(share, share, 2 * reach + 1, stride, reach, groups=share, bias=False)
            for reach in range(1, kernels + 1)
        )

    def forward(self, values: Tensor) -> Tensor:
        shares = zip(self.convolutions, values.chunk(len(self.convolutions), dim=1), strict=True)
        return torch.cat([convolution(share) for convolution, share in shares], dim=1)


class SqueezeAndExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            *(nn.AdaptiveAvgPool2d(1), nn.Conv2d(channels, squeezed, 1), nn.SiLU()),
            *(nn.Conv2d(squeezed, channels, 1), nn.Sigmoid()),
        )

    def forward(self, values: Tensor) -> Tensor:
        return torch.mul(values, self.gate(values))


class Unit(nn.Module):
    def __init__(self, inputs: int, shape: UnitShape) -> None:
        super().__init__()
        wide = inputs * shape.expansion

        def activation() -> nn.Module:
            return nn.SiLU() if shape.squeeze_divisor else nn.PReLU(wide)

        layers = []
        if shape.expansion > 1:
            layers += [_convolution(inputs, wide, 1, groups=shape.expansion_groups), activation()]
        depthwise = MixedConvolution(wide, shape.kernels, shape.stride)
        layers += [depthwise, nn.BatchNorm2d(wide), activation()]
        if shape.squeeze_divisor:
            layers.append(SqueezeAndExcite(wide, inputs // shape.squeeze_divisor))
        layers.append(_convolution(wide, shape.width, 1, groups=shape.projection_groups))
        self.layers = nn.Sequential(*layers)
        self.is_residual = inputs == shape.width and shape.stride == 1

    def forward(self, values: Tensor) -> Tensor:
        outputs: Tensor = self.layers(values)
        return values + outputs if self.is_residual else outputs


class MixFaceNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            _convolution(3, STEM_WIDTH, 3, stride=2, padding=1),
            nn.PReLU(STEM_WIDTH),
            Unit(STEM_WIDTH, STEM_UNIT),
        )
        input_widths = [STEM_WIDTH, *(shape.width for shape in UNITS[:-1])]
        self.units = nn.Sequential(*map(Unit, input_widths, UNITS))
        embedding_norm = nn.BatchNorm1d(EMBEDDING_WIDTH)
        embedding_norm.weight.requires_grad_(False)
        self.head = nn.Sequential(
            _convolution(UNITS[-1].width, HEAD_WIDTH, 1),
            nn.PReLU(HEAD_WIDTH),
            _convolution(HEAD_WIDTH, HEAD_WIDTH, 7, groups=HEAD_WIDTH),
            nn.Conv2d(HEAD_WIDTH, EMBEDDING_WIDTH, 1, bias=False),
            *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), embedding_norm),
            nn.Linear(EMBEDDING_WIDTH, 2),
        )
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_uniform_(module.weight)

    def forward(self, images: Tensor) -> Tensor:
        values = self.stem(2 * images - 1)
        shuffled = values.unflatten(1, (2, -1)).transpose(1, 2).flatten(1, 2)
        logits: Tensor = self.head(self.units(shuffled))
        return logits


def _convolution(inputs: int, outputs: int, kernel: int, **settings: Any) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, bias=False, **settings)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class MixFaceNetMad(TorchDetector):
    options_class = MixFaceNetOptions

    def build(self, pretrained: bool) -> MixFaceNet:
        return MixFaceNet()

    def views(self, images: Tensor, is_attack: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
        return augment.flip(images, rng), is_attack

    def loss(self, outputs: Tensor, is_attack: Tensor) -> Tensor:
        return F.cross_entropy(outputs, is_attack.long())

    def scores(self, outputs: Tensor) -> Tensor:
        return outputs[:, 1] - outputs[:, 0]
