"""Loads the registered metrics. One that is broken is reported, and stops no other."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pad_bench.api import MetricSpec, UserError
from pad_bench.console import note
from pad_bench.evaluation.keys import HEADLINE
from pad_bench.evaluation.threshold_rules import budget, parse_percent
from pad_bench.metrics import Evaluation, Point, Values
from pad_bench.metrics.resampling import TEST, SortedSet, draw
from pad_bench.registry import Registry
from pad_bench.registry.catalogue import Registered
from pad_bench.registry.plugin_errors import PLUGIN_ERRORS, describe_error


class Metric(NamedTuple):
    spec: MetricSpec
    function: Callable[[Evaluation], Values | Point]


def load_metrics(registry: Registry, at: Sequence[str | float] = ()) -> dict[str, Metric]:
    """Those with a budget are also taken at the percentages in `at`."""
    metrics: dict[str, Metric] = {}
    percents = list(map(parse_percent, at))
    for entry in registry.metrics:
        try:
            metrics |= load_metric(entry, percents)
        except UserError as error:
            note(f"Skipped a broken metric. {error}")
    return metrics


def load_metric(entry: Registered[MetricSpec], percents: Sequence[str] = ()) -> dict[str, Metric]:
    """Tried on a few scores, so that it cannot fail only once the training is done."""
    spec = entry.spec
    if spec.name == HEADLINE:
        raise UserError(f"Tables use {HEADLINE!r} for the ranked figure. Rename that metric.")
    function = entry.load()
    family, has_budget, own = spec.name.partition("=")
    try:
        functions = {family: function}
        if has_budget:
            functions = {
                f"{family}={p}": partial(_with, function, budget(p)) for p in (own, *percents)
            }
        example = _example()
        result = functions[spec.name](example)
        values = result.value if isinstance(result, Point) else result
        np.empty_like(example.threshold)[:] = values
        if values is None:
            raise TypeError("it returned None")
    except PLUGIN_ERRORS as error:
        raise UserError(f"The metric {spec.name!r} fails: {describe_error(error)}.") from error
    return {name: Metric(spec, function) for name, function in functions.items()}


def _with(function: Callable[..., Any], argument: object, on: Evaluation) -> Any:
    return function(on, argument)


def _example(samples: int = 60, resamples: int = 4) -> Evaluation:
    index = np.arange(samples, dtype=np.int32)
    species, units = (index % 3 - 1).astype(np.int8), np.stack([index, index])
    scores = SortedSet.of(np.sin(index) + species, species, ["print", "replay"], units)
    threshold = np.zeros(resamples)
    return Evaluation(
        scores.weighted(draw(TEST, samples, range(resamples), 0)), threshold, threshold
    )
