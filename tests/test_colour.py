"""HDR, wide gamuts and non-square pixels come out as a display shows them.

Each test encodes known sRGB colours with the standards' formulas and published matrices.
"""

import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from helpers import SHARED, cached, json_rows, needs_shared, write_dataset
from pad_bench.api import Box, Crop, Sample
from pad_bench.media.encoding import encoding_of
from pad_bench.media.frames import sample_frames

COLOURS = np.array([(200, 150, 120), (90, 55, 40), (230, 60, 70), (70, 110, 220), (255, 255, 255)])
PATCH = 32
TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
BT2020_LUMA = np.array([0.2627, 0.678, 0.0593])
LIGHT = ((COLOURS / 255 + 0.055) / 1.055) ** 2.4
P3_SIGNAL = 1.055 * (LIGHT @ TO_P3.T) ** (1 / 2.4) - 0.055
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def pq_signal():
    power = (203 / 10_000 * LIGHT @ TO_BT2020.T) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg_signal():
    display = 203 / 1000 * LIGHT @ TO_BT2020.T
    scene = display * (display @ BT2020_LUMA)[:, None] ** (1 / 1.2 - 1)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def patches(values):
    return np.asarray(values)[None].repeat(2 * PATCH, 0).repeat(PATCH, 1)


def image_of(signal):
    return Image.fromarray(patches(np.round(255 * signal).astype(np.uint8)))


def decoded(path):
    return next(sample_frames(Path(path), 1))[1]


def colour_error(path):
    return np.abs(np.asarray(decoded(path))[PATCH, PATCH // 2 :: PATCH] - COLOURS).max()


def p3_profile():
    """sRGB's profile with Display P3's colourants, adapted to D50, in place of its own."""
    profile = bytearray(SRGB_PROFILE)
    colourants = {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.2920, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    for tag, xyz in colourants.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(65536 * value) for value in xyz))
    return bytes(profile)


def write_ten_bit_clip(name, signal, primaries, transfer):
    luma = signal @ BT2020_LUMA
    blue, red = (signal[:, 2] - luma) / 1.8814, (signal[:, 0] - luma) / 1.4746
    planes = [patches(64 + 876 * luma), *(patches(512 + 896 * c)[::2, ::2] for c in (blue, red))]
    frame = av.VideoFrame(len(COLOURS) * PATCH, 2 * PATCH, "yuv420p10le")
    for plane, values in zip(frame.planes, planes, strict=True):
        rows = np.zeros((plane.height, plane.line_size // 2), "<u2")
        rows[:, : plane.width] = values.round()
        plane.update(rows)
    with av.open(name, "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"crf": "1"})
        stream.width, stream.height, stream.pix_fmt = frame.width, frame.height, "yuv420p10le"
        codec = stream.codec_context
        codec.color_primaries, codec.color_trc, codec.colorspace = primaries, transfer, 9
        container.mux(stream.encode(frame) + stream.encode())


def test_sdr_white_has_the_levels_that_bt_2408_gives():
    assert hlg_signal()[-1] == pytest.approx([0.75] * 3, abs=0.002)
    assert pq_signal()[-1] == pytest.approx([0.58] * 3, abs=0.002)


@pytest.mark.parametrize(
    ("signal", "primaries", "transfer", "name"),
    [
        (hlg_signal(), 9, 18, "BT.2020 HLG"),
        (pq_signal(), 9, 16, "BT.2020 PQ"),
        (P3_SIGNAL, 12, 1, "Display P3"),
        (COLOURS / 255, 1, 1, "sRGB"),
    ],
)
def test_video_is_converted_to_srgb(signal, primaries, transfer, name):
    write_ten_bit_clip("clip.mov", signal, primaries, transfer)
    assert colour_error("clip.mov") <= 3
    assert encoding_of(Path("clip.mov")).colour_space == name


def test_what_is_brighter_than_sdr_white_is_white():
    write_ten_bit_clip("clip.mov", np.ones((len(COLOURS), 3)), 9, 16)
    assert np.asarray(decoded("clip.mov")).min() == 255


@needs_shared
def test_the_reference_hlg_clip_matches_its_sdr_original():
    hlg, sdr = (decoded(SHARED / "cases/hdr-video" / name) for name in ("hlg.mov", "sdr.mp4"))
    assert np.abs(np.asarray(hlg, int) - np.asarray(sdr)).mean() < 3


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tiff", "a.webp", "a.avif", "a.heic"])
def test_a_still_with_a_profile_is_converted_to_srgb(name):
    image = image_of(P3_SIGNAL)
    writer = pillow_heif.from_pillow(image) if name == "a.heic" else image
    settings = {} if name == "a.tiff" else {"quality": 100}
    writer.save(name, icc_profile=p3_profile(), **settings)
    assert colour_error(name) <= 3
    assert np.abs(255 * P3_SIGNAL - COLOURS).max() > 15


def test_a_jpeg_2000_with_a_profile_is_converted_to_srgb():
    image_of(P3_SIGNAL).save("a.jp2")
    data, profile = Path("a.jp2").read_bytes(), p3_profile()
    header, colour = data.index(b"jp2h") - 4, data.index(b"colr") - 4
    box = struct.pack(">I4s3B", 11 + len(profile), b"colr", 2, 0, 0) + profile
    header_length = int.from_bytes(data[header : header + 4]) - 15 + len(box)
    parts = [data[:header], header_length.to_bytes(4), data[header + 4 : colour], box]
    Path("a.jp2").write_bytes(b"".join(parts) + data[colour + 15 :])
    assert colour_error("a.jp2") <= 2


@pytest.mark.parametrize("name", ["a.heic", "a.png", "a.avif"])
@pytest.mark.parametrize(("signal", "codes"), [(P3_SIGNAL, (12, 13)), (hlg_signal(), (9, 18))])
def test_a_still_with_colour_codes_is_converted_to_srgb(name, signal, codes):
    image = image_of(signal)
    if name == "a.heic":
        pillow_heif.from_pillow(image).save(
            name, quality=100, color_primaries=codes[0], transfer_characteristics=codes[1]
        )
    elif name == "a.png":
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", bytes([*codes, 0, 1]))
        image.save(name, pnginfo=chunks)
    else:
        image.save(name, quality=100)
        as_srgb, declared = (b"nclx" + struct.pack(">2H", *pair) for pair in [(1, 13), codes])
        Path(name).write_bytes(Path(name).read_bytes().replace(as_srgb, declared))
    assert colour_error(name) <= 8  # a step of 8-bit HLG is several levels of sRGB


@pytest.mark.parametrize(
    ("mode", "profile"),
    [("RGB", SRGB_PROFILE), ("RGBA", SRGB_PROFILE), ("RGB", b"damaged"), ("L", p3_profile())],
    ids=["srgb", "transparent", "damaged", "for-other-channels"],
)
def test_an_srgb_or_unusable_profile_changes_no_pixel(mode, profile):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    image = Image.fromarray(noise).convert(mode)
    image.save("a.png", icc_profile=profile)
    np.testing.assert_array_equal(decoded("a.png"), image.convert("RGB"))
    assert encoding_of(Path("a.png")).colour_space == "sRGB"


def write_anamorphic_clip(name, pixel_aspect, rotation=0):
    """Write 96 x 64 stored pixels, with a white block in columns 32 to 63 and rows 16 to 47."""
    pixels = np.zeros((64, 96, 3), np.uint8)
    pixels[16:48, 32:64] = 255
    with av.open(name, "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"crf": "1"})
        stream.width, stream.height = 96, 64
        stream.codec_context.sample_aspect_ratio = pixel_aspect
        stream.set_display_rotation(rotation)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")) + stream.encode())


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
@pytest.mark.parametrize(
    ("pixel_aspect", "rotation", "size"),
    [
        (Fraction(4, 3), 0, (128, 64)),
        (Fraction(1, 2), 0, (96, 128)),
        (Fraction(4, 3), 90, (64, 128)),
        (Fraction(1280, 1281), 0, (96, 64)),
    ],
)
def test_a_videos_pixels_are_made_square(name, pixel_aspect, rotation, size):
    write_anamorphic_clip(name, pixel_aspect, rotation)
    assert decoded(name).size == size


def test_a_given_box_is_in_the_stored_pixels_of_a_stretched_video():
    write_anamorphic_clip("clip.mp4", Fraction(2))
    frames = cached([Sample("clip", Path("clip.mp4"), face=Box(32, 16, 32, 32))], Crop(64))
    (crop,) = frames.read(np.arange(1))
    assert crop[18:46, 2:62].min() > 240
    assert crop[:14].max() < 15


def test_the_audit_sees_a_colour_space_that_only_one_class_has():
    folder = write_dataset(Path("data"), subjects=30)

    def format_verdicts():
        rows = json_rows("data", "audit", folder)
        return {row["attack"]: row["verdict"] for row in rows if row["cue"] == "format"}

    assert "shortcut" not in format_verdicts().values()
    for file in folder.glob("*print*"):
        Image.open(file).copy().save(file, icc_profile=p3_profile())
    verdicts = format_verdicts()
    assert verdicts["print"] == "shortcut"
    assert verdicts["replay"] != "shortcut"


def test_the_format_cue_tells_hdr_and_stretched_clips_from_plain_ones():
    write_ten_bit_clip("hlg.mp4", hlg_signal(), 9, 18)
    write_ten_bit_clip("ten-bit.mp4", COLOURS / 255, 1, 1)
    write_anamorphic_clip("stretched.mp4", Fraction(4, 3))
    write_anamorphic_clip("plain.mp4", Fraction(1))
    assert len({frozenset(encoding_of(clip).traits) for clip in Path().glob("*.mp4")}) == 4
