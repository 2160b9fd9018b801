"""The `onnx` detector gives a vendor's model its own input, and reads its output as declared."""

from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from scipy.special import softmax

import pad_bench
from helpers import SHARED, context, needs_shared, onnx_model
from pad_bench.api import UserError
from pad_bench.registry.detectors import make_options
from padbench_plugins.baselines.onnx_model import OnnxModel
from padbench_plugins.baselines.onnx_options import OnnxOptions

IMAGES = np.random.default_rng(0).integers(256, size=(21, 32, 32, 3), dtype=np.uint8)


def onnx_scores(said=None, **options):
    options = {"model": "model.onnx", "size": 32} | options
    return OnnxModel(make_options(OnnxOptions, "quick", options)).score(IMAGES, context(said=said))


WEIGHTS = np.array([[1, -2, 0.5], [3, 1, -1], [-2, 0.5, 2]])
COLOURS = IMAGES.mean((1, 2))


@pytest.mark.parametrize(
    "shape", [["n", 3, 32, 32], [1, 3, 32, 32], [8, 32, 32, 3], ["n", 3, "h", "w"]]
)
def test_onnx_takes_any_layout_and_batch_with_the_given_normalisation(shape):
    onnx_model(WEIGHTS[:, :1], shape)
    scores = onnx_scores(attack_output=0, channels="bgr", white=255, mean="[1, 2, 3]", std="2")
    assert scores == pytest.approx((COLOURS[:, ::-1] - [1, 2, 3]) / 2 @ WEIGHTS[:, 0], abs=1e-2)


def test_onnx_scores_the_class_that_is_named():
    onnx_model(WEIGHTS)
    shares = softmax(COLOURS / 255 @ WEIGHTS, axis=1)
    odds = np.log(shares / (1 - shares))
    assert onnx_scores(attack_output=2, values="logits") == pytest.approx(odds[:, 2], abs=1e-5)
    assert onnx_scores(bona_fide_output=1, values="logits") == pytest.approx(-odds[:, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "set either attack_output or bona_fide_output"),
        ({"attack_output": 3, "values": "logits"}, "values 0 to 2, not 3"),
        ({"attack_output": 1}, "values=logits"),
        ({"attack_output": 1, "size": 32, "output": "x"}, "has the outputs"),
        ({"attack_output": 1, "mean": "0,5"}, "one number or three"),
        ({"attack_output": 1, "model": __file__}, "cannot load"),
    ],
)
def test_onnx_guesses_nothing(options, cause):
    onnx_model(WEIGHTS)
    with pytest.raises(UserError, match=cause):
        onnx_scores(**options)


def test_onnx_weights_in_a_second_file_enter_the_key(data):
    def auc(sign):
        onnx_model(sign * np.ones((3, 1)), external="model.onnx.data")
        options = {"model": "model.onnx", "size": 32, "attack_output": 0}
        rows = pad_bench.run("onnx", "holdout", data=data, options=options)
        return rows.query("metric == 'auc' and attack == 'mask'")["value"].iloc[0]

    assert [auc(1), auc(-1)] == [1, 0]
    onnx_model(WEIGHTS, external="elsewhere.bin")
    with pytest.raises(UserError, match="external_data=FILE"):
        onnx_scores(attack_output=0)


def test_onnx_keeps_confident_probabilities_apart(monkeypatch):
    onnx_model(WEIGHTS[:, :2])
    gaps = np.linspace(-60, 60, len(IMAGES))
    shares = softmax(np.stack([0 * gaps, gaps], 1), 1).astype(np.float32).astype(float)
    monkeypatch.setattr(OnnxModel, "_run", lambda *_: shares)
    assert onnx_scores(attack_output=1, values="probabilities") == pytest.approx(gaps, abs=1e-4)


def write_reshaping_model(shape, channels=1, batch="n"):
    """Write a model that averages blocks of 4 x 4 pixels, and gives them in the given shape."""
    helper = onnx.helper
    constants = {"start": [0], "stop": [channels], "axis": [1], "shape": shape}
    nodes = [
        helper.make_node("Slice", ["image", "start", "stop", "axis"], ["channels"]),
        helper.make_node("AveragePool", ["channels"], ["map"], kernel_shape=[4, 4], strides=[4, 4]),
        helper.make_node("Reshape", ["map", "shape"], ["out"]),
    ]
    graph = helper.make_graph(
        nodes,
        "blocks",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [batch, 3, 32, 32])],
        [helper.make_tensor_value_info("out", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(np.array(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, "model.onnx")


@pytest.mark.parametrize(
    ("shape", "batch"), [([-1, 1, 8, 8], "n"), ([-1, 8, 8, 1], 4), ([-1, 64], "n"), ([8, 8], 1)]
)
def test_a_declared_map_is_scored_by_its_mean(shape, batch):
    write_reshaping_model(shape, batch=batch)
    red = COLOURS[:, 0] / 255
    assert onnx_scores(values="map", attack_output=0) == pytest.approx(red, abs=1e-5)
    assert onnx_scores(values="map", bona_fide_output=0) == pytest.approx(-red, abs=1e-5)


@pytest.mark.parametrize(
    ("shape", "channels", "options", "cause"),
    [
        ([-1, 1, 8, 8], 1, {}, "8 x 8 values for an image, which is a map"),
        ([-1, 1, 8, 8], 1, {"values": "logits"}, "which is a map"),
        ([-1, 1, 8, 8], 1, {"values": "probabilities"}, "which is a map"),
        ([-1, 1, 8, 8], 1, {"values": "map", "attack_output": 1}, "A map gives one value"),
        ([-1, 2, 8, 8], 2, {"values": "map"}, "neither a list of classes nor one map"),
        ([64, -1], 1, {"values": "map"}, "first axis is not the images"),
    ],
)
def test_a_map_is_not_taken_for_classes(shape, channels, options, cause):
    write_reshaping_model(shape, channels)
    with pytest.raises(UserError, match=cause):
        onnx_scores(**{"attack_output": 0} | options)


@pytest.mark.parametrize(
    ("weights", "values", "cause"),
    [
        (-np.ones((3, 2)), "probabilities", "negative values"),
        (-np.ones((3, 1)), "probabilities", "negative values"),
        (np.ones((3, 2)), "probabilities", "values above 1"),
        (np.ones((3, 4)), "map", "too few for a map"),
    ],
)
def test_values_that_cannot_be_what_was_declared_are_refused(weights, values, cause):
    onnx_model(weights)
    with pytest.raises(UserError, match=cause):
        onnx_scores(attack_output=0, values=values)


@pytest.mark.parametrize(("row", "is_doubted"), [([0.25, 0.75], True), ([0.25, 0.5], False)])
def test_logits_that_add_up_to_one_are_doubted(monkeypatch, row, is_doubted):
    onnx_model(WEIGHTS[:, :2])
    monkeypatch.setattr(OnnxModel, "_run", lambda *_: np.tile(row, (len(IMAGES), 1)))
    said = []
    onnx_scores(said, attack_output=1, values="logits")
    assert any("add up to 1" in line for line in said) == is_doubted


def test_a_softmax_over_many_classes_is_no_map(monkeypatch):
    onnx_model(WEIGHTS)
    shares = softmax(IMAGES[:, 0, :, 0] / 255, axis=1)
    monkeypatch.setattr(OnnxModel, "_run", lambda *_: shares)
    with pytest.raises(UserError, match="add up to 1"):
        onnx_scores(attack_output=0, values="map")


@needs_shared
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [238.66, 245.27]),
        ({"resize": "linear"}, [405.52, 391.98]),
        ({"resize": "linear", "crop_shape": "box"}, [370.64, 370.39]),
    ],
)
@pytest.mark.slow
def test_the_reference_model_gets_its_own_preprocessing(options, expected):
    case = SHARED / "cases/onnx-preprocessing"
    given = {"model": case / "edges.onnx", "size": 80, "crop_scale": 2.7, "white": 255}
    rows = pad_bench.run(
        "onnx", "holdout", data=case, options=given | options | {"attack_output": 0}
    )
    (scores,) = Path(rows.attrs["folder"]).glob("*/test*.csv")
    assert pd.read_csv(scores)["score"].tolist() == pytest.approx(expected, abs=0.01)
