"""The counts behind a figure, and the intervals of those figures that are plain rates."""

import math
from typing import Any

from pad_bench.evaluation.unit_weights import UnitWeights
from pad_bench.metrics import Evaluation, Point, ScoreSet, Values
from pad_bench.metrics.intervals import Errors, Interval, korn_graubard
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


def unit_weights(metric: str, test: ScoreSet, point: Point | None) -> UnitWeights:
    """The bundled metrics' classes have known shares. Any other may rest on its smaller class."""
    species = [tally.ranked for tally in test.species.values() if tally.ranked.independent]
    attacks, bona_fide = test.attacks.ranked, test.bona_fide.ranked
    if metric == "apnrr-worst" or (point and not point.pooled):
        attacks = min(species, key=lambda ranked: ranked.independent, default=attacks)
    if metric in ("acer", "hter", "acer-dev-eer", "hter-dev-eer", "eer"):
        return UnitWeights({attacks: 0.5}, {bona_fide: 0.5})
    if metric in ("apcer", "apcer-pooled", "apnrr", "apnrr-worst"):
        return UnitWeights({attacks: 1}, {})
    if metric in ("bpcer", "bpnrr") or not 0 < attacks.independent < bona_fide.independent:
        return UnitWeights({}, {bona_fide: 1})
    return UnitWeights({attacks: 1}, {})


def _accepted(tally: Tally, threshold: Values) -> Errors:
    return Errors(tally.ranked.units[:, : len(tally.scores)], slice(tally.below(threshold)[0]))


def _unanswered(tally: Tally) -> Errors:
    return Errors(tally.ranked.units, slice(len(tally.scores), None))
