"""Builds the optimiser and the learning rate schedule that `TrainingOptions` describe."""

import math
from collections.abc import Callable

import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, LRScheduler

from pad_bench.api import unknown_name_error
from pad_bench.training.loop import adamw
from pad_bench.training.options import TrainingOptions

ADAMW_BETAS = (0.9, 0.95)
SGD_MOMENTUM = 0.9


def optimiser_for(module: nn.Module, options: TrainingOptions) -> Optimizer:
    """Return the optimiser that the options name. The module must already be on its device."""
    rate, decay = options.learning_rate, options.weight_decay
    if options.optimiser == "sgd":
        return torch.optim.SGD(module.parameters(), rate, SGD_MOMENTUM, weight_decay=decay)
    if options.optimiser == "adam":
        return torch.optim.Adam(module.parameters(), rate, weight_decay=decay, fused=True)
    if options.optimiser == "adamw":
        return adamw(module, rate, decay, ADAMW_BETAS)
    # A subclass that declares the option again may let other values through.
    raise unknown_name_error("optimiser", options.optimiser, ["adamw", "adam", "sgd"])


def schedule_for(
    optimiser: Optimizer, options: TrainingOptions, own_factor: Callable[[int], float] | None = None
) -> LRScheduler | None:
    """Return the schedule that the options name, or None if the learning rate is constant.

    `own_factor` is a method's own schedule: from the steps taken, it gives a further factor.
    """
    is_constant = options.learning_rate_schedule == "constant" and not options.learning_rate_warmup
    if is_constant and own_factor is None:
        return None

    def factor(steps_taken: int) -> float:
        from_options = _learning_rate_factor(options, steps_taken)
        return from_options * own_factor(steps_taken) if own_factor else from_options

    return LambdaLR(optimiser, factor)


def _learning_rate_factor(options: TrainingOptions, steps_taken: int) -> float:
    warmup_steps = int(options.learning_rate_warmup * options.steps)
    if steps_taken < warmup_steps:
        return (steps_taken + 1) / (warmup_steps + 1)
    progress = (steps_taken - warmup_steps) / (options.steps - warmup_steps)
    if options.learning_rate_schedule == "cosine":
        return (1 + math.cos(math.pi * progress)) / 2
    if options.learning_rate_schedule == "linear":
        return 1 - progress
    if options.learning_rate_schedule == "constant":
        return 1
    schedules = ["constant", "cosine", "linear"]
    raise unknown_name_error("schedule", options.learning_rate_schedule, schedules)
