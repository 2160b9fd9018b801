"""Faces are found in dim light, at any quarter turn and when they fill the frame."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from helpers import SHARED, cached, needs_shared, padbench, write_clip
from pad_bench.api import Box, Crop, Sample
from pad_bench.media.digests import content_digests
from pad_bench.media.stills import read_image
from pad_bench.preprocessing import mtcnn
from pad_bench.preprocessing.boxes import overlap
from pad_bench.preprocessing.face_region import region_around
from pad_bench.preprocessing.faces import find_face, find_faces
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.simulation.drawing import drawn_portraits


@cache
def scene():
    """A drawn portrait that is off the centre of a frame that is not square."""
    image = Image.new("RGB", (440, 340), (190, 190, 190))
    image.paste(Image.fromarray(drawn_portraits(1)[0].pixels).resize((260, 260)), (150, 60))
    return image


def dimmed(image, share=0.12):
    return image.point(lambda level: round(share * level))


def crop_of(image, crop):
    image.save("still.png")
    (pixels,) = cached([Sample("still", Path("still.png"))], crop).read(np.arange(1))
    return pixels.astype(int)


def test_an_ordinary_photo_is_searched_once_as_it_is(monkeypatch):
    searched, detect = [], mtcnn.detect

    def spy(image, min_face_side):
        searched.append(image)
        return detect(image, min_face_side)

    monkeypatch.setattr(mtcnn, "detect", spy)
    assert find_face(scene()).quarter_turns == 0
    assert [image.tobytes() for image in searched] == [scene().tobytes()]


@pytest.mark.parametrize("lamp", [False, True])
def test_a_dim_face_is_found_and_its_crop_stays_dim(lamp):
    dim = dimmed(scene(), 0.05)
    if lamp:
        ImageDraw.Draw(dim).rectangle((0, 0, 80, 200), "white")
    assert mtcnn.detect(dim, 48) == []
    box = find_face(dim).box
    assert overlap(box, find_face(scene()).box) > 0.75
    region = region_around(dim, box, Crop())
    np.testing.assert_array_equal(crop_of(dim, Crop(region.width)), region)


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("crop", [Crop(32), Crop(32, 1.2, shape="box")])
def test_a_turned_face_gives_an_upright_crop(turns, crop):
    turned = scene().rotate(90 * turns, expand=True)
    assert find_face(turned).quarter_turns == 4 - turns
    upright, found = crop_of(scene(), crop), crop_of(turned, crop)
    differences = [np.abs(np.rot90(found, k) - upright).mean() for k in range(4)]
    assert np.argmin(differences) == 0
    assert differences[0] < 15


@pytest.mark.parametrize(("share", "turns"), [(0.05, 0), (1, 1), (1, 2)])
def test_a_bystander_does_not_take_the_place_of_a_dark_or_turned_face(share, turns):
    subject, bystander = (Image.fromarray(portrait.pixels) for portrait in drawn_portraits(2))
    frame = Image.new("RGB", (560, 340), "grey")
    frame.paste(dimmed(subject.resize((340, 340)), share).rotate(90 * turns))
    frame.paste(bystander.resize((200, 200)), (360, 20))
    first, second = find_faces(frame)
    assert (first.box.x < 170, first.quarter_turns) == (True, -turns % 4)
    assert (second.box.x > 360, second.quarter_turns) == (True, 0)


def test_a_turned_faces_landmarks_are_in_the_frames_own_pixels():
    x, y = find_face(scene()).landmarks.T
    turned = find_face(scene().rotate(90, expand=True))
    np.testing.assert_allclose(turned.landmarks, np.column_stack([y, scene().width - x]), atol=8)


def test_every_path_to_a_crop_turns_a_sideways_clip():
    clip = Sample("clip", write_clip(Path("clip.mp4"), [np.rot90(scene()).copy()] * 2))
    pipeline = InputPipeline(Preprocessing(Crop(32), 2), content_digests([clip]))
    both = np.arange(2)
    from_cache = pipeline.cached_frames(pipeline.prepare([clip])).read(both)
    assert np.abs(from_cache - crop_of(scene(), Crop(32))).mean() < 15

    def unaltered(sample, image, box):
        yield "copy", region_around(image, box, Crop(32))

    ((_, altered),) = pipeline.altered_frames([clip], unaltered, 1, lambda *_: None)
    known_faces = {}
    (found,) = pipeline.new_frames([clip], known_faces, lambda *_: None)
    (reused,) = pipeline.new_frames([clip], known_faces, lambda *_: None)
    for frames in (altered, found, reused):
        np.testing.assert_array_equal(frames.read(both), from_cache)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (47, 47), (640, 480)])
@pytest.mark.parametrize("level", [0, 6, 255])
def test_an_empty_frame_has_no_face(size, level):
    noise = np.random.default_rng(0).integers(0, 4, (size[1], size[0], 3))
    assert find_faces(Image.fromarray(np.minimum(level + noise, 255).astype(np.uint8))) == []


@needs_shared
def test_the_reference_faces_are_found():
    cases = SHARED / "cases"
    for file in sorted(cases.glob("dim-light/*.png")):
        assert overlap(find_face(read_image(file)).box, Box(150, 145, 150, 205)) > 0.6
    tight = find_face(read_image(cases / "tight-crop/tight.png"))
    assert overlap(tight.box, Box(0, 0, 170, 225)) > 0.6
    upright = crop_of(read_image(cases / "sideways/upright.jpg"), Crop(32))
    for name in ("sideways.jpg", "upside.jpg"):
        assert (
            np.abs(crop_of(read_image(cases / "sideways" / name), Crop(32)) - upright).mean() < 20
        )


@needs_shared
@pytest.mark.slow
def test_all_london_faces_are_found_in_dim_light():
    files = sorted(SHARED.glob("frll/neutral_front/*.jpg"))
    assert len(files) == 102
    for file in files:
        photo = read_image(file)
        face = find_face(dimmed(photo))
        assert face.quarter_turns == 0
        assert overlap(face.box, find_face(photo).box) > 0.8


def test_preparing_names_every_file_without_a_face_and_the_remedy():
    rows = ["path,label,face_x,face_y,face_width,face_height", "face.png,live,,,,"]
    scene().save("face.png")
    for number in range(22):
        Image.new("RGB", (30, 30), (number, 0, 0)).save(f"wall{number}.png")
        rows.append(f"wall{number}.png,spoof,{'900,0,9,9' if number == 1 else ',,,'}")
    Path("list.csv").write_text("\n".join(rows))
    said = " ".join(padbench("data", "prepare", "list.csv").stderr.split())
    assert f"No face was found in {Path('wall0.png').absolute()}." in said
    assert "wall1.png is outside its frame" in said
    assert "face.png" not in said
    assert "face_x, face_y, face_width and face_height" in said
    (listing,) = Path("cache/sheets").rglob("*.txt")
    assert str(listing.absolute()) in said
    assert [Path(line).name for line in listing.read_text().splitlines()] == [
        f"wall{number}.png" for number in range(22)
    ]


def test_scoring_names_a_file_without_a_face_and_the_remedy(data):
    padbench("run", "--detector", "toy-frozen", "--protocol", "holdout", "--data", data)
    scene().save("face.png")
    Image.new("RGB", (64, 64)).save("wall.png")
    said = padbench("score", "toy-frozen", "face.png", "wall.png").stderr
    assert "No face was found in wall.png. Crop the face, and pass --cropped." in said
