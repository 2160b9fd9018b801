"""The cache never changes a figure: not when it is damaged, cleared, full or out of date."""

import dataclasses
import json
import shutil
import sqlite3
import stat
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pad_bench
from helpers import TINY_TACL, cached, refusal, save, sources, stored_scores
from pad_bench.api import Box, Sample
from pad_bench.cache import features
from pad_bench.cache.entries import CacheMiss, read_block, read_block_into, write_entry
from pad_bench.execution.preparing import prepare_jobs
from pad_bench.execution.spec_file import spec_as_json, spec_from_json
from pad_bench.media import digests
from pad_bench.media import digests as digests_module
from pad_bench.media.digests import content_digests
from pad_bench.parallel import map_reads
from pad_bench.planning.plan import make_plans
from pad_bench.planning.request import RunRequest
from pad_bench.preprocessing import crop_cache
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.registry import Registry
from padbench_plugins.datasets import demo

DAMAGES = {
    "zeroed": lambda old: old[: len(old) // 2] + bytes(64) + old[len(old) // 2 + 64 :],
    "cut": lambda old: old[: len(old) // 2],
    "empty": lambda old: b"",
}
WITH_FEATURES = """
from pathlib import Path
import numpy as np
import pad_bench
from pad_bench.api import *
from pad_bench.training.array_detector import ArrayDetector

@hookimpl
def padbench_detectors():
    return [DetectorSpec("mine", "", f"{__name__}:Mine")]

class Settings(Options):
    gain: Path = Path("gain.txt")
    gain_as_text: str = ""
    clears: bool = False

class Mine(ArrayDetector):
    options_class = Settings

    def compute(self, images):
        gain = Path(self.options.gain_as_text or self.options.gain).read_text()
        return float(gain) * images.mean(axis=(-3, -2))

    def fit(self, train, dev, context):
        images = train.read(np.arange(len(train)))
        keys = [context.features.keep("one", image, self.compute) for image in images]
        if self.options.clears and not Path("cleared").exists():
            Path("cleared").touch()
            pad_bench.data_cache(clear=True)
        kept = np.empty((len(keys), 3))
        context.features.read(keys, kept)
        self.learned = {"mean": kept.mean()}

    def score(self, images, context):
        return context.features.rows("all", images, self.compute).mean(1) - self.learned["mean"]
"""


def run(out, **options):
    pad_bench.run("mine", "holdout", data="data", plugins="mine.py", options=options, out=out)
    return pd.read_csv(next(Path(out).rglob("test.csv")))["score"].tolist()


@pytest.fixture
def plugin(data):
    save(WITH_FEATURES, "mine.py")
    save("1", "gain.txt")


@given(st.lists(st.binary(max_size=40), min_size=1, max_size=4), st.data())
def test_a_block_is_read_as_it_was_written_or_not_at_all(blocks, draw):
    file = Path("entry")
    write_entry(file, blocks)
    assert [read_block(file, position) for position in range(len(blocks))] == blocks
    whole = file.read_bytes()
    start = draw.draw(st.integers(0, len(whole)))
    patch = draw.draw(st.binary(max_size=30) | st.just(bytes(30)))
    file.write_bytes(whole[:start] + patch + whole[start + len(patch) :] * draw.draw(st.booleans()))
    for position, block in enumerate(blocks):
        try:
            assert read_block(file, position) == block
        except CacheMiss:
            assert file.read_bytes() != whole
        try:
            read_block_into(str(file), position, out := memoryview(bytearray(len(block))))
            assert out == block
        except CacheMiss:
            assert file.read_bytes() != whole


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_entries_are_made_again(plugin, damage):
    before = run("before")
    files = [file for file in Path("cache").rglob("*") if file.is_file()]
    assert {"crops", "features", "digests.sqlite"} <= {file.parts[1] for file in files}
    for file in files:
        file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert run("after") == before


def test_a_wrong_digest_in_the_database_is_not_believed(data, monkeypatch):
    monkeypatch.setattr(digests, "MIN_FILE_AGE_SECONDS", -1)
    samples = [Sample(file.name, file) for file in data.glob("*.png")]
    right = digests.content_digests(samples)
    with sqlite3.connect("cache/digests.sqlite") as database:
        assert database.execute("UPDATE facts SET fact = ?", ["0" * 64]).rowcount == len(samples)
    assert digests.content_digests(samples) == right
    Path("cache/digests.sqlite").write_bytes(b"\xff" * 5000)
    assert digests.content_digests(samples) == right


@pytest.mark.slow
def test_clearing_the_cache_while_faces_are_cropped_loses_no_sample(data, monkeypatch):
    pad_bench.run("toy-supervised", "holdout", data=data, out="undisturbed")
    pad_bench.data_cache(clear=True)
    crop_sample = crop_cache.crop_sample

    def clearing(*arguments):
        pad_bench.data_cache(clear=True)
        return crop_sample(*arguments)

    monkeypatch.setattr(crop_cache, "crop_sample", clearing)
    rows = pad_bench.run("toy-supervised", "holdout", data=data)
    assert not rows["incomplete"].any()
    assert json.loads(next(Path("results").rglob("record.json")).read_text())["left_out"] == []
    assert stored_scores() == stored_scores("undisturbed")


@pytest.mark.slow
def test_clearing_the_cache_during_a_fit_changes_no_score(plugin):
    assert run("cleared-once", clears=True) == run("undisturbed")
    assert Path("cleared").exists()


@pytest.mark.parametrize("options", [{}, {"gain_as_text": "other.txt"}])
@pytest.mark.slow
def test_features_follow_the_file_that_an_option_names(plugin, options):
    file = save("1", options.get("gain_as_text", "gain.txt"))
    before = run("before", **options)
    save("2", file)
    assert run("after", **options) == pytest.approx([2 * score for score in before])


def test_a_cached_feature_counts_the_time_that_it_took_to_compute(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def compute(images):
        now[0] += 3 * (len(images) if images.ndim == 4 else 1)
        return images

    images = np.arange(5, dtype=np.uint8).reshape(5, 1, 1, 1)
    for _ in ("cold", "warm"):
        cache, started = features.FeatureFolder(Path("features")), now[0]
        cache.rows("recipe", images, compute)
        cache.keep("recipe", images[0], compute)
        assert now[0] - started + cache.saved_seconds == 18
    assert now[0] == 18


def test_a_damaged_demo_set_is_generated_again(monkeypatch):
    monkeypatch.setattr(demo.Demo, "subjects", 3)
    file = demo.Demo().load(Path("demo")).samples[0].path
    whole = file.read_bytes()
    file.write_bytes(DAMAGES["zeroed"](whole))
    demo.Demo().load(Path("demo"))
    assert file.read_bytes() == whole


def test_a_disk_that_fills_while_cropping_gets_a_clear_error(data, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "replace", full)
    message = refusal("run", "--detector", "toy-frozen", "--protocol", "holdout", "--data", data)
    assert "No space left on device. Set PADBENCH_CACHE" in message


@pytest.mark.slow
def test_scoring_new_files_keeps_nothing(data):
    pad_bench.run("lbp-svm", "holdout", data=data)
    Image.effect_noise((50, 50), 30).save("new.png")
    before = {file: file.stat().st_mtime_ns for file in Path().rglob("*")}
    assert pad_bench.score("results", "new.png", cropped=True)["frames"].item() == 1
    assert {file: file.stat().st_mtime_ns for file in Path().rglob("*")} == before


@pytest.mark.slow
def test_a_saved_model_has_the_usual_permissions(data):
    pad_bench.run("tacl", "holdout", data=data, options=TINY_TACL)
    (weights,) = Path("models").rglob("*.safetensors")
    usual = Path(save("", "usual.txt")).stat().st_mode
    assert stat.S_IMODE(weights.stat().st_mode) == stat.S_IMODE(usual)


def test_a_job_opens_no_crop_before_it_reads_one(data, monkeypatch):
    (plan,) = make_plans(
        Registry(), [RunRequest("toy-supervised", "holdout", sources(data))], lambda: "cpu", Path()
    )
    (spec,) = prepare_jobs(plan, plan.jobs, title_names_run=False)
    stored = spec_from_json(spec_as_json(spec).encode())
    assert (stored.job, stored.settings) == (spec.job, spec.settings)
    preprocessing, train = stored.settings[0].preprocessings[0], stored.job.fold.train
    expected = cached(train, preprocessing.crop).read(np.arange(len(train)))

    opened, read_block = [], crop_cache.read_block
    monkeypatch.setattr(crop_cache, "read_block", lambda *at: opened.append(at) or read_block(*at))
    frames = InputPipeline(preprocessing, stored.digests, stored.frame_lists).cached_frames(train)
    assert (len(frames), opened) == (len(train), [])
    shutil.rmtree("cache/crops")  # all threads then need their entries at once
    assert np.array_equal(frames.read(np.arange(len(train)).repeat(2))[::2], expected)


def test_every_field_of_a_sample_reaches_the_worker(data):
    (plan,) = make_plans(
        Registry(), [RunRequest("toy-frozen", "holdout", sources(data))], lambda: "cpu", Path()
    )
    (spec,) = prepare_jobs(plan, plan.jobs, title_names_run=False)
    full = Sample(
        "é", Path("a b"), "morph", ("1", "2"), "dev", {"k": "v"}, Box(1, 2.5, 3, 4), (8, 9)
    )
    assert all(getattr(full, field.name) != field.default for field in dataclasses.fields(Sample))
    fold = dataclasses.replace(spec.job.fold, dev=[full])
    spec = dataclasses.replace(
        spec, job=dataclasses.replace(spec.job, fold=fold), digests=spec.digests | {"é": "0"}
    )
    (found,) = spec_from_json(spec_as_json(spec).encode()).job.fold.dev
    assert (found, type(found.face)) == (full, Box)


def test_a_large_datasets_digests_notice_one_changed_file(data, monkeypatch):
    monkeypatch.setattr(digests_module, "MIN_SAMPLES_FOR_ONE_ENTRY", 1)
    monkeypatch.setattr(digests_module, "MIN_FILE_AGE_SECONDS", 0)
    samples = [Sample(file.name, file) for file in sorted(data.glob("*.png"))]
    before = content_digests(samples)
    assert list(Path("cache").glob("digests/*/*"))
    assert content_digests(samples) == before
    samples[3].path.write_bytes(b"other")
    after = content_digests(samples)
    assert [name for name in before if before[name] != after[name]] == [samples[3].id]


def test_slow_reads_overlap_and_keep_their_order():
    together = threading.Barrier(2, timeout=60)

    def read(item):
        if item == 0:
            time.sleep(0.05)
        elif item in (1, 2):
            together.wait()  # which would fail if they were read in turn
        return -item

    assert map_reads(read, range(20)) == [-item for item in range(20)]
