from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from helpers import cached
from pad_bench.api import Box, Crop, Sample
from pad_bench.preprocessing.face_region import region_around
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


def bilinear(pixels, size):
    """Interpolate each new pixel on its own, with pixel centres at half-integers."""
    height, width = pixels.shape[:2]
    result = np.empty((size, size, 3))
    for row, column in np.ndindex(size, size):
        y = np.clip((row + 0.5) * height / size - 0.5, 0, height - 1)
        x = np.clip((column + 0.5) * width / size - 0.5, 0, width - 1)
        weights = np.outer(1 - abs(np.arange(height) - y), np.ones(width)).clip(0)
        weights *= (1 - abs(np.arange(width) - x)).clip(0)
        result[row, column] = np.tensordot(weights, pixels, 2)
    return result


@pytest.mark.parametrize("size", [7, 30, 70])
def test_linear_resizing_does_not_antialias(still, size):
    (image,) = cropped(replace(still, face="whole"), Crop(size, shrink="linear"))
    np.testing.assert_allclose(image, bilinear(NOISE, size), atol=1)
    (smooth,) = cropped(replace(still, face="whole"), Crop(size, shrink="linear-antialiased"))
    assert smooth.std() < image.std()


@pytest.mark.parametrize(
    ("box", "scale", "columns", "rows"),
    [
        (Box(30, 20, 10, 16), 2, (25, 46), (12, 45)),
        (Box(0, 40, 10, 16), 2, (0, 21), (27, 60)),  # shifted into the corner
        (Box(30, 20, 10, 29.5), 2.7, (25, 46), (0, 60)),  # only a scale of 2 fits
    ],
)
def test_a_box_shaped_region_keeps_its_shape_within_the_frame(box, scale, columns, rows):
    region = region_around(Image.fromarray(NOISE), box, Crop(scale=scale, shape="box"))
    np.testing.assert_array_equal(region, NOISE[slice(*rows), slice(*columns)])


@pytest.mark.parametrize(
    ("padding", "row_above", "column_after"),
    [
        ("black", 0, 0),
        ("edge", NOISE[0, 50:], NOISE[:25, 79]),
        ("mirror", NOISE[1, 50:], NOISE[:25, 78]),
    ],
)
def test_a_padded_crop_stays_centred_on_the_face(still, padding, row_above, column_after):
    (image,) = cropped(replace(still, face=Box(60, -5, 20, 20)), Crop(40, 2, padding=padding))
    np.testing.assert_array_equal(image[15:, :30], NOISE[:25, 50:])
    np.testing.assert_array_equal(image[14, :30], row_above)
    np.testing.assert_array_equal(image[15:, 30], column_after)


def test_each_crop_setting_has_its_own_cache_entry(still):
    sample = replace(still, face=Box(0, 0, 30, 40))
    settings = [{}, {"shrink": "linear"}, {"shape": "box"}, {"padding": "edge"}]
    assert len({cropped(sample, Crop(16, **each)).tobytes() for each in settings}) == 4
