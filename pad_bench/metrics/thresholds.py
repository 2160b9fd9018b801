"""The rules that choose a threshold. They compare integer counts, so ties are exact.

Each rule returns one threshold for each resample, which is NaN if the resample lacks a class that
the rule needs. Most rules first find a *cut*: any value that gives the wanted decisions. They then
move it to the *candidate threshold* with the same decisions, midway between two adjacent scores.
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import reduce

import numpy as np

from pad_bench.metrics.rates import ScoreSet
from pad_bench.metrics.tally import Counts, Tally, Values

MAX_CUTS_PER_CHUNK = 500_000
"""The number of cuts that `at_lowest_acer` tries at once, which limits its memory use."""


def at_eer(scores: ScoreSet) -> Values:
    """Return the threshold where pooled APCER and BPCER are closest; on a tie, the lower one."""
    bona_fide, attacks = scores.bona_fide, scores.attacks

    def rejected_bona_fide(cut: Values) -> Counts:
        return bona_fide.scored_count - bona_fide.below(cut)

    def gap(cut: Values) -> Counts:
        """Return APCER - BPCER, multiplied by both class sizes so that it is an integer."""
        return (
            attacks.below(cut) * bona_fide.scored_count
            - rejected_bona_fide(cut) * attacks.scored_count
        )

    # The gap rises with the threshold. Find the last bona fide score at which it is negative, by a
    # binary search that runs in all resamples at once.
    last_negative = np.full(len(bona_fide.scored_count), -np.inf)
    position = np.zeros(len(bona_fide.scored_count), np.intp)
    for power in reversed(range(len(bona_fide.scores).bit_length())):
        next_position = np.minimum(position + 2**power, len(bona_fide.scores))
        cut = bona_fide.scores[next_position - 1]
        is_negative = gap(cut) < 0
        position = np.where(is_negative, next_position, position)
        last_negative = np.where(is_negative, cut, last_negative)

    # From there to the next bona fide score, only the attack errors change. Find how many of them
    # close the gap, by a division that rounds up, and move on to the score of the last such attack.
    scaled_bpcer = rejected_bona_fide(_just_above(last_negative)) * attacks.scored_count
    attack_errors_needed = -(-scaled_bpcer // np.maximum(bona_fide.scored_count, 1))
    last_negative = np.maximum(last_negative, attacks.nth(attack_errors_needed - 1))

    # The gap changes its sign at that score. Take the side on which it is closer to 0.
    first_non_negative = _just_above(last_negative)
    is_lower_closer = -gap(last_negative) <= gap(first_non_negative)
    return _to_candidate(scores, np.where(is_lower_closer, last_negative, first_non_negative))


def at_apcer(scores: ScoreSet, budget: Fraction, *, pooled: bool = False) -> Values:
    """Return the highest candidate threshold that keeps every species' APCER within the budget.

    If `pooled` is true, the budget applies to the pooled APCER instead.
    """
    tallies = (scores.attacks,) if pooled else tuple(scores.species.values())
    key = (tallies, budget.as_integer_ratio())
    if key not in scores.thresholds:
        cuts = [tally.nth(tally.max_errors(budget)) for tally in tallies]
        scores.thresholds[key] = _to_candidate(scores, reduce(np.minimum, cuts))
    return scores.thresholds[key].copy()


def at_bpcer(scores: ScoreSet, budget: Fraction) -> Values:
    """Return the lowest candidate threshold that keeps BPCER within the budget."""
    key = (scores.bona_fide, budget.as_integer_ratio())
    if key not in scores.thresholds:
        scores.thresholds[key] = _to_candidate(scores, lowest_within_bpcer(scores, budget))
    return scores.thresholds[key].copy()


def lowest_within_bpcer(scores: ScoreSet, budget: Fraction) -> Values:
    """Return the lowest of all thresholds that keep BPCER within the budget.

    This threshold is just above a bona fide score, and not midway to the next score. It does not
    depend on the attacks, and no monotone rescaling of the scores changes a decision.
    """
    bona_fide = scores.bona_fide
    highest_accepted = bona_fide.nth(bona_fide.scored_count - 1 - bona_fide.max_errors(budget))
    return np.where(bona_fide.scored_count > 0, _just_above(highest_accepted), np.nan)


def above_all(classes: Iterable[Tally]) -> Values:
    """Return the lowest threshold that accepts every scored sample of these classes."""
    return _just_above(np.max([tally.nth(tally.scored_count - 1) for tally in classes], axis=0))


def at_lowest_acer(scores: ScoreSet) -> Values:
    """Return the threshold with the lowest ACER, which is the oracle's choice.

    It is computed for the first resample only, which is the original data. The others get NaN.
    """
    bona_fide, attacks = scores.bona_fide.scores, scores.attacks.scores
    best_cut = np.full(len(scores.attacks.scored_count), np.nan)
    if not len(bona_fide):
        return best_cut
    scores_by_species = [tally.scores for tally in scores.species.values() if len(tally.scores)]

    lowest_cost = np.inf
    # Raising a threshold to the next attack's score adds no error, so only those need to be tried.
    for start in range(0, len(attacks), MAX_CUTS_PER_CHUNK):
        cuts = attacks[start : start + MAX_CUTS_PER_CHUNK]
        worst_apcer = np.zeros(len(cuts))
        for species in scores_by_species:
            np.maximum(worst_apcer, np.searchsorted(species, cuts) / len(species), out=worst_apcer)
        # This is APCER - (1 - BPCER), which has its minimum where ACER does.
        costs = worst_apcer - np.searchsorted(bona_fide, cuts) / len(bona_fide)
        if costs.min() < lowest_cost:
            lowest_cost = costs.min()
            best_cut[0] = cuts[costs.argmin()]
    return _to_candidate(scores, best_cut)


def _to_candidate(scores: ScoreSet, cut: Values) -> Values:
    """Return the threshold with the same decisions as `cut`, midway between the nearest scores."""
    bona_fide, attacks = scores.bona_fide, scores.attacks
    bona_fide_below = bona_fide.below(cut)
    attacks_below = attacks.below(cut)
    score_below = np.maximum(bona_fide.nth(bona_fide_below - 1), attacks.nth(attacks_below - 1))
    score_above = np.minimum(bona_fide.nth(bona_fide_below), attacks.nth(attacks_below))
    with np.errstate(over="ignore", invalid="ignore"):
        midpoint = (score_below + score_above) / 2
    # The midpoint is unusable if no score is below, if it overflows, or if it rounds to the lower
    # score. The upper score gives the same decisions.
    is_between = (score_below < midpoint) & (midpoint <= score_above)
    threshold = np.where(is_between, midpoint, score_above)
    # If no score is above, the threshold goes just above the highest score.
    if (is_highest := np.isinf(score_above)).any():
        threshold[is_highest] = _just_above(score_below[is_highest])
    return np.where(scores.has_both_classes & ~np.isnan(cut), threshold, np.nan)


def _just_above(values: Values) -> Values:
    """Return the next larger float after each value: the lowest threshold that accepts it."""
    with np.errstate(over="ignore"):
        return np.nextafter(values, np.inf)
