"""`padbench export` to ONNX, and the commands that read such a file."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pad_bench
from helpers import TINY_TACL, onnx_model, refusal
from method_helpers import TINY_CNN, TINY_METHODS, built, detector_of, is_one_class, training_set
from pad_bench.inference.export import onnx_file
from pad_bench.inference.loaded_model import LoadedModel, silent_context
from pad_bench.preprocessing.settings import Preprocessing

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnxscript")

TINY_PROBE = {"backbone": "test_vit", "pretrained": False, "size": 32, "crop_scale": 1.5}
TORCH_DETECTORS = TINY_METHODS | {
    "classifier": TINY_CNN,
    "self-blend": TINY_CNN,
    "pixel-wise": TINY_CNN,
}
PLUGIN = """
from torch import nn
from pad_bench.api import DetectorSpec, hookimpl
from pad_bench.training.torch_detector import TorchDetector

@hookimpl
def padbench_detectors():
    return [DetectorSpec("mine", "", f"{__name__}:Mine")]

class Network(nn.Sequential):
    def forward(self, images):
        return super().forward(images)

class Mine(TorchDetector):
    def build(self, pretrained):
        return Network(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 1))
"""


@pytest.mark.slow
@pytest.mark.parametrize(("detector", "options"), [("tacl", TINY_TACL), ("probe", TINY_PROBE)])
def test_the_graph_reproduces_its_run(data, detector, options, tmp_path):
    rows = pad_bench.run(detector, "holdout", data=data, options=options)
    threshold = pad_bench.export(detector, "door.onnx")["threshold"][0]
    content = Path("door.onnx").read_bytes()
    for private in (str(tmp_path), sys.prefix, "site-packages", ".png"):
        assert private.encode() not in content

    # As a program without padbench would use it.
    session = onnxruntime.InferenceSession("door.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    assert float(metadata["threshold"]) == threshold
    assert json.loads(metadata["crop"])["scale"] == options.get("crop_scale", 1)
    (file,) = Path(rows.attrs["folder"]).glob("*/test.csv")
    expected = pd.read_csv(file).set_index("video")["score"]
    images = [data / name for name in expected.index]
    crops = np.array([np.asarray(Image.open(each)) for each in images])
    tolerance = {"atol": 1e-3 * np.ptp(expected)}
    for count in (1, len(crops)):
        (scores,) = session.run(["scores"], {"crops": crops[:count]})
        np.testing.assert_allclose(scores, expected[:count], **tolerance)

    again = pad_bench.run("onnx", "holdout", data=data, options={"model": "door.onnx"})
    np.testing.assert_allclose(again["value"], rows["value"], atol=1e-6)
    scored = pad_bench.score("door.onnx", images, cropped=True)
    np.testing.assert_allclose(scored["score"], expected, **tolerance)
    assert pad_bench.load("door.onnx").threshold == threshold

    Path("cut.onnx").write_bytes(content[: len(content) // 2])
    assert "cut short" in refusal("evaluate", "cut.onnx")


@pytest.mark.slow
@pytest.mark.parametrize("name", TORCH_DETECTORS)
def test_each_torch_detector_is_traced(name):
    detector = detector_of(name, **TORCH_DETECTORS[name])
    train = training_set(detector, attacks=not is_one_class(name))
    built(detector, train)
    model = LoadedModel(
        detector, Preprocessing(detector.options.crop(), 1), silent_context(0, "cpu")
    )
    graph = onnx_file.trace(model, name)
    crops = train.read(np.arange(3))
    assert graph.graph.input[0].type.tensor_type.shape.dim[0].dim_param
    (scores,) = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"crops": crops})
    np.testing.assert_allclose(scores, model.score_crops(crops), rtol=1e-3, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        (
            PLUGIN + "    def score(self, images, context):\n"
            "        return super().score(images, context) + 0.01 * images.mean((1, 2, 3))\n",
            "disagrees with the model",
        ),
        (
            PLUGIN.replace(
                "forward(images)\n", "forward(images) * (1 if images.sum() > 0 else 2)\n"
            ),
            "cannot trace it",
        ),
    ],
    ids=["other scores", "a branch on the data"],
)
def test_a_graph_that_is_not_the_model_is_not_written(data, plugin, cause):
    Path("mine.py").write_text(plugin)
    pad_bench.run("mine", "holdout", data=data, plugins="mine.py", options={"size": 32, "steps": 1})
    assert cause in refusal("export", "mine", "door.onnx")
    assert not list(Path().glob("*.onnx"))


@pytest.mark.slow
def test_a_network_that_fixes_its_batch_size_takes_one_crop_at_a_time(data):
    Path("mine.py").write_text(
        PLUGIN.replace("forward(images)\n", "forward(images).view(len(images))\n")
    )
    options = {"size": 32, "steps": 1}
    rows = pad_bench.run("mine", "holdout", data=data, plugins="mine.py", options=options)
    pad_bench.export("mine", "door.onnx")
    Path("mine.py").unlink()  # a graph needs no plugin
    again = pad_bench.run("onnx", "holdout", data=data, options={"model": "door.onnx"})
    np.testing.assert_allclose(again["value"], rows["value"], atol=1e-6)


def test_another_makers_model_needs_its_options(data):
    onnx_model([[1], [1], [1]])
    assert "--detector onnx" in refusal("evaluate", "model.onnx", "--data", data)
