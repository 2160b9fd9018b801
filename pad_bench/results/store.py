"""Finds and opens stored results."""

import json
from dataclasses import dataclass
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.console import note, some
from pad_bench.results.record import FORMAT, Recipe, Record
from pad_bench.storage import file_digest, slug

RECORD = "record.json"


@dataclass(frozen=True)
class Result:
    """A job's folder, whose score files are as its record says."""

    folder: Path
    record: Record


def result_folder(results: Path, recipe: Recipe) -> Path:
    """A job's folder. Its parent holds the other folds and seeds of the same run."""
    run = f"{slug(recipe.detector)}-{recipe.run_key[:12]}"
    job = f"{slug(recipe.fold)}-seed{recipe.seed}-{recipe.key[:8]}"
    return results / slug(recipe.protocol.name) / slug(recipe.dataset) / run / job


def read_result(folder: Path) -> Result:
    try:
        fields = json.loads((folder / RECORD).read_bytes())
        if fields["format"] > FORMAT:
            raise UserError(f"{folder} was written by a newer padbench. Upgrade to read it.")
        record = Record.model_validate(fields)
        for name in {
            name for files in record.test_sets.values() for name in (files.test, files.dev)
        }:
            if file_digest(folder / name) != record.checksums[name]:
                raise ValueError(f"{name} has been changed")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"The result in {folder} is damaged: {str(error).splitlines()[0]}. "
            "Restore the folder, or delete it to run the job again."
        ) from error
    return Result(folder, record)


def read_run(folder: Path) -> list[Result]:
    """The one run in or below a folder: each of its folds, with the seeds that all have."""
    places = [file.parent for file in sorted(folder.rglob(RECORD))]
    results = [read_result(place) for place in places if not place.name.startswith(".")]
    runs = {result.record.recipe.run_key: str(result.folder.parent) for result in results}
    if len(runs) != 1:
        found = f"{len(runs)} runs. Give one of: {some(list(runs.values()), 10)}" if runs else ""
        raise UserError(f"{folder} holds {found or 'no stored run. Give a run or a score file'}.")
    order = results[0].record.recipe.all_folds
    jobs = {(order.index(r.record.recipe.fold), r.record.recipe.seed): r for r in results}
    folds, seeds = ({job[part] for job in jobs} for part in (0, 1))
    whole = {seed for seed in seeds if all((fold, seed) in jobs for fold in folds)}
    if not whole:
        raise UserError(f"No seed in {folder} has run on each of its folds. Complete one.")
    if partial := sorted(seeds - whole):
        note(f"Left out the seeds {some(list(map(str, partial)))} of {folder}, which lack a fold.")
    return [result for (_, seed), result in sorted(jobs.items()) if seed in whole]
