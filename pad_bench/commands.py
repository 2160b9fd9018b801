"""The commands as Python functions."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from pad_bench.api import UserError
from pad_bench.api.errors import unknown
from pad_bench.registry import Registry
from pad_bench.report.figures import figures
from pad_bench.runner.dry_run import job_rows
from pad_bench.runner.launcher import execute
from pad_bench.runner.plan import make_plan
from pad_bench.simulation.dataset import write_dataset
from pad_bench.simulation.photos import photo_portraits


def run(
    detector: str,
    protocol: str | Path,
    *,
    data: str | Path | None = None,
    preset: str | None = None,
    options: Mapping[str, object] | None = None,
    seeds: Sequence[int] = (0,),
    folds: Sequence[str] = (),
    device: str = "auto",
    out: str | Path = "results",
    dry_run: bool = False,
) -> pd.DataFrame:
    """`padbench run`: one row per figure, or with `dry_run` one per job."""
    registry = Registry()
    plan = make_plan(
        registry,
        detector=detector,
        protocol=protocol,
        data=data,
        preset=preset,
        options=options or {},
        seeds=seeds,
        folds=[folds] if isinstance(folds, str) else folds,
        device=device,
        out=Path(out).expanduser(),
    )
    return job_rows(plan) if dry_run else figures(execute(plan), list(registry.metrics))


def list_plugins(kind: str | None = None) -> pd.DataFrame:
    """`padbench list`: the registered detectors, protocols, datasets and metrics, or one kind."""
    catalogues = Registry().catalogues
    if kind is not None and kind not in catalogues:
        raise unknown("kind", kind, catalogues)
    rows = [
        (catalogue.kind, spec.name, spec.summary, plugin)
        for name, catalogue in catalogues.items()
        if kind in (None, name)
        for spec, plugin in catalogue.entries
    ]
    return pd.DataFrame(rows, columns=["kind", "name", "summary", "plugin"])


def simulate(
    faces: str | Path, out: str | Path, *, subjects: str = "auto", seed: int = 0
) -> pd.DataFrame:
    """`padbench data simulate`: write a simulated dataset, and return its manifest."""
    out = Path(out).expanduser()
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} exists and is not an empty folder. Give --out a new one.")
    return write_dataset(photo_portraits(Path(faces).expanduser(), subjects), out, seed)
