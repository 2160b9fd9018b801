"""The `onnx` detector, which runs an already trained model from an ONNX file on face crops."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Context, Frames, Pixels, Scores, UserError
from pad_bench.training.hardware import compute_threads
from padbench_plugins.baselines.onnx_options import OnnxOptions
from padbench_plugins.baselines.onnx_outputs import Output, looks_like_softmax, scores_from

MODEL_FILE = "model.onnx"
INPUT_DTYPES = {"float": np.float32, "float16": np.float16, "double": np.float64, "uint8": np.uint8}
"""The numpy type for each supported ONNX type of the model's input."""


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
        is_first_batch = self._session is None
        if is_first_batch:
            self._session = self._open_session(context.device)
            context.note(
                f"The model got {options.channels.upper()} pixels in 0..{options.white:g}, "
                f"normalised with mean {options.mean} and std {options.std}, and ran on "
                f"{self._session.get_providers()[0]}. What it was trained on is unknown, so leaks "
                "are not checked."
            )
            metadata = self._session.get_modelmeta().custom_metadata_map
            if metadata.get("equalising", "null") != "null":
                context.warn(
                    f"The model was trained on equalised faces, {metadata['equalising']}. Its "
                    "scores hold only if this run equalises them in the same way."
                )
        output = self._run(images)
        if is_first_batch and options.values == "logits" and looks_like_softmax(output):
            context.warn(
                "The model's values were declared as logits, but they add up to 1, as "
                "probabilities do. Check `values`, which changes the scale of the scores."
            )
        return scores_from(output, options)

    def save(self, folder: Path) -> None:
        for name, file in self._files.items():
            shutil.copyfile(file, folder / name)

    @classmethod
    def load(cls, folder: Path, options: OnnxOptions) -> Self:
        return cls(options, folder)

    def _open_session(self, device: str) -> Any:
        """Return an ONNX Runtime session, on the GPU if the device is one and CUDA is supported."""
        try:
            import onnxruntime
        except ImportError as error:
            raise UserError("The detector onnx needs `pip install onnxruntime`.") from error
        providers: list[Any] = ["CPUExecutionProvider"]
        if (
            device.startswith("cuda")
            and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
        ):
            providers.insert(0, ("CUDAExecutionProvider", {"device_id": device.partition(":")[2]}))
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = compute_threads() or 0  # 0 means one for each core
        # The model is loaded from a copy in an empty folder. It therefore cannot read a file of
        # weights that no option names, whose content would be missing from the job's key.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            self.save(Path(folder))
            try:
                return onnxruntime.InferenceSession(Path(folder, MODEL_FILE), settings, providers)
            except Exception as error:
                raise UserError(
                    f"ONNX Runtime cannot load {self.options.model}: {error} If its weights are "
                    "in a second file, name that with --set external_data=FILE."
                ) from error

    def _run(self, images: Pixels) -> Output:
        """Return the model's output for the images."""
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
            outputs.append(self._by_image(values, batch_size))
        return np.concatenate(outputs)[: len(images)].astype(np.float64)

    def _by_image(self, values: object, batch_size: int) -> NDArray[Any]:
        """Return one batch's output with the images along its first axis."""
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf":
            raise UserError(
                f"The output of {self.options.model} is not an array of numbers. Pick another one "
                "with --set output=NAME."
            )
        if values.shape[:1] == (batch_size,):
            return values
        if batch_size == 1:  # the model has dropped the batch's axis
            return values[None]
        raise UserError(
            f"{self.options.model} gives an output of shape {values.shape} for {batch_size} "
            "images, whose first axis is not the images. Pick another one with --set output=NAME."
        )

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
