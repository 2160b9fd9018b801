import re
from functools import cache
from pathlib import Path

import pytest

import pad_bench
from helpers import TINY_TACL, add_plugin, onnx_model, padbench, refusal
from method_helpers import TINY_CNN, TINY_METHODS, is_one_class
from pad_bench.registry import Registry
from pad_bench.testing import assert_conforms, checking
from pair_helpers import put_dlib_weights_in_cache

FAULTY = Path(__file__).with_name("faulty_detectors.py")
DOCS = Path(__file__).parents[1] / "docs"
FAULTS = {
    "Sound": [],
    "Scoreless": ["contract"],
    "Crashes": ["fit"],
    "Column": ["shape"],
    "Squeezed": ["shape"],
    "Constant": ["shape"],
    "Reversed": ["polarity"],
    "ScaledOverTheBatch": ["batch"],
    "Smoothed": ["order", "batch"],
    "Unseeded": ["seed"],
    "FixedSeed": ["seed"],
    "NotAsDeclared": ["seed"],
    "Forgets": ["save and load"],
    "KeptOnTheClass": ["save and load"],
    "Pickles": ["save and load"],
    "Resumes": [],
    "RepeatsItsDraws": ["resume"],
}
TINY_VIT = {"pretrained": False, "size": 32, "backbone": "test_vit"}
BUNDLED = {
    "lbp-svm": {},
    "classifier": TINY_CNN,
    "pixel-wise": TINY_CNN,
    "self-blend": TINY_CNN,
    "probe": TINY_VIT,
    "feature-gmm": TINY_VIT,
    "sharpness": {"size": 64},
    "onnx": {"model": "model.onnx", "size": 16, "attack_output": 1, "values": "logits"},
    "tacl": TINY_TACL | {"steps": 30},
    "srl-mad": {"size": 64},
    "identity-distance": {},
    "embedding-difference": {},
    **TINY_METHODS,
}


@pytest.fixture(autouse=True)
def _draw_once(monkeypatch, drawn=cache(checking.drawn_faces)):  # noqa: B008
    monkeypatch.setattr(checking, "drawn_faces", drawn)


def failures(rows):
    return rows[rows["status"] == "failed"].set_index("check")["detail"].to_dict()


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_fails_its_check_and_no_other(name):
    assert list(failures(pad_bench.check_plugin(name, plugins=FAULTY))) == FAULTS[name]


def test_a_crash_names_the_authors_line_and_fails_the_command_and_pytest():
    result = padbench("plugin", "check", "Crashes", "--plugin", FAULTY, "--format", "csv", code=1)
    assert re.search(r"labels.*faulty_detectors\.py, line \d+", result.stdout)
    with pytest.raises(AssertionError, match="Reversed, polarity"):
        assert_conforms("Reversed", plugins=[FAULTY])


COUNTING = """
from tiny_cnn import *

class TinyCnn(TinyCnn):
    def __init__(self, options):
        super().__init__(options)
        self.counted = {"steps": 0}

    def checkpoint_state(self):
        return STATE

    def batch_loss(self, batch):
        self.counted["steps"] += 1
        return super().batch_loss(batch) / self.counted["steps"]

@hookimpl
def padbench_detectors():
    return [DetectorSpec("counting", "", f"{__name__}:TinyCnn")]
"""


def save_example(file):
    source = re.search(rf"# {file}\n(.*?)```", (DOCS / "plugins.md").read_text(), re.DOTALL)[1]
    Path(file).write_text(source)


@pytest.mark.parametrize(
    ("state", "failed"), [("{}", ["resume"]), ("{'counted': self.counted}", [])]
)
def test_a_torch_detector_must_checkpoint_what_its_steps_change(state, failed):
    save_example("tiny_cnn.py")
    Path("counting.py").write_text(COUNTING.replace("STATE", state))
    assert list(failures(pad_bench.check_plugin("counting.py", options={"size": 32}))) == failed


def test_torch_at_registration_is_found(tmp_path, monkeypatch):
    source = "import torch\nfrom toy_plugin import *\n"
    source += "padbench_metrics = hookimpl(lambda: [MetricSpec('m', '', 'toy_plugin:threshold')])\n"
    add_plugin("heavy", source + "del padbench_detectors", tmp_path, monkeypatch)
    assert "imports torch" in failures(pad_bench.check_plugin("m"))["registration"]


def test_all_bundled_detectors_are_checked_here():
    rows = pad_bench.list_plugins("detectors")
    assert set(rows["name"][rows["plugin"].str.startswith("padbench_plugins")]) == set(BUNDLED)


@pytest.mark.slow
@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_detectors_conform(name):
    onnx_model([[1, -1], [0, 0], [-1, 1]])
    if Registry().detectors[name].spec.takes_pairs:
        put_dlib_weights_in_cache()
    if name in TINY_METHODS and is_one_class(name):
        # So small a network learns no morph from bona fide faces alone, and its polarity is luck.
        assert set(failures(pad_bench.check_plugin(name, options=BUNDLED[name]))) <= {"polarity"}
    else:
        assert_conforms(name, options=BUNDLED[name])


@pytest.mark.parametrize("file", ["tiny_cnn.py", "skin_colour.py"])
def test_the_examples_in_the_docs_conform(file):
    save_example(file)
    rows = pad_bench.check_plugin(file, options={"size": 32} if "cnn" in file else {})
    assert set(rows["status"]) == {"passed"}


def test_own_data_decides_the_polarity_without_its_test_split(data):
    def with_test_labels(swap):
        lines = (data / "manifest.csv").read_text().splitlines()[1:]
        rows = ["path,label,subject,cropped,split"]
        for path, label, _, _, subject, _ in (line.split(",") for line in lines):
            split = ["train", "dev", "test"][int(subject) % 3]
            is_attack = (label == "attack") != (swap and split == "test")
            rows.append(f"{path},{'attack' if is_attack else 'live'},{subject},yes,{split}")
        (data / "split.csv").write_text("\n".join(rows))
        return pad_bench.check_plugin("toy-frozen", data=data / "split.csv").set_index("check")

    as_is, swapped = (with_test_labels(swap).loc["polarity"] for swap in (False, True))
    assert as_is["status"] == "passed"
    assert swapped["detail"] == as_is["detail"]


def test_an_unknown_name_gets_the_nearest():
    assert "Did you mean 'lbp-svm'" in refusal("plugin", "check", "lbp")
