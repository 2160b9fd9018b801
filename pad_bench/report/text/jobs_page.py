"""Describes plans without running them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd
from rich.filesize import decimal

from pad_bench.cache.folders import free_bytes
from pad_bench.execution.preparing import samples_to_crop
from pad_bench.planning.benchmark import Job
from pad_bench.planning.plan import Plan
from pad_bench.preprocessing.crop_cache import CropCache
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.report.formats import Page, Report, Table
from pad_bench.report.text.notes import heading
from pad_bench.splits.fold import species_of

SETS = ("train", "dev", "test")


def dry_run_report(plans: Sequence[Plan]) -> Report:
    """One row per job: whether it is done, its samples by class and its species."""
    rows: list[dict[str, Any]] = []
    page: Page = []
    disk: dict[object, int] = defaultdict(int)
    for plan in plans:
        benchmark, crop = plan.benchmark, plan.options.crop()
        samples = samples_to_crop(plan, [job for job in plan.jobs if not job.done])
        crops = CropCache(Preprocessing(crop, benchmark.protocol.frames), benchmark.digests)
        needed = crops.bytes_to_prepare(samples)
        shared = benchmark.data_digest, crop, benchmark.protocol.frames
        disk[shared] = max(disk[shared], needed)
        own = [_row(job) | {"crop_bytes": needed} for job in plan.jobs]
        table = Table(["fold", "status", "seed", *SETS], [list(map(_line, own))], text_columns=2)
        recipes = [job.recipe for job in plan.jobs]
        leaks = dict.fromkeys(text for recipe in recipes for text in recipe.known_leaks)
        page += [heading(recipes, [*benchmark.caveats, *leaks]), table]
        rows += own
    todo = sum(row["status"] == "to do" for row in rows)
    page.append(
        f"Samples are bona fide / attack (species). {todo} of {len(rows)} jobs are to do. Their "
        f"crops need about {decimal(sum(disk.values()))} more of the cache, which has "
        f"{decimal(free_bytes())} free; features and models come on top."
    )
    return Report(pd.DataFrame(rows), page)


def _row(job: Job) -> dict[str, Any]:
    recipe, fold = job.recipe, job.fold
    names = ("detector", "preset", "dataset", "simulated", "fold", "seed")
    row = {name: getattr(recipe, name) for name in names}
    row |= {"protocol": recipe.protocol.name, "status": "done" if job.done else "to do"}
    row["caveat"] = " ".join(recipe.caveats + recipe.known_leaks) or None
    for name, samples in fold.sets.items():
        attacks = sum(sample.is_attack for sample in samples)
        row[f"{name}_bona_fide"] = len(samples) - attacks
        row[f"{name}_attacks"] = attacks
        row[f"{name}_species"] = species_of(samples)
    return row | {"result": str(job.folder)}


def _line(row: dict[str, Any]) -> list[str]:
    sizes = (
        f"{row[n + '_bona_fide']}/{row[n + '_attacks']} ({len(row[n + '_species'])})" for n in SETS
    )
    return [row["fold"], row["status"], str(row["seed"]), *sizes]
