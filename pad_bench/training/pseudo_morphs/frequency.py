"""Gives an image a frequency artefact, by mixing a drawn pattern's spectrum into its own.

A pattern is an array (size, size) of grey levels, which are 0..255 on a ground of 0.
"""

from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pad_bench.training.pseudo_morphs.pixels import scaled_length

Pattern: TypeAlias = NDArray[np.float64]
WEIGHT_RANGE = (0.025, 0.1)


def with_frequency_artefact(image: Tensor, rng: np.random.Generator) -> Tensor:
    """Return the image with the spectrum of one to three random patterns mixed in."""
    size = image.shape[-1]
    kinds = rng.integers(len(PATTERNS), size=_whole(rng, 1, 3))
    levels = np.sum([PATTERNS[kind](size, rng) for kind in kinds], axis=0)
    pattern = torch.tensor(levels / 255, dtype=image.dtype).to(image.device, non_blocking=True)
    return mix_spectra(image, pattern, rng.uniform(*WEIGHT_RANGE))


def mix_spectra(image: Tensor, pattern: Tensor, weight: float) -> Tensor:
    """Move the magnitudes of each channel's spectrum towards the pattern's. The phases stay."""
    spectrum = torch.fft.fft2(image)
    magnitudes = (1 - weight) * spectrum.abs() + weight * torch.fft.fft2(pattern).abs()
    mixed = torch.fft.ifft2(torch.polar(magnitudes, spectrum.angle())).real
    low, high = mixed.aminmax()
    stretched = (mixed - low) / (high - low).clamp(min=1e-6)
    return torch.where(high > 1, stretched, mixed).clamp(min=0)


def mosaic(size: int, rng: np.random.Generator) -> Pattern:
    cell = np.arange(size) // _side(size, rng)
    levels = rng.integers(50, 200, (cell[-1] + 1, cell[-1] + 1), endpoint=True)
    return np.array(levels[np.ix_(cell, cell)], float)


def waves(size: int, rng: np.random.Generator) -> Pattern:
    wave = np.sin(2 * np.pi * rng.uniform(1, 50) * np.arange(size) / size)
    return np.array(128 + 127 * np.outer(wave, wave), float)


def dots(size: int, rng: np.random.Generator) -> Pattern:
    side, position = _side(size, rng), np.arange(size)
    is_in_dot = (position // side % 2 == 1) & (position < size - side)
    return np.where(np.outer(is_in_dot, is_in_dot), float(_whole(rng, 150, 255)), 0.0)


def sectors(size: int, rng: np.random.Generator) -> Pattern:
    y, x = np.indices((size, size)) - (size - 1) / 2
    turns = np.arctan2(y, x) / (2 * np.pi) % 1
    sector = (turns * _whole(rng, 4, 16)).astype(int)
    return np.where(sector % 2 == 0, 255.0, 0.0)


def squares(size: int, rng: np.random.Generator) -> Pattern:
    side, level = _side(size, rng), _whole(rng, 150, 255)
    pattern = np.zeros((size, size))
    for top, left in rng.integers(0, size - side, (_whole(rng, 5, 20), 2), endpoint=True):
        pattern[top : top + side, left : left + side] = level
    return pattern


def rays(size: int, rng: np.random.Generator) -> Pattern:
    pattern = np.zeros((size, size))
    for _ in range(_whole(rng, 5, 20)):
        angle = rng.uniform(0, 2 * np.pi)
        distances = np.arange(_whole(rng, scaled_length(10, size), size // 2))
        rows = (size / 2 + distances * np.sin(angle)).astype(int)
        columns = (size / 2 + distances * np.cos(angle)).astype(int)
        pattern[rows, columns] = _whole(rng, 50, 200)
    return pattern


def stripes(size: int, rng: np.random.Generator) -> Pattern:
    def across() -> Pattern:
        width, level = _side(size, rng), _whole(rng, 100, 255)
        pattern = np.zeros((size, size))
        for top in rng.integers(0, size - width, _whole(rng, 5, 20), endpoint=True):
            pattern[top : top + width] = level
        return pattern

    direction = rng.choice(["across", "down", "both"])
    if direction == "across":
        return across()
    if direction == "down":
        return across().T
    return np.maximum(across(), across().T)


PATTERNS = (mosaic, waves, dots, sectors, squares, rays, stripes)


def _side(size: int, rng: np.random.Generator) -> int:
    """Draw the side of a cell or a square, or the width of a stripe."""
    return scaled_length(_whole(rng, 10, 30), size)


def _whole(rng: np.random.Generator, least: int, most: int) -> int:
    return int(rng.integers(least, most, endpoint=True))
