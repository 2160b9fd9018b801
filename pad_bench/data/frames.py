"""Samples frames evenly from a still, a video or a folder of frames."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from pad_bench.console import note
from pad_bench.data.images import IMAGE_SUFFIXES, Unreadable, frame_files, read_image

Frame = tuple[int, Image.Image]


def sample_frames(path: Path, count: int) -> Iterator[Frame]:
    """Up to `count` upright RGB frames with their numbers. Raises Unreadable if there is none.

    The frames are cut into `count` equal parts. Each part gives its middle frame, or if that is
    damaged, the sound one nearest to it.
    """
    if path.is_dir():
        frames = _from_folder(path, count)
    elif not path.stat().st_size:
        raise Unreadable("it is empty")
    elif path.suffix.lower() in IMAGE_SUFFIXES:
        frames = iter([(0, read_image(path))])
    else:
        frames = _from_video(path, count)
    first = next(frames, None)
    if first is None:
        raise Unreadable("it holds no frame that can be decoded")
    yield first
    yield from frames


def parts(total: int, count: int) -> list[range]:
    """0..total as `count` runs of near-equal length, or one run each if there are fewer."""
    count = min(count, total)
    return [range(total * i // count, total * (i + 1) // count) for i in range(count)]


def _distance(number: int, part: range) -> int:
    return abs(number - part[len(part) // 2])


def _from_folder(folder: Path, count: int) -> Iterator[Frame]:
    files = frame_files(folder)
    for part in parts(len(files), count):
        for number in sorted(part, key=lambda number: _distance(number, part)):
            try:
                yield number, read_image(files[number])
                break
            except Unreadable as error:
                note(f"Skipped the frame {files[number]}: {error}.")


def _from_video(path: Path, count: int) -> Iterator[Frame]:
    from pad_bench.data import video  # so that stills need no FFmpeg

    frames = video.decode(path)
    damaged = 0
    for part in parts(video.count_frames(path), count):
        best = None
        for number, frame in zip(part, frames, strict=False):
            if frame is None:
                damaged += 1
            elif best is None or _distance(number, part) < _distance(best[0], part):
                best = number, frame
        if best:
            yield best[0], video.upright(best[1])
    if damaged:
        note(f"Skipped {damaged} damaged frame{'s' * (damaged > 1)} in {path}.")
