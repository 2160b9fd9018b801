"""Decides whether a system's rates are shown to be within the budgets of `--require`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from pad_bench.api import UserError, unknown_name_error
from pad_bench.evaluation.counts import ATTACK_METRICS, BONA_FIDE_METRICS
from pad_bench.evaluation.estimate_table import EstimateTable, Row
from pad_bench.evaluation.estimation import Bootstrap, estimate_table
from pad_bench.evaluation.keys import Aggregate, EstimateKey
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.units import has_subject, subjects
from pad_bench.metrics.intervals import units_needed
from pad_bench.metrics.threshold_rules import parse_percent, percent_to_fraction

BOOTSTRAPPED_METRICS = ("acer", "hter")
REQUIRABLE_METRICS = (*ATTACK_METRICS, *BONA_FIDE_METRICS, *BOOTSTRAPPED_METRICS)

Budgets = dict[str, str]
"""The budget in percent, such as `5`, by metric."""


@dataclass(frozen=True)
class RequirementCheck:
    """One budget, applied to one test set."""

    key: EstimateKey
    test_set_name: str
    percent: str
    row: Row | None
    """The rate's tidy row. None if the data lacks a class for it, or its fold has not run."""
    people: int
    """The named subjects in the smallest class or species that the rate depends on."""
    has_unreadable_files: bool
    """Such files count in no rate. They might all have been errors, so no budget is then met."""
    samples_without_subject: int
    """Such samples might all show one person, so no budget is met while the rate has any."""

    @property
    def budget(self) -> float:
        return float(percent_to_fraction(self.percent))

    @property
    def verdict(self) -> Literal["met", "missed", "not shown"]:
        """`missed` if the rate is over the budget, and `not shown` if only its upper bound is."""
        is_in_doubt = self.has_unreadable_files or self.samples_without_subject
        if self.row and self.row["high"] <= self.budget and not is_in_doubt:
            return "met"
        return "missed" if self.row and self.row["value"] > self.budget else "not shown"

    @property
    def assumed_rate(self) -> float:
        """The rate for `people_needed`: the measured one if that could pass, and otherwise 0."""
        return self.row["value"] if self.row and self.row["value"] < self.budget else 0

    @property
    def people_needed(self) -> int | None:
        """How many people it would take to meet the budget, if the set has too few for that."""
        needed = units_needed(self.assumed_rate, self.budget)
        if (
            needed is None
            or self.row is None
            or self.samples_without_subject
            or needed <= self.people
            or self.row["high"] <= self.budget
        ):
            return None
        return needed


def parse_budgets(texts: Sequence[str]) -> Budgets:
    """Parse values of `--require`, such as `apcer=1%,bpcer=5%`."""
    budgets: Budgets = {}
    for text in texts:
        # A comma before a digit is a decimal comma.
        for item in re.split(r"[,;\s]+(?=[a-z])", text.lower().strip(" ,;")):
            match = re.fullmatch(r"([a-z_-]+)\s*(?:<=|=|<|≤)(.+)", item)
            if not match:
                raise UserError(
                    f"--require {text} is no list of budgets, such as apcer=1%,bpcer=5%."
                )
            metric = match[1].replace("_", "-").replace("macer", "apcer")
            if metric not in REQUIRABLE_METRICS:
                raise unknown_name_error("rate for --require", metric, REQUIRABLE_METRICS)
            if metric in budgets:
                raise UserError(f"--require has two budgets for {metric}. Give one.")
            budgets[metric] = parse_percent(match[2])
            if not float(budgets[metric]):
                raise UserError(f"No test can show that {metric} is 0%. Give a budget above that.")
    return budgets


def check_requirements(
    system: SystemScores,
    table: EstimateTable,
    budgets: Budgets,
    metrics: dict[str, Metric],
    bootstrap: Bootstrap,
) -> list[RequirementCheck]:
    """Apply each budget to each fold and test set, since a mean could hide one that fails.

    A sample without a score could be left out or count as rejected. The worse of the two decides,
    so that a system cannot pass by finding no face.
    """
    if not budgets:
        return []
    if system.rule is None:
        raise UserError("--require is about the rates at a threshold. Give --dev or --threshold.")
    if not bootstrap.resamples and budgets.keys() & BOOTSTRAPPED_METRICS:
        raise UserError("A budget for ACER or HTER needs its interval, so drop --resamples 0.")
    tables = [table]
    if system.has_non_responses:
        needed = {
            name: metrics[name] for name in [*budgets, system.headline.metric] if name in metrics
        }
        rejecting = replace(system, rejects_non_responses=True)
        tables.append(estimate_table(rejecting, needed, [], bootstrap))

    checks = []
    for scored in system.ranked_test_sets:
        if scored.seed != system.test_sets[0].seed:  # the rows are means over the seeds
            continue
        for metric, percent in budgets.items():
            key = EstimateKey(metric, scored.fold, scored.test_set, Aggregate.ALL)
            rows = [
                row for each in tables if (row := each.row(key)) and not math.isnan(row["value"])
            ]
            worst = max(rows, key=lambda row: row["high"], default=None)
            classes = _classes_behind(scored, metric)
            check = RequirementCheck(
                key,
                system.name_of(scored),
                percent,
                worst,
                people=min(len(subjects(rows)) for rows in classes),
                has_unreadable_files=system.has_unreadable_files,
                samples_without_subject=sum(int((~has_subject(rows)).sum()) for rows in classes),
            )
            checks.append(check)
    for fold in [] if system.is_one_job else system.missing_folds:
        for metric, percent in budgets.items():
            key = EstimateKey(metric, fold, system.test_sets[0].test_set, Aggregate.ALL)
            checks.append(RequirementCheck(key, fold, percent, None, 0, False, 0))
    return checks


def _classes_behind(scored: ScoredTestSet, metric: str) -> list[pd.DataFrame]:
    """Return the rows of each class or species that a rate depends on."""
    rows = scored.test.rows
    is_attack = rows["species"].notna()
    parts: list[pd.DataFrame] = []
    if metric not in ATTACK_METRICS:
        parts.append(rows[~is_attack])
    if metric in ("apcer", "apnrr-worst", "acer") and is_attack.any():
        parts += [species for _, species in rows.groupby("species", observed=True)]
    elif metric not in BONA_FIDE_METRICS:
        parts.append(rows[is_attack])
    return parts
