"""The options of the `onnx` detector, which describe a model's input and its output."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, FilePath, PositiveFloat, model_validator

from pad_bench.api import Crop
from pad_bench.training.options import CropOptions


def _per_channel(value: Any) -> Any:
    """Return one value for each colour channel, given either one for all or three.

    The values may come as text, such as `0.5` or `[0.485, 0.456, 0.406]`.
    """
    values = re.findall(r"[^\s,;()\[\]]+", value) if isinstance(value, str) else np.ravel(value)
    if len(values) not in (1, 3):
        raise ValueError("give one number or three, with decimal points")
    if len(values) == 1:
        return [values[0]] * 3
    return list(values)


PerChannel = BeforeValidator(_per_channel)
EXPORTED_OPTIONS = {
    "size",
    "crop_scale",
    "crop_shape",
    "padding",
    "resize",
    "white",
    "attack_output",
}
"""The options that a file of `padbench export` settles."""


def _options_in_metadata(file: Path) -> dict[str, Any]:
    """Return the `EXPORTED_OPTIONS` of a model that padbench exported, or else nothing."""
    try:
        import onnxruntime

        settings = onnxruntime.SessionOptions()
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(file, settings, ["CPUExecutionProvider"])
    except ImportError as error:
        raise ValueError("the detector onnx needs `pip install onnxruntime`") from error
    except Exception:  # the detector says why, when it opens the file
        return {}
    metadata = session.get_modelmeta().custom_metadata_map
    if "padbench.card" not in metadata:
        return {}
    crop = Crop(**json.loads(metadata["crop"]))
    return {
        "size": crop.size,
        "crop_scale": crop.scale,
        "crop_shape": crop.shape,
        "padding": crop.padding,
        "resize": crop.shrink,
        "white": 255,
        "attack_output": 0,
    }


class OnnxOptions(CropOptions):
    model: FilePath
    """The path of the ONNX file."""
    external_data: FilePath | None = None
    """The path of the model's weights, if they are stored in a second file. A file with the
    model's name plus `.data` is found automatically."""
    size: int = Field(224, ge=8, le=2048)
    crop_shape: Literal["square", "box"] = "square"
    """The shape of the region around the face. With `box`, it keeps the shape of the face box, and
    is then stretched to the square."""
    padding: Literal["none", "black", "edge", "mirror"] = "none"
    """What fills the part of that region which is outside the frame. With `none`, the region is
    shifted into the frame, and shrunk if necessary."""
    resize: Literal["bicubic", "area", "linear", "linear-antialiased"] = "bicubic"
    """The resizing filter. `linear` is OpenCV's default, and `linear-antialiased` is the bilinear
    filter of Pillow and torchvision."""
    channels: Literal["rgb", "bgr"] = "rgb"
    """The order of the colour channels that the model expects."""
    white: float = Field(1, gt=0)
    """The value that the model expects for a white pixel, before `mean` and `std` are applied."""
    mean: Annotated[tuple[float, ...], PerChannel] = (0, 0, 0)
    """The mean that is subtracted from the pixels. Give one number or three, on the scale of
    `white` and in the order of `channels`."""
    std: Annotated[tuple[PositiveFloat, ...], PerChannel] = (1, 1, 1)
    """The standard deviation by which the pixels are divided, after `mean` is subtracted. Give one
    number or three, as for `mean`."""
    output: str | None = None
    """The name of the output to use. It is required if the model has several outputs."""
    attack_output: int | None = Field(None, ge=0)
    """The position of the attack class among the output's values, counted from 0. Set either this
    or `bona_fide_output`."""
    bona_fide_output: int | None = Field(None, ge=0)
    """The position of the bona fide class among the output's values, counted from 0. Set either
    this or `attack_output`."""
    values: Literal["logits", "probabilities", "map"] | None = None
    """What the output's values are. It is required if the output has more than one value for each
    image. A `map` has one value for each location, and its mean counts as the value at position 0.
    """

    @model_validator(mode="before")
    @classmethod
    def _find_external_data(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Use `MODEL.data` as `external_data` if it exists, since torch exports the weights there.

        The file has to be named by an option, so that its content becomes part of the job's key.
        """
        data_file = Path(f"{given.get('model')}.data")
        return {"external_data": data_file, **given} if data_file.is_file() else given

    @model_validator(mode="before")
    @classmethod
    def _describe_exported_model(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Take the options that are not given from the file, if `padbench export` wrote it."""
        if "model" not in given or given.keys() >= EXPORTED_OPTIONS:
            return given
        return _options_in_metadata(Path(str(given["model"]))) | given

    @model_validator(mode="after")
    def _require_polarity(self) -> Self:
        if (self.attack_output is None) == (self.bona_fide_output is None):
            raise ValueError(
                "set either attack_output or bona_fide_output to the position, from 0, of the "
                "model's value for that class"
            )
        return self

    def crop(self) -> Crop:
        return Crop(
            self.size, self.crop_scale, self.resize, shape=self.crop_shape, padding=self.padding
        )
