"""The command `padbench data check`."""

from pad_bench.audit.data_check import check_dataset
from pad_bench.commands.arguments import (
    Columns,
    FileOrFrame,
    Labels,
    Paths,
    as_list,
    data_sources,
)
from pad_bench.commands.decorator import command
from pad_bench.console import note
from pad_bench.datasets.loading import load_source
from pad_bench.datasets.spellings import with_checked_names
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.gates import fail_if_any
from pad_bench.report.text.data_check_page import data_check_report
from pad_bench.splits.protocol import read_protocol


@command
def check_data(
    data: FileOrFrame,
    *,
    gate: bool = False,
    labels: Labels = None,
    columns: Columns = None,
    plugins: Paths = (),
) -> Report:
    """Compare a copy of a dataset with its release, and look for unreadable files and leaks.

    Returns one row for each count, and for each file or subject that stands out. With `gate`, a
    fault raises `GateFailed`; the command line always sets that.
    """
    registry = Registry(as_list(plugins))
    protocols = [read_protocol(entry.spec.file) for entry in registry.protocols]
    (source,) = data_sources(registry, data, labels, columns)
    datasets = [with_checked_names(dataset) for dataset in load_source(registry, source)]
    for dataset in datasets:
        for text in dataset.notes:
            note(text)
    report = data_check_report(
        [(dataset, check_dataset(dataset, protocols)) for dataset in datasets]
    )
    if gate:
        fail_if_any(report, "status", "fault", "the data has a fault.")
    return report
