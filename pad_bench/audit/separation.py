"""How well a cue tells each species from the bona fide samples, on people it has not seen."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtri

from pad_bench.api import Scores
from pad_bench.audit.cues import Features
from pad_bench.metrics.intervals import TAIL
from pad_bench.storage import digest

PAIRS: list[tuple[int, ...]] = list(combinations(range(5), 2))
"""People fall into five groups, and each model is tested on two: a morph shows two people."""


def forest(features: Features, labels: NDArray[Any]) -> Any:
    from sklearn.ensemble import ExtraTreesClassifier

    model = ExtraTreesClassifier(60, min_samples_leaf=3, class_weight="balanced", random_state=0)
    return model.fit(features, labels)


def varies(features: Features) -> bool:
    return bool(len(features) and np.ptp(features, axis=0).any())


def held_out_scores(
    features: Features, species: NDArray[np.intp], people: Sequence[Sequence[str]]
) -> Scores:
    """(samples, species + 1): how much more each looks like a species than like class 0."""
    names = sorted({name for shown in people for name in shown}, key=digest)
    group = {name: index % 5 for index, name in enumerate(names)}
    groups = [{group[name] for name in shown} for shown in people]
    # By the first person, so that their bona fide samples and attacks meet one model.
    tests = PAIRS if max(map(len, groups)) > 1 else [(0, 1), (2, 3), (4,)]
    pairs = [[pair for pair in tests if own <= set(pair)] for own in groups]
    tested = [
        fit[int(digest(shown[0])[:8], 16) % len(fit)]
        for fit, shown in zip(pairs, people, strict=True)
    ]
    scores = np.full((len(features), species.max() + 1), 0.5)
    for pair in sorted(set(tested)):
        train = np.array([own.isdisjoint(pair) for own in groups])
        test = np.flatnonzero([chosen == pair for chosen in tested])
        if (species[train] == 0).any() and species[train].any():
            model = forest(features[train], species[train])
            shares = model.predict_proba(features[test]) + 0.01
            scores[test[:, None], model.classes_] = shares / (shares + shares[:, :1])
    return scores.round(9)


def auc_interval(value: float, units: tuple[int, int], tests: int) -> tuple[float, float]:
    """Newcombe's score interval for so many independent units, with Bonferroni's correction.

    Unlike a bootstrap it holds far in the tail, and at an AUC of 1.
    """
    z, half = -ndtri(TAIL / tests), sum(units) / 2

    def beyond(true: float) -> float:
        shape = 1 + (half - 1) * ((1 - true) / (2 - true) + true / (1 + true))
        return float((value - true) ** 2 - z**2 * true * (1 - true) * shape / np.prod(units))

    inner = min(max(value, 1e-9), 1 - 1e-9)
    low, high = (brentq(beyond, end, inner) if beyond(end) > 1e-12 else end for end in (0.0, 1.0))
    return float(low), float(high)
