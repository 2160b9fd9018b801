"""The rules of docs/metrics.md by direct counting, in exact fractions."""

import math
from fractions import Fraction
from itertools import pairwise


def scored(scores):
    return [score for score in scores if not math.isnan(score)]


def apcer(attacks, threshold):
    return Fraction(sum(score < threshold for score in attacks), len(attacks))


def bpcer(bona_fide, threshold):
    return 1 - apcer(bona_fide, threshold)


def worst(species, threshold):
    return max(apcer(attacks, threshold) for attacks in species)


def candidates(scores):
    distinct = sorted(set(scores))
    middles = [(a + b) / 2 if a < (a + b) / 2 <= b else b for a, b in pairwise(distinct)]
    return [distinct[0], *middles, math.nextafter(distinct[-1], math.inf)]


def figures(bona_fide, species, fixed, percents):
    """Each metric's value and threshold, for lists of scores that may hold NaN."""
    bona_fide, species = scored(bona_fide), list(filter(None, map(scored, species)))
    pooled = [score for attacks in species for score in attacks]
    thresholds = candidates(bona_fide + pooled)
    equal = min(thresholds, key=lambda t: abs(apcer(pooled, t) - bpcer(bona_fide, t)))
    wins = sum(2 * (a > b) + (a == b) for a in pooled for b in bona_fide)
    least = min(worst(species, t) + bpcer(bona_fide, t) for t in thresholds)
    found = {
        "acer": ((worst(species, fixed) + bpcer(bona_fide, fixed)) / 2, fixed),
        "hter": ((apcer(pooled, fixed) + bpcer(bona_fide, fixed)) / 2, fixed),
        "eer": ((apcer(pooled, equal) + bpcer(bona_fide, equal)) / 2, equal),
        "auc": (Fraction(wins, 2 * len(pooled) * len(bona_fide)), None),
        "acer-oracle": (least / 2, None),
    }
    for percent in percents:
        budget = Fraction(percent) / 100
        for name, attacks in {"apcer": species, "apcer-pooled": [pooled]}.items():
            highest = max(t for t in thresholds if worst(attacks, t) <= budget)
            lowest = min(t for t in thresholds if bpcer(bona_fide, t) <= budget)
            found[f"bpcer@{name}={percent}"] = bpcer(bona_fide, highest), highest
            found[f"{name}@bpcer={percent}"] = worst(attacks, lowest), lowest
    return found
