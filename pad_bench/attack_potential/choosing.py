"""Reads the recognisers that `--recogniser NAME[=WEIGHTS]` and `--set` describe."""

from collections.abc import Mapping, Sequence

from pad_bench.api import UserError, unknown_name_error
from pad_bench.datasets.paths import existing_path
from pad_bench.registry import Registry
from pad_bench.registry.detectors import option_name
from pad_bench.registry.recognisers import (
    ChosenRecogniser,
    choose_recogniser,
    load_recogniser_class,
)

DEFAULT_RECOGNISER = "dlib"


def choose_recognisers(
    registry: Registry, arguments: Sequence[str], options: Mapping[str, object]
) -> dict[str, ChosenRecogniser]:
    """Return each recogniser by its label. An option applies to all that have it.

    The label is the recogniser's name. If that is given twice, it has the weights' name too.
    """
    parsed = [argument.partition("=") for argument in arguments or [DEFAULT_RECOGNISER]]
    names = [name for name, _, _ in parsed]
    options = {option_name(name): value for name, value in options.items()}

    chosen: dict[str, ChosenRecogniser] = {}
    known_options: set[str] = set()
    for name, has_weights, weights in parsed:
        entry = registry.recognisers[name]
        fields = load_recogniser_class(entry).options_class.model_fields
        known_options.update(fields)
        values, label = {key: options[key] for key in options if key in fields}, name
        if has_weights:
            path = existing_path(weights, "The recogniser's path", "Give its weights.")
            values["weights"] = path
            if names.count(name) > 1:
                label = f"{name}={path.name}"
        recogniser = choose_recogniser(entry, values)
        if label in chosen:
            raise UserError(f"The recogniser {label} is given twice. Give each of them once.")
        chosen[label] = recogniser

    for name in options.keys() - known_options:
        raise unknown_name_error("option of these recognisers", name, sorted(known_options))
    return chosen
