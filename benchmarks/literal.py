"""TACL's contrastive loss as the paper writes it: the baseline of tests and benchmarks."""

import torch


def literal_loss(live, spoof, temperature):
    """Eq. 5-7 for unit live tokens (N, d) and unit spoof representatives (S, d)."""
    pairs = torch.exp(live @ live.T / temperature)
    n_live = pairs.sum(1, keepdim=True)
    n_spoof = torch.exp(live @ spoof.T / temperature).sum(1, keepdim=True)
    gamma = len(live) / len(spoof)
    per_token = -torch.log(pairs / (n_live + gamma * n_spoof)).mean(1)
    return per_token.mean()
