"""Lays out the findings of `padbench data check`."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from pad_bench.api import Dataset
from pad_bench.audit.data_check import DataFinding
from pad_bench.console import abbreviate, wrap
from pad_bench.report.formats import Report
from pad_bench.report.page import Lines, Page, Table, hint
from pad_bench.report.text.notes import heading

LEGEND = {
    "known": "Known: a problem in the official release. It does not block its official protocol.",
    "fault": hint("FAULT: fix it before you report a result. --format csv lists every file."),
}


def data_check_report(checked: Sequence[tuple[Dataset, list[DataFinding]]]) -> Report:
    tables = []
    page: Page = []
    for dataset, findings in checked:
        tables.append(
            pd.DataFrame(findings).assign(dataset=dataset.name, simulated=dataset.simulated)
        )
        title = f"{dataset.name}: {len(dataset.samples):,} samples"
        page.append(heading(title, dataset.simulated, label=f"check {dataset.name}"))
        page.append(_count_table([finding for finding in findings if finding.check == "count"]))
        page.append(_check_table([finding for finding in findings if finding.check != "count"]))
    rows = pd.concat(tables, ignore_index=True).astype({"found": "Int64", "expected": "Int64"})
    legend = [text for status, text in LEGEND.items() if status in set(rows["status"])]
    return Report(rows, [*page, Lines.of(legend) or "No fault was found."])


def _count_table(counts: list[DataFinding]) -> Table:
    """Lay out species by split. A cell is the count found, with the expected one if it is known."""
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for count in counts:
        cell = f"{count.found:,}"
        if count.expected is not None:
            cell += f" of {count.expected:,}"
        if count.status == "fault":
            cell = f"FAULT {cell}"
        cells[str(count.attack)][count.split or "no split"] = cell
    splits = list(dict.fromkeys(count.split or "no split" for count in counts))
    lines = [[name, *(row.get(split, "") for split in splits)] for name, row in cells.items()]
    return Table(["samples", *splits], [lines], caption="Samples by class and split")


def _check_table(findings: list[DataFinding]) -> Table:
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.check, finding.status].append(finding.item)
    lines = []
    for (check, status), items in groups.items():
        detail = abbreviate(items, 3, "; ")
        if len(items) > 1:
            detail = f"{len(items):,}: {detail}"
        lines.append([check, "FAULT" if status == "fault" else status, wrap(detail, 52)])
    return Table(
        ["check", "result", "detail"], [lines], text_columns=3, caption="Checks of the data"
    )
