"""`data manifest` writes what class folders hold, and guesses their subjects on request."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pad_bench
from folder_helpers import pictures, read, tree, words
from helpers import folds_of, padbench, refusal
from pad_bench.datasets import read_manifest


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
        ("name", "live/007.jpg live/008.jpg spoof/phone_007.jpg", "007 008 007"),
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
    is_guessed = rule in ("name", "file")
    assert all(bool(sample.attribute("subject_guessed")) == is_guessed for sample in samples)


@pytest.mark.parametrize("rule", ["name", "file"])
@pytest.mark.parametrize("name", ["clip{clip}/{number}.png", "take_{clip}_frame{frame}.png"])
def test_subjects_from_files_do_not_divide_a_video(rule, name):
    clip_of = {}
    for number in range(96):
        clip, frame = divmod(number, 6)
        path = name.format(clip=clip, frame=frame, number=number)
        clip_of[f"{('live', 'spoof')[clip % 2]}/{path}"] = clip
    pad_bench.write_manifest(pictures(*clip_of), subjects=rule)
    (fold,) = folds_of("holdout", "d")
    assert sum(len({clip_of[sample.id] for sample in part}) for part in fold.sets.values()) == 16


@pytest.mark.parametrize("rule", ["name", "file"])
def test_subjects_from_files_do_not_divide_copies_of_a_picture(rule):
    originals = [f"{('live', 'spoof')[number % 2]}/{number}.png" for number in range(16)]
    pictures(*originals)
    for number, path in enumerate(originals):
        Image.open(f"d/{path}").save(Path("d", path).with_name(f"{number + 100}.bmp"))
    pad_bench.write_manifest("d", subjects=rule)
    (fold,) = folds_of("holdout", "d")
    assert sum(len({int(s.path.stem) % 100 for s in part}) for part in fold.sets.values()) == 16
