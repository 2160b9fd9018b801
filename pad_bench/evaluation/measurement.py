"""Computes every metric on one scored test set and on its bootstrap resamples.

A resample is never built as a copy of the data. The scores are sorted once, and a resample only
gives each sample a weight: the number of times that its subject was drawn. A metric takes a whole
batch of such weights at once, and returns an array with one value for each resample.

If the threshold comes from a dev set, it is fixed again in each resample of that dev set, so that
the interval also covers the luck in the choice of the threshold.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pad_bench.api import MetricSpec, UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.evaluation.counts import count_samples, rate_interval, unit_weights
from pad_bench.evaluation.estimate import Estimate
from pad_bench.evaluation.keys import HEADLINE, Aggregate, EstimateKey
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.units import UnitIndex
from pad_bench.metrics import Evaluation, Point, ScoreSet, Values
from pad_bench.metrics.resampling import DEV, SortedSet, draw_resamples
from pad_bench.metrics.tally import Draws
from pad_bench.metrics.threshold_rules import ThresholdRule, convert_polarity
from pad_bench.scores.reading import ScoreFile

MAX_GROUPS = 100
"""The limit on the number of distinct values in a column of `--by`."""
MAX_WEIGHTS = 8_000_000
"""The limit on samples times resamples that are weighted at once. It bounds the memory."""
ALL_SAMPLES = ""
"""The name of the group that has every sample."""


class Measurement:
    """Collects the estimates of one scored test set, one batch of resamples at a time.

    Call `add_batch` first with resample 0 alone, which is the original scores. That creates the
    `estimates`, for each group, species and metric. Later batches fill in their resampled values.
    """

    def __init__(
        self,
        system: SystemScores,
        scored_set: ScoredTestSet,
        metrics: dict[str, Metric],
        by: Sequence[str],
        dev_units: UnitIndex,
        test_units: UnitIndex,
        resamples: int,
    ) -> None:
        """`dev_units` and `test_units` number the units of all the sets that share the draws."""
        self.scored_set = scored_set
        self.estimates: dict[EstimateKey, Estimate] = {}
        self._system = system
        self._series_length = 1 + resamples
        self._metrics = _applicable_metrics(system, scored_set, metrics)
        self._dev = _sort_dev_set(scored_set.dev, dev_units) if scored_set.dev else None
        self._groups = sort_into_groups(scored_set.test, by, test_units)
        # The first batch sets these from the original dev set.
        self._original_threshold = np.nan
        self._original_dev_eer = np.nan
        self._is_budget_under_resolved = False

    @property
    def size(self) -> int:
        """The number of samples in all groups together, as a measure of the work."""
        return sum(samples.size for samples in self._groups.values())

    @property
    def group_estimate_count(self) -> int:
        """How many estimates the groups of `--by` will have."""
        groups = [samples for name, samples in self._groups.items() if name != ALL_SAMPLES]
        return sum(len(samples.species) + 1 for samples in groups) * (len(self._metrics) + 1)

    def add_batch(
        self, batch: range, dev_draws: Draws, test_draws: Draws, advance: Callable[[int], None]
    ) -> None:
        """Compute every metric in a batch of resamples. `batch` has the resamples' numbers.

        `advance` is told how many samples times resamples each step has covered.
        """
        dev_parts = _parts(batch, self._dev.size if self._dev else 1)
        fixed = [self._fix_thresholds(batch[part], dev_draws[part]) for part in dev_parts]
        threshold, dev_eer = np.concatenate(fixed, axis=1)
        scored = self.scored_set
        for group, samples in self._groups.items():
            # A small group takes far more resamples at once than the whole set does.
            for part in _parts(batch, samples.size):
                for attack, test in _each_species_then_all(samples.weighted(test_draws[part])):
                    headline_key = EstimateKey(
                        HEADLINE, scored.fold, scored.test_set, attack, scored.as_distributed, group
                    )
                    evaluation = Evaluation(test, threshold[part], dev_eer[part])
                    self._apply_metrics(headline_key, evaluation, batch[part])
                if not _is_original_scores(batch):
                    advance(samples.size * len(batch[part]))

    def _fix_thresholds(self, batch: range, dev_draws: Draws) -> tuple[Values, Values]:
        """Return the rule's threshold and the dev set's EER threshold, in each resample."""
        rule = self._system.rule
        dev = self._dev.weighted(dev_draws) if self._dev else None
        threshold = _apply_rule(rule, dev, len(batch))
        if rule is None or rule.kind == "eer":
            dev_eer = threshold
        else:
            eer_rule = ThresholdRule("eer", counts_non_responses=rule.counts_non_responses)
            dev_eer = _apply_rule(eer_rule, dev, len(batch))
        if _is_original_scores(batch):
            self._original_threshold = float(threshold[0])
            self._original_dev_eer = float(dev_eer[0])
            self._is_budget_under_resolved = bool(rule and dev and rule.is_under_resolved(dev))
        return threshold, dev_eer

    def _apply_metrics(
        self, headline_key: EstimateKey, as_scored: Evaluation, batch: range
    ) -> None:
        """Compute every metric, and then the headline, on one species or on the whole set."""
        test = as_scored.test
        with_rejections = as_scored
        if not test.is_all_scored:
            with_rejections = replace(as_scored, test=test.rejecting_non_responses())

        rejects_in_all = self._system.all_metrics_reject_non_responses
        for name, metric in self._metrics.items():
            key = headline_key.of_metric(name)
            if rejects_in_all and not metric.spec.counts_non_responses:
                self._apply_metric(key, metric, with_rejections, batch)
            else:
                self._apply_metric(key, metric, as_scored, batch)

        # The headline differs from its metric only in that it counts non-responses as rejections.
        headline_name = self._system.headline.metric
        headline_metric = self._metrics[headline_name]
        if test.is_all_scored or headline_metric.spec.counts_non_responses:
            metric_key = headline_key.of_metric(headline_name)
            self.estimates[headline_key] = self.estimates[metric_key]
        else:
            self._apply_metric(headline_key, headline_metric, with_rejections, batch)

    def _apply_metric(
        self, key: EstimateKey, metric: Metric, evaluation: Evaluation, batch: range
    ) -> None:
        """Compute one metric in a batch of resamples, and store the values in its estimate."""
        if not _is_original_scores(batch) and self._is_tuned_on_test(metric.spec):
            return
        output = metric.function(evaluation)
        if _is_original_scores(batch):
            point = output if isinstance(output, Point) else None
            self.estimates[key] = self._new_estimate(metric.spec, evaluation, point)
        estimate = self.estimates[key]
        positions = slice(batch.start, batch.stop)
        estimate.values[positions] = _values(output)
        if estimate.values_at_fixed_threshold is not None:
            at_fixed_threshold = Evaluation(
                evaluation.test,
                threshold=np.full(len(batch), self._original_threshold),
                dev_eer=np.full(len(batch), self._original_dev_eer),
            )
            output = metric.function(at_fixed_threshold)
            estimate.values_at_fixed_threshold[positions] = _values(output)

    def _new_estimate(
        self, spec: MetricSpec, evaluation: Evaluation, point: Point | None
    ) -> Estimate:
        """Return an estimate with the details of the original scores, and with NaN as its values.

        `point` is the metric's result on those scores, if the metric is read at a threshold.
        """
        test = evaluation.test
        origin = self._threshold_origin(spec)
        details = count_samples(test, point)
        if spec.needs == "threshold" and self._is_budget_under_resolved:
            details.under_resolved = True
        if point:
            higher_means = self._system.first_test_file.higher_means
            details.threshold = convert_polarity(float(point.threshold[0]), higher_means)
            details.threshold_from = origin
        estimate = Estimate(
            values=np.full(self._series_length, np.nan),
            weights=unit_weights(spec.name, test, point),
            fewest_units=_units_of_smallest_class(test, point),
            details=details,
            errors=details.error_counts,
            is_of_worst_species=details.worst_attack is not None,
            uses_rule_threshold=spec.needs == "threshold",
        )
        if self._dev and origin.startswith("dev"):
            estimate.fewest_units = min(estimate.fewest_units, self._dev.bona_fide.unit_count)
            estimate.values_at_fixed_threshold = np.full(self._series_length, np.nan)
        if not self._is_tuned_on_test(spec):
            estimate.rate_interval = rate_interval(spec.name, evaluation)
        return estimate

    def _is_tuned_on_test(self, spec: MetricSpec) -> bool:
        """Return whether a choice made on the test scores biases a metric, so it gets no interval.

        Either the metric says so itself, or it expects a threshold that was fixed beforehand, but
        the dev set is mostly the test set.
        """
        if spec.optimistic:
            return True
        return spec.needs != "scores" and self._threshold_origin(spec) == "oracle"

    def _threshold_origin(self, spec: MetricSpec) -> str:
        """Return where a metric's threshold comes from: `given`, `oracle` or a `dev-` rule."""
        if spec.needs == "scores":
            return "oracle"
        if spec.needs == "dev":
            origin = "dev-eer"
        else:
            origin = self._system.rule.name if self._system.rule else ""
        if self._system.dev_is_mostly_test and origin != "given":
            return "oracle"
        return origin


def fixed_threshold(system: SystemScores, scored_set: ScoredTestSet) -> float:
    """Return the threshold that the system's rule fixes for a test set, or NaN without a rule.

    The threshold is in padbench's polarity, in which a higher score means attack.
    """
    dev = None
    if scored_set.dev:
        dev_units = UnitIndex([scored_set.dev.rows])
        each_unit_once = draw_resamples(DEV, len(dev_units), range(1), seed=0)
        dev = _sort_dev_set(scored_set.dev, dev_units).weighted(each_unit_once)
    return float(_apply_rule(system.rule, dev, 1)[0])


def _applicable_metrics(
    system: SystemScores, scored_set: ScoredTestSet, metrics: dict[str, Metric]
) -> dict[str, Metric]:
    """Return the metrics that need no threshold or dev set that the system lacks.

    Refuse a headline that is not one of them, or that is tuned on the test scores.
    """
    is_available = {
        "scores": True,
        "threshold": system.rule is not None,
        "dev": scored_set.dev is not None,
    }
    applicable = {
        name: metric for name, metric in metrics.items() if is_available[metric.spec.needs]
    }
    rankable = [name for name, metric in applicable.items() if not metric.spec.optimistic]
    if system.headline.metric not in rankable:
        raise unknown_name_error(
            "headline metric for these scores", system.headline.metric, rankable
        )
    return applicable


def _parts(batch: range, sample_count: int) -> list[slice]:
    """Divide a batch into the parts whose weights for so many samples fit in memory."""
    size = max(1, MAX_WEIGHTS // max(sample_count, 1))
    return [slice(start, start + size) for start in range(0, len(batch), size)]


def _is_original_scores(batch: range) -> bool:
    return batch.start == 0


def _apply_rule(rule: ThresholdRule | None, dev: ScoreSet | None, resamples: int) -> Values:
    """Return the threshold in each resample. It is NaN without a rule, or without its dev set."""
    if rule and rule.kind == "given":
        return np.full(resamples, rule.given)
    if rule and dev:
        return rule.threshold_on(dev)
    return np.full(resamples, np.nan)


def _values(output: Values | Point) -> Values:
    """Return the value in each resample, from either kind of result that a metric can give."""
    return output.value if isinstance(output, Point) else output


def _units_of_smallest_class(test: ScoreSet, point: Point | None) -> int:
    """Return the number of independent units in the smallest class that is not empty.

    For a metric that takes the worst species, each species counts as a class.
    """
    attacks = test.species.values() if point and not point.pooled else [test.attacks]
    unit_counts = [tally.samples.unit_count for tally in (test.bona_fide, *attacks)]
    return min((count for count in unit_counts if count > 0), default=0)


def _each_species_then_all(whole_set: ScoreSet) -> Iterator[tuple[str | Aggregate, ScoreSet]]:
    """Yield each species together with all bona fide samples, and then the whole set."""
    for species in whole_set.species:
        if species:  # a set without attacks has one empty species with no name
            yield species, whole_set.only(species)
    yield Aggregate.ALL, whole_set


def _sort_dev_set(dev: ScoreFile, unit_index: UnitIndex) -> SortedSet:
    """Return all dev samples, sorted by score. `--by` never divides a dev set into groups."""
    return sort_into_groups(dev, (), unit_index)[ALL_SAMPLES]


def sort_into_groups(
    score_file: ScoreFile, by: Sequence[str], unit_index: UnitIndex
) -> dict[str, SortedSet]:
    """Return the samples of each group, sorted by score.

    The groups are `ALL_SAMPLES`, and one called `column=value` for each value of the `by` columns.
    """
    rows = score_file.rows
    scores = rows["score"].to_numpy()
    species_codes = rows["species"].cat.codes.to_numpy()
    species_names = list(rows["species"].cat.categories)
    units = unit_index.unit_numbers(rows)
    groups = {ALL_SAMPLES: SortedSet.of(scores, species_codes, species_names, units)}
    for name in by:
        values = rows.get(f"key:{name}", rows.get(f"text:{name}"))
        if values is None:
            error = unknown_name_error("column", name, score_file.column_names)
            raise UserError(f"{score_file.source}: {error}")
        column = values.cat
        if len(column.categories) > MAX_GROUPS:
            raise UserError(
                f"The column {name!r} has {len(column.categories):,} values, and --by takes at "
                f"most {MAX_GROUPS}. Group the values into ranges."
            )
        for value in sorted(column.categories):
            in_group = column.codes.to_numpy() == column.categories.get_loc(value)
            groups[f"{name}={value}"] = SortedSet.of(
                scores[in_group], species_codes[in_group], species_names, units[:, in_group]
            )
    return groups
