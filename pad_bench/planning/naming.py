"""Checks the name that `run --name` gives a run, before anything is trained."""

from collections.abc import Mapping
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.registry import Registry
from pad_bench.results.names import MAX_NAME_LENGTH, NAME_FILE
from pad_bench.results.record import Recipe
from pad_bench.results.store import job_folders, readable_jobs


def check_name(name: str | None, registry: Registry) -> None:
    """Refuse a name that could not be typed as a RUN argument, or would pass for another row."""
    if name is None:
        return
    is_one_line = name.isprintable() and name == " ".join(name.split())
    if not (is_one_line and 0 < len(name) <= MAX_NAME_LENGTH) or "/" in name or "\\" in name:
        raise UserError(
            f"{name!r} cannot name a run. Use one line of at most {MAX_NAME_LENGTH} characters, "
            "without slashes or stray spaces."
        )
    if name == "floor" or name in registry.detectors:
        raise UserError(f"The name {name!r} would pass for another row. Choose another --name.")


def check_names_are_free(runs: Mapping[Path, Recipe]) -> None:
    """Refuse a name that another detector or other options already have on the same leaderboard.

    `runs` has a recipe of each new run, by the run's folder. The same command may use its name
    again after the code or the data has changed.
    """
    named_runs = {
        folder: recipe for folder, recipe in runs.items() if recipe.name or recipe.role == "entered"
    }
    for folder, recipe in named_runs.items():
        stored = readable_jobs(job_folders(folder.parent))
        others = {job.folder.parent: job.recipe for job in stored}
        others |= {other: r for other, r in named_runs.items() if other.parent == folder.parent}
        for other_folder, other in others.items():
            if other.label != recipe.label or other.configuration == recipe.configuration:
                continue
            remedy = "Choose another name"
            if (other_folder / NAME_FILE).exists():
                remedy += f", or delete {other_folder / NAME_FILE}"
            raise UserError(
                f"On {recipe.protocol.name} and {recipe.dataset}, the name {recipe.label!r} "
                f"already belongs to {other.description}. {remedy}."
            )
