"""What can be known of this machine's hardware without importing torch."""

import os
import platform
import re
import sys
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.parallel import core_count

DEFAULT_DEVICE_VARIABLE = "PADBENCH_DEVICE"
GPU_DEVICE_FILES = ("/dev/nvidiactl", "/dev/nvmap", "/dev/dxg", "/dev/kfd")
"""The files of NVIDIA's driver on a server, on a Jetson and under WSL, and of AMD's."""
_OUT_OF_MEMORY = re.compile(
    r"out of memory|ALLOC(ATION)?_FAILED|(can't|failed to) allocate memory", re.IGNORECASE
)


def cpu_name() -> str:
    """Return a description of the CPU that this process has, such as `x86_64 CPU, 8 cores`."""
    cores = compute_threads() or core_count()
    return f"{platform.machine()} CPU, {cores} {'core' if cores == 1 else 'cores'}"


def compute_threads() -> int | None:
    """Return how many threads a library should compute with, or None if it has the whole machine.

    Many libraries count the machine's cores, although a job or a container may have far fewer.
    """
    chosen = os.environ.get("OMP_NUM_THREADS", "")
    if chosen.isdecimal() and int(chosen):
        return int(chosen)
    return core_count() if core_count() < (os.cpu_count() or 1) else None


def requested_devices(names: str) -> list[str]:
    """Check the value of `--device`, and return its names. The environment may replace `auto`."""
    if names.strip().lower() == "auto":
        names = os.environ.get(DEFAULT_DEVICE_VARIABLE) or names
    requested = [name.strip() for name in names.lower().split(",")]
    for name in requested:
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name) and requested != ["all"]:
            raise UserError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N, mps.")
    if len(set(map(kind_of, requested))) > 1:
        raise UserError("A run is either on CPUs or on GPUs, as their scores differ. Choose one.")
    return requested


def device_for(name: str, *, uses_gpu: bool) -> str:
    """Return the one device that a detector computes on in this process, given `--device`."""
    requested = requested_devices(name)
    if name.strip().lower() == "all" or "," in name:
        raise UserError(f"This command uses one device, and not {name!r}. Name one.")
    first = "auto" if requested == ["all"] else requested[0]
    if not uses_gpu or first == "cpu" or (first == "auto" and not may_have_gpu()):
        return "cpu"
    from pad_bench.training.gpus import usable_devices  # imports torch, which is slow

    return usable_devices(first)[0]


def kind_of(device: str) -> str:
    """Return `cpu`, `mps` or `cuda`. `auto` and `all` stand for CUDA devices, if there are any."""
    return device if device in ("cpu", "mps") else "cuda"


def may_have_gpu() -> bool:
    """Return False if the machine certainly has no GPU that torch calls `cuda`."""
    if sys.platform == "win32":
        return Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32", "nvcuda.dll").exists()
    return any(Path(file).exists() for file in GPU_DEVICE_FILES)


def is_out_of_memory(error: BaseException) -> bool:
    """Recognise a lack of memory. CUDA, cuBLAS, cuDNN, cuFFT and MPS each have their own words."""
    is_by_type = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
    return is_by_type or bool(_OUT_OF_MEMORY.search(str(error)))
