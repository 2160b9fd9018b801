"""`padbench run`"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pad_bench.analysis.figures import Bootstrap, figure_rows
from pad_bench.analysis.metric_set import load_metrics
from pad_bench.analysis.system import Request, from_results
from pad_bench.commands import rows_of
from pad_bench.commands.arguments import several
from pad_bench.console import note
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.notes import warnings
from pad_bench.report.run_page import run_page
from pad_bench.runner.dry_run import dry_run_report
from pad_bench.runner.launcher import execute
from pad_bench.runner.plan import make_plan


def report(
    detector: str,
    protocol: str | Path,
    *,
    data: str | Path | Sequence[str | Path] | None = None,
    preset: str | None = None,
    options: Mapping[str, object] | None = None,
    seeds: Sequence[int] = (0,),
    folds: Sequence[str] = (),
    device: str = "auto",
    out: str | Path = "results",
    dry_run: bool = False,
    plugins: Sequence[str | Path] = (),
) -> Report:
    """Train and score a detector: one row per figure, or with `dry_run` one per job."""
    registry = Registry(several(plugins))
    metrics = load_metrics(registry)
    plan = make_plan(
        registry,
        detector=detector,
        protocol=protocol,
        data=[] if data is None else several(data),
        preset=preset,
        options=options or {},
        seeds=seeds,
        folds=several(folds),
        device=device,
        out=Path(out).expanduser(),
    )
    if dry_run:
        return dry_run_report(plan)
    system = from_results(execute(plan), Request())
    rows = figure_rows(system, metrics, (), Bootstrap())
    for warning in warnings(system, rows):
        note(warning)
    return Report(rows, run_page(system, rows))


run = rows_of(report)
