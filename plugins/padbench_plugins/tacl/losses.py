"""TACL's contrastive loss and its ArcFace loss. Equation numbers refer to the paper.

Both losses take float32 or float64, and must run outside autocast.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

# The side of one tile of the similarity matrix, in tokens. A small tile fits in a CPU's cache, and
# a large one keeps a GPU busy.
CPU_TILE = 512
GPU_TILE = 4096


def contrastive_loss(
    anchors: Tensor, others: Tensor, temperature: float, tile: int | None = None
) -> Tensor:
    """Return the loss of Eq. 5-7, which pulls the anchors together and away from the others.

    `anchors` (N, d) and `others` (S, d) are unit vectors. In TACL, the anchors z are the bona fide
    tokens, and the others s are the attacks' representatives. With m as the anchors' mean and t as
    the temperature, Eq. 5-7 are exactly

        L = (1 - |m|^2) / t + mean_i log(r_i + N/S sum_s exp((z_i.s - 1) / t)),
        r_i = sum_k exp((z_i.z_k - 1) / t).

    No similarity exceeds 1, so subtracting 1 keeps the exponentials from overflowing. The minimum
    of the loss is log N, not 0. `tile` affects only the speed and the memory use.
    """
    if not tile:
        tile = GPU_TILE if anchors.is_cuda else CPU_TILE
    pull = (1 - anchors.mean(0).square().sum()) / temperature
    among_anchors: Tensor = _RowSums.apply(anchors, temperature, tile)
    to_others = _affinity(anchors, others, temperature).sum(1) * (len(anchors) / len(others))
    return pull + (among_anchors + to_others).log().mean()


def arcface_loss(cosines: Tensor, labels: Tensor, margin: float, scale: float) -> Tensor:
    """Return the loss of Eq. 8: cross-entropy, with a margin added to the true class's angle.

    `cosines` (n, 2) holds each image's cosine to each class's weight vector, and `labels` (n,) the
    index of its true class.
    """
    # The clamp limits the gradient of the sine, which is infinite at a cosine of 1.
    sines = (1 - cosines.square()).clamp(min=1e-7).sqrt()
    with_margin = cosines * math.cos(margin) - sines * math.sin(margin)  # cos(angle + margin)
    # Beyond an angle of pi - margin, that would rise again. Let it keep falling from -1 instead.
    is_falling = cosines > -math.cos(margin)
    with_margin = torch.where(is_falling, with_margin, cosines + math.cos(margin) - 1)
    is_target = labels[:, None] == torch.arange(2, device=labels.device)
    return F.cross_entropy(scale * torch.where(is_target, with_margin, cosines), labels)


class _RowSums(torch.autograd.Function):
    """Computes the row sums r (N,) of E = exp((z z^T - 1) / t), without storing the N x N matrix E.

    E is symmetric, so only the tiles on and above its diagonal are computed. For g = dL/dr, the
    gradient of z_i is sum_k (g_i + g_k) E_ik z_k / t. The backward pass computes each tile again.
    """

    @staticmethod
    def forward(ctx: Any, z: Tensor, temperature: float, tile: int) -> Tensor:
        ctx.save_for_backward(z)
        ctx.temperature = temperature
        ctx.tile = tile
        sums = z.new_zeros(len(z))
        for rows, columns, block in _upper_tiles(z, temperature, tile):
            sums[rows] += block.sum(1)
            if rows != columns:  # the tile also stands for its transpose below the diagonal
                sums[columns] += block.sum(0)
        return sums

    @staticmethod
    def backward(ctx: Any, grad_sums: Tensor) -> tuple[Tensor, None, None]:
        (z,) = ctx.saved_tensors
        scaled_grad = grad_sums / ctx.temperature
        grad_z = torch.zeros_like(z)
        for rows, columns, block in _upper_tiles(z, ctx.temperature, ctx.tile):
            block *= scaled_grad[rows, None] + scaled_grad[columns]
            grad_z[rows].addmm_(block, z[columns])
            if rows != columns:
                grad_z[columns].addmm_(block.T, z[rows])
        return grad_z, None, None


def _upper_tiles(z: Tensor, temperature: float, tile: int) -> Iterator[tuple[slice, slice, Tensor]]:
    """Yield the rows, the columns and the values of each tile of E on or above the diagonal."""
    spans = [slice(start, start + tile) for start in range(0, len(z), tile)]
    for index, rows in enumerate(spans):
        for columns in spans[index:]:
            yield rows, columns, _affinity(z[rows], z[columns], temperature)


def _affinity(a: Tensor, b: Tensor, temperature: float) -> Tensor:
    """Return exp((a b^T - 1) / t). The matrix product also does the shift and the division."""
    shift = a.new_full((len(b),), -1 / temperature)
    return torch.addmm(shift, a, b.T, alpha=1 / temperature).exp_()
