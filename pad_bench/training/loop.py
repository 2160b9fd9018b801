"""The training loop, with progress reports and checkpoints, and the AdamW optimiser for it."""

import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

from pad_bench.api import Context
from pad_bench.training.checkpoint import Checkpoint
from pad_bench.training.device import precision, tensor_cores
from pad_bench.training.signals import deferred_signals

GPU_STEPS_BETWEEN_CHECKS = 20
"""How often a GPU training checks its loss. Reading the loss makes the CPU wait for the GPU."""
SECONDS_BETWEEN_CHECKPOINTS = 120


def adamw(
    model: nn.Module, learning_rate: float, weight_decay: float, betas: tuple[float, float]
) -> torch.optim.AdamW:
    """Return a fused AdamW optimiser, with no weight decay on biases and normalisation layers.

    The model must already be on its device.
    """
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
    """Train until `steps` optimiser steps have been taken in total.

    `next_loss` draws a batch, runs the network on it under `autocast`, and returns the loss.
    If a `checkpoint` is given, training resumes from its step. The checkpoint is then saved at
    regular intervals, and when SIGINT or SIGTERM interrupts the training.
    """
    scaler = torch.amp.GradScaler(enabled=precision(context.device) == torch.float16)
    if checkpoint and checkpoint.scaler:
        scaler.load_state_dict(checkpoint.scaler)
    steps_taken = checkpoint.step if checkpoint else 0
    last_saved = time.monotonic()
    check_every = 1 if context.device == "cpu" else GPU_STEPS_BETWEEN_CHECKS

    context.progress("training", steps_taken, steps)
    with tensor_cores(), deferred_signals() as received_signals:
        for step in range(steps_taken + 1, steps + 1):
            loss = next_loss()
            scaler.scale(loss).backward()
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad()

            is_check_due = step % check_every == 0 or step == steps
            if not is_check_due and not received_signals:
                continue
            if not loss.isfinite():
                raise FloatingPointError(
                    f"Training diverged: the loss is {loss.item()} at step {step}. "
                    "Try a lower learning rate."
                )
            context.progress("training", step, steps)

            # This is read once, so that a signal cannot arrive between saving and stopping.
            is_interrupted = bool(received_signals)
            is_save_due = time.monotonic() - last_saved > SECONDS_BETWEEN_CHECKPOINTS
            if checkpoint and (is_interrupted or is_save_due):
                checkpoint.save(step, scaler.state_dict())
                last_saved = time.monotonic()
            if is_interrupted:
                break
