"""Samples frames evenly from a still, a video or a folder of frames."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from PIL import Image

from pad_bench.console import note
from pad_bench.media.images import UnreadableFile, frame_files, is_too_large, max_bytes
from pad_bench.media.stills import is_still, read_image

PARTS_CHECKED = 10
"""A folder of frames is checked in this many parts, each of which needs a readable frame."""

Frame = tuple[int, Image.Image]
"""A frame's number within its sample, counted from 0, and its image."""


def sample_frames(path: Path, count: int) -> Iterator[Frame]:
    """Yield up to `count` evenly spaced frames of a sample, as upright sRGB images.

    The sample is divided into `count` equal parts. Each part gives its middle frame, or if that
    is damaged, an intact frame near it. Raises `UnreadableFile` if no frame can be decoded.
    """
    if path.is_dir():
        frames = _sample_folder(path, count)
    elif not path.stat().st_size:
        raise UnreadableFile("it is empty")
    elif is_too_large(path):
        raise UnreadableFile(f"it is over the limit of {max_bytes(path) // 10**9} GB")
    elif is_still(path):
        frames = iter([(0, read_image(path))])
    else:
        frames = _sample_video(path, count)
    first = next(frames, None)
    if first is None:
        raise UnreadableFile("it holds no frame that can be decoded")
    yield first
    yield from frames


def why_unreadable(path: Path) -> str | None:
    """Return the reason why a sample gives no frame or is truncated, or None if it is intact."""
    try:
        if path.is_dir():
            return _why_folder_unreadable(path)
        next(sample_frames(path, 1))
    except UnreadableFile as error:
        return str(error)
    if is_still(path):
        return None
    from pad_bench.media import video

    return video.why_truncated(path)


def is_checked_by_sampling(path: Path) -> bool:
    """Return whether `sample_frames` finds every fault that `why_unreadable` would.

    That is so for a still, which is decoded in full. A video or a folder is only sampled.
    """
    return path.is_file() and is_still(path)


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


def _sample_folder(folder: Path, count: int) -> Iterator[Frame]:
    """Yield, for each part of the folder, the readable frame that is nearest to its middle."""
    files = frame_files(folder)
    for part in _equal_parts(len(files), count):
        middle = part[len(part) // 2]
        for number in sorted(part, key=lambda number: abs(number - middle)):
            try:
                yield number, read_image(files[number])
                break
            except UnreadableFile as error:
                note(f"Skipped the frame {files[number]}: {error}.")


def _sample_video(path: Path, count: int) -> Iterator[Frame]:
    """Yield one frame for each part of the video, reading the video once from its start.

    A part gives the last intact frame that was decoded up to its middle. If there is none, it
    gives the first intact frame after its middle.
    """
    from pad_bench.media import video, video_frames  # imported late: stills need no FFmpeg

    parts = _equal_parts(video.count_frames(path), count)
    pixel_aspect = video.properties(path).pixel_aspect
    next_number = 0
    damaged_count = 0
    with closing(video.decode(path)) as frames:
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
        note(f"Skipped {damaged_count} damaged {noun} in {path}.")
