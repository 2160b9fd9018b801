"""The command `padbench compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pad_bench.api import UserError
from pad_bench.commands.arguments import (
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
from pad_bench.evaluation.comparison import compare_systems
from pad_bench.evaluation.estimation import Bootstrap
from pad_bench.evaluation.loading import EvaluationOptions, load_scores
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.inference.export import is_exported_file
from pad_bench.metrics.threshold_rules import parse_percent, percent_to_fraction
from pad_bench.registry import Registry
from pad_bench.report.formats import Report, to_csv
from pad_bench.report.gates import fail_if_b_is_worse
from pad_bench.report.text.comparison_page import comparison_page
from pad_bench.report.text.notes import stderr_warnings
from pad_bench.storage import write_text
from pad_bench.tabular.csv_reader import column_name


@command
def compare(
    a: FileOrFrame,
    b: FileOrFrame,
    *,
    dev: FileOrFrame | Sequence[FileOrFrame | None] | None = (),
    threshold: str | float | Sequence[str | float | None] | None = (),
    higher_means: str | Sequence[str | None] | None = (),
    columns: Columns = None,
    labels: Labels = None,
    no_response: TextsOrNumbers = (),
    key: FileOrFrame | None = None,
    dev_key: FileOrFrame | None = None,
    key_columns: Columns = None,
    missing: str | None = None,
    level: str | None = None,
    by: Names = (),
    metric: str | None = None,
    gate: bool = False,
    margin: str | float = 0,
    resamples: int = 1000,
    seed: int = 0,
    flips: str | Path | None = None,
    plugins: Paths = (),
) -> Report:
    """Compare two runs, score files or DataFrames of scores on the same samples.

    Returns one row for each estimate, whose `value` is B minus A. With `gate`, this raises
    `GateFailed` if B's headline is worse than A's by more than `margin`.

    `dev`, `threshold` and `higher_means` take a pair: A's value and B's, where None sets none.
    """
    dev_tables = as_list(dev)
    if len(dev_tables) == 1:
        raise UserError("Each system has its own dev scores. Give --dev twice: A's, then B's.")
    if gate and not resamples:
        raise UserError("--gate decides by the interval, so it cannot go with --resamples 0.")
    bootstrap, tolerance = (
        Bootstrap(resamples, seed),
        float(percent_to_fraction(parse_percent(margin))),
    )
    headline_metric, _, percent = (metric or "").lower().partition("=")
    if percent:
        headline_metric += f"={parse_percent(percent)}"
    metrics = load_metrics(Registry(as_list(plugins)), [percent] if percent else [])
    by_columns = list(dict.fromkeys(map(column_name, as_list(by))))
    keys = key_options(key, key_columns, missing, dev_key)

    systems = []
    for side, source in {"A": a, "B": b}.items():
        if isinstance(source, str | Path) and is_exported_file(source):
            raise UserError(
                f"{source} holds a model, and no test scores. Make them with `padbench evaluate "
                f"{source} --data NEW --save-scores FILE.csv`."
            )
        own_dev = _value_for(side, "dev", dev_tables)
        polarity = _value_for(side, "higher-means", as_list(higher_means))
        options = EvaluationOptions(
            dev=None if own_dev is None else as_file(own_dev, f"dev DataFrame {side}"),
            threshold=_value_for(side, "threshold", as_list(threshold)),
            level=level,
            file_options=file_options(polarity, columns, labels, no_response),
            text_columns=["id", "video"],
            by=by_columns,
            keys=keys,
        )
        system = load_scores(as_file(source, f"DataFrame {side}"), options)
        systems.append(system.ranked_by(headline_metric) if headline_metric else system)
    inputs = [file for system in systems for file in system.files]
    flips_file = output_file(flips, [".csv"], inputs) if flips else None

    comparison = compare_systems(systems[0], systems[1], metrics, by_columns, bootstrap, tolerance)
    if flips_file:
        write_text(flips_file, to_csv(comparison.flips))
    for system, column in zip(systems, ("value_a", "value_b"), strict=True):
        for warning in stderr_warnings(system, comparison.table, column):
            note(warning)
    report = Report(comparison.table.to_frame(), comparison_page(comparison))
    if gate:
        fail_if_b_is_worse(comparison, report)
    return report


def _value_for(side: str, option: str, values: list[Any]) -> Any:
    """Pick one system's value of an option. A single value serves both A and B."""
    if len(values) > 2:
        raise UserError(f"Give --{option} once for both systems, or twice: A's, then B's.")
    if not values:
        return None
    return values[0] if side == "A" else values[-1]
