"""Applies each metric to each trial, and to its bootstrap resamples."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pad_bench.analysis.counts import counts, exact_interval, summed_interval
from pad_bench.analysis.figure import Figure
from pad_bench.analysis.metric_set import Metric
from pad_bench.analysis.rules import Rule, in_polarity
from pad_bench.analysis.system import System, Trial
from pad_bench.analysis.units import Population
from pad_bench.api import MetricSpec, UserError
from pad_bench.api.errors import unknown
from pad_bench.metrics import Evaluation, Point, ScoreSet, Values
from pad_bench.metrics.resampling import DEV, RankedSet, draw
from pad_bench.metrics.tally import Draws, Ranked
from pad_bench.scores.reading import ScoreFile

MAX_GROUPS = 100


class Place(NamedTuple):
    group: str
    """Empty for all samples, else `column=value`."""
    attack: str
    metric: str


class Measurement:
    """One trial's figures. Give `add` the scores as they are, and then each batch of resamples."""

    def __init__(
        self,
        system: System,
        trial: Trial,
        metrics: dict[str, Metric],
        by: Sequence[str],
        populations: tuple[Population, Population],
        resamples: int,
    ) -> None:
        self.system, self.trial, self._size = system, trial, 1 + resamples
        self.figures: dict[Place, Figure] = {}
        at_hand = {"scores": True, "threshold": system.rule, "dev": trial.dev}
        self._metrics = {name: m for name, m in metrics.items() if at_hand[m.spec.needs]}
        rankable = [name for name, metric in self._metrics.items() if not metric.spec.optimistic]
        if system.headline.metric not in rankable:
            raise unknown("headline metric for these scores", system.headline.metric, rankable)
        self._dev = _groups(trial.dev, (), populations[0])[""] if trial.dev else None
        self.groups = _groups(trial.test, by, populations[1])

    def add(self, resamples: range, dev_draws: Draws, test_draws: Draws) -> None:
        headline = self.system.headline.metric
        dev = self._dev.weighted(dev_draws) if self._dev else None
        threshold = _threshold(self.system.rule, dev, len(resamples))
        dev_eer = threshold
        if self.system.rule != Rule("eer"):
            dev_eer = _threshold(Rule("eer") if dev else None, dev, len(resamples))
        del dev
        for group, ranked in self.groups.items():
            whole = ranked.weighted(test_draws)
            for attack, test in _parts(whole):
                on = Evaluation(test, threshold, dev_eer)
                for name, metric in self._metrics.items():
                    self._take(Place(group, attack, name), metric, on, resamples)
                place = Place(group, attack, "headline")
                all_scored = _all_scored(ranked.bona_fide) and _all_scored(test.attacks.ranked)
                if all_scored or self._metrics[headline].spec.counts_non_responses:
                    self.figures[place] = self.figures[Place(group, attack, headline)]
                else:
                    at_a_gate = replace(on, test=test.rejecting_non_responses())
                    self._take(place, self._metrics[headline], at_a_gate, resamples)

    def _take(self, place: Place, metric: Metric, on: Evaluation, resamples: range) -> None:
        spec, test = metric.spec, on.test
        tuned = spec.optimistic or (spec.needs != "scores" and self._origin(spec) == "oracle")
        if resamples.start and tuned:
            return
        result = metric.function(on)
        if not resamples.start:
            point = result if isinstance(result, Point) else None
            attacks = test.species.values() if point and not point.pooled else [test.attacks]
            classes = [tally.ranked for tally in (test.bona_fide, *attacks)]
            fewest = min(
                (ranked.independent for ranked in classes if ranked.independent), default=0
            )
            if self._dev and self._origin(spec).startswith("dev"):
                fewest = min(fewest, self._dev.bona_fide.independent)
            facts = counts(test, point)
            if point:
                threshold = in_polarity(point.threshold[0], self.system.scores.higher_means)
                facts |= {"threshold": threshold, "threshold_from": self._origin(spec)}
            figure = self.figures[place] = Figure(np.full(self._size, np.nan), fewest, facts)
            figure.errors = facts.get("attack_errors"), facts.get("bona_fide_errors")
            if not tuned:
                figure.exact, figure.at_least = (
                    exact_interval(spec.name, on),
                    summed_interval(spec.name, on),
                )
        values = result.value if isinstance(result, Point) else result
        self.figures[place].values[resamples.start : resamples.stop] = values

    def _origin(self, spec: MetricSpec) -> str:
        rule = self.system.rule
        origin = {"scores": "oracle", "dev": "dev-eer", "threshold": rule.name if rule else ""}
        from_test = self.system.oracle and origin[spec.needs] != "given"
        return "oracle" if from_test else origin[spec.needs]


def fixed_threshold(system: System, trial: Trial) -> float:
    """In padbench's polarity. NaN if the system has none."""
    dev = None
    if trial.dev:
        population = Population([trial.dev.rows])
        each_once = draw(DEV, len(population), range(1), seed=0)
        dev = _groups(trial.dev, (), population)[""].weighted(each_once)
    return float(_threshold(system.rule, dev, 1)[0])


def _threshold(rule: Rule | None, dev: ScoreSet | None, resamples: int) -> Values:
    if dev and rule and rule.kind != "given":
        return rule.on(dev)
    return np.full(resamples, rule.given if rule else np.nan)


def _all_scored(ranked: Ranked) -> bool:
    return ranked.scored == len(ranked.scores)


def _parts(whole: ScoreSet) -> Iterator[tuple[str, ScoreSet]]:
    yield from ((species, whole.only(species)) for species in whole.species if species)
    yield "all", whole


def _groups(scores: ScoreFile, by: Sequence[str], population: Population) -> dict[str, RankedSet]:
    rows = scores.rows
    values, species = rows["score"].to_numpy(), rows["species"].cat.codes.to_numpy()
    names, units = list(rows["species"].cat.categories), population.units(rows)
    groups = {"": RankedSet.of(values, species, names, units)}
    for name in by:
        if f"text:{name}" not in rows:
            raise UserError(f"{scores.source}: {unknown('column', name, scores.layout.columns)}")
        column = rows[f"text:{name}"].cat
        if len(column.categories) > MAX_GROUPS:
            raise UserError(
                f"The column {name!r} has {len(column.categories):,} values, and --by takes "
                f"{MAX_GROUPS}. Put them in bands."
            )
        for value in sorted(column.categories):
            members = column.codes.to_numpy() == column.categories.get_loc(value)
            group = RankedSet.of(values[members], species[members], names, units[:, members])
            groups[f"{name}={value}"] = group
    return groups
