"""`--data FOLDER` reads class folders."""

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
from folder_helpers import pictures, read, tree
from helpers import datasets_in, folds_of, json_rows, padbench, refusal
from pad_bench.api import UserError
from pad_bench.datasets import media_files, read_manifest
from pad_bench.datasets.loading import recognising_adapters
from pad_bench.registry import Registry
from pad_bench.simulation.drawing import drawn_portraits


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
    "species in groups": """
        live/a.jpg, -, -, -
        spoof/2d/print/a.jpg, -, print, -
        spoof/2d/replay/a.jpg, -, replay, -
        spoof/3d/mask/silicone/a.jpg, -, silicone, -
        spoof/3d/mask/plaster/a.jpg, -, plaster, -
        spoof/makeup/alice/a.jpg, -, makeup, -""",
    "one name in two groups": """
        spoof/print/photo/a.jpg, -, print-photo, -
        spoof/replay/photo/a.jpg, -, replay-photo, -
        spoof/replay/video/a.jpg, -, video, -""",
    "groups above the classes, and people in the species' names": """
        2d/spoof/print_01/a.jpg, -, print, 01
        2d/spoof/replay_01/a.jpg, -, replay, 01
        2d/live/01/a.jpg, -, -, 01""",
    "numbered species": """
        live/a.jpg, -, -, -
        spoof/print1/a.jpg, -, print1, -
        spoof/print2/a.jpg, -, print2, -
        spoof/print3/a.jpg, -, print3, -
        spoof/print4/a.jpg, -, print4, -
        spoof/replay_1/a.jpg, -, replay_1, -""",
    "numbered presentations of two species": """
        spoof/print_8/a.jpg, -, print, 8
        spoof/print_9/a.jpg, -, print, 9
        spoof/print_10/a.jpg, -, print, 10
        spoof/print_11/a.jpg, -, print, 11
        spoof/replay_8/a.jpg, -, replay, 8""",
    "people whose names end like a GAN's": """
        megan/live/a.jpg, -, -, megan
        megan/spoof/a.jpg, -, unspecified, megan
        tom_hogan/live/a.jpg, -, -, tom-hogan
        tom_hogan/spoof/stylegan2/a.jpg, -, stylegan2, tom-hogan""",
    "a split and a class in one name": """
        real_and_fake_face/training_real/a.jpg, train, -, -
        real_and_fake_face/training_fake/a.jpg, train, unspecified, -
        real_and_fake_face/Fake-Test/print/b.jpg, test, print, -""",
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


def test_data_that_is_all_for_training_gets_a_test_set():
    paths = [f"training_{label}/{n}.png" for label in ("real", "fake") for n in range(8)]
    (fold,) = folds_of("holdout", pictures(*paths))
    assert {sample.is_attack for sample in fold.test_samples} == {False, True}


def test_a_group_of_species_is_their_category():
    samples = read("spoof/2d/print/a.jpg", "spoof/3d/resin/a.jpg", "morph/2d/opencv/a.jpg")
    categories = {sample.species: sample.attribute("category") for sample in samples.values()}
    assert categories == {"print": "2d", "resin": "3d", "opencv": "morph"}


def test_a_folder_without_a_label_is_not_one_video_unless_it_is_named_or_placed_like_one():
    folders = ["selfies", "printouts", "train_cats", "train_dogs", "clip7", "screens/ann"]
    rows = pad_bench.write_manifest(tree(*(f"all2/{f}/{n}.jpg" for f in folders for n in (1, 2))))
    assert set(rows["video"]) == {"", "clip7", "screens/ann"}


@pytest.mark.parametrize(
    ("kept", "left_out"),
    [
        ("live/1/color/0.jpg", "live/1/depth/0.jpg live/1/ir/5.jpg spoof/2/ir/0.jpg"),
        ("RGB/live/0.jpg", "Depth_Maps/live/0.png"),
        ("live/1/0.jpg live/2/images/0.jpg", "live/1/depth/0.png live/2/thermal/0.png"),
        ("rgb_ir_set/live/07-color.jpg rgb_ir_set/live/irene.jpg", "rgb_ir_set/live/07-ir.jpg"),
        ("live/nir/0.jpg live/noa/0.jpg", ""),
        ("ir/live/0.jpg ir/spoof/0.jpg", ""),
        ("spoof/ir/0.jpg spoof/print/0.jpg", ""),
    ],
)
def test_the_other_sensors_of_a_colour_camera_are_left_out_with_a_note(kept, left_out):
    (dataset,) = datasets_in(tree(*kept.split(), *left_out.split()))
    assert [sample.id for sample in dataset.samples] == kept.split()
    assert dataset.unlisted == left_out.split()
    assert any("infrared" in text for text in dataset.notes) == bool(left_out)


@pytest.mark.parametrize(
    ("paths", "published"),
    [
        ("live/live_1.mp4 spoof/spoof_1.mp4", ""),
        ("Live/Live_1.mov Spoof/Replay/Replay_1.mov Spoof/Mask/Mask_Paper_1.mov", ""),
        ("Live/Live_1.mov Spoof/Replay/Replay_1.mov pro_3_text/testlist_all.txt", "siw-mv2"),
        ("Live/Live_1.mov Spoof/Mannequin/Mask_Mann_1.mov", "siw-mv2"),
        ("bonafide/001.jpg morph/opencv/001_002.jpg", ""),
        ("bonafide/001.jpg morph_opencv/001_002.jpg", ""),
        ("bonafide/001_03.jpg morph_opencv/001_002.jpg", "frll-morphs"),
        ("train/real/client001.mov train/attack/client001.mov test/live/1.jpg", ""),
    ],
)
def test_names_that_anyone_may_use_do_not_make_a_published_dataset(paths, published, capsys):
    adapters = recognising_adapters(Registry([]), Path(tree(*paths.split())))
    assert [adapter.name for adapter in adapters] == published.split()
    assert "broken adapter" not in capsys.readouterr().err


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
