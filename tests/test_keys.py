"""A job is trained again when its scores could change, and only then."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import pad_bench
from helpers import install, save
from method_helpers import TINY_METHODS
from pad_bench.api import Crop, Sample
from pad_bench.keys.detector_code import detector_digest
from pad_bench.keys.syntax import source_digest
from pad_bench.preprocessing.crop_cache import CropCache
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.registry import Registry
from pad_bench.registry.code import CodeRef
from pad_bench.results.lookup import find_run
from pad_bench.splits.protocol import Protocol, SplitRule

PACKAGE = {
    "__init__.py": """
from pad_bench.api import DetectorSpec, hookimpl
@hookimpl
def padbench_detectors():
    return [DetectorSpec("mine", "Mine", "lab.mine:Mine", "frozen")]
""",
    "mine.py": """
from pydantic import Field
from toy_plugin import Brightness, BrightnessOptions
from .maths import gain
class MineOptions(BrightnessOptions):
    offset: float = Field(0, description="Added")
class Mine(Brightness):
    options_class = MineOptions
    def score(self, images, context):
        from lab.deep import late
        return gain() * images.mean((1, 2, 3)) + late.BIAS
class Other(Mine):
    pass
""",
    "maths.py": "def gain():\n    return 1\n",
    "deep/__init__.py": "",
    "deep/late.py": "BIAS = 0\n",
    "unused.py": "ANSWER = 1\n",
}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """An installed plugin package, and a function that edits one of its files."""
    site = install(tmp_path / "site", "lab")
    for name, source in PACKAGE.items():
        (site / "lab" / name).parent.mkdir(parents=True, exist_ok=True)
        (site / "lab" / name).write_text(source)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def edit(name, old, new):
        file = site / "lab" / name
        text = file.read_text() if file.exists() else ""
        assert old in text
        file.write_text(text.replace(old, new, 1))

    yield edit
    for module in [module for module in sys.modules if module.partition(".")[0] == "lab"]:
        del sys.modules[module]


def lab_digest(name="Mine"):
    return detector_digest(CodeRef("lab.mine", name))


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("maths.py", "def gain():", '"""Sums."""\n# A comment\n\ndef gain(  ):\n    "Its gain."'),
        ("mine.py", "Added", "Added to each score"),
        ("mine.py", "    pass", '    """Another."""'),
        (
            "mine.py",
            "class Other",
            "if __name__ == '__main__':\n    import lab.unused\nclass Other",
        ),
        ("mine.py", 'Field(0, description="Added")', "0"),
        ("__init__.py", "from", "__version__ = '2.0'\nfrom"),
        ("unused.py", "1", "2"),
        ("new_detector.py", "", "class New: ..."),
        ("__init__.py", "return [", "return [DetectorSpec('new', '', 'lab.unused:New'), "),
        ("__init__.py", "hookimpl", "SuiteSpec, hookimpl"),
    ],
)
def test_an_edit_that_cannot_change_a_score_keeps_the_key(lab, file, old, new):
    before = lab_digest()
    lab(file, old, new)
    assert lab_digest() == before


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("mine.py", "Field(0", "Field(1"),
        ("maths.py", "return 1", "return 1.0"),
        ("maths.py", "return 1", "return True"),
        ("deep/late.py", "0", "1"),
        ("deep/__init__.py", "", "import torch; torch.set_default_dtype(torch.float64)"),
        ("__init__.py", "@hookimpl", "import os; os.environ['MODE'] = 'fast'\n@hookimpl"),
    ],
)
def test_an_edit_to_code_that_the_detector_runs_changes_the_key(lab, file, old, new):
    before = lab_digest()
    lab(file, old, new)
    assert lab_digest() != before


@pytest.mark.parametrize(
    "loading",
    [
        "import importlib; importlib.import_module('.un' + 'used', 'lab')",
        "from importlib import import_module as load",
        "TARGET = 'lab.unused.ANSWER'",
        "from lab import *",
    ],
)
def test_a_module_that_is_loaded_without_a_plain_import_counts_too(lab, loading):
    lab("maths.py", "def", f"{loading}\ndef")
    before = lab_digest()
    lab("unused.py", "1", "2")
    assert lab_digest() != before


def test_two_classes_of_one_module_have_different_keys(lab):
    assert lab_digest("Mine") != lab_digest("Other")


@pytest.mark.slow
def test_a_bundled_detector_depends_on_its_own_code_and_on_the_training_code_it_uses(monkeypatch):
    """The digest is taken of a copy of the sources, so that they can be edited."""
    import padbench_plugins

    for package in (pad_bench, padbench_plugins):
        copy = shutil.copytree(package.__path__[0], Path(package.__name__).absolute())
        monkeypatch.setattr(package.__spec__, "submodule_search_locations", [str(copy)])
    detectors = {
        entry.name: entry.code for entry in Registry().detectors if entry.plugin.is_bundled
    }

    digests = {name: detector_digest(code) for name, code in detectors.items()}

    def retrained_by(file):
        before = dict(digests)
        Path(file).write_text(Path(file).read_text() + "\nEDITED = True\n")
        digests.update({name: detector_digest(code) for name, code in detectors.items()})
        return {name for name in detectors if digests[name] != before[name]}

    assert retrained_by("padbench_plugins/datasets/nuaa.py") == set()
    assert retrained_by("padbench_plugins/tacl/losses.py") == {"tacl"}
    assert retrained_by("padbench_plugins/baselines/probe.py") == {"probe"}
    assert retrained_by("padbench_plugins/baselines/classifier.py") == {"classifier", "self-blend"}
    assert retrained_by("padbench_plugins/spoofing/divt.py") == {"divt", "dgua-fas"}
    torch_detectors = {"classifier", "self-blend", "pixel-wise", "tacl", *TINY_METHODS}
    assert retrained_by("pad_bench/training/augment.py") == torch_detectors


def test_the_digest_of_code_is_the_same_on_every_python_version():
    """A cluster and a laptop must agree on a job's key. The value is that of Python 3.11."""
    source = (
        "class A(B):\n    def f(self, x=None, *, y=()):\n        return [f'{x!r:>{y}} a', b'', 1.0]"
    )
    assert source_digest([Path(save(source, "a.py"))])[:12] == "9fc21d40d649"


def status(protocol="holdout"):
    return set(pad_bench.run("mine", protocol, data="data", device="cpu", dry_run=True)["status"])


def test_code_that_no_import_leads_to_trains_again_and_leaves_no_stale_features(lab, data):
    lab("vendor.py", "", "def grey(images):\n    return +images.mean((1, 2, 3))\n")
    hidden = "context.features.rows('grey', images, pydoc.locate('la' + 'b.vendor.grey'))"
    lab("mine.py", "gain() * images.mean((1, 2, 3))", hidden)
    lab("mine.py", "from pydantic", "import pydoc\nfrom pydantic")

    def mask_auc():
        rows = pad_bench.run("mine", "holdout", data="data", device="cpu")
        return rows.query("metric == 'auc' and attack == 'mask'")["value"].iloc[0]

    assert (mask_auc(), status()) == (1, {"done"})
    lab("vendor.py", "+images", "-images")
    assert (status(), mask_auc(), status()) == ({"to do"}, 0, {"done"})
    assert set(pad_bench.leaderboard()["label"]) == {"mine", "mine (older code)"}
    lab("vendor.py", "-images", "+images")
    assert (status(), mask_auc()) == ({"done"}, 1)


@pytest.mark.slow
def test_the_leaderboard_and_the_name_follow_the_protocol_that_was_run_last(lab, data):
    def run_with_split(seed):
        protocol = save(f"name = 'own'\nversion = 1\nsplit = {{ seed = {seed} }}", "own.toml")
        folder = pad_bench.run("mine", protocol, data="data", device="cpu").attrs["folder"]
        assert set(pad_bench.leaderboard().query("set_apart.isna()")["run"]) == {folder[-12:]}
        assert find_run("mine") == Path(folder)

    run_with_split(0)
    lab("maths.py", "return 1", "return 2")
    run_with_split(0)
    run_with_split(1)  # two runs have the earlier rules, but one of them has older code
    run_with_split(0)


def test_only_a_protocols_rules_are_in_the_key(lab, data):
    rules = "name = 'own'\nversion = 1\n"
    pad_bench.run("mine", save(rules, "own.toml"), data="data", device="cpu")
    lab("maths.py", "def", "# A comment\ndef")
    assert status(save(rules + "summary = 'Reworded'\nframes = 10", "own.toml")) == {"done"}
    assert status(save(rules + "frames = 9", "own.toml")) == {"to do"}


def test_an_optional_field_added_to_protocols_or_to_crop_invalidates_nothing():
    class LaterSplit(SplitRule):
        stratify: bool = True

    class LaterProtocol(Protocol):
        pairs: bool = False
        split: LaterSplit = LaterSplit()

    @dataclass(frozen=True)
    class LaterCrop(Crop):
        align: bool = False

    keys = {"name": "own", "version": 1, "split": {"seed": 3}}
    assert LaterProtocol(**keys).rules_digest == Protocol(**keys).rules_digest
    assert LaterProtocol(**keys, pairs=True).rules_digest != Protocol(**keys).rules_digest

    def entry(crop):
        return CropCache(Preprocessing(crop, 1), {"a": "digest"}).entry_path(
            Sample("a", Path("a.png"))
        )

    assert entry(LaterCrop(64)) == entry(Crop(64)) != entry(LaterCrop(64, align=True))


def test_no_default_of_a_protocol_has_changed():
    """Keys leave defaults out, so a changed default would reuse jobs that ran under the old one."""
    protocol = Protocol(name="own", version=1, equalise={}).model_dump()
    released = {
        "frames": 10,
        "subject_disjoint": True,
        "threshold": "dev-eer",
        "tests": "one",
        "headline": {"metric": "acer", "attack": "all"},
        "split": {"seed": 0, "test": 0.3, "dev": 0.2},
        "equalise": {"share": 0.5, "quality": 75},
    }
    assert {key: protocol[key] for key in released} == released


@pytest.mark.slow
def test_the_leaderboard_ranks_the_code_that_was_run_last(lab, data):
    def run_and_rank(**arguments):
        folder = pad_bench.run("mine", "holdout", data="data", device="cpu", **arguments)
        rows = pad_bench.leaderboard().drop_duplicates("label").set_index("label")
        ranked = rows.loc[rows["set_apart"].isna(), "run"].to_dict()
        return folder.attrs["folder"][-12:], ranked, rows["set_apart"].dropna().to_dict()

    older = {"mine (older code)": "the detector's code has changed since this run"}
    first, *_ = run_and_rank()
    lab("maths.py", "return 1", "return 2")
    second, ranked, set_apart = run_and_rank()
    assert (ranked, set_apart) == ({"mine": second}, older)
    assert pad_bench.score("mine", "data/mask-0-0.png", cropped=True)["threshold"].item() > 200

    lab("maths.py", "return 2", "return 1")
    assert run_and_rank() == (first, {"mine": first}, older)
    assert pad_bench.score("mine", "data/mask-0-0.png", cropped=True)["threshold"].item() < 200
    assert run_and_rank(name="v1") == (first, {"v1": first, "mine": second}, {})
