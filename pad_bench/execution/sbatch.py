"""Works out what to ask Slurm for, and the environment to ask it in."""

import math
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pydantic import BaseModel

from pad_bench.api import UserError
from pad_bench.console import note

DEFAULT_MINUTES = 240
UNLIMITED = 0
MIN_NODE_MEGABYTES = 1000
"""A cluster that does not share out memory reports about 1 MB for each node."""
GPU_OPTIONS = ("gpus", "gpus_per_node", "gpus_per_task", "gpus_per_socket", "tres_per_task")
CPU_OPTIONS = ("cpus_per_task", "cpus_per_gpu")
MEMORY_OPTIONS = ("mem", "mem_per_cpu", "mem_per_gpu")
CLUSTER_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")
"""These say which cluster to talk to, and describe no job."""


class Resources(NamedTuple):
    cpus: int
    megabytes: int


GPU_JOB = Resources(cpus=8, megabytes=32_000)
CPU_JOB = Resources(cpus=4, megabytes=16_000)


class SlurmOptions(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    """The values of `--partition`, `--time`, `--gpus` and `--sbatch`."""

    partition: str | None = None
    time: str | None = None
    gpus: str | None = None
    sbatch: dict[str, str] = {}

    @property
    def own_settings(self) -> dict[str, str]:
        """The values of `--sbatch`, under the names that submitit has for them."""
        return {name.lstrip("-").replace("-", "_"): value for name, value in self.sbatch.items()}

    def has_any(self, names: tuple[str, ...]) -> bool:
        """Return whether the user has set one of these, with `--sbatch` or as `SBATCH_NAME`."""
        in_environment = {"mem": "MEM_PER_NODE"}
        return any(
            name in self.own_settings
            or os.environ.get(f"SBATCH_{in_environment.get(name, name.upper())}")
            for name in names
        )

    @property
    def has_own_gpu_request(self) -> bool:
        gres = self.own_settings.get("gres") or os.environ.get("SBATCH_GRES", "")
        return "gpu" in gres or self.has_any(GPU_OPTIONS)


def sbatch_settings(options: SlurmOptions, *, uses_gpu: bool) -> dict[str, str | bool]:
    """Return the user's own settings, and a default for each resource that they leave open."""
    settings = options.own_settings
    if not uses_gpu:
        settings = {name: value for name, value in settings.items() if "gpu" not in name}
        gres = [each for each in settings.pop("gres", "").split(",") if each and "gpu" not in each]
        settings |= {"gres": ",".join(gres)} if gres else {}
        options = options.model_copy(update={"sbatch": settings})
    elif not options.has_own_gpu_request:
        requests = [settings.get("gres"), f"gpu:{options.gpus or 1}"]
        settings["gres"] = ",".join(filter(None, requests))

    wanted = GPU_JOB if uses_gpu else CPU_JOB
    node = _largest_node(options.partition or settings.get("partition")) or wanted
    if not options.has_any(CPU_OPTIONS):
        settings["cpus_per_task"] = str(min(wanted.cpus, node.cpus))
    if not options.has_any(MEMORY_OPTIONS) and node.megabytes >= MIN_NODE_MEGABYTES:
        settings["mem"] = f"{min(wanted.megabytes, node.megabytes)}M"
    # An option without a value is a flag.
    return {"requeue": True} | {name: value or True for name, value in settings.items()}


def _largest_node(partition: str | None) -> Resources | None:
    """Return the largest node of a partition, or of the default one. None if that is unknown."""
    command = ["sinfo", "--all", "--noheader", "--exact", "--format=%P %c %m"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
    wanted = (partition or os.environ.get("SBATCH_PARTITION", "")).split(",")
    nodes = [
        Resources(int(cpus), int(megabytes))
        for name, is_default, cpus, megabytes in re.findall(r"(\S+?)(\*?) (\d+)\+? (\d+)", listing)
        if name in wanted or (is_default and wanted == [""])
    ]
    return max(nodes, default=None)


def parse_minutes(limit: str | None) -> int:
    """Parse a time limit as sbatch does, which rounds it up to whole minutes."""
    text = (limit or str(DEFAULT_MINUTES)).strip()
    if text.lower() in ("unlimited", "infinite"):
        return UNLIMITED
    if match := re.fullmatch(r"(\d+)-(\d+)(?::(\d+))?(?::(\d+))?", text):
        days, hours, minutes, seconds = map(int, match.groups("0"))
    elif match := re.fullmatch(r"(\d+):(\d+):(\d+)", text):
        days, (hours, minutes, seconds) = 0, map(int, match.groups())
    elif match := re.fullmatch(r"(\d+)(?::(\d+))?", text):
        days, hours, (minutes, seconds) = 0, 0, map(int, match.groups("0"))
        if match[2]:
            note(f"Slurm reads --time {text} as minutes and seconds. For hours, write {text}:00.")
    else:
        raise UserError(
            f"--time {text} is not minutes, HOURS:MINUTES:SECONDS or DAYS-HOURS:MINUTES."
        )
    return (24 * days + hours) * 60 + minutes + math.ceil(seconds / 60)


@contextmanager
def outside_any_job() -> Iterator[None]:
    """Hide the variables of an interactive job that this command may run in.

    sbatch would pass them on, and `srun` would then take the interactive job's tasks, memory and
    core binding for those of the new job.
    """
    names = []
    if "SLURM_JOB_ID" in os.environ:
        names = [name for name in os.environ if name.startswith(("SLURM", "SRUN_", "SUBMITIT_"))]
        names += os.environ.keys() & {"CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}
    hidden = {name: os.environ.pop(name) for name in names if name not in CLUSTER_VARIABLES}
    try:
        yield
    finally:
        os.environ.update(hidden)
