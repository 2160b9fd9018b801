"""`padbench compare`"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pad_bench.api import UserError
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list, output_file
from pad_bench.console import note
from pad_bench.evaluation.comparison import compare_systems
from pad_bench.evaluation.estimation import Bootstrap
from pad_bench.evaluation.loading import EvaluationOptions, load_scores
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.evaluation.threshold_rules import budget, parse_percent
from pad_bench.registry import Registry
from pad_bench.report.formats import Report, to_csv
from pad_bench.report.text.comparison_page import comparison_page
from pad_bench.report.text.notes import warnings
from pad_bench.scores.layouts import ScoreFileOptions
from pad_bench.storage import write_text
from pad_bench.tabular.csv_reader import column_name


@runs_plugins
def report(
    a: str | Path,
    b: str | Path,
    *,
    dev: Sequence[str | Path] = (),
    threshold: Sequence[str | float] | str | float = (),
    higher_means: Sequence[str] = (),
    columns: Mapping[str, str | int] | None = None,
    labels: Mapping[str, str] | None = None,
    level: str | None = None,
    by: Sequence[str] = (),
    metric: str | None = None,
    margin: str | float = 0,
    resamples: int = 1000,
    seed: int = 0,
    flips: str | Path | None = None,
    plugins: Sequence[str | Path] = (),
) -> Report:
    """Compare two runs or score files: one row per figure, whose `value` is B minus A."""
    if len(as_list(dev)) == 1:
        raise UserError("Each system has its own dev scores. Give --dev twice: A's, then B's.")
    plan, tolerated = Bootstrap(resamples, seed), float(budget(parse_percent(margin)))
    family, _, percent = (metric or "").lower().partition("=")
    metrics = load_metrics(Registry(as_list(plugins)), [percent] if percent else [])
    by = list(dict.fromkeys(map(column_name, as_list(by))))
    systems = []
    for side, source in enumerate((a, b)):
        declared = ScoreFileOptions(
            _of(side, "higher-means", higher_means), columns or {}, labels or {}
        )
        fixing = _of(side, "dev", dev), _of(side, "threshold", threshold)
        system = load_scores(
            source, EvaluationOptions(*fixing, level, declared, [*by, "id", "video"])
        )
        if metric:
            name = f"{family}={parse_percent(percent)}" if percent else family
            system = system.ranked_by(name)
        systems.append(system)
    inputs = [file for system in systems for file in system.files]
    flips_file = flips and output_file(flips, [".csv"], inputs)

    comparison = compare_systems(systems[0], systems[1], metrics, by, plan, tolerated)
    if flips_file:
        write_text(flips_file, to_csv(comparison.flips))
    for system, column in zip(systems, ("value_a", "value_b"), strict=True):
        for warning in warnings(system, comparison.table, column):
            note(warning)
    table = comparison.table
    return Report(table.frame(), comparison_page(comparison), table.headline_row)


def _of(side: int, option: str, given: Any) -> Any:
    """One value serves both systems, and two are A's and B's."""
    values = as_list(given)
    if len(values) > 2:
        raise UserError(f"Give --{option} once for both systems, or twice: A's, then B's.")
    return values[min(side, len(values) - 1)] if values else None


compare = rows_of(report)
