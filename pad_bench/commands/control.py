"""`padbench control`"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pad_bench.audit.control import store_control
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list
from pad_bench.evaluation.estimation import Bootstrap
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.evaluation.treated import control_table_of
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.report.formats import Report
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.notes import identity
from pad_bench.report.text.treated_tables import control_table
from pad_bench.results.treated import read_treated


@runs_plugins
def report(
    run: str | Path,
    *,
    through: int | None = None,
    data: Sequence[str | Path] = (),
    options: Mapping[str, object] | None = None,
    device: str = "auto",
    plugins: Sequence[str | Path] = (),
) -> Report:
    """Score a run's no-attack control: its AUC and EER for each attack, beside the attack's own."""
    trained = TrainedRun(
        run, data=as_list(data), plugins=as_list(plugins), options=options, device=device
    )
    copies: dict[str, dict[str, None]] = {}
    for result in trained.results:
        store_control(trained, result, through)
        index = read_treated(result, "control")
        for species, history in index.notes.items() if index else ():
            copies.setdefault(history, {})[species] = None
    system = load_run_scores(trained.results, EvaluationOptions())
    table = control_table_of(system, trained.results, load_metrics(trained.registry), Bootstrap())
    assert table is not None
    formatter = CellFormatter(1, morphs=system.scores.morphs)
    page = [identity(system), *control_table(table, formatter)]
    lines = [f"As {', '.join(species)}: {history}." for history, species in copies.items()]
    return Report(table.frame(), [*page, "\n".join([*lines, *formatter.legend()])])


control = rows_of(report)
