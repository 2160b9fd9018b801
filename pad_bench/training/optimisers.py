"""Steps one or several optimisers, with their schedules, gradient clipping and loss scaling."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from pad_bench.training.device import precision
from pad_bench.training.live_state import restore, state_of

OneOrMoreOptimisers: TypeAlias = Optimizer | Mapping[str, Optimizer] | Sequence[Optimizer]


class _LossScaler(torch.amp.GradScaler):
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if state_dict:  # it is empty if the training began on a device that needs no scaling
            super().load_state_dict(state_dict)


class Optimisers:
    """A training's optimisers, by name.

    In float16, small gradients survive only if the loss is scaled up before the backward pass.
    `update`, `backward` and `step` do that, so use them in place of torch's own methods. Each of
    them acts on the optimisers that it is given the names of, or else on all.
    """

    def __init__(
        self,
        optimisers: OneOrMoreOptimisers,
        device: str,
        *,
        make_schedule: Callable[[Optimizer], LRScheduler | None] | None = None,
        max_gradient_norm: float | None = None,
    ) -> None:
        """The optimisers of a list are called `0`, `1` and so on.

        `make_schedule` is called for each optimiser, and `max_gradient_norm` applies to each.
        """
        if isinstance(optimisers, Mapping):
            self._optimisers = dict(optimisers)
        elif isinstance(optimisers, Sequence):
            self._optimisers = {str(index): each for index, each in enumerate(optimisers)}
        else:
            self._optimisers = {"0": optimisers}
        self._schedules: dict[str, LRScheduler] = {}
        for name, optimiser in self._optimisers.items():
            if make_schedule and (schedule := make_schedule(optimiser)):
                self._schedules[name] = schedule
        self._max_gradient_norm = max_gradient_norm
        self.scaler = _LossScaler(
            torch.device(device).type, enabled=precision(device) == torch.float16
        )
        self._stepped: set[str] = set()
        """The optimisers that have stepped since the loss scale was last updated."""
        self.around_backward: Callable[[], AbstractContextManager[object]] = nullcontext
        """Returns a context manager that each backward pass runs in."""

    def __getitem__(self, name: str) -> Optimizer:
        if name not in self._optimisers:
            raise KeyError(f"No optimiser is called {name!r}, only {list(self._optimisers)}")
        return self._optimisers[name]

    @property
    def param_groups(self) -> list[dict[str, Any]]:
        """The parameter groups of all optimisers, under the name that torch gives them."""
        return [group for each in self._optimisers.values() for group in each.param_groups]

    def parameters(self, *names: str) -> list[Tensor]:
        """Return the trainable parameters of these optimisers."""
        groups = [group for name in names or self._optimisers for group in self[name].param_groups]
        return [each for group in groups for each in group["params"] if each.requires_grad]

    def update(self, loss: Tensor, *names: str) -> None:
        """Take one step down this loss. The other optimisers' parameters get no gradient."""
        self.backward(loss, *names)
        self.step(*names)

    def backward(self, loss: Tensor, *names: str, retain_graph: bool = False) -> None:
        """Add the loss's gradients to `grad`. In float16 they stay scaled up until `step`."""
        if self._stepped.intersection(names or self._optimisers):
            self._update_scale()  # which the scaler needs between two steps of one optimiser
        inputs = self.parameters(*names) if names else None
        with self.around_backward():
            self.scaler.scale(loss).backward(retain_graph=retain_graph, inputs=inputs)

    def step(self, *names: str) -> None:
        """Clip the gradients, change the parameters, and clear the gradients."""
        stepping = self.parameters(*names)
        if len(set(stepping)) < len(stepping):  # each would apply the sum of their gradients
            raise ValueError(
                "Two optimisers share a parameter, so they cannot step together. Give each "
                "parameter to one optimiser, or `update` them one after the other"
            )
        for name in names or self._optimisers:
            parameters = [each for each in self.parameters(name) if each.grad is not None]
            if not parameters:
                continue
            if self._max_gradient_norm is not None:
                self.scaler.unscale_(self[name])
                nn.utils.clip_grad_norm_(parameters, self._max_gradient_norm)
            self.scaler.step(self[name])
            self._stepped.add(name)
        self.zero_grad(*names)

    def zero_grad(self, *names: str) -> None:
        for name in names or self._optimisers:
            self[name].zero_grad()

    def end_training_step(self) -> None:
        """Advance the schedules. The loop calls this once for each step of the training."""
        self._update_scale()
        for schedule in self._schedules.values():
            if not isinstance(schedule, ReduceLROnPlateau):
                schedule.step()

    @property
    def plateau_schedules(self) -> list[ReduceLROnPlateau]:
        """The schedules that follow the dev error, and so advance at each validation instead."""
        return [each for each in self._schedules.values() if isinstance(each, ReduceLROnPlateau)]

    def scheduled_learning_rates(self) -> dict[str, float]:
        """Return the first rate of each optimiser that has a schedule, under a name for logs."""
        rates = {}
        for name in self._schedules:
            label = "learning_rate" if len(self._optimisers) == 1 else f"learning_rate_{name}"
            rates[label] = float(self[name].param_groups[0]["lr"])
        return rates

    def state_dict(self) -> dict[str, Any]:
        return dict(state_of(self._holders()))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        restore(self._holders(), state)

    def _holders(self) -> dict[str, object]:
        return {"optimisers": self._optimisers, "schedules": self._schedules, "scaler": self.scaler}

    def _update_scale(self) -> None:
        if self._stepped:
            self.scaler.update()
            self._stepped.clear()
