"""The command `padbench robustness`."""

from pathlib import Path

from pad_bench.api import UserError
from pad_bench.audit.robustness_runs import detector_runs_in, measure_robustness
from pad_bench.commands.arguments import (
    PLOT_SUFFIXES,
    Columns,
    DetectorOptions,
    FilesOrFrames,
    Labels,
    Paths,
    as_list,
    data_arguments,
    output_file,
)
from pad_bench.commands.decorator import command
from pad_bench.datasets.declarations import Declarations
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.plots.robustness import write_robustness
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.robustness_page import robustness_report
from pad_bench.results.lookup import find_run
from pad_bench.results.store import DEFAULT_RESULTS


@command
def robustness(
    results: str | Path = DEFAULT_RESULTS,
    *,
    plot: str | Path | None = None,
    data: FilesOrFrames = (),
    labels: Labels = None,
    columns: Columns = None,
    options: DetectorOptions = None,
    device: str = "auto",
    plugins: Paths = (),
) -> Report:
    """Score a run, or all runs in a folder, again under compression, blur and other changes.

    Returns one row for each run and change.
    """
    plot_file = output_file(plot, PLOT_SUFFIXES) if plot else None
    runs = detector_runs_in(find_run(results))
    if plot_file and len({(r.protocol.name, r.data_digest) for r in runs.values()}) > 1:
        raise UserError(
            "--plot draws one leaderboard. Give its folder, as in results/PROTOCOL/DATASET."
        )
    moved_data, plugin_files = data_arguments(data), as_list(plugins)

    def load_run(folder: Path) -> TrainedRun:
        return TrainedRun(
            folder,
            data=moved_data,
            declared=Declarations.of(labels, columns),
            plugins=plugin_files,
            options=options,
            device=device,
        )

    measured = list(measure_robustness(runs, load_run))
    if not measured:
        raise UserError(f"None of the runs in {results} can be scored again, for the causes above.")
    report = robustness_report(measured, load_metrics(Registry(plugin_files)))
    if plot_file:
        by_label = {str(label): rows for label, rows in report.rows.groupby("label", sort=False)}
        metric = CellFormatter(1, morphs=False).metric_title(report.rows["metric"].iloc[0])
        write_robustness(by_label, metric, plot_file)
    return report
