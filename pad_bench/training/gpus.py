"""Chooses among the GPUs, and checks that torch can compute on them before any work starts."""

import torch

from pad_bench.api import UserError
from pad_bench.console import note
from pad_bench.training.hardware import is_out_of_memory

IDLE_SHARE = 0.9
"""A GPU with this share of its memory free counts as idle."""
CUDA_12_INSTALL = (
    "pip install --force-reinstall torch torchvision "
    "--index-url https://download.pytorch.org/whl/cu126"
)
MPS_NOTE = "padbench has never been tried on Apple's MPS. Compare a result with the CPU's."


def usable_devices(name: str) -> list[str]:
    """Return the devices that one name of `--device` stands for. Only `all` gives several."""
    if name == "mps":
        if not torch.backends.mps.is_available():
            raise UserError("The device 'mps' is not present. Use --device auto.")
        note(MPS_NOTE)
        return [name]
    count = torch.cuda.device_count()
    if name in ("auto", "all") and not count:
        return ["cpu"]
    if name == "auto":
        return [_gpu_with_free_memory(count)]
    indices = range(count) if name == "all" else [int(name.partition(":")[2] or 0)]
    if max(indices) >= count:
        raise UserError(
            f"The device {name!r} is not present: torch {torch.__version__} sees {count} CUDA "
            "devices. Use --device auto."
        )
    for index in indices:
        _free_and_total_bytes(index)
    return [f"cuda:{index}" for index in indices]


def _gpu_with_free_memory(count: int) -> str:
    """Return the first idle GPU, or else the one with the most free memory."""
    free_bytes, failures = {}, []
    for index in range(count):
        try:
            free, total = _free_and_total_bytes(index)
        except UserError as error:
            failures.append(error)
            continue
        if free >= IDLE_SHARE * total:
            return f"cuda:{index}"
        free_bytes[f"cuda:{index}"] = free
    if not free_bytes:
        raise failures[0]
    return max(free_bytes, key=free_bytes.__getitem__)


def _free_and_total_bytes(index: int) -> tuple[int, int]:
    """Compute on a GPU, and return its memory. torch also counts GPUs that it cannot use."""
    try:
        ones = torch.ones(8, 8, device=f"cuda:{index}")
        (ones @ ones).sum().item()
        return torch.cuda.mem_get_info(index)
    except Exception as error:  # torch has several types for a failed start of CUDA
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise UserError(
            f"torch {torch.__version__} cannot compute on cuda:{index}: {cause}. {_remedy(error)} "
            "To run without a GPU, use --device cpu."
        ) from error


def _remedy(error: Exception) -> str:
    text = str(error).lower()
    if "no kernel image" in text or "arch_mismatch" in text:
        return (
            "This build has no code for that GPU. For one as old as a V100, install the CUDA 12 "
            f"build: `{CUDA_12_INSTALL}`."
        )
    if "driver" in text:
        return (
            f"This build is for CUDA {torch.version.cuda}. CUDA 13 needs NVIDIA's driver 580 or "
            f"later. With 525 or later, install the CUDA 12 build: `{CUDA_12_INSTALL}`."
        )
    if is_out_of_memory(error) or "busy" in text:
        return "Another program is using that GPU. Wait for it, or name another with --device."
    return "Check that `nvidia-smi` lists it."
