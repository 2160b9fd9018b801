"""SRENet's three losses and its score. The first half of every batch is bona fide."""

import torch
from torch import Tensor
from torch.nn import functional as F

from padbench_plugins.spoofing.srenet.network import Maps

DEPTH_WEIGHT, MASK_PRIOR_WEIGHT, TRACE_WEIGHT = 100, 0.1, 10
ATTACK_TRACE_SHARE = 1e-5
"""An attack's trace is hardly penalised, whereas a bona fide image should have none."""
STRONG_TRACE = 0.35
"""The sum over a pixel's colours from which its trace marks a spoof region."""
MASK_SCORE_WEIGHT = 0.1


def restored(images: Tensor, maps: Maps) -> Tensor:
    """Return J, the images without their spoof traces."""
    return (1 - maps.mask) * (images - maps.additive) + maps.mask * maps.content


def srenet_losses(
    images: Tensor, maps: Maps, targets: Tensor, ratings: list[Tensor]
) -> dict[str, Tensor]:
    """Return the main loss under `loss`, the losses `region` and `discriminators`, and some terms.

    `ratings` has each discriminator's output for the bona fide images and the restored attacks.
    """
    half = len(images) // 2
    traces = (images - restored(images, maps)).abs()
    is_strong = (traces.sum(1, keepdim=True) > STRONG_TRACE).to(traces.dtype)
    is_strong[:half] = 0

    depth = F.l1_loss(maps.depth, F.interpolate(targets, maps.depth.shape[-1], mode="bilinear"))
    adversarial = torch.stack([(each[half:] - 1).square().mean() for each in ratings]).sum()
    mask = MASK_PRIOR_WEIGHT * F.l1_loss(maps.mask, targets[:, 1:])
    mask = mask + F.l1_loss(maps.mask[half:], is_strong[half:])
    trace = traces[:half].mean() + ATTACK_TRACE_SHARE * traces[half:].mean()
    errors = [(each[:half] - 1).square().mean() + each[half:].square().mean() for each in ratings]
    return {
        "loss": DEPTH_WEIGHT * depth + adversarial + mask + TRACE_WEIGHT * trace,
        "depth": depth,
        "adversarial": adversarial,
        "mask": mask,
        "trace": trace,
        "region": F.l1_loss(maps.region, is_strong),
        "discriminators": torch.stack(errors).sum() / 4,
    }


def srenet_scores(maps: Maps) -> Tensor:
    bona_fide_depth, attack_depth = maps.depth.mean((2, 3)).unbind(1)
    return attack_depth - bona_fide_depth + MASK_SCORE_WEIGHT * maps.mask.mean((1, 2, 3))
