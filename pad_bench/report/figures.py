"""Computes a run's figures from its raw scores: one tidy row per figure."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

from pad_bench.api import MetricSpec, UserError
from pad_bench.metrics import Evaluation, ScoreSet, bona_fide_threshold
from pad_bench.registry import load_code
from pad_bench.results.store import Result

DEV_BPCER = Fraction(5, 100)
FIGURE = ["fold", "test_set", "attack", "metric"]

Metric = Callable[[Evaluation], float]


class _Row(NamedTuple):
    attack: str
    metric: str
    value: float
    under_resolved: bool


def dev_threshold(result: Result) -> float:
    """The threshold that the protocol's rule fixes on the dev set."""
    recipe, dev = result.record.recipe, result.dev.scores
    if recipe.protocol.threshold == "dev-bpcer" and dev.bpnrr() < 1:
        return bona_fide_threshold(dev.bona_fide, DEV_BPCER)
    if dev.has_both_classes:
        return dev.curve.eer_threshold()
    raise UserError(
        f"No threshold can be fixed for fold {recipe.fold!r}: {recipe.detector} gave no score "
        "to one class of the dev set."
    )


def figures(results: Sequence[Result], specs: Sequence[MetricSpec]) -> pd.DataFrame:
    """The results must be one run's: the same seeds for each fold. Values are means over seeds."""
    recipe = results[0].record.recipe
    metrics = {spec: load_code(spec) for spec in specs}
    rows = pd.DataFrame(
        (result.record.recipe.fold, result.record.recipe.seed, name, *row)
        for result in results
        for name, test in result.tests.items()
        for row in _test_set_rows(result, test.scores, metrics)
    ).set_axis(["fold", "seed", "test_set", *_Row._fields], axis=1)
    if set(rows["fold"]) == set(recipe.all_folds):  # a mean over some folds would pass for all
        over_folds = _average(rows, ["seed", "test_set", "attack", "metric"]).assign(fold="mean")
        rows = pd.concat([rows, over_folds])
    table = _average(rows, FIGURE)
    table = table.assign(
        detector=recipe.detector,
        preset=recipe.preset,
        protocol=recipe.protocol.name,
        dataset=recipe.dataset,
        simulated=recipe.simulated,
        incomplete=recipe.incomplete is not None,
        low=math.nan,
        high=math.nan,
        seeds=rows["seed"].nunique(),
    )
    run = ["detector", "preset", "protocol", "dataset", "simulated", "incomplete"]
    return table[[*run, *FIGURE, "value", "low", "high", "seeds", "seed_sd", "under_resolved"]]


def _average(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    groups = rows.groupby(by, sort=False)
    columns = {
        "value": groups["value"].mean(skipna=False),
        "seed_sd": groups["value"].std(),
        "under_resolved": groups["under_resolved"].any(),
    }
    return pd.DataFrame(columns).reset_index()


def _test_set_rows(
    result: Result, test: ScoreSet, metrics: Mapping[MetricSpec, Metric]
) -> Iterator[_Row]:
    headline = result.record.recipe.protocol.headline
    whole = Evaluation(test, result.dev.scores, dev_threshold(result))
    at_a_gate = replace(whole, test=test.rejecting_non_responses())
    ranked = {spec: metric for spec, metric in metrics.items() if spec.name == headline.metric}
    for row in _rows(at_a_gate, ranked):
        if row.attack == headline.attack:
            yield row._replace(metric="headline")
    yield from _rows(whole, metrics)


def _rows(whole: Evaluation, metrics: Mapping[MetricSpec, Metric]) -> Iterator[_Row]:
    """Each metric for each species, as their mean, and for the whole set."""
    alone = {
        species: replace(whole, test=whole.test.only(species)) for species in whole.test.attacks
    }
    scored = {species: int(np.isfinite(s).sum()) for species, s in whole.test.attacks.items()}
    for spec, metric in metrics.items():
        rows = [
            _Row(species, spec.name, metric(part), scored[species] < spec.least_attacks)
            for species, part in alone.items()
        ]
        values = [row.value for row in rows if not math.isnan(row.value)]
        under_resolved = any(row.under_resolved for row in rows)
        yield from rows
        yield _Row("mean", spec.name, fmean(values) if values else math.nan, under_resolved)
        yield _Row("all", spec.name, metric(whole), under_resolved)
