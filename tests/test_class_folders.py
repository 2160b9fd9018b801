"""`--data FOLDER` reads class folders, and `data manifest` writes what it read."""

import shutil
import tempfile
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pad_bench
from helpers import datasets_in, folds_of, json_rows, padbench, refusal
from pad_bench.api import UserError
from pad_bench.datasets import media_files, read_manifest
from pad_bench.simulation.drawing import drawn_portraits


def tree(*paths, root="d"):
    """Write a file with bytes of its own at each path."""
    for path in paths:
        file = Path(root, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(path)
    return root


def pictures(*paths, root="d"):
    """Write noise at each path, so that no two pictures look alike."""
    rng = np.random.default_rng(0)
    for path in paths:
        Path(root, path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 255, (16, 16, 3), np.uint8)).save(Path(root, path))
    return root


def read(*paths):
    (dataset,) = datasets_in(tree(*paths))
    return {sample.id: sample for sample in dataset.samples}


def words(text):
    return " ".join(text.split())


def test_two_folders_are_one_bona_fide_sample_and_one_attack():
    pictures("real/0.png", "fake/0.png", root=".")
    Path("list.csv").write_text("path,label\nreal/0.png,1\nfake/0.png,0\n")
    for arguments in (["."], ["list.csv", "--label", "1=bonafide"]):
        rows = json_rows("data", "check", *arguments)
        counts = {row["attack"]: row["found"] for row in rows if row["check"] == "count"}
        assert counts == {"bona fide": 1, "unspecified": 1}
    assert "--label 1=bonafide" in refusal("data", "check", "list.csv")


# Each line has a file, and then its split, species and subject. A bona fide sample has "-".
LAYOUTS = {
    "spellings": """
        Bona Fide/a.JPG, -, -, -
        Attacks/b.webm, -, unspecified, -""",
    "splits above, species below": """
        Training/live/a.jpg, train, -, -
        val/spoof/Print/b.jpg, dev, print, -
        TEST/spoof/replay/iphone/c.mp4, test, replay, -""",
    "classes above the splits": """
        real/train/a.jpg, train, -, -
        fake/test/mask/b.jpg, test, mask, -
        fake/print/train/c.jpg, train, print, -""",
    "wrapped in an archive's folders": """
        my_test_data/v2/lcc_training/real/a.png, train, -, -
        my_test_data/v2/lcc_evaluation/spoof/b.png, test, unspecified, -""",
    "numbered people": """
        live/007/a.jpg, -, -, 007
        spoof/007/a.jpg, -, unspecified, 007
        spoof/008/a.jpg, -, unspecified, 008""",
    "named people": """
        live/Alice/1/a.jpg, -, -, alice
        live/bob/1/a.jpg, -, -, bob
        spoof/alice/1/a.jpg, -, unspecified, alice
        spoof/bob/1/a.jpg, -, unspecified, bob
        spoof/carol/1/a.jpg, -, unspecified, carol""",
    "people above and below species": """
        live/s1/a.jpg, -, -, s1
        spoof/print/glossy/s1/a.jpg, -, print, s1
        spoof/s1/replay/a.jpg, -, replay, s1""",
    "people above the classes": """
        train/12/live/a.jpg, train, -, 12
        train/12/spoof/print/a.jpg, train, print, 12
        test/13/live/a.jpg, test, -, 13""",
    "people and species in one name": """
        live/live_01/a.jpg, -, -, 01
        spoof/print_01/a.jpg, -, print, 01
        spoof/01 replay/a.jpg, -, replay, 01""",
    "people of the attacks only": """
        live/a.jpg, -, -, -
        spoof/subject_1/a.jpg, -, unspecified, subject-1""",
    "devices and formats": """
        live/phone/images/a.jpg, -, -, -
        live/videos/a.mp4, -, -, -
        spoof/phone/images/a.jpg, -, unspecified, -
        spoof/videos/a.mp4, -, unspecified, -""",
    "species that sound like formats": """
        live/live/a.jpg, -, -, -
        spoof/spoof/photo/a.jpg, -, photo, -
        spoof/spoof/video/a.jpg, -, video, -
        spoof/spoof/something new/a.jpg, -, something new, -""",
    "species beside people": """
        live/alice/a.jpg, -, -, -
        live/bob/a.jpg, -, -, -
        spoof/print1/a.jpg, -, print1, -
        spoof/hologram/a.jpg, -, hologram, -""",
    "species above the classes": """
        print/live/a.jpg, -, -, -
        print/spoof/a.jpg, -, print, -
        replay/spoof/a.jpg, -, replay, -""",
    "clips with any names": """
        live/xq/1.jpg, -, -, -
        live/zt/1.jpg, -, -, -
        spoof/kw/1.jpg, -, unspecified, -
        spoof/clip_2/1.jpg, -, unspecified, -""",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_splits_species_and_subjects(layout):
    expected = [line.strip().split(", ") for line in LAYOUTS[layout].strip().splitlines()]
    samples = read(*(path for path, *_ in expected))
    found = [
        [s.id, s.split or "-", s.species or "-", "".join(s.subjects) or "-"]
        for s in samples.values()
    ]
    assert sorted(found) == sorted(expected)
    pad_bench.write_manifest("d")
    assert read_manifest(Path("d")).samples == list(samples.values())


@pytest.mark.parametrize(
    ("paths", "groups"),
    [
        ("a/1.png a/2.png b/1.png b/2.png", ["a/1.png a/2.png", "b/1.png b/2.png"]),
        ("a_frame1.jpg a_frame2.jpg a.mp4 b.mp4", ["a.mp4 a_frame1.jpg a_frame2.jpg"]),
        ("IMG_1.jpg IMG_1.MOV IMG_2.jpg IMG_3.jpg", ["IMG_1.MOV IMG_1.jpg"]),
        (
            " ".join(f"v{clip}_{frame}.jpg" for clip in range(4) for frame in (1, 2)),
            [f"v{clip}_1.jpg v{clip}_2.jpg" for clip in range(4)],
        ),
        ("1.jpg 2.jpg frame_3.jpg frame_4.jpg", []),
        ("export/1.jpg export/2.jpg", []),
    ],
)
def test_files_of_one_recording_share_a_video(paths, groups):
    samples = read(*(f"live/{path}" for path in paths.split()))
    videos = pd.Series({key[5:]: sample.attribute("video") for key, sample in samples.items()})
    assert [" ".join(sorted(names)) for names in videos.groupby(videos).groups.values()] == groups


def test_frames_of_one_clip_stay_on_one_side_even_if_they_look_different():
    clips = [f"{label}/{label[0]}{name}" for label in ("live", "spoof") for name in "abcdefgh"]
    (fold,) = folds_of("holdout", pictures(*(f"{c}/{n}.png" for c in clips for n in range(3))))
    folders = [{sample.path.parent for sample in part} for part in fold.sets.values()]
    assert all(folders)
    assert sum(map(len, folders)) == len(clips)


def test_one_clip_for_each_class_is_not_divided_frame_by_frame():
    rng = np.random.default_rng(0)
    for label, portrait in zip(("real", "fake"), drawn_portraits(2), strict=True):
        Path("d", label).mkdir(parents=True)
        backdrop = Image.fromarray(rng.integers(0, 255, (6, 6, 3), np.uint8)).resize((320, 320))
        backdrop.paste(Image.fromarray(portrait.pixels).resize((160, 160)), (80, 80))
        for number in range(8):
            backdrop.crop((2 * number, 0, 2 * number + 280, 280)).save(f"d/{label}/{number}.png")
    with pytest.raises(UserError, match="cannot be split"):
        folds_of("holdout", "d")


def test_a_split_that_divides_a_clip_is_refused_but_not_one_that_numbers_its_own():
    def run(frames):
        shutil.rmtree("d", ignore_errors=True)
        paths = [
            f"{split}/{label}/clip{clip}_frame{frame}.png"
            for split in frames
            for label in ("live", "spoof")
            for clip in range(3)
            for frame in frames[split]
        ]
        return folds_of("holdout", pictures(*paths))

    with pytest.raises(UserError, match="both of the video 'live/clip0'"):
        run({"train": [1, 2], "test": [3]})
    (fold,) = run({"train": [1, 2], "test": [1]})
    assert [len(part) for part in fold.sets.values()] == [8, 4, 6]


def test_guessed_subjects_divide_the_data_and_keep_a_caveat_until_they_are_confirmed():
    pictures(*(f"{label}/{person:03}/a.png" for label in ("live", "spoof") for person in range(8)))
    (fold,) = folds_of("holdout", "d")
    assert sum(len({s.path.parent.name for s in part}) for part in fold.sets.values()) == 8

    def enter():
        rows = pad_bench.list_samples("holdout", data="d")
        scores = rows.assign(score=np.arange(len(rows)))
        return pad_bench.enter("system", scores, protocol="holdout", data="d").attrs["folder"]

    assert "POSSIBLE LEAK: subjects were guessed" in words(padbench("evaluate", enter()).stdout)
    pad_bench.write_manifest("d", subjects="folder")
    assert "POSSIBLE LEAK" not in padbench("evaluate", enter()).stdout


def test_clutter_is_skipped_and_anything_that_may_be_a_capture_is_named():
    clutter = ["__MACOSX/live/._a.jpg", "live/.DS_Store", "live/Thumbs.db", "live/a.txt"]
    clutter += ["live/._a.jpg", "live/@eaDir/a.jpg/thumb.jpg", "docs/paper.pdf", "list.csv"]
    tree("live/a.jpg", "spoof/b.jpg", "sheet.png", "spoof/c.dng", "explanations/x/a.png", *clutter)
    Path("d/explanations/x/.gitignore").write_text("# These pictures show faces.\n*\n")
    (dataset,) = datasets_in("d")
    assert [sample.id for sample in dataset.samples] == ["live/a.jpg", "spoof/b.jpg"]
    assert dataset.unlisted == ["sheet.png", "spoof/c.dng"]
    assert "sheet.png, spoof/c.dng" in " ".join(dataset.notes)


def test_links_are_followed_but_not_in_circles():
    tree("x.jpg", "more/y.jpg", root="elsewhere")
    tree("live/a.jpg")
    Path("d/spoof").symlink_to("../elsewhere/more")
    Path("d/live/b.jpg").symlink_to("../../elsewhere/x.jpg")
    Path("d/live/again").symlink_to("..")
    assert list(read()) == ["live/a.jpg", "live/b.jpg", "spoof/y.jpg"]
    Path("elsewhere/x.jpg").unlink()
    assert "x.jpg, which is not there" in refusal("data", "check", "d")


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ("live/a.jpg print/b.jpg spoof/c.jpg", "in no class folder, in print"),
        ("train/live/a.jpg train/spoof/b.jpg test/c.jpg", "in no class folder, in test"),
        ("1/live/a.jpg 2/live/a.jpg 2/print.jpg", "in no class folder, in 2"),
        ("0/a.jpg 1/b.jpg", "holds no class folders .* It has captures in 0, 1"),
        ("data.zip", "Unpack any archives"),
        ("train/live/a.jpg spoof/b.jpg", "no split holds spoof"),
        ("train/val/live/a.jpg", "names the splits dev and train"),
        ("spoof/real/a.jpg", "names both classes, as spoof and real"),
        ("ours/live/a.jpg ours/manifest.csv", "holds ours/manifest.csv"),
        ("live/a.jpg Manifest.CSV", "holds Manifest.CSV"),
        ("live/a\\b.jpg", "has a backslash"),
    ],
)
def test_an_unclear_folder_is_refused_with_its_cause(paths, message):
    with pytest.raises(UserError, match=message):
        read(*paths.split())


def test_the_limit_on_files(monkeypatch):
    monkeypatch.setattr(media_files, "MAX_FILES", 1)
    with pytest.raises(UserError, match="over 1 files"):
        read("live/a.jpg", "spoof/b.jpg")


def test_one_class_is_read_with_a_note():
    (dataset,) = datasets_in(tree("morph/opencv/a.png"))
    assert "d holds attacks only." in dataset.notes
    assert [(s.species, s.attribute("category")) for s in dataset.samples] == [("opencv", "morph")]


def test_label_says_what_other_folder_names_mean():
    def classes(root, **labels):
        return pad_bench.write_manifest(root, **labels)[["label", "attack"]].to_numpy().tolist()

    tree("0/1/a.jpg", "1/1/a.jpg", root="numbers")
    assert classes("numbers", labels={1: "bonafide"}) == [["attack", ""], ["bonafide", ""]]
    tree("live/a.jpg", "print/a.jpg", "replay/a.jpg", root="kinds")
    labels = {"print": "attack", "Replay": "attack"}
    assert classes("kinds", labels=labels)[1:] == [["attack", "print"], ["attack", "replay"]]
    tree("1/0/a.jpg", "2/0/a.jpg", "2/1/a.jpg", root="people")
    assert "different depths" in refusal("data", "check", "people", "--label", "1=bonafide")


def test_a_manifest_or_a_published_dataset_comes_before_class_folders():
    tree("real/real_client001_android_SD_scene01.mp4", "attack/other.mp4")
    assert [dataset.name for dataset in datasets_in("d")] == ["msu-mfsd"]
    assert "Write msu-mfsd in place of mine" in refusal("data", "add", "mine", "d")
    assert "holds msu-mfsd" in refusal("data", "manifest", "d")
    Path("d/manifest.csv").write_text("path,label\nattack/other.mp4,live\n")
    assert [sample.species for sample in read().values()] == [None]


def test_data_add_blames_the_folder_and_not_the_name():
    message = refusal("data", "add", "mine", tree("holiday/a.jpg"))
    assert "d holds no class folders" in message
    assert "mine" not in message
    assert "Did you mean the dataset 'oulu-npu'" in refusal("data", "add", "oulu-np", "d")
    padbench("data", "add", "mine", tree("live/a.jpg", "spoof/a.jpg", root="good"))
    assert [(data.name, len(data.samples)) for data in datasets_in("mine")] == [("mine", 2)]


def test_ids_do_not_depend_on_the_unicode_form_on_disk():
    def ids_and_subjects(form):
        paths = [unicodedata.normalize(form, f"{kind}/Zoë/é.jpg") for kind in ("live", "spoof")]
        (dataset,) = datasets_in(tree(*paths, root=form))
        assert all(sample.path.exists() for sample in dataset.samples)
        return [(sample.id, sample.subjects) for sample in dataset.samples]

    assert ids_and_subjects("NFD") == ids_and_subjects("NFC")


def test_the_manifest_is_rewritten_only_while_it_has_no_edits():
    tree("live/007_1.jpg", "spoof/print/007_2.jpg", "other/008_1.jpg")
    page = words(padbench("data", "manifest", "d").stdout)
    assert "fill in the label, or delete the row, of other/008_1.jpg" in page
    assert "line 3: the label is empty" in refusal("data", "check", "d")
    assert pad_bench.write_manifest("d", subjects="name")["subject"].tolist() == [
        "007",
        "008",
        "007",
    ]
    file = Path("d/manifest.csv")
    edited = file.read_text().replace("1.jpg,,", "1.jpg,attack,")
    file.write_text(edited)
    assert "may hold your edits" in refusal("data", "manifest", "d")
    assert file.read_text() == edited


def test_a_manifest_elsewhere_reads_like_the_folder():
    samples = read("live/007/a.jpg", "spoof/007/a.jpg")
    pad_bench.write_manifest("d", out="lists/mine.csv")
    assert read_manifest(Path("lists/mine.csv")).samples == list(samples.values())
    assert not Path("d/manifest.csv").exists()


@pytest.mark.parametrize(
    ("rule", "paths", "subjects"),
    [
        ("name", "live/live_s07_1.jpg live/live_s08_1.jpg spoof/mask/mask_s07.jpg", "07 08 07"),
        ("name", "live/001_03.jpg live/002_03.jpg morph/001_03_002_03.jpg", "001 002 001+002"),
        ("folder", "live/a.jpg spoof/alice/a.jpg spoof/bob/a.jpg", "- alice bob"),
        ("folder", "live/alice/a.jpg spoof/hologram/bob/a.jpg", "alice bob"),
        ("folder", "live/alice/a.jpg spoof/print/a.jpg", "alice -"),
        ("file", "live/a.jpg spoof/a.jpg", "live/a.jpg spoof/a.jpg"),
        ("none", "live/007/a.jpg spoof/007/a.jpg", "- -"),
    ],
)
def test_the_rules_for_subjects(rule, paths, subjects):
    pad_bench.write_manifest(tree(*paths.split()), subjects=rule)
    samples = read_manifest(Path("d")).samples
    assert ["+".join(sample.subjects) or "-" for sample in samples] == subjects.split()
    assert not any(sample.attribute("subject_guessed") for sample in samples)


def test_folders_of_frames_become_samples_on_request():
    tree("live/a/1.png", "live/a/2.png", "live/b/x.png", "live/b/y.png", "spoof/print/1.png")
    pad_bench.write_manifest("d", images="frames")
    assert list(read()) == ["live/a", "live/b", "spoof/print/1.png"]


NAMES = st.sampled_from(["007", "Print", "train", "clip1", "n/a", "all", "Zoe\u0308"]) | st.text(
    "ab1 ,;\"'#=-_é", min_size=1, max_size=4
)
PATHS = st.tuples(
    st.lists(NAMES, max_size=1),
    st.sampled_from(["live", "spoof", "morph"]),
    st.lists(NAMES, max_size=2),
    NAMES,
).map(lambda parts: "/".join([*parts[0], parts[1], *parts[2], f"{parts[3]}.jpg"]))


@given(st.lists(PATHS, min_size=1, max_size=8, unique=True))
def test_any_folder_loses_no_file_and_reads_like_its_manifest(paths):
    paths = [f"train/{path}" for path in paths]
    root = Path(tree(*paths, root=tempfile.mkdtemp(dir=".")))
    (dataset,) = datasets_in(root)
    assert {sample.path for sample in dataset.samples} == {root.absolute() / p for p in paths}
    rows = pad_bench.write_manifest(root)
    assert read_manifest(root).samples == dataset.samples
    assert not rows.map(lambda cell: cell.startswith(("=", "-"))).any(axis=None)
