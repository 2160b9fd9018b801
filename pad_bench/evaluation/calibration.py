"""Brings several systems' scores to one scale and weighs them, by their dev scores alone.

Logistic regression is the usual way, but it has no solution if a part separates the dev set
perfectly, and on a small dev set it may give a part a negative weight. This fits nothing: each
number is a bounded statistic of one part's dev scores. docs/tuning.md describes the method.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Scores
from pad_bench.metrics.curves import auc
from pad_bench.results.fusion import Calibration

VERSION = 1
"""Part of a fused run's key. Raise it when the fused scores would change."""
MAX_TYPICAL_ATTACK = 6
"""The highest value that a part's median dev attack may have, once it is standardised.

Without a limit, a part whose bona fide scores are all nearly 0 would drown out the others.
"""
MAX_MAGNITUDE = 1e300
"""The limit on a standardised score, which keeps the sum finite."""


def calibrate(dev_scores: Sequence[Scores], is_attack: NDArray[np.bool_]) -> list[Calibration]:
    """Return each part's calibration, given its score of each dev sample.

    If no part is better than chance, they all count alike. If no part's scores vary, all weights
    are 0.
    """
    centres, scales, aucs, strengths = [], [], [], []
    for scores in dev_scores:
        centre, scale = _centre_and_scale(scores, is_attack)
        # A non-response is a rejection, so it ranks above every score.
        ranked = np.nan_to_num(scores, nan=np.finfo(np.float64).max)
        dev_auc = auc(ranked[~is_attack], ranked[is_attack]) if is_attack.any() else None
        centres.append(centre)
        scales.append(scale)
        aucs.append(dev_auc)
        strengths.append(max(2 * dev_auc - 1, 0.0) if scale and dev_auc else 0.0)
    if not any(strengths):
        strengths = [1.0 if scale else 0.0 for scale in scales]
    total = sum(strengths) or 1.0
    return [
        Calibration(centre=centre, scale=scale or 1.0, weight=strength / total, dev_auc=dev_auc)
        for centre, scale, strength, dev_auc in zip(centres, scales, strengths, aucs, strict=True)
    ]


def combine(scores_by_part: Sequence[Scores], calibrations: Sequence[Calibration]) -> Scores:
    """Return each sample's fused score. It is NaN if a part that has a weight gave no score."""
    fused = np.zeros(len(scores_by_part[0]))
    for scores, calibration in zip(scores_by_part, calibrations, strict=True):
        if calibration.weight > 0:
            with np.errstate(over="ignore"):
                standardised = (scores - calibration.centre) / calibration.scale
            fused += calibration.weight * np.clip(standardised, -MAX_MAGNITUDE, MAX_MAGNITUDE)
    return fused


def _centre_and_scale(scores: Scores, is_attack: NDArray[np.bool_]) -> tuple[float, float]:
    """Return a part's centre and scale. The scale is 0 if the dev scores cannot give one."""
    is_scored = ~np.isnan(scores)
    if not (is_scored & ~is_attack).any():
        return 0.0, 0.0
    # Within -1 to 1, no square overflows.
    unit = float(np.abs(scores[is_scored]).max()) or 1.0
    bona_fide, attacks = scores[is_scored & ~is_attack] / unit, scores[is_scored & is_attack] / unit
    centre, scale = bona_fide.mean(), _standard_deviation(bona_fide)
    if len(attacks):
        scale = max(scale, (np.median(attacks) - centre) / MAX_TYPICAL_ATTACK)
    if np.ptp(bona_fide) == 0:  # as with a part that gives decisions, and misses most attacks
        scale = max(scale, _standard_deviation(scores[is_scored] / unit))
    return float(centre * unit), float(scale * unit)


def _standard_deviation(scores: Scores) -> float:
    """Return the standard deviation, which for equal scores is 0 and not a rounding error."""
    return float((scores - scores[0]).std())
