"""A frozen model from an ONNX file, run by ONNX Runtime on the harness's crops."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, FilePath, PositiveFloat, model_validator
from scipy.special import logsumexp

from pad_bench.api import Context, Frames, Pixels, Scores, UserError
from pad_bench.training.options import CropOptions

MODEL = "model.onnx"
TYPES = {"float": np.float32, "float16": np.float16, "double": np.float64, "uint8": np.uint8}


def _per_channel(value: Any) -> Any:
    """One number or three, also as the text `0.5` or `[0.485, 0.456, 0.406]`."""
    values = re.findall(r"[^\s,;()\[\]]+", value) if isinstance(value, str) else np.ravel(value)
    if len(values) not in (1, 3):
        raise ValueError("give one number or three, with decimal points")
    return list(values) * (3 // len(values))


Triple = BeforeValidator(_per_channel)


class OnnxOptions(CropOptions):
    model: FilePath
    external_data: FilePath | None = None
    size: int = Field(224, ge=8, le=2048)
    channels: Literal["rgb", "bgr"] = "rgb"
    white: float = Field(1, gt=0)
    mean: Annotated[tuple[float, ...], Triple] = (0, 0, 0)
    std: Annotated[tuple[PositiveFloat, ...], Triple] = (1, 1, 1)
    output: str | None = None
    attack_output: int | None = Field(None, ge=0)
    bona_fide_output: int | None = Field(None, ge=0)
    values: Literal["logits", "probabilities"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _find_external_data(cls, given: dict[str, Any]) -> dict[str, Any]:
        """torch writes the weights beside the model. As an option, they enter the job's key."""
        beside = Path(f"{given.get('model')}.data")
        return {"external_data": beside, **given} if beside.is_file() else given

    @model_validator(mode="after")
    def _has_polarity(self) -> Self:
        if (self.attack_output is None) == (self.bona_fide_output is None):
            raise ValueError(
                "set either attack_output or bona_fide_output to the position, from 0, of the "
                "model's value for that class"
            )
        return self


class OnnxModel:
    options_class = OnnxOptions

    def __init__(self, options: OnnxOptions, folder: Path | None = None) -> None:
        self.options = options
        self._files = {MODEL: options.model}
        if options.external_data:
            self._files[options.external_data.name] = options.external_data
        if folder:
            self._files = {name: folder / name for name in self._files}
        self._session: Any = None

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        """Never called: the model is frozen."""

    def score(self, images: Pixels, context: Context) -> Scores:
        options = self.options
        if self._session is None:
            self._session = self._open(context.device)
            context.note(
                f"The model got {options.channels.upper()} in 0..{options.white:g}, less the mean "
                f"{options.mean}, over the deviation {options.std}, and ran on "
                f"{self._session.get_providers()[0]}. What it was trained on is unknown, so leaks "
                "are not checked."
            )
        values = self._run(images)
        column = options.attack_output or options.bona_fide_output or 0
        if column >= values.shape[1]:
            raise UserError(
                f"{options.model} gives values 0 to {values.shape[1] - 1}, not {column}."
            )
        if values.shape[1] > 1 and options.values is None:
            raise UserError(
                f"{options.model} gives {values.shape[1]} values for an image. Say what they are "
                "with --set values=logits or --set values=probabilities."
            )
        scores = values[:, column]
        if values.shape[1] > 1:  # the log odds, which keep confident answers apart at both ends
            if options.values == "probabilities":
                values = np.log(values.clip(np.finfo(float).tiny))
            scores = values[:, column] - logsumexp(np.delete(values, column, axis=1), axis=1)
        return scores if options.bona_fide_output is None else -scores

    def save(self, folder: Path) -> None:
        for name, file in self._files.items():
            shutil.copyfile(file, folder / name)

    @classmethod
    def load(cls, folder: Path, options: OnnxOptions) -> Self:
        return cls(options, folder)

    def _open(self, device: str) -> Any:
        try:
            import onnxruntime
        except ImportError as error:
            raise UserError("The detector onnx needs `pip install onnxruntime`.") from error
        providers: list[Any] = ["CPUExecutionProvider"]
        if device != "cpu" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
            providers.insert(0, ("CUDAExecutionProvider", {"device_id": device.partition(":")[2]}))
        # From a folder of its own, so that it can read no weights that the job's key misses.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            self.save(Path(folder))
            try:
                return onnxruntime.InferenceSession(Path(folder, MODEL), providers=providers)
            except Exception as error:
                raise UserError(
                    f"ONNX Runtime cannot load {self.options.model}: {error} If its weights are "
                    "in a second file, name that with --set external_data=FILE."
                ) from error

    def _run(self, images: Pixels) -> NDArray[np.float64]:
        """(n, values), in the batches that the model takes."""
        options, inputs = self.options, self._session.get_inputs()
        outputs = [output.name for output in self._session.get_outputs()]
        if len(inputs) != 1:
            raise UserError(f"{options.model} takes {len(inputs)} inputs, not just an image.")
        if options.output not in outputs and (options.output or len(outputs) > 1):
            raise UserError(f"{options.model} has the outputs {outputs}. Use --set output=NAME.")
        batch, fixed = self._prepared(images, inputs[0]), inputs[0].shape[0]
        step = fixed if isinstance(fixed, int) and fixed > 0 else len(batch)
        found = []
        for start in range(0, len(batch), step):
            full = np.resize(batch[start : start + step], (step, *batch.shape[1:]))
            (values,) = self._session.run([options.output or outputs[0]], {inputs[0].name: full})
            found.append(np.reshape(values, (step, -1)))
        return np.concatenate(found)[: len(images)].astype(np.float64)

    def _prepared(self, images: Pixels, wanted: Any) -> NDArray[Any]:
        options = self.options
        kind = TYPES.get(wanted.type.removeprefix("tensor(").removesuffix(")"))
        pixels = images[..., :: -1 if options.channels == "bgr" else 1] * (options.white / 255)
        pixels = (pixels - options.mean) / options.std
        if kind is np.uint8 and (options.white, *options.mean, *options.std) != (
            255,
            0,
            0,
            0,
            1,
            1,
            1,
        ):
            raise UserError(
                f"{options.model} takes bytes. Use --set white=255, and no mean or std."
            )
        for batch in (pixels.transpose(0, 3, 1, 2), pixels):
            sides = zip(wanted.shape[1:], batch.shape[1:], strict=False)
            fits = all(side == ours for side, ours in sides if isinstance(side, int) and side > 0)
            if kind and len(wanted.shape) == 4 and fits:
                return batch.astype(kind, order="C")
        raise UserError(
            f"{options.model} takes a {wanted.type} of shape {wanted.shape}, and not square colour "
            f"images of {options.size} pixels. If only the size differs, use --set size=PIXELS."
        )
