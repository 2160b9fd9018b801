"""Converts the arguments that say how to read a score file and its key."""

from pad_bench.api import UserError, unknown_name_error
from pad_bench.commands.arguments import (
    Columns,
    FileOrFrame,
    Labels,
    TextsOrNumbers,
    as_file,
    as_list,
)
from pad_bench.datasets.declarations import Declarations
from pad_bench.scores.key_files import MISSING_CHOICES, KeyOptions
from pad_bench.scores.layouts import ScoreFileOptions
from pad_bench.scores.numbers import FailureCodes


def file_options(
    higher_means: str | None,
    columns: Columns,
    labels: Labels,
    no_response: TextsOrNumbers,
    *,
    samples_are_known: bool = False,
) -> ScoreFileOptions:
    declared = Declarations.of(labels, columns)
    return ScoreFileOptions(
        higher_means,
        columns=declared.columns,
        labels=declared.labels,
        samples_are_known=samples_are_known,
        failure_codes=FailureCodes.of(as_list(no_response)),
    )


def key_options(
    key: FileOrFrame | None,
    key_columns: Columns,
    missing: str | None,
    dev_key: FileOrFrame | None = None,
) -> KeyOptions:
    if missing is not None and missing not in MISSING_CHOICES:
        raise unknown_name_error("--missing value", missing, MISSING_CHOICES)
    if key is None and dev_key is None and (key_columns or missing):
        raise UserError("--key-column and --missing are about a key. Give one with --key.")
    return KeyOptions(
        test=None if key is None else as_file(key, "key DataFrame"),
        dev=None if dev_key is None else as_file(dev_key, "dev key DataFrame"),
        columns={role: str(column) for role, column in (key_columns or {}).items()},
        missing_is_non_response=missing == "no-response",
    )
