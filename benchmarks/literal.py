"""The papers' formulas as they are written: the baselines of tests and benchmarks."""

import numpy as np
import torch


def literal_loss(live, spoof, temperature):
    """TACL's Eq. 5-7 for unit live tokens (N, d) and unit spoof representatives (S, d)."""
    pairs = torch.exp(live @ live.T / temperature)
    n_live = pairs.sum(1, keepdim=True)
    n_spoof = torch.exp(live @ spoof.T / temperature).sum(1, keepdim=True)
    gamma = len(live) / len(spoof)
    per_token = -torch.log(pairs / (n_live + gamma * n_spoof)).mean(1)
    return per_token.mean()


def literal_residual(grey):
    """SRL-MAD's Eq. 1-2: each ring's residual coefficients, over the whole plane."""
    size = len(grey)
    logs = np.log(1 + np.abs(np.fft.fft2(grey.astype(np.float64))))
    frequencies = np.fft.fftfreq(size, 1 / size)
    ring = np.round(np.hypot(frequencies[:, None], frequencies))
    radii = np.arange(1, size // 2)
    rings = [logs[ring == radius] for radius in radii]
    b, a = np.polyfit(np.log(radii), np.log([max(values.mean(), 1e-6) for values in rings]), 1)
    return [values - np.exp(a) * radius**b for radius, values in zip(radii, rings, strict=True)]
