"""`padbench run`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pad_bench.api import UserError
from pad_bench.cli.options import format_option

if TYPE_CHECKING:
    import pandas as pd

    from pad_bench.report.formats import Table


def _settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise UserError(f"--set {pair} has no value. Write it as in --set steps=100.")
        settings[name.strip()] = value.strip()
    return settings


def _seeds(_: click.Context, __: click.Parameter, text: str) -> list[int]:
    try:
        return [int(seed) for seed in text.replace(",", " ").split()]
    except ValueError:
        raise UserError(f"--seeds {text} is not a list of numbers, such as 0,1,2.") from None


def _one(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(values) > 1:
        raise UserError(f"A run takes one --{option.name}, not {' and '.join(values)}.")
    return values[0] if values else None


@click.command()
@click.option(
    "--detector",
    required=True,
    multiple=True,
    callback=_one,
    metavar="NAME",
    help="See `padbench list`.",
)
@click.option(
    "--protocol",
    required=True,
    multiple=True,
    callback=_one,
    metavar="NAME|FILE",
    help="A name from `padbench list`, or a TOML file.",
)
@click.option(
    "--data",
    multiple=True,
    callback=_one,
    metavar="[NAME=]PATH",
    help="A manifest or a dataset's folder.  [default: the simulated demo set]",
)
@click.option(
    "--preset", metavar="quick|paper", help="[default: paper for your data on a GPU, else quick]"
)
@click.option(
    "--set",
    "options",
    multiple=True,
    callback=_settings,
    metavar="KEY=VALUE",
    help="Change an option of the detector. Repeatable.",
)
@click.option(
    "--seeds",
    default="0",
    callback=_seeds,
    metavar="0,1,2",
    help="Train once per seed and average.  [default: 0]",
)
@click.option("--fold", "folds", multiple=True, metavar="NAME", help="Only this fold. Repeatable.")
@click.option("--device", default="auto", metavar="auto|cpu|cuda[:N]", show_default=True)
@click.option(
    "--out",
    type=Path,
    default="results",
    metavar="DIR",
    show_default=True,
    help="Where scores and records are stored.",
)
@click.option("--dry-run", is_flag=True, help="Check the folds and list the jobs; train nothing.")
@format_option
def run(dry_run: bool, format: str, **request: Any) -> None:
    """Train and score a detector on each fold of a protocol."""
    from pad_bench.registry import Registry
    from pad_bench.report.figures import figures
    from pad_bench.report.formats import Page, render
    from pad_bench.report.run_page import heading, run_page
    from pad_bench.runner.dry_run import job_rows
    from pad_bench.runner.launcher import execute
    from pad_bench.runner.plan import make_plan

    registry = Registry()
    plan = make_plan(registry, **request)
    if dry_run:
        rows = job_rows(plan)
        title = heading([job.recipe for job in plan.jobs])
        page: Page = [title, "Samples as bona fide / attack (species):", _jobs_table(rows)]
    else:
        results = execute(plan)
        rows = figures(results, list(registry.metrics))
        page = run_page(results, rows)
    click.echo(render(format, rows, page))


def _jobs_table(rows: "pd.DataFrame") -> "Table":
    from pad_bench.report.formats import Table

    sets = ["train", "dev", "test"]
    lines = [
        [job["fold"], job["status"], str(job["seed"])]
        + [
            f"{job[f'{s}_bona_fide']}/{job[f'{s}_attacks']} ({len(job[f'{s}_species'])})"
            for s in sets
        ]
        for job in rows.to_dict("records")
    ]
    return Table(["fold", "status", "seed", *sets], [lines], text_columns=2)
