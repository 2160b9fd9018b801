from collections import Counter
from pathlib import Path

import pytest

import pad_bench
from helpers import SHARED, needs_shared, sources
from pad_bench.api import UserError
from pad_bench.datasets.loading import load_dataset
from pad_bench.registry import Registry

LISTINGS = SHARED / "listings"
LONDON = ["neutral_front/neutral_front/001_03.jpg", "smiling_front/002_08.JPG"]
FRLL = ["facelab_london/morph_amsl/001_002.jpg", "facelab_london/morph_stylegan/036_036.jpg"]
SMDD = [f"SMDD_release_train/os25k_bf_t/img00000{n}.png" for n in range(5)] + [
    "SMDD_release_train/m15k_t/morphed_img100001_img100002.png",
    "SMDD_release_train/m15k_t_cropped/morphed_img100001_img100002.png",
    "os25k_m_t/img100001.png",
    "SMDD_release_evaluation/os25k_bf_e/img000001.png",
    "SMDD_release_evaluation/m15k_e/morphed_img100001_img100002.png",
]
MORDIFF = [
    "MorDIFF_crop/neutral_front_female_aligned/morphed/morph_097_03_and_112_03.png",
    "MorDIFF_crop/neutral_front_female_aligned/morphed/comparison_097_03_and_112_03.png",
]
FERET = [
    "feret/raw/a.png",
    *(f"feret/morph_{m}/a.b.jpg" for m in ("opencv", "stylegan", "facemorpher")),
]


def tree(folder, names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(f"{folder}/{name}")
    return folder


def listed(name):
    return (LISTINGS / name).read_text().split()


def load(*arguments):
    return load_dataset(Registry(), sources(*arguments))


def counts(dataset):
    return Counter(sample.species for sample in dataset.samples)


@needs_shared
def test_frll_morphs_has_the_releases_counts():
    morphs = tree("FRLL-Morphs/FRLL-Morphs", listed("frll-morphs/files.txt"))
    dataset = load(Path(morphs).parent, tree("london", listed("frll-morphs/frll_bona_fide.txt")))
    assert counts(dataset) == {
        None: 204,
        "amsl": 2175,
        "facemorpher": 1222,
        "opencv": 1221,
        "stylegan": 1222,
        "webmorph": 1221,
    }
    assert dataset.incomplete is None
    people = {name for s in dataset.samples if not s.is_attack for name in s.subjects}
    assert len(people) == 102
    assert all(set(s.subjects) <= people for s in dataset.samples)
    for morph in (s for s in dataset.samples if s.is_attack):
        assert {name[-3:] for name in morph.subjects} == set(morph.path.stem.split("_"))


@needs_shared
def test_the_partial_listings():
    mad22 = load(tree("a", listed("mad22/files_partial.txt")))
    assert (mad22.name, counts(mad22)) == ("mad22", {None: 204, "opencv": 741})
    assert "741 of 984 opencv" in mad22.incomplete
    smdd = load(tree("b", listed("smdd/files_sample.txt")))
    assert counts(smdd) == {None: 25, "opencv": 15}
    mordiff = load(tree("c", listed("mordiff/files_sample.txt")), "a")
    assert sum(s.attribute("dataset") == "mordiff" for s in mordiff.samples) == 1 + 204
    assert {len(s.subjects) for d in (smdd, mordiff) for s in d.samples if s.is_attack} == {2}


def test_smdd_leaves_out_sources_and_cropped_copies():
    found = Counter((s.species, s.split) for s in load(tree("smdd", SMDD)).samples)
    assert found == {
        (None, "train"): 5,
        ("opencv", "train"): 1,
        (None, "test"): 1,
        ("opencv", "test"): 1,
    }


def test_bona_fides_beside_the_morphs_and_other_spellings():
    names = ["x/amsl/001_002.png", "x/raw/001_03.jpg", "x/raw/Thumbs.db", "x/amsl/._001_002.png"]
    tree("frll", [*names, "x_cropped/amsl/001_003.png", "x/amsl/copy of 001_002.png"])
    dataset = load("frll")
    assert [s.id for s in dataset.samples] == ["amsl/001_002.png", "raw/001_03.jpg"]
    assert "copy of 001_002.png" in dataset.notes[0]


def test_morphs_without_their_bona_fides_are_refused_with_the_remedy():
    with pytest.raises(UserError, match="--data london=PATH"):
        load(tree("frll", FRLL))
    with pytest.raises(UserError, match="no raw/ folder"):
        load(tree("FERET-Morphs", FERET[1:]))


def test_feret_and_frgc_go_by_their_folder_or_the_given_name():
    assert load(tree("FERET-Morphs", FERET)).name == "feret-morphs"
    unnamed = tree("download", [name.replace("feret/", "") for name in FERET])
    assert load(f"frgc-morphs={unnamed}").name == "frgc-morphs"
    with pytest.raises(UserError, match="no dataset that padbench knows"):
        load(unnamed)


def test_one_folder_may_hold_the_whole_benchmark():
    for name, files in {
        "s": SMDD,
        "l": LONDON,
        "f": FRLL,
        "m": MORDIFF,
        "FERET-Morphs": FERET,
    }.items():
        tree(f"all/{name}", files)
    job = pad_bench.run("toy-one-class", "cross-morph", data="all", dry_run=True).iloc[0]
    assert job.dataset == "feret-morphs+frll-morphs+mordiff+smdd"
    assert (job.train_bona_fide + job.dev_bona_fide, job.test_attacks) == (5, 3 + 2 + 1)
