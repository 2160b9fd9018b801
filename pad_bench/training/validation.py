"""Measures a training on the dev set at intervals, to keep its best step or to stop it early."""

import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import nn

from pad_bench.api import Frames, Pixels, Scores, UserError
from pad_bench.metrics.curves import eer
from pad_bench.training.live_state import GlobalGenerators, LayerModes, restore, snapshot, state_of

DEV_BATCH_SIZE = 128


class Validation:
    """The validations of one training. `loop.train` runs them, and checkpoints their state."""

    def __init__(
        self,
        measure: Callable[[], Mapping[str, float]],
        network: nn.Module,
        every: int,
        *,
        keep_best: bool = True,
        patience: int | None = None,
        state: object = None,
    ) -> None:
        """`measure` returns errors on the dev set by name, of which lower is better.

        The first error decides, and any others break ties. `every` is in steps. `patience` is the
        number of validations in a row that may bring no lower error before the training stops.
        `state` is what else the steps change, and is kept from the same step as the network.
        """
        self._measure, self._network = measure, network
        self._model = {"network": network, "state": state}
        self.every, self._keep_best, self._patience = every, keep_best, patience
        self._best_errors: dict[str, float] = {}
        self._best_step = 0
        self._best_model: Any = None
        self._validations_without_gain = 0

    @property
    def is_out_of_patience(self) -> bool:
        return self._patience is not None and self._validations_without_gain >= self._patience

    def run(self, step: int, device: str) -> dict[str, float]:
        """Measure the network after `step` steps, and return its errors.

        Whatever the measuring changes is undone, so that the training learns nothing from dev.
        """
        model = snapshot(self._model, device)
        surroundings = [LayerModes(self._network), GlobalGenerators(device)]
        surroundings_before = state_of(surroundings)
        self._network.eval()
        with torch.no_grad():
            measured = self._measure()
        restore(self._model, deepcopy(model))
        restore(surroundings, surroundings_before)

        if not isinstance(measured, Mapping) or not measured:
            raise TypeError(f"A validation must return a dict of errors by name, not {measured!r}")
        errors = {name: float(error) for name, error in measured.items()}
        is_first = not self._best_errors
        current, best = _ranking(errors), _ranking(self._best_errors)
        if is_first or current < best:
            self._validations_without_gain = 0
        else:
            self._validations_without_gain += 1
        # A small dev set is often perfect early on. Of equal steps, the later has trained more.
        if is_first or current <= best:
            self._best_errors, self._best_step = errors, step
            if self._keep_best:
                self._best_model = model
        return errors

    def finish(self, last_step: int, steps: int, prefix: str) -> tuple[int, str]:
        """Give the network the weights to keep. Return their step, and the rule that chose it.

        The rule names the deciding error as the logs do, with the `prefix` of its stage.
        """
        name, error = next(iter(self._best_errors.items()))
        name = prefix + name
        if self._keep_best:
            restore(self._model, self._best_model)
            kept_step = self._best_step
            rule = (
                f"the latest step with the lowest {name} ({error:.3g}), "
                f"measured at intervals of {_steps(self.every)}"
            )
        else:
            kept_step, rule = last_step, "the last step"
        if last_step < steps:
            rule += (
                f"; stopped at step {last_step} of {steps}, when {name} had not fallen for "
                f"{_steps(self._validations_without_gain * self.every)}"
            )
        return kept_step, rule

    def state_dict(self) -> dict[str, Any]:
        return {
            "errors": self._best_errors,
            "step": self._best_step,
            "model": self._best_model,
            "validations without gain": self._validations_without_gain,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._best_errors, self._best_step = state["errors"], state["step"]
        self._best_model = state["model"]
        self._validations_without_gain = state["validations without gain"]


def dev_eer(dev: Frames, score: Callable[[Pixels], Scores]) -> float:
    """Return the EER of the dev samples, as a fraction.

    As in the results, a sample's score is the mean of its scored frames, and a sample without any
    counts as rejected.
    """
    if len(np.unique(dev.is_attack)) < 2:
        raise UserError(
            "Validating on the dev EER needs bona fide samples and attacks in the dev set. Use a "
            "protocol whose dev set has both, or set `validate_every` and `patience` to null."
        )
    chunks = np.split(np.arange(len(dev)), range(DEV_BATCH_SIZE, len(dev), DEV_BATCH_SIZE))
    scores = np.concatenate([score(dev.read(chunk)) for chunk in chunks])
    _, first_frames = np.unique(dev.sample, return_index=True)
    is_scored = ~np.isnan(scores)
    sums = np.add.reduceat(np.where(is_scored, scores, 0), first_frames)
    counts = np.add.reduceat(is_scored.astype(int), first_frames)
    rejected = np.finfo(float).max
    means = np.where(counts > 0, sums / np.maximum(counts, 1), rejected)
    is_attack = dev.is_attack[first_frames]
    return eer(means[~is_attack], means[is_attack])


def _steps(count: int) -> str:
    return "1 step" if count == 1 else f"{count} steps"


def _ranking(errors: Mapping[str, float]) -> list[float]:
    """Return the errors as a sort key, in which NaN is the worst."""
    return [math.inf if math.isnan(error) else error for error in errors.values()]
