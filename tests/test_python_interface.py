"""The commands as Python functions: their signatures, arguments, DataFrames and gates."""

import inspect
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pad_bench
from helpers import enter, json_rows, padbench, random_scores, refusal, save, write_listing
from pad_bench.api import GateFailed, UserError
from pad_bench.registry import Registry


def test_dir_lists_each_command_and_nothing_internal():
    public = {name for name in dir(pad_bench) if not name.startswith("_")}
    packages = {"api", "datasets", "metrics", "recognition", "simulation", "testing", "training"}
    assert public == set(pad_bench.__all__) | packages
    assert all(inspect.ismodule(getattr(pad_bench, name)) for name in packages)


@pytest.mark.parametrize("name", [name for name in pad_bench.__all__ if name != "load"])
def test_a_command_has_its_own_name_and_says_that_it_returns_a_dataframe(name):
    function = getattr(pad_bench, name)
    assert (function.__name__, function.__qualname__) == (name, name)
    assert inspect.signature(function).return_annotation is pd.DataFrame
    assert "Returns" in function.__doc__
    assert pickle.loads(pickle.dumps(function)) is function  # as a process pool would send it


@pytest.mark.parametrize("name", pad_bench.__all__)
def test_every_argument_of_a_wrong_type_is_a_user_error_that_names_it(name):
    function = getattr(pad_bench, name)
    parameters = inspect.signature(function).parameters.values()
    required = {p.name: "text" for p in parameters if p.default is inspect.Parameter.empty}
    for parameter in parameters:
        for wrong in (object(), [object()], b"bytes"):
            with pytest.raises(UserError, match=f"`{parameter.name}` of pad_bench.{name} must be"):
                function(**required | {parameter.name: wrong})
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("seeds", "expected"),
    [(1, [1]), (0, [0]), (np.int64(2), [2]), (range(2), [0, 1]), ({1, 0}, [0, 1])],
)
def test_seeds_may_be_one_number_or_any_list_of_them(seeds, expected, data):
    jobs = pad_bench.run("toy-frozen", "holdout", data=data, seeds=seeds, dry_run=True)
    assert jobs["seed"].tolist() == expected


@pytest.mark.parametrize("seeds", ["0,1", 1.5, True, [], -1])
def test_other_seeds_are_refused(seeds, data):
    with pytest.raises(UserError, match=r"[Ss]eeds"):
        pad_bench.run("toy-frozen", "holdout", data=data, seeds=seeds)


def test_an_unknown_slurm_option_is_named():
    with pytest.raises(UserError, match="queue"):
        pad_bench.run("toy-frozen", "holdout", slurm={"queue": "gpu"})


def test_a_dataframe_of_scores_gives_what_its_file_does():
    test, dev = random_scores(), random_scores(seed=1)
    test.loc[3, "score"] = np.nan
    about = ["detector", "dataset"]
    from_files = pad_bench.evaluate(save(test), dev=save(dev, "dev.csv"), by="device")
    from_frames = pad_bench.evaluate(test.set_index("id"), dev=dev, by="device")
    pd.testing.assert_frame_equal(from_frames.drop(columns=about), from_files.drop(columns=about))
    assert set(from_frames["dataset"]) == {"DataFrame"}
    assert set(pad_bench.compare(test, "scores.csv", resamples=0)["value"].dropna()) == {0}
    assert len(pad_bench.convert(test, "bob.csv", to="bob")) == len(test)
    with pytest.raises(UserError, match="DataFrame, line 3: 'alive'"):
        pad_bench.evaluate(test.assign(label=["live", *["alive"] * (len(test) - 1)]))


def test_a_boolean_label_column_and_a_setting_for_one_side_of_a_comparison():
    scores = random_scores().assign(note="a\rb")
    booleans = scores.assign(label=scores["label"] == "attack")
    declared = {"labels": {True: "attack"}, "higher_means": "attack", "resamples": 0}
    expected = pad_bench.evaluate(scores, resamples=0)["value"]
    pd.testing.assert_series_equal(pad_bench.evaluate(booleans, **declared)["value"], expected)
    negated = scores.assign(score=-scores["score"])
    rows = pad_bench.compare(scores, negated, higher_means=[None, "bona-fide"], resamples=0)
    assert set(rows["value"].dropna()) == {0}


@settings(max_examples=25)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False, width=32), min_size=2, max_size=9),
    st.sampled_from(["float32", "float64", "Float64"]),
)
def test_a_dataframes_scores_are_read_to_the_last_bit(scores, dtype):
    frame = pd.DataFrame({"label": np.arange(len(scores)) % 2, "score": pd.array(scores, dtype)})
    arguments = {"labels": {1: "attack"}, "higher_means": "attack"}
    assert (
        pad_bench.convert(frame, "out.csv", to="padbench", **arguments)["score"].tolist() == scores
    )


def test_a_dataframe_stands_for_a_manifest(data):
    manifest = pd.read_csv(data / "manifest.csv")
    manifest["path"] = [Path("data", name) for name in manifest["path"]]
    manifest["phone"] = [7, np.nan] * (len(manifest) // 2)
    rows = pad_bench.run("toy-frozen", "holdout", data=manifest)
    (test_file,) = Path(rows.attrs["folder"]).glob("*/test.csv")
    assert set(pd.read_csv(test_file, dtype=str)["phone"].dropna()) == {"7"}
    assert set(rows["dataset"]) == {"dataframe"}
    assert set(pad_bench.check_data(manifest)["status"]) <= {"ok", "not checked"}

    halves = [manifest[: len(manifest) // 2].copy(), manifest[len(manifest) // 2 :].copy()]
    halves[0].attrs["name"], halves[1].attrs["name"] = "lab", "nuaa"
    jobs = pad_bench.run("toy-frozen", "holdout", data=halves, dry_run=True)
    assert set(jobs["dataset"]) == {"lab+nuaa-manifest"}

    with pytest.raises(UserError, match="was a DataFrame"):
        pad_bench.control("toy-frozen")
    assert len(pad_bench.control("toy-frozen", data=manifest))
    listed = pad_bench.list_samples("holdout", data=manifest).assign(score=1.0)
    pad_bench.enter("Vendor", listed, protocol="holdout", data=manifest)
    assert set(pad_bench.leaderboard()["label"]) == {"toy-frozen", "Vendor"}


def test_python_has_the_gates_of_the_command_line():
    good, bad = random_scores(gap=3), random_scores(gap=0)
    assert len(pad_bench.compare(bad, good, gate=True))
    with pytest.raises(GateFailed, match="B is worse") as failure:
        pad_bench.compare(good, bad, gate=True)
    assert failure.value.rows.query("metric == 'headline'")["verdict"].item() == "worse"

    write_listing("data")
    enter("one", 2)
    Path("board.md").write_text(padbench("leaderboard", "--format", "markdown").stdout)
    assert len(pad_bench.leaderboard(check="board.md"))
    enter("two", 1)
    with pytest.raises(GateFailed, match="stale"):
        pad_bench.leaderboard(check="board.md")

    assert len(pad_bench.check_data("data", gate=True))
    Path("data/0-0-0.png").write_text("not an image")
    assert "fault" in set(pad_bench.check_data("data")["status"])
    with pytest.raises(GateFailed):
        pad_bench.check_data("data", gate=True)


def test_a_detectors_options_are_listed_with_their_defaults_and_meaning():
    options = {row["option"]: row for row in json_rows("list", "detectors", "tacl")}
    assert (options["steps"]["paper"], options["steps"]["quick"]) == (4000, 40)
    assert options["head"]["choices"] == "arcface, cross-entropy"
    page = padbench("list", "detectors", "tacl").stdout
    assert "Default: 4000 (paper), 40 (quick)" in page
    assert max(map(len, page.splitlines())) <= 80
    assert pad_bench.list_plugins("detectors", "onnx").set_index("option").loc["model", "required"]
    assert "Did you mean 'tacl'" in refusal("list", "detectors", "tcal")


@pytest.mark.parametrize("name", [e.name for e in Registry().detectors if e.plugin.is_bundled])
def test_each_option_of_a_bundled_detector_has_a_meaning(name):
    options = pad_bench.list_plugins("detectors", name)
    assert options.loc[options["meaning"].isna(), "option"].tolist() == []


def test_stills_are_never_called_videos(data):
    rows = pad_bench.run("toy-frozen", "holdout", data=data)
    (test_file,) = Path(rows.attrs["folder"]).glob("*/test.csv")
    assert set(rows["level"]) == {"sample"}
    assert "video" not in padbench("evaluate", test_file).stdout
    clips = save(test_file.read_text().replace(".png", ".mp4"))
    assert "24 videos" in padbench("evaluate", clips).stdout
