"""The command `padbench plugin check`."""

from itertools import groupby
from pathlib import Path

import pandas as pd

from pad_bench.commands.arguments import (
    Columns,
    DetectorOptions,
    FilesOrFrames,
    Labels,
    Paths,
    as_list,
    data_arguments,
)
from pad_bench.commands.decorator import command
from pad_bench.console import wrap
from pad_bench.datasets.declarations import Declarations
from pad_bench.report.formats import Report
from pad_bench.report.gates import fail_if_any
from pad_bench.report.page import Page, Table
from pad_bench.testing.checking import run_checks


@command
def check_plugin(
    name: str | Path,
    *,
    plugins: Paths = (),
    options: DetectorOptions = None,
    data: FilesOrFrames = (),
    labels: Labels = None,
    columns: Columns = None,
    device: str = "auto",
    gate: bool = False,
) -> Report:
    """Look for the mistakes in a plugin that would spoil a long run.

    Returns one row for each check. With `gate`, a failed check raises `GateFailed`; the command
    line always sets that.
    """
    findings = run_checks(
        str(name),
        as_list(plugins),
        options or {},
        data_arguments(data),
        device,
        Declarations.of(labels, columns),
    )
    page: Page = []
    for checked, group in groupby(findings, lambda finding: finding.name):
        lines = []
        for finding in group:
            status = "FAILED" if finding.status == "failed" else finding.status
            lines.append([finding.check, status, wrap(finding.detail, 54)])
        page.append(Table([checked, "result", "detail"], [lines], text_columns=3))
    failed = sum(finding.status == "failed" for finding in findings)
    page.append(f"{failed} of {len(findings)} checks failed." if failed else "No check failed.")
    report = Report(pd.DataFrame(findings), page)
    if gate:
        fail_if_any(report, "status", "failed", f"{name} does not pass its checks.")
    return report
