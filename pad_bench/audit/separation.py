"""Measures how well a cue tells each species from the bona fide samples, on unseen people."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import scipy  # which loads each of its slow subpackages on first use
from numpy.typing import NDArray

from pad_bench.api import Scores
from pad_bench.audit.cues import Features
from pad_bench.metrics.intervals import TAIL
from pad_bench.storage import digest

BONA_FIDE = 0
"""The number of the bona fide class. The species are numbered from 1."""
CHANCE = 0.5
"""The AUC of guessing, and the score that favours neither class."""
SCORE_DECIMALS = 9
"""Scores are rounded, so that floating-point noise does not break the ties between them."""
PROBABILITY_SMOOTHING = 0.01
"""A small amount that is added to each class's probability, so that their ratios are defined."""

GROUP_COUNT = 5
"""For cross-validation, the people are divided into this many groups."""
HeldOutGroups = tuple[int, ...]
"""The groups of people that one model is tested on. It trains on the others."""
DISJOINT_HOLDOUTS: list[HeldOutGroups] = [(0, 1), (2, 3), (4,)]
PAIR_HOLDOUTS: list[HeldOutGroups] = list(combinations(range(GROUP_COUNT), 2))
"""Every pair of groups. Morphs need these, as a morph's two people may be in any two groups."""


def fit_forest(features: Features, labels: NDArray[Any]) -> Any:
    """Return a fitted scikit-learn forest of randomised trees, which weights all classes alike."""
    from sklearn.ensemble import ExtraTreesClassifier

    model = ExtraTreesClassifier(
        n_estimators=60, min_samples_leaf=3, class_weight="balanced", random_state=0
    )
    return model.fit(features, labels)


def varies(features: Features) -> bool:
    """Return True if at least two of the samples differ in some feature."""
    return len(features) > 0 and bool(np.ptp(features, axis=0).any())


def held_out_scores(
    features: Features, classes: NDArray[np.intp], people: Sequence[Sequence[str]]
) -> Scores:
    """Score each sample with a model that was trained without any of the people whom it shows.

    `classes` has the number of each sample's class, and `people` its one or two people. The result
    has one row for each sample and one column for each class number. An entry is the probability of
    that class, given that the sample is either of that class or bona fide. It is 0.5 where the
    training data lacked the class, or lacked bona fide samples.
    """
    everyone = sorted({person for names in people for person in names}, key=digest)
    group_by_person = {person: index % GROUP_COUNT for index, person in enumerate(everyone)}
    groups_by_sample = [{group_by_person[person] for person in names} for names in people]
    holdout_by_sample = _assign_holdouts(groups_by_sample, people)

    scores = np.full((len(features), classes.max() + 1), CHANCE)
    for holdout in sorted(set(holdout_by_sample)):
        is_train = np.array([groups.isdisjoint(holdout) for groups in groups_by_sample])
        test_rows = np.flatnonzero([assigned == holdout for assigned in holdout_by_sample])
        is_bona_fide = classes[is_train] == BONA_FIDE
        if is_bona_fide.all() or not is_bona_fide.any():
            continue
        model = fit_forest(features[is_train], classes[is_train])
        probabilities = model.predict_proba(features[test_rows]) + PROBABILITY_SMOOTHING
        bona_fide_probability = probabilities[:, :1]
        against_bona_fide = probabilities / (probabilities + bona_fide_probability)
        scores[test_rows[:, None], model.classes_] = against_bona_fide
    return scores.round(SCORE_DECIMALS)


def _assign_holdouts(
    groups_by_sample: Sequence[set[int]], people: Sequence[Sequence[str]]
) -> list[HeldOutGroups]:
    """Return for each sample the holdout that tests it, which includes all of its groups."""
    spans_two_groups = any(len(groups) > 1 for groups in groups_by_sample)
    holdouts = PAIR_HOLDOUTS if spans_two_groups else DISJOINT_HOLDOUTS
    assigned = []
    for groups, names in zip(groups_by_sample, people, strict=True):
        candidates = [holdout for holdout in holdouts if groups <= set(holdout)]
        # Choose by the first person, so that one model scores their bona fide samples and attacks.
        person_hash = int(digest(names[0])[:8], 16)
        assigned.append(candidates[person_hash % len(candidates)])
    return assigned


def auc_interval(value: float, units: tuple[int, int], tests: int) -> tuple[float, float]:
    """Return the lower and upper bound of an AUC: Newcombe's 95% score interval.

    `units` has the number of independent units, such as people, in each of the two classes. The
    interval is widened by Bonferroni's correction for the given number of `tests`.

    The interval holds each true AUC from which the measured `value` is at most z standard errors
    away. Unlike a bootstrap, it stays valid at the high confidence that many tests demand, and
    when the measured AUC is 1.
    """
    z = -scipy.special.ndtri(TAIL / tests)
    mean_units = sum(units) / 2

    def excess(true_auc: float) -> float:
        """Return the squared error minus z squared variances: positive outside the interval."""
        variance_factor = 1 + (mean_units - 1) * (
            (1 - true_auc) / (2 - true_auc) + true_auc / (1 + true_auc)
        )
        allowed = z**2 * true_auc * (1 - true_auc) * variance_factor / np.prod(units)
        return float((value - true_auc) ** 2 - allowed)

    # The root search needs a point where `excess` is negative. At a value of 0 or 1, it is zero.
    inside = min(max(value, 1e-9), 1 - 1e-9)

    def bound_towards(limit: float) -> float:
        if excess(limit) > 1e-12:
            return float(scipy.optimize.brentq(excess, limit, inside))
        return limit

    return bound_towards(0.0), bound_towards(1.0)
