"""Works out which samples are behind a metric's value.

That gives the counts that are reported with the value, the interval of a metric that is a plain
rate, and the weight that each subject has in the value.
"""

import math

from pad_bench.evaluation.estimate import EstimateDetails
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.unit_weights import UnitWeights
from pad_bench.metrics import Evaluation, Point, ScoreSet, Values
from pad_bench.metrics.intervals import TAIL, Errors, Interval, korn_graubard
from pad_bench.metrics.tally import Tally, share

TWO_CLASS_METRICS = ("acer", "hter", "acer-dev-eer", "hter-dev-eer", "eer")
"""The bundled metrics that are the mean of an attack rate and a bona fide rate."""
ATTACK_METRICS = ("apcer", "apcer-pooled", "apnrr", "apnrr-worst")
"""The bundled metrics that are a share of the attacks."""
BONA_FIDE_METRICS = ("bpcer", "bpnrr")
"""The bundled metrics that are a share of the bona fide samples."""


def metrics_of_classes(metrics: dict[str, Metric], classes: list[str]) -> dict[str, Metric]:
    """Return the metrics that exist for a test set with these classes."""
    if len(classes) > 1:
        return metrics
    names = ATTACK_METRICS if classes == ["attack"] else BONA_FIDE_METRICS
    return {name: metric for name, metric in metrics.items() if name in names}


def count_samples(test: ScoreSet, point: Point | None) -> EstimateDetails:
    """Return the counts of errors, scored samples and non-responses on the original scores.

    `point` is the metric's result if the metric is read at a threshold. Without one, no errors are
    counted. If the metric takes the worst species, the attack counts are those of that species.
    """
    attacks = test.attacks
    bona_fide = test.bona_fide
    details = EstimateDetails(under_resolved=bool(point and point.under_resolved))
    if point and not math.isnan(point.threshold[0]):
        if not point.pooled:
            details.worst_attack = _worst_species(test, point.threshold)
        if details.worst_attack is not None:
            attacks = test.species[details.worst_attack]
        details.attack_errors = int(attacks.below(point.threshold)[0])
        details.bona_fide_errors = int(
            bona_fide.scored_count[0] - bona_fide.below(point.threshold)[0]
        )
    details.attacks = int(attacks.scored_count[0])
    details.bona_fide = int(bona_fide.scored_count[0])
    details.attack_non_responses = int(attacks.presented_count[0] - attacks.scored_count[0])
    details.bona_fide_non_responses = int(bona_fide.presented_count[0] - bona_fide.scored_count[0])
    return details


def rate_interval(metric: str, evaluation: Evaluation, tail: float = TAIL) -> Interval | None:
    """Return the Korn-Graubard interval if the metric is a share of one class, and else None."""
    test = evaluation.test
    threshold = evaluation.threshold
    match metric:
        case "apcer":
            errors = [_accepted(tally, threshold) for tally in test.species.values()]
        case "apcer-pooled":
            errors = [_accepted(test.attacks, threshold)]
        case "bpcer":
            errors = [_rejected(test.bona_fide, threshold)]
        case "apnrr-worst":
            errors = [_non_responses(tally) for tally in test.species.values()]
        case "apnrr":
            errors = [_non_responses(test.attacks)]
        case "bpnrr":
            errors = [_non_responses(test.bona_fide)]
        case _:
            return None
    return korn_graubard(errors, tail)


def unit_weights(metric: str, test: ScoreSet, point: Point | None) -> UnitWeights:
    """Return how much the attacks and the bona fide samples weigh in a metric's value.

    Where that is not known, this assumes the case that gives the widest interval: that the worst
    species is the one with the fewest units, and that a metric depends on its smaller class alone.
    """
    attacks = test.attacks.samples
    bona_fide = test.bona_fide.samples
    if metric == "apnrr-worst" or (point and not point.pooled):
        species = [tally.samples for tally in test.species.values() if tally.samples.unit_count]
        attacks = min(species, key=lambda samples: samples.unit_count, default=attacks)

    if metric in TWO_CLASS_METRICS:
        return UnitWeights(attacks={attacks: 0.5}, bona_fide={bona_fide: 0.5})
    attacks_alone = UnitWeights(attacks={attacks: 1}, bona_fide={})
    bona_fide_alone = UnitWeights(attacks={}, bona_fide={bona_fide: 1})
    if metric in ATTACK_METRICS:
        return attacks_alone
    if metric in BONA_FIDE_METRICS:
        return bona_fide_alone
    return attacks_alone if 0 < attacks.unit_count < bona_fide.unit_count else bona_fide_alone


def _worst_species(test: ScoreSet, threshold: Values) -> str | None:
    """Return the species with the highest APCER, or None if no attack has a score."""
    apcer_by_species = {
        species: share(tally.below(threshold), tally.scored_count)[0]
        for species, tally in test.species.items()
        if len(tally.scores)
    }
    return max(apcer_by_species, key=apcer_by_species.__getitem__, default=None)


# A tally's samples are sorted by score, with the non-responses last. The accepted samples, the
# rejected ones and the non-responses are therefore three consecutive slices.


def _accepted(tally: Tally, threshold: Values) -> Errors:
    """Return the scored samples, with those below the threshold marked as errors."""
    scored_units = tally.samples.units[:, : len(tally.scores)]
    return Errors(scored_units, slice(tally.below(threshold)[0]))


def _rejected(tally: Tally, threshold: Values) -> Errors:
    """Return the scored samples, with those at or above the threshold marked as errors."""
    scored_units = tally.samples.units[:, : len(tally.scores)]
    return Errors(scored_units, slice(tally.below(threshold)[0], None))


def _non_responses(tally: Tally) -> Errors:
    """Return all samples, with those that have no score marked as errors."""
    return Errors(tally.samples.units, slice(len(tally.scores), None))
