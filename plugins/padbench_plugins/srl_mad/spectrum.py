"""Computes an image's residual Fourier map (Eq. 1-2 of the paper), arranged by frequency ring.

The log magnitude spectrum is ln(1 + |F|). A *ring* holds the coefficients whose distance from zero
frequency rounds to the same integer. The *baseline* is a power law that is fitted to the rings'
means, and the *residual* X is the log magnitude minus that baseline.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import fft
from torch import Tensor

Floats = NDArray[np.float32]

BLOCK = 64
"""The number of coefficients in one block of the layout that `Spectrum` describes."""
MIN_RING_MEAN = 1e-6
"""A lower limit for the fit. A flat image has ring means of 0, whose logarithm is infinite."""


class Spectrum:
    """Computes the residuals of square grey images of one even size.

    The rings have the radii 1 to size / 2 - 1, which leaves out zero frequency, the Nyquist
    frequency and the corners. A real image's spectrum is point-symmetric, so only half of each ring
    is kept: the frequencies (u, v) with u > 0, or with u = 0 and v > 0.

    A residual is stored as (blocks, BLOCK). Each ring fills one or more consecutive blocks, in the
    order of angle, and its last block is padded with zeros. The rings differ in length, and this
    layout lets one batched matrix product project them all.
    """

    def __init__(self, size: int, *, hann: bool) -> None:
        self.rings = size // 2 - 1
        """The number of rings."""

        # Sort the coefficients of the flattened real FFT by ring, and within a ring by angle.
        v, u = np.meshgrid(fft.fftfreq(size, 1 / size), np.arange(size // 2 + 1), indexing="ij")
        ring = np.hypot(u, v).round().astype(np.intp).ravel() - 1
        angle = np.arctan2(v, u).ravel()
        is_in_half_plane = ((u > 0) | (v > 0)).ravel()
        selected = np.flatnonzero((ring < self.rings) & is_in_half_plane)
        order = selected[np.lexsort([angle[selected], ring[selected]])]
        self.ring_sizes = np.bincount(ring[order])
        """The number of coefficients in the half of each ring that is kept."""

        # Lay them out in blocks.
        blocks_per_ring = (self.ring_sizes + BLOCK - 1) // BLOCK
        self.block_ring = np.repeat(np.arange(self.rings), blocks_per_ring)
        """The index of the ring that each block belongs to."""
        self._first_block = blocks_per_ring.cumsum() - blocks_per_ring
        slots = np.arange(blocks_per_ring.sum() * BLOCK).reshape(-1, BLOCK)
        ring_ends = self._first_block * BLOCK + self.ring_sizes
        self.mask = slots < ring_ends[self.block_ring, None]
        """True for each slot of (blocks, BLOCK) that holds a coefficient, and False for padding."""
        self._fft_indices = np.zeros(self.mask.shape, np.intp)
        """Each slot's index in the flattened FFT. Padding points to index 0, the zero frequency."""
        self._fft_indices[self.mask] = order
        self._padding_slots = np.flatnonzero(~self.mask)

        # The baseline is the least-squares fit of ln(ring mean) = a + b ln(radius).
        radii = np.arange(1, self.rings + 1)
        self._design_matrix = np.stack([np.ones(self.rings), np.log(radii)], 1)
        self._pseudo_inverse = np.linalg.pinv(self._design_matrix)

        self._hann_window: Floats | None = None
        if hann:
            self._hann_window = np.outer(np.hanning(size), np.hanning(size)).astype(np.float32)

    def residual(self, grey: Floats) -> Floats:
        """Return the residual X of one image, as (blocks, BLOCK)."""
        logs, _, baseline = self._analyse(grey)
        logs -= baseline[self.block_ring, None]
        logs.put(self._padding_slots, 0)
        return logs

    def ring_means(self, grey: Floats) -> Floats:
        """Return the mean of one image's residual on each ring, as (rings,)."""
        _, means, baseline = self._analyse(grey)
        return means - baseline

    def residual_map(self, grey: Floats) -> Floats:
        """Return the residual for display, as (size, size) with zero frequency in the middle."""
        size = len(grey)
        half = np.zeros((size, size // 2 + 1), np.float32)
        half.flat[self._fft_indices[self.mask]] = self.residual(grey)[self.mask]
        plane = np.pad(half, [(0, 0), (0, size // 2 - 1)])
        mirrored = np.roll(plane[::-1, ::-1], 1, (0, 1))  # moves (u, v) to (-u, -v)
        return np.asarray(fft.fftshift(plane + mirrored))

    def batched(self, greys: Tensor) -> tuple[Tensor, Tensor]:
        """Compute `residual` and `ring_means` in torch, for images (n, size, size) on any device.

        Returns the residuals (n, blocks, BLOCK), with each frequency ring packed into zero-padded
        blocks as the class describes, and their ring means (n, rings).
        """

        def on_device(array: NDArray[Any]) -> Tensor:
            return torch.from_numpy(array).to(greys.device)

        fft_indices = on_device(self._fft_indices)
        mask = on_device(self.mask)
        block_ring = on_device(self.block_ring)
        ring_sizes = on_device(self.ring_sizes)
        # This (rings, rings) matrix maps the logarithms of the ring means to their fitted values.
        fit_matrix = on_device(self._design_matrix @ self._pseudo_inverse)

        if self._hann_window is not None:
            hann_window = on_device(self._hann_window)
            greys = (greys - greys.mean((1, 2), keepdim=True)) * hann_window
        logs = torch.fft.rfft2(greys).abs().flatten(1)[:, fft_indices].log1p() * mask
        ring_sums = logs.new_zeros(len(greys), self.rings).index_add(1, block_ring, logs.sum(2))
        means = ring_sums / ring_sizes
        baseline = (means.clamp(min=MIN_RING_MEAN).double().log() @ fit_matrix.T).exp().float()
        return (logs - baseline[:, block_ring, None]) * mask, means - baseline

    def _analyse(self, grey: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the log magnitudes (blocks, BLOCK), and each ring's mean and baseline (rings,)."""
        if self._hann_window is not None:
            grey = (grey - grey.mean()) * self._hann_window
        magnitudes = np.abs(fft.rfft2(grey))
        magnitudes[0, 0] = 0  # the padding reads this value, and must add nothing to a ring's sum
        logs = magnitudes.take(self._fft_indices, mode="wrap")
        logs += 1
        np.log(logs, out=logs)
        block_sums = np.einsum("ij->i", logs)
        means = np.add.reduceat(block_sums, self._first_block) / self.ring_sizes
        intercept_and_slope = self._pseudo_inverse @ np.log(np.maximum(means, MIN_RING_MEAN))
        baseline = np.exp(self._design_matrix @ intercept_and_slope)
        return logs, means.astype(np.float32), baseline.astype(np.float32)
