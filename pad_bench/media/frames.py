"""Samples frames evenly from a still, a video or a folder of frames."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from PIL import Image

from pad_bench.console import note
from pad_bench.media.images import FileOrBytes, UnreadableFile, frame_files, is_too_large, max_bytes
from pad_bench.media.stills import is_still, read_image

PARTS_CHECKED = 10
"""A folder of frames is checked in this many parts, each of which needs a readable frame."""

Frame = tuple[int, Image.Image]
"""A frame's number within its sample, counted from 0, and its image."""
Still = TypeVar("Still")


def sample_frames(source: FileOrBytes, count: int) -> Iterator[Frame]:
    """Yield up to `count` evenly spaced frames of a sample, as upright sRGB images.

    The sample is divided into `count` equal parts. Each part gives its middle frame, or if that
    is damaged, an intact frame near it. Raises `UnreadableFile` if no frame can be decoded.
    """
    if isinstance(source, Path) and source.is_dir():
        frames = sample_stills(frame_files(source), read_image, count)
    elif not (source.stat().st_size if isinstance(source, Path) else len(source)):
        raise UnreadableFile("it is empty")
    elif isinstance(source, Path) and is_too_large(source):
        raise UnreadableFile(f"it is over the limit of {max_bytes(source) // 10**9} GB")
    elif is_still(source):
        frames = iter([(0, read_image(source))])
    else:
        frames = _sample_video(source, count)
    yield from at_least_one(frames)


def at_least_one(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Yield the frames, or raise `UnreadableFile` if there is none."""
    first = next(frames, None)
    if first is None:
        raise UnreadableFile("it holds no frame that can be decoded")
    yield first
    yield from frames


def why_unreadable(source: FileOrBytes) -> str | None:
    """Return the reason why a sample gives no frame or is truncated, or None if it is intact."""
    try:
        if isinstance(source, Path) and source.is_dir():
            return _why_folder_unreadable(source)
        next(sample_frames(source, 1))
    except UnreadableFile as error:
        return str(error)
    if is_still(source):
        return None
    from pad_bench.media import video

    return video.why_truncated(source)


def is_checked_by_sampling(source: FileOrBytes) -> bool:
    """Return whether `sample_frames` finds every fault that `why_unreadable` would.

    That is so for a still, which is decoded in full. A video or a folder is only sampled.
    """
    return (isinstance(source, bytes) or source.is_file()) and is_still(source)


def checked_frames(source: FileOrBytes, count: int) -> Iterator[Frame]:
    """Like `sample_frames`, but also raise `UnreadableFile` for a truncated video or folder."""
    if not is_checked_by_sampling(source) and (reason := why_unreadable(source)):
        raise UnreadableFile(reason)
    return sample_frames(source, count)


def _why_folder_unreadable(folder: Path) -> str | None:
    """Return the reason if a whole part of the folder has no readable frame, and otherwise None.

    One damaged frame is tolerated, because a neighbour can replace it. In a long stretch of
    damaged frames, there is no such neighbour.
    """
    part_count = min(PARTS_CHECKED, len(frame_files(folder)))
    readable_count = sum(1 for _ in sample_frames(folder, part_count))
    unreadable_count = part_count - readable_count
    if unreadable_count > 0:
        return f"{unreadable_count} of its {part_count} parts hold no frame that can be decoded"
    return None


def _equal_parts(total: int, count: int) -> list[range]:
    """Divide `range(total)` into `count` consecutive ranges of nearly equal length.

    If `total` is less than `count`, each number gets a range of its own.
    """
    count = min(count, total)
    return [range(total * i // count, total * (i + 1) // count) for i in range(count)]


def sample_stills(
    stills: Sequence[Still], read: Callable[[Still], Image.Image], count: int
) -> Iterator[Frame]:
    """Yield, for each part of a clip's stills, the readable one that is nearest to its middle."""
    for part in _equal_parts(len(stills), count):
        middle = part[len(part) // 2]
        for number in sorted(part, key=lambda number: abs(number - middle)):
            still = stills[number]
            try:
                yield number, read(still)
                break
            except UnreadableFile as error:
                note(f"Skipped the frame {still if isinstance(still, Path) else number}: {error}.")


def _sample_video(source: FileOrBytes, count: int) -> Iterator[Frame]:
    """Yield one frame for each part of the video, reading the video once from its start.

    A part gives the last intact frame that was decoded up to its middle. If there is none, it
    gives the first intact frame after its middle.
    """
    from pad_bench.media import video, video_frames  # imported late: stills need no FFmpeg

    parts = _equal_parts(video.count_frames(source), count)
    pixel_aspect = video.properties(source).pixel_aspect
    next_number = 0
    damaged_count = 0
    with closing(video.decode(source)) as frames:
        for part in parts:
            middle = part[len(part) // 2]
            chosen = None
            # This starts where the previous part stopped, which may be before this part begins.
            for number, frame in zip(range(next_number, part.stop), frames, strict=False):
                next_number = number + 1
                if callable(frame):
                    # This codec lets us skip frames without decoding them. The frame just before
                    # the middle is still decoded, in case the middle one is damaged.
                    if number < max(part.start, middle - 1):
                        continue
                    frame = frame()
                if frame is None:
                    damaged_count += 1
                elif number in part and (number <= middle or chosen is None):
                    chosen = number, frame
                if chosen and number >= middle:
                    break
            if chosen:
                chosen_number, chosen_frame = chosen
                yield chosen_number, video_frames.as_displayed(chosen_frame, pixel_aspect)
    if damaged_count:
        noun = "frame" if damaged_count == 1 else "frames"
        name = source if isinstance(source, Path) else "a video"
        note(f"Skipped {damaged_count} damaged {noun} in {name}.")
