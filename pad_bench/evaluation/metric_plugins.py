"""Loads the registered metrics. A broken metric is reported, and the others still load."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pad_bench.api import MetricSpec, UserError
from pad_bench.console import note
from pad_bench.evaluation.keys import HEADLINE
from pad_bench.metrics import Evaluation, Point, Values
from pad_bench.metrics.resampling import TEST, SortedSet, draw_resamples
from pad_bench.metrics.threshold_rules import parse_percent, percent_to_fraction
from pad_bench.registry import Registry
from pad_bench.registry.catalogue import Registered
from pad_bench.registry.plugin_errors import PLUGIN_ERRORS, describe_error


class Metric(NamedTuple):
    """A loaded metric. If it has an error budget, that is already bound to its function."""

    spec: MetricSpec
    function: Callable[[Evaluation], Values | Point]


def load_metrics(registry: Registry, at: Sequence[str | float] = ()) -> dict[str, Metric]:
    """Return every registered metric that works, by name.

    `at` lists further budgets, in percent. With `15%`, for example, the registered `bpcer@apcer=5`
    also gives `bpcer@apcer=15`.
    """
    metrics: dict[str, Metric] = {}
    extra_percents = [parse_percent(amount) for amount in at]
    for entry in registry.metrics:
        try:
            metrics |= load_metric(entry, extra_percents)
        except UserError as error:
            note(f"Skipped a broken metric. {error}")
    return metrics


def load_metric(
    entry: Registered[MetricSpec], extra_percents: Sequence[str] = ()
) -> dict[str, Metric]:
    """Return one metric by name, and if it has a budget, a variant for each extra percentage.

    The metric is tried on a few scores, so that a broken one fails before a training, not after.
    """
    spec = entry.spec
    if spec.name == HEADLINE:
        raise UserError(
            f"The name {HEADLINE!r} is reserved for the ranked metric. Rename that metric."
        )
    function = entry.load()
    base_name, equals_sign, registered_percent = spec.name.partition("=")
    try:
        variants: dict[str, Callable[[Evaluation], Any]]
        if equals_sign:
            variants = {
                f"{base_name}={percent}": partial(
                    _call_with_budget, function, percent_to_fraction(percent)
                )
                for percent in (registered_percent, *extra_percents)
            }
        else:
            variants = {spec.name: function}
        _try_on_example(variants[spec.name])
    except PLUGIN_ERRORS as error:
        raise UserError(f"The metric {spec.name!r} fails: {describe_error(error)}.") from error
    return {name: Metric(spec, variant) for name, variant in variants.items()}


def _call_with_budget(
    function: Callable[..., Any], error_budget: Fraction, evaluation: Evaluation
) -> Any:
    return function(evaluation, error_budget)


def _try_on_example(function: Callable[[Evaluation], Any]) -> None:
    """Call a metric, and raise an error unless its result fits one number for each resample."""
    example = _example_evaluation()
    output = function(example)
    values = output.value if isinstance(output, Point) else output
    np.empty_like(example.threshold)[:] = values  # raises if the shape or the type is wrong
    if values is None:  # NumPy has just accepted it as NaN
        raise TypeError("it returned None")


def _example_evaluation(samples: int = 60, resamples: int = 4) -> Evaluation:
    """Return made-up scores of bona fide samples and of two species, with a threshold of 0."""
    index = np.arange(samples, dtype=np.int32)
    species_codes = (index % 3 - 1).astype(np.int8)  # -1 is bona fide
    units = np.stack([index, index])
    scores = (np.sin(index) + species_codes).astype(np.float64)
    sorted_set = SortedSet.of(scores, species_codes, ["print", "replay"], units)
    test = sorted_set.weighted(draw_resamples(TEST, samples, range(resamples), 0))
    threshold = np.zeros(resamples)
    return Evaluation(test, threshold, dev_eer=threshold)
