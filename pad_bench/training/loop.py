"""The training loop, with progress, logs, validation and checkpoints, and an AdamW for it."""

import math
import time
from collections.abc import Callable, Mapping
from typing import TypeAlias

import torch
from torch import Tensor, nn

from pad_bench.api import Context
from pad_bench.training.checkpoint import DEFAULT_NAME, Checkpoint
from pad_bench.training.device import full_float32, tensor_cores
from pad_bench.training.optimisers import OneOrMoreOptimisers, Optimisers
from pad_bench.training.signals import deferred_signals
from pad_bench.training.validation import Validation

Loss: TypeAlias = Tensor | Mapping[str, Tensor]
"""A loss, or its terms by name. The terms are added up, unless one of them is called `loss`."""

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


def loss_terms(loss: Loss) -> dict[str, Tensor]:
    """Return the total under the name `loss`, followed by any terms."""
    if isinstance(loss, Tensor):
        return {"loss": loss}
    if not isinstance(loss, Mapping) or not loss:
        raise TypeError(f"A loss must be a tensor or a dict of tensors, not {type(loss).__name__}")
    if "loss" in loss:
        return {"loss": loss["loss"], **loss}
    first, *others = loss.values()
    return {"loss": sum(others, first), **loss}


def train(
    next_loss: Callable[[], Loss],
    optimiser: OneOrMoreOptimisers | Optimisers,
    steps: int,
    context: Context,
    checkpoint: Checkpoint | None = None,
    validation: Validation | None = None,
) -> None:
    """Train until `steps` optimiser steps have been taken in total.

    `next_loss` draws a batch, runs the network on it under `autocast`, and returns the loss.
    If a `checkpoint` is given, training resumes from its step. The checkpoint is then saved at
    regular intervals, at the end, and when SIGINT or SIGTERM interrupts the training.
    """
    if isinstance(optimiser, Optimisers):
        optimisers = optimiser
    else:
        optimisers = Optimisers(optimiser, context.device)
        if checkpoint:
            checkpoint.include("gradient scaler", optimisers.scaler)

    def take_step(steps_taken: int) -> Loss:
        terms = loss_terms(next_loss())
        optimisers.update(terms["loss"])
        return terms

    run_steps(take_step, optimisers, steps, context, checkpoint, validation)


def run_steps(
    take_step: Callable[[int], Loss],
    optimisers: Optimisers,
    steps: int,
    context: Context,
    checkpoint: Checkpoint | None = None,
    validation: Validation | None = None,
) -> None:
    """Like `train`, but `take_step(steps_taken)` updates the parameters, and returns the loss."""
    if optimisers.plateau_schedules and not validation:
        raise ValueError("ReduceLROnPlateau follows the dev error, so set `validate_every`")
    if checkpoint:
        checkpoint.reapply_learning_rates()
        if validation:
            checkpoint.include("validation", validation)
    loop = _Loop(take_step, optimisers, steps, context, checkpoint, validation)
    try:
        loop.run()
    except BaseException:
        if checkpoint:
            checkpoint.release_name()
        raise
    loop.finish()


class _Loop:
    """One call of `run_steps`."""

    def __init__(
        self,
        take_step: Callable[[int], Loss],
        optimisers: Optimisers,
        steps: int,
        context: Context,
        checkpoint: Checkpoint | None,
        validation: Validation | None,
    ) -> None:
        self._take_step, self._optimisers, self._steps = take_step, optimisers, steps
        self._context, self._checkpoint, self._validation = context, checkpoint, validation
        self._name = checkpoint.name if checkpoint else DEFAULT_NAME
        self._log_prefix = "" if self._name == DEFAULT_NAME else f"{self._name}/"
        """Keeps the curves of a training's stages apart."""
        self._step = checkpoint.step if checkpoint else 0
        """The number of steps taken."""
        self._earlier_steps = context.stages.setdefault(self._name, 0)
        """The steps of earlier calls under this name, such as one for each epoch. Logs add them."""
        self._unlogged: dict[int, Mapping[str, Tensor | float]] = {}
        """The values of the latest steps. They stay on the device until the next check."""

    def run(self) -> None:
        context, validation = self._context, self._validation
        last_saved = time.monotonic()
        check_every = 1 if context.device == "cpu" else GPU_STEPS_BETWEEN_CHECKS
        if not validation:  # this comes first, so that a detector's own record can replace it
            stage = "" if self._name == DEFAULT_NAME else f" of {self._name}"
            context.record_kept_step(self._earlier_steps + self._steps, "the last step" + stage)
        self._show_progress()
        with tensor_cores(), deferred_signals() as received_signals:
            while not self._is_finished:
                self._advance()
                is_last = self._step == self._steps
                is_validation_due = validation and (is_last or self._step % validation.every == 0)
                is_check_due = is_last or is_validation_due or self._step % check_every == 0
                if not is_check_due and not received_signals:
                    continue
                self._log_and_check_loss()
                if validation and is_validation_due:
                    self._validate(validation)
                self._show_progress()

                # This is read once, so that a signal cannot arrive between saving and stopping.
                is_interrupted = bool(received_signals)
                is_save_due = time.monotonic() - last_saved > SECONDS_BETWEEN_CHECKPOINTS
                # The finished state is saved too, for a job that resumes in a later stage.
                if self._checkpoint and (is_interrupted or is_save_due or self._is_finished):
                    self._checkpoint.save(self._step)
                    last_saved = time.monotonic()
                if is_interrupted:
                    break

    def finish(self) -> None:
        """Leave the network with the weights to keep, and record the step that validation chose."""
        self._context.stages[self._name] = self._earlier_steps + self._step
        if self._validation and self._step:
            step, rule = self._validation.finish(self._step, self._steps, self._log_prefix)
            self._context.record_kept_step(self._earlier_steps + step, rule)
            self._context.note(f"Kept step {self._earlier_steps + step}: {rule}.")

    @property
    def _is_finished(self) -> bool:
        stops_early = self._validation is not None and self._validation.is_out_of_patience
        return self._step >= self._steps or stops_early

    def _advance(self) -> None:
        learning_rates = self._optimisers.scheduled_learning_rates()
        terms = loss_terms(self._take_step(self._step))
        self._optimisers.end_training_step()
        self._step += 1
        values = {name: torch.as_tensor(term).detach().clone() for name, term in terms.items()}
        self._unlogged[self._step] = {**values, **learning_rates}

    def _log_and_check_loss(self) -> None:
        for step, values in self._unlogged.items():
            self._log(step, values)
        loss = float(self._unlogged[self._step]["loss"])
        self._unlogged.clear()
        if not math.isfinite(loss):
            raise FloatingPointError(
                f"Training diverged: the loss is {loss} at step {self._step}. "
                "Try a lower learning rate."
            )

    def _validate(self, validation: Validation) -> None:
        with full_float32():  # as in any other scoring
            errors = validation.run(self._step, self._context.device)
        self._log(self._step, errors)
        for schedule in self._optimisers.plateau_schedules:
            schedule.step(next(iter(errors.values())))

    def _log(self, step: int, values: Mapping[str, Tensor | float]) -> None:
        named = {self._log_prefix + name: value for name, value in values.items()}
        self._context.log(self._earlier_steps + step, **named)

    def _show_progress(self) -> None:
        total = self._step if self._is_finished else self._steps
        self._context.progress(self._name, self._step, total)
