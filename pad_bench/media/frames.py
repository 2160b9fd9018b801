"""Samples frames evenly from a still, a video or a folder of frames."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from PIL import Image

from pad_bench.console import note
from pad_bench.media.images import (
    IMAGE_SUFFIXES,
    UnreadableFile,
    frame_files,
    is_too_large,
    max_bytes,
    read_image,
)

PARTS_CHECKED = 10
"""A folder of frames is sound if each of this many parts has a readable one."""

Frame = tuple[int, Image.Image]


def sample_frames(path: Path, count: int) -> Iterator[Frame]:
    """Up to `count` upright RGB frames with their numbers. Raises Unreadable if there is none.

    The frames are cut into `count` equal parts. Each part gives its middle frame, or if that is
    damaged, a sound one near it.
    """
    if path.is_dir():
        frames = _from_folder(path, count)
    elif not path.stat().st_size:
        raise UnreadableFile("it is empty")
    elif is_too_large(path):
        raise UnreadableFile(f"it is over the limit of {max_bytes(path) // 10**9} GB")
    elif path.suffix.lower() in IMAGE_SUFFIXES:
        frames = iter([(0, read_image(path))])
    else:
        frames = _from_video(path, count)
    first = next(frames, None)
    if first is None:
        raise UnreadableFile("it holds no frame that can be decoded")
    yield first
    yield from frames


def why_unreadable(path: Path) -> str | None:
    """Why a sample gives no frame or is cut short, if either is so."""
    try:
        if path.is_dir():
            return _fault_of_folder(path)
        next(sample_frames(path, 1))
    except UnreadableFile as error:
        return str(error)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return None
    from pad_bench.media import video

    return video.missing_end(path)


def _fault_of_folder(folder: Path) -> str | None:
    """A damaged frame has neighbours to stand in for it, but a long run of them has none."""
    wanted = min(PARTS_CHECKED, len(frame_files(folder)))
    found = sum(1 for _ in sample_frames(folder, wanted))
    if found < wanted:
        return f"{wanted - found} of its {wanted} parts hold no frame that can be decoded"
    return None


def parts(total: int, count: int) -> list[range]:
    """0..total as `count` runs of near-equal length, or one run each if there are fewer."""
    count = min(count, total)
    return [range(total * i // count, total * (i + 1) // count) for i in range(count)]


def _from_folder(folder: Path, count: int) -> Iterator[Frame]:
    files = frame_files(folder)
    for part in parts(len(files), count):
        for number in sorted(part, key=lambda number: abs(number - part[len(part) // 2])):
            try:
                yield number, read_image(files[number])
                break
            except UnreadableFile as error:
                note(f"Skipped the frame {files[number]}: {error}.")


def _from_video(path: Path, count: int) -> Iterator[Frame]:
    from pad_bench.media import video  # so that stills need no FFmpeg

    spans, position, damaged = parts(video.count_frames(path), count), 0, 0
    with closing(video.decode(path)) as frames:
        for part in spans:
            middle, best = part[len(part) // 2], None
            for number, frame in zip(range(position, part.stop), frames, strict=False):
                position = number + 1
                if callable(frame):
                    if number < max(part.start, middle - 1):
                        continue
                    frame = frame()
                if frame is None:
                    damaged += 1
                elif number in part and (number <= middle or best is None):
                    best = number, frame
                if best and number >= middle:
                    break
            if best:
                yield best[0], video.upright(best[1])
    if damaged:
        note(f"Passed over {damaged} damaged frame{'s' * (damaged > 1)} in {path}.")
