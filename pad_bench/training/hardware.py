"""Names the CPU and lists the devices for a run. It imports torch only to look for a GPU."""

import os
import platform

from pad_bench.api import UserError


def cpu_name() -> str:
    return f"{platform.machine()} CPU, {os.cpu_count()} cores"


def pick_devices(names: str) -> list[str]:
    """One for each worker: `all` GPUs, or a list with commas."""
    wanted = [name.strip() for name in names.lower().split(",")]
    if set(wanted) == {"cpu"}:
        return wanted
    import torch  # takes seconds

    from pad_bench.training.device import pick_device

    if wanted == ["all"]:
        return [f"cuda:{index}" for index in range(torch.cuda.device_count())] or ["cpu"]
    devices = list(map(pick_device, wanted))
    if "cpu" in devices and set(devices) != {"cpu"}:
        raise UserError("A run is either on CPUs or on GPUs, as their scores differ. Choose one.")
    return devices
