"""The error of TACL's contrastive gradient in TF32, which is emulated, so that it needs no GPU.

Training pulls the bona fide tokens together, so the error is measured as their spread shrinks.
"""

from contextlib import nullcontext

import torch
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode

from literal import literal_loss
from padbench_plugins.tacl.losses import contrastive_loss

WIDTH, TEMPERATURE = 768, 0.07
aten = torch.ops.aten
MATRIX_PRODUCTS = (aten.mm.default, aten.addmm.default, aten.addmm_.default)


class EmulatedTf32(TorchDispatchMode):
    """Rounds the two factors of each float32 matrix product to TF32's 10 stored bits."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation in MATRIX_PRODUCTS:
            args = (*args[:-2], *map(rounded, args[-2:]))
        return operation(*args, **kwargs or {})


def rounded(factor):
    bits = factor.contiguous().view(torch.int32)
    return ((bits + 0x1000) & ~0x1FFF).view(torch.float32)


def gradient_error(loss, spread, tokens=1568, mode=EmulatedTf32):
    """The norm of the error in the tokens' gradient, relative to the formula's in float64."""
    rng = torch.Generator().manual_seed(0)
    centre = F.normalize(torch.randn(1, WIDTH, generator=rng))
    live = centre + spread * F.normalize(torch.randn(tokens, WIDTH, generator=rng))
    spoof = F.normalize(torch.randn(8, WIDTH, generator=rng))

    def gradient(function, dtype):
        inputs = live.to(dtype).clone().requires_grad_()
        value = function(F.normalize(inputs), spoof.to(dtype), TEMPERATURE)
        return torch.autograd.grad(value, inputs)[0]

    exact = gradient(literal_loss, torch.float64)
    with mode():
        found = gradient(loss, torch.float32)
    return float((found - exact).norm() / exact.norm())


def main():
    print("spread   as written   padbench   as written, in float32")
    for spread in (1, 0.3, 0.1, 0.03, 0.01):
        errors = [gradient_error(loss, spread) for loss in (literal_loss, contrastive_loss)]
        in_float32 = gradient_error(literal_loss, spread, mode=nullcontext)
        print(f"{spread:6}{errors[0]:13.2%}{errors[1]:11.2%}{in_float32:25.2%}")


if __name__ == "__main__":
    main()
