"""Resolves what the user named: the protocol, the detector and its options."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pad_bench.api import Crop, DetectorSpec, Options, UserError
from pad_bench.api.errors import unknown_name_error, validation_error
from pad_bench.evaluation.metric_plugins import load_metric
from pad_bench.registry import Registry
from pad_bench.registry.loading import PLUGIN_ERRORS, describe_error, load_code
from pad_bench.splits.protocol import EQUALISED, EqualiseRule, Protocol, read_protocol


def find_protocol(registry: Registry, name: str | Path, *, equalise: bool = False) -> Protocol:
    """A registered protocol, or a TOML file. Equalised, it has a name and a board of its own."""
    file = Path(name).expanduser()
    if file.suffix.lower() != ".toml":
        file = registry.protocols[str(name)].file
    protocol = read_protocol(file)
    if equalise and not protocol.equalise:
        changes = {"name": protocol.name + EQUALISED, "equalise": EqualiseRule()}
        protocol = protocol.model_copy(update=changes)
    headline = registry.metrics[protocol.headline.metric]
    if headline.optimistic:
        raise UserError(f"{file}: {headline.name} is tuned on test scores and cannot rank.")
    load_metric(headline)
    return protocol


def load_detector(spec: DetectorSpec) -> Any:
    code = load_code(spec)
    members = ["options_class", "score", "save", "load", *["fit"] * (spec.learning != "frozen")]
    if absent := [member for member in members if not hasattr(code, member)]:
        raise UserError(
            f"The detector {spec.name!r} lacks {', '.join(absent)}. Add that, or derive it from "
            "ArrayDetector or TorchDetector."
        )
    if not (isinstance(code.options_class, type) and issubclass(code.options_class, Options)):
        raise UserError(f"The options_class of {spec.name!r} must derive from Options.")
    return code


def make_options(kind: type[Options], preset: str, changes: Mapping[str, object]) -> Options:
    """A preset with the user's changes. Their crop is tried, so that it cannot fail later."""
    options = _validated(kind, preset, changes)
    try:
        crop = options.crop()
    except PLUGIN_ERRORS as error:
        raise UserError(f"The detector's `crop()` failed. {describe_error(error)}.") from error
    if not isinstance(crop, Crop):
        raise UserError(f"The detector's `crop()` must return a Crop, not {crop!r}.")
    return options


def _validated(kind: type[Options], preset: str, changes: Mapping[str, object]) -> Options:
    if preset not in kind.presets:
        raise unknown_name_error("preset", preset, kind.presets)
    changes = {name.replace("-", "_"): value for name, value in changes.items()}
    for name in changes:
        if name not in kind.model_fields:
            raise unknown_name_error("option", name, kind.model_fields)
    values = {**kind.presets[preset], **changes}
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        # Text that an option does not take may be a list or null, as JSON writes them.
        with suppress(ValueError, LookupError, TypeError):
            refused = {str(fault["loc"][0]) for fault in error.errors()}
            return kind.model_validate(
                values | {name: json.loads(values[name]) for name in refused}
            )
        raise validation_error("option", error) from error


def path_options(kind: type[Options]) -> set[str]:
    """Those that name one file or folder."""
    types = {name: repr(field.annotation) for name, field in kind.model_fields.items()}
    return {name for name, text in types.items() if "Path" in text and "list[" not in text}
