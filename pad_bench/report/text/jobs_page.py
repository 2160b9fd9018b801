"""Lists planned jobs with their samples and disk space, for `run --dry-run` and `run --shard`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd
from rich.filesize import decimal

from pad_bench.api.samples import live_photos_of
from pad_bench.cache.folders import free_bytes
from pad_bench.execution.preparing import samples_to_crop
from pad_bench.garbage import collection_paused
from pad_bench.planning.job import Job
from pad_bench.planning.plan import RunPlan
from pad_bench.preprocessing.crop_cache import CropCache
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.report.formats import Report
from pad_bench.report.page import Page, Table, hint
from pad_bench.report.text.notes import run_heading
from pad_bench.splits.fold import species_of

SETS = ("train", "dev", "test")
CAPTION = "Jobs, with their samples as bona fide / attack (species)"


@collection_paused()
def jobs_report(plans: Sequence[RunPlan]) -> Report:
    """Return one row for each job: whether it is done, and its samples by class and species."""
    rows: list[dict[str, Any]] = []
    page: Page = []
    bytes_needed: dict[object, int] = defaultdict(int)  # plans with equal crops share them
    for plan in plans:
        benchmark = plan.benchmark
        samples = samples_to_crop(plan, [job for job in plan.jobs if not job.done])
        crop_bytes = 0
        for crop in {setting.options.crop() for setting in plan.settings}:
            preprocessing = Preprocessing(crop, benchmark.protocol.frames)
            needed = CropCache(preprocessing, benchmark.digests).bytes_to_prepare(samples)
            if plan.detector.spec.takes_pairs:
                live_cache = CropCache(preprocessing.for_live_photos, benchmark.digests)
                needed += live_cache.bytes_to_prepare(live_photos_of(samples))
            crops_key = benchmark.data_digest, preprocessing
            bytes_needed[crops_key] = max(bytes_needed[crops_key], needed)
            crop_bytes += needed

        plan_rows = [_row(job) | {"crop_bytes": crop_bytes} for job in plan.jobs]
        recipes = [job.recipe for job in plan.jobs]
        leaks = dict.fromkeys(text for recipe in recipes for text in recipe.known_leaks)
        page.append(run_heading(recipes, [*benchmark.caveats, *leaks]))
        lines = [_cells(row) for row in plan_rows]
        page.append(Table(["fold", "status", "seed", *SETS], [lines], 2, CAPTION))
        if recipes[0].tuned:
            page.append(f"Each job tries {recipes[0].settings_tried} settings, one after another.")
        rows += plan_rows

    to_do = sum(row["status"] == "to do" for row in rows)
    summary = (
        f"Samples are bona fide / attack (species). {to_do} of {len(rows)} jobs are to do. Their "
        f"crops need about {decimal(sum(bytes_needed.values()))} more of the cache, which has "
        f"{decimal(free_bytes())} free; features and models need further space."
    )
    return Report(pd.DataFrame(rows), [*page, hint(summary)])


def _row(job: Job) -> dict[str, Any]:
    recipe = job.recipe
    row: dict[str, Any] = {
        "detector": recipe.detector,
        "preset": recipe.preset,
        "dataset": recipe.dataset,
        "simulated": recipe.simulated,
        "fold": recipe.fold,
        "seed": recipe.seed,
        "protocol": recipe.protocol.name,
        "status": "done" if job.done else "to do",
        "caveat": " ".join(recipe.caveats + recipe.known_leaks) or None,
    }
    for name, samples in job.fold.sets.items():
        attacks = sum(sample.is_attack for sample in samples)
        row[f"{name}_bona_fide"] = len(samples) - attacks
        row[f"{name}_attacks"] = attacks
        row[f"{name}_species"] = species_of(samples)
    return row | {"result": str(job.folder)}


def _cells(row: dict[str, Any]) -> list[str]:
    cells = [row["fold"], row["status"], str(row["seed"])]
    for name in SETS:
        bona_fide, attacks = row[f"{name}_bona_fide"], row[f"{name}_attacks"]
        cells.append(f"{bona_fide}/{attacks} ({len(row[f'{name}_species'])})")
    return cells
