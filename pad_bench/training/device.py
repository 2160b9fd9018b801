"""Chooses the device that torch computes on, and the floating-point precision that it uses."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from pad_bench.api import UserError
from pad_bench.training.hardware import cpu_name

# The major CUDA compute capabilities that brought tensor cores for float16 and for bfloat16.
VOLTA = 7
AMPERE = 8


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
    """Make a GPU the calling thread's default, and return its full name, such as `cuda:1`.

    Without this, torch would put some allocations on the first GPU.
    """
    device = pick_device(name)
    torch.cuda.set_device(device)
    return device


def precision(device: str) -> torch.dtype:
    """Return the narrowest float type that the device multiplies natively.

    A narrow type that the device has to emulate would be slower than float32.
    """
    if device == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    major, _ = torch.cuda.get_device_capability(device)
    if major >= AMPERE:
        return torch.bfloat16
    if major == VOLTA:
        return torch.float16
    return torch.float32


def describe_device(device: str) -> str:
    """Return the hardware's name and its precision, such as `NVIDIA H100, bfloat16`."""
    name = cpu_name() if device == "cpu" else torch.cuda.get_device_name(device)
    return f"{name}, {str(precision(device)).removeprefix('torch.')}"


def autocast(device: str) -> torch.autocast:
    """Return a context manager for mixed precision. It does nothing if the device has none."""
    dtype = precision(device)
    return torch.autocast(torch.device(device).type, dtype, enabled=dtype != torch.float32)


def in_mixed_precision(device: str, module: Callable[..., Any], *inputs: Any, **named: Any) -> Any:
    """Call a module or a function under `autocast`, and return its outputs as float32."""
    with autocast(device):
        outputs = module(*inputs, **named)
    return as_float32(outputs)


def as_float32(outputs: Any) -> Any:
    """Convert a tensor, or the tensors in a dict, a named tuple or another sequence, to float32."""
    if isinstance(outputs, torch.Tensor):
        return outputs.float()
    if isinstance(outputs, Mapping):
        return {name: as_float32(output) for name, output in outputs.items()}
    if isinstance(outputs, tuple) and hasattr(outputs, "_make"):
        return outputs._make(map(as_float32, outputs))
    if isinstance(outputs, tuple | list):
        return [as_float32(output) for output in outputs]
    return outputs


@contextmanager
def tensor_cores() -> Iterator[None]:
    """Let CUDA multiply float32 matrices as TF32: 11-bit factors, float32 sums."""
    # This avoids the newer setting `fp32_precision`. Once that is set, reading `allow_tf32` raises
    # an error, and torch.compile reads it.
    was_allowed = torch.backends.cuda.matmul.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = was_allowed


def pinned(pixels: torch.Tensor, device: str) -> torch.Tensor:
    """Return the pixels in pinned memory, from which a GPU copies without blocking the CPU.

    If the device is the CPU, they are returned unchanged.
    """
    return pixels if device == "cpu" else pixels.pin_memory()


def as_images(pixels: torch.Tensor, device: str) -> torch.Tensor:
    """Convert uint8 pixels (n, h, w, 3) to float32 images (n, 3, h, w) in 0..1 on the device.

    The conversion comes after the copy, so that only one byte per value is transferred.
    """
    return pixels.to(device, non_blocking=True).permute(0, 3, 1, 2).contiguous() / 255
