"""The rules that pick a threshold. They compare integer counts, so ties are exact.

Each gives NaN where the set lacks a class that the rule needs.
"""

from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from pad_bench.metrics.rates import ScoreSet
from pad_bench.metrics.tally import Counts, Tally, Values

PLACES_AT_ONCE = 500_000


def at_eer(scores: ScoreSet) -> Values:
    """Where pooled APCER and BPCER are closest; on a tie, the lower threshold."""
    live, attacks = scores.bona_fide, scores.attacks

    def rejected(cut: Values) -> Counts:
        return live.total - live.below(cut)

    def gap(cut: Values) -> Counts:
        return attacks.below(cut) * live.total - rejected(cut) * attacks.total

    # The gap rises with the threshold. Bisect for the last bona fide score where it is negative.
    last = np.full(len(live.total), -np.inf)
    place = np.zeros(len(live.total), np.intp)
    for power in reversed(range(len(live.scores).bit_length())):
        further = np.minimum(place + 2**power, len(live.scores))
        cut = live.scores[further - 1]
        negative = gap(cut) < 0
        place, last = np.where(negative, further, place), np.where(negative, cut, last)
    # Above it only attack errors change, and this many of them close the gap.
    needed = -(-rejected(_above(last)) * attacks.total // np.maximum(live.total, 1))
    last = np.maximum(last, attacks.nth(needed - 1))
    return _candidate(scores, np.where(-gap(last) <= gap(_above(last)), last, _above(last)))


def at_apcer(scores: ScoreSet, budget: Fraction, *, pooled: bool = False) -> Values:
    """The highest threshold that keeps every species' APCER, or the pooled one, within budget."""
    tallies = [scores.attacks] if pooled else scores.species.values()
    return _candidate(scores, np.min([t.nth(t.allowance(budget)) for t in tallies], axis=0))


def at_bpcer(scores: ScoreSet, budget: Fraction) -> Values:
    """The lowest candidate threshold that keeps BPCER within budget."""
    return _candidate(scores, on_bona_fide(scores, budget))


def on_bona_fide(scores: ScoreSet, budget: Fraction) -> Values:
    """The very lowest threshold that keeps BPCER within budget.

    It ignores the attacks, so no monotone rescaling of the scores changes a decision.
    """
    live = scores.bona_fide
    lowest = _above(live.nth(live.total - 1 - live.allowance(budget)))
    return np.where(live.total > 0, lowest, np.nan)


def above_all(classes: Iterable[Tally]) -> Values:
    """The lowest threshold that accepts every scored sample of these classes."""
    return _above(np.max([tally.nth(tally.total - 1) for tally in classes], axis=0))


def at_least_acer(scores: ScoreSet) -> Values:
    """The oracle's choice, for the scores as they are. Resamples get NaN."""
    live, pooled = scores.bona_fide.scores, scores.attacks.scores
    least, best = np.inf, np.full(len(scores.attacks.total), np.nan)
    # Raising a threshold to the next attack's score adds no error, so only those need trying.
    for start in range(0, len(pooled) if len(live) else 0, PLACES_AT_ONCE):
        cuts = pooled[start : start + PLACES_AT_ONCE]
        worst = np.zeros(len(cuts))
        for attacks in (tally.scores for tally in scores.species.values() if len(tally.scores)):
            np.maximum(worst, np.searchsorted(attacks, cuts) / len(attacks), out=worst)
        errors = worst - np.searchsorted(live, cuts) / len(live)
        if errors.min() < least:
            least, best[0] = errors.min(), cuts[errors.argmin()]
    return _candidate(scores, best)


def _candidate(scores: ScoreSet, cut: Values) -> Values:
    """The threshold that decides as `cut` does, midway between the scores on either side."""
    classes = [(tally, tally.below(cut)) for tally in (scores.bona_fide, scores.attacks)]
    low = np.maximum(*(tally.nth(below - 1) for tally, below in classes))
    high = np.minimum(*(tally.nth(below) for tally, below in classes))
    with np.errstate(over="ignore", invalid="ignore"):
        middle = (low + high) / 2
    middle = np.where((low < middle) & (middle <= high), middle, high)
    threshold = np.where(np.isinf(high), _above(low), middle)
    return np.where(scores.has_both_classes & ~np.isnan(cut), threshold, np.nan)


def _above(values: Values) -> Values:
    with np.errstate(over="ignore"):
        return np.nextafter(values, np.inf)
