"""Applies each metric to each trial, and to its bootstrap resamples."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pad_bench.api import MetricSpec, UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.evaluation.counts import counts, exact_interval, unit_weights
from pad_bench.evaluation.estimate import Estimate
from pad_bench.evaluation.keys import HEADLINE, EstimateKey, Over
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.threshold_rules import ThresholdRule, convert_polarity
from pad_bench.evaluation.units import UnitIndex
from pad_bench.metrics import Evaluation, Point, ScoreSet, Values
from pad_bench.metrics.resampling import DEV, SortedSet, draw
from pad_bench.metrics.tally import Draws
from pad_bench.scores.reading import ScoreFile

MAX_GROUPS = 100


class Measurement:
    """One trial's estimates. Give `add` the scores as they are, then each batch of resamples."""

    def __init__(
        self,
        system: SystemScores,
        trial: ScoredTestSet,
        metrics: dict[str, Metric],
        by: Sequence[str],
        populations: tuple[UnitIndex, UnitIndex],
        resamples: int,
    ) -> None:
        self.system, self.trial, self._size = system, trial, 1 + resamples
        self.estimates: dict[EstimateKey, Estimate] = {}
        at_hand = {"scores": True, "threshold": system.rule, "dev": trial.dev}
        self._metrics = {name: m for name, m in metrics.items() if at_hand[m.spec.needs]}
        rankable = [name for name, metric in self._metrics.items() if not metric.spec.optimistic]
        if system.headline.metric not in rankable:
            raise unknown_name_error(
                "headline metric for these scores", system.headline.metric, rankable
            )
        self._dev = _groups(trial.dev, (), populations[0])[""] if trial.dev else None
        self.groups = _groups(trial.test, by, populations[1])
        self._fixed_thresholds = np.nan, np.nan
        self._budget_under_resolved = False

    def add(self, resamples: range, dev_draws: Draws, test_draws: Draws) -> None:
        threshold, dev_eer = self._thresholds(resamples, dev_draws)
        trial, headline = self.trial, self._metrics[self.system.headline.metric]
        for group, ranked in self.groups.items():
            for attack, test in _parts(ranked.weighted(test_draws)):
                key = EstimateKey(
                    HEADLINE, trial.fold, trial.test_set, attack, trial.as_distributed, group
                )
                as_scored = rejecting = Evaluation(test, threshold, dev_eer)
                if not test.is_all_scored:
                    rejecting = replace(as_scored, test=test.rejecting_non_responses())
                for name, metric in self._metrics.items():
                    rejects = (
                        self.system.rejects_non_responses and not metric.spec.counts_non_responses
                    )
                    on = rejecting if rejects else as_scored
                    self._take(replace(key, metric=name), metric, on, resamples)
                if test.is_all_scored or headline.spec.counts_non_responses:
                    same = replace(key, metric=self.system.headline.metric)
                    self.estimates[key] = self.estimates[same]
                else:
                    self._take(key, headline, rejecting, resamples)

    def _thresholds(self, resamples: range, dev_draws: Draws) -> tuple[Values, Values]:
        """The rule's threshold and the dev set's EER threshold, in each resample."""
        rule = self.system.rule
        dev = self._dev.weighted(dev_draws) if self._dev else None
        threshold = dev_eer = _threshold(rule, dev, len(resamples))
        if rule and rule.kind != "eer":
            eer_rule = ThresholdRule("eer", counts_non_responses=rule.counts_non_responses)
            dev_eer = _threshold(eer_rule if dev else None, dev, len(resamples))
        if not resamples.start:
            self._fixed_thresholds = float(threshold[0]), float(dev_eer[0])
            self._budget_under_resolved = bool(rule and dev and rule.is_under_resolved(dev))
        return threshold, dev_eer

    def _take(self, key: EstimateKey, metric: Metric, on: Evaluation, resamples: range) -> None:
        if resamples.start and self._is_tuned(metric.spec):
            return
        result = metric.function(on)
        if not resamples.start:
            point = result if isinstance(result, Point) else None
            self.estimates[key] = self._new_estimate(metric.spec, on, point)
        estimate, batch = self.estimates[key], slice(resamples.start, resamples.stop)
        estimate.values[batch] = _values(result)
        if estimate.at_fixed_threshold is not None:
            fixed = (np.full(len(resamples), threshold) for threshold in self._fixed_thresholds)
            estimate.at_fixed_threshold[batch] = _values(
                metric.function(Evaluation(on.test, *fixed))
            )

    def _new_estimate(self, spec: MetricSpec, on: Evaluation, point: Point | None) -> Estimate:
        """An estimate with the facts of the scores as they are, and room for its resamples."""
        test, origin = on.test, self._origin(spec)
        facts = counts(test, point)
        if spec.needs == "threshold" and self._budget_under_resolved:
            facts["under_resolved"] = True
        if point:
            threshold = convert_polarity(float(point.threshold[0]), self.system.scores.higher_means)
            facts |= {"threshold": threshold, "threshold_from": origin}
        attacks = test.species.values() if point and not point.pooled else [test.attacks]
        units = [tally.ranked.independent for tally in (test.bona_fide, *attacks)]
        estimate = Estimate(
            np.full(self._size, np.nan),
            unit_weights(spec.name, test, point),
            min(filter(None, units), default=0),
            facts,
            errors=(facts.get("attack_errors"), facts.get("bona_fide_errors")),
            takes_worst="worst_attack" in facts,
            rests_on_rule=spec.needs == "threshold",
        )
        if self._dev and origin.startswith("dev"):
            estimate.fewest_units = min(estimate.fewest_units, self._dev.bona_fide.independent)
            estimate.at_fixed_threshold = np.full(self._size, np.nan)
        if not self._is_tuned(spec):
            estimate.exact = exact_interval(spec.name, on)
        return estimate

    def _is_tuned(self, spec: MetricSpec) -> bool:
        """Whether it is biased by a choice on the test scores, and so gets no interval."""
        return spec.optimistic or (spec.needs != "scores" and self._origin(spec) == "oracle")

    def _origin(self, spec: MetricSpec) -> str:
        rule = self.system.rule
        origin = {"scores": "oracle", "dev": "dev-eer", "threshold": rule.name if rule else ""}
        from_test = self.system.oracle and origin[spec.needs] != "given"
        return "oracle" if from_test else origin[spec.needs]


def fixed_threshold(system: SystemScores, trial: ScoredTestSet) -> float:
    """In padbench's polarity. NaN if the system has none."""
    dev = None
    if trial.dev:
        population = UnitIndex([trial.dev.rows])
        each_once = draw(DEV, len(population), range(1), seed=0)
        dev = _groups(trial.dev, (), population)[""].weighted(each_once)
    return float(_threshold(system.rule, dev, 1)[0])


def _threshold(rule: ThresholdRule | None, dev: ScoreSet | None, resamples: int) -> Values:
    if dev and rule and rule.kind != "given":
        return rule.on(dev)
    return np.full(resamples, rule.given if rule else np.nan)


def _values(result: Values | Point) -> Values:
    return result.value if isinstance(result, Point) else result


def _parts(whole: ScoreSet) -> Iterator[tuple[str | Over, ScoreSet]]:
    yield from ((species, whole.only(species)) for species in whole.species if species)
    yield Over.ALL, whole


def _groups(scores: ScoreFile, by: Sequence[str], population: UnitIndex) -> dict[str, SortedSet]:
    rows = scores.rows
    values, species = rows["score"].to_numpy(), rows["species"].cat.codes.to_numpy()
    names, units = list(rows["species"].cat.categories), population.units(rows)
    groups = {"": SortedSet.of(values, species, names, units)}
    for name in by:
        if f"text:{name}" not in rows:
            raise UserError(
                f"{scores.source}: {unknown_name_error('column', name, scores.layout.columns)}"
            )
        column = rows[f"text:{name}"].cat
        if len(column.categories) > MAX_GROUPS:
            raise UserError(
                f"The column {name!r} has {len(column.categories):,} values, and --by takes "
                f"{MAX_GROUPS}. Put them in bands."
            )
        for value in sorted(column.categories):
            members = column.codes.to_numpy() == column.categories.get_loc(value)
            group = SortedSet.of(values[members], species[members], names, units[:, members])
            groups[f"{name}={value}"] = group
    return groups
