"""Decodes the frames of a video, past any that are damaged."""

import errno
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeAlias

import av
import numpy as np
from av.container import InputContainer
from PIL import Image

from pad_bench.media.images import UnreadableFile, check_size

MAX_FRAMES = 1_000_000
SLACK_FRAMES, SLACK_SHARE = 3, 0.01
"""A sound video may end this much before the duration that it declares."""
_DECLARE_DURATION = {"matroska", "mov", "flv"}
"""FFmpeg's names for the containers that store a duration. For others it only estimates one."""

Decoded: TypeAlias = av.VideoFrame | None


def count_frames(path: Path) -> int:
    """Count the packets without decoding them. Containers' own counts are often wrong."""
    count = 0
    with _open(path) as container:
        codec = container.streams.video[0].codec_context
        check_size(codec.width, codec.height)
        for packet in _packets(container):
            count += not packet.is_discard
            if count > MAX_FRAMES:
                raise UnreadableFile(f"it is over the limit of {MAX_FRAMES:,} frames")
    return count


def missing_end(path: Path) -> str | None:
    """How much of its declared length a video has, if it is cut short.

    Some containers declare their frames and some only their duration. A sound file may lack
    frames that it declares, as after an edit, but its packets still reach to its end.
    """
    with _open(path) as container:
        stream, formats = container.streams.video[0], container.format.name.split(",")
        if "avi" in formats and stream.time_base:  # FFmpeg fits an AVI's duration to what is left
            declared_seconds = float(stream.frames * stream.time_base)
        elif container.duration and not _DECLARE_DURATION.isdisjoint(formats):
            declared_seconds = container.duration / av.time_base
        else:
            return None
        frames, zeroed, reached_seconds = 0, 0, 0.0
        with suppress(av.FFmpegError):  # a file that breaks off ends here
            for packet in container.demux():
                start = packet.dts if packet.pts is None else packet.pts
                if start is not None and packet.time_base:
                    end = (start + (packet.duration or 0)) * packet.time_base
                    reached_seconds = max(reached_seconds, float(end))
                    if packet.stream is stream:
                        frames += 1
                        zeroed += packet.size > 0 and not any(memoryview(packet))
        # A download that sets aside the whole file leaves zeros where it broke off.
        if zeroed > SLACK_FRAMES + SLACK_SHARE * frames and stream.codec_context.name != "rawvideo":
            return f"{zeroed:,} of its {frames:,} frames hold only zeros"
        if 0 < stream.frames <= frames:
            return None
        slack_seconds = SLACK_FRAMES / float(stream.average_rate or stream.guessed_rate or 25)
    if reached_seconds < (1 - SLACK_SHARE) * declared_seconds - slack_seconds:
        return f"it is cut short, after {reached_seconds:.1f} of {declared_seconds:.1f} seconds"
    return None


def codec_and_rate(path: Path) -> tuple[str, float | None]:
    with _open(path) as container:
        stream = container.streams.video[0]
        return stream.codec_context.name, float(
            stream.average_rate
        ) if stream.average_rate else None


def decode(path: Path) -> Generator[Decoded | Callable[[], Decoded], None, None]:
    """Every frame in order, with None in the place of a damaged one.

    Where frames stand alone, as in MJPEG and ProRes, each comes as a function that decodes it.
    """
    with _open(path) as container:
        stream = container.streams.video[0]
        for packet in _packets(container):
            if not stream.codec_context.codec.intra_only:
                yield from _frames(stream, packet)
            elif not packet.is_discard:
                yield partial(_frame, stream, packet)
        yield from _frames(stream, None)


def upright(frame: av.VideoFrame) -> Image.Image:
    """The frame as RGB, turned and mirrored as its display matrix says."""
    try:
        check_size(frame.width, frame.height)
        pixels = frame.to_ndarray(format="rgb24")
    except av.FFmpegError as error:
        raise UnreadableFile(error.strerror) from error
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        # A stored (x, y) is shown at (a x + c y, b x + d y). `frame.rotation` would take
        # a mirror for half a turn.
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return Image.fromarray(pixels)


def _open(path: Path) -> InputContainer:
    try:
        # Absolute, so that FFmpeg cannot take a name with a colon for an address.
        container = av.open(str(path.absolute()), metadata_errors="ignore")
    except av.FFmpegError as error:
        if error.errno in (errno.ENOENT, errno.EACCES):
            raise  # the bytes are not at fault, so this must not be stored with a result
        raise UnreadableFile(f"it is not a video: {error.strerror}") from error
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise UnreadableFile("it has no video stream that can be decoded")
    return container


def _packets(container: InputContainer) -> Iterator["av.Packet[av.VideoStream]"]:
    with suppress(av.FFmpegError):  # a file that breaks off ends here
        yield from (packet for packet in container.demux(container.streams.video[0]) if packet.size)


def _frame(stream: av.VideoStream, packet: "av.Packet[av.VideoStream]") -> Decoded:
    return next(iter(_frames(stream, packet)), None)


def _frames(stream: av.VideoStream, packet: "av.Packet[av.VideoStream] | None") -> list[Decoded]:
    try:
        return [None if frame.is_corrupt else frame for frame in stream.decode(packet)]
    except av.FFmpegError:
        return [None]
