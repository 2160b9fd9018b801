"""The counts behind a figure, and the intervals of those figures that are plain rates."""

import math
from typing import Any

from pad_bench.metrics import Evaluation, Point, ScoreSet, Values
from pad_bench.metrics.intervals import Errors, Interval, korn_graubard, mean_of_two
from pad_bench.metrics.tally import Tally, share


def counts(test: ScoreSet, point: Point | None) -> dict[str, Any]:
    """`attacks` and `bona_fide` count scored samples: the denominators of the errors."""
    attacks, live = test.attacks, test.bona_fide
    facts: dict[str, Any] = {"under_resolved": bool(point and point.under_resolved)}
    if point and not math.isnan(point.threshold[0]):
        scored = {name: tally for name, tally in test.species.items() if len(tally.scores)}
        if scored and not point.pooled:
            rates = {n: share(t.below(point.threshold), t.total)[0] for n, t in scored.items()}
            facts["worst_attack"] = max(rates, key=rates.__getitem__)
            attacks = scored[facts["worst_attack"]]
        facts["attack_errors"] = int(attacks.below(point.threshold)[0])
        facts["bona_fide_errors"] = int(live.total[0] - live.below(point.threshold)[0])
    return facts | {
        "attacks": int(attacks.total[0]),
        "bona_fide": int(live.total[0]),
        "attack_non_responses": int(attacks.presented[0] - attacks.total[0]),
        "bona_fide_non_responses": int(live.presented[0] - live.total[0]),
    }


def exact_interval(metric: str, on: Evaluation) -> Interval | None:
    """Korn and Graubard's interval, if the metric is a share of one class's samples."""
    test, threshold = on.test, on.threshold
    match metric:
        case "apcer":
            return korn_graubard([_accepted(t, threshold) for t in test.species.values()])
        case "apcer-pooled":
            return korn_graubard([_accepted(test.attacks, threshold)])
        case "bpcer":
            units, accepted = _accepted(test.bona_fide, threshold)
            return korn_graubard([Errors(units, slice(accepted.stop, None))])
        case "apnrr-worst":
            return korn_graubard([_unanswered(tally) for tally in test.species.values()])
        case "apnrr":
            return korn_graubard([_unanswered(test.attacks)])
        case "bpnrr":
            return korn_graubard([_unanswered(test.bona_fide)])
    return None


def summed_interval(metric: str, on: Evaluation) -> Interval | None:
    """For ACER and HTER. Unlike a bootstrap, it allows for a class that made no error."""
    if metric not in ("acer", "hter"):
        return None
    name, apcer = (
        ("apcer", on.test.apcer) if metric == "acer" else ("apcer-pooled", on.test.apcer_pooled)
    )
    rates = [float(rate(on.threshold)[0]) for rate in (apcer, on.test.bpcer)]
    return mean_of_two(rates, [exact_interval(part, on) or Interval() for part in (name, "bpcer")])


def _accepted(tally: Tally, threshold: Values) -> Errors:
    return Errors(tally.ranked.units[:, : len(tally.scores)], slice(tally.below(threshold)[0]))


def _unanswered(tally: Tally) -> Errors:
    return Errors(tally.ranked.units, slice(len(tally.scores), None))
