"""Lays out the largest gaps between the groups of `--by`, and says what they show."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from pad_bench.console import abbreviate
from pad_bench.evaluation.estimate_table import Row
from pad_bench.evaluation.estimation import system_columns
from pad_bench.evaluation.fairness import MIN_PEOPLE, Gap
from pad_bench.evaluation.keys import Aggregate, EstimateKey
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.page import Caption, Lines, Page, Table
from pad_bench.report.text.cells import CellFormatter

RATE_NAMES = {
    "bpcer": "BPCER",
    "apcer": "APCER",
    "bpnrr": "No face or score, bona fide",
    "apnrr": "No face or score, attacks",
}


def gaps_section(system: SystemScores, gaps: Sequence[Gap]) -> Page:
    formatter = CellFormatter(digits=1, morphs=system.first_test_file.morphs)
    page: Page = []
    for title, members in groupby(gaps, lambda gap: gap_title(system, gap)):
        in_table = list(members)
        header = [
            "rate",
            "verdict",
            "gap in\npoints",
            "gap's\ninterval",
            "\nratio",
            "ratio's\ninterval",
        ]
        page += [
            Caption(f"The largest gap between groups, {title}:"),
            Table(header, [[_line(gap, formatter) for gap in in_table]], text_columns=2),
            Lines.of(_findings(in_table, formatter)),
        ]
    return page


def gap_title(system: SystemScores, gap: Gap) -> str:
    """Name the column, and the fold or the test set if there are several."""
    has_several_sets = len({system.name_of(scored) for scored in system.ranked_test_sets}) > 1
    return f"by {gap.column}" + (f" in {system.name_of(gap.scored)}" if has_several_sets else "")


def _line(gap: Gap, formatter: CellFormatter) -> list[str]:
    low, high, _ = gap.gap_interval
    ratio_low, ratio_high, _ = gap.ratio_interval
    ratio_interval = f"{ratio_low:.1f} to {ratio_high:.1f}"
    if math.isinf(ratio_high):
        ratio_interval = f"{ratio_low:.1f} or more"
    return [
        formatter.adapt_to_morphs(RATE_NAMES[gap.metric]).replace(", ", ",\n"),
        gap.verdict,
        formatter.percent(gap.gap),
        f"{formatter.percent(low)} to {formatter.percent(high)}",
        f"{gap.ratio:.1f}" if math.isfinite(gap.ratio) else "-",
        ratio_interval,
    ]


def _findings(gaps: list[Gap], formatter: CellFormatter) -> Iterator[str]:
    for gap in gaps:
        if gap.gap:
            highest, lowest, outcome = gap.highest, gap.lowest, "That may be chance."
            if gap.verdict == "differs":
                (highest, lowest), outcome = gap.clearest_pair, "These groups differ."
            yield (
                f"{formatter.adapt_to_morphs(RATE_NAMES[gap.metric])}: "
                f"{formatter.percent(highest.value)}% for {highest.name} and "
                f"{formatter.percent(lowest.value)}% for {lowest.name}. {outcome}"
            )
    if any(gap.verdict != "differs" for gap in gaps):
        yield "Where no gap is shown, one may still exist, up to the end of its interval."
    small: dict[str, int] = {}
    for gap in gaps:
        for group in gap.small_groups:
            small[group.name] = min(group.people, small.get(group.name, group.people))
    if small:
        names = abbreviate([f"{name} ({people})" for name, people in small.items()], 10)
        yield f"Too small to tell much, with fewer than {MIN_PEOPLE} people: {names}."


def gap_rows(system: SystemScores, gaps: Sequence[Gap]) -> list[Row]:
    """Return two tidy rows for each gap, with metrics such as `bpcer-gap` and `bpcer-ratio`."""
    leading_columns = system_columns(system)
    seed_count = len({scored.seed for scored in system.test_sets})
    rows = []
    for gap in gaps:
        measures = {"gap": (gap.gap, gap.gap_interval), "ratio": (gap.ratio, gap.ratio_interval)}
        for name, (value, interval) in measures.items():
            metric, scored = f"{gap.metric}-{name}", gap.scored
            key = EstimateKey(metric, scored.fold, scored.test_set, Aggregate.ALL, group=gap.column)
            value_columns = {
                "value": value,
                "low": interval.low,
                "high": interval.high,
                "weak": bool(gap.small_groups),
                "seeds": seed_count,
                "under_resolved": False,
                "verdict": gap.verdict,
                "highest_group": gap.highest.name,
                "lowest_group": gap.lowest.name,
            }
            rows.append(leading_columns | key.columns() | value_columns)
    return rows
