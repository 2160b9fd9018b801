"""The training loop."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from pad_bench.api import Context
from pad_bench.training.device import precision, tensor_cores

GPU_STEPS_BETWEEN_CHECKS = 20


def adamw(
    model: nn.Module, learning_rate: float, weight_decay: float, betas: tuple[float, float]
) -> torch.optim.AdamW:
    """Fused AdamW, with no decay on biases and norms. The model must be on its device."""
    parameters = list(model.parameters())
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=learning_rate, betas=betas, fused=True)


def train(
    next_loss: Callable[[], Tensor], optimiser: torch.optim.Optimizer, steps: int, context: Context
) -> None:
    """Take `steps` steps. `next_loss` draws a batch and runs its network under `autocast`."""
    scaler = torch.amp.GradScaler(enabled=precision(context.device) == torch.float16)
    # Reading the loss waits for the GPU, so most steps there do not.
    check_every = 1 if context.device == "cpu" else GPU_STEPS_BETWEEN_CHECKS
    context.progress("training", 0, steps)
    with tensor_cores():
        for step in range(1, steps + 1):
            loss = next_loss()
            scaler.scale(loss).backward()
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad()
            if step % check_every == 0 or step == steps:
                if not loss.isfinite():
                    raise FloatingPointError(
                        f"Training diverged: the loss is {loss.item()} at step {step}. "
                        "Try a lower learning rate."
                    )
                context.progress("training", step, steps)
