"""`run --tune` chooses on the dev set, and scores the test set with its choice alone."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import pad_bench
from helpers import padbench, refusal
from pad_bench.api import UserError
from pad_bench.planning.tuning import join_values, split_values
from pad_bench.results.curves import read_curves
from pad_bench.results.store import job_folders, read_job

PLUGIN = Path(__file__).with_name("tunable.py")


def command(*arguments, detector="dial-supervised", protocol="holdout"):
    options = ["--detector", detector, "--protocol", protocol, "--data", "data", "--device", "cpu"]
    return ["run", "--plugin", PLUGIN, *options, *arguments]


def run(protocol="holdout", detector="dial-supervised", **arguments):
    return pad_bench.run(detector, protocol, data="data", plugins=PLUGIN, device="cpu", **arguments)


def jobs(results="results"):
    return [read_job(folder) for folder in job_folders(Path(results))]


def calls(kind):
    return [line for line in Path("calls.txt").read_text().splitlines() if line.startswith(kind)]


def models():
    return sorted(folder.name for folder in Path("models").glob("*/"))


def drop_rows(data, condition):
    manifest = pd.read_csv(data / "manifest.csv", dtype=str)
    manifest.query(f"not ({condition})").to_csv(data / "manifest.csv", index=False)


def test_only_the_chosen_setting_sees_the_test_set_and_keeps_its_model(data):
    drop_rows(data, "attack == 'replay'")
    run(tune={"noise": [300, 2, 100]})
    (job,) = jobs()
    dev, test = (len(pd.read_csv(job.folder / name)) for name in ("dev.csv", "test.csv"))
    assert calls("score") == [
        *(f"score noise={noise} images={dev}" for noise in (300, 2, 100)),
        f"score noise=2 images={dev + test}",
    ]
    assert len(calls("fit")) == 3
    assert job.record.options["noise"] == 2
    assert "noise" not in job.recipe.options
    assert models() == [job.record.model]
    assert job.record.kept_step.step == 2
    assert read_curves(job.folder / "curves.csv") == {"loss": {1: 2}}

    run(options={"noise": 2}, out="plain")
    for name in ("dev.csv", "test.csv"):
        assert (job.folder / name).read_text() == (jobs("plain")[0].folder / name).read_text()


@pytest.mark.parametrize("protocol", ["holdout", "leave-one-attack-out"])
@pytest.mark.slow
def test_a_dev_figure_is_the_headline_of_that_setting_on_its_dev_scores(data, protocol):
    folds = ["mask"] if protocol != "holdout" else []
    run(protocol, tune={"noise": [0, 60]}, folds=folds)
    run(protocol, options={"noise": 60}, folds=folds, out="plain")
    dev = jobs("plain")[0].folder / "dev.csv"
    threshold, attack = ("bpcer=5%", "mean") if folds else ("eer", "all")
    rows = pad_bench.evaluate(dev, dev=dev, threshold=threshold, resamples=0)
    values = rows.set_index(["metric", "attack"])["value"]
    figures = jobs()[0].record.tuning.trials[1].dev
    assert figures.headline == pytest.approx(values["acer", attack], abs=1e-6)
    assert figures.auc == pytest.approx(values["auc", "all"], abs=1e-6)


def test_each_fold_chooses_on_its_own_dev_set_even_if_that_is_worse_on_test(data):
    """Prints are bright and masks are dark, so what suits the known attack misses the other."""
    for file in data.glob("mask-*.png"):
        ImageOps.invert(Image.open(file)).save(file)
    drop_rows(data, "attack == 'replay'")
    run("leave-one-attack-out", tune={"ideal_level": [0, 255], "size": [8, 12]})
    chosen = {job.recipe.fold: job.record.options["ideal_level"] for job in jobs()}
    assert chosen == {"mask": 255, "print": 0}
    assert [job.record.tuning.unseen_attacks for job in jobs()] == [["mask"], ["print"]]

    # The detector asserts that it is loaded with the options and the crop that it was saved with.
    for has_models_provenance in (True, False):
        rows = pad_bench.score(
            "dial-supervised", data / "live-0-0.png", cropped=True, plugins=PLUGIN
        )
        assert list(rows["score"]) == pytest.approx([100 - 255, -100], abs=10)
        if has_models_provenance:
            assert len(pad_bench.control("dial-supervised"))
            for file in Path("models").glob("*.json"):
                file.unlink()


@pytest.mark.parametrize("fault", ["diverge", "nan", "infinite", "decline"])
@pytest.mark.slow
def test_a_setting_that_diverges_or_declines_loses(data, fault):
    drop_rows(data, "attack == 'replay'")
    run(options={"noise": 60}, tune={"fault": [fault, "none"]})
    (job,) = jobs()
    loser = job.record.tuning.trials[0]
    assert job.record.options["fault"] == "none"
    assert loser.dev.declined if fault == "decline" else loser.diverged
    assert models() == [job.record.model]


def test_a_job_fails_if_all_settings_diverge_or_one_has_a_bug(data):
    assert "every setting diverged" in " ".join(
        padbench(*command("--tune", "fault=diverge,nan"), code=1).stderr.split()
    )
    assert not models()
    assert "KeyError" in padbench(*command("--tune", "fault=none,bug"), code=1).stderr
    assert not jobs()


def test_a_tie_goes_to_the_separation_and_a_scale_alone_changes_nothing(data):
    drop_rows(data, "attack == 'replay'")
    run(tune={"noise": [20, 0]})
    run(tune={"gain": [3, 1000, 0.001]}, out="scaled")
    by_separation, by_order = jobs()[0].record.tuning, jobs("scaled")[0].record.tuning
    assert [trial.dev.auc for trial in by_separation.trials] == [1, 1]
    assert (by_separation.chosen, by_separation.decided_by) == (1, "separation")
    assert (by_order.chosen, by_order.decided_by) == (0, "order")


@pytest.mark.slow
def test_a_killed_job_trains_no_finished_setting_again(data):
    tuned = command("--tune", "fault=none,diverge,kill", "--tune", "noise=9,0")
    Path("armed").touch()
    padbench(*tuned, code=1)
    assert len(models()) == 1
    Path("armed").unlink()
    Path("calls.txt").unlink()
    padbench(*tuned)
    assert [line.split()[2] for line in calls("fit")] == ["fault=kill"] * 2
    padbench(*tuned, "--out", "whole")
    resumed, whole = (jobs(out)[0].record.tuning for out in ("results", "whole"))
    assert [trial.dev for trial in resumed.trials] == [trial.dev for trial in whole.trials]
    assert resumed.chosen == whole.chosen


def test_an_equalised_job_trains_its_unranked_model_with_the_choice_alone(data):
    drop_rows(data, "attack == 'replay'")
    run(tune={"noise": [300, 0], "size": [8, 12]}, equalise=True)
    (job,) = jobs()
    assert [line.split()[1] for line in calls("fit")] == ["noise=300"] * 2 + ["noise=0"] * 3
    assert models() == sorted(files.model for files in job.record.test_sets.values())
    assert {files.crop_size for files in job.record.test_sets.values()} == {
        job.record.options["size"]
    }


@pytest.mark.parametrize("learning", ["one-class", "frozen"])
def test_a_detector_that_dev_attacks_have_tuned_counts_as_supervised(data, learning):
    rows = run(detector=f"dial-{learning}", tune={"noise": [0, 300]})
    stored = json.loads((jobs()[0].folder / "record.json").read_text())
    assert stored["recipe"]["learning"] == "supervised"
    assert stored["trained_on"]["attack"] == 0
    expected_fits = ["attacks=0"] * 2 if learning == "one-class" else []
    assert [line.split()[-1] for line in calls("fit")] == expected_fits
    assert rows["caveat"].str.contains(f"NOT {learning.upper()}").all()


def test_a_dev_set_without_attacks_cannot_tune(data):
    manifest = pd.read_csv(data / "manifest.csv", dtype=str)
    manifest["split"] = np.where(manifest["subject"] < "007", "train", "test")
    manifest.query("split == 'test' or label == 'bonafide'").to_csv(
        data / "manifest.csv", index=False
    )
    tuned = command("--tune", "noise=0,1", detector="dial-one-class", protocol="cross-morph")
    assert "has no usable attack, so --tune has nothing to choose by" in refusal(*tuned)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tune", "nois=1,2"], "Did you mean 'noise'"),
        (["--tune", "noise=1,loud"], "noise = 'loud'"),
        (["--tune", "ideal-level=1,2", "--set", "ideal_level=3"], "both set and tuned"),
        (["--tune", "noise=1e-3,0.001"], "noise=1e-3 is the same as noise=0.001"),
        (["--tune", "noise=0,1,0,01"], "Write decimals with a point"),
        (["--tune", "noise=1"], "For one value, use --set"),
        (["--tune", "noise=[1,2]"], "no brackets around them all"),
        (["--tune", "noise=1,2,"], "have an empty one"),
        (["--tune", "layers=[1,2],[3"], "without its pair"),
        (["--tune", "noise"], "Write KEY=V1,V2"),
        (["--tune", "noise=1,2", "--tune", "noise=3,4"], "twice"),
        (["--tune", "ideal-level=1,2", "--tune", "ideal_level=3,4"], "twice"),
        (["--tune", "noise=" + ",".join(map(str, range(201)))], "the limit is 200"),
        (["--tune", "noise=1,2", "--threshold", "0"], "has none"),
    ],
)
def test_a_mistake_in_the_grid_is_refused_before_any_work(arguments, message):
    Path("data").mkdir()  # which would be refused if it were read
    assert message in refusal(*command(*arguments, detector="dial-frozen"))


def test_the_key_does_not_depend_on_spelling(data):
    def folder(**arguments):
        return run(dry_run=True, **arguments)["result"].item()

    spellings = [
        {"ideal_level": [0.001, 2], "layers": [[1, 2], []]},
        {"layers": "[1, 2],[]", "ideal-level": "1e-3, 2.0"},
        {"ideal_level": np.array([1e-3, 2]), "layers": ([1, 2], [])},
    ]
    assert len({folder(tune=tune) for tune in spellings}) == 1
    others = [folder(), folder(tune={"noise": [0, 1]}), folder(tune={"noise": [0, 2]})]
    assert len({*others, folder(tune=spellings[0])}) == 4


WORDS = st.text("ab ,[]{}=.", max_size=5)


@given(st.lists(st.integers() | WORDS | st.lists(st.integers() | WORDS), min_size=1))
def test_values_with_commas_survive_the_command_line(values):
    texts = split_values(join_values(values))
    assert texts == [value if isinstance(value, str) else json.dumps(value) for value in values]


def test_a_suite_tunes_files_beside_it_and_the_command_line_overrides_it(data):
    Path("suite").mkdir()
    for name, factor in {"reversed.txt": "-1", "upright.txt": "1"}.items():
        Path("suite", name).write_text(factor)
    Path("suite/grid.toml").write_text(
        f"data = '../data'\nprotocols = 'holdout'\ndetectors = 'dial-supervised'\n"
        f"plugins = '{PLUGIN}'\noptions = {{ noise = 1 }}\n"
        "tune = { weights = ['reversed.txt', 'upright.txt'], gain = [1, 2] }\n"
    )
    pad_bench.run(suite="suite/grid.toml", options={"gain": 5}, tune={"noise": [0, 3]})
    (job,) = jobs()
    assert job.recipe.tuned == {"noise": [0, 3], "weights": ["reversed.txt", "upright.txt"]}
    assert job.record.options["weights"] == "upright.txt"
    assert str(Path.cwd()) not in (job.folder / "record.json").read_text()

    shutil.move("suite", "moved")
    arguments = ["score", "dial-supervised", data / "live-0-0.png", "--cropped", "--set"]
    assert "-15" in padbench(*arguments, "weights=moved/upright.txt").stdout
    assert "does not pick out one" in refusal(*arguments, "weights=moved/grid.toml")


def test_tuned_files_of_one_name_are_told_apart_by_their_folders(data):
    files = [Path("private", name, "w.txt").absolute() for name in ("worse", "better")]
    for file, factor in zip(files, ["-1", "1"], strict=True):
        file.parent.mkdir(parents=True)
        file.write_text(factor)
    with pytest.raises(UserError, match="as a list"):
        run(tune={"weights": set(files)})
    run(tune={"weights": files})
    (job,) = jobs()
    assert job.recipe.tuned == {"weights": ["worse/w.txt", "better/w.txt"]}
    assert job.record.options["weights"] == "better/w.txt"
    assert "private" not in (job.folder / "record.json").read_text()


def test_a_choice_that_loads_as_another_model_gives_no_result(data):
    said = refusal(*command("--set", "fault=forget", "--tune", "noise=0,1"))
    assert "once it was saved and loaded" in said
    assert not jobs()
