"""The paper's two losses. Both take float32 or float64 and must run outside autocast."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

# Tokens per side of a tile: what fits a CPU's cache, and what keeps a GPU busy.
CPU_TILE, GPU_TILE = 512, 4096


def contrastive_loss(
    anchors: Tensor, others: Tensor, temperature: float, tile: int | None = None
) -> Tensor:
    """Eq. 5-7, exactly: pull unit vectors (N, d) together, and away from unit vectors (S, d).

    With live tokens z as anchors, their mean m, and spoof representatives s as the others,

        L = (1 - |m|^2) / t + mean_i log(r_i + N/S sum_s exp((z_i.s - 1) / t)),
        r_i = sum_k exp((z_i.z_k - 1) / t).

    No similarity exceeds 1, so that shift is the stable one. The least value is log N, not 0.
    """
    tile = tile or (GPU_TILE if anchors.is_cuda else CPU_TILE)
    pull = (1 - anchors.mean(0).square().sum()) / temperature
    among_anchors: Tensor = _RowSums.apply(anchors, temperature, tile)
    to_others = _affinity(anchors, others, temperature).sum(1) * (len(anchors) / len(others))
    return pull + (among_anchors + to_others).log().mean()


def arcface_loss(cosines: Tensor, labels: Tensor, margin: float, scale: float) -> Tensor:
    """Eq. 8, from each image's cosines (n, 2) to the class weights."""
    # The floor bounds the slope of the sine, which is infinite at a cosine of 1.
    sines = (1 - cosines.square()).clamp(min=1e-7).sqrt()
    widened = cosines * math.cos(margin) - sines * math.sin(margin)
    # Past pi - margin, cos(angle + margin) would rise again: keep falling from -1 instead.
    widened = torch.where(cosines > -math.cos(margin), widened, cosines + math.cos(margin) - 1)
    is_target = labels[:, None] == torch.arange(2, device=labels.device)
    return F.cross_entropy(scale * torch.where(is_target, widened, cosines), labels)


class _RowSums(torch.autograd.Function):
    """The row sums r of E = exp((z z^T - 1) / t), without ever holding E.

    E is symmetric, so only its upper tiles are computed. For g = dL/dr, the gradient of row i is
    sum_k (g_i + g_k) E_ik z_k / t, and the backward pass computes each tile again.
    """

    @staticmethod
    def forward(context: Any, z: Tensor, temperature: float, tile: int) -> Tensor:
        context.save_for_backward(z)
        context.settings = temperature, tile
        sums = z.new_zeros(len(z))
        for rows, columns, block in _upper_tiles(z, temperature, tile):
            sums[rows] += block.sum(1)
            if rows != columns:
                sums[columns] += block.sum(0)
        return sums

    @staticmethod
    def backward(context: Any, g: Tensor) -> tuple[Tensor, None, None]:
        (z,), (temperature, tile) = context.saved_tensors, context.settings
        g = g / temperature
        gradient = torch.zeros_like(z)
        for rows, columns, block in _upper_tiles(z, temperature, tile):
            block *= g[rows, None] + g[columns]
            gradient[rows].addmm_(block, z[columns])
            if rows != columns:
                gradient[columns].addmm_(block.T, z[rows])
        return gradient, None, None


def _upper_tiles(z: Tensor, temperature: float, tile: int) -> Iterator[tuple[slice, slice, Tensor]]:
    spans = [slice(start, start + tile) for start in range(0, len(z), tile)]
    for index, rows in enumerate(spans):
        for columns in spans[index:]:
            yield rows, columns, _affinity(z[rows], z[columns], temperature)


def _affinity(a: Tensor, b: Tensor, temperature: float) -> Tensor:
    """exp((a b^T - 1) / t), with the shift and the division inside the matrix product."""
    shift = a.new_full((len(b),), -1 / temperature)
    return torch.addmm(shift, a, b.T, alpha=1 / temperature).exp_()
