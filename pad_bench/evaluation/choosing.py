"""Chooses among a tuned job's settings, by their scores on the dev set.

No function here takes a test score. Workers import this module, so it must not import pandas.
"""

import math
from collections.abc import Sequence
from typing import get_args

import numpy as np

from pad_bench.api import Sample, Scores
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.metrics import Evaluation, Point, ScoreSet
from pad_bench.metrics.curves import score_set_without_resamples
from pad_bench.metrics.threshold_rules import ThresholdRule
from pad_bench.results.record import Recipe
from pad_bench.results.tuning import DecidingFigure, DevFigures, Trial
from pad_bench.splits.fold import species_of

DECIMALS = 6
"""Figures are rounded to this many decimals, so that a rounding error cannot break a tie."""
MAX_SEPARATION = 1000.0
"""The separation of two classes whose scores do not vary at all."""


class Chooser:
    """Applies one protocol's rule of choice."""

    def __init__(self, recipe: Recipe, headline: Metric) -> None:
        self._metric = headline
        self._threshold_rule = recipe.threshold_rule
        self._is_mean_over_species = recipe.protocol.headline.attack == "mean"

    def measure(self, samples: Sequence[Sample], scores: Scores) -> DevFigures:
        """Return the figures of a setting that gave these scores to the dev samples.

        On a test set, an attack without a score counts as caught. Here it counts as missed, or a
        setting could win by declining the attacks that it cannot detect.
        """
        is_attack = np.array([sample.is_attack for sample in samples])
        is_declined = np.isnan(scores)
        extreme = np.finfo(np.float64).max / 4  # which leaves room for a threshold above it
        worst_scores = np.where(is_attack, -extreme, extreme)
        dev = _score_set(samples, np.where(is_declined, worst_scores, scores))
        headline = self._headline(dev)
        separation = _separation(
            scores[~is_attack & ~is_declined], scores[is_attack & ~is_declined]
        )
        return DevFigures(
            headline=round(headline, DECIMALS) if math.isfinite(headline) else None,
            auc=round(float(dev.auc()[0]), DECIMALS),
            separation=round(separation, DECIMALS),
            declined=int(is_declined.sum()),
        )

    def choose(self, trials: Sequence[Trial]) -> tuple[int, DecidingFigure]:
        """Return the best trial's position, and the figure that put it ahead of the next best."""
        costs = [self._costs(trial, position) for position, trial in enumerate(trials)]
        best, *others = sorted(costs)
        runner_up = others[0] if others else (math.inf,) * len(best)
        figures = zip(get_args(DecidingFigure), best, runner_up, strict=True)
        return costs.index(best), next(name for name, own, other in figures if own != other)

    def describe(self) -> str:
        """Return the rule in words."""
        spec = self._metric.spec
        best = "highest" if spec.higher_is_better else "lowest"
        scope = "as a mean over its attacks" if self._is_mean_over_species else "on all its attacks"
        text = f"Each job chose the setting with the {best} {spec.name.upper()} on its dev set, "
        if spec.needs == "threshold":
            text += f"{scope}, with the threshold {self._threshold_rule.describe()}. "
        else:
            text += f"{scope}. "
        return text + (
            "A declined sample counts as an error. A tie goes to the higher dev AUC, then to the "
            "larger separation (the distance between the classes' mean scores, in standard "
            "deviations), and then to the setting that was given first."
        )

    def _headline(self, dev: ScoreSet) -> float:
        threshold = self._threshold_rule.threshold_on(dev)
        dev_eer = ThresholdRule("eer").threshold_on(dev)
        parts = [dev.only(name) for name in dev.species] if self._is_mean_over_species else [dev]
        values = []
        for part in parts:
            output = self._metric.function(Evaluation(part, threshold, dev_eer))
            values.append(output.value if isinstance(output, Point) else output)
        return float(np.mean(values))

    def _costs(self, trial: Trial, position: int) -> tuple[float, ...]:
        """Return a number for each `DecidingFigure`, of which lower is better."""
        dev = trial.dev
        if dev is None:
            return math.inf, math.inf, math.inf, position
        headline = math.inf
        if dev.headline is not None:
            headline = -dev.headline if self._metric.spec.higher_is_better else dev.headline
        return headline, -dev.auc, -dev.separation, position


def _score_set(samples: Sequence[Sample], scores: Scores) -> ScoreSet:
    names = species_of(samples)
    codes = {name: code for code, name in enumerate(names)}
    species = np.array([-1 if each.species is None else codes[each.species] for each in samples])
    return score_set_without_resamples(scores, species, names)


def _separation(bona_fide: Scores, attacks: Scores) -> float:
    """Return d', which no change of the scores' scale or offset alters. It is 0 if undefined."""
    if not len(bona_fide) or not len(attacks):
        return 0.0
    with np.errstate(all="ignore"):
        spread = np.sqrt((bona_fide.var() + attacks.var()) / 2)
        separation = (attacks.mean() - bona_fide.mean()) / spread
    return float(np.clip(np.nan_to_num(separation), -MAX_SEPARATION, MAX_SEPARATION))
