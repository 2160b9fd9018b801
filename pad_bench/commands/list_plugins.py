"""`padbench list`"""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pad_bench.api.errors import unknown
from pad_bench.commands import rows_of
from pad_bench.commands.arguments import several
from pad_bench.registry import Registry
from pad_bench.report.formats import Page, Report, Table


def report(kind: str | None = None, *, plugins: Sequence[str | Path] = ()) -> Report:
    """The registered detectors, protocols, datasets and metrics, or one kind."""
    registry = Registry(several(plugins))
    catalogues = registry.catalogues
    if kind is not None and kind not in catalogues:
        raise unknown("kind", kind, catalogues)
    rows = []
    page: Page = []
    for catalogue in [catalogues[kind]] if kind else catalogues.values():
        rows += [(catalogue.kind, s.name, s.summary, plugin) for s, plugin in catalogue.entries]
        width = max(20, 76 - max(map(len, catalogue.names), default=0))
        lines = [[spec.name, textwrap.fill(spec.summary, width)] for spec, _ in catalogue.entries]
        if lines:
            page.append(Table([catalogue.kind, "summary"], [lines], text_columns=2))
    if registry.broken:
        rows += [("broken", name, cause, plugin) for name, plugin, cause in registry.broken]
        lines = [[plugin, textwrap.fill(cause, 50)] for _, plugin, cause in registry.broken]
        page.append(Table(["broken plugin", "cause"], [lines], text_columns=2))
    return Report(pd.DataFrame(rows, columns=["kind", "name", "summary", "plugin"]), page)


list_plugins = rows_of(report)
