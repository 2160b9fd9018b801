"""Tells a folder of one video's frames from a folder of separate photos.

A folder of frames is one sample, whose score is the mean over its frames. Separate photos must not
be averaged, as one attack among them would be outvoted.
"""

import re
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from pad_bench.api import Sample, UserError, unknown_name_error
from pad_bench.console import abbreviate
from pad_bench.datasets.attributes import VIDEO_COLUMNS
from pad_bench.datasets.media_files import list_media
from pad_bench.media.images import UnreadableFile, frame_files, is_image
from pad_bench.media.stills import read_image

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
three sizes of the face. A portrait that moves by 1.9% of its width changes by at most 0.28.
"""
_CAMERA_PHOTO = re.compile(r"(IMG_E?|DSC[_NF0]?|_MG_)\d{4}|(IMG|PXL)_\d{8}_\d{6,9}")
"""The names that phones and cameras give to photos, without the extension."""

Thumbnail = NDArray[np.float32]


def check_image_rule(rule: str) -> None:
    if rule not in IMAGE_RULES:
        raise unknown_name_error("--images rule", rule, IMAGE_RULES)


def named_like_frames(names: Sequence[str]) -> bool:
    """Return whether these file names differ only in their numbers, and are not a camera's own."""
    return _count_series(names) == 1


def _count_series(names: Sequence[str]) -> int:
    """Count the names that differ in more than their numbers. Each photo of a camera counts."""
    stems = [name.rpartition(".")[0] for name in names]
    return len({s if _CAMERA_PHOTO.fullmatch(s) else re.sub(r"\d+", "0", s) for s in stems})


def check_folder_rows(samples: Sequence[Sample], where: Callable[[Sample], str]) -> list[str]:
    """Refuse a manifest's row that names a folder of separate captures, as far as names show it.

    Returns a note if such a folder also holds captures that no row names. `where` names a sample's
    row for a message.
    """
    folder_rows = [
        sample for sample in samples if not is_image(sample.path) and sample.path.is_dir()
    ]
    listed = {sample.path for sample in samples} if folder_rows else set()
    left_out = []
    for sample in folder_rows:
        own, *deeper = list_media(sample.path)
        others = own.videos + [
            content.path_of(name)
            for content in deeper
            if sample.path.joinpath(*content.parts) not in listed
            for name in content.media
        ]
        remedy = "Give each capture its own row, as `padbench data manifest` does."
        if others and not own.images:
            raise UserError(
                f"{where(sample)}: a folder stands for the frames of one video, but {sample.id} "
                f"holds {abbreviate(others, 2)} instead. {remedy}"
            )
        is_said_to_be_video = any(column in sample.attributes for column in VIDEO_COLUMNS)
        are_named_like_photos = _count_series(own.images) > max(1, len(own.images) / 2)
        if are_named_like_photos and not is_said_to_be_video:
            raise UserError(
                f"{where(sample)}: a folder stands for the frames of one video, whose scores are "
                f"averaged, but those in {sample.id} are named like separate photos: "
                f"{abbreviate(own.images, 3)}. {remedy} If they are frames, name their video in a "
                "video column."
            )
        left_out += [f"{sample.id}/{name}" for name in others if sample.path / name not in listed]
    if not left_out:
        return []
    return [f"Left out, as a folder's row covers only the frames in it: {abbreviate(left_out)}."]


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
