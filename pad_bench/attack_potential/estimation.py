"""Estimates a study's rates, with intervals from resampling its people.

A morph counts as often as the product of its contributors' draws. A threshold that was set on the
bona fide pairs is set again in each resample, so that the interval covers its luck too.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.attack_potential.comparisons import starts
from pad_bench.attack_potential.rates import Floats, MorphOutcomes, RateCounter, Rates
from pad_bench.attack_potential.study import Study
from pad_bench.console import progress
from pad_bench.evaluation.estimation import Bootstrap
from pad_bench.metrics.intervals import Interval, SeedNoise, bootstrap_bounds, is_weak
from pad_bench.metrics.resampling import TEST, draw_resamples
from pad_bench.tabular.vocabulary import UNSPECIFIED

ALL = "all"
COLUMNS = [
    *("attack", "metric", "recogniser", "attempts", "recognisers", "value", "low", "high", "weak"),
    *("count", "total", "threshold", "under_resolved"),
]
WHOLE_NUMBERS = ["attempts", "recognisers", "count", "total"]

Row = dict[str, Any]


def vulnerability_rows(study: Study, bootstrap: Bootstrap) -> pd.DataFrame:
    """Return one tidy row for each rate: of all morphs, and of each kind if there are several."""
    resampled = _Resampled(study, bootstrap)
    rows = [row for attack in resampled.groups for row in resampled.morph_rows(attack)]
    rows += resampled.recogniser_rows()
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(WHOLE_NUMBERS, "Int64"))
    leading: Row = {
        "dataset": study.source,
        "simulated": study.simulated,
        "caveat": " ".join(study.caveats) or None,
        "unit": "subject" if study.people else "morph",
    }
    return table.assign(**leading)[[*leading, *COLUMNS]]


class _Resampled:
    """Every rate in every resample. Resample 0 is the data as it is."""

    def __init__(self, study: Study, bootstrap: Bootstrap) -> None:
        self._study, comparisons = study, study.comparisons
        self._counter = RateCounter(comparisons)
        self.groups = _groups(comparisons.species)

        # With their signs turned, similarities compare exactly as distances do.
        self._signs = np.array([-1 if each.is_similarity else 1 for each in study.thresholds])
        self._distances = comparisons.scores * self._signs[:, None]

        if study.people:
            number_of = {name: number for number, name in enumerate(study.people)}
            self._units = np.array([number_of[name] for name in comparisons.subjects])
            self._units_per_morph = comparisons.contributor_counts
        else:
            self._units = np.arange(comparisons.morph_count)
            self._units_per_morph = np.ones(comparisons.morph_count, np.intp)

        self._rates: dict[str, list[Rates]] = {attack: [] for attack in self.groups}
        self._fnmrs: list[list[float]] = []
        self._resample(bootstrap)

    def _resample(self, bootstrap: Bootstrap) -> None:
        study, first_units = self._study, starts(self._units_per_morph)
        unit_count = len(study.people) or study.comparisons.morph_count
        thresholds = [each.value for each in study.thresholds]
        outcomes = self._outcomes(thresholds)
        with progress(transient=True) as show:
            for number in range(1 + bootstrap.resamples):
                show("Resampling", number, bootstrap.resamples)
                draws = draw_resamples(TEST, unit_count, range(number, number + 1), bootstrap.seed)
                drawn = draws[0, :unit_count].astype(np.int64)
                if study.fitters:
                    thresholds = [fit(drawn) for fit in study.fitters]
                    outcomes = self._outcomes(thresholds)

                weights = np.multiply.reduceat(drawn[self._units].astype(float), first_units)
                for attack, is_member in self.groups.items():
                    self._rates[attack].append(self._counter.rates(outcomes, weights * is_member))
                pairs = zip(study.bona_fides, thresholds, strict=False)
                self._fnmrs.append([each.false_non_match_rate(at, drawn) for each, at in pairs])

    def _outcomes(self, thresholds: list[float]) -> MorphOutcomes:
        return self._counter.outcomes(self._distances < (self._signs * thresholds)[:, None])

    def morph_rows(self, attack: str) -> Iterator[Row]:
        is_member = self.groups[attack]
        morphs = int(is_member.sum())
        people = len(set(self._units[np.repeat(is_member, self._units_per_morph)]))
        rates = Rates(*map(np.array, zip(*self._rates[attack], strict=True)))

        def row(metric: str, values: Floats, *, counts_morphs: bool = False) -> Row:
            cells = {"attack": attack, "metric": metric, **_estimate(values, min(morphs, people))}
            if counts_morphs:
                cells |= {"count": round(values[0] * morphs), "total": morphs}
            return cells | {"under_resolved": any(f.is_under_resolved for f in self._study.fitters)}

        for index in range(len(self._study.thresholds)):
            own = self._recogniser_cells(index)
            yield row("mmpmr", rates.mmpmr[:, index], counts_morphs=True) | own
            yield row("fmmpmr", rates.fmmpmr[:, index]) | own
            yield row("prodavg-mmpmr", rates.prodavg_mmpmr[:, index]) | own
            if self._study.bona_fides:
                yield row("rmmr", rates.mmpmr[:, index] + np.array(self._fnmrs)[:, index]) | own
        for r, c in np.ndindex(rates.attack_potential.shape[1:]):
            cell = row("map", rates.attack_potential[:, r, c], counts_morphs=True)
            yield cell | {"attempts": r + 1, "recognisers": c + 1}

    def recogniser_rows(self) -> Iterator[Row]:
        """Yield each recogniser's share of failed comparisons, and its errors on bona fides."""
        study = self._study
        for index, scores in enumerate(study.comparisons.scores):
            own = {"attack": ALL, **self._recogniser_cells(index)}
            yield own | _counted("failed", int(np.isnan(scores).sum()), len(scores))
            if not study.bona_fides:
                continue
            distances, threshold = study.bona_fides[index], study.thresholds[index].value
            false_matches = distances.false_matches(threshold)
            yield own | _counted("fmr", false_matches, distances.non_mated_count)
            false_non_matches = int((~(distances.mated < threshold)).sum())
            fnmr = _estimate(np.array(self._fnmrs)[:, index], len(set(distances.mated_people)))
            yield own | _counted("fnmr", false_non_matches, len(distances.mated)) | fnmr

    def _recogniser_cells(self, index: int) -> Row:
        study = self._study
        return {
            "recogniser": study.comparisons.recognisers[index],
            "threshold": study.thresholds[index].value,
            "under_resolved": bool(study.fitters) and study.fitters[index].is_under_resolved,
        }


def _groups(species: NDArray[np.str_]) -> dict[str, NDArray[np.bool_]]:
    """Return which morphs belong to each reported group."""
    groups = {ALL: np.ones(len(species), bool)}
    names = np.unique(species).tolist()
    if len(names) > 1:
        groups |= {name or UNSPECIFIED: species == name for name in names}
    return groups


def _estimate(values: Floats, units: int) -> Row:
    interval = Interval()
    if not np.isnan(values[1:]).all():
        low, high = bootstrap_bounds([values], units, SeedNoise())
        interval = Interval(low, high, is_weak(values, units))
    return {"value": float(values[0]), **interval._asdict()}


def _counted(metric: str, count: int, total: int) -> Row:
    value = count / total if total else math.nan
    return {
        "metric": metric,
        "value": value,
        "count": count,
        "total": total,
        **Interval()._asdict(),
    }
