"""Finds the devices for a run's workers, and keeps torch out of the command's own process.

torch takes seconds to import, and would hold memory on each GPU that it had looked at. So a child
process asks it: `python -m pad_bench.execution.devices NAME...`.
"""

import os
import platform
import subprocess
import sys
from functools import cached_property
from importlib.metadata import version

from pydantic import BaseModel, ValidationError

from pad_bench.api import UserError
from pad_bench.cache.file_facts import load_facts, store_facts
from pad_bench.execution.process import child_environment
from pad_bench.storage import digest
from pad_bench.training import hardware


class Survey(BaseModel):
    """What torch says of the requested devices."""

    devices: list[str] = []
    problem: str = ""
    """Why they cannot be used, with the remedy."""


class LocalDevices:
    """The devices that `--device` names. They are looked at only when that is needed."""

    def __init__(self, names: str) -> None:
        self._names = hardware.requested_devices(names)

    @cached_property
    def kind(self) -> str:
        """`cpu`, `cuda` or `mps`. A GPU counts even if it cannot run, so that it is reported."""
        if not {"auto", "all"}.issuperset(self._names):
            return hardware.kind_of(self._names[0])
        if not hardware.may_have_gpu():
            return "cpu"
        if load_facts([_gpu_fact_key()]).get(_gpu_fact_key()) == "yes":
            return "cuda"
        return "cpu" if "cpu" in self._survey.devices else "cuda"

    def for_workers(self, *, needs_gpu: bool) -> list[str]:
        """Return a device for each worker. Raises `UserError` if a needed GPU cannot run."""
        if self.kind == "cpu" or not needs_gpu:
            return ["cpu"] * len(self._names)
        if self._survey.problem:
            raise UserError(self._survey.problem)
        if "cpu" in self._survey.devices:
            raise UserError(
                "torch no longer sees a GPU on this machine. Check `nvidia-smi`, or run the "
                "command again to use the CPU."
            )
        return self._survey.devices

    @cached_property
    def _survey(self) -> Survey:
        survey = survey_in_child_process(self._names)
        has_gpu = any(device.startswith("cuda") for device in survey.devices)
        store_facts({_gpu_fact_key(): "yes" if has_gpu else "no"})
        return survey


def survey_in_child_process(names: list[str]) -> Survey:
    command = [sys.executable, "-P", "-m", "pad_bench.execution.devices", *names]
    child = subprocess.run(command, env=os.environ | child_environment(), stdout=subprocess.PIPE)
    try:
        return Survey.model_validate_json(child.stdout.strip().rpartition(b"\n")[2])
    except ValidationError:
        cause = f"torch ended with code {child.returncode} when it was asked for its devices"
        return Survey(problem=f"{cause}. Check its installation, or use --device cpu.")


def survey_here(names: list[str]) -> Survey:
    from pad_bench.training.gpus import usable_devices  # imports torch, which is slow

    try:
        return Survey(devices=[device for name in names for device in usable_devices(name)])
    except UserError as error:
        return Survey(problem=str(error))


def _gpu_fact_key() -> str:
    """Name the fact that a GPU has worked here, so that a finished run repeats without torch."""
    visible = [os.environ.get(f"{maker}_VISIBLE_DEVICES") for maker in ("CUDA", "HIP")]
    return digest(["has a GPU", platform.node(), version("torch"), sys.prefix, visible])


if __name__ == "__main__":
    print(survey_here(sys.argv[1:]).model_dump_json())
