"""A training's whole state in one file, so that it can go on as if it had never stopped."""

import json
import signal
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Generator, Tensor, nn

from pad_bench.api import Context
from pad_bench.storage import atomically, remove_partials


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
        remove_partials(self._file)
        with atomically(self._file, durable=True) as partial:
            save_file(tensors, partial, {"step": str(step), "scaler": json.dumps(scaler)})

    def _restore(self) -> None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with safe_open(self._file, "pt") as file:
            self.step = int(file.metadata()["step"])
            self.scaler = json.loads(file.metadata()["scaler"])
            for key in file.keys():  # noqa: SIM118 (it is no mapping)
                part, _, name = key.partition("/")
                parts[part][name] = file.get_tensor(key).clone()
        self._network.load_state_dict(parts.pop("network"))
        for index, state in parts.pop("generators").items():
            self._generators[int(index)].set_state(state)
        moments = {int(index): state for index, state in parts.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})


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
