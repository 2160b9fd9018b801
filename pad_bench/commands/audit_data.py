"""The command `padbench data audit`."""

from pathlib import Path

from pad_bench.audit.data_audit import audit_dataset
from pad_bench.commands.arguments import (
    Columns,
    FilesOrFrames,
    Labels,
    Names,
    Paths,
    as_list,
    required_data_sources,
)
from pad_bench.commands.decorator import command
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.gates import fail_if_any
from pad_bench.report.text.audit_page import audit_report
from pad_bench.results.store import DEFAULT_RESULTS


@command
def audit_data(
    data: FilesOrFrames,
    *,
    labels: Labels = None,
    columns: Columns = None,
    alters: Names = (),
    protocol: str | Path | None = None,
    equalise: bool = False,
    gate: bool = False,
    out: str | Path = DEFAULT_RESULTS,
    plugins: Paths = (),
) -> Report:
    """Look for cues other than the attack that give the classes away.

    Returns one row for each cue and attack. With `gate`, a shortcut raises `GateFailed`.
    """
    registry = Registry(as_list(plugins))
    audits = audit_dataset(
        registry,
        required_data_sources(registry, data, labels, columns),
        alters=as_list(alters),
        protocol=protocol,
        equalise=equalise,
        out=Path(out).expanduser(),
    )
    report = audit_report(audits)
    if gate:
        fail_if_any(report, "verdict", "shortcut", "the data has a shortcut.")
    return report
