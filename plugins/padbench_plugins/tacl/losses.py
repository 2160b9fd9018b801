"""TACL's contrastive loss and its ArcFace loss. Equation numbers refer to the paper.

Both losses take float32 or float64, and must run outside autocast.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

# The side of one tile of the similarity matrix, in tokens. A small tile fits in a CPU's cache, and
# a large one keeps a GPU busy.
CPU_TILE = 512
GPU_TILE = 6272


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
    mean = anchors.mean(0).detach()  # the loss is the same for any centre
    centred_anchors = _Centred.of(anchors, mean, temperature)
    centred_others = _Centred.of(others, mean, temperature)
    spread = centred_anchors.differences.var(0, correction=0).sum()  # which is 1 - |m|^2
    pull = spread / temperature
    among_anchors: Tensor = _RowSums.apply(*centred_anchors, temperature, tile)
    to_others = _affinity(centred_anchors, centred_others, temperature).sum(1)
    return pull + (among_anchors + to_others * (len(anchors) / len(others))).log().mean()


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


class _Centred(NamedTuple):
    """Unit vectors z as d = z - m, with the offsets o = -|d|^2 / 2t.

    Then (z.z' - 1) / t = d.d' / t + o + o'. Training pulls the bona fide tokens together, until
    they differ by less than a GPU's TF32 can resolve in a unit vector. Their differences from the
    mean m keep their precision in it.
    """

    differences: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, vectors: Tensor, mean: Tensor, temperature: float) -> Self:
        differences = vectors - mean
        return cls(differences, differences.square().sum(1) / (-2 * temperature))

    def part(self, span: slice) -> "_Centred":
        return _Centred(self.differences[span], self.offsets[span])


class _RowSums(torch.autograd.Function):
    """Computes the row sums r (N,) of E = exp((z z^T - 1) / t), without storing the N x N matrix E.

    E is symmetric, so only the tiles on and above its diagonal are computed. For g = dL/dr and
    W_ik = (g_i + g_k) E_ik, the gradient of d_i is sum_k W_ik d_k / t, and that of o_i is
    sum_k W_ik. The backward pass computes each tile again.
    """

    @staticmethod
    def forward(
        ctx: Any, differences: Tensor, offsets: Tensor, temperature: float, tile: int
    ) -> Tensor:
        ctx.save_for_backward(differences, offsets)
        ctx.temperature = temperature
        ctx.tile = tile
        sums = torch.zeros_like(offsets)
        for rows, columns, block in _upper_tiles(_Centred(differences, offsets), temperature, tile):
            mean = _subtract_mean(block)
            for own, deviations, _ in _with_transpose(rows, columns, block):
                sums[own] += deviations.sum(1) + mean * deviations.shape[1]
        return sums

    @staticmethod
    def backward(ctx: Any, grad_sums: Tensor) -> tuple[Tensor, Tensor, None, None]:
        z = _Centred(*ctx.saved_tensors)
        grad_differences, grad_offsets = map(torch.zeros_like, z)
        for rows, columns, block in _upper_tiles(z, ctx.temperature, ctx.tile):
            block *= grad_sums[rows, None] + grad_sums[columns]
            mean = _subtract_mean(block)
            for own, deviations, other in _with_transpose(rows, columns, block):
                grad_offsets[own] += deviations.sum(1) + mean * deviations.shape[1]
                grad_differences[own].addmm_(deviations, z.differences[other])
                grad_differences[own] += mean * z.differences[other].sum(0)
        return grad_differences.div_(ctx.temperature), grad_offsets, None, None


def _subtract_mean(block: Tensor) -> Tensor:
    """Leave only a tile's deviations, which rounding would otherwise swamp. Return its mean.

    Any number near the mean will do, so it is estimated from some of the rows.
    """
    mean = block[::16].mean()
    block -= mean
    return mean


def _with_transpose(
    rows: slice, columns: slice, block: Tensor
) -> Iterator[tuple[slice, Tensor, slice]]:
    """Yield a tile between its rows and its columns, and then its mirror below the diagonal."""
    yield rows, block, columns
    if rows != columns:
        yield columns, block.T, rows


def _upper_tiles(
    z: _Centred, temperature: float, tile: int
) -> Iterator[tuple[slice, slice, Tensor]]:
    """Yield the rows, the columns and the values of each tile of E on or above the diagonal."""
    spans = [slice(start, start + tile) for start in range(0, len(z.offsets), tile)]
    for index, rows in enumerate(spans):
        for columns in spans[index:]:
            yield rows, columns, _affinity(z.part(rows), z.part(columns), temperature)


def _affinity(a: _Centred, b: _Centred, temperature: float) -> Tensor:
    """Return exp((a b^T - 1) / t) of the unit vectors that these stand for."""
    exponents = torch.addmm(b.offsets, a.differences, b.differences.T, alpha=1 / temperature)
    return exponents.add_(a.offsets[:, None]).exp_()
