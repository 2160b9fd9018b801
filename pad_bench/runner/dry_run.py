"""Describes a plan without running it."""

import pandas as pd

from pad_bench.report.formats import Report, Table
from pad_bench.report.notes import heading
from pad_bench.runner.plan import Plan
from pad_bench.splits.fold import species_of

SETS = ("train", "dev", "test")


def dry_run_report(plan: Plan) -> Report:
    """One row per job: whether it is done, its samples by class and its species."""
    rows, lines = [], []
    for job in plan.jobs:
        recipe, fold = job.recipe, job.fold
        names = ("detector", "preset", "dataset", "simulated", "fold", "seed")
        row = {name: getattr(recipe, name) for name in names}
        row |= {"protocol": recipe.protocol.name, "status": "done" if job.done else "to do"}
        lines.append([fold.name, row["status"], str(recipe.seed)])
        for name, samples in zip(SETS, (fold.train, fold.dev, fold.tested), strict=True):
            attacks = sum(sample.is_attack for sample in samples)
            row[f"{name}_bona_fide"] = len(samples) - attacks
            row[f"{name}_attacks"] = attacks
            row[f"{name}_species"] = species_of(samples)
            lines[-1].append(f"{len(samples) - attacks}/{attacks} ({len(species_of(samples))})")
        rows.append(row | {"result": str(job.folder)})
    title = heading([job.recipe for job in plan.jobs])
    table = Table(["fold", "status", "seed", *SETS], [lines], text_columns=2)
    return Report(pd.DataFrame(rows), [title, "Samples as bona fide / attack (species):", table])
