"""Lists what the plugins have registered, for `padbench list`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pad_bench.api import DatasetSpec
from pad_bench.console import wrap
from pad_bench.datasets.locations import read_locations
from pad_bench.registry import Registry
from pad_bench.registry.catalogue import Catalogue
from pad_bench.report.formats import Report
from pad_bench.report.page import Page, Table, hint


class ListingRow(NamedTuple):
    """One row of the listing."""

    kind: str
    name: str
    summary: str
    plugin: str | None
    status: str | None = None
    """Whether padbench can find the dataset. None in the rows of other kinds."""
    where: str | None = None
    """The dataset's path, or how to obtain it. None in the rows of other kinds."""


def plugins_report(registry: Registry, catalogues: Sequence[Catalogue[Any]]) -> Report:
    """List these catalogues, and then any broken plugins."""
    rows: list[ListingRow] = []
    page: Page = []
    for catalogue in catalogues:
        if catalogue is registry.datasets:
            listed = _datasets(registry.datasets, read_locations())
            page.append(_dataset_table(listed))
        else:
            listed = [
                ListingRow(catalogue.kind, entry.name, entry.spec.summary, entry.plugin.name)
                for entry in catalogue.entries
            ]
            if listed:
                page.append(_summary_table(listed))
        rows += listed
    if registry.broken:
        for broken in registry.broken:
            rows.append(ListingRow("broken", broken.name, broken.cause, broken.plugin))
        lines = [[broken.plugin, wrap(broken.cause, 50)] for broken in registry.broken]
        page.append(Table(["broken plugin", "cause"], [lines], text_columns=2))
    if registry.detectors in catalogues:
        page.append(hint("`padbench list detectors NAME` shows a detector's options."))
    return Report(pd.DataFrame(rows, columns=list(ListingRow._fields)), page)


def _datasets(catalogue: Catalogue[DatasetSpec], locations: Mapping[str, Path]) -> list[ListingRow]:
    """List the registered adapters, and then the user's own registered manifests."""
    listed = []
    for entry in catalogue.entries:
        spec = entry.spec
        if spec.name in locations:
            status, where = _path_status(locations[spec.name]), str(locations[spec.name])
        elif spec.built_in:
            status, where = "built in", spec.obtain
        else:
            status = "not added" if spec.obtain else ""
            where = spec.obtain
        listed.append(
            ListingRow("dataset", spec.name, spec.summary, entry.plugin.name, status, where)
        )
    for name, path in locations.items():
        if name not in catalogue:
            listed.append(
                ListingRow("dataset", name, "Your own", None, _path_status(path), str(path))
            )
    return listed


def _path_status(path: Path) -> str:
    return "found" if path.exists() else "path is gone"


def _summary_table(listed: list[ListingRow]) -> Table:
    width = max(20, 76 - max(len(row.name) for row in listed))
    lines = [[row.name, wrap(row.summary, width)] for row in listed]
    return Table([listed[0].kind, "summary"], [lines], text_columns=2)


def _dataset_table(listed: list[ListingRow]) -> Table:
    lines = []
    for row in listed:
        description = "\n".join(wrap(text, 50) for text in (row.summary, row.where) if text)
        lines.append([row.name, row.status or "", description])
    return Table(["dataset", "status", "summary, and its path or source"], [lines], text_columns=3)
