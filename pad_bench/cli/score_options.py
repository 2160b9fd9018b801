"""The click options that say how to read a score file and its key."""

import click

from pad_bench.cli.options import combine_options, pairs_option, single_option

no_response_option = click.option(
    "--no-response",
    multiple=True,
    metavar="VALUE",
    help="A failure code that stands in place of a score, such as -1 or FAIL. Repeatable.",
)
key_options = combine_options(
    single_option(
        "--key",
        metavar="LABELS",
        help="A second file with the labels, or with more columns. It is joined by id, or by "
        "position if neither file has ids.",
    ),
    pairs_option(
        "--key-column",
        "key_columns",
        metavar="ROLE=NAME",
        help="As --column, but for the key only. Repeatable.",
    ),
    single_option(
        "--missing",
        metavar="refuse|no-response",
        help="What to do with samples that the key lists and the scores lack.  [default: refuse]",
    ),
)
dev_key_option = single_option(
    "--dev-key", metavar="LABELS", help="The key of the dev scores.  [default: --key]"
)
