"""Reads a key: a second file that gives the labels of scored samples, or more columns for them.

A key is read as a `ScoreFile` without scores, so it follows the same rules as any score file.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pad_bench.api import UserError
from pad_bench.datasets.attributes import VIDEO_COLUMNS
from pad_bench.scores.guessing import CellTests
from pad_bench.scores.id_columns import ID_COLUMNS, PATH_NAMES, with_id_columns
from pad_bench.scores.layouts import (
    ROLES,
    SYNONYMS,
    Layout,
    ScoreFileOptions,
    existing_file,
    open_first_table,
    open_guessed_table,
    table_layout,
)
from pad_bench.scores.reading import ScoreFile, read_layout
from pad_bench.tabular.columns import ChosenColumns, chosen_columns
from pad_bench.tabular.csv_reader import CsvFile, NoHeader, find_header, find_spaced_header
from pad_bench.tabular.labels import LabelMeanings

KEY_ROLES = tuple(role for role in ROLES if role != "score")
TRUTH_ROLES = ("label", "attack", "subject", "subject2")
"""The roles that say what a sample really shows. With a key, they are expected in the key."""
SPLIT_NAMES = ("split", "partition", "subset", "set")
"""The names of a key's column of train, dev and test, in order of preference."""
MISSING_CHOICES = ("refuse", "no-response")
"""The values of `--missing`."""


@dataclass(frozen=True)
class KeyOptions:
    """The keys that the user has given, if any, and how to read them."""

    test: str | CsvFile | None = None
    """The file of `--key`."""
    dev: str | CsvFile | None = None
    """The file of `--dev-key`."""
    columns: Mapping[str, str | int] = field(default_factory=dict)
    """The choices of `--key-column`."""
    missing_is_non_response: bool = False
    """True if a sample that the key lists and the scores lack is a non-response, not an error."""


def divide_columns(
    scores: str | CsvFile, key: str | CsvFile, columns: Mapping[str, str | int], keys: KeyOptions
) -> tuple[ChosenColumns, ChosenColumns]:
    """Return the choices of `--column` that are for the score file, and those for the key.

    A name is for each file that has such a column. A number, or a name that neither has, is for the
    key if its role is one of `TRUTH_ROLES`. `--key-column` overrides all this for the key.
    """
    for_scores: dict[str, str | int] = {}
    for_key = dict(chosen_columns(keys.columns, KEY_ROLES))
    for role, column in chosen_columns(columns, ROLES).items():
        if role == "score" or role in for_key:
            for_scores[role] = column
            continue
        in_scores = _has_column(scores, column)
        in_key = _has_column(key, column)
        if not in_scores and not in_key:
            in_key = role in TRUTH_ROLES
            in_scores = not in_key
        if in_scores:
            for_scores[role] = column
        if in_key:
            for_key[role] = column
    return for_scores, for_key


def _has_column(source: str | CsvFile, column: str | int) -> bool:
    if isinstance(column, int):
        return False
    with suppress(UserError):  # reading the file will report what is wrong with it
        file = existing_file(source, "file")
        return bool(
            find_spaced_header(file, [column], SYNONYMS) or find_header(file, [column], SYNONYMS)
        )
    return False


def find_key_layout(
    source: str | CsvFile,
    options: ScoreFileOptions,
    text_columns: Collection[str],
    *,
    needs_labels: bool,
) -> Layout:
    """Return the layout of a key. `options` has its columns and the meanings of its labels."""
    file = existing_file(source, "key")
    chosen = chosen_columns(options.columns, KEY_ROLES)
    tests = CellTests(LabelMeanings(options.labels), options.failure_codes)
    # The header of a key without labels is known by any column that padbench has a use for.
    other_names = (
        [] if needs_labels or "label" in chosen else [*text_columns, *KEY_ROLES, *PATH_NAMES]
    )
    choices: list[tuple[str, ...]] = [("label",), *((name,) for name in other_names), ("label",)]
    try:
        table = open_first_table(file, choices, chosen, tests)
    except NoHeader:
        guessed = open_guessed_table(file, ("label",), chosen, tests)
        if guessed is None:
            raise _no_columns_error(file, chosen, needs_labels=needs_labels) from None
        table = guessed

    table = with_id_columns(table, [*ROLES, *SPLIT_NAMES, *text_columns], chosen)
    layout = table_layout(table, tests.labels)
    columns = {name: position for name, position in layout.columns.items() if name != "score"}
    split_name = next((name for name in SPLIT_NAMES if name in columns), None)
    if split_name:
        columns["split"] = columns[split_name]
    if "path" in columns and "video" not in columns:  # a manifest has further names for its videos
        video_names = [name for name in VIDEO_COLUMNS if name in columns and name not in PATH_NAMES]
        if video_names:
            columns["video"] = columns[video_names[0]]
    return replace(layout, columns=columns, chosen_roles=tuple(chosen))


def _no_columns_error(file: CsvFile, chosen: ChosenColumns, *, needs_labels: bool) -> UserError:
    if not needs_labels and "label" not in chosen:
        return UserError(f"The key {file} needs a header line, such as 'id,device'. Add one.")
    return UserError(
        f"The key {file} has no {chosen.get('label', 'label')!r} column, and no other clearly "
        "holds the labels. Name the columns with --key-column label=NAME --key-column id=NAME, or "
        "by number if there is no header. If its first line is a row, check that row's label."
    )


def read_key(source: str | CsvFile, layout: Layout, text_columns: Collection[str]) -> ScoreFile:
    """Read the rows of a key. Keep the text of its ids and splits, and of the `text_columns`."""
    texts = [*text_columns, *ID_COLUMNS, "attack", "subject", "split"]
    return read_layout(str(source), layout, ScoreFileOptions(has_key=True), texts)
