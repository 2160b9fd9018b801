"""A model's threshold, and the dev scores on which any rule can fix another one."""

import math
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, FiniteFloat

from pad_bench.api import UserError
from pad_bench.metrics import ScoreSet
from pad_bench.metrics.resampling import DEV, SortedSet, draw_resamples
from pad_bench.metrics.threshold_rules import ThresholdRule

Decision = Literal["attack", "bona fide", "no response", "unreadable"]


class DevScores(BaseModel, frozen=True):
    """The sorted score of each dev sample, without its name. None is a non-response."""

    bona_fide: list[FiniteFloat | None] = []
    attacks: dict[str, list[FiniteFloat | None]] = {}
    """The scores of each species."""

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        """Take the scores from the rows of a `ScoreFile`."""

        def listed(scores: "pd.Series[float]") -> list[float | None]:
            return [None if math.isnan(score) else score for score in np.sort(scores).tolist()]

        by_species = rows.groupby("species", observed=True)["score"]
        return cls(
            bona_fide=listed(rows["score"][rows["species"].isna()]),
            attacks={str(species): listed(scores) for species, scores in by_species},
        )

    def as_score_set(self) -> ScoreSet:
        classes = [self.bona_fide, *self.attacks.values()]
        scores = np.array([score for each in classes for score in each], np.float64)
        species = np.repeat(np.arange(len(classes)) - 1, list(map(len, classes)))  # -1 is bona fide
        one_unit = np.zeros((1, len(scores)), np.int32)
        original_scores = draw_resamples(DEV, 1, range(1), seed=0)
        return SortedSet.of(scores, species, list(self.attacks), one_unit).weighted(original_scores)


class OperatingPoint(BaseModel, frozen=True):
    """A threshold, and how it was chosen. A score at or above it means an attack."""

    threshold: FiniteFloat
    rule: str
    """The rule's name, such as `dev-apcer=1%`, or `given` for a number."""
    origin: str
    """A phrase that completes the sentence "The threshold is ..."."""
    under_resolved: bool = False
    """True if the dev set was so small that a single error would have exceeded the budget."""

    @classmethod
    def by_rule(cls, rule: ThresholdRule, dev_scores: DevScores) -> Self:
        if rule.kind == "given":
            return cls(threshold=rule.given, rule=rule.name, origin=rule.describe())
        dev = dev_scores.as_score_set()
        if not len(dev.bona_fide.scores):
            raise UserError(
                f"The threshold {rule.name} is fixed on a dev set, and this model has none. Give "
                "a number."
            )
        if rule.needs_attacks and not len(dev.attacks.scores):
            raise UserError(
                f"The threshold {rule.name} needs attacks, and this model's dev set has none. Give "
                "a rule such as bpcer=5%, or a number."
            )
        return cls(
            threshold=float(rule.threshold_on(dev)[0]),
            rule=rule.name,
            origin=rule.describe(),
            under_resolved=rule.is_under_resolved(dev),
        )

    def decide(self, score: float) -> Decision:
        """Return the decision for a readable sample with this score."""
        if math.isnan(score):
            return "no response"
        return "attack" if score >= self.threshold else "bona fide"
