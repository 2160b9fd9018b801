"""The diffusion of Karras, Aittala, Aila and Laine (2022): its loss, and its way back from noise.

Sigma is the standard deviation of the noise. A `Predictor` is the U-Net.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import torch
from numpy.polynomial import Polynomial
from torch import Generator, Tensor
from torch.nn import functional as F

Predictor: TypeAlias = Callable[[Tensor, Tensor], Tensor]

DATA_SIGMA = 0.5
MIN_SIGMA, MAX_TRAINING_SIGMA = 0.01, 2
LOG_SIGMA_LOCATION, LOG_SIGMA_SCALE = -1.2, 1.2
LEVEL_SPACING = 7
"""The solver's noise levels are evenly spaced in this root of sigma."""
SOLVER_ORDER = 4


def scalings(sigmas: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return c_skip, c_out and c_in for the levels (n,), each as (n, 1, 1, 1)."""
    sigmas = sigmas.view(-1, 1, 1, 1)
    variance = sigmas**2 + DATA_SIGMA**2
    return DATA_SIGMA**2 / variance, DATA_SIGMA * sigmas / variance.sqrt(), variance.rsqrt()


def draw_sigmas(count: int, rng: Generator) -> Tensor:
    """Draw the noise levels for training, whose logarithms follow a truncated logistic law."""
    limits = torch.tensor([math.log(MIN_SIGMA), math.log(MAX_TRAINING_SIGMA)])
    low, high = ((limits - LOG_SIGMA_LOCATION) / LOG_SIGMA_SCALE).sigmoid()
    quantiles = low + (high - low) * torch.rand(count, generator=rng)
    return torch.exp(LOG_SIGMA_LOCATION + LOG_SIGMA_SCALE * torch.logit(quantiles))


def denoising_loss(predict: Predictor, clean: Tensor, noise: Tensor, sigmas: Tensor) -> Tensor:
    skip, out, into = scalings(sigmas)
    noisy = clean + sigmas.view(-1, 1, 1, 1) * noise
    return F.mse_loss(predict(into * noisy, sigmas), (clean - skip * noisy) / out)


def noise_levels(first: float, count: int) -> list[float]:
    """Return `count` falling levels from `first` to the lowest, followed by 0."""
    roots = np.linspace(first ** (1 / LEVEL_SPACING), MIN_SIGMA ** (1 / LEVEL_SPACING), count)
    return [*(roots**LEVEL_SPACING).tolist(), 0]


def restore(predict: Predictor, noisy: Tensor, levels: Sequence[float]) -> Tensor:
    """Follow the noisy values down the levels to no noise, by a linear multistep method."""
    slopes: list[Tensor] = []
    for index, (sigma, next_sigma) in enumerate(pairwise(levels)):
        sigmas = noisy.new_full(noisy.shape[:1], sigma)
        skip, out, into = scalings(sigmas)
        denoised = skip * noisy + out * predict(into * noisy, sigmas)
        slopes = [*slopes, (noisy - denoised) / sigma][-SOLVER_ORDER:]
        known_levels = levels[index + 1 - len(slopes) : index + 1]
        for weight, slope in zip(_step_weights(known_levels, next_sigma), slopes, strict=True):
            noisy = noisy + weight * slope
    return noisy


def _step_weights(known_levels: Sequence[float], target: float) -> list[float]:
    """Integrate each Lagrange polynomial of the known levels, from the last one to the target."""
    weights = []
    for level in known_levels:
        polynomial = Polynomial([1])
        for other in known_levels:
            if other != level:
                polynomial *= Polynomial([-other, 1]) / (level - other)
        weights.append(float(polynomial.integ(lbnd=known_levels[-1])(target)))
    return weights
