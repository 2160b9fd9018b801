"""Stores a training's whole state in one file, so that it resumes as if it had never stopped."""

import json
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Generator, Tensor, nn

from pad_bench.api import Context
from pad_bench.storage import atomically, cache_error, remove_partials, writing_to_cache


class Checkpoint:
    """The saved state of one job's network, optimiser and random generators.

    If the job has saved a checkpoint before, creating this object restores all three in place.
    `generators` lists the detector's own generators; torch's global ones are always included.

    In the file, each tensor is named `GROUP/NAME`. The group is `network`, `generators`, or the
    index of the parameter whose optimiser state the tensor holds.
    """

    def __init__(
        self,
        context: Context,
        network: nn.Module,
        optimiser: torch.optim.Optimizer,
        generators: Sequence[Generator] = (),
    ) -> None:
        self._file = context.checkpoints / "training.safetensors"
        self._network = network
        self._optimiser = optimiser
        self._generators = [*generators, torch.default_generator]
        if context.device != "cpu":
            index = torch.device(context.device).index or 0
            self._generators.append(torch.cuda.default_generators[index])
        self.step = 0
        """The number of steps that the restored training had taken, or 0 for a new training."""
        self.scaler: dict[str, float] = {}
        """The restored state of the `GradScaler`. It is empty unless training is in float16."""
        if self._file.exists():
            self._restore()

    def save(self, step: int, scaler: dict[str, float]) -> None:
        """Store the state after `step` steps. `scaler` is the `GradScaler`'s state dict."""
        optimiser_state = self._optimiser.state_dict()["state"]
        groups = {str(index): state for index, state in optimiser_state.items()}
        groups["network"] = self._network.state_dict()
        groups["generators"] = {
            str(index): generator.get_state() for index, generator in enumerate(self._generators)
        }
        # The tensors are copied, because safetensors refuses tied weights, which share memory.
        tensors = {
            f"{group}/{name}": tensor.to("cpu", copy=True).contiguous()
            for group, named_tensors in groups.items()
            for name, tensor in named_tensors.items()
        }
        metadata = {"step": str(step), "scaler": json.dumps(scaler)}
        metadata["checksum"] = _checksum(tensors, metadata)
        remove_partials(self._file)
        try:
            with writing_to_cache(), atomically(self._file, durable=True) as temporary_file:
                save_file(tensors, temporary_file, metadata)
        except SafetensorError as error:
            raise cache_error(str(error)) from error

    def _restore(self) -> None:
        """Load the stored state. A damaged file is ignored, so that the training starts again."""
        try:
            with safe_open(self._file, "pt") as file:
                metadata = file.metadata() or {}
                keys = file.keys()
                tensors = {key: file.get_tensor(key).clone() for key in keys}
        except SafetensorError:
            return
        checksum = metadata.pop("checksum", None)
        if checksum != _checksum(tensors, metadata):
            return

        self.step = int(metadata["step"])
        self.scaler = json.loads(metadata["scaler"])
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            groups[group][name] = tensor
        self._network.load_state_dict(groups.pop("network"))
        for index, state in groups.pop("generators").items():
            self._generators[int(index)].set_state(state)
        optimiser_state = {int(index): state for index, state in groups.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": optimiser_state})


def _checksum(tensors: Mapping[str, Tensor], metadata: Mapping[str, str]) -> str:
    """Return a CRC-32 of the metadata and of the tensors' names and bytes."""
    checksum = zlib.crc32(json.dumps([sorted(tensors), metadata], sort_keys=True).encode())
    for name in sorted(tensors):
        raw_bytes = tensors[name].reshape(-1).view(torch.uint8).numpy().data
        checksum = zlib.crc32(raw_bytes, checksum)
    return str(checksum)
