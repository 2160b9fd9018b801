"""Decoding stills, videos and folders of frames."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from helpers import damage, write_clip
from pad_bench.api import Sample
from pad_bench.media import digests, images
from pad_bench.media.frames import sample_frames
from pad_bench.media.images import UnreadableFile
from pad_bench.preprocessing.unreadable import unreadable_samples

# Four greys in a 2 x 2 layout that no turn or mirror maps to itself.
UPRIGHT = np.array([[30, 90], [160, 230]], np.uint8).repeat(32, 0).repeat(48, 1)
UPRIGHT_RGB = np.dstack([UPRIGHT] * 3)


def frames(path, count=1):
    return {number: np.asarray(image) for number, image in sample_frames(Path(path), count)}


def assert_upright(pixels):
    assert pixels.shape == UPRIGHT_RGB.shape
    assert np.abs(pixels.astype(int) - UPRIGHT_RGB).mean() < 3


def ramp(count):
    """Frames whose grey level is five times their number."""
    return [np.full((48, 64, 3), 5 * number, np.uint8) for number in range(count)]


@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(1, UPRIGHT), (2, UPRIGHT[:, ::-1]), (3, UPRIGHT[::-1, ::-1]), (6, np.rot90(UPRIGHT))],
)
@pytest.mark.parametrize("name", ["still.JPG", "still.tiff", "still.png"])
def test_exif_orientation_is_applied_once(name, orientation, stored):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(stored).save(name, exif=exif)
    assert_upright(frames(name)[0])


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK"])
def test_colour_modes(mode):
    name = "still.jpg" if mode == "CMYK" else "still.png"
    Image.fromarray(UPRIGHT).convert(mode).save(name)
    assert_upright(frames(name)[0])


@pytest.mark.parametrize("name", ["still.png", "still.tif", "still.pgm"])
def test_sixteen_bits_are_scaled_and_not_clipped(name):
    Image.fromarray(UPRIGHT.astype(np.uint16) * 257).save(name)
    np.testing.assert_array_equal(frames(name)[0], UPRIGHT_RGB)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_the_display_matrix_is_applied_once(turns, mirror):
    # A player turns the stored frame anticlockwise, and then mirrors it.
    stored = np.rot90(UPRIGHT_RGB[:, ::-1] if mirror else UPRIGHT_RGB, -turns).copy()
    clip = write_clip(Path("clip.mov"), [stored] * 3, rotation=90 * turns, mirror=mirror)
    assert_upright(frames(clip)[1])


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("b: c.mov", "libx264"), ("d.avi", "mpeg4"), ("e.avi", "mjpeg")],
)
def test_video_frames_are_spread_evenly(name, codec):
    clip = write_clip(Path(name).absolute(), ramp(40), codec)
    sampled = frames(name, 4)
    assert list(sampled) == [5, 15, 25, 35]
    assert [round(pixels.mean() / 5) for pixels in sampled.values()] == list(sampled)
    assert list(frames(clip, 100)) == list(range(40))


@pytest.mark.parametrize("codec", ["libx264", "mjpeg", "prores"])
def test_a_video_with_a_damaged_frame_yields_the_others(codec, capsys):
    clip = write_clip(Path("clip.mov"), ramp(40), codec)
    damage(clip, 15)
    levels = [pixels.mean() / 5 for pixels in frames(clip, 4).values()]
    assert levels == pytest.approx([5, 15, 25, 35], abs=3)
    assert "1 damaged frame in clip.mov" in capsys.readouterr().err


def test_a_folder_is_read_in_natural_order_past_damage_and_clutter(capsys):
    Path("clip").mkdir()
    for number, pixels in enumerate(ramp(12)):
        Image.fromarray(pixels).save(f"clip/frame{number}.png")
    for name in ("frame6.png", "._frame1.png", "Thumbs.db"):
        Path("clip", name).write_bytes(b"junk")
    levels = {number: pixels.mean() for number, pixels in frames("clip", 3).items()}
    assert levels == {2: 10, 5: 25, 10: 50}
    assert "frame6.png" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jpg", b"", "empty"),
        ("a.jpg", b"text", "not an image"),
        ("a.mp4", b"text", "not a video"),
    ],
)
def test_a_corrupt_file_gives_its_cause(name, content, cause):
    pytest.importorskip("av")
    Path(name).write_bytes(content)
    with pytest.raises(UnreadableFile, match=cause):
        frames(name)


def test_a_still_that_is_cut_short_or_too_large_is_refused(monkeypatch):
    Image.effect_noise((64, 64), 50).save("a.jpg")
    Path("half.jpg").write_bytes(Path("a.jpg").read_bytes()[:1200])
    with pytest.raises(UnreadableFile, match="truncated"):
        frames("half.jpg")
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    with pytest.raises(UnreadableFile, match="over the limit"):
        frames("a.jpg")


def test_a_huge_file_is_refused_by_name_without_being_read(monkeypatch):
    for name, size in {"huge.mp4": 21 * 10**9, "huge.png": 2 * 10**9}.items():
        with Path(name).open("wb") as file:
            file.truncate(size)
    monkeypatch.delattr(digests, "file_digest")
    samples = [Sample(name, Path(name)) for name in ("huge.mp4", "huge.png")]
    assert unreadable_samples(samples, digests.content_digests(samples)) == {
        "huge.mp4": "it is over the limit of 20 GB",
        "huge.png": "it is over the limit of 1 GB",
    }


def test_a_video_of_huge_frames_is_refused_before_any_is_decoded(monkeypatch):
    clip = write_clip(Path("clip.mp4"), ramp(3))
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    monkeypatch.delattr("pad_bench.media.video.decode")
    with pytest.raises(UnreadableFile, match="64 x 48 is over the limit"):
        frames(clip)


def test_a_video_whose_tags_are_not_utf_8_is_read():
    write_clip(Path("a.avi"), ramp(4), "mpeg4")
    video = Path("a.avi").read_bytes()
    assert b"Lavf" in video
    Path("a.avi").write_bytes(video.replace(b"Lavf", b"L\xe4\xfff"))
    assert len(frames("a.avi", 4)) == 4
