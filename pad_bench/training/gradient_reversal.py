"""The gradient reversal of domain-adversarial training (Ganin and Lempitsky, 2015)."""

from typing import Any

import torch
from torch import Tensor


def reverse_gradient(features: Tensor, strength: float = 1.0) -> Tensor:
    """Return the features unchanged, but multiply their gradient by `-strength`.

    A head that follows this learns its task, while the layers before it learn to defeat the head.
    """
    reversed_features: Tensor = _Reversal.apply(features, strength)
    return reversed_features


class _Reversal(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, strength: float) -> Tensor:
        context.strength = strength
        return features.clone()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return -context.strength * gradients[0], None
