"""Names the CPU and lists the devices for a run. It imports torch only to look for a GPU."""

import os
import platform

from pad_bench.api import UserError


def cpu_name() -> str:
    """Return a description of this machine's CPU, such as `x86_64 CPU, 8 cores`."""
    return f"{platform.machine()} CPU, {os.cpu_count()} cores"


def pick_devices(names: str) -> list[str]:
    """Return one device for each worker.

    `names` is the value of `--device`: a comma-separated list of devices, or `all` for every GPU.
    On a machine without a GPU, `all` gives the CPU.
    """
    requested = [name.strip() for name in names.lower().split(",")]
    if set(requested) == {"cpu"}:
        return requested
    import torch  # takes seconds

    from pad_bench.training.device import pick_device

    if requested == ["all"]:
        gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
        return gpus or ["cpu"]
    devices = [pick_device(name) for name in requested]
    if "cpu" in devices and set(devices) != {"cpu"}:
        raise UserError("A run is either on CPUs or on GPUs, as their scores differ. Choose one.")
    return devices
