"""Defines `Estimate`: the value of one metric, with everything that its 95% interval needs.

The interval comes from one of two methods:

- A plain rate, such as BPCER, is a proportion. It gets the Korn-Graubard interval, which is a
  formula that allows for the correlation among the samples of one subject.
- Any other metric gets a bootstrap interval. The metric is computed again on many resamples of the
  subjects, and the interval covers the central 95% of those values.

A plain bootstrap would be too confident, so an estimate also carries what corrects it: the weight
of an unseen subject, up to two more series of resamples, and the noise between training seeds.
"Intervals" in docs/metrics.md describes the corrections, and `metrics/intervals.py` applies them.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pad_bench.evaluation.unit_weights import UnitWeights
from pad_bench.metrics import Values
from pad_bench.metrics.differences import Resampled
from pad_bench.metrics.intervals import (
    Interval,
    SeedNoise,
    bootstrap_bounds,
    is_weak,
    with_seed_noise,
)

MIN_ERRORS_PER_CLASS = 5
"""If either class has fewer errors than this, a bootstrap interval is flagged as weak."""


class ErrorCounts(NamedTuple):
    """The number of misclassified samples of each class."""

    attacks: int
    bona_fide: int


@dataclass
class EstimateDetails:
    """The threshold and the counts that are reported next to an estimate.

    The fields are the last columns of a tidy row, in order, and docs/output.md defines them. A
    field is None if it does not apply: AUC has no threshold, for example, and a mean has no counts.
    """

    seed_sd: float | None = None
    under_resolved: bool = False
    threshold: float | None = None
    threshold_from: str | None = None
    worst_attack: str | None = None
    attack_errors: int | None = None
    attacks: int | None = None
    bona_fide_errors: int | None = None
    bona_fide: int | None = None
    attack_non_responses: int | None = None
    bona_fide_non_responses: int | None = None

    @property
    def error_counts(self) -> ErrorCounts | None:
        """The errors of both classes, or None if they were not counted."""
        if self.attack_errors is None or self.bona_fide_errors is None:
            return None
        return ErrorCounts(self.attack_errors, self.bona_fide_errors)


@dataclass
class Estimate:
    """The value of one metric on one set of scores, or a mean of such values."""

    values: Values
    """The value on the original scores at index 0, followed by the value in each resample."""
    weights: UnitWeights
    """The weight of each subject in the value, which says how far an unseen one could move it."""
    fewest_units: int
    """The number of independent units in the smallest class, of the test set or of the dev set."""
    details: EstimateDetails
    errors: ErrorCounts | None = None
    """The errors that decide whether the interval is weak. None if there is no one threshold."""
    is_of_worst_species: bool = False
    """True if the value is that of the worst species, or is a mean of such values."""
    uses_rule_threshold: bool = False
    """True if the metric is read at the threshold that the system's threshold rule has fixed."""
    rate_interval: Interval | None = None
    """The Korn-Graubard interval of a plain rate. If there is one, it replaces the bootstrap's."""
    values_at_fixed_threshold: Values | None = None
    """A second series in the layout of `values`, for a threshold that comes from a dev set.

    In `values`, the dev set is resampled too, so the threshold moves. In this series it stays where
    the original dev set put it, as it would in service. The interval covers both series.
    """
    values_for_lower_bound: Values | None = None
    """Another series in the layout of `values`, for the worst of several species.

    The maximum of several noisy values is biased high, and its resamples are biased higher still,
    so their lower percentile is often above the true value. This series corrects the lower bound.
    """
    seed_noise: SeedNoise = field(default_factory=SeedNoise)
    """The uncertainty that comes from training, if the value is a mean over several seeds."""

    @property
    def value(self) -> float:
        """The value on the original scores. NaN if the metric is undefined for them."""
        return float(self.values[0])

    def interval(self) -> Interval:
        """Return the 95% interval. Its bounds are NaN if neither method can be applied."""
        if self.rate_interval is not None:
            return with_seed_noise(self.value, self.rate_interval, self.seed_noise)
        if math.isnan(self.value) or np.isnan(self.values[1:]).all():
            return Interval()
        series = [self.values]
        if self.values_at_fixed_threshold is not None:
            series.append(self.values_at_fixed_threshold)
        if self.values_for_lower_bound is not None:
            series.append(self.values_for_lower_bound)
        low, high = bootstrap_bounds(series, self.weights.effective_units, self.seed_noise)
        return Interval(low, high, self.is_weak)

    @property
    def is_weak(self) -> bool:
        """True if there are so few units or errors that the bootstrap is only a rough guide."""
        has_few_errors = self.errors is not None and min(self.errors) < MIN_ERRORS_PER_CLASS
        return has_few_errors or is_weak(self.values, self.fewest_units)

    def for_paired_test(self, sign: int = 1) -> Resampled:
        """Return the estimate in the form that the test of a difference between systems takes.

        A `sign` of -1 negates the values, so that lower is better for a metric such as AUC too.
        """
        at_fixed_threshold = self.values_at_fixed_threshold
        if at_fixed_threshold is None:
            at_fixed_threshold = self.values
        values = sign * np.array([self.values, at_fixed_threshold])
        return Resampled(
            values, self.weights.effective_units, self.weights.unseen_variance, self.seed_noise
        )
