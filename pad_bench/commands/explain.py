"""The command `padbench explain`."""

from pathlib import Path

import pandas as pd

from pad_bench.commands.arguments import (
    Columns,
    DetectorOptions,
    FilesOrFrames,
    Labels,
    Names,
    Paths,
    as_list,
    data_arguments,
)
from pad_bench.commands.decorator import command
from pad_bench.datasets.declarations import Declarations
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.report.formats import Report
from pad_bench.report.page import Table
from pad_bench.report.plots.explanation_files import write_pictures


@command
def explain(
    run: str | Path,
    *,
    out: str | Path = "explanations",
    folds: Names = (),
    data: FilesOrFrames = (),
    labels: Labels = None,
    columns: Columns = None,
    options: DetectorOptions = None,
    device: str = "auto",
    plugins: Paths = (),
) -> Report:
    """Draw what a run's models respond to, and the samples that they get most wrong.

    Returns one row for each picture. The pictures show faces.
    """
    trained = TrainedRun(
        run,
        data=data_arguments(data),
        declared=Declarations.of(labels, columns),
        plugins=as_list(plugins),
        options=options,
        device=device,
    )
    jobs = trained.jobs_of(as_list(folds))
    pictures = list(write_pictures(trained, jobs, Path(out).expanduser()))
    table = Table(["pictures; they show faces"], [[[picture.file] for picture in pictures]])
    return Report(pd.DataFrame(pictures), [table])
