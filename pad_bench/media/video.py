"""Decodes videos, continuing after damaged frames, and detects videos that are truncated."""

import errno
import io
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import av
from av.container import InputContainer

from pad_bench.media.colour_codes import ColourCodes
from pad_bench.media.images import FileOrBytes, UnreadableFile, check_pixel_count

MAX_FRAMES = 1_000_000
TOLERATED_FRAMES = 3
TOLERATED_SHARE = 0.01
"""A video still counts as intact if it lacks this share of its length plus `TOLERATED_FRAMES`."""
SQUARE_PIXEL_TOLERANCE = 0.01
"""Pixels that are this close to square count as square. Scaling a video often makes them so."""
_DEFAULT_FRAME_RATE = 25
"""The frames per second to assume if FFmpeg can neither read nor guess a video's frame rate."""
_CONTAINERS_WITH_DURATION = {"matroska", "mov", "flv"}
"""FFmpeg's names for the containers that store a duration. For others it only estimates one."""

DecodedFrame: TypeAlias = av.VideoFrame | None
"""A decoded frame, or None if the frame is damaged."""


class VideoProperties(NamedTuple):
    """How a video is encoded."""

    codec: str
    frame_rate: float | None
    """The frames per second, or None if the video declares no rate."""
    pixel_format: str
    """FFmpeg's name for the bit depth and chroma subsampling, such as `yuv420p10le`."""
    colour_codes: ColourCodes
    pixel_aspect: float
    """The sample aspect ratio: the width of a stored pixel divided by its height."""


class _PacketSummary(NamedTuple):
    """What a video file really contains, according to its packets (its undecoded data)."""

    frames: int
    zeroed_frames: int
    """The number of frames whose packet holds only zeros."""
    end_seconds: float
    """The time at which the last packet of any stream ends."""


def count_frames(source: FileOrBytes) -> int:
    """Count a video's frames by counting its packets, which needs no decoding.

    The count that a container declares is often wrong, so it is not used.
    """
    count = 0
    with _open_video(source) as container:
        codec = container.streams.video[0].codec_context
        check_pixel_count(codec.width, codec.height)
        for packet in _video_packets(container):
            if not packet.is_discard:
                count += 1
            if count > MAX_FRAMES:
                raise UnreadableFile(f"it is over the limit of {MAX_FRAMES:,} frames")
    return count


def why_truncated(source: FileOrBytes) -> str | None:
    """Return how a video falls short of the length that it declares, or None if it does not.

    Some containers declare their number of frames, and some only their duration. An intact file
    may have fewer frames than it declares, for example after an edit, but its packets still reach
    the declared duration. A video that declares no length cannot be checked, and gives None.
    """
    with _open_video(source) as container:
        declared_seconds = _declared_seconds(container)
        if declared_seconds is None:
            return None
        stream = container.streams.video[0]
        packets = _summarise_packets(container)

        # A download that reserves the whole file in advance leaves zeros where it was interrupted.
        # In uncompressed video, however, a packet of zeros is a valid black frame.
        max_zeroed_frames = TOLERATED_FRAMES + TOLERATED_SHARE * packets.frames
        if packets.zeroed_frames > max_zeroed_frames and stream.codec_context.name != "rawvideo":
            return f"{packets.zeroed_frames:,} of its {packets.frames:,} frames hold only zeros"
        has_all_declared_frames = 0 < stream.frames <= packets.frames
        if has_all_declared_frames:
            return None
        frame_rate = float(stream.average_rate or stream.guessed_rate or _DEFAULT_FRAME_RATE)

    min_seconds = (1 - TOLERATED_SHARE) * declared_seconds - TOLERATED_FRAMES / frame_rate
    if packets.end_seconds < min_seconds:
        return f"it is cut short, after {packets.end_seconds:.1f} of {declared_seconds:.1f} seconds"
    return None


def _declared_seconds(container: InputContainer) -> float | None:
    """Return the duration that the file's header declares, or None if it declares none."""
    stream = container.streams.video[0]
    format_names = container.format.name.split(",")
    if "avi" in format_names and stream.time_base:
        # FFmpeg shortens the duration of a truncated AVI to what is left, so use the frame count.
        return float(stream.frames * stream.time_base)
    if container.duration and _CONTAINERS_WITH_DURATION.intersection(format_names):
        return container.duration / av.time_base
    return None


def _summarise_packets(container: InputContainer) -> _PacketSummary:
    video_stream = container.streams.video[0]
    frames = 0
    zeroed_frames = 0
    end_seconds = 0.0
    with suppress(av.FFmpegError):  # raised where a truncated file ends
        for packet in container.demux():
            start = packet.dts if packet.pts is None else packet.pts
            if start is None or not packet.time_base:
                continue
            packet_end = (start + (packet.duration or 0)) * packet.time_base
            end_seconds = max(end_seconds, float(packet_end))
            if packet.stream is video_stream:
                frames += 1
                if packet.size > 0 and not any(memoryview(packet)):
                    zeroed_frames += 1
    return _PacketSummary(frames, zeroed_frames, end_seconds)


def properties(source: FileOrBytes) -> VideoProperties:
    """Return what a video's header says about its encoding."""
    with _open_video(source) as container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        is_square = pixel_aspect <= 0 or abs(pixel_aspect - 1) < SQUARE_PIXEL_TOLERANCE
        return VideoProperties(
            codec=codec.name,
            frame_rate=float(stream.average_rate) if stream.average_rate else None,
            pixel_format=codec.pix_fmt or "unknown",
            colour_codes=ColourCodes(codec.color_primaries, codec.color_trc),
            pixel_aspect=1 if is_square else pixel_aspect,
        )


def decode(source: FileOrBytes) -> Generator[DecodedFrame | Callable[[], DecodedFrame], None, None]:
    """Yield every frame of a video in order, with None in place of a damaged frame.

    Some codecs, such as MJPEG and ProRes, encode each frame independently of the others. Each of
    their frames is yielded as a function that decodes it, so that the caller can skip it cheaply.
    """
    with _open_video(source) as container:
        stream = container.streams.video[0]
        for packet in _video_packets(container):
            if not stream.codec_context.codec.intra_only:
                yield from _decode_packet(stream, packet)
            elif not packet.is_discard:
                yield partial(_decode_single_frame, stream, packet)
        yield from _decode_packet(stream, None)


def _open_input(source: str | io.BytesIO, **settings: Any) -> InputContainer:
    # PyAV 18, the last for Python 3.11, needs this for tags that are not UTF-8. PyAV 19 refuses it.
    if av.__version__.startswith("18."):
        settings["metadata_errors"] = "ignore"
    container: InputContainer = av.open(source, "r", **settings)
    return container


def _open_video(source: FileOrBytes) -> InputContainer:
    try:
        if isinstance(source, bytes):
            # The bytes may be a playlist, which must not make FFmpeg open the files that it names.
            closed = {"protocol_whitelist": "none"}
            container = _open_input(io.BytesIO(source), container_options=closed)
        else:
            # The path is absolute, so that FFmpeg cannot mistake a name with a colon for a URL.
            container = _open_input(str(source.absolute()))
    except av.FFmpegError as error:
        if error.errno in (errno.ENOENT, errno.EACCES) and not isinstance(source, bytes):
            raise  # the file's content may be fine, so no result may record it as unreadable
        raise UnreadableFile(f"it is not a video: {error.strerror}") from error
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise UnreadableFile("it has no video stream that can be decoded")
    if _is_no_video_format(container.format.name):
        container.close()
        raise UnreadableFile("it is not a video, nor an image in any format that padbench reads")
    return container


def _is_no_video_format(name: str) -> bool:
    """Return whether FFmpeg has taken a still or a text for a video.

    It would ignore a still's colour profile and orientation. Motion JPEG may open as `jpeg_pipe`.
    """
    return name in ("ico", "image2", "tty") or (name.endswith("_pipe") and name != "jpeg_pipe")


def _video_packets(container: InputContainer) -> Iterator["av.Packet[av.VideoStream]"]:
    """Yield the packets of the first video stream, without the empty ones."""
    with suppress(av.FFmpegError):  # raised where a truncated file ends
        for packet in container.demux(container.streams.video[0]):
            if packet.size:
                yield packet


def _decode_single_frame(
    stream: av.VideoStream, packet: "av.Packet[av.VideoStream]"
) -> DecodedFrame:
    frames = _decode_packet(stream, packet)
    return frames[0] if frames else None


def _decode_packet(
    stream: av.VideoStream, packet: "av.Packet[av.VideoStream] | None"
) -> list[DecodedFrame]:
    """Return the frames that the decoder emits for a packet. Pass None to flush the decoder."""
    try:
        return [None if frame.is_corrupt else frame for frame in stream.decode(packet)]
    except av.FFmpegError:
        return [None]
