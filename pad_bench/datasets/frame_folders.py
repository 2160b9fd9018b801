"""Tells a folder of one video's frames from a folder of separate photos.

A folder of frames is one sample, whose score is the mean over its frames. Separate photos must not
be averaged, as one attack among them would be outvoted.
"""

import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from pad_bench.api import unknown_name_error
from pad_bench.media.images import UnreadableFile, frame_files, read_image

IMAGE_RULES = ("auto", "frames", "photos")
"""The values of `--images`, which says what the images in one folder are."""
MIN_FRAMES = 3
"""The fewest images that padbench takes for a video without being told."""
THUMBNAIL_PIXELS = 128
BLOCK_PIXELS = 8
MAX_SHIFT_PIXELS = 2
"""How far a block of a thumbnail may move from one frame to the next."""
MAX_CHANGE = 0.3
"""The largest change from one frame to the next, as `_largest_change` measures it.

The two most alike people of the London Set differ by 0.38 or more, in one studio and at any of
three sizes of the face. A portrait that moves by 1.8% of its width changes by at most 0.27.
"""
_CAMERA_PHOTO = re.compile(r"(IMG_E?|DSC[_NF0]?|_MG_)\d{4}|(IMG|PXL)_\d{8}_\d{6,9}")
"""The names that phones and cameras give to photos, without the extension."""

Thumbnail = NDArray[np.float32]


def check_image_rule(rule: str) -> None:
    if rule not in IMAGE_RULES:
        raise unknown_name_error("--images rule", rule, IMAGE_RULES)


def named_like_frames(names: Sequence[str]) -> bool:
    """Return whether these file names differ only in their numbers, and are not a camera's own."""
    if any(_CAMERA_PHOTO.fullmatch(name.rpartition(".")[0]) for name in names):
        return False
    return len({re.sub(r"\d+", "0", name.rpartition(".")[0]) for name in names}) == 1


def shows_one_clip(folder: Path) -> bool:
    """Return whether each image in a folder has the size of the one before, and barely differs.

    This opens the images. A clip with fast movement, or with most of its frames dropped, does not
    pass, because it cannot be told from photos of different people at one camera.
    """
    files = frame_files(folder)
    if len(files) < MIN_FRAMES:
        return False
    try:
        first = read_image(files[0])
        previous = _thumbnail(first)
        for file in files[1:]:
            image = read_image(file)
            current = _thumbnail(image)
            if image.size != first.size or _largest_change(previous, current) > MAX_CHANGE:
                return False
            previous = current
    except UnreadableFile:
        return False
    return True


def _thumbnail(image: Image.Image) -> Thumbnail:
    small = image.resize((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS), Image.Resampling.BOX)
    return np.asarray(small.filter(ImageFilter.GaussianBlur(0.7)), np.float32)


def _largest_change(before: Thumbnail, after: Thumbnail) -> float:
    """Return the change in the block that changes most, as a share of the picture's contrast.

    A block's change is its mean absolute difference from the best match nearby. Taking the worst
    block keeps a fixed backdrop from hiding that another face is in front of it.
    """
    margin = (MAX_SHIFT_PIXELS, MAX_SHIFT_PIXELS)
    padded = np.pad(after, [margin, margin, (0, 0)], "edge")
    blocks = THUMBNAIL_PIXELS // BLOCK_PIXELS
    changes_by_shift = []
    for top, left in product(range(2 * MAX_SHIFT_PIXELS + 1), repeat=2):
        shifted = padded[top : top + THUMBNAIL_PIXELS, left : left + THUMBNAIL_PIXELS]
        difference = np.abs(before - shifted).reshape(blocks, BLOCK_PIXELS, blocks, -1)
        changes_by_shift.append(difference.mean(axis=(1, 3)))
    contrast = max(float(before.std(axis=(0, 1)).mean()), 1)
    return float(np.min(changes_by_shift, axis=0).max()) / contrast
