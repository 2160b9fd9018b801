"""One figure with its resamples, and the interval that they give."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pad_bench.metrics import Values
from pad_bench.metrics.intervals import TAIL, Interval, bootstrap

LEAST_ERRORS_OF_A_CLASS = 5


@dataclass
class Figure:
    values: Values
    """Its value, then that of each resample."""
    units: int
    """The independent units of its smaller class."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Its threshold and counts, as columns of its tidy row."""
    errors: tuple[int | None, int | None] = (None, None)
    """Of attacks and of bona fide samples, if it is read at a threshold."""
    exact: Interval | None = None
    """Takes the place of the bootstrap's interval."""
    at_least: Interval | None = None
    """Widens the bootstrap's interval."""
    floor: Values | None = None
    """For the worst of several species: takes the place of `values` for the lower bound."""

    def interval(self) -> Interval:
        return self.exact or self.resampled()

    def resampled(self) -> Interval:
        low, high, weak = found = bootstrap(self.values, self.units)
        if math.isnan(low):
            return found
        if self.floor is not None:
            low = max(0, min(low, float(np.nanquantile(self.floor[1:], TAIL))))
        if self.at_least:
            low, high = min(low, self.at_least.low), max(high, self.at_least.high)
        few = any(count is not None and count < LEAST_ERRORS_OF_A_CLASS for count in self.errors)
        return Interval(low, high, weak or few)


def mean_of(members: list[Figure]) -> Figure:
    """Of those members that have a value. A mean has no counts or threshold of its own."""
    if len(members) == 1:
        return members[0]

    def mean(rows: list[Values]) -> Values:
        values = np.array(rows)
        counted = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nansum(values, axis=0) / counted.sum(0))

    facts = {
        "threshold_from": members[0].facts.get("threshold_from"),
        "under_resolved": any(member.facts["under_resolved"] for member in members),
    }
    figure = Figure(mean([m.values for m in members]), max(m.units for m in members), facts)
    attacks, bona_fide = ([m.errors[c] for m in members if m.errors[c] is not None] for c in (0, 1))
    if attacks:  # the members may share their bona fide samples
        figure.errors = int(np.sum(np.array(attacks))), int(np.max(np.array(bona_fide)))
    if any(member.floor is not None for member in members):
        figure.floor = mean([m.values if m.floor is None else m.floor for m in members])
    return figure
