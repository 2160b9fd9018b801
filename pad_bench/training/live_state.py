"""Reads the state of the objects that a training changes, and puts a stored state back in them."""

import random
from collections import deque
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pad_bench.training.state_file import PackedState


def state_of(holder: Any) -> Any:
    """Return the state of a module, an optimiser, a generator or a collection, as plain data."""
    if hasattr(holder, "state_dict"):
        return holder.state_dict()
    if isinstance(holder, torch.Generator):
        return holder.get_state()
    if isinstance(holder, np.random.Generator):
        return holder.bit_generator.state
    if isinstance(holder, np.random.RandomState):
        return holder.get_state(legacy=False)
    if isinstance(holder, random.Random):
        return holder.getstate()
    if isinstance(holder, dict):
        return {key: state_of(item) for key, item in holder.items()}
    if isinstance(holder, list):
        return [state_of(item) for item in holder]
    if isinstance(holder, deque):
        return deque(map(state_of, holder), holder.maxlen)
    if isinstance(holder, tuple):
        return tuple(state_of(item) for item in holder)
    return holder


def snapshot(holder: Any, device: str) -> Any:
    """Return a copy of the holder's state, which later steps do not change."""
    return deepcopy(PackedState.of(state_of(holder), "the state").unpack(device))


def restore(holder: Any, state: Any) -> Any:
    """Put a state back into its holder, and return the holder.

    A holder that cannot take the state, such as a number in a dict, is replaced by the state.
    """
    if hasattr(holder, "load_state_dict"):
        holder.load_state_dict(state)
    elif isinstance(holder, torch.Generator | np.random.RandomState):
        holder.set_state(state)
    elif isinstance(holder, np.random.Generator):
        holder.bit_generator.state = state
    elif isinstance(holder, random.Random):
        holder.setstate(state)
    elif isinstance(holder, Tensor) and _is_alike(holder, state):
        holder.detach().copy_(state)
    elif isinstance(holder, np.ndarray) and _is_alike(holder, state):
        holder[...] = state
    elif isinstance(holder, dict) and isinstance(state, dict):
        by_key = {key: restore(holder.get(key), item) for key, item in state.items()}
        holder.clear()
        for key, item in by_key.items():
            holder[key] = item
    elif isinstance(holder, list | deque) and isinstance(state, list | deque):
        items = _restored_items(list(holder), list(state))
        holder.clear()
        holder.extend(items)
    elif isinstance(holder, tuple) and isinstance(state, tuple):
        return tuple(_restored_items(list(holder), list(state)))
    else:
        return state
    return holder


def _restored_items(holders: list[Any], states: list[Any]) -> list[Any]:
    """Restore the items of a list by their position. The list may have grown or shrunk since."""
    return [
        restore(holders[index], state) if index < len(holders) else state
        for index, state in enumerate(states)
    ]


def _is_alike(holder: Any, state: Any) -> bool:
    """Return whether an array or a tensor has the stored one's type and shape."""
    has_same_type = holder.dtype == getattr(state, "dtype", None)
    return bool(has_same_type and holder.shape == state.shape)


class LayerModes:
    """What a network's state dict lacks: which layers are in training mode, and what is frozen."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network

    def state_dict(self) -> dict[str, dict[str, bool]]:
        network = self._network
        return {
            "training": {name: layer.training for name, layer in network.named_modules()},
            "trainable": {name: each.requires_grad for name, each in network.named_parameters()},
        }

    def load_state_dict(self, state: dict[str, dict[str, bool]]) -> None:
        self._network.train(state["training"][""])  # some modules free their caches in `train`
        for name, layer in self._network.named_modules():
            layer.training = state["training"].get(name, layer.training)
        for name, parameter in self._network.named_parameters():
            parameter.requires_grad = state["trainable"].get(name, parameter.requires_grad)


def seed_global_generators(seed: int) -> None:
    torch.manual_seed(seed)
    np.random.seed(seed)
    random.seed(seed)


class GlobalGenerators:
    """The random generators that torch, numpy and Python use when they are given none."""

    def __init__(self, device: str) -> None:
        self._torch_generators = [torch.default_generator]
        if device == "mps":
            self._torch_generators.append(torch.mps._get_default_mps_generator())
        elif device != "cpu":
            torch.cuda.init()
            self._torch_generators.append(
                torch.cuda.default_generators[torch.device(device).index or 0]
            )

    def state_dict(self) -> dict[str, Any]:
        return {
            "torch": state_of(self._torch_generators),
            "numpy": np.random.get_state(legacy=False),
            "python": random.getstate(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        restore(self._torch_generators, state["torch"])
        np.random.set_state(state["numpy"])
        random.setstate(state["python"])
