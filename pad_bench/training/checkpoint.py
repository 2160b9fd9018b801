"""Stores a training's whole state in one file, so that it resumes as if it had never stopped."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from numbers import Number
from typing import Any

from safetensors import SafetensorError
from torch import nn

from pad_bench.api import Context
from pad_bench.storage import (
    atomically,
    cache_error,
    digest,
    remove_partials,
    slug,
    writing_to_cache,
)
from pad_bench.training.live_state import GlobalGenerators, LayerModes, restore, state_of
from pad_bench.training.state_file import DamagedState, PackedState

DEFAULT_NAME = "training"


class Checkpoint:
    """The saved state of one training, or of one stage of it.

    If the job has saved this checkpoint before, creating the object restores in place the network,
    the optimiser with its learning rates, the `generators`, and each further keyword argument. The
    global generators of torch, numpy and Python are always included.

    Each checkpoint of a `fit` has its own file. Those without a `name` are told apart by the order
    in which they are created, and are called `training`, `training 2` and so on.
    """

    def __init__(
        self,
        context: Context,
        network: nn.Module | None = None,
        optimiser: object = None,
        generators: Sequence[object] = (),
        *,
        name: str | None = None,
        **state: object,
    ) -> None:
        self._stages = context.stages
        self.name = self._take_name(name)
        self._file = context.checkpoints / f"{slug(self.name)}-{digest(self.name)[:8]}.safetensors"
        self._holders: dict[str, object] = {}
        self._stored: dict[str, Any] = {}
        """The parts of the stored state that have not been restored yet, by name."""
        self.step = 0
        """The number of steps that the restored training had taken, or 0 for a new training."""
        if self._file.exists():
            with suppress(DamagedState):  # the training then starts again
                self.step, self._stored = PackedState.read(self._file).unpack(context.device)

        usual = {"network": network, "optimiser": optimiser, "generators": list(generators)}
        for key, holder in usual.items():
            if holder is not None:
                self.include(key, holder)
        if network is not None:
            self.include("layer modes", LayerModes(network))
        for key, holder in state.items():
            self.include(key, holder)
        self.include("global generators", GlobalGenerators(context.device))
        groups = getattr(optimiser, "param_groups", []) if self.step else []
        self._restored_rates = [(group, group["lr"]) for group in groups if "lr" in group]

    def include(self, name: str, holder: object) -> None:
        """Save an object's state from now on, and restore it now if it was saved before."""
        if holder is None or isinstance(holder, Number | str):
            raise TypeError(
                f"A checkpoint cannot restore {name}={holder!r} in place. Keep it in a dict"
            )
        PackedState.of(state_of(holder), name)  # what cannot be stored fails now, not after hours
        self._holders[name] = holder
        if name in self._stored:
            is_in_place = restore(holder, self._stored.pop(name)) is holder
            if not is_in_place and not isinstance(holder, tuple):
                raise ValueError(f"The saved {name} has another shape or type. Keep it in a dict")

    def save(self, step: int) -> None:
        """Store the state after `step` steps."""
        packed = PackedState.of([step, state_of(self._holders)], "checkpoint")
        remove_partials(self._file)
        try:
            with writing_to_cache(), atomically(self._file, durable=True) as temporary_file:
                packed.write(temporary_file)
        except SafetensorError as error:
            raise cache_error(str(error)) from error

    def reapply_learning_rates(self) -> None:
        """Undo any change to the restored rates, such as by a scheduler that was created later."""
        for group, rate in self._restored_rates:
            group["lr"] = rate
        self._restored_rates = []

    def release_name(self) -> None:
        """Let another attempt at this training, in the same `fit`, resume from this checkpoint."""
        self._stages.pop(self.name, None)

    def _take_name(self, name: str | None) -> str:
        if name is None:
            numbered = (DEFAULT_NAME if n == 1 else f"{DEFAULT_NAME} {n}" for n in count(1))
            name = next(free for free in numbered if free not in self._stages)
        if name in self._stages:
            raise ValueError(f"Two checkpoints are called {name!r}. Give each stage its own name")
        self._stages[name] = 0
        return name
