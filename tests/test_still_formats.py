"""Stills are decoded by their content, and never by FFmpeg."""

import io
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from helpers import SHARED, needs_shared
from pad_bench.api import Sample
from pad_bench.media.digests import content_digests
from pad_bench.media.encoding import encoding_of
from pad_bench.media.frames import sample_frames, why_unreadable
from pad_bench.preprocessing.unreadable import unreadable_samples

ROWS, COLUMNS = np.mgrid[:192, :256]
PICTURE = np.dstack([COLUMNS, 255 - ROWS, 30 + (ROWS + COLUMNS) // 3]).astype(np.uint8)
"""Smooth colours that no tile, turn or mirror image of the picture shares with it."""
TEXTURE = np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8)


def decoded(path):
    ((_, image),) = sample_frames(Path(path), 10)
    return np.asarray(image)


def assert_shows_picture(path, tolerance=2):
    pixels = decoded(path)
    assert pixels.shape == PICTURE.shape
    assert np.abs(pixels.astype(int) - PICTURE).mean() < tolerance


def write_heic(name, pixels=PICTURE, **settings):
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(name, quality=90, **settings)


def write_noise(name):
    noise = np.tile(TEXTURE, (5, 5, 1))
    if name in ("a.heic", "a"):
        write_heic(name, noise, tile_size=64)
    else:
        Image.fromarray(noise).save(name)


def jpeg(pixels=TEXTURE, **settings):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", **settings)
    return file.getvalue()


def encoded_by_ffmpeg(codec_name, pixel_format):
    codec = av.CodecContext.create(codec_name, "w")
    codec.height, codec.width = PICTURE.shape[:2]
    codec.pix_fmt, codec.time_base = pixel_format, Fraction(1, 25)
    frame = av.VideoFrame.from_ndarray(PICTURE, "rgb24")
    frame = frame.reformat(format=pixel_format, dst_color_range="JPEG")
    return b"".join(map(bytes, codec.encode(frame) + codec.encode()))


@pytest.mark.parametrize("name", ["a.heic", "a.HEIF", "a.jpg", "a.mov", "a"])
def test_a_tiled_heic_is_read_whole_whatever_its_name(name):
    write_heic(name, tile_size=64)
    assert pillow_heif.open_heif(name).info["tiling"]["num_columns"] == 4
    assert_shows_picture(name)
    assert why_unreadable(Path(name)) is None
    assert encoding_of(Path(name)).format == "HEIF"


def test_a_heic_is_turned_once():
    exif = Image.Exif()
    exif[274] = 6
    write_heic("a.heic", np.rot90(PICTURE).copy(), exif=exif.tobytes())
    assert_shows_picture("a.heic")


@pytest.mark.parametrize("name", ["a.heic", "a", "a.jpg", "a.jp2", "a.png", "a.webp"])
@pytest.mark.parametrize("share", [0.01, 0.8])
def test_a_still_that_is_cut_short_is_unreadable(name, share):
    write_noise(name)
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[: int(share * len(data))])
    assert why_unreadable(Path(name))


@pytest.mark.parametrize("name", ["a.heic", "a.avif", "a.jpg"])
def test_zeros_may_follow_a_picture_but_not_replace_its_end(name):
    write_noise(name)
    data, whole = Path(name).read_bytes(), decoded(name)
    Path(name).write_bytes(data + bytes(10_000))
    np.testing.assert_array_equal(decoded(name), whole)
    lost = len(data) // 3
    Path(name).write_bytes(data[:-lost] + bytes(lost))
    assert "truncated" in why_unreadable(Path(name))


@pytest.mark.parametrize("name", ["a.jp2", "a.bin"])
@pytest.mark.parametrize("pixel_format", ["yuv444p", "yuv420p", "rgb48le"])
def test_jpeg_2000_has_the_full_range_of_levels(name, pixel_format):
    Path(name).write_bytes(encoded_by_ffmpeg("jpeg2000", pixel_format))
    assert_shows_picture(name)


def test_a_jpeg_without_a_suffix_is_turned_by_its_exif_data():
    exif = Image.Exif()
    exif[274] = 6
    Path("upload").write_bytes(jpeg(np.rot90(PICTURE), exif=exif))
    assert_shows_picture("upload")


def test_a_still_that_only_ffmpeg_knows_is_refused():
    Path("a.dpx").write_bytes(encoded_by_ffmpeg("dpx", "rgb24"))
    assert "nor an image in any format" in why_unreadable(Path("a.dpx"))


def test_the_preview_in_a_raw_file_is_not_taken_for_the_photo():
    Image.fromarray(PICTURE).save("a.dng", "TIFF", tiffinfo={254: 1})
    assert "raw file" in why_unreadable(Path("a.dng"))


@pytest.mark.parametrize("name", ["a.gif", "a.apng", "a.mjpeg"])
def test_a_video_that_begins_as_a_still_stays_a_video(name):
    frames = [Image.new("RGB", (64, 48), (level,) * 3) for level in (40, 120, 200)]
    if name == "a.mjpeg":
        Path(name).write_bytes(b"".join(jpeg(np.asarray(frame)) for frame in frames))
    else:
        frames[0].save(name, save_all=True, append_images=frames[1:], duration=40)
    levels = [np.mean(image) for _, image in sample_frames(Path(name), 3)]
    assert levels == pytest.approx([40, 120, 200], abs=2)


JPEG_KINDS = [
    {},
    {"optimize": True, "subsampling": 0},
    {"restart_marker_rows": 1},
    {"progressive": True},
]


@pytest.mark.parametrize("settings", JPEG_KINDS)
@pytest.mark.parametrize("missing", [1, 2])
def test_a_jpeg_without_its_end_marker_is_read_whole(settings, missing):
    for pixels in (TEXTURE, PICTURE, TEXTURE[..., 0]):
        data = jpeg(pixels, **settings)
        Path("whole.jpg").write_bytes(data)
        Path("cut.jpg").write_bytes(data[:-missing])
        np.testing.assert_array_equal(decoded("cut.jpg"), decoded("whole.jpg"))


@pytest.mark.parametrize("settings", JPEG_KINDS)
def test_a_jpeg_that_is_cut_anywhere_is_unreadable_or_unchanged(settings):
    data = jpeg(TEXTURE[:24, :16], **settings)
    Path("whole.jpg").write_bytes(data)
    for length in range(1, len(data)):
        Path("cut.jpg").write_bytes(data[:length])
        if why_unreadable(Path("cut.jpg")) is None:
            np.testing.assert_array_equal(decoded("cut.jpg"), decoded("whole.jpg"))


def test_an_end_marker_does_not_hide_that_half_of_a_jpeg_is_missing():
    data = jpeg()
    Path("half.jpg").write_bytes(data[: len(data) * 2 // 3] + b"\xff\xd9")
    assert "truncated" in why_unreadable(Path("half.jpg"))


@pytest.mark.parametrize("settings", JPEG_KINDS)
@pytest.mark.parametrize("trailer", [b"", b"a phone's own data"])
def test_a_jpeg_may_really_end_in_grey(settings, trailer):
    pixels = PICTURE.copy()
    pixels[96:] = 128
    Path("grey.jpg").write_bytes(jpeg(pixels, **settings) + trailer)
    assert (decoded("grey.jpg")[-1] == 128).all()


@needs_shared
def test_the_reference_photos_are_read_whole():
    cases = SHARED / "cases"
    plain = decoded(cases / "heic-tiled/plain.jpg").astype(int)
    for name in ("heic-tiled/tiled.heic", "jpeg-no-end-marker/a.jpg"):
        assert np.abs(decoded(cases / name) - plain).mean() < 2
    copies = [Sample(name, cases / "heic-named-jpg" / name) for name in ("b.heic", "a.jpg")]
    assert unreadable_samples(copies, content_digests(copies)) == {}
