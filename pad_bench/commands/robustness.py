"""`padbench robustness`"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from pad_bench.api import UserError
from pad_bench.audit.robustness import store_robustness
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list, output_file
from pad_bench.console import note
from pad_bench.evaluation.caveats import caveats_of
from pad_bench.evaluation.estimation import Bootstrap
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.evaluation.treated import robustness_rows
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.report.formats import Page, Report
from pad_bench.report.plots.leaderboard import write_robustness
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.notes import SIMULATED
from pad_bench.report.text.treated_tables import robustness_tables
from pad_bench.results.store import job_folders, read_result


@runs_plugins
def report(
    results: str | Path = "results",
    *,
    plot: str | Path | None = None,
    data: Sequence[str | Path] = (),
    options: Mapping[str, object] | None = None,
    device: str = "auto",
    plugins: Sequence[str | Path] = (),
) -> Report:
    """Score each run in a folder under graded changes: one row per run and change."""
    folder = Path(results).expanduser()
    file = plot and output_file(plot, [".svg", ".png", ".pdf"], ())
    recipes = {
        job.parent if job != folder else job: read_result(job).record.recipe
        for job in job_folders(folder)
    }
    runs = {place: recipe for place, recipe in recipes.items() if recipe.role == "detector"}
    if not runs:
        raise UserError(f"{folder} holds no detector's run. Give the --out of `padbench run`.")
    if file and len({(r.protocol.name, r.data_digest) for r in runs.values()}) > 1:
        raise UserError("--plot draws one board. Give its folder, as in results/PROTOCOL/DATASET.")

    boards: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    for place, recipe in runs.items():
        try:
            trained = TrainedRun(
                place, data=as_list(data), plugins=as_list(plugins), options=options, device=device
            )
            for result in trained.results:
                store_robustness(trained, result)
        except UserError as error:
            if len(runs) == 1:
                raise
            note(f"Skipped {place}. {error}")
            continue
        system = load_run_scores(trained.results, EvaluationOptions())
        title = f"{recipe.protocol.name} (version {recipe.protocol.version}) on {recipe.dataset}"
        if len({r.data_digest for r in runs.values() if r.dataset == recipe.dataset}) > 1:
            title += f", data {recipe.data_digest[:6]}"
        marks = [SIMULATED] if recipe.simulated else []
        board = boards["\n".join([title, *marks, *caveats_of(system)])]
        label = recipe.label
        label += f" ({recipe.run_key[:6]})" * (label in board)
        rows = robustness_rows(system, trained.results, load_metrics(trained.registry), Bootstrap())
        board[label] = rows.assign(label=label)
    if not boards:
        raise UserError(f"None of the runs in {folder} can be scored again, for the causes above.")

    formatter = CellFormatter(1, morphs=False)
    page: Page = [
        part for title, b in boards.items() for part in (title, *robustness_tables(b, formatter))
    ]
    rows = pd.concat(
        [rows for board in boards.values() for rows in board.values()], ignore_index=True
    )
    if file:
        runs_by_label = {label: r for board in boards.values() for label, r in board.items()}
        write_robustness(runs_by_label, formatter.title(rows["metric"].iloc[0]), file)
    return Report(rows, [*page, *formatter.legend()])


robustness = rows_of(report)
