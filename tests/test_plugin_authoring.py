import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import pad_bench
from helpers import by_metric, install, padbench, refusal, start
from pad_bench.api import Count, Sample, UserError
from pad_bench.datasets import ReleaseCopy

SINGLE_FILE = """
from pad_bench.api import *
from pad_bench.training.array_detector import ArrayDetector
print("Printed on import")

@hookimpl
def padbench_detectors():
    return [DetectorSpec("mine", "", {code}, "frozen")]

class Mine(ArrayDetector):
    def score(self, images, context):
        from my_sign import SIGN
        return SIGN * images.mean((1, 2, 3))
"""


@pytest.fixture(autouse=True)
def _own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])


def write_plugin(name="mine.py", code='f"{__name__}:Mine"'):
    Path("my_sign.py").write_text("SIGN = 1")
    Path(name).write_text(SINGLE_FILE.format(code=code))
    return name


def auc(data, file):
    rows = pad_bench.run("mine", "holdout", data=data, plugins=file)
    return by_metric(rows[rows["fold"] == "mean"], "mask")["value"]["auc"]


def test_a_single_file_runs_and_an_edit_beside_it_scores_again(data):
    file = write_plugin()
    assert auc(data, file) == 1
    Path("unrelated.py").write_text("")
    assert set(
        pad_bench.run("mine", "holdout", data=data, plugins=file, dry_run=True)["status"]
    ) == {"done"}
    Path("my_sign.py").write_text("SIGN = -1")
    assert auc(data, file) == 0


@pytest.mark.parametrize("name", ["random.py", "my detector-1.2.py"])
def test_a_file_may_have_any_name_and_use_it_in_its_spec(name, data):
    file = write_plugin(name, repr(f"{Path(name).stem}:Mine"))
    arguments = ["--detector", "mine", "--protocol", "holdout", "--data", data, "--plugin", file]
    assert padbench("run", *arguments, "--dry-run", "--format", "csv").stdout.startswith(
        "detector,"
    )


def test_an_edit_during_a_run_stores_nothing_under_the_old_key(data):
    file = write_plugin()
    source = Path(file).read_text() + "        \nopen('my_sign.py', 'a').write('\\nEDITED = 1')"
    Path(file).write_text(source)
    with pytest.raises(UserError, match="changed during the run"):
        auc(data, file)
    assert not list(Path("results").rglob("record.json"))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("\nimport absent", "No module named 'absent' (mine.py, line 2)"),
        ("def broken(", "mine.py, line 1"),
        ("class Mine: pass", "it has no hook"),
        ("raise SystemExit(3)", "SystemExit"),
        (SINGLE_FILE.format(code="Mine"), "must be named in text"),
        (SINGLE_FILE.format(code="'mine:Mine'").replace("frozen", "fixed"), "learning is 'fixed'"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(source, cause):
    Path("mine.py").write_text(source)
    assert cause in refusal("list", "--plugin", "mine.py")


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["detector", "pair-detector", "recogniser", "dataset", "protocol", "metric"]
)
def test_a_new_package_passes_its_own_test(kind, tmp_path):
    pad_bench.new_plugin("My-thing", kind=kind)
    project = tomllib.loads(Path("My-thing/pyproject.toml").read_text())["project"]
    site = install(tmp_path / "site", project["entry-points"]["padbench"]["My-thing"])
    paths = {"PYTHONPATH": os.pathsep.join([str(site), "My-thing"])}
    test = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "My-thing"]
    done = subprocess.run(test, env=os.environ | paths, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("name", "cause"),
    [("tacl", "taken"), ("plugins", "taken"), ("../up", "cannot name"), ("full", "not an empty")],
)
def test_a_new_package_overwrites_nothing(name, cause):
    Path("full/work").mkdir(parents=True)
    assert cause in refusal("plugin", "new", name)
    assert [path.name for path in Path().rglob("*")] == ["full", "work"]


def test_two_files_each_get_their_own_helper_of_one_name(data):
    for name, sign in {"a": 1, "b": -1}.items():
        Path(name, "repo").mkdir(parents=True)
        Path(name, "repo/my_sign.py").write_text(f"SIGN = {sign}")
        source = SINGLE_FILE.format(code='f"{__name__}:Mine"').replace('"mine"', repr(name))
        reach = "import sys\nsys.path.insert(0, __file__[:-6] + 'repo')\nimport my_sign"
        Path(name, "det.py").write_text(reach + source)
    suite = "detectors = ['a', 'b']\nprotocols = 'holdout'\ndata = 'data'\n"
    Path("two.toml").write_text(suite + "plugins = ['a/det.py', 'b/det.py']")
    pad_bench.run(suite="two.toml", device="cpu")
    signs = [
        pd.read_csv(file)["score"].gt(0).all() for file in sorted(Path("results").rglob("test.csv"))
    ]
    assert signs == [True, False]
    Path("b/repo/my_sign.py").write_text("SIGN = 22")
    assert pad_bench.run(suite="two.toml", dry_run=True)["status"].tolist() == ["done", "to do"]


def test_a_helper_that_a_library_would_hide_is_refused(data):
    Path("pooch.py").write_text("SIGN = 1")
    Path("mine.py").write_text(SINGLE_FILE.format(code="'mine:Mine'").replace("my_sign", "pooch"))
    with pytest.raises(UserError, match="another module of that name"):
        auc(data, "mine.py")


WITH_FILES = """
from pathlib import Path

class Files(Options):
    first: Path = "first.txt"
    others: list[Path] = ["other.txt"]
    tags: set[str] = {"a", "b", "c", "d"}

Mine.options_class = Files
Mine.parameter_count = lambda self: 7
"""


@pytest.mark.parametrize("edited", ["first.txt", "other.txt"])
@pytest.mark.slow
def test_each_file_that_the_options_name_is_in_the_key(data, edited):
    file = write_plugin()
    for name, text in {
        file: Path(file).read_text() + WITH_FILES,
        "first.txt": "",
        "other.txt": "",
    }.items():
        Path(name).write_text(text)
    auc(data, file)
    assert pad_bench.leaderboard()["parameters"][0] == 7
    Path(edited).write_text("new")
    assert (
        pad_bench.run("mine", "holdout", data=data, plugins=file, dry_run=True)["status"][0]
        == "to do"
    )

    meddling = f"\nMine.save = lambda *_: Path({edited!r}).write_text('newer')"
    Path(file).write_text(Path(file).read_text() + meddling)
    with pytest.raises(UserError, match="an option names changed"):
        auc(data, file)


@pytest.mark.parametrize("place", ["Mine.options_class.crop", "Mine.load"])
def test_a_plugin_that_exits_does_not_pass_for_success(data, place):
    source = Path(write_plugin()).read_text()
    source += "\nMine.options_class = type('Own', (Options,), {'__module__': __name__})"
    Path("mine.py").write_text(source)
    auc(data, "mine.py")
    Path("mine.py").write_text(f"import sys\n{source}\n{place} = lambda *_: sys.exit(0)")
    assert "SystemExit: 0 (mine.py, line" in refusal("score", "results", data / "live-0-0.png")
    if "crop" in place:
        run = ["run", "--detector", "mine", "--protocol", "holdout", "--data", data]
        assert "`crop()` failed" in refusal(*run, "--plugin", "mine.py")


@pytest.mark.slow
def test_what_a_plugin_writes_to_descriptor_1_stays_out_of_the_results(data):
    noisy = """
import atexit, os
os.write(1, b"on import")
atexit.register(os.write, 1, b"at exit")
atexit.register(print, "printed at exit")

class Own(Options):
    def crop(self):
        print("in crop")
        os.system("echo from a child")
        return Crop(32)

Mine.options_class = Own
"""
    Path("mine.py").write_text(Path(write_plugin()).read_text() + noisy)
    run = ["run", "--detector", "mine", "--protocol", "holdout", "--data", data, "--device", "cpu"]
    printed, said = start(*run, "--plugin", "mine.py", "--format", "json").communicate()
    assert json.loads(printed)[0]["detector"] == "mine"
    assert all(text in said for text in ("on import", "at exit", "in crop", "from a child"))


def test_an_adapter_can_collect_frame_folders_whose_ids_have_no_extension():
    copy = ReleaseCopy("clips", True, Path(), "clips/")
    for name in ("v1.0/a", "v1.0/b"):
        copy.add(Sample(name, Path(name)))
    dataset = copy.dataset([Count(None, None, 3)], ["v1.0/a", "v1.0/b", "v1.0/c"])
    assert (dataset.incomplete, dataset.missing) == ("2 of 3 samples", ["v1.0/c"])
