"""Decodes what a program passes to a loaded model: paths, bytes, arrays and Pillow images."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeGuard

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pad_bench.api import UserError
from pad_bench.media.frames import Frame, at_least_one, checked_frames, sample_stills
from pad_bench.media.images import FileOrBytes, check_pixel_count
from pad_bench.media.stills import read_image, read_pillow_image
from pad_bench.storage import expand_user

Input = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO | NDArray[Any] | Image.Image
)
"""A still or a video. An array or a Pillow image is always a still."""
Clip = Input | Iterable[Input]
_BYTES_TYPES = (bytes, bytearray, memoryview)


def frames_of_input(item: object, count: int) -> Iterator[Frame]:
    """Return up to `count` frames of one input, as the benchmark takes them from a file."""
    if isinstance(item, np.ndarray | Image.Image):
        return iter([(0, _read_still(item))])
    source = _as_file_or_bytes(item)
    if isinstance(source, Path) and source.is_dir():  # a mean could hide an attack among photos
        raise UserError(
            f"{source} is a folder. Pass its photos to `score_batch`, or if it holds the frames of "
            "one video, pass it to `score_clip`."
        )
    return checked_frames(source, count)


def frames_of_clip(clip: object, count: int) -> Iterator[Frame]:
    """Like `frames_of_input`, but several images, or a folder of them, are one clip's frames."""
    if is_several(clip):
        return at_least_one(sample_stills(list(clip), _read_still, count))
    if isinstance(clip, str | os.PathLike):
        return checked_frames(_as_file_or_bytes(clip), count)
    return frames_of_input(clip, count)


def is_several(value: object) -> TypeGuard[Iterable[object]]:
    """Tell a list, an iterator or an array (n, height, width, 3) of images from one input."""
    if isinstance(value, np.ndarray):
        return value.ndim == 4
    is_one_input = isinstance(value, (str, *_BYTES_TYPES)) or hasattr(value, "read")
    return isinstance(value, Iterable) and not is_one_input


def _read_still(still: object) -> Image.Image:
    if isinstance(still, Image.Image):
        try:
            return read_pillow_image(still)
        except AssertionError as error:  # which is what Pillow raises for that
            raise UserError("The Pillow image's file was closed before it was loaded.") from error
    if not isinstance(still, np.ndarray):
        return read_image(_as_file_or_bytes(still))
    if still.dtype != np.uint8 or still.ndim != 3 or still.shape[2] != 3 or not still.size:
        raise UserError(
            "An image array must be RGB, with the type uint8 and the shape (height, width, 3). "
            f"This one has the type {still.dtype} and the shape {still.shape}."
        )
    check_pixel_count(still.shape[1], still.shape[0])
    return Image.fromarray(still)


def _as_file_or_bytes(item: object) -> FileOrBytes:
    if hasattr(item, "read"):
        item = item.read()
    if isinstance(item, _BYTES_TYPES):
        return bytes(item)
    if not isinstance(item, str | os.PathLike):
        raise UserError(
            f"A model cannot score a {type(item).__name__}. Give it a path, a file or its bytes, "
            "an RGB array or a Pillow image."
        )
    path = expand_user(os.fspath(item))
    if not (item and os.path.exists(path)):  # noqa: PTH110 (it never raises, however long the text)
        raise UserError(f"The path {str(item)[:200]!r} does not exist.")
    return path
