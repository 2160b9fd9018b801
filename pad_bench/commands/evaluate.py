"""`padbench evaluate`"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list, output_file
from pad_bench.console import note
from pad_bench.evaluation.estimation import Bootstrap, estimate_table
from pad_bench.evaluation.loading import EvaluationOptions, load_scores
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.text.notes import warnings
from pad_bench.report.text.run_page import run_page
from pad_bench.report.text.scores_page import scores_page
from pad_bench.scores.layouts import ScoreFileOptions
from pad_bench.tabular.csv_reader import column_name


@runs_plugins
def report(
    scores: str | Path,
    *,
    dev: str | Path | None = None,
    threshold: str | float | None = None,
    higher_means: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    labels: Mapping[str, str] | None = None,
    level: str | None = None,
    by: Sequence[str] = (),
    at: Sequence[str | float] = (),
    resamples: int = 1000,
    seed: int = 0,
    det: str | Path | None = None,
    roc: str | Path | None = None,
    histogram: str | Path | None = None,
    plugins: Sequence[str | Path] = (),
) -> Report:
    """Evaluate a score file or a stored run: one row per figure."""
    plan = Bootstrap(resamples, seed)
    metrics = load_metrics(Registry(as_list(plugins)), as_list(at))
    plots = {
        kind: output_file(file, [".svg", ".png", ".pdf"], ())
        for kind, file in {"det": det, "roc": roc, "histogram": histogram}.items()
        if file is not None
    }
    if len(set(plots.values())) < len(plots):
        raise UserError("Two plots have one file. Give each its own.")
    by = list(dict.fromkeys(map(column_name, as_list(by))))
    declared = ScoreFileOptions(higher_means, columns or {}, labels or {})
    system = load_scores(scores, EvaluationOptions(dev, threshold, level, declared, by))
    table = estimate_table(system, metrics, by, plan)
    for kind, file in plots.items():
        from pad_bench.report.plots.scores import write_plot  # matplotlib takes a while to load

        write_plot(kind, system, file)
    for warning in warnings(system, table):
        note(warning)
    page = run_page(system, table) if system.recipes else scores_page(system, table, metrics)
    return Report(table.frame(), page)


evaluate = rows_of(report)
