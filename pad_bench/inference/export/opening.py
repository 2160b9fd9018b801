"""Loads the model in an exported file. The file names its detector, but never supplies code."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

import numpy as np

from pad_bench.api import Detector, DetectorSpec, Options, UserError
from pad_bench.inference.export import ONNX_SUFFIX, archive, onnx_file
from pad_bench.inference.export.card import Description, ModelCard
from pad_bench.inference.export.self_check import (
    ANY_MACHINE_TOLERANCE,
    score_patterns,
    scores_agree,
)
from pad_bench.inference.loaded_model import LoadedModel, silent_context
from pad_bench.inference.operating_point import OperatingPoint
from pad_bench.metrics.threshold_rules import parse_threshold
from pad_bench.registry import Registry
from pad_bench.registry.catalogue import Registered
from pad_bench.registry.detectors import load_detector, make_options, path_options
from pad_bench.registry.plugin_errors import PLUGIN_ERRORS, describe_error
from pad_bench.registry.recognisers import create_recogniser
from pad_bench.storage import expand_user
from pad_bench.training import backbone_store
from pad_bench.training.hardware import device_for

ONNX_DETECTOR = "onnx"


class ExportedFile:
    """A `.padbench` or `.onnx` file whose card has been read."""

    def __init__(self, file: str | Path) -> None:
        self.file = expand_user(str(file))
        if not self.file.is_file():
            raise UserError(f"{self.file} is not a file. Give one that `padbench export` wrote.")
        self._is_onnx = self.file.suffix.lower() == ONNX_SUFFIX
        read = onnx_file.read_onnx if self._is_onnx else archive.read_archive
        self.description: Description = read(self.file)
        self.card: ModelCard = self.description.card

    def operating_point(self, threshold: str | float | None) -> OperatingPoint:
        """Return the file's own threshold, or the one that a rule or a number gives."""
        if threshold is None:
            return self.card.operating_point
        rule = parse_threshold(threshold, "attack")
        return OperatingPoint.by_rule(rule, self.description.dev_scores)

    def load(self, device: str, plugins: Sequence[str | Path] = ()) -> LoadedModel:
        """Load the model, and check that it scores as it did when it was exported.

        A detector loads from a folder, so the file is unpacked into a temporary one. The check
        makes the detector read all that it needs, after which the folder is deleted.
        """
        card, registry = self.card, Registry(plugins)
        registered = self._registered_detector(registry)
        device = device_for(device, uses_gpu=registered.spec.uses_gpu)
        detector_class = load_detector(registered)
        with TemporaryDirectory(prefix="padbench-") as name:
            folder = Path(name)
            if not self._is_onnx and archive.read_archive(self.file, folder) != self.description:
                raise UserError(f"{self.file} was replaced while it was being loaded. Try again.")
            store = backbone_store.BackboneStore(folder / archive.BACKBONES_FOLDER, False)
            try:
                with backbone_store.using(store):
                    options = self._options(detector_class.options_class, folder)
                    detector = self._load_detector(detector_class, options, folder)
                    recogniser = create_recogniser(options, registry)
                    context = silent_context(card.seed, device, recogniser)
                    model = LoadedModel(detector, card.preprocessing, context)
                    found = score_patterns(model)
            except PLUGIN_ERRORS as error:
                raise UserError(
                    f"{card.detector} cannot load {self.file}. {describe_error(error)}."
                ) from error

        expected = np.array(card.self_check.scores, np.float64)
        if not scores_agree(expected, found, card.self_check.score_range, ANY_MACHINE_TOLERANCE):
            raise UserError(
                f"{self.file} does not give the scores that it gave when it was exported, so its "
                f"threshold would be wrong. Either it is damaged, or the code of {card.detector} "
                f"has changed. Copy it again, or install the earlier version of {card.plugin}."
            )
        return model

    def _registered_detector(self, registry: Registry) -> Registered[DetectorSpec]:
        card = self.card
        if self._is_onnx:
            return registry.detectors[ONNX_DETECTOR]
        if card.detector not in registry.detectors:
            remedy = "Install that plugin."
            if card.plugin.endswith(".py"):
                remedy = "Give that file with --plugin, or in Python with `plugins`."
            raise UserError(
                f"{self.file} needs the detector {card.detector!r} of the plugin {card.plugin}, "
                f"which is not installed. {remedy}"
            )
        return registry.detectors[card.detector]

    def _load_detector(
        self, detector_class: type[Detector], options: Options, folder: Path
    ) -> Detector:
        if self._is_onnx:
            return detector_class(options)
        model_folder = folder / archive.MODEL_FOLDER
        model_folder.mkdir(exist_ok=True)  # a detector may have saved nothing
        return detector_class.load(model_folder, options)

    def _options(self, options_class: type[Options], folder: Path) -> Options:
        if self._is_onnx:
            return make_options(options_class, "paper", {"model": self.file})

        # Each option that names a file must point into the folder, whatever the card says. If only
        # the training needed that file, an empty one stands in, so that the options are valid.
        values = dict(self.card.options)
        file_options = {*path_options(options_class), *self.card.file_options}
        for name in file_options & options_class.model_fields.keys():
            if values.get(name) is not None:
                path = folder / option_member(name, values[name])
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()
                values[name] = str(path)
        recogniser_folder = folder / archive.RECOGNISER_FOLDER
        if recogniser_folder.is_dir():
            file = recogniser_folder / PureWindowsPath(str(self.card.options.get("weights"))).name
            values["weights"] = str(file if file.is_file() else recogniser_folder)
        return make_options(options_class, "paper", values)


def option_member(option: str, file: object) -> str:
    """Return where an archive has the file or the folder that an option names."""
    return f"{archive.OPTIONS_FOLDER}/{option}/{PureWindowsPath(str(file)).name}"
