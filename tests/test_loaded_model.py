"""The model that `pad_bench.load` returns."""

import io
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pad_bench
from export_helpers import stored_members, zipped
from helpers import damage, write_clip
from pad_bench.api import UserError
from pad_bench.preprocessing.faces import find_face
from pad_bench.simulation.drawing import drawn_portraits


@pytest.fixture
def model():
    """A model whose score is the mean brightness of the crop."""
    return pad_bench.load(zipped(stored_members()))


def grey(level):
    return np.full((32, 32, 3), level, np.uint8)


def test_every_form_of_an_image_gets_the_score_and_the_box_of_its_file(model):
    upright = Image.fromarray(drawn_portraits(1)[0].pixels[:, 8:])
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save("photo.png", exif=exif)
    expected = model.score("photo.png")
    assert expected.box == pytest.approx(find_face(upright).box)
    assert expected.score == pad_bench.score("changed.padbench", "photo.png")["score"][0]
    content = Path("photo.png").read_bytes()
    forms = [
        Path("photo.png"),
        content,
        bytearray(content),
        np.asarray(upright),
        upright.convert("RGBA"),
    ]
    with Image.open("photo.png") as opened:
        assert [model.score(form) for form in [*forms, opened]] == [expected] * 6
        assert opened.getexif()[0x0112] == 6
    assert model.score(io.BytesIO(content)) == expected
    assert model.score_batch(iter(forms)) == [expected] * 5
    assert (
        model.score(np.asarray(upright)[..., ::-1].copy()[..., ::-1], box=expected.box) == expected
    )


def test_a_clip_gets_the_mean_of_the_frames_that_the_benchmark_takes(model):
    frames = [grey(4 * number) for number in range(40)]
    expected = np.mean([4 * number for number in range(2, 40, 4)])
    Path("frames").mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(f"frames/{number}.png")
    for clip in (
        frames,
        deque(frames),
        iter(frames),
        np.array(frames),
        "frames",
        [f"frames/{n}.png" for n in range(40)],
    ):
        result = model.score_clip(clip, cropped=True)
        assert (result.score, result.frames) == (expected, 10)
    video = write_clip(Path("clip.mp4"), frames)
    of_command = pad_bench.score("changed.padbench", video, cropped=True)["score"][0]
    assert of_command == pytest.approx(expected, abs=3)
    for clip in (video, video.read_bytes()):
        assert model.score_clip(clip, cropped=True).score == of_command


def test_an_input_without_a_score_is_never_accepted_and_spoils_no_other(model):
    jpeg = io.BytesIO()
    Image.effect_noise((64, 64), 50).save(jpeg, "JPEG")
    write_clip(Path("clip.mp4"), [grey(0)] * 5)
    playlist = b"ffconcat version 1.0\nfile clip.mp4\n"
    bad = [b"", b"no image", jpeg.getvalue()[:900], playlist]
    *unreadable, good = model.score_batch([*bad, grey(0)], cropped=True)
    assert [result.decision for result in unreadable] == ["unreadable"] * 4
    assert good.accepted
    faceless = model.score(grey(0))
    assert (faceless.decision, faceless.box) == ("no response", None)
    for result in [*unreadable, faceless, model.score_clip([])]:
        assert result.reason
        assert not result.accepted
        assert not result
    assert model.score_batch([]) == []


def closed_image():
    Image.fromarray(grey(1)).save("closed.png")
    with Image.open("closed.png") as image:
        return image


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.score(grey(1) / 255), "uint8"),
        (lambda model: model.score(grey(1).transpose(2, 0, 1)), r"\(3, 32, 32\)"),
        (lambda model: model.score([grey(1)]), "score_batch"),
        (lambda model: model.score_batch(grey(1)), "use `score`"),
        (lambda model: model.score_batch("photo.png"), "use `score`"),
        (lambda model: model.score("absent.png"), "does not exist"),
        (lambda model: model.score("A" * 10_000), "does not exist"),
        (lambda model: model.score("."), "is a folder"),
        (lambda model: model.score(closed_image()), "was closed"),
        (lambda model: model.score(None), "cannot score a NoneType"),
        (lambda model: model.score(grey(1), box=(0, 0, -1, 5)), "width and height"),
    ],
)
def test_a_wrong_argument_is_an_error(model, call, cause):
    with pytest.raises(UserError, match=cause):
        call(model)


@pytest.mark.slow
def test_threads_get_their_own_results_and_nothing_is_printed_or_written(data, capfd, monkeypatch):
    pad_bench.run("lbp-svm", "holdout", data=data)  # which uses the feature cache in a run
    pad_bench.export("lbp-svm", "door.padbench")
    clip = write_clip(Path("clip.avi"), [grey(level) for level in range(20)], "mjpeg")
    damage(clip, 1)
    inputs = [*sorted(data.glob("*.png"))[:24], clip]
    temporary = Path("temporary").absolute()
    temporary.mkdir()
    files = set(Path().rglob("*"))
    capfd.readouterr()

    with monkeypatch.context() as patch:
        patch.setattr("tempfile.tempdir", str(temporary))
        model = pad_bench.load("door.padbench")
        temporary.rmdir()  # It must be empty. Now scoring cannot even make a file for a moment.
        expected = [model.score(each, cropped=True) for each in inputs]
        with ThreadPoolExecutor(8) as threads:
            found = list(threads.map(lambda each: model.score(each, cropped=True), inputs))
    assert len({result.score for result in expected}) == len(inputs)
    assert found == expected
    assert set(Path().rglob("*")) == files - {Path("temporary")}
    assert capfd.readouterr() == ("", "")
