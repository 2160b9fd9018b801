"""Finds and opens stored results."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.console import some
from pad_bench.results.record import FORMAT, Recipe, Record
from pad_bench.storage import digest, file_digest, slug

RECORD = "record.json"
_JOB_NAME = re.compile(r"[a-z0-9-]+-seed\d+-[0-9a-f]{8}")


class Damaged(Exception):
    """A stored result cannot be trusted. The message is the cause."""


class TooNew(Damaged):
    pass


@dataclass(frozen=True)
class Result:
    """A job's folder and its record."""

    folder: Path
    record: Record


def result_folder(results: Path, recipe: Recipe) -> Path:
    """A job's folder. Its parent holds the other folds and seeds of the same run."""
    run = f"{slug(recipe.detector)}-{recipe.run_key[:12]}"
    job = f"{slug(recipe.fold)}-seed{recipe.seed}-{recipe.key[:8]}"
    return results / slug(recipe.protocol.name) / slug(recipe.dataset) / run / job


def job_folders(folder: Path) -> list[Path]:
    """Those in or below a folder, also if they have lost their record, but none being written."""
    places = {file.parent for file in folder.rglob(RECORD)}
    places |= {place for place in folder.rglob("*-seed*-*/") if _JOB_NAME.fullmatch(place.name)}
    return sorted(place for place in places if not place.name.startswith("."))


def read_record(folder: Path) -> Record:
    try:
        fields = json.loads((folder / RECORD).read_bytes())
        if fields["format"] > FORMAT:
            raise TooNew("it was written by a newer padbench")
        record = Record.model_validate(fields)
        if digest(fields["recipe"]["protocol"]) != record.recipe.protocol_digest:
            raise Damaged(f"the protocol in {RECORD} has been changed")
        # With a damaged key, a job would leave its run and not be missed there.
        recipe = record.recipe
        if recipe.key != digest([recipe.run_key, recipe.fold, recipe.seed]):
            raise Damaged(f"{RECORD} has been changed")
    except FileNotFoundError as error:
        raise Damaged(f"{RECORD} is missing") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Damaged(f"{RECORD} cannot be read ({str(error).splitlines()[0]})") from error
    return record


def seal_of(fields: dict[str, object]) -> str:
    return digest({name: value for name, value in fields.items() if name != "seal"})


def check_result(result: Result) -> None:
    record, recipe = result.record, result.record.recipe
    sealed = record.seal in (None, seal_of(json.loads((result.folder / RECORD).read_bytes())))
    if not sealed or recipe.fold not in recipe.all_folds or not record.test_sets:
        raise Damaged(f"{RECORD} has been changed")
    for name in sorted({name for s in record.test_sets.values() for name in (s.test, s.dev)}):
        if not (result.folder / name).is_file():
            raise Damaged(f"{name} is missing")
        if file_digest(result.folder / name) != record.checksums.get(name):
            raise Damaged(f"{name} has been changed")


def read_result(folder: Path) -> Result:
    """A result whose score files are as its record says."""
    try:
        result = Result(folder, read_record(folder))
        check_result(result)
    except TooNew as error:
        raise UserError(f"{folder} was written by a newer padbench. Upgrade to read it.") from error
    except Damaged as error:
        raise UserError(
            f"The result in {folder} is damaged: {error}. "
            "Restore the folder, or delete it to run the job again."
        ) from error
    return result


def read_run(folder: Path) -> list[Result]:
    """The one run in or below a folder: each of its folds, with the seeds that all have."""
    results = list(map(read_result, job_folders(folder)))
    results = [result for result in results if result.record.recipe.role != "floor"] or results
    runs = {result.record.recipe.run_key: str(result.folder.parent) for result in results}
    if len(runs) != 1:
        found = f"{len(runs)} runs. Give one of: {some(list(runs.values()), 10)}" if runs else ""
        raise UserError(f"{folder} holds {found or 'no stored run. Give a run or a score file'}.")
    present = {result.record.recipe.fold for result in results}
    whole = whole_seeds(results, [f for f in results[0].record.recipe.all_folds if f in present])
    if not whole:
        raise UserError(f"No seed in {folder} has run on each of its folds. Complete one.")
    return with_audit_leaks(whole)


def with_audit_leaks(results: list[Result]) -> list[Result]:
    """A run's jobs, with the caveats of the floor that an audit has stored beside the run."""
    recipe, found = results[0].record.recipe, []
    for folder in sorted(results[0].folder.absolute().parent.parent.glob("floor-*/*/")):
        with suppress(Damaged):
            floor = read_record(folder).recipe
            if (floor.role, floor.rules, floor.data_digest) == (
                "floor",
                recipe.rules,
                recipe.data_digest,
            ):
                found += floor.caveats
    return [
        replace(
            result, record=result.record.with_recipe(caveats=result.record.recipe.caveats + found)
        )
        for result in results
    ]


def whole_seeds(results: Sequence[Result], folds: Sequence[str]) -> list[Result]:
    """One run's jobs, fold by fold, of the seeds that have each of these folds."""
    jobs = {(result.record.recipe.fold, result.record.recipe.seed): result for result in results}
    seeds = sorted({seed for _, seed in jobs})
    whole = [seed for seed in seeds if all((fold, seed) in jobs for fold in folds)]
    kept = [jobs[fold, seed] for fold in folds for seed in whole]
    # Some folds may have run when a file was still readable, and that leaves the run incomplete.
    incomplete = next(filter(None, (result.record.recipe.incomplete for result in kept)), None)
    # Without a seed that failed or is lost, the mean could be better than the run's.
    if lost := sorted(_unfinished_seeds(kept, len(folds)) - set(whole)):
        gaps = [incomplete, f"it lacks jobs of the seeds {some(list(map(str, lost)))}"]
        incomplete = "; ".join(filter(None, gaps))
    caveats = []
    if partial := [str(seed) for seed in seeds if seed not in whole and seed not in lost]:
        caveats.append(f"SEEDS LEFT OUT: {some(partial)} ran on some folds only.")

    def marked(result: Result) -> Result:
        own = result.record.recipe.caveats
        record = result.record.with_recipe(incomplete=incomplete, caveats=own + caveats)
        return replace(result, record=record)

    return list(map(marked, kept))


def _unfinished_seeds(results: Sequence[Result], folds: int) -> set[int]:
    """The seeds that were asked for together with these jobs, and lack a job folder beside them."""
    asked = {(r.folder.parent, seed) for r in results for seed in r.record.recipe.all_seeds}
    return {seed for run, seed in asked if len(list(run.glob(f"*-seed{seed}-*/"))) < folds}
