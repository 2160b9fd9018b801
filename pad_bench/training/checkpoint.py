"""A training's whole state in one file, so that it can go on as if it had never stopped."""

import json
import signal
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Generator, Tensor, nn

from pad_bench.api import Context
from pad_bench.storage import atomically, cache_error, remove_partials, writing_to_cache


class Checkpoint:
    """Restores the network, the optimiser and the generators if this job has stored them."""

    def __init__(
        self,
        context: Context,
        network: nn.Module,
        optimiser: torch.optim.Optimizer,
        generators: Sequence[Generator] = (),
    ) -> None:
        self._file = context.checkpoints / "training.safetensors"
        self._network, self._optimiser = network, optimiser
        self._generators = [*generators, torch.default_generator]
        if context.device != "cpu":
            index = torch.device(context.device).index or 0
            self._generators.append(torch.cuda.default_generators[index])
        self.step = 0
        """The steps that were taken before."""
        self.scaler: dict[str, float] = {}
        if self._file.exists():
            self._restore()

    def save(self, step: int, scaler: dict[str, float]) -> None:
        parts = {
            str(index): state for index, state in self._optimiser.state_dict()["state"].items()
        }
        parts["network"] = self._network.state_dict()
        parts["generators"] = {str(i): g.get_state() for i, g in enumerate(self._generators)}
        # Copies, as safetensors refuses tied weights.
        tensors = {
            f"{part}/{name}": tensor.to("cpu", copy=True).contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        metadata = {"step": str(step), "scaler": json.dumps(scaler)}
        metadata["checksum"] = _checksum(tensors, metadata)
        remove_partials(self._file)
        try:
            with writing_to_cache(), atomically(self._file, durable=True) as partial:
                save_file(tensors, partial, metadata)
        except SafetensorError as error:
            raise cache_error(str(error)) from error

    def _restore(self) -> None:
        """A damaged checkpoint is passed over, so that the training starts again."""
        try:
            with safe_open(self._file, "pt") as file:
                metadata, keys = file.metadata() or {}, file.keys()
                tensors = {key: file.get_tensor(key).clone() for key in keys}
        except SafetensorError:
            return
        checksum = metadata.pop("checksum", None)
        if checksum != _checksum(tensors, metadata):
            return
        self.step, self.scaler = int(metadata["step"]), json.loads(metadata["scaler"])
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            parts[part][name] = tensor
        self._network.load_state_dict(parts.pop("network"))
        for index, state in parts.pop("generators").items():
            self._generators[int(index)].set_state(state)
        moments = {int(index): state for index, state in parts.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})


def _checksum(tensors: Mapping[str, Tensor], metadata: Mapping[str, str]) -> str:
    checksum = zlib.crc32(json.dumps([sorted(tensors), metadata], sort_keys=True).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, checksum)
    return str(checksum)


@contextmanager
def held_signals() -> Iterator[list[int]]:
    """Collect SIGINT and SIGTERM in a list, and let the first take effect on leaving."""
    received: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if in_main and signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received[0])
        raise InterruptedError("A signal stopped the training.")
