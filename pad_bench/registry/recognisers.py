"""Loads a registered face recogniser with its options."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from pydantic import ValidationError

from pad_bench.api import (
    Options,
    Recogniser,
    RecogniserDetectorOptions,
    RecogniserOptions,
    RecogniserSpec,
    UserError,
)
from pad_bench.api.errors import unknown_name_error, validation_error
from pad_bench.api.recognisers import Distance
from pad_bench.registry import Registry
from pad_bench.registry.catalogue import Registered
from pad_bench.registry.detectors import option_name


@dataclass(frozen=True)
class ChosenRecogniser:
    """A recogniser with checked options. Its weights are not read yet."""

    entry: Registered[RecogniserSpec]
    options: RecogniserOptions

    def create(self) -> Recogniser:
        return load_recogniser_class(self.entry)(self.options)


def load_recogniser_class(entry: Registered[RecogniserSpec]) -> type[Recogniser]:
    """Import a recogniser's class, and check that it has the members of a `Recogniser`."""
    recogniser_class: type[Recogniser] = entry.load()
    required = ("options_class", "distance", "embed")
    if missing := [member for member in required if not hasattr(recogniser_class, member)]:
        raise UserError(f"The recogniser {entry.name!r} lacks {', '.join(missing)}. Add that.")
    options_class = recogniser_class.options_class
    if not (isinstance(options_class, type) and issubclass(options_class, RecogniserOptions)):
        raise UserError(f"The options_class of {entry.name!r} must derive from RecogniserOptions.")
    if recogniser_class.distance not in get_args(Distance):
        raise unknown_name_error("distance", str(recogniser_class.distance), get_args(Distance))
    return recogniser_class


def choose_recogniser(
    entry: Registered[RecogniserSpec], values: Mapping[str, object]
) -> ChosenRecogniser:
    options_class = load_recogniser_class(entry).options_class
    values = {option_name(name): value for name, value in values.items()}
    for name in values:
        if name not in options_class.model_fields:
            kind = f"option of the recogniser {entry.name}"
            raise unknown_name_error(kind, name, options_class.model_fields)
    if options_class.model_fields["weights"].is_required() and "weights" not in values:
        raise UserError(f"The recogniser {entry.name} needs your model. Add --set weights=FILE.")
    try:
        options = options_class.model_validate(values)
    except ValidationError as error:
        raise validation_error(f"option of the recogniser {entry.name}", error) from error
    if options.weights and not options.weights.exists():
        raise UserError(
            f"The recogniser's weights {options.weights} do not exist. Say where they are with "
            "--set weights=PATH."
        )
    return ChosenRecogniser(entry, options)


def recogniser_named_by(options: Options, registry: Registry) -> ChosenRecogniser | None:
    """Return the recogniser of a detector's options, or None if the detector uses none."""
    if not isinstance(options, RecogniserDetectorOptions):
        return None
    return choose_recogniser(registry.recognisers[options.recogniser], recogniser_values(options))


def recogniser_values(options: RecogniserDetectorOptions) -> dict[str, object]:
    """Return the recogniser's own options, out of a detector's."""
    if "weights" in options.recogniser_options:
        raise UserError("Give the recogniser's weights with --set weights=PATH.")
    return options.recogniser_options | ({"weights": options.weights} if options.weights else {})


def create_recogniser(options: Options, registry: Registry) -> Recogniser | None:
    """Return the value of `context.recogniser` for a detector with these options."""
    chosen = recogniser_named_by(options, registry)
    return chosen.create() if chosen else None
