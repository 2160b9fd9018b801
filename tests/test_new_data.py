"""`evaluate --data`, data of one class, and `compare` across training data."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pad_bench
from helpers import by_metric, padbench, random_scores, refusal, save, write_dataset


def new_people(folder, levels, first_subject=100):
    """Class folders with one flat image of each (class, grey level). Each shows a new person."""
    rows = []
    for number, (species, level) in enumerate(levels):
        file = Path(folder, f"{number}.png")
        file.parent.mkdir(exist_ok=True)
        Image.new("RGB", (32 + number, 32), (level,) * 3).save(file)
        label = "attack" if species else "bonafide"
        rows.append((file.name, label, species, first_subject + number, "yes"))
    columns = ["path", "label", "attack", "subject", "cropped"]
    return save(pd.DataFrame(rows, columns=columns), f"{folder}/manifest.csv")


@pytest.fixture
def threshold(data):
    rows = pad_bench.run("toy-supervised", "holdout", data=data)
    return rows.query("metric == 'bpcer'")["threshold"].iloc[0]


def test_a_run_and_its_file_count_errors_at_their_threshold_and_train_nothing(threshold):
    low, high = int(threshold) - 5, int(threshold) + 5
    levels = (
        [("", low)] * 3 + [("", high)] + [("print", high)] * 4 + [("mask", low), ("mask", high)]
    )
    new = new_people("new", levels)
    pad_bench.export("toy-supervised", "door.padbench")
    stored = set(Path("results").rglob("*")) | set(Path("models").rglob("*"))
    of_run = pad_bench.evaluate("toy-supervised", data=new, save_scores="kept.csv")
    of_file = pad_bench.evaluate("door.padbench", data=new)
    assert set(Path("results").rglob("*")) | set(Path("models").rglob("*")) == stored

    for rows in (of_run, of_file, pad_bench.evaluate("kept.csv", threshold=threshold)):
        rates = by_metric(rows)
        assert rates["value"][["bpcer", "apcer", "apcer-pooled"]].tolist() == [1 / 4, 1 / 2, 1 / 6]
        assert rates["threshold"]["bpcer"] == threshold
    assert of_run["caveat"].isna().all()
    assert of_file["caveat"].str.startswith("UNKNOWN TRAINING").all()
    lenient = pad_bench.evaluate("door.padbench", data=new, threshold=255)
    assert by_metric(lenient)["value"]["apcer"] == 1

    command = ["evaluate", "toy-supervised", "--data", new]
    assert "would be lost" in refusal(*command, "--save-scores", new)
    assert "takes no --dev" in refusal(*command, "--dev", "kept.csv")
    assert "use --key" in refusal("evaluate", "kept.csv", "--data", new)
    assert "Give it --data" in refusal("evaluate", "door.padbench", "--require", "bpcer=5%")

    (stored_scores,) = Path("results").glob("*/*/*/*/test.csv")
    assert "holds a stored result" in refusal(*command, "--save-scores", stored_scores)
    assert "Unknown column" in refusal(*command, "--by", "glasses")

    padbench(*command, "--require", "bpcer=99%")
    Path("new/0.png").write_bytes(b"damaged")
    assert "cannot be read. Repair" in padbench(*command, "--require", "bpcer=99%", code=1).stderr
    rows = pad_bench.evaluate("toy-supervised", data=new)
    assert rows["incomplete"].all()
    assert by_metric(rows)["bona_fide"]["bpcer"] == 3


@pytest.mark.parametrize("is_old_model", [False, True])
@pytest.mark.slow
def test_files_and_people_of_the_training_are_refused(data, threshold, is_old_model):
    if is_old_model:
        (file,) = Path("models").glob("*.json")
        file.write_text(json.dumps(json.loads(file.read_text()) | {"seen": None}))
    listed = pad_bench.list_samples("holdout", data=data)
    example = listed.groupby("set")["id"].first()
    if not is_old_model:
        data = data.rename("moved")

    def evaluate(file=None, subject=100):
        new = new_people("new", [("", 1), ("", 2)], subject)
        if file:
            shutil.copy(data / file, "new/0.png")
        return ["evaluate", "toy-supervised", "--data", new]

    for split in ("train", "dev"):
        assert "1 of these files, namely 0.png" in refusal(*evaluate(example[split]))
        assert "the subjects" in refusal(*evaluate(subject=int(example[split].split("-")[1])))
    padbench(*evaluate(example["test"]))


def test_live_faces_alone_give_their_rates_by_group(threshold):
    Path("new/live").mkdir(parents=True)
    for number in range(3):  # they show no face
        Image.new("RGB", (40, 40 + number)).save(f"new/live/{'abc'[number]}.png")
    rows = pad_bench.evaluate("toy-supervised", data="new")
    assert set(rows["metric"]) == {"bpcer", "bpnrr", "headline"}
    assert by_metric(rows)["value"][["bpnrr", "headline"]].tolist() == [1, 1]
    assert "name no certain subject" in rows["caveat"][0]
    padbench("evaluate", "toy-supervised", "--data", "new", "--require", "bpcer=99%", code=1)

    new = new_people("people", [("", 0), ("", 255), ("", 0), ("", 0)])
    key = save("subject,glasses\n100,yes\n101,yes\n102,no\n103,no\n", "key.csv")
    save(pd.read_csv(new).assign(subject=[f"lab-{n}" for n in range(100, 104)]), new)
    rows = pad_bench.evaluate("toy-supervised", data=new, key=key, by="glasses")
    assert by_metric(rows, group="glasses")["value"]["bpcer-gap"] == 1 / 2


@pytest.mark.parametrize("label", ["bonafide", "attack"])
@pytest.mark.parametrize("format", ["table", "latex"])
def test_a_score_file_of_one_class_gives_the_rates_that_exist(label, format):
    scores = random_scores()
    scores.loc[::7, "score"] = np.nan
    both = pad_bench.evaluate(scores, threshold=1)
    file = save(scores[scores["label"] == label])
    rows = pad_bench.evaluate(file, threshold=1, histogram="scores.svg")
    metric, absent = ("bpcer", "APCER") if label == "bonafide" else ("apcer", "BPCER")
    columns = ["value", "low", "high"]
    assert list(by_metric(rows).loc[metric, columns]) == list(by_metric(both).loc[metric, columns])
    assert rows["value"].notna().all()
    page = padbench("evaluate", file, "--threshold", 1, "--by", "device", "--format", format).stdout
    assert absent not in page
    assert "n/a" not in page
    assert "give --threshold" in refusal("evaluate", file)
    assert "both classes" in refusal("evaluate", file, "--threshold", 1, "--det", "det.svg")


@pytest.mark.slow
def test_runs_with_other_training_data_are_compared_if_their_test_sets_are_the_same():
    manifest = pd.read_csv(write_dataset(Path("data"), 16) / "manifest.csv", dtype=str)
    subjects = manifest["subject"].astype(int)
    manifest["split"] = np.where(subjects < 8, "test", "train")
    save(manifest[subjects < 13], "data/small.csv")
    save(manifest[subjects >= 13].drop(columns="split"), "data/more.csv")
    save(manifest.assign(split=np.where(subjects < 7, "test", "train")), "data/other.csv")
    pad_bench.run("toy-supervised", "holdout", data="data/small.csv", name="small")
    both = ["data/small.csv", "data/more.csv"]
    pad_bench.run("toy-supervised", "holdout", data=both, name="large", options={"noise": 300})
    pad_bench.run("toy-supervised", "holdout", data="data/other.csv", name="other")

    rows = pad_bench.compare("small", "large").query("fold == 'mean' and attack == 'all'")
    for run, column in [("small", "value_a"), ("large", "value_b")]:
        alone = pad_bench.evaluate(run).query("fold == 'mean' and attack == 'all'")
        assert rows.set_index("metric")[column]["acer"] == by_metric(alone)["value"]["acer"]
    padbench("compare", "large", "small", "--gate")
    padbench("compare", "small", "large", "--gate", "--metric", "auc", code=1)
    assert "differ in the test set" in refusal("compare", "small", "other", "--gate")

    # The same names, but another picture.
    Image.new("RGB", (32, 32)).save("data/live-0-0.png")
    pad_bench.run("toy-supervised", "holdout", data="data/small.csv", out="later")
    assert "differ in the test set" in refusal("compare", "small", "later", "--gate")
