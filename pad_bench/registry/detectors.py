"""Loads a registered detector's class, and builds its options from a preset and `--set`."""

import inspect
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from pad_bench.api import Crop, Detector, DetectorSpec, Options, UserError
from pad_bench.api.errors import unknown_name_error, validation_error
from pad_bench.registry.catalogue import Registered
from pad_bench.registry.plugin_errors import PLUGIN_ERRORS, describe_error


def load_detector(detector: Registered[DetectorSpec]) -> type[Detector]:
    """Import a detector's class, and check that it has the members of a `Detector`."""
    detector_class: type[Detector] = detector.load()
    required = ["options_class", "score", "save", "load"]
    if detector.spec.learning != "frozen":
        required.append("fit")
    missing = [member for member in required if not hasattr(detector_class, member)]
    if missing:
        raise UserError(
            f"The detector {detector.name!r} lacks {', '.join(missing)}. Add that, or derive it "
            "from ArrayDetector or TorchDetector."
        )
    if detector.spec.takes_pairs:
        _check_scores_pairs(detector.name, detector_class)
    options_class = detector_class.options_class
    if not (isinstance(options_class, type) and issubclass(options_class, Options)):
        raise UserError(f"The options_class of {detector.name!r} must derive from Options.")
    if detector.spec.options and load_options_class(detector) is not options_class:
        raise UserError(
            f"The spec of {detector.name!r} names the options {detector.spec.options}, but its "
            f"options_class is {options_class.__name__}. Make them the same class."
        )
    return detector_class


def _check_scores_pairs(name: str, detector_class: type[Detector]) -> None:
    try:
        inspect.signature(detector_class.score).bind("self", "documents", "live_photos", "context")
    except TypeError:
        raise UserError(
            f"The spec of {name!r} has takes_pairs, so it needs the method "
            "`score(self, documents, live_photos, context)`."
        ) from None


def load_options_class(detector: Registered[DetectorSpec]) -> type[Options]:
    """Return a detector's `options_class`, without importing the detector if its spec allows."""
    if not detector.spec.options:
        return load_detector(detector).options_class
    options_spec = replace(detector.spec, code=detector.spec.options)
    options_class = replace(detector, spec=options_spec).load()
    if not (isinstance(options_class, type) and issubclass(options_class, Options)):
        raise UserError(f"The options of {detector.name!r} must derive from Options.")
    return options_class


def make_options(
    options_class: type[Options], preset: str, changes: Mapping[str, object]
) -> Options:
    """Apply the user's changes to a preset.

    This also calls `crop()`, so that a mistake in it shows before any work is done.
    """
    options = _validate(options_class, preset, changes)
    try:
        crop = options.crop()
    except PLUGIN_ERRORS as error:
        raise UserError(f"The detector's `crop()` failed. {describe_error(error)}.") from error
    if not isinstance(crop, Crop):
        raise UserError(f"The detector's `crop()` must return a Crop, not {crop!r}.")
    return options


def option_name(text: str) -> str:
    """Return the name of the option that a user has typed, perhaps with dashes."""
    return text.replace("-", "_")


def preset_values(options_class: type[Options], preset: str) -> dict[str, Any]:
    """Return the value of each option under a preset. Required options are left out."""
    return dict(options_class.model_construct(**options_class.presets[preset]))


def path_options(options_class: type[Options]) -> set[str]:
    """Return the names of the options whose value is one file or folder."""
    names = set()
    for name, field in options_class.model_fields.items():
        annotation = repr(field.annotation)
        if "Path" in annotation and "list[" not in annotation:
            names.add(name)
    return names


def _validate(options_class: type[Options], preset: str, changes: Mapping[str, object]) -> Options:
    if preset not in options_class.presets:
        raise unknown_name_error("preset", preset, options_class.presets)
    changes = {option_name(name): value for name, value in changes.items()}
    for name in changes:
        if name not in options_class.model_fields:
            raise unknown_name_error("option", name, options_class.model_fields)
    values = {**options_class.presets[preset], **changes}
    try:
        return options_class.model_validate(values)
    except ValidationError as error:
        # `--set` gives text. If an option refuses that, the text may be a list or null in JSON.
        with suppress(ValueError, LookupError, TypeError):
            refused = {str(problem["loc"][0]) for problem in error.errors()}
            parsed = {name: json.loads(values[name]) for name in refused}
            return options_class.model_validate(values | parsed)
        raise validation_error("option", error) from error
