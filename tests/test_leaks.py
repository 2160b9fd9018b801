"""What belongs together stays on one side of a split, however a manifest names it."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pad_bench
from helpers import SHARED, by_metric, needs_shared, padbench, random_scores, refusal, save
from pad_bench.api import Sample, UserError
from pad_bench.datasets.spellings import refuse_ambiguous_subjects
from pad_bench.preprocessing import similarity
from pad_bench.preprocessing.similarity import Thumbnails, similarity_groups

PLAN = ["run", "--detector", "toy-frozen", "--dry-run", "--protocol", "holdout", "--data"]


def write_frames(noise=1.5):
    """Twenty people each have three videos of four frames, which differ by `noise` alone."""
    rng, rows = np.random.default_rng(0), []
    Path("frames").mkdir()
    for person in range(20):
        for kind in ("", "flat print", "replay"):
            scene = Image.fromarray(rng.normal(128, 40, (8, 8)).astype(np.float32)).resize((32, 32))
            for frame in range(4):
                path = f"frames/{person}-{kind}-{frame}.png"
                pixels = np.asarray(scene) + rng.normal(0, noise, (32, 32))
                Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
                label = "attack" if kind else "live"
                rows.append((path, label, kind, f"{person:03}", f"{person} {kind}", "yes"))
    return pd.DataFrame(rows, columns=["path", "label", "attack", "subject", "video", "cropped"])


def split(rows, protocol="holdout"):
    return pad_bench.list_samples(protocol, data=save(rows, "rows.csv"))


def sides_per_video(listed, rows):
    videos = listed["id"].map(rows.set_index("path")["video"])
    return listed.groupby([listed["fold"], videos])["set"].nunique()


@pytest.mark.parametrize("protocol", ["holdout", "leave-one-attack-out"])
@pytest.mark.parametrize("column", ["video", "Clip ID"])
def test_the_rows_of_one_video_stay_on_one_side(column, protocol):
    rows = write_frames(noise=60)  # so that only the column tells
    listed = split(rows.drop(columns="subject").rename(columns={"video": column}), protocol)
    assert set(sides_per_video(listed, rows)) == {1}
    assert sides_per_video(split(rows.drop(columns=["subject", "video"])), rows).max() > 1


def test_nearly_identical_pictures_stay_on_one_side_and_count_as_one_unit():
    rows = write_frames()
    listed = split(rows.drop(columns=["subject", "video"]))
    assert set(sides_per_video(listed, rows)) == {1}
    assert (listed["set"] == "test").mean() == pytest.approx(0.3)
    found = by_metric(pad_bench.run("toy-frozen", "holdout", data="rows.csv").query("fold=='mean'"))
    assert (found.unit["bpnrr"], found.bona_fide["bpnrr"]) == ("recording", 24)
    assert found.high["bpnrr"] == pytest.approx(1 - 0.025 ** (1 / 6))


@needs_shared
def test_jittered_frames_of_real_portraits_are_linked_and_other_people_are_not():
    rng, rows = np.random.default_rng(0), []
    for person, file in enumerate(sorted((SHARED / "frll/neutral_front").glob("*.jpg"))[:12]):
        photo = Image.open(file).resize((240, 240))
        for frame, shift in enumerate(rng.normal(0, 0.7, (5, 2)).cumsum(axis=0)):
            moved = photo.rotate(0.3 * frame, Image.BICUBIC, translate=tuple(shift))
            moved.crop((12, 12, 228, 228)).save(f"{person}-{frame}.jpg", quality=80)
            rows.append((f"{person}-{frame}.jpg", ["live", "attack"][person % 2], person))
    rows = pd.DataFrame(rows, columns=["path", "label", "video"])
    listed = split(rows.drop(columns="video"))
    assert set(sides_per_video(listed, rows)) == {1}
    assert listed["set"].value_counts().to_dict() == {"train": 30, "test": 20, "dev": 10}


@pytest.mark.parametrize(
    ("dropped", "cause"), [([], "both of the video"), (["video"], "nearly identical pictures")]
)
def test_a_given_split_through_a_video_is_refused(dropped, cause):
    rows = write_frames().drop(columns=["subject", *dropped])
    file = save(rows.assign(split=np.resize(["train", "train", "dev", "test"], len(rows))))
    assert cause in refusal(*PLAN, file)
    assert cause in pad_bench.check_data(file).query("status == 'fault'")["item"].iloc[0]


def test_the_trees_of_a_large_set_find_what_comparing_all_pairs_finds(monkeypatch):
    rng = np.random.default_rng(0)
    scenes = rng.normal(128, 30, (1000, 32, 32)).repeat(2, axis=0)
    frames = (scenes + rng.normal(0, 2, scenes.shape)).clip(0, 255).astype(np.uint8)
    samples = [Sample(str(index), Path()) for index in range(len(frames))]
    thumbnails = Thumbnails(samples, frames, frames[:, 10:22, 10:22], np.ones(frames.shape, bool))
    for compared_all in (2000, 0):
        monkeypatch.setattr(similarity, "MAX_PICTURES_FOR_ALL_PAIRS", compared_all)
        monkeypatch.setattr(similarity, "LEAF_SIZE", 50)
        groups = similarity_groups(thumbnails, np.ones(len(frames), bool)).copies
        assert (groups[::2] == groups[1::2]).all()
        assert len(set(groups)) == 1000


def test_a_column_that_may_name_an_annotator_does_not_part_a_video():
    rows = write_frames()
    annotators = [f"a{number // 2 % 60}" for number in range(len(rows))]  # two for each video
    listed = split(rows.drop(columns=["subject", "video"]).assign(user=annotators))
    assert set(sides_per_video(listed, rows)) == {1}


def test_videos_may_be_numbered_for_each_subject():
    rows = write_frames(noise=60)
    takes = rows.assign(video=pd.factorize(rows["attack"])[0] + 1)
    assert split(takes).equals(split(rows.drop(columns="video")))


@pytest.mark.parametrize("column", ["participant", "Participant ID", "user", "subject_name"])
def test_the_subject_column_has_its_usual_names(column):
    rows = write_frames(noise=60).drop(columns="video")
    assert split(rows.rename(columns={"subject": column})).equals(split(rows))
    scores = save(random_scores().rename(columns={"subject": column}))
    assert set(pad_bench.evaluate(scores, resamples=0)["unit"]) == {"subject"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("007", "7"),
        ("7", "7.0"),
        ("007", "7,00"),
        ("1007", "1,007"),
        ("1234567890123071", "1234567890123070"),
        ("'007", "007"),
        ("123456789012", "1.23457E+11"),
    ],
)
def test_subjects_that_a_spreadsheet_has_respelled_are_refused(data, one, other):
    rows = pd.read_csv(data / "manifest.csv", dtype=str)
    rows["subject"] = "p" + rows["subject"]
    rows.loc[:1, "subject"] = [one, other]
    save(rows, data / "manifest.csv")
    for message in (refusal(*PLAN, data), refusal("data", "check", data)):
        assert repr(one.lower()) in message
        assert repr(other.lower()) in message


def test_respelled_subjects_are_refused_in_and_between_score_files():
    scores = random_scores(subjects=2)
    padded, plain = (scores.assign(subject=name) for name in ("007", "7"))
    assert "'007' and '7'" in refusal("evaluate", save(padded), "--dev", save(plain, "dev.csv"))
    assert "'007' and '7'" in refusal("evaluate", save(pd.concat([padded[:9], plain[9:]])))


@given(st.sets(st.integers(0, 10**15 - 1), max_size=20), st.integers(0, 25))
def test_different_numbers_are_different_subjects(numbers, width):
    names = [str(number).zfill(width) for number in numbers]
    refuse_ambiguous_subjects("data", names)
    if names:
        with pytest.raises(UserError):
            refuse_ambiguous_subjects("data", [*names, f"0{names[0]}"])


def test_names_that_differ_in_spaces_and_dashes_are_one():
    rows = write_frames()
    rows["domain"] = np.where(rows["subject"] < "010", "lab a", "lab b")
    rows["category"] = rows["attack"].map({"flat print": "on paper", "replay": "on screen"})
    messy = rows.copy()
    for column in ("attack", "domain", "category"):
        for start, mark in enumerate(["-", "_", ""], start=1):
            messy.loc[start::4, column] = rows[column][start::4].str.replace(" ", mark)
    for protocol in ("leave-one-attack-out", "single-category", "leave-one-domain-out"):
        assert split(messy, protocol).equals(split(rows, protocol))

    scores = random_scores().replace("print", "flat print")
    clean = pad_bench.evaluate(save(scores), resamples=0)
    scores.loc[::2, "attack"] = scores["attack"][::2].str.replace(" ", "_")
    assert pad_bench.evaluate(save(scores), resamples=0).equals(clean)


def test_too_many_species_are_refused_before_training():
    rows = write_frames()
    rows = rows.assign(label="attack", attack=[f"kind {n}" for n in range(len(rows))])
    assert "240 species, and the limit is 200" in refusal(*PLAN, save(rows))


def test_absolute_paths_reach_no_result_and_do_not_decide_the_split(data):
    rows = pd.read_csv(data / "manifest.csv", dtype=str).drop(columns="subject")
    texts = []
    for home in ("alice", "bob/moved"):
        folder = shutil.copytree(data, Path(home, "captures")).absolute()
        paths = f"{folder}/" + rows["path"]
        manifest = save(rows.assign(path=paths, video=paths + ".mp4"), "lab.csv")
        save(pd.read_csv(manifest).assign(source="file:///home/alice/raw"), manifest)
        pad_bench.run("toy-frozen", "holdout", data=manifest, out=f"{home}/results")
        files = sorted(Path(home, "results").rglob("*.*"))
        assert not any(re.search("captures|alice", file.read_text()) for file in files)
        texts.append([file.read_text() for file in files if file.suffix == ".csv"])
    assert texts[0] == texts[1]


WITH_PATHS = """
from pathlib import Path
from pydantic import BaseModel
from pad_bench.api import *
from pad_bench.training.array_detector import ArrayDetector

padbench_detectors = hookimpl(lambda: [DetectorSpec("mine", "", f"{__name__}:Mine")])

class Part(BaseModel):
    file: Path

class Settings(Options):
    text: str = ""
    nested: dict[str, list[Part]] = {}

class Mine(ArrayDetector):
    options_class = Settings

    def fit(self, train, dev, context):
        context.note("Read /home/alice/weights.bin")

    def score(self, images, context):
        return images.mean((1, 2, 3))
"""


def test_no_option_puts_a_folder_into_a_result(data):
    file = str(Path(save("", "weights.bin")).absolute())
    options = {"text": file, "nested": {"heads": [{"file": file}]}}
    pad_bench.run("mine", "holdout", data=data, plugins=save(WITH_PATHS, "m.py"), options=options)
    record = json.loads(next(Path("results").rglob("record.json")).read_text())
    assert record["recipe"]["options"] == {
        "text": "weights.bin",
        "nested": {"heads": [{"file": "weights.bin"}]},
    }
    assert record["notes"] == ["Read ~/weights.bin"]
    assert str(Path.cwd()) not in padbench("leaderboard", "--format", "csv").stdout
