"""Stores nested dicts and lists of tensors, arrays and numbers in one file, without pickle.

The file is in the safetensors format. Its metadata holds the nesting as JSON, and a checksum.
"""

import json
import zlib
from collections import Counter, deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor


class DamagedState(Exception):
    """A state file has been cut short or changed."""


class PackedState:
    """A nested value in the form in which it is stored: its JSON tree, and the tensors in it."""

    def __init__(self, tree: Any, tensors: dict[str, Tensor]) -> None:
        self._tree, self._tensors = tree, tensors

    @classmethod
    def of(cls, value: object, name: str) -> "PackedState":
        """Pack a value, without copying its tensors. `name` is what an error calls the value."""
        packed = cls(None, {})
        packed._tree = packed._pack(value, name)
        return packed

    @classmethod
    def read(cls, file: Path) -> "PackedState":
        try:
            with safe_open(file, "pt") as opened:
                metadata, keys = opened.metadata() or {}, opened.keys()
                tensors = {key: opened.get_tensor(key).clone() for key in keys}
        except SafetensorError as error:
            raise DamagedState(f"{file.name} cannot be read") from error
        if metadata.get("checksum") != _checksum(metadata.get("tree", ""), tensors):
            raise DamagedState(f"{file.name} has been changed")
        return cls(json.loads(metadata["tree"]), tensors)

    def write(self, file: Path) -> None:
        # The tensors are copied, because safetensors refuses tied weights, which share memory.
        tensors = {
            key: tensor.detach().to_dense().to("cpu", copy=True).contiguous()
            for key, tensor in self._tensors.items()
        }
        tree = json.dumps(self._tree)
        save_file(tensors, file, {"tree": tree, "checksum": _checksum(tree, tensors)})

    def unpack(self, device: str) -> Any:
        """Return the value. The tensors that were on a GPU go to `device`."""
        return self._unpack(self._tree, device)

    def _pack(self, value: object, path: str) -> Any:
        """Return a JSON value as it is, and any other as a list that starts with its kind."""
        if isinstance(value, Tensor):
            kind = "sparse tensor" if value.is_sparse else "tensor"
            return [kind, self._add(value), value.device.type != "cpu"]
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            kind = "array" if isinstance(value, np.ndarray) else "numpy scalar"
            raw_bytes = torch.from_numpy(np.frombuffer(value.tobytes(), np.uint8).copy())
            return [kind, self._add(raw_bytes), value.dtype.str, value.shape]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, torch.dtype):
            return ["dtype", str(value).removeprefix("torch.")]
        if isinstance(value, Mapping):
            pairs = [
                [self._pack(key, f"a key of {path}"), self._pack(item, f"{path}[{key!r}]")]
                for key, item in value.items()
            ]
            return ["counter" if isinstance(value, Counter) else "dict", pairs]
        if isinstance(value, list | tuple | deque):
            items = [self._pack(item, f"{path}[{index}]") for index, item in enumerate(value)]
            if isinstance(value, deque):
                return ["deque", items, value.maxlen]
            return ["list" if isinstance(value, list) else "tuple", items]
        raise TypeError(
            f"{path} is of the type {type(value).__name__}, which cannot be stored. Use numbers, "
            "text, arrays or tensors, or lists and dicts of these"
        )

    def _add(self, tensor: Tensor) -> str:
        key = str(len(self._tensors))
        self._tensors[key] = tensor
        return key

    def _unpack(self, node: Any, device: str) -> Any:
        match node:
            case ["tensor" | "sparse tensor" as kind, key, was_on_gpu]:
                tensor = self._tensors[key].detach().to(device if was_on_gpu else "cpu")
                return tensor if kind == "tensor" else tensor.to_sparse()
            case ["array" | "numpy scalar" as kind, key, dtype, shape]:
                array = np.frombuffer(self._tensors[key].numpy(), dtype).reshape(shape)
                return array if kind == "array" else array[()]
            case ["dtype", name]:
                return getattr(torch, name)
            case ["dict" | "counter" as kind, pairs]:
                items = {self._unpack(k, device): self._unpack(v, device) for k, v in pairs}
                return items if kind == "dict" else Counter(items)
            case ["list" | "tuple" as kind, nodes]:
                values = [self._unpack(item, device) for item in nodes]
                return values if kind == "list" else tuple(values)
            case ["deque", nodes, max_length]:
                return deque((self._unpack(item, device) for item in nodes), max_length)
        return node


def _checksum(tree: str, tensors: Mapping[str, Tensor]) -> str:
    """Return a CRC-32 of the tree and of the tensors' names and bytes."""
    checksum = zlib.crc32(json.dumps([tree, sorted(tensors)]).encode())
    for key in sorted(tensors):
        raw_bytes = tensors[key].reshape(-1).view(torch.uint8).numpy().data
        checksum = zlib.crc32(raw_bytes, checksum)
    return str(checksum)
