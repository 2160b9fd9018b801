"""Chooses the device that torch computes on, and the floating-point precision that it uses."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch

from pad_bench.training.hardware import cpu_name, device_for

# The major CUDA compute capabilities that brought tensor cores for float16 and for bfloat16.
VOLTA = 7
AMPERE = 8


def pick_device(name: str) -> str:
    """Resolve `auto`, `cpu`, `mps`, `cuda` or `cuda:N` to a device that torch can compute on."""
    return device_for(name, uses_gpu=True)


def use_device(device: str) -> None:
    """Make a GPU such as `cuda:1` the calling thread's default.

    Without this, torch would put some allocations on the first GPU.
    """
    if is_cuda(device):
        torch.cuda.set_device(torch.device(device).index or 0)


def is_cuda(device: str) -> bool:
    return torch.device(device).type == "cuda"


def precision(device: str) -> torch.dtype:
    """Return the narrowest float type that the device multiplies natively.

    A narrow type that the device has to emulate would be slower than float32.
    """
    if device == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    if device == "mps":
        return torch.float32
    major, _ = torch.cuda.get_device_capability(device)
    if major >= AMPERE:
        return torch.bfloat16
    if major == VOLTA:
        return torch.float16
    return torch.float32


def describe_device(device: str) -> str:
    """Return the hardware's name and its precision, such as `NVIDIA H100, bfloat16`."""
    if is_cuda(device):
        name = torch.cuda.get_device_name(device)
    else:
        name = "Apple GPU (MPS, untried)" if device == "mps" else cpu_name()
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


def as_float64(values: torch.Tensor) -> torch.Tensor:
    """Convert a tensor to float64. Apple's GPUs lack that type, so theirs moves to the CPU."""
    return values.cpu().double() if values.device.type == "mps" else values.double()


def tensor_cores() -> AbstractContextManager[None]:
    """Let CUDA multiply and convolve float32 as TF32: 11-bit factors, float32 sums."""
    return _float32_precision("tf32")


def full_float32() -> AbstractContextManager[None]:
    """Make CUDA compute float32 in full. By default, cuDNN would convolve in TF32."""
    return _float32_precision("ieee")


@contextmanager
def _float32_precision(precision: str) -> Iterator[None]:
    """torch has the older flags `allow_tf32` and the newer `fp32_precision`.

    Reading an older one raises an error if the two disagree, and plugins may have set either. So
    this reads only the newer ones, and sets both.
    """
    backends: Any = torch.backends
    operations = (backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn)

    def apply(precisions: list[str]) -> None:
        backends.cuda.matmul.allow_tf32 = precisions[0] == "tf32"
        backends.cudnn.allow_tf32 = precisions[1] == "tf32"
        for operation, each in zip(operations, precisions, strict=True):
            operation.fp32_precision = each

    previous = [operation.fp32_precision for operation in operations]
    apply([precision] * len(operations))
    try:
        yield
    finally:
        apply(previous)


def pinned(pixels: torch.Tensor, device: str) -> torch.Tensor:
    """Return the pixels in pinned memory, from which a GPU copies without blocking the CPU.

    Unless the device is a CUDA device, they are returned unchanged.
    """
    return pixels.pin_memory() if is_cuda(device) else pixels


def as_images(pixels: torch.Tensor, device: str) -> torch.Tensor:
    """Convert uint8 pixels (n, h, w, 3) to float32 images (n, 3, h, w) in 0..1 on the device.

    The conversion comes after the copy, so that only one byte per value is transferred.
    """
    return pixels.to(device, non_blocking=True).permute(0, 3, 1, 2).contiguous() / 255
