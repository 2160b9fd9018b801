"""Turns the files and folders that a user wants scored into samples without labels."""

import filecmp
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pad_bench.api import Sample, UserError
from pad_bench.api.samples import Attempt, attempt_id
from pad_bench.console import abbreviate, note
from pad_bench.datasets.frame_folders import (
    MIN_FRAMES,
    check_image_rule,
    named_like_frames,
    shows_one_clip,
)
from pad_bench.datasets.media_files import list_media
from pad_bench.datasets.paths import existing_path


@dataclass(frozen=True)
class NewSamples:
    """The samples to score. A folder that only seems to be a clip comes with each of its images."""

    samples: list[Sample]
    images_by_guessed_clip: dict[str, list[str]]
    """The ids of the images in each such folder, by the folder's id."""
    named: set[str]
    """The paths that the user wrote."""


def samples_from_files(
    files: Sequence[str | Path], *, cropped: bool, images: str = "auto"
) -> NewSamples:
    """Make a sample of each file, and of each still, video and clip in or below each folder.

    A sample's id starts with the path as the user wrote it. `images` is the value of `--images`,
    which says whether the images in one folder are separate photos or the frames of one clip.
    """
    check_image_rule(images)
    paths_by_id: dict[str, Path] = {}
    guessed_clips: dict[str, list[str]] = {}
    for name in map(str, files):
        path = existing_path(name, "The path", "Give an image, a video or a folder of them.")
        if path.is_dir():
            paths, clips = _paths_in_folder(name, path, images)
            paths_by_id |= paths
            guessed_clips |= clips
        else:
            paths_by_id[name] = path
    samples = [
        Sample(sample_id, path, face="whole" if cropped else "detect")
        for sample_id, path in paths_by_id.items()
    ]
    return NewSamples(samples, guessed_clips, set(map(str, files)))


def _paths_in_folder(
    root_id: str, root: Path, images: str
) -> tuple[dict[str, Path], dict[str, list[str]]]:
    """Return the path of each sample in or below a folder, and the images of each guessed clip."""
    paths_by_id, guessed_clips = {}, {}
    numbered_photos, left_out = [], []
    for content in list_media(root):
        folder, folder_id = root.joinpath(*content.parts), posixpath.join(root_id, *content.parts)
        is_clip = images == "frames" and bool(content.images)
        if images == "auto" and named_like_frames(content.images):
            if shows_one_clip(folder):
                guessed_clips[folder_id] = [posixpath.join(folder_id, n) for n in content.images]
            elif len(content.images) >= MIN_FRAMES:
                numbered_photos.append(folder_id)
        if is_clip or folder_id in guessed_clips:
            paths_by_id[folder_id] = folder
        for name in content.videos if is_clip else content.media:
            paths_by_id[posixpath.join(folder_id, name)] = folder / name
        left_out += [posixpath.join(folder_id, name) for name in content.others]

    if left_out:
        note(f"Left out, as they are not named like a still or a video: {abbreviate(left_out)}.")
    if not paths_by_id:
        raise UserError(f"The folder {root_id} holds no still and no video. Check the path.")
    if numbered_photos:
        note(
            f"Each image in {abbreviate(numbered_photos)} gets its own row. If a folder holds the "
            "frames of one video, add --images frames."
        )
    return paths_by_id, guessed_clips


def attempts_from_files(
    files: Sequence[str | Path], live_photos: Sequence[str | Path], *, cropped: bool
) -> list[Sample]:
    """Pair documents with live photos: in their order, or one of either with all of the others."""
    documents = [_one_file(name, "The path", cropped) for name in map(str, files)]
    photos = [_one_file(name, "The live photo", cropped) for name in map(str, live_photos)]
    if len(documents) == 1:
        documents *= len(photos)
    if len(photos) == 1:
        photos *= len(documents)
    if len(documents) != len(photos):
        raise UserError(
            f"It is unclear how {len(documents)} documents meet {len(photos)} live photos. Give "
            "one --live-photo for all documents, or one for each in the same order."
        )

    attempts: dict[str, Sample] = {}
    for document, photo in zip(documents, photos, strict=True):
        if filecmp.cmp(document.path, photo.path, shallow=False):
            raise UserError(f"The live photo {photo.id} is the document itself. Give another.")
        sample = replace(document, id=attempt_id(document, photo))
        attempts[sample.id] = Attempt.of(sample, document.id, photo)
    return list(attempts.values())


def _one_file(name: str, what: str, cropped: bool) -> Sample:
    path = existing_path(name, what, "Give an image or a video.")
    if path.is_dir():
        raise UserError(f"{name} is a folder. In pairs, name each file.")
    return Sample(name, path, face="whole" if cropped else "detect")
