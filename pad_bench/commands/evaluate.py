"""The command `padbench evaluate`."""

from pathlib import Path

from pad_bench.api import UserError
from pad_bench.commands.arguments import (
    PLOT_SUFFIXES,
    Columns,
    FileOrFrame,
    Labels,
    Names,
    Paths,
    TextsOrNumbers,
    as_file,
    as_list,
    output_file,
)
from pad_bench.commands.decorator import command
from pad_bench.commands.score_arguments import file_options, key_options
from pad_bench.console import note
from pad_bench.evaluation.estimation import Bootstrap, measure, tabulate
from pad_bench.evaluation.loading import EvaluationOptions, load_scores
from pad_bench.evaluation.means import average_over_seeds
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.text.notes import stderr_warnings
from pad_bench.report.text.run_details import run_details_page
from pad_bench.report.text.scores_page import scores_page
from pad_bench.report.text.tuning_tables import with_tuning_rows
from pad_bench.results.lookup import find_run
from pad_bench.results.runs import read_run
from pad_bench.tabular.csv_reader import CsvFile, CsvText, column_name


@command
def evaluate(
    scores: FileOrFrame,
    *,
    dev: FileOrFrame | None = None,
    threshold: str | float | None = None,
    higher_means: str | None = None,
    columns: Columns = None,
    labels: Labels = None,
    no_response: TextsOrNumbers = (),
    key: FileOrFrame | None = None,
    dev_key: FileOrFrame | None = None,
    key_columns: Columns = None,
    missing: str | None = None,
    level: str | None = None,
    by: Names = (),
    at: TextsOrNumbers = (),
    resamples: int = 1000,
    seed: int = 0,
    det: str | Path | None = None,
    roc: str | Path | None = None,
    histogram: str | Path | None = None,
    curves: str | Path | None = None,
    plugins: Paths = (),
) -> Report:
    """Compute the metrics of a score file, a DataFrame of scores or a stored run, with intervals.

    Returns one row for each estimate. `key` is a second file or DataFrame with the labels of the
    scores, or with columns for `by`.
    """
    bootstrap = Bootstrap(resamples, seed)
    metrics = load_metrics(Registry(as_list(plugins)), as_list(at))
    wanted_plots = {"det": det, "roc": roc, "histogram": histogram, "curves": curves}
    plots = {
        kind: output_file(file, PLOT_SUFFIXES)
        for kind, file in wanted_plots.items()
        if file is not None
    }
    if len(set(plots.values())) < len(plots):
        raise UserError("Two plots have one file. Give each its own.")
    by_columns = list(dict.fromkeys(map(column_name, as_list(by))))
    options = EvaluationOptions(
        dev=None if dev is None else as_file(dev, "dev DataFrame"),
        threshold=threshold,
        level=level,
        file_options=file_options(higher_means, columns, labels, no_response),
        by=by_columns,
        keys=key_options(key, key_columns, missing, dev_key),
    )

    source = as_file(scores)
    if "curves" in plots:
        source = _plot_training_curves(source, plots.pop("curves"))
    system = load_scores(source, options)
    (by_seed,) = measure([system], metrics, by_columns, bootstrap)
    table = tabulate(system, average_over_seeds(by_seed))
    for kind, file in plots.items():
        from pad_bench.report.plots.scores import write_plot  # imports matplotlib, which is slow

        write_plot(kind, system, file)
    for warning in stderr_warnings(system, table):
        note(warning)
    if system.recipes:
        page = run_details_page(system, table, by_seed, metrics)
    else:
        page = scores_page(system, table, metrics)
    return Report(with_tuning_rows(table.to_frame(), system), page)


def _plot_training_curves(source: str | CsvFile, file: Path) -> Path:
    """Plot the curves of the run that `source` names, and return that run's folder."""
    from pad_bench.report.plots.training_curves import write_training_curves  # slow to import

    if isinstance(source, CsvText) or Path(source).is_file():
        raise UserError("A score file has no training curves. Give a run, or drop --curves.")
    folder = find_run(source)
    write_training_curves(read_run(folder), file)
    return folder
