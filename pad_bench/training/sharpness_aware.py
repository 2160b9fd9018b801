"""Sharpness-aware minimisation (SAM; Foret et al., 2021), which works with any optimiser."""

from collections.abc import Callable

import torch

from pad_bench.training.loop import Loss, loss_terms
from pad_bench.training.optimisers import Optimisers


def sharpness_aware_update(
    compute_loss: Callable[[], Loss], optimisers: Optimisers, radius: float = 0.05
) -> Loss:
    """Take one step with the gradient of a point that lies `radius` uphill of the parameters.

    `compute_loss` is called twice, and must use the same images each time. The first loss is
    returned. With a radius of 0, this is a plain update with one call.
    """
    terms = loss_terms(compute_loss())
    if not radius:
        optimisers.update(terms["loss"])
        return terms

    optimisers.backward(terms["loss"])
    gradients = {each: each.grad for each in optimisers.parameters() if each.grad is not None}
    originals = {parameter: parameter.detach().clone() for parameter in gradients}
    with torch.no_grad():
        # The loss scale of float16 cancels out here. If it overflowed, the parameters stay put.
        norm = torch.nn.utils.get_total_norm(gradients.values())
        for parameter, gradient in gradients.items():
            parameter += (radius * gradient / norm).nan_to_num(0)
    optimisers.zero_grad()
    try:
        optimisers.backward(loss_terms(compute_loss())["loss"])
    finally:
        with torch.no_grad():
            for parameter, original in originals.items():
                parameter.copy_(original)
    optimisers.step()
    return terms
