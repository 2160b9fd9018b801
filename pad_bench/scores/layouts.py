"""Recognises a score file's format: where its columns are, and what its labels and scores mean."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.scores import headerless
from pad_bench.tabular import vocabulary
from pad_bench.tabular.csv_reader import (
    CsvFile,
    CsvText,
    Header,
    NoHeader,
    Rows,
    column_name,
    find_header,
    read_rows,
)

ROLES = ("label", "score", "id", "attack", "subject", "subject2", "video")
"""The meanings that the user can give to a column with `--column ROLE=NAME`."""
SYNONYMS = vocabulary.synonyms(id="sample_id", video="video_id video_key")
BOB_COLUMN_BY_ROLE = {
    "label": "is_bonafide",
    "attack": "attack_type",
    "id": "test_label",
    "subject": "claimed_id",
}
OPPOSITE_LABELS = {"0": "1", "1": "0", "true": "false", "false": "true"}
PYEER_ARGUMENT = re.compile(r"genuine=(?P<genuine>.+),impostor=(?P<impostor>.+)")


@dataclass(frozen=True)
class ScoreFileOptions:
    """What the user has declared about a score file."""

    higher_means: str | None = None
    """The class that gets higher scores: `attack` or `bona-fide`. None leaves it to the format."""
    columns: Mapping[str, str | int] = field(default_factory=dict)
    """The column of each role, by name or by number from 1."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """The meaning of each of the file's own labels, as in `{"1": "attack"}`."""
    samples_are_known: bool = False
    """True if the file scores samples that padbench already knows, as for `padbench enter`.

    The file then needs no labels, and it may repeat an id because several folds can test a sample.
    """
    stored: bool = False
    """True if the file belongs to a stored job.

    The spellings of its names were settled before the data was split, so they are left as they are.
    """


STORED_JOB_OPTIONS = ScoreFileOptions("attack", columns={"label": "label"}, stored=True)
"""The options for reading the score files of a stored job."""


class RowSource(NamedTuple):
    """A file, and a function that reads its rows from the start on each call."""

    file: CsvFile
    read_rows: Callable[[], Rows]


@dataclass(frozen=True)
class Layout:
    """The format of a score file, with all that is needed to read its rows."""

    name: str
    """The name of the format, for reports."""
    sources: list[RowSource]
    """The files to read. pyeer's format has one for each class, and every other format has one."""
    columns: Mapping[str, int]
    """The position in a row of each role and of each named column, from 0."""
    is_attack: Mapping[str, bool]
    """The valid labels, each with whether it means an attack."""
    higher_means: str | None
    """The format's own polarity, or None if the user must declare it."""
    ids_repeat: bool = False
    """True if rows may share an id. bob gives the same `test_label` to many rows."""
    uses_semicolons: bool = False
    """True for a CSV file with `;` between its columns, which suggests decimal commas."""


def find_layout(source: str | CsvText, options: ScoreFileOptions) -> Layout:
    """Return the layout of a file, of in-memory text, or of `genuine=FILE,impostor=FILE`."""
    for role in options.columns:
        if role not in ROLES:
            raise unknown_name_error("--column role", role, ROLES)
    if isinstance(source, CsvText):
        return _single_file_layout(source, options)
    pyeer_files = PYEER_ARGUMENT.fullmatch(source)
    if pyeer_files and not Path(source).exists():
        genuine = _existing_file(pyeer_files["genuine"])
        impostor = _existing_file(pyeer_files["impostor"])
        return _pyeer_layout(genuine, impostor)
    return _single_file_layout(_existing_file(source), options)


def _existing_file(path: str) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        raise UserError(f"There is no score file {path!r}. Check the path.")
    return file


def _single_file_layout(file: CsvFile, options: ScoreFileOptions) -> Layout:
    """Try numbered columns, bob's CSV, any other CSV and bob's four columns, in that order."""
    column_by_role = {role: column_name(str(column)) for role, column in options.columns.items()}
    if column_by_role and all(column.isdecimal() for column in column_by_role.values()):
        positions = {role: int(number) - 1 for role, number in column_by_role.items()}
        return _numbered_layout(file, positions, options)

    may_be_bob = "label" not in column_by_role and "score" not in column_by_role
    if may_be_bob and (layout := _bob_csv_layout(file, column_by_role)):
        return layout

    label_column = column_by_role.get("label", "label")
    score_column = column_by_role.get("score", "score")
    try:
        header = find_header(file, [label_column, score_column], SYNONYMS)
    except NoHeader as error:
        needs_labels = not options.samples_are_known or "label" in column_by_role
        if needs_labels:
            return _bob_four_column_layout(file, error)
        header = find_header(file, [column_by_role.get("id", "id"), score_column], SYNONYMS)

    is_padbench_csv = label_column == "label" and score_column == "score" and not options.labels
    return Layout(
        name="padbench CSV" if is_padbench_csv else "CSV",
        sources=[RowSource(file, partial(read_rows, file, header))],
        columns=_column_positions(file, header, column_by_role),
        is_attack=_valid_labels(options),
        higher_means="attack" if is_padbench_csv else None,
        uses_semicolons=header.separator == ";",
    )


def _numbered_layout(file: CsvFile, positions: dict[str, int], options: ScoreFileOptions) -> Layout:
    """Return the layout of a file without a header, whose columns the user has numbered."""
    if "label" not in positions or "score" not in positions or min(positions.values()) < 0:
        raise UserError("Number both label and score, from 1: --column label=1 --column score=2.")
    read = partial(
        headerless.read_headerless_rows,
        file,
        min_columns=max(positions.values()) + 1,
        score_position=positions["score"],
    )
    return Layout(
        name="numbered columns",
        sources=[RowSource(file, read)],
        columns=positions,
        is_attack=_valid_labels(options),
        higher_means=None,
    )


def _bob_csv_layout(file: CsvFile, column_by_role: dict[str, str]) -> Layout | None:
    """Return the layout of bob's PAD CSV, or None if the file lacks its header."""
    try:
        header = find_header(file, ["is_bonafide", "attack_type", "score"], {})
    except NoHeader:
        return None
    defaults = {role: name for role, name in BOB_COLUMN_BY_ROLE.items() if name in header.names}
    positions = _column_positions(file, header, defaults | column_by_role)
    if "video_key" in header.names:
        positions.setdefault("video", positions["video_key"])
    return Layout(
        name="bob PAD CSV",
        sources=[RowSource(file, partial(read_rows, file, header))],
        columns=positions,
        is_attack={
            cell: not is_bona_fide for cell, is_bona_fide in vocabulary.FLAGS.items() if cell
        },
        # With a `label` column too, it could be a padbench CSV, which has the opposite polarity.
        higher_means=None if "label" in header.names else "bona-fide",
        ids_repeat=True,
        uses_semicolons=header.separator == ";",
    )


def _bob_four_column_layout(file: CsvFile, no_header: NoHeader) -> Layout:
    """Return the layout of bob's four-column format, or refuse the file: no format is left to try.

    `no_header` says why the file is not a CSV file, and starts the error message.
    """
    if not headerless.is_bob_four_columns(file):
        raise UserError(
            f"{no_header} Name other columns with --column label=NAME --column score=NAME, or by "
            "number if there is no header. Give pyeer's lists as genuine=FILE,impostor=FILE."
        )
    return Layout(
        name="bob 4-column",
        sources=[RowSource(file, partial(headerless.read_bob_four_columns, file))],
        columns=headerless.BOB_ROW_COLUMNS,
        is_attack=vocabulary.IS_ATTACK,
        higher_means="bona-fide",
        ids_repeat=True,
    )


def _pyeer_layout(genuine: Path, impostor: Path) -> Layout:
    """Return the layout of pyeer's format, which has one list of scores for each class."""
    return Layout(
        name="pyeer lists",
        sources=[
            RowSource(genuine, partial(headerless.read_pyeer_list, genuine, "bonafide")),
            RowSource(impostor, partial(headerless.read_pyeer_list, impostor, "attack")),
        ],
        columns=headerless.PYEER_ROW_COLUMNS,
        is_attack=vocabulary.IS_ATTACK,
        higher_means="bona-fide",
    )


def _column_positions(
    file: CsvFile, header: Header, column_by_role: Mapping[str, str]
) -> dict[str, int]:
    """Return the position of each column by its own name, its standard name and its role."""
    positions: dict[str, int] = {}
    for names in (header.original_names, header.names):
        positions |= {name: position for position, name in enumerate(names) if name}
    for column in column_by_role.values():
        if column not in positions:
            valid = [name for name in header.original_names if name]
            raise UserError(f"{file}: {unknown_name_error('column', column, valid)}")
    return positions | {role: positions[column] for role, column in column_by_role.items()}


def _valid_labels(options: ScoreFileOptions) -> dict[str, bool]:
    """Return the standard labels and the user's own, each with whether it means an attack.

    If the user declares only one of `0` and `1`, or of `true` and `false`, the other label means
    the other class.
    """
    is_attack = {}
    for label, meaning in options.labels.items():
        standard_label = vocabulary.as_keyword(meaning)
        if standard_label not in vocabulary.IS_ATTACK:
            raise unknown_name_error("meaning of a label", meaning, ["bonafide", "attack"])
        is_attack[vocabulary.as_keyword(str(label))] = vocabulary.IS_ATTACK[standard_label]
    if len(is_attack) == 1:
        (only_label,) = is_attack
        if only_label in OPPOSITE_LABELS:
            is_attack[OPPOSITE_LABELS[only_label]] = not is_attack[only_label]
    return vocabulary.IS_ATTACK | is_attack
