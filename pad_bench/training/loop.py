"""The training loop."""

import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

from pad_bench.api import Context
from pad_bench.training.checkpoint import Checkpoint, held_signals
from pad_bench.training.device import precision, tensor_cores

GPU_STEPS_BETWEEN_CHECKS = 20
SECONDS_BETWEEN_CHECKPOINTS = 120


def adamw(
    model: nn.Module, learning_rate: float, weight_decay: float, betas: tuple[float, float]
) -> torch.optim.AdamW:
    """Fused AdamW, with no decay on biases and norms. The model must be on its device."""
    from timm.optim import param_groups_weight_decay  # slow, and planning a run does not need it

    groups = param_groups_weight_decay(model, weight_decay)
    # timm leaves out frozen parameters, but a detector may unfreeze them while it trains.
    if frozen := [parameter for parameter in model.parameters() if not parameter.requires_grad]:
        groups.append({"params": frozen, "weight_decay": weight_decay})
    return torch.optim.AdamW(groups, lr=learning_rate, betas=betas, fused=True)


def train(
    next_loss: Callable[[], Tensor],
    optimiser: torch.optim.Optimizer,
    steps: int,
    context: Context,
    checkpoint: Checkpoint | None = None,
) -> None:
    """Take `steps` steps. `next_loss` draws a batch and runs its network under `autocast`.

    With a `checkpoint` it goes on from there, and saves now and then, and when it is interrupted.
    """
    scaler = torch.amp.GradScaler(enabled=precision(context.device) == torch.float16)
    taken, saved = checkpoint.step if checkpoint else 0, time.monotonic()
    if checkpoint and checkpoint.scaler:
        scaler.load_state_dict(checkpoint.scaler)
    # Reading the loss waits for the GPU, so most steps there do not.
    check_every = 1 if context.device == "cpu" else GPU_STEPS_BETWEEN_CHECKS
    context.progress("training", taken, steps)
    with tensor_cores(), held_signals() as signals:
        for step in range(taken + 1, steps + 1):
            loss = next_loss()
            scaler.scale(loss).backward()
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad()
            if step % check_every and step < steps and not signals:
                continue
            if not loss.isfinite():
                raise FloatingPointError(
                    f"Training diverged: the loss is {loss.item()} at step {step}. "
                    "Try a lower learning rate."
                )
            context.progress("training", step, steps)
            stops = bool(signals)
            if checkpoint and (stops or time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS):
                checkpoint.save(step, scaler.state_dict())
                saved = time.monotonic()
            if stops:
                break
