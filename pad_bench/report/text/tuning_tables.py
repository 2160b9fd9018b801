"""Lays out the settings that a tuned run has tried, with their figures on the dev set."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from pad_bench.console import abbreviate, wrap
from pad_bench.evaluation.estimate_table import OPTIONAL_COLUMN_TYPES, Row
from pad_bench.evaluation.estimation import system_columns
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.page import Caption, Lines, Page, Table
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.notes import job_names
from pad_bench.results.record import Record, options_as_text
from pad_bench.results.tuning import Trial, Tuning

SETTING_WIDTH = 30
TIE_BREAKS = {
    "auc": "the dev AUC decided",
    "separation": "the dev AUC was tied too, so the separation decided",
    "order": "every other dev figure was tied too, so the setting that was given first was taken",
}
"""How a tie in the headline's metric was broken, by the figure that broke it."""


def tuning_section(records: Sequence[Record], formatter: CellFormatter) -> Page:
    """Lay out each job's settings, and say how it chose. An untuned run gets an empty page."""
    named = zip(job_names(records), records, strict=True)
    tunings = {job: record.tuning for job, record in named if record.tuning}
    if not tunings:
        return []
    metric = formatter.metric_title(records[0].recipe.protocol.headline.metric)
    sections = []
    for job, tuning in tunings.items():
        lines: list[list[str]] = []
        for position, trial in enumerate(tuning.trials):
            setting = wrap(f"{position + 1}: {options_as_text(trial.options)}", SETTING_WIDTH)
            mark = "chosen" if position == tuning.chosen else ""
            lines.append(["" if lines else job, setting, *_dev_cells(trial, formatter), mark])
        sections.append(lines)
    header = ["job", "setting", f"dev\n{metric}", "dev\nAUC", "dev\nseparation", ""]
    caption = (
        f"{records[0].recipe.settings_tried} settings were tried. These figures are of the DEV "
        "set, with rates in %. Only the chosen setting was scored on the test set."
    )
    notes = [
        next(iter(tunings.values())).rule,
        *_tie_notes(tunings, metric),
        *_unseen_notes(records),
        *_trial_notes(tunings),
    ]
    return [Caption(caption), Table(header, sections, text_columns=2), Lines.of(notes)]


def with_tuning_rows(estimates: pd.DataFrame, system: SystemScores) -> pd.DataFrame:
    """Add the dev figures of a tuned run's settings to the tidy rows of its estimates.

    Their metrics start with `dev-`, so that no selection by metric takes them for test figures.
    """
    rows = [row for record in system.records for row in _dev_rows(record)]
    if not rows:
        return estimates
    dev_rows = pd.DataFrame(rows).assign(**system_columns(system))
    combined = pd.concat([estimates, dev_rows.dropna(axis="columns", how="all")], ignore_index=True)
    types = {"seed": "Int64", "seeds": "Int64", "chosen": "boolean", **OPTIONAL_COLUMN_TYPES}
    types |= dict.fromkeys(estimates.select_dtypes("bool").columns, "boolean")
    return combined.astype({name: kind for name, kind in types.items() if name in combined})


def _dev_cells(trial: Trial, formatter: CellFormatter) -> list[str]:
    dev = trial.dev
    if dev is None:
        return ["diverged", "-", "-"]
    headline = math.nan if dev.headline is None else dev.headline
    return [formatter.percent(headline), formatter.percent(dev.auc), f"{dev.separation:z.3f}"]


def _tie_notes(tunings: dict[str, Tuning], metric: str) -> Iterator[str]:
    for figure, outcome in TIE_BREAKS.items():
        jobs = [job for job, tuning in tunings.items() if tuning.decided_by == figure]
        if jobs:
            place = "" if len(tunings) == 1 else f" in {abbreviate(jobs, 5, '; ')}"
            yield f"The best settings had the same dev {metric}{place}: {outcome}."
    if any(_count_perfect(tuning) > 1 for tuning in tunings.values()):
        yield (
            "Where several settings have a dev AUC of 100%, the dev set is too easy to tell them "
            "apart, and the choice is weak evidence that one is better."
        )


def _count_perfect(tuning: Tuning) -> int:
    return sum(trial.dev is not None and trial.dev.auc == 1 for trial in tuning.trials)


def _unseen_notes(records: Sequence[Record]) -> Iterator[str]:
    """Say what the test sets have that the dev sets lack, as the choice cannot account for it."""
    unseen = {name for each in records if each.tuning for name in each.tuning.unseen_attacks}
    if unseen:
        yield (
            "A job's dev set lacks the unseen attacks that it is tested on "
            f"({abbreviate(sorted(unseen))}), so it chose on known attacks. Another setting may "
            "do better on unseen ones."
        )
    if domains := records[0].recipe.protocol.domains:
        yield (
            f"A job's dev set lacks the {domains.each} that it is tested on, so it chose on those "
            "that it was trained on. Another setting may transfer better."
        )


def _trial_notes(tunings: dict[str, Tuning]) -> Iterator[str]:
    """Say why settings diverged, and which ones declined samples. All jobs number them alike."""
    numbers_by_fact: dict[str, set[int]] = defaultdict(set)
    for tuning in tunings.values():
        for number, trial in enumerate(tuning.trials, start=1):
            if trial.dev is None:
                numbers_by_fact[f"diverged with {trial.diverged}"].add(number)
            elif trial.dev.declined:
                numbers_by_fact["declined some dev samples"].add(number)
    for fact, numbers in numbers_by_fact.items():
        noun = "Setting" if len(numbers) == 1 else "Settings"
        yield f"{noun} {abbreviate([*map(str, sorted(numbers))], 20)} {fact}."


def _dev_rows(record: Record) -> Iterator[Row]:
    if record.tuning is None:
        return
    headline = record.recipe.protocol.headline
    for position, trial in enumerate(record.tuning.trials):
        dev = trial.dev
        figures = {
            "dev-headline": dev.headline if dev else None,
            "dev-auc": dev.auc if dev else None,
            "dev-separation": dev.separation if dev else None,
        }
        for metric, value in figures.items():
            yield {
                "fold": record.recipe.fold,
                "test_set": "dev",
                "group": "",
                "attack": headline.attack if metric == "dev-headline" else "all",
                "metric": metric,
                "value": math.nan if value is None else value,
                "seed": record.recipe.seed,
                "setting": options_as_text(trial.options),
                "chosen": position == record.tuning.chosen,
            }
