"""The adapters and protocols of the presentation attack sets, on the releases' real file names."""

import gzip
import json
import shutil
from collections import Counter
from pathlib import Path, PurePosixPath

import numpy as np
import pytest
from PIL import Image

import pad_bench
from helpers import (
    SHARED,
    cached,
    classes,
    damage,
    datasets_in,
    folds_of,
    needs_shared,
    refusal,
    write_clip,
)
from pad_bench.api import Crop, UserError
from pad_bench.simulation.drawing import drawn_portraits
from pad_bench.splits.fold import species_of, subjects_of

pytestmark = needs_shared
LISTINGS = SHARED / "listings"
# Where each lies, as unpacking leaves it.
ROOTS = {
    "oulu-npu": "OULU-NPU/oulu",
    "casia-fasd": "CASIA_faceAntisp/CASIA_faceAntisp",
    "replay-attack": "replay",
    "msu-mfsd": "MSU-MFSD-Publish.zip/MSU-MFSD-Publish",
    "nuaa": "nuaa/raw",
}
COUNTS = {
    "oulu-npu": {"train": (360, 1440), "dev": (270, 1080), "test": (360, 1440)},
    "casia-fasd": {"train": (60, 180), "test": (90, 270)},
    "replay-attack": {"train": (60, 300), "dev": (60, 300), "test": (80, 400)},
    "msu-mfsd": {"train": (30, 90), "test": (40, 120)},
    "nuaa": {"train": (1743, 1748), "test": (3362, 5761)},
}
OCIM = list(ROOTS)[:4]


def lines(path):
    (file,) = LISTINGS.glob(f"{path}*")
    return (
        (gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes())
        .decode()
        .split()
    )


def tree(root, names):
    for name in names:
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).touch()
    return Path(root)


def load(path):
    (dataset,) = datasets_in(path)
    return dataset


def by_split(samples):
    return {
        split: classes([s for s in samples if s.split == split])
        for split in {s.split for s in samples}
    }


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("datasets")
    for name, root in ROOTS.items():
        tree(folder / root, lines(f"{name}/files.txt"))
    return folder


def top(copies, name):
    return copies / ROOTS[name].split("/")[0]


@pytest.mark.parametrize("name", ROOTS)
def test_each_is_recognised_and_has_the_releases_counts(name, copies):
    dataset = load(top(copies, name))
    assert (dataset.name, dataset.incomplete, dataset.missing, dataset.unlisted) == (
        name,
        None,
        [],
        [],
    )
    assert by_split(dataset.samples) == COUNTS[name]
    people = [
        subjects_of([s for s in dataset.samples if s.split == split]) for split in ("train", "test")
    ]
    assert len(people[0] & people[1]) == (9 if name == "nuaa" else 0)


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_oulus_protocols_are_the_official_lists(number, copies):
    folds = folds_of(f"oulu-{number}", top(copies, "oulu-npu"))
    assert len(folds) == (1 if number < 3 else 6)
    for fold in folds:
        for part, samples in {
            "Train": fold.train,
            "Dev": fold.dev,
            "Test": fold.test_samples,
        }.items():
            file = f"{part}{f'_{fold.name}' * (number > 2)}.txt"
            replay = "-2" if part == "Test" else "-1"
            codes = {None: "+1", "print": "-1", "replay": replay}
            ours = sorted(f"{codes[s.species]},{s.path.stem}" for s in samples)
            assert ours == sorted(lines(f"oulu-npu/Protocols/Protocol_{number}/{file}"))


def test_ocim_tests_the_videos_that_papers_do_and_trains_on_the_rest(copies):
    folds = {fold.name: fold for fold in folds_of("ocim", copies)}
    assert set(folds) == set(OCIM)
    for name, fold in folds.items():
        listed = (
            len(lines(f"ocim-flip/{name.split('-')[0]}_{kind}_train")) for kind in ("real", "fake")
        )
        assert classes(fold.test_samples) == tuple(listed)
        for part in (fold.train, fold.dev):
            assert {s.attribute("dataset") for s in part} == set(OCIM) - {name}
    assert len(folds["msu-mfsd"].train + folds["msu-mfsd"].dev) == 4950 + 600 + 1200
    assert Counter(s.attribute("dataset") for s in folds["oulu-npu"].dev) == {
        "replay-attack": 360,
        "casia-fasd": 120,
        "msu-mfsd": 56,
    }


def test_table_6_trains_on_all_four_and_tests_all_of_siw(copies):
    siw = tree("siw", [f"{name}.mov" for name in lines("siw-mv2/videos.txt")])
    shutil.copytree(LISTINGS / "siw-mv2" / "pro_3_text", siw / "pro_3_text")
    (fold,) = folds_of("unseen-domain-and-attack", siw, *(top(copies, name) for name in OCIM))
    assert (fold.name, classes(fold.test_samples), len(species_of(fold.test_samples))) == (
        "siw-mv2",
        (785, 915),
        14,
    )
    assert len(fold.train + fold.dev) == 4950 + 600 + 1200 + 280


def test_replay_attacks_species_make_up_its_official_lists(copies):
    samples = load(top(copies, "replay-attack")).samples
    for protocol, words in {
        "print": ["print"],
        "mobile": ["mobile"],
        "highdef": ["highdef"],
        "video": ["video"],
        "digitalphoto": ["photo"],
        "photo": ["photo", "print"],
        "grandtest": [""],
    }.items():
        files = (f"attack-{protocol}-allsupports-{split}" for split in ("train", "devel", "test"))
        listed = {name for file in files for name in lines(f"replay-attack/protocols/{file}")}
        assert {s.id for s in samples if s.species and any(w in s.species for w in words)} == listed


def test_msus_split_is_its_subject_lists(copies):
    samples = load(top(copies, "msu-mfsd")).samples
    for split in ("train", "test"):
        listed = {f"msu-mfsd-{number}" for number in lines(f"msu-mfsd/{split}_sub_list")}
        assert subjects_of([s for s in samples if s.split == split]) == listed


def test_nuaas_shared_people_are_declared_and_do_not_block_its_split(copies):
    (fold,) = folds_of("holdout", top(copies, "nuaa"))
    assert [classes(fold.train + fold.dev), classes(fold.test_samples)] == list(
        COUNTS["nuaa"].values()
    )


@pytest.mark.parametrize(
    ("protocol", "test_sizes", "shared_sessions"),
    [
        ("nuaa-cross-session", {"early": (1743, 1748), "late": (1987, 2216)}, set()),
        ("nuaa-same-session", {"late": (1987, 2216), "returning": (1375, 3545)}, {"03"}),
    ],
)
def test_nuaas_protocols_test_other_people(protocol, test_sizes, shared_sessions, copies):
    def in_names(samples, field):
        return {sample.path.stem.split("_")[field] for sample in samples}

    folds = folds_of(protocol, top(copies, "nuaa"))
    assert {fold.name: classes(fold.test_samples) for fold in folds} == test_sizes
    for fold in folds:
        people = [in_names(samples, 0) for samples in (fold.train, fold.dev, fold.test_samples)]
        assert sum(map(len, people)) == len(set.union(*people)) == 16
        assert (
            in_names(fold.train + fold.dev, 3) & in_names(fold.test_samples, 3) == shared_sessions
        )


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("oulu-npu", "Train_files/", "Train_files/Train_files/"),
        ("replay-attack", "devel/", "replayattack-devel/"),
        ("casia-fasd", "test_release/", "Test_Release/test_release/"),
        ("msu-mfsd", "scene01/", ""),
    ],
)
def test_other_layouts_give_the_same_samples(name, old, new, copies):
    names = [line.replace(old, new, 1) for line in lines(f"{name}/files.txt")]
    clutter = [
        str(PurePosixPath(names[-1]).with_name(n)) for n in ("._a.avi", "Thumbs.db", "a.pdf")
    ]
    ours, plain = load(tree("copy", names + clutter)), load(top(copies, name))
    assert {(s.id, s.species, s.split) for s in ours.samples} == {
        (s.id, s.species, s.split) for s in plain.samples
    }
    assert (ours.incomplete, ours.unlisted) == (None, [])


@pytest.mark.parametrize("name", OCIM)
def test_one_missing_video_is_named_and_marks_the_copy(name):
    gone, *rest = (n for n in lines(f"{name}/files.txt") if not n.endswith((".txt", ".face")))
    dataset = load(tree("copy", rest))
    assert dataset.missing == [gone.rpartition(".")[0]]
    assert dataset.incomplete


def test_a_protocol_for_one_dataset_takes_no_other_and_never_the_demo(copies):
    run = ["run", "--detector", "toy-frozen", "--protocol", "oulu-1"]
    assert "needs oulu-npu" in refusal(*run)
    assert "for oulu-npu only, not msu-mfsd" in refusal(*run, "--data", top(copies, "msu-mfsd"))


def test_casias_frame_repack_is_labelled_by_name_and_never_passes_for_the_release():
    names = ["live/s1v1f0.png", "spoof/s1vHR_1f3.png", "spoof/s1v3f0.png", "live/fs1v1f0.png"]
    dataset = load(tree("repack/train", names).parent)
    assert {s.path.stem: s.species for s in dataset.samples} == {
        "s1v1f0": None,
        "s1vHR_1f3": None,
        "s1v3f0": "warped-photo",
    }
    assert "repack" in dataset.incomplete


def celeba(labels):
    root = tree("CelebA_Spoof_/CelebA_Spoof", labels)
    (root / "metas/intra_test").mkdir(parents=True)
    table = {name: [0] * 40 + [kind, 0, 0, int(kind > 0)] for name, kind in labels.items()}
    (root / "metas/intra_test/train_label.json").write_text(json.dumps(table))
    return root


@pytest.mark.slow
def test_celeba_spoof_trusts_its_labels_and_not_its_folders():
    labels = {
        "Data/train/" + name.rpartition("/")[2].replace("_", "/"): kind
        for kind, listing in enumerate(["real", "fake"])
        for name in lines(f"celeba-spoof/flip_celeb_{listing}")
    }
    dataset = load(celeba(labels).parent)
    assert classes(dataset.samples) == (40_000, 40_000)
    assert sum(s.is_attack and "/live/" in s.id for s in dataset.samples) == 256
    assert dataset.incomplete == "80,000 of 494,405 train, 0 of 67,170 test"


def test_celeba_spoofs_boxes_are_scaled_from_224_pixels():
    root = celeba({"Data/train/7/spoof/000001.png": 9})
    pixels = np.random.default_rng(0).integers(256, size=(672, 448, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(root / "Data/train/7/spoof/000001.png")
    (root / "Data/train/7/spoof/000001_BB.txt").write_text("10 20 30 20 0.99\n")
    (sample,) = load(root).samples
    assert sample.species == "phone"
    np.testing.assert_array_equal(cached([sample], Crop(60)).read([0])[0], pixels[60:120, 20:80])


@pytest.mark.parametrize(
    ("name", "codecs"),
    [
        ("oulu-npu", {".avi": "mjpeg"}),
        ("casia-fasd", {".avi": "mpeg4"}),
        ("replay-attack", {".mov": "mjpeg"}),
        ("msu-mfsd", {".mp4": "libx264", ".mov": "prores"}),
        ("nuaa", {".jpg": None}),
    ],
)
def test_a_slice_of_real_clips_goes_through_decoding_and_mtcnn(name, codecs):
    """Each must give upright faces: also a clip that is damaged, or is stored upside down."""
    face = np.asarray(Image.fromarray(drawn_portraits(1)[0].pixels).resize((160, 160)))
    names = [
        Path("copy", line) for line in lines(f"{name}/files.txt") if Path(line).suffix in codecs
    ]
    turned = [Path("copy", lines("msu-mfsd/rotated_videos")[1])] if name == "msu-mfsd" else []
    files = [names[0], names[1], names[-1], *turned]
    for index, file in enumerate(files):
        frames = [np.roll(face, index + step, 1) for step in range(5)]
        if codecs[file.suffix] is None:
            Image.fromarray(frames[0]).save(tree(".", [file]) / file)
        elif file in turned or (index == 2 and file.suffix == ".mov"):
            write_clip(file, [f[::-1, ::-1].copy() for f in frames], codecs[file.suffix], 180)
        else:
            write_clip(file, frames, codecs[file.suffix])
    if name != "nuaa":
        damage(files[1], 2)
    frames = cached(load("copy").samples, Crop(32))
    crops = frames.read(np.arange(len(frames))).astype(int)
    assert len(crops) == len(files)
    upright, inverted = (np.abs(crops - crops[0, ::way]).mean((1, 2, 3)) for way in (1, -1))
    assert (upright < 0.75 * inverted).all()
    assert pad_bench.check_data("copy").query("check == 'unreadable'")["status"].tolist() == ["ok"]


def test_empty_and_cropped_twins_nearer_the_top_do_not_hide_the_release():
    tree("copy/raw/OULU-NPU", lines("oulu-npu/files.txt")[:10])
    tree("copy", ["Dev_files/frames.txt", "cropped/Dev_files/1_1_21_1.avi"])
    assert {sample.path.parts[1] for sample in load("copy").samples} == {"raw"}


def test_celeba_spoofs_three_shared_people_are_declared_and_no_others():
    def copy(*tested):
        people = {"train": [1, 2, 3, 4, 5028], "test": tested}
        names = {
            split: {f"Data/{split}/{n}/live/00000{kind}.jpg": kind for n in ids for kind in (0, 1)}
            for split, ids in people.items()
        }
        shutil.rmtree("CelebA_Spoof_", ignore_errors=True)
        root = celeba(names["train"] | names["test"])
        for split, labels in names.items():
            table = {name: [kind] * 44 for name, kind in labels.items()}
            (root / f"metas/intra_test/{split}_label.json").write_text(json.dumps(table))
        return root

    assert len(folds_of("holdout", copy(9, 5028))[0].test_samples) == 4
    with pytest.raises(UserError, match="celeba-spoof-4"):
        folds_of("holdout", copy(9, 4))
