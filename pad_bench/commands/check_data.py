"""`padbench data check`"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pad_bench.audit.data_check import DataFinding, inspect
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list
from pad_bench.console import abbreviate, wrap
from pad_bench.datasets.sources import load_source
from pad_bench.datasets.spellings import with_checked_names
from pad_bench.registry import Registry
from pad_bench.report.formats import Page, Report, Table
from pad_bench.report.text.notes import SIMULATED
from pad_bench.splits.protocol import read_protocol

MEANINGS = {
    "known": "Known: a fault of the official release. It does not block its official protocol.",
    "fault": "FAULT: mend it before you report a figure. --format csv lists every file.",
}


@runs_plugins
def report(data: str | Path, *, plugins: Sequence[str | Path] = ()) -> Report:
    """Check a copy of a dataset: one row per count, and per file or subject that stands out."""
    registry = Registry(as_list(plugins))
    protocols = [read_protocol(spec.file) for spec in registry.protocols]
    tables = []
    page: Page = []
    for dataset in map(with_checked_names, load_source(registry, data)):
        seen = inspect(dataset, protocols)
        tables.append(pd.DataFrame(seen).assign(dataset=dataset.name, simulated=dataset.simulated))
        title = f"{dataset.name}: {len(dataset.samples):,} samples"
        page += ["\n".join([title, *[SIMULATED] * dataset.simulated]), _counts(seen), _others(seen)]
    rows = pd.concat(tables, ignore_index=True).astype({"found": "Int64", "expected": "Int64"})
    legend = [text for status, text in MEANINGS.items() if status in set(rows["status"])]
    return Report(rows, [*page, "\n".join(legend) or "No fault was found."])


def _counts(seen: list[DataFinding]) -> Table:
    """Species by split, each as `found` or `found of expected`."""
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for row in (row for row in seen if row.check == "count"):
        of = "" if row.expected is None else f" of {row.expected:,}"
        mark = "FAULT " * (row.status == "fault")
        cells[str(row.attack)][row.split or "no split"] = f"{mark}{row.found:,}{of}"
    splits = list(dict.fromkeys(row.split or "no split" for row in seen if row.check == "count"))
    lines = [[name, *(by.get(split, "") for split in splits)] for name, by in cells.items()]
    return Table(["samples", *splits], [lines])


def _others(seen: list[DataFinding]) -> Table:
    groups = defaultdict(list)
    for row in (row for row in seen if row.check != "count"):
        groups[row.check, "FAULT" if row.status == "fault" else row.status].append(row.item)
    lines = [
        [*key, wrap(f"{len(items):,}: " * (len(items) > 1) + abbreviate(items, 3, "; "), 52)]
        for key, items in groups.items()
    ]
    return Table(["check", "result", "detail"], [lines], text_columns=3)


check_data = rows_of(report)
