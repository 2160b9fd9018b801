"""The command `padbench data check`."""

from pad_bench.audit.data_check import check_dataset
from pad_bench.commands.arguments import (
    FileOrFrame,
    Paths,
    as_file,
    as_list,
)
from pad_bench.commands.decorator import command
from pad_bench.datasets.loading import load_source
from pad_bench.datasets.sources import parse_source
from pad_bench.datasets.spellings import with_checked_names
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.gates import fail_if_any
from pad_bench.report.text.data_check_page import data_check_report
from pad_bench.splits.protocol import read_protocol


@command
def check_data(data: FileOrFrame, *, gate: bool = False, plugins: Paths = ()) -> Report:
    """Compare a copy of a dataset with its release, and look for unreadable files and leaks.

    Returns one row for each count, and for each file or subject that stands out. With `gate`, a
    fault raises `GateFailed`; the command line always sets that.
    """
    registry = Registry(as_list(plugins))
    protocols = [read_protocol(entry.spec.file) for entry in registry.protocols]
    datasets = map(with_checked_names, load_source(registry, parse_source(registry, as_file(data))))
    report = data_check_report(
        [(dataset, check_dataset(dataset, protocols)) for dataset in datasets]
    )
    if gate:
        fail_if_any(report, "status", "fault", "the data has a fault.")
    return report
