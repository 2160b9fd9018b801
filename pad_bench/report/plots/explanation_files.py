"""Writes the pictures of `padbench explain`. They show faces, so they stay out of results."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Embeds, Explains, UserError
from pad_bench.console import note
from pad_bench.inference.explaining import gather_evidence
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.report.plots.drawing import plot_style, save_figure
from pad_bench.report.plots.explanations import draw_evidence
from pad_bench.results.store import StoredJob, job_folders
from pad_bench.storage import slug, write_text


class Picture(NamedTuple):
    """A written picture. The fields are the columns of the command's rows."""

    detector: str
    fold: str
    picture: str
    file: str


def write_pictures(trained: TrainedRun, jobs: list[StoredJob], out: Path) -> Iterator[Picture]:
    """Draw each job's pictures into a folder of its own below `out`."""
    _refuse_results_folder(out, jobs[0])
    for job in jobs:
        recipe = job.recipe
        job_name = f"{slug(recipe.fold)}-seed{recipe.seed}-{slug(recipe.key)[:8]}"
        folder = out / f"{slug(recipe.detector)}-{job_name}"
        write_text(folder / ".gitignore", "# These pictures show faces.\n*\n")
        run_title = f"{recipe.name or recipe.detector} on {recipe.dataset}"
        if recipe.simulated:
            run_title += " (SIMULATED DATA)"

        with trained.load_model(job) as model, plot_style():
            for evidence in gather_evidence(trained, job, model):
                title, figure = draw_evidence(evidence)
                figure.suptitle(f"{title}: {run_title}, {recipe.fold}")
                file = folder / f"{slug(title)}.png"
                save_figure(figure, file)
                yield Picture(recipe.detector, recipe.fold, title, str(file))
    if not isinstance(model.detector, Embeds | Explains):
        note(f"{recipe.detector} has no `embed` or `explain`, so only its worst samples are drawn.")


def _refuse_results_folder(out: Path, job: StoredJob) -> None:
    """Refuse an `out` within a folder that holds nothing but results.

    The results folder may also be one that the user keeps other things in, such as `--out .`.
    """
    for folder in job.folder.resolve().parents[:4]:  # the run, dataset, protocol and results folder
        holds_only_results = all(job_folders(child) for child in folder.glob("[!.]*/"))
        if holds_only_results and out.resolve().is_relative_to(folder):
            raise UserError(
                f"These pictures show faces, and {out} is among the results. Use another --out."
            )
