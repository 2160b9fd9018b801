"""The command `padbench control`."""

from pathlib import Path

from pad_bench.audit.control import species_by_imitation, store_control
from pad_bench.commands.arguments import (
    Columns,
    DetectorOptions,
    FilesOrFrames,
    Labels,
    Paths,
    as_list,
    data_arguments,
)
from pad_bench.commands.decorator import command
from pad_bench.datasets.declarations import Declarations
from pad_bench.evaluation.estimation import Bootstrap
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.evaluation.treated import control_table_of
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.report.formats import Report
from pad_bench.report.page import Lines
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.notes import system_heading
from pad_bench.report.text.treated_tables import control_section


@command
def control(
    run: str | Path,
    *,
    through: int | None = None,
    data: FilesOrFrames = (),
    labels: Labels = None,
    columns: Columns = None,
    options: DetectorOptions = None,
    device: str = "auto",
    plugins: Paths = (),
) -> Report:
    """Score bona fide samples that were only resampled and encoded as a run's attacks were.

    Returns the AUC and the EER of that control for each attack, beside the attack's own.
    """
    trained = TrainedRun(
        run,
        data=data_arguments(data),
        declared=Declarations.of(labels, columns),
        plugins=as_list(plugins),
        options=options,
        device=device,
    )
    for job in trained.jobs:
        store_control(trained, job, through)
    scores = load_run_scores(trained.jobs, EvaluationOptions())
    table = control_table_of(scores, trained.jobs, load_metrics(trained.registry), Bootstrap())
    assert table is not None, "the control has just been stored"

    formatter = CellFormatter(1, morphs=scores.first_test_file.morphs)
    heading = system_heading(scores)
    heading.label += " control"
    page = [heading, *control_section(table, formatter)]
    histories = [
        f"As {', '.join(species)}: {history}."
        for history, species in species_by_imitation(trained.jobs).items()
    ]
    return Report(table.to_frame(), [*page, Lines.of([*histories, *formatter.legend()])])
