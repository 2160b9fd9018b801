"""Which device computes, and at what precision."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pad_bench.api import UserError
from pad_bench.training.hardware import cpu_name


def pick_device(name: str) -> str:
    """Resolve `auto`, `cpu`, `cuda` or `cuda:N` to a device that is present."""
    if name == "cpu" or (name == "auto" and not torch.cuda.device_count()):
        return "cpu"
    match = re.fullmatch(r"auto|cuda(?::(\d+))?", name)
    if not match:
        raise UserError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    index = int(match[1] or 0)
    if index >= torch.cuda.device_count():
        raise UserError(
            f"The device {name!r} is not present: torch {torch.__version__} sees "
            f"{torch.cuda.device_count()} CUDA devices. Use --device auto."
        )
    return f"cuda:{index}"


def use_device(name: str) -> str:
    """Make a GPU this process's own, so that nothing lands on the first one."""
    device = pick_device(name)
    torch.cuda.set_device(device)
    return device


def precision(device: str) -> torch.dtype:
    """The narrowest float that the hardware multiplies natively. Emulated ones are slower."""
    if device == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    major, _ = torch.cuda.get_device_capability(device)
    return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32


def describe(device: str) -> str:
    name = cpu_name() if device == "cpu" else torch.cuda.get_device_name(device)
    return f"{name}, {str(precision(device)).removeprefix('torch.')}"


def autocast(device: str) -> torch.autocast:
    """Mixed precision, where the hardware has it."""
    dtype = precision(device)
    return torch.autocast(torch.device(device).type, dtype, enabled=dtype != torch.float32)


@contextmanager
def tensor_cores() -> Iterator[None]:
    """Let CUDA multiply float32 matrices as TF32: 11-bit factors, float32 sums."""
    # Not `fp32_precision`, after which the older getter that torch.compile calls raises.
    before = torch.backends.cuda.matmul.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = before


def pinned(pixels: torch.Tensor, device: str) -> torch.Tensor:
    """In memory that a GPU copies from without stopping the host."""
    return pixels if device == "cpu" else pixels.pin_memory()


def as_images(pixels: torch.Tensor, device: str) -> torch.Tensor:
    """uint8 (n, h, w, 3) as float32 (n, 3, h, w) in 0..1. Only the bytes cross to the device."""
    return pixels.to(device, non_blocking=True).permute(0, 3, 1, 2).contiguous() / 255
