"""Describes a plan without running it."""

import pandas as pd

from pad_bench.runner.plan import Plan
from pad_bench.splits.folds import species_of


def job_rows(plan: Plan) -> pd.DataFrame:
    """One row per job: whether it is done, its samples by class and its species."""
    rows = []
    for job in plan.jobs:
        recipe, fold = job.recipe, job.fold
        names = ("detector", "preset", "dataset", "simulated", "fold", "seed")
        row = {name: getattr(recipe, name) for name in names}
        row |= {"protocol": recipe.protocol.name, "status": "done" if job.done else "to do"}
        for name, samples in {"train": fold.train, "dev": fold.dev, "test": fold.tested}.items():
            attacks = sum(sample.is_attack for sample in samples)
            row[f"{name}_bona_fide"] = len(samples) - attacks
            row[f"{name}_attacks"] = attacks
            row[f"{name}_species"] = species_of(samples)
        rows.append(row | {"result": str(job.folder)})
    return pd.DataFrame(rows)
