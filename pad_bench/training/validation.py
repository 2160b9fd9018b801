"""Measures a training on the dev set at intervals, to keep its best step or to stop it early."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pad_bench.api import Frames, Pixels, Scores, UserError
from pad_bench.metrics.curves import eer
from pad_bench.training.live_state import GlobalGenerators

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
    ) -> None:
        """`measure` returns errors on the dev set by name, of which lower is better.

        The first error decides, and any others break ties. `every` is in steps. `patience` is the
        number of validations in a row that may bring no lower error before the training stops.
        """
        self._measure, self._network = measure, network
        self.every, self._keep_best, self._patience = every, keep_best, patience
        self._best_errors: dict[str, float] = {}
        self._best_step = 0
        self._best_weights: dict[str, Tensor] = {}
        self._validations_without_gain = 0

    @property
    def is_out_of_patience(self) -> bool:
        return self._patience is not None and self._validations_without_gain >= self._patience

    def run(self, step: int, device: str) -> dict[str, float]:
        """Measure the network after `step` steps, and return its errors."""
        with _leaving_the_training_unchanged(self._network, device):
            measured = self._measure()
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
                weights = self._network.state_dict()
                self._best_weights = {key: _copy_on_cpu(value) for key, value in weights.items()}
        return errors

    def finish(self, last_step: int, steps: int, prefix: str) -> tuple[int, str]:
        """Give the network the weights to keep. Return their step, and the rule that chose it.

        The rule names the deciding error as the logs do, with the `prefix` of its stage.
        """
        name, error = next(iter(self._best_errors.items()))
        name = prefix + name
        if self._keep_best:
            self._network.load_state_dict(self._best_weights)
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
            "weights": self._best_weights,
            "validations without gain": self._validations_without_gain,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._best_errors, self._best_step = state["errors"], state["step"]
        self._best_weights = state["weights"]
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


def _copy_on_cpu(value: Any) -> Any:
    """Copy an entry of a module's state dict, which is a tensor unless it is extra state."""
    return value.to("cpu", copy=True) if isinstance(value, Tensor) else deepcopy(value)


@contextmanager
def _leaving_the_training_unchanged(network: nn.Module, device: str) -> Iterator[None]:
    """Evaluate without gradients, and then restore each layer's mode and the global generators."""
    modes = {module: module.training for module in network.modules()}
    generators = GlobalGenerators(device)
    generator_states = generators.state_dict()
    network.eval()
    with torch.no_grad():
        yield
    generators.load_state_dict(generator_states)
    network.train(modes[network])  # some modules free their caches in `train`
    for module, was_training in modes.items():
        module.training = was_training
