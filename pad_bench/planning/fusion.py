"""Checks that some stored runs can be fused, and pairs their jobs by fold and seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.api.specs import Learning
from pad_bench.console import abbreviate, note
from pad_bench.evaluation import calibration
from pad_bench.evaluation.related_runs import RelatedRuns
from pad_bench.results.fusion import Part
from pad_bench.results.record import FORMAT, Recipe
from pad_bench.results.runs import StoredRun
from pad_bench.results.store import StoredJob, job_folder, job_key
from pad_bench.storage import digest

MAX_PARTS = 100
FUSION = "fusion"
"""What a fused run has in place of a detector's name."""


@dataclass(frozen=True)
class FusedJob:
    """One fold and one seed of a fused run."""

    recipe: Recipe
    parts: list[StoredJob]
    """One job of each part, in the order of the recipe's `parts`."""
    folder: Path


def plan_fusion(runs: Sequence[StoredRun], name: str, out: Path) -> list[FusedJob]:
    """Return a job for each fold and seed that the runs have in common."""
    for run in runs:
        _check_part(run)
    _check_parts_agree(runs)
    # In a fixed order, so that the order of the arguments changes neither the key nor a score.
    runs = sorted(runs, key=lambda run: (run.recipe.description, run.recipe.run_key))
    folds, seeds = _common_folds(runs), _common_seeds(runs)
    jobs_by_run = [{(job.recipe.fold, job.recipe.seed): job for job in run.jobs} for run in runs]
    parts_by_job = {
        (fold, seed): [
            jobs.get((fold, seed)) or jobs[fold, run.recipe.seed]  # one seed serves all
            for run, jobs in zip(runs, jobs_by_run, strict=True)
        ]
        for fold in folds
        for seed in seeds
    }
    # A part may be deleted and trained again under the same key, so its scores count too.
    contents = [
        [[part.recipe.key, part.record.checksums, part.recipe.incomplete] for part in parts]
        for parts in parts_by_job.values()
    ]
    run_key = digest([FORMAT, FUSION, calibration.VERSION, contents])

    shared = {
        "run_key": run_key,
        "name": name,
        "all_seeds": seeds if len(folds) == len(runs[0].recipe.all_folds) else [],
    }
    seed_caveats = _seed_caveats(runs, seeds)
    variants = [RelatedRuns([run]).count_variants(run.recipe) for run in runs]
    jobs = []
    for (fold, seed), parts in parts_by_job.items():
        recipe = _recipe([part.recipe for part in parts], variants, seed_caveats)
        recipe = recipe.model_copy(
            update={**shared, "seed": seed, "key": job_key(run_key, fold, seed)}
        )
        jobs.append(FusedJob(recipe, parts, job_folder(out, recipe)))
    return jobs


def check_part_count(count: int) -> None:
    if not 2 <= count <= MAX_PARTS:
        raise UserError(f"A fusion takes 2 to {MAX_PARTS} runs, not {count}.")


def _check_part(run: StoredRun) -> None:
    recipe = run.recipe
    if recipe.role == "floor":
        raise UserError("The floor is a shortcut and no detector, so it cannot be fused.")
    if run.jobs[0].record.format < FORMAT:
        raise UserError(
            f"An earlier padbench ran {recipe.label!r}, under other rules. Run it again to fuse it."
        )
    if recipe.protocol.threshold == "own":
        raise UserError(
            f"{recipe.label!r} ran at its own threshold, so it has no dev scores to calibrate it "
            "on. Run it without --threshold, on data that has a dev set."
        )


def _check_parts_agree(runs: Sequence[StoredRun]) -> None:
    recipes = [run.recipe for run in runs]
    first = recipes[0]
    for position, other in enumerate(recipes[1:], start=1):
        both = f"{first.label!r} and {other.label!r}"
        if other.run_key in [earlier.run_key for earlier in recipes[:position]]:
            raise UserError(f"The run {other.label!r} is given twice. Give each part once.")
        if other.rules_digest != first.rules_digest:
            protocols = f"the protocols {first.protocol.name} and {other.protocol.name}"
            if other.protocol.name == first.protocol.name:
                protocols = f"different versions of the protocol {first.protocol.name}"
            raise UserError(f"{both} ran under {protocols}. Run both under the same one.")
        if (other.dataset, other.data_digest) != (first.dataset, first.data_digest):
            data = f"the datasets {first.dataset} and {other.dataset}"
            if other.dataset == first.dataset:
                data = f"different versions of {first.dataset}"
            raise UserError(f"{both} ran on {data}. Run both on the same data.")

    cropped = [recipe for recipe in recipes if recipe.uses_crops]
    for recipe in cropped:
        if recipe.crop_version < max(other.crop_version for other in cropped):
            raise UserError(
                f"An earlier padbench found and cropped the faces of {recipe.label!r}, but not "
                "those of the other parts. Run it again."
            )


def _common_folds(runs: Sequence[StoredRun]) -> list[str]:
    all_folds = runs[0].recipe.all_folds
    common = all_folds
    for run in runs:
        present = {job.recipe.fold for job in run.jobs}
        common = [fold for fold in common if fold in present]
        if missing := [fold for fold in all_folds if fold not in present]:
            note(
                f"{run.recipe.label} lacks the folds {abbreviate(missing)}, so the fusion does too."
            )
    if not common:
        raise UserError("The runs have no fold in common. Run each of them on the same folds.")
    return common


def _seeds(run: StoredRun) -> set[int]:
    return {job.recipe.seed for job in run.jobs}


def _common_seeds(runs: Sequence[StoredRun]) -> list[int]:
    """Return the seeds of the fused run. A part with a single seed goes with any of them."""
    several = [seeds for seeds in map(_seeds, runs) if len(seeds) > 1]
    if not several:
        return [max(run.recipe.seed for run in runs)]  # as entered scores always have the seed 0
    common = set.intersection(*several)
    if not common:
        raise UserError("The runs have no seed in common. Run each with the same --seeds.")
    return sorted(common)


def _seed_caveats(runs: Sequence[StoredRun], seeds: Sequence[int]) -> list[str]:
    unused = {seed for run in runs if len(_seeds(run)) > 1 for seed in _seeds(run) - {*seeds}}
    if not unused:
        return []
    return [f"SEEDS LEFT OUT: only some parts have {abbreviate([*map(str, sorted(unused))])}."]


def _recipe(
    parts: Sequence[Recipe], variants: Sequence[int], extra_caveats: Sequence[str]
) -> Recipe:
    """Return what a fused job takes over from its parts' jobs. Its keys and seed are yet to set."""
    caveats = []
    for part in parts:
        for caveat in part.caveats:
            is_shared = all(caveat in other.caveats for other in parts)
            caveats.append(caveat if is_shared else f"{caveat} This is so for {part.label}.")
    gaps = dict.fromkeys(part.incomplete for part in parts if part.incomplete)
    cropped = [part for part in parts if part.uses_crops] or parts
    # A frozen model may have been trained on attacks, so no mixture of kinds is one-class.
    kinds = {part.learning for part in parts}
    learning: Learning = parts[0].learning if len(kinds) == 1 else "supervised"
    changes: dict[str, object] = {
        "detector": FUSION,
        "role": "fused",
        "preset": "fused",
        "learning": learning,
        "declared_learning": None,
        "source_digest": "",
        "changed_options": [],
        "options": {},
        "tuned": {},
        "files": {},
        "parts": [
            Part(
                label=part.label,
                description=part.description,
                run_key=part.run_key,
                uses_crops=part.uses_crops,
                seed=part.seed,
                settings_tried=part.settings_tried,
                variants=count,
                parts=part.parts,
            )
            for part, count in zip(parts, variants, strict=True)
        ],
        "takes_pairs": any(part.takes_pairs for part in parts),
        "crop_version": cropped[0].crop_version,
        "simulated": any(part.simulated for part in parts),
        "incomplete": "; ".join(gaps) or None,
        "caveats": list(dict.fromkeys([*caveats, *extra_caveats])),
        "known_leaks": list(dict.fromkeys(leak for part in parts for leak in part.known_leaks)),
    }
    return parts[0].model_copy(update=changes)
