"""The command `padbench export`."""

from pathlib import Path

from pad_bench.commands.arguments import (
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
from pad_bench.inference.export import SUFFIXES
from pad_bench.inference.export.writing import export_model
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.report.formats import Report
from pad_bench.report.text.card_page import card_report


@command
def export(
    run: str | Path,
    file: str | Path,
    *,
    fold: str | None = None,
    seed: int | None = None,
    threshold: str | float | None = None,
    data: FilesOrFrames = (),
    labels: Labels = None,
    columns: Columns = None,
    options: DetectorOptions = None,
    plugins: Paths = (),
) -> Report:
    """Write one of a run's models, with its threshold and its card, as NAME.padbench or NAME.onnx.

    Returns one row for each rate on the card. If the run has several folds or seeds, `fold` and
    `seed` must pick one.
    """
    trained = TrainedRun(
        run,
        data=data_arguments(data),
        declared=Declarations.of(labels, columns),
        plugins=as_list(plugins),
        options=options,
        device="cpu",
    )
    job = trained.one_job(fold, seed, "--seed")
    target = output_file(file, SUFFIXES)
    return card_report(export_model(trained, job, target, threshold), target)
