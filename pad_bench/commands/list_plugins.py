"""`padbench list`"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pad_bench.api import DatasetSpec
from pad_bench.api.errors import unknown_name_error
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list
from pad_bench.console import wrap
from pad_bench.datasets.locations import read_locations
from pad_bench.planning.suites import bundled_suites, find_suite
from pad_bench.registry import Registry
from pad_bench.report.formats import Page, Report, Table


@runs_plugins
def report(kind: str | None = None, *, plugins: Sequence[str | Path] = ()) -> Report:
    """The registered detectors, protocols, datasets, metrics and suites, or one kind."""
    registry = Registry(as_list(plugins))
    catalogues = registry.catalogues
    if kind not in (None, *catalogues, "suites"):
        raise unknown_name_error("kind", str(kind), [*catalogues, "suites"])
    known = read_locations() if kind in (None, "datasets") else {}
    rows: list[tuple[Any, ...]] = []
    page: Page = []
    for catalogue in (c for name, c in catalogues.items() if kind in (None, name)):
        described = [(spec, plugin, _state(spec, known)) for spec, plugin in catalogue.entries]
        rows += [(catalogue.kind, s.name, s.summary, by, *state) for s, by, state in described]
        if catalogue is registry.datasets:
            own = [
                (name, _found(path)) for name, path in known.items() if name not in catalogue.names
            ]
            rows += [("dataset", name, "Your own", None, *state) for name, state in own]
            page.append(_dataset_table([row for row in rows if row[0] == "dataset"]))
        elif catalogue.entries:
            width = max(20, 76 - max(map(len, catalogue.names)))
            lines = [[spec.name, wrap(spec.summary, width)] for spec, _, _ in described]
            page.append(Table([catalogue.kind, "summary"], [lines], text_columns=2))
    if kind in (None, "suites"):
        suites = {name: find_suite(name)[0].summary for name in bundled_suites()}
        rows += [("suite", name, summary, None, None, None) for name, summary in suites.items()]
        page.append(Table(["suite", "summary"], [list(map(list, suites.items()))], text_columns=2))
    if registry.broken:
        rows += [
            ("broken", name, cause, plugin, None, None) for name, plugin, cause in registry.broken
        ]
        lines = [[plugin, wrap(cause, 50)] for _, plugin, cause in registry.broken]
        page.append(Table(["broken plugin", "cause"], [lines], text_columns=2))
    return Report(
        pd.DataFrame(rows, columns=["kind", "name", "summary", "plugin", "status", "where"]), page
    )


def _state(spec: object, known: dict[str, Path]) -> tuple[str | None, str | None]:
    """A dataset's status, and its path or how to obtain it."""
    if not isinstance(spec, DatasetSpec):
        return None, None
    if spec.name in known:
        return _found(known[spec.name])
    return "built in" if spec.built_in else "not added" if spec.obtain else "", spec.obtain


def _found(path: Path) -> tuple[str, str]:
    return "found" if path.exists() else "path is gone", str(path)


def _dataset_table(rows: list[tuple[Any, ...]]) -> Table:
    lines = [
        [name, status, "\n".join(wrap(text, 50) for text in (summary, where) if text)]
        for _, name, summary, _, status, where in rows
    ]
    return Table(["dataset", "status", "summary, and its path or source"], [lines], text_columns=3)


list_plugins = rows_of(report)
