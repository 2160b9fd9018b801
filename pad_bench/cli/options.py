"""The click options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from pad_bench.api import UserError

Decorator = Callable[[Callable[..., Any]], Any]


def parse_pairs(
    _: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    """Turn the values of a repeated KEY=VALUE option into a dict."""
    found = {}
    for pair in values:
        name, equals, value = pair.partition("=")
        if not equals:
            raise UserError(f"{option.opts[0]} {pair} has no value. Write {option.metavar}.")
        found[name.strip()] = value.strip()
    return found


def refuse_repeats(
    _: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> str | None:
    """Refuse a repeat, where click would keep the last value and drop the others."""
    if len(values) > 1:
        raise UserError(f"This command takes one {option.opts[0]}, not {' and '.join(values)}.")
    return values[0] if values else None


def single_option(*names: str, **settings: Any) -> Decorator:
    """Declare an option that is an error to give twice."""
    return click.option(*names, multiple=True, callback=refuse_repeats, **settings)


def pairs_option(*names: str, **settings: Any) -> Decorator:
    """Declare a repeatable KEY=VALUE option, whose values become one dict."""
    return click.option(*names, multiple=True, callback=parse_pairs, **settings)


def combine_options(*options: Decorator) -> Decorator:
    """Turn several option decorators into one."""

    def decorate(command: Callable[..., Any]) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


POLARITY = click.Choice(["attack", "bona-fide"], case_sensitive=False)

# These are the FORMATS of `report/formats.py`, which is too slow to import for `--help`.
format_option = click.option(
    "--format",
    type=click.Choice(["table", "markdown", "latex", "csv", "json"], case_sensitive=False),
    default="table",
    show_default=True,
    help="csv and json are tidy rows, with rates as fractions.",
)
plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    metavar="FILE.py",
    help="Also load the plugin in this file. Repeatable.",
)
set_option = pairs_option(
    "--set",
    "options",
    metavar="KEY=VALUE",
    help="Change an option of the detector. Repeatable.",
)
data_option = click.option(
    "--data",
    multiple=True,
    metavar="NAME|[NAME=]PATH",
    help="A registered name, a manifest or a dataset's folder. Repeatable.  [default: the "
    "protocol's registered datasets, else the simulated demo set]",
)
data_label_option = pairs_option(
    "--label",
    "labels",
    metavar="LABEL=MEANING",
    help="What a manifest's label or a class folder's name means, as in 1=bonafide. Repeatable.",
)
manifest_options = combine_options(
    data_label_option,
    pairs_option(
        "--column",
        "columns",
        metavar="ROLE=NAME",
        help="Which of a manifest's columns is the path, label, attack, subject, split and so on. "
        "Without a header, give numbers from 1. Repeatable.",
    ),
)
out_option = click.option(
    "--out", default="results", metavar="DIR", show_default=True, help="Where scores are stored."
)
device_option = click.option(
    "--device", default="auto", metavar="auto|cpu|mps|cuda[:N]", show_default=True
)
images_option = click.option(
    "--images",
    default="auto",
    metavar="auto|frames|photos",
    show_default=True,
    help="Whether the images in one folder are the frames of one video, or separate photos.",
)
polarity_option = single_option(
    "--higher-means", type=POLARITY, help="[default: the file format's own, if it has one]"
)
column_options = combine_options(
    pairs_option(
        "--column",
        "columns",
        metavar="ROLE=NAME",
        help="Which column is the label, score, id, attack, subject, subject2 or video. Without "
        "a header, give numbers from 1. Repeatable.",
    ),
    pairs_option(
        "--label",
        "labels",
        metavar="LABEL=MEANING",
        help="What a label means, as in 1=attack or 1=bonafide. Repeatable.",
    ),
)
reading_options = combine_options(
    column_options,
    single_option("--level", metavar="video|frame", help="[default: video, given a video column]"),
)
estimate_options = combine_options(
    click.option(
        "--by",
        multiple=True,
        metavar="COLUMN",
        help="Also report each value of this column. Repeatable.",
    ),
    click.option(
        "--resamples", default=1000, show_default=True, help="Bootstrap resamples; 0 for none."
    ),
    click.option("--seed", default=0, show_default=True, help="The bootstrap's seed."),
    plugin_option,
    format_option,
)
