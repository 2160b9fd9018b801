"""Traces a detector to an ONNX graph from crops to scores, with its card in the metadata."""

import io
import json
import logging
import warnings
from contextlib import redirect_stderr, suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pad_bench.api import UserError
from pad_bench.console import note
from pad_bench.inference.export.card import Description, damaged_file_error, parse_description
from pad_bench.inference.loaded_model import LoadedModel

CARD_KEY = "padbench.card"
DEV_SCORES_KEY = "padbench.dev_scores"
MAX_FILE_BYTES = 2**31 - 1
"""The most that the ONNX format can hold in one file."""
OPSET = 18
ALTERNATIVE = "Export it as a .padbench file."
INSTALL_HINT = "Install it with `pip install onnx onnxscript onnxruntime`."


def check_can_trace(model: LoadedModel, detector_name: str) -> None:
    if model.preprocessing.takes_pairs:
        raise UserError(
            f"{detector_name} cannot be exported to ONNX, because it takes pairs. {ALTERNATIVE}"
        )
    if not hasattr(model.detector, "scoring_module"):
        raise UserError(
            f"{detector_name} cannot be exported to ONNX, because its scores do not come from one "
            f"torch network. {ALTERNATIVE}"
        )
    for package in ("onnx", "onnxscript", "onnxruntime"):
        if not find_spec(package):
            raise UserError(f"Exporting to ONNX needs the package {package}. {INSTALL_HINT}")


def write_onnx(file: Path, model: LoadedModel, description: Description) -> None:
    """Write a graph that takes `crops`, as uint8 (n, size, size, 3), and gives `scores` (n,)."""
    import onnx

    card = description.card
    graph = trace(model, card.detector)
    _drop_annotations(graph.graph)
    equalising = card.equalising and asdict(card.equalising)
    metadata = {
        "threshold": repr(card.operating_point.threshold),
        "higher_means": "attack",
        "crop": json.dumps(asdict(card.crop)),
        "equalising": json.dumps(equalising),
        "frames": str(card.frames),
        CARD_KEY: card.model_dump_json(),
        DEV_SCORES_KEY: description.dev_scores.model_dump_json(),
    }
    onnx.helper.set_model_props(graph, metadata)
    onnx.save(graph, file, format="protobuf")


def read_onnx(file: Path) -> Description:
    """Return the description in a file of `write_onnx`."""
    if file.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{file} is over the limit of 2 GB for an ONNX model.")
    if not find_spec("onnxruntime"):
        raise UserError(f"{file} needs ONNX Runtime. Install it with `pip install onnxruntime`.")
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(file, settings, ["CPUExecutionProvider"])
        metadata = session.get_modelmeta().custom_metadata_map
    except Exception as error:
        raise damaged_file_error(file, "it is cut short, damaged or no ONNX model") from error
    if CARD_KEY not in metadata:
        raise UserError(
            f"{file} was not exported by padbench, so its crop and its threshold are unknown. Use "
            f"`padbench run --detector onnx --set model={file}`, with options that describe it."
        )
    return parse_description(file, metadata[CARD_KEY], metadata.get(DEV_SCORES_KEY, ""))


def trace(model: LoadedModel, detector_name: str) -> Any:
    """Return the detector's `scoring_module` as an `onnx.ModelProto`."""
    import torch

    module = model.detector.scoring_module().cpu().eval()  # type: ignore[attr-defined]
    if sum(tensor.nbytes for tensor in module.state_dict().values()) > MAX_FILE_BYTES:
        raise UserError(f"This model is over 2 GB, the limit of an ONNX file. {ALTERNATIVE}")
    size = model.preprocessing.crop.size
    two_crops = torch.zeros(2, size, size, 3, dtype=torch.uint8)  # one would fix the batch size
    with suppress(torch.onnx.OnnxExporterError):
        return _export(module, two_crops, [{0: "batch"}])
    try:
        graph = _export(module, two_crops[:1], None)
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200].rstrip(".:")
        raise UserError(
            f"{detector_name} cannot be exported to ONNX, because torch cannot trace it: {cause}. "
            + ALTERNATIVE
        ) from error
    note(
        f"The graph takes one crop at a time, because the code of {detector_name} fixes its batch "
        "size. `len(images)` does that, and `images.shape[0]` does not."
    )
    return graph


def _export(module: Any, example: Any, dynamic_shapes: list[dict[int, str]] | None) -> Any:
    """Call torch's exporter. It logs and prints much about its internals, which is left out."""
    import torch

    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            program = torch.onnx.export(
                module,
                (example,),
                input_names=["crops"],
                output_names=["scores"],
                dynamic_shapes=dynamic_shapes,
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    finally:
        logging.disable(logging.NOTSET)
    assert program is not None
    return program.model_proto


def _drop_annotations(graph: Any) -> None:
    """Remove the exporter's notes on each node. They hold stack traces, and so paths."""
    parts = [graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):  # a branch or the body of a loop
                _drop_annotations(attribute.g)
