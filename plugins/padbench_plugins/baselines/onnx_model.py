"""The `onnx` detector, which runs an already trained model from an ONNX file on face crops."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, FilePath, PositiveFloat, model_validator
from scipy.special import logsumexp

from pad_bench.api import Context, Frames, Pixels, Scores, UserError
from pad_bench.training.options import CropOptions

MODEL_FILE = "model.onnx"
INPUT_DTYPES = {"float": np.float32, "float16": np.float16, "double": np.float64, "uint8": np.uint8}
"""The numpy type for each supported ONNX type of the model's input."""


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


class OnnxOptions(CropOptions):
    model: FilePath
    """The path of the ONNX file."""
    external_data: FilePath | None = None
    """The path of the model's weights, if they are stored in a second file. A file with the
    model's name plus `.data` is found automatically."""
    size: int = Field(224, ge=8, le=2048)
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
    values: Literal["logits", "probabilities"] | None = None
    """What the output's values are. It is required if the output has more than one value for each
    image."""

    @model_validator(mode="before")
    @classmethod
    def _find_external_data(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Use `MODEL.data` as `external_data` if it exists, since torch exports the weights there.

        The file has to be named by an option, so that its content becomes part of the job's key.
        """
        data_file = Path(f"{given.get('model')}.data")
        return {"external_data": data_file, **given} if data_file.is_file() else given

    @model_validator(mode="after")
    def _require_polarity(self) -> Self:
        if (self.attack_output is None) == (self.bona_fide_output is None):
            raise ValueError(
                "set either attack_output or bona_fide_output to the position, from 0, of the "
                "model's value for that class"
            )
        return self


class OnnxModel:
    """A frozen detector that reads the input's layout, type and batch size from the model."""

    options_class = OnnxOptions

    def __init__(self, options: OnnxOptions, folder: Path | None = None) -> None:
        """Use the model that `save` has copied to `folder`, or else the one in the options."""
        self.options = options
        self._files = {MODEL_FILE: options.model}
        """The path of each of the model's files, by the name under which `save` stores it."""
        if options.external_data:
            self._files[options.external_data.name] = options.external_data
        if folder:
            self._files = {name: folder / name for name in self._files}
        self._session: Any = None

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        """Do nothing. padbench never calls `fit` on a frozen detector."""

    def score(self, images: Pixels, context: Context) -> Scores:
        options = self.options
        if self._session is None:
            self._session = self._open_session(context.device)
            context.note(
                f"The model got {options.channels.upper()} pixels in 0..{options.white:g}, "
                f"normalised with mean {options.mean} and std {options.std}, and ran on "
                f"{self._session.get_providers()[0]}. What it was trained on is unknown, so leaks "
                "are not checked."
            )
        values = self._run(images)
        if options.bona_fide_output is not None:
            return -self._class_scores(values, options.bona_fide_output)
        assert options.attack_output is not None  # the options require one of the two
        return self._class_scores(values, options.attack_output)

    def save(self, folder: Path) -> None:
        for name, file in self._files.items():
            shutil.copyfile(file, folder / name)

    @classmethod
    def load(cls, folder: Path, options: OnnxOptions) -> Self:
        return cls(options, folder)

    def _class_scores(self, values: NDArray[np.float64], column: int) -> Scores:
        """Return how strongly the model's values (n, k) favour the class in one column.

        If the model gives one value, that is the score. If it gives several, the score is the
        class's log odds, which keep confident answers apart where probabilities would be tied.
        """
        options = self.options
        value_count = values.shape[1]
        if column >= value_count:
            raise UserError(f"{options.model} gives values 0 to {value_count - 1}, not {column}.")
        if value_count == 1:
            return values[:, 0]
        if options.values is None:
            raise UserError(
                f"{options.model} gives {value_count} values for an image. Say what they are "
                "with --set values=logits or --set values=probabilities."
            )
        logits = values
        if options.values == "probabilities":
            logits = np.log(values.clip(np.finfo(float).tiny))
        other_logits = np.delete(logits, column, axis=1)
        return np.asarray(logits[:, column] - logsumexp(other_logits, axis=1))

    def _open_session(self, device: str) -> Any:
        """Return an ONNX Runtime session, on the GPU if the device is one and CUDA is supported."""
        try:
            import onnxruntime
        except ImportError as error:
            raise UserError("The detector onnx needs `pip install onnxruntime`.") from error
        providers: list[Any] = ["CPUExecutionProvider"]
        if device != "cpu" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
            providers.insert(0, ("CUDAExecutionProvider", {"device_id": device.partition(":")[2]}))
        # The model is loaded from a copy in an empty folder. It therefore cannot read a file of
        # weights that no option names, whose content would be missing from the job's key.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            self.save(Path(folder))
            try:
                return onnxruntime.InferenceSession(Path(folder, MODEL_FILE), providers=providers)
            except Exception as error:
                raise UserError(
                    f"ONNX Runtime cannot load {self.options.model}: {error} If its weights are "
                    "in a second file, name that with --set external_data=FILE."
                ) from error

    def _run(self, images: Pixels) -> NDArray[np.float64]:
        """Return the model's output values for the images, as (n, k)."""
        inputs = self._session.get_inputs()
        if len(inputs) != 1:
            raise UserError(f"{self.options.model} takes {len(inputs)} inputs, not just an image.")
        (model_input,) = inputs
        output_name = self._output_name()
        prepared = self._prepare_input(images, model_input)

        batch_size = model_input.shape[0] if _is_fixed(model_input.shape[0]) else len(prepared)
        batch_shape = (batch_size, *prepared.shape[1:])
        outputs = []
        for start in range(0, len(prepared), batch_size):
            # `np.resize` fills up a short last batch with repeats, which are dropped at the end.
            batch = np.resize(prepared[start : start + batch_size], batch_shape)
            (values,) = self._session.run([output_name], {model_input.name: batch})
            outputs.append(np.reshape(values, (batch_size, -1)))
        return np.concatenate(outputs)[: len(images)].astype(np.float64)

    def _output_name(self) -> str:
        """Return the output that the options name, or the model's only one if they name none."""
        names: list[str] = [output.name for output in self._session.get_outputs()]
        if not self.options.output and len(names) == 1:
            return names[0]
        if self.options.output not in names:
            raise UserError(f"{self.options.model} has the outputs {names}. Use --set output=NAME.")
        return self.options.output

    def _prepare_input(self, images: Pixels, model_input: Any) -> NDArray[Any]:
        """Return the normalised images, in the layout and type that the model's input declares."""
        options = self.options
        dtype = INPUT_DTYPES.get(model_input.type.removeprefix("tensor(").removesuffix(")"))
        keeps_bytes = (
            options.white == 255 and options.mean == (0, 0, 0) and options.std == (1, 1, 1)
        )
        if dtype is np.uint8 and not keeps_bytes:
            raise UserError(
                f"{options.model} takes bytes. Use --set white=255, and no mean or std."
            )

        if options.channels == "bgr":
            images = images[..., ::-1]
        channels_last = (images * (options.white / 255) - options.mean) / options.std
        channels_first = channels_last.transpose(0, 3, 1, 2)
        for batch in (channels_first, channels_last):
            if dtype is not None and _accepts_shape(model_input.shape, batch.shape):
                return batch.astype(dtype, order="C")
        raise UserError(
            f"{options.model} takes a {model_input.type} of shape {model_input.shape}, and not "
            f"square colour images of {options.size} pixels. If only the size differs, use "
            "--set size=PIXELS."
        )


def _accepts_shape(declared: Sequence[object], actual: Sequence[int]) -> bool:
    """Return whether an input's declared shape allows the actual one, apart from the batch size."""
    if len(declared) != len(actual):
        return False
    dimensions = zip(declared[1:], actual[1:], strict=True)
    return all(required == size for required, size in dimensions if _is_fixed(required))


def _is_fixed(dimension: object) -> bool:
    """Return whether a dimension of an ONNX shape has a fixed size, and is not a placeholder."""
    return isinstance(dimension, int) and dimension > 0
