"""`padbench score FOLDER` gives each photo a row, and averages only the frames of one video."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pad_bench
from helpers import SHARED, needs_shared, refusal, write_clip
from pad_bench.api import UserError
from pad_bench.datasets.unlabelled import samples_from_files
from pad_bench.simulation.drawing import drawn_portraits


def save_all(folder, images, name="{}.png"):
    Path(folder).mkdir(parents=True)
    for number, image in enumerate(images):
        image.save(Path(folder, name.format(number)))


def at_the_door(face, left=200):
    """A small face in front of a backdrop that never changes."""
    scene = Image.linear_gradient("L").resize((640, 480)).convert("RGB")
    scene.paste(face.resize((160, 160)), (left, 100))
    return scene


def ids(*files, **options):
    """Return the ids of the rows, if all images of a clip get the same decision."""
    new = samples_from_files(files, cropped=False, **options)
    frames = {image for images in new.images_by_guessed_clip.values() for image in images}
    return [sample.id for sample in new.samples if sample.id not in frames]


@pytest.fixture(scope="module")
def faces():
    return [Image.fromarray(portrait.pixels) for portrait in drawn_portraits(4)]


def test_a_print_among_live_stills_gets_its_own_decision(data):
    pad_bench.run("toy-supervised", "holdout", data=data)
    save_all("photos", [Image.new("RGB", (40, 40), (level,) * 3) for level in (60,) * 4 + (220,)])
    rows = pad_bench.score("results", "photos", cropped=True)
    assert rows["file"].tolist() == [f"photos/{number}.png" for number in range(5)]
    assert rows["decision"].tolist() == ["bona fide"] * 4 + ["attack"]
    clip = pad_bench.score("results", "photos", cropped=True, images="frames")
    assert clip[["file", "score"]].to_numpy().tolist() == [["photos", pytest.approx(92)]]
    assert "Did you mean 'frames'" in refusal("score", "results", "photos", "--images", "frame")


def test_images_that_look_like_a_clip_get_one_row_only_if_their_decisions_agree(data, capsys):
    pad_bench.run("toy-supervised", "holdout", data=data)
    Image.new("RGB", (40, 40)).save("black.png")
    threshold = pad_bench.score("results", "black.png", cropped=True)["threshold"][0]
    stripes = np.tile(np.repeat([-40, 40], 10), (40, 2))

    def still(mean):
        return Image.fromarray((stripes + round(mean)).astype(np.uint8)).convert("RGB")

    # The odd one out is second of many, where sampling a video's frames would pass over it.
    live, printed = still(threshold - 3), still(threshold + 3)
    save_all("same", [live] * 40)
    save_all("mixed", [live, printed, *[live] * 38])
    assert ids("same", "mixed") == ["same", "mixed"]
    capsys.readouterr()
    rows = pad_bench.score("results", ["same", "mixed", "same/3.png"], cropped=True)
    assert rows["file"].tolist() == ["same", "same/3.png", *(f"mixed/{n}.png" for n in range(40))]
    assert rows.query("decision == 'attack'")["file"].tolist() == ["mixed/1.png"]
    notes = " ".join(capsys.readouterr().err.split())
    assert "images in same for the frames" in notes
    assert "mixed look alike, but their decisions differ" in notes


def test_the_frames_of_a_clip_are_one_sample(faces):
    save_all("clip", [at_the_door(faces[0], 200 + 3 * step) for step in range(12)], "f{}.jpg")
    assert ids("clip/") == ["clip/"]
    assert ids("clip", images="photos") == [f"clip/f{number}.jpg" for number in range(12)]


@pytest.mark.parametrize("people", [[0, 1, 2, 3], [0, 0, 0, 0, 1], [0, 0, 1, 0, 0]])
def test_numbered_photos_from_one_camera_are_not_averaged(faces, people, capsys):
    save_all("door", [at_the_door(faces[person]) for person in people], "frame_{:04}.png")
    assert len(ids("door")) == len(people)
    assert "--images frames" in capsys.readouterr().err


@needs_shared
def test_no_run_of_studio_portraits_passes_for_a_clip():
    portraits = sorted((SHARED / "frll/neutral_front").glob("*.jpg"))[:8]
    for index, portrait in enumerate(portraits[1:]):
        Path(str(index)).mkdir()
        for number, file in enumerate([portraits[index], portraits[index], portrait]):
            Path(f"{index}/{number}.jpg").symlink_to(file)
        assert len(ids(str(index))) == 3


def test_videos_and_subfolders_are_scored_and_nothing_is_dropped_silently(faces, capsys):
    save_all("new", faces[:1], "alice.JPG")
    save_all("new/day 2/clip", [at_the_door(faces[0])] * 3)
    save_all("new/__MACOSX", faces[:1])
    write_clip(Path("new/day 2/clip/source.mp4"), [np.zeros((32, 32, 3), np.uint8)])
    for name in ("raw.dng", "notes.txt", "Thumbs.db", ".DS_Store", "._alice.JPG"):
        Path("new", name).touch()
    Path("new/day 2/up").symlink_to("..")
    assert ids("new", "new/alice.JPG") == [
        "new/alice.JPG",
        "new/day 2/clip",
        "new/day 2/clip/source.mp4",
    ]
    assert "a video: new/raw.dng." in " ".join(capsys.readouterr().err.split())


def test_an_empty_folder_and_a_misspelled_file_are_refused():
    Path("empty").mkdir()
    Path("Photo.JPG").touch()
    with pytest.raises(UserError, match="holds no still and no video"):
        ids("empty")
    with pytest.raises(UserError, match=r"Photo\.JPG, in another letter case"):
        ids("photo.jpg")
