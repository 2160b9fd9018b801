"""Describes a detector's options, for `padbench list detectors NAME`."""

from typing import Any, Literal, get_args, get_origin

import pandas as pd
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from pad_bench.api import DetectorSpec, Options
from pad_bench.console import wrap
from pad_bench.registry.catalogue import Registered
from pad_bench.registry.detectors import load_options_class, preset_values
from pad_bench.report.formats import Report
from pad_bench.report.page import Heading, Page, Table, hint
from pad_bench.results.record import option_as_text

COLUMNS = ["detector", "option", "meaning", "choices", "required"]
"""The columns of the rows. One more follows for each preset, with the option's default there."""


def options_report(detector: Registered[DetectorSpec]) -> Report:
    options_class = load_options_class(detector)
    presets = {name: preset_values(options_class, name) for name in options_class.presets}
    width = max(30, 76 - max(map(len, options_class.model_fields), default=0))
    rows, lines = [], []
    for option, field in options_class.model_fields.items():
        defaults = {
            preset: to_jsonable_python(values[option], fallback=repr)
            for preset, values in presets.items()
            if option in values
        }
        meaning, choices = _meaning(options_class, option), _choices(field)
        described = [detector.name, option, meaning, choices, not defaults]
        rows.append(defaults | dict(zip(COLUMNS, described, strict=True)))
        sentences = [meaning] if meaning else []
        if choices:
            sentences.append(f"One of: {choices}.")
        sentences.append(_describe_defaults(defaults))
        lines.append([option, "\n".join(wrap(text, width) for text in sentences)])

    title = f"{detector.name} ({detector.spec.learning}): {detector.spec.summary}"
    page: Page = [Heading.of(title, label=f"options {detector.name}")]
    if lines:
        page.append(Table(["option", "meaning and default"], [lines], 2, caption="Options"))
        page.append(hint("Change an option with `padbench run ... --set OPTION=VALUE`."))
    else:
        page.append("It has no options.")
    columns = list(dict.fromkeys([*COLUMNS, *presets]))
    return Report(pd.DataFrame(rows, columns=columns, dtype=object), page)


def _meaning(options_class: type[Options], option: str) -> str | None:
    """Return an option's description. A subclass that only changes its default inherits that."""
    for ancestor in options_class.__mro__:
        field = ancestor.model_fields.get(option) if issubclass(ancestor, Options) else None
        if field and field.description:
            return " ".join(field.description.split())
    return None


def _choices(field: FieldInfo) -> str | None:
    if get_origin(field.annotation) is not Literal:
        return None
    return ", ".join(map(str, get_args(field.annotation)))


def _describe_defaults(defaults: dict[str, Any]) -> str:
    texts = {
        preset: "none" if value is None else option_as_text(value)
        for preset, value in defaults.items()
    }
    if not texts:
        return "Required."
    if len(set(texts.values())) == 1:
        return f"Default: {next(iter(texts.values()))}"
    return "Default: " + ", ".join(f"{text} ({preset})" for preset, text in texts.items())
