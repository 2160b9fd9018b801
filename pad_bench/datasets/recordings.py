"""Works out from their names which files in class folders may come from one recording.

Those files get the same `video`, which keeps them on one side of a split and makes them one unit
of an interval. Joining too many costs a little data, but joining too few flatters a detector.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from pad_bench.datasets.class_tree import CaptureFolder
from pad_bench.datasets.folder_words import (
    as_cell,
    is_numbered_clip,
    is_numbered_person,
    is_storage,
    name_parts,
)
from pad_bench.datasets.frame_folders import named_like_frames
from pad_bench.datasets.media_files import ALL_VIDEO_SUFFIXES
from pad_bench.datasets.subfolder_roles import MIN_SERIES, Roles
from pad_bench.tabular.vocabulary import folded

_NUMBERED = re.compile(r"(?P<start>.*?)[ ._-]*(?P<word>frame)?[ ._(-]*(?<!\d)\d+\)?")
"""A file name such as `alice_0012`, `alice (12)` or `clip3_frame12`, without its extension."""


class _Origin(NamedTuple):
    """Where a file may come from. Neither path has the split, so that a leak between two shows."""

    recording: str
    file: str


def find_recordings(roles: Mapping[CaptureFolder, Roles], *, may_be_frames: bool) -> dict[str, str]:
    """Return the name of the recording of each file that shares one with another, by its path.

    Files that differ only in their extension always share one, as a Live Photo's two files do.
    `may_be_frames` also joins the numbered images of a folder that is not a whole class's or
    species', and the images whose names start alike, as `clip3_0012.jpg` does.
    """
    clip_folders = _possible_clips(roles) if may_be_frames else set()
    origins = {
        (folder, path): origin
        for folder in roles
        for path, origin in _origins(folder, folder in clip_folders, may_be_frames)
    }

    # If one file name is in two splits, each split numbers its own recordings.
    first_split: dict[str, str | None] = {}
    numbered_per_split = set()
    for (folder, _), origin in origins.items():
        if first_split.setdefault(origin.file, folder.split) != folder.split:
            numbered_per_split.add(origin.recording)

    recordings = {}
    for (folder, path), origin in origins.items():
        prefix = f"{folder.split}/" if origin.recording in numbered_per_split else ""
        recordings[path] = as_cell(prefix + origin.recording)
    sizes = Counter(recordings.values())
    return {path: name for path, name in recordings.items() if sizes[name] > 1}


def _possible_clips(roles: Mapping[CaptureFolder, Roles]) -> set[CaptureFolder]:
    """Return the folders of numbered images that hold only a part of their class or species."""
    folder_counts = Counter((folder.label, each.species) for folder, each in roles.items())
    return {
        folder
        for folder, each in roles.items()
        if each.own_names
        and folder_counts[folder.label, each.species] > 1
        and named_like_frames(folder.content.images)
        and not _may_be_class(folder)
    }


def _may_be_class(folder: CaptureFolder) -> bool:
    """Return whether a folder without a label may hold a whole class, as `printouts` may."""
    names = [name for name in folder.above if not is_storage(name)]
    if folder.label or len(names) != 1:
        return False
    return not is_numbered_clip(names[0]) and not is_numbered_person(names[0])


def _origins(folder: CaptureFolder, is_clip: bool, by_name: bool) -> Iterator[tuple[str, _Origin]]:
    """Yield the path and the origin of each of a folder's files."""
    content = folder.content
    place = "/".join(filter(None, [*folder.above, folder.class_name, *folder.below]))
    stems = {name: folded(name.rpartition(".")[0]) for name in content.media}
    image_stems = {stems[name] for name in content.images}
    starts = _shared_starts(image_stems) if by_name else {}
    for name, stem in stems.items():
        if is_clip and stem in image_stems:
            recording = place
        else:
            recording = f"{place}/{starts.get(stem, stem)}"
        origin = _Origin(_without_video_suffix(recording), f"{place}/{stem}")
        yield content.path_of(name), origin


def _shared_starts(stems: Collection[str]) -> dict[str, str]:
    """Return the start of each name that seems to be a recording's name and a frame's number.

    It does if the word `frame` comes before the number, or if the folder has several such series.
    One series alone, such as `img_0001` to `img_0900`, only counts the photos.
    """
    starts = {}
    stems_by_start = defaultdict(list)
    for stem in stems:
        match = _NUMBERED.fullmatch(stem)
        if not match or not match["start"]:
            continue
        if match["word"]:
            starts[stem] = match["start"]
        elif name_parts(match["start"]).rest:
            stems_by_start[match["start"]].append(stem)
    series = {start: members for start, members in stems_by_start.items() if len(members) > 1}
    if len(series) >= MIN_SERIES:
        starts |= {stem: start for start, members in series.items() for stem in members}
    return starts


def _without_video_suffix(name: str) -> str:
    """Give the frames in `clip.mp4/` or `clip.mp4_0012.jpg` the same recording as `clip.mp4`."""
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in ALL_VIDEO_SUFFIXES else name
