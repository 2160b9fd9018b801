"""Lays out the verdicts of `padbench evaluate --require`."""

import math
from collections import Counter
from collections.abc import Sequence

from pad_bench.evaluation.estimate_table import Row
from pad_bench.evaluation.estimation import system_columns
from pad_bench.evaluation.requirements import RequirementCheck
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.page import Caption, Lines, Page, Table
from pad_bench.report.text.cells import CellFormatter


def requirements_verdict(checks: Sequence[RequirementCheck], *, has_warnings: bool) -> str:
    """Sum up all checks in one sentence."""
    counts = Counter(check.verdict for check in checks)
    if counts["met"] == len(checks):
        condition = ", subject to the warnings" if has_warnings else ""
        return f"The system meets every requirement{condition}."
    tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
    if counts["missed"]:
        return f"The system does not meet the requirements ({tally})."
    return f"This test does not show that the system meets the requirements ({tally})."


def requirements_table(system: SystemScores, checks: Sequence[RequirementCheck]) -> Table:
    formatter = CellFormatter(digits=2, morphs=system.first_test_file.morphs)
    has_several_sets = len({check.test_set_name for check in checks}) > 1
    lines = []
    for check in checks:
        value, high = (check.row["value"], check.row["high"]) if check.row else (math.nan, math.nan)
        cells = [formatter.metric_title(check.key.metric), check.verdict, check.percent]
        cells += [formatter.percent(value), formatter.percent(high), f"{check.people:,}"]
        lines.append([check.test_set_name, *cells] if has_several_sets else cells)
    header = ["rate", "verdict", "budget", "value", "upper bound", "people"]
    if has_several_sets:
        header.insert(0, "test set")
    return Table(header, [lines], text_columns=header.index("budget"), splits_to_fit=True)


def requirements_section(system: SystemScores, checks: Sequence[RequirementCheck]) -> Page:
    if not checks:
        return []
    page: Page = [
        Caption(
            "Requirements, in %. A budget is met if the rate's 95% interval lies within it:",
            in_paper="The rates and their budgets, in %",
        ),
        requirements_table(system, checks),
    ]
    notes = requirement_notes(system, checks)
    return [*page, Lines.of(notes)] if notes else page


def requirement_notes(system: SystemScores, checks: Sequence[RequirementCheck]) -> list[str]:
    notes = failures(system, checks)
    if system.has_non_responses:
        notes.append("Here a sample without a score counts as rejected, wherever that is worse.")
    return notes


def failures(system: SystemScores, checks: Sequence[RequirementCheck]) -> list[str]:
    """Return a sentence or two on each budget that is not met."""
    formatter = CellFormatter(digits=2, morphs=system.first_test_file.morphs)
    has_several_sets = len({check.test_set_name for check in checks}) > 1
    texts = []
    for check in checks:
        if check.verdict != "met":
            rate = formatter.metric_title(check.key.metric)
            if has_several_sets:
                rate += f" in {check.test_set_name}"
            if check.key.fold in system.missing_folds:
                remedy = "Finish the run, or to gate one model, give its job's folder."
                texts.append(f"{rate} is unknown, as that fold has not run. {remedy}")
                continue
            texts.append(_cause(check, rate, formatter) + _people_needed(check, formatter))
    return texts


def _cause(check: RequirementCheck, rate: str, formatter: CellFormatter) -> str:
    if check.row is None:
        return f"{rate} cannot be measured, as the data lacks the samples for it."
    text = f"{rate} is {formatter.percent(check.row['value'])}%"
    if check.verdict == "missed":
        return f"{text}, over its budget of {check.percent}%."
    if check.has_unreadable_files:
        return f"{text}, but leaves out files that cannot be read. Repair or remove them."
    if check.samples_without_subject:
        return (
            f"{text}, but {check.samples_without_subject:,} samples name no subject, and may all "
            "show one person. Give each sample its subject."
        )
    if math.isnan(check.row["high"]):
        return f"{text}, but has no interval, as its threshold was tuned on these scores."
    return f"{text}, but may be up to {formatter.percent(check.row['high'])}%."


def _people_needed(check: RequirementCheck, formatter: CellFormatter) -> str:
    if check.people_needed is None:
        return ""
    people = f"{check.people_needed:,} people"
    if check.key.metric in ("apcer", "acer", "apnrr-worst"):
        people += " for each attack"
    if check.verdict == "missed":
        return f" Even a system without errors would need {people}, and not {check.people:,}."
    if check.assumed_rate:
        people = f"up to {people}, if the rate stays at {formatter.percent(check.assumed_rate)}%"
    else:
        people += ", with no error at all"
    return f" To show {check.percent}% would take {people}. The set has {check.people:,}."


def requirement_rows(system: SystemScores, checks: Sequence[RequirementCheck]) -> list[Row]:
    """Return a tidy row for each check. Its metric is such as `require-apcer`."""
    leading_columns = system_columns(system)
    return [
        leading_columns
        | (check.row or {"weak": False, "under_resolved": False})
        | check.key.columns()
        | {
            "metric": f"require-{check.key.metric}",
            "budget": check.budget,
            "verdict": check.verdict,
            "people": check.people,
            "people_needed": check.people_needed,
        }
        for check in checks
    ]
