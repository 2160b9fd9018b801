"""`padbench control`"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pad_bench.analysis.estimating import Bootstrap
from pad_bench.analysis.metric_set import load_metrics
from pad_bench.analysis.opening import Request, from_results
from pad_bench.analysis.treated import control_table_of
from pad_bench.audit.control import store_control
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import several
from pad_bench.report.cells import Sheet
from pad_bench.report.formats import Report
from pad_bench.report.notes import identity
from pad_bench.report.treated_tables import control_table
from pad_bench.results.treated import read_treated
from pad_bench.runner.trained import TrainedRun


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
        run, data=several(data), plugins=several(plugins), options=options, device=device
    )
    copies: dict[str, dict[str, None]] = {}
    for result in trained.results:
        store_control(trained, result, through)
        index = read_treated(result, "control")
        for species, history in index.notes.items() if index else ():
            copies.setdefault(history, {})[species] = None
    system = from_results(trained.results, Request())
    table = control_table_of(system, trained.results, load_metrics(trained.registry), Bootstrap())
    assert table is not None
    sheet = Sheet(1, morphs=system.scores.morphs)
    page = [identity(system), *control_table(table, sheet)]
    lines = [f"As {', '.join(species)}: {history}." for history, species in copies.items()]
    return Report(table.frame(), [*page, "\n".join([*lines, *sheet.legend()])])


control = rows_of(report)
