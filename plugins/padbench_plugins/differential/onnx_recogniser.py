"""Face recognisers that run an ONNX embedding model on a face that five points have aligned."""

from typing import Any, Literal

import numpy as np
from pydantic import Field, FilePath

from pad_bench.api import Embeddings, Pixels, RecogniserOptions, UserError
from pad_bench.recognition import align_face
from pad_bench.training.hardware import compute_threads

DEFAULT_SIDE = 112
"""The side of the aligned face, for a model that takes any size."""

INPUT_DTYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


class OnnxOptions(RecogniserOptions):
    weights: FilePath
    """The ONNX file."""

    mean: float
    """What is subtracted from the pixel values, which are 0 to 255."""

    std: float = Field(gt=0)
    """What they are then divided by."""

    channels: Literal["rgb", "bgr"] = "rgb"
    """The order of the colours."""


class Onnx:
    """Reads the input's size and layout from the model. The first output is the embedding."""

    options_class: type[OnnxOptions] = OnnxOptions
    distance = "cosine"

    def __init__(self, options: OnnxOptions) -> None:
        self._options = options
        self._session = _open_session(options)
        inputs = self._session.get_inputs()
        shape = inputs[0].shape if len(inputs) == 1 else []
        if len(shape) != 4 or 3 not in (shape[1], shape[3]) or inputs[0].type not in INPUT_DTYPES:
            raise UserError(f"{options.weights} must take one batch of colour images, as floats.")
        self._input = inputs[0]
        self._has_channels_first = shape[1] == 3

        height, width = shape[2:] if self._has_channels_first else shape[1:3]
        self._side = height if isinstance(height, int) else DEFAULT_SIDE
        if isinstance(width, int) and width != self._side:
            raise UserError(f"{options.weights} takes {width} x {height} pixels, and not a square.")
        self._length = len(self._run(np.zeros((self._side, self._side, 3), np.uint8)))

    def embed(self, images: Pixels) -> Embeddings:
        rows = np.full((len(images), self._length), np.nan)
        for row, image in zip(rows, images, strict=True):
            face = align_face(image, self._side)
            if face is not None:
                row[:] = self._run(face)
        return rows

    def _run(self, face: Pixels) -> Embeddings:
        options = self._options
        if options.channels == "bgr":
            face = face[..., ::-1]
        values = (face.astype(np.float32) - options.mean) / options.std
        if self._has_channels_first:
            values = values.transpose(2, 0, 1)
        batch_size = self._input.shape[0] if isinstance(self._input.shape[0], int) else 1
        batch = np.repeat(values[None], batch_size, axis=0).astype(INPUT_DTYPES[self._input.type])
        outputs = self._session.run(None, {self._input.name: batch})
        return np.ravel(outputs[0][0])


class SFaceOptions(OnnxOptions):
    mean: float = 0
    std: float = Field(1, gt=0)


class SFace(Onnx):
    options_class = SFaceOptions


class ArcFaceOptions(OnnxOptions):
    mean: float = 127.5
    std: float = Field(127.5, gt=0)


class ArcFace(Onnx):
    options_class = ArcFaceOptions


def _open_session(options: OnnxOptions) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise UserError("An ONNX recogniser needs `pip install onnxruntime`.") from error
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = compute_threads() or 0  # 0 means one for each core
    settings.log_severity_level = 3  # errors only
    try:
        model = options.weights.read_bytes()
        return onnxruntime.InferenceSession(model, settings, ["CPUExecutionProvider"])
    except Exception as error:
        raise UserError(f"ONNX Runtime cannot load {options.weights}: {error}") from error
