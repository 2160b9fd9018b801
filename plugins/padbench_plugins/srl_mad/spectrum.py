"""Eq. 1-2: the residual Fourier map of an image, ring by ring."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import fft
from torch import Tensor

Floats = NDArray[np.float32]

BLOCK = 64
"""Each ring is padded to whole blocks, so that one batched product projects them all."""


class Spectrum:
    """For square grey images of one size.

    A real image's spectrum is point-symmetric, so half of each ring is kept: that with u > 0, or
    u = 0 and v > 0. The rings are 1 to size / 2 - 1, without DC, Nyquist or the corners.
    """

    def __init__(self, size: int, *, hann: bool) -> None:
        self.rings = size // 2 - 1
        v, u = np.meshgrid(fft.fftfreq(size, 1 / size), np.arange(size // 2 + 1), indexing="ij")
        ring = np.hypot(u, v).round().astype(np.intp).ravel() - 1
        kept = np.flatnonzero((ring < self.rings) & ((u > 0) | (v > 0)).ravel())
        order = kept[np.lexsort([np.arctan2(v, u).ravel()[kept], ring[kept]])]
        self.counts = np.bincount(ring[order])
        blocks = -(-self.counts // BLOCK)
        self.block_ring = np.repeat(np.arange(self.rings), blocks)
        self._first_block = blocks.cumsum() - blocks
        places = np.arange(blocks.sum() * BLOCK).reshape(-1, BLOCK)
        self.mask = places < (self._first_block * BLOCK + self.counts)[self.block_ring, None]
        """(blocks, BLOCK): which places hold a coefficient."""
        self._gather = np.zeros(self.mask.shape, np.intp)
        self._gather[self.mask] = order
        self._padding = np.flatnonzero(~self.mask)
        self._design = np.stack([np.ones(self.rings), np.log(np.arange(1, self.rings + 1))], 1)
        self._fit = np.linalg.pinv(self._design)
        self._window = np.outer(*[np.hanning(size)] * 2).astype(np.float32) if hann else None

    def residual(self, grey: Floats) -> Floats:
        """X as (blocks, BLOCK), with zeros for padding."""
        logs, _, baseline = self._analyse(grey)
        logs -= baseline[self.block_ring, None]
        logs.put(self._padding, 0)
        return logs

    def ring_means(self, grey: Floats) -> Floats:
        """The azimuthal mean of X."""
        _, means, baseline = self._analyse(grey)
        return means - baseline

    def picture(self, grey: Floats) -> Floats:
        """X on the whole plane, with zero frequency in the middle."""
        size = len(grey)
        half = np.zeros((size, size // 2 + 1), np.float32)
        half.flat[self._gather[self.mask]] = self.residual(grey)[self.mask]
        plane = np.pad(half, [(0, 0), (0, size // 2 - 1)])
        return np.asarray(fft.fftshift(plane + np.roll(plane[::-1, ::-1], 1, (0, 1))))

    def batched(self, greys: Tensor) -> tuple[Tensor, Tensor]:
        """`residual` and `ring_means` of (n, size, size), on its device."""
        arrays = self._gather, self.mask, self.block_ring, self.counts, self._design @ self._fit
        gather, mask, block_ring, counts, fit = (
            torch.from_numpy(a).to(greys.device) for a in arrays
        )
        if self._window is not None:
            taper = torch.from_numpy(self._window).to(greys.device)
            greys = (greys - greys.mean((1, 2), keepdim=True)) * taper
        logs = torch.fft.rfft2(greys).abs().flatten(1)[:, gather].log1p() * mask
        means = (
            logs.new_zeros(len(greys), self.rings).index_add(1, block_ring, logs.sum(2)) / counts
        )
        baseline = (means.clamp(min=1e-6).double().log() @ fit.T).exp().float()
        return (logs - baseline[:, block_ring, None]) * mask, means - baseline

    def _analyse(self, grey: Floats) -> tuple[Floats, Floats, Floats]:
        if self._window is not None:
            grey = (grey - grey.mean()) * self._window
        magnitudes = np.abs(fft.rfft2(grey))
        magnitudes[0, 0] = 0  # padding gathers this, and so adds nothing to a ring's sum
        logs = magnitudes.take(self._gather, mode="wrap")
        logs += 1
        np.log(logs, out=logs)
        sums = np.add.reduceat(np.einsum("ij->i", logs), self._first_block)
        means = sums / self.counts
        # The floor is for a flat image, whose logarithm would be infinite.
        baseline = np.exp(self._design @ (self._fit @ np.log(np.maximum(means, 1e-6))))
        return logs, means.astype(np.float32), baseline.astype(np.float32)
