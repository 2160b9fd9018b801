"""Eq. 1-2: the residual Fourier map of an image, ring by ring."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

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
