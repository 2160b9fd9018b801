"""`padbench plugin check`"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

import pandas as pd

from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list
from pad_bench.console import wrap
from pad_bench.report.formats import Page, Report, Table
from pad_bench.testing.checking import run_checks


@runs_plugins
def report(
    name: str | Path,
    *,
    plugins: Sequence[str | Path] = (),
    options: Mapping[str, object] | None = None,
    data: Sequence[str | Path] = (),
    device: str = "auto",
) -> Report:
    """Check a plugin: one row per check."""
    findings = run_checks(str(name), as_list(plugins), options or {}, as_list(data), device)
    page: Page = []
    for checked, members in groupby(findings, lambda finding: finding.name):
        lines = [
            [f.check, "FAILED" if f.status == "failed" else f.status, wrap(f.detail, 54)]
            for f in members
        ]
        page.append(Table([checked, "result", "detail"], [lines], text_columns=3))
    failed = sum(finding.status == "failed" for finding in findings)
    page.append(f"{failed} of {len(findings)} checks failed." if failed else "No check failed.")
    return Report(pd.DataFrame(findings), page)


check_plugin = rows_of(report)
