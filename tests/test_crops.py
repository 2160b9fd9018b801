from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from helpers import cached
from pad_bench.api import Box, Crop, Sample
from pad_bench.preprocessing.faces import find_face
from pad_bench.simulation.canvas import EYE_DISTANCE, ORIGIN
from pad_bench.simulation.drawing import drawn_portraits

NOISE = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)


def cropped(sample, crop):
    frames = cached([sample], crop)
    return frames.read(np.arange(len(frames)))


@pytest.fixture
def still():
    Image.fromarray(NOISE).save("still.png")
    return Sample("still", Path("still.png"), face=Box(32, 10, 16, 20))


@pytest.mark.parametrize(
    ("box", "crop", "left", "top"),
    [
        (Box(32, 10, 16, 20), Crop(20), 30, 10),
        (Box(32, 20, 16, 20), Crop(40, scale=2), 20, 10),
        (Box(-5, 45, 20, 20), Crop(20), 0, 40),
    ],
)
def test_a_crop_is_the_square_around_the_box_without_loss(still, box, crop, left, top):
    (image,) = cropped(replace(still, face=box), crop)
    np.testing.assert_array_equal(image, NOISE[top : top + crop.size, left : left + crop.size])


def test_a_box_outside_the_frame_gives_no_crop(still):
    assert len(cropped(replace(still, face=Box(500, 10, 20, 20)), Crop(20))) == 0


def test_a_file_is_decoded_once_until_it_changes(still, monkeypatch):
    first = cropped(still, Crop(20))
    with monkeypatch.context() as patch:
        patch.delattr("pad_bench.preprocessing.crop_cache.crop_sample")
        np.testing.assert_array_equal(cropped(still, Crop(20)), first)
    Image.fromarray(255 - NOISE).save("still.png")
    np.testing.assert_array_equal(cropped(still, Crop(20)), 255 - first)


@pytest.mark.parametrize("size", [(640, 480), (3000, 2000)])
def test_mtcnn_finds_the_largest_face_where_it_is(size):
    pytest.importorskip("facenet_pytorch")
    large, small = (Image.fromarray(portrait.pixels) for portrait in drawn_portraits(2))
    scene = Image.new("RGB", size, "grey")
    assert find_face(scene) is None
    scene.paste(small.resize((200, 200)), (10, 10))
    scene.paste(large, (300, 100))
    eyes = [(300 + ORIGIN[0] + side * EYE_DISTANCE, 100 + ORIGIN[1]) for side in (-0.5, 0.5)]
    np.testing.assert_allclose(find_face(scene).landmarks[:2], eyes, atol=8)


def test_shrinking_by_area_weighs_parts_of_pixels(still):
    (image,) = cropped(replace(still, face=Box(0, 0, 30, 30)), Crop(20, shrink="area"))
    expected = NOISE[:30, :30].repeat(2, 0).repeat(2, 1).reshape(20, 3, 20, 3, 3).mean((1, 3))
    np.testing.assert_allclose(image, expected, atol=0.51)
