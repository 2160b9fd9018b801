"""Recognises a score file's format: where its columns are, and what its labels and scores mean."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import UserError
from pad_bench.scores import peer_formats
from pad_bench.scores.guessing import CellTests, guess_columns
from pad_bench.scores.id_columns import with_id_columns
from pad_bench.scores.numbers import FailureCodes
from pad_bench.tabular import vocabulary
from pad_bench.tabular.blocks import Block, blocks_of
from pad_bench.tabular.columns import ChosenColumns, Table, chosen_columns, open_table
from pad_bench.tabular.csv_reader import SPACES, CsvFile, CsvText, NoHeader, Rows, find_header
from pad_bench.tabular.labels import LabelMeanings, may_head_labels

ROLES = ("label", "score", "id", "attack", "subject", "subject2", "video")
"""The meanings that the user can give to a column with `--column ROLE=NAME`."""
SYNONYMS = vocabulary.synonyms(id="sample_id", video="video_id video_key")
BOB_HEADER = ("is_bonafide", "attack_type", "score")
BOB_COLUMN_BY_ROLE = {
    "label": "is_bonafide",
    "attack": "attack_type",
    "id": "test_label",
    "subject": "claimed_id",
}
BOB_LABELS = {
    cell: "bonafide" if is_bona_fide else "attack"
    for cell, is_bona_fide in vocabulary.FLAGS.items()
    if cell
}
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
    failure_codes: FailureCodes = field(default_factory=FailureCodes)
    """The values that the file has in place of a score where the system gave no response."""
    has_key: bool = False
    """True if the file is a key or will be joined with one, so that it may lack labels."""


STORED_JOB_OPTIONS = ScoreFileOptions("attack", columns={"label": "label"}, stored=True)
"""The options for reading the score files of a stored job."""


class RowSource(NamedTuple):
    """A file, and a function that reads its rows from the start on each call."""

    file: CsvFile
    read_rows: Callable[[], Rows]
    read_blocks: Callable[[], Iterator[Block]] | None = None
    """A faster way to the same rows, if there is one."""

    def blocks(self) -> Iterator[Block]:
        return self.read_blocks() if self.read_blocks else blocks_of(self.read_rows())


@dataclass(frozen=True)
class Layout:
    """The format of a score file or a key, with all that is needed to read its rows."""

    name: str
    """The name of the format, for reports."""
    sources: list[RowSource]
    """The files to read. pyeer's format has one for each class, and every other format has one."""
    columns: Mapping[str, int]
    """The position in a row of each role and of each named column, from 0."""
    labels: LabelMeanings
    higher_means: str | None
    """The format's own polarity, or None if the user must declare it."""
    ids_repeat: bool = False
    """True if rows may share an id. bob gives the same `test_label` to many rows."""
    uses_semicolons: bool = False
    """True for a CSV file with `;` between its columns, which suggests decimal commas."""
    headings: Sequence[str] = ()
    """What the file calls each column: its name, or else its number. Empty if it is no table."""
    chosen_roles: Collection[str] = ()
    """The roles whose columns the user has chosen."""

    def heading(self, column: str) -> str:
        """Return what the file calls the column with this role or name."""
        return self.headings[self.columns[column]] if self.headings else column


def find_layout(
    source: str | CsvText, options: ScoreFileOptions, text_columns: Collection[str] = ()
) -> Layout:
    """Return the layout of a file, of in-memory text, or of `genuine=FILE,impostor=FILE`.

    `text_columns` are columns that the caller has a use for, so none is taken for the id.
    """
    chosen = chosen_columns(options.columns, ROLES)
    if isinstance(source, str):
        pyeer_files = PYEER_ARGUMENT.fullmatch(source)
        if pyeer_files and not Path(source).exists():
            return _pyeer_layout(pyeer_files["genuine"], pyeer_files["impostor"], options)
    file = existing_file(source, "score file")
    tests = CellTests(LabelMeanings(options.labels), options.failure_codes)

    may_be_bob = "label" not in chosen and "score" not in chosen
    if may_be_bob and (layout := _bob_csv_layout(file, chosen, tests)):
        return layout
    required = _required_roles(options)
    try:
        table = open_first_table(file, [("label", "score"), required], chosen, tests)
    except NoHeader as no_header:
        guessed = open_guessed_table(file, required, chosen, tests)
        if guessed is None:
            if peer_formats.is_bob_four_columns(file):
                return _bob_four_column_layout(file, options)
            raise _no_columns_error(no_header, options) from None
        table = guessed
    else:
        # bob's lines may come below `claimed_id real_id label score`, where label is no class.
        has_four_words = table.header.separator == SPACES and len(table.header.names) == 4
        if may_be_bob and has_four_words and peer_formats.is_bob_four_columns(file):
            return _bob_four_column_layout(file, options)

    if options.has_key:
        table = with_id_columns(table, [*ROLES, *text_columns], chosen)
    return replace(_score_table_layout(table, options, tests.labels), chosen_roles=tuple(chosen))


def existing_file(source: str | CsvFile, kind: str) -> CsvFile:
    """Return the file that a user named. `kind` is what the error calls it, if there is none."""
    if isinstance(source, CsvText):
        return source
    file = Path(source).expanduser()
    if not file.is_file():
        raise UserError(f"There is no {kind} {str(source)!r}. Check the path.")
    return file


def open_first_table(
    file: CsvFile, choices: list[tuple[str, ...]], chosen: ChosenColumns, tests: CellTests
) -> Table:
    """Open a file by the first of these sets of roles that it has. Raise the last's `NoHeader`."""
    for required in choices[:-1]:
        try:
            return open_table(file, required, SYNONYMS, chosen, tests.is_data_row)
        except NoHeader:
            continue
    return open_table(file, choices[-1], SYNONYMS, chosen, tests.is_data_row)


def open_guessed_table(
    file: CsvFile, required: tuple[str, ...], chosen: ChosenColumns, tests: CellTests
) -> Table | None:
    """Open a file whose cells leave no doubt about its columns. Return None for any other."""
    numbers = guess_columns(file, required, chosen, tests)
    if numbers is None:
        return None
    roles = [role for role in ("label", "score") if role in numbers]
    table = open_table(file, roles, SYNONYMS, numbers, tests.is_data_row)
    if "label" in roles and "label" not in chosen:
        names = table.header.original_names
        is_padded_title = len(names) > 1 and not any(names[1:])
        name = "" if is_padded_title else names[table.columns["label"]]
        if not may_head_labels(name, beside_scores="score" in roles):
            return None
    return table


def table_layout(table: Table, labels: LabelMeanings, *, needs_labels: bool = True) -> Layout:
    """Return the layout of a table that is in no format with a polarity of its own."""
    positions: dict[str, int] = {}
    for names in (table.header.original_names, table.header.names):
        positions |= {name: position for position, name in enumerate(names) if name}
    positions |= table.columns
    if "label" in positions and positions["label"] == positions.get("score"):
        if needs_labels:
            raise UserError(
                f"{table.file}: one column is both label and score. Check --column. If the labels "
                "are in another file, give it with --key."
            )
        del positions["label"]  # a Kaggle submission has its scores under `label`

    roles = [role for role in (*ROLES, "path") if role in positions]
    roles.sort(key=positions.__getitem__)
    headings = [name or str(number) for number, name in enumerate(table.header.original_names, 1)]
    return Layout(
        name="columns "
        + ", ".join(_describe_role(role, headings[positions[role]]) for role in roles),
        sources=[RowSource(table.file, table.rows, table.blocks)],
        columns=positions,
        labels=labels,
        higher_means=None,
        uses_semicolons=table.header.separator == ";",
        headings=headings,
    )


def _describe_role(role: str, heading: str) -> str:
    return role if heading == role else f"{role}={heading}"


def _required_roles(options: ScoreFileOptions) -> tuple[str, ...]:
    if "label" in options.columns:
        return ("label", "score")
    if options.has_key:
        return ("score",)
    return ("id", "score") if options.samples_are_known else ("label", "score")


def _no_columns_error(no_header: NoHeader, options: ScoreFileOptions) -> UserError:
    if options.has_key or options.samples_are_known:
        return UserError(
            f"{no_header} Name other columns with --column id=NAME --column score=NAME, or by "
            "number if there is no header."
        )
    return UserError(
        f"{no_header} Name other columns with --column label=NAME --column score=NAME, or by "
        "number if there is no header. If the labels are in another file, give it with --key. "
        "Give pyeer's lists as genuine=FILE,impostor=FILE."
    )


def _score_table_layout(table: Table, options: ScoreFileOptions, labels: LabelMeanings) -> Layout:
    """Return the layout of a table of scores: a log of NIST's, padbench's CSV or any other."""
    layout = table_layout(table, labels, needs_labels="label" in _required_roles(options))
    if peer_formats.is_nist_log(table):
        rows = RowSource(table.file, partial(peer_formats.read_nist_log, table))
        return replace(layout, name="NIST MORPH log", sources=[rows], higher_means="attack")

    chosen = chosen_columns(options.columns, ROLES)
    # Only `enter` takes a file without labels for padbench's own, as `samples` wrote its columns.
    is_unlabelled_entry = options.samples_are_known and "label" not in layout.columns
    roles = ["score"] if is_unlabelled_entry else ["label", "score"]
    has_standard_names = all(
        role in table.header.names and chosen.get(role, role) == role for role in roles
    )
    if has_standard_names and not options.labels:
        return replace(layout, name="padbench CSV", higher_means="attack")
    return layout


def _bob_csv_layout(file: CsvFile, chosen: ChosenColumns, tests: CellTests) -> Layout | None:
    """Return the layout of bob's PAD CSV, or None if the file lacks its header."""
    try:
        names = find_header(file, BOB_HEADER, {}).names
    except NoHeader:
        return None
    defaults = {role: name for role, name in BOB_COLUMN_BY_ROLE.items() if name in names}
    if "video_key" in names and "video" not in names:
        defaults["video"] = "video_key"
    table = open_table(file, BOB_HEADER, {}, {**defaults, **chosen}, tests.is_data_row)
    return replace(
        table_layout(table, LabelMeanings(BOB_LABELS)),
        name="bob PAD CSV",
        # With a `label` column too, it could be a padbench CSV, which has the opposite polarity.
        higher_means=None if "label" in names else "bona-fide",
        ids_repeat=True,
    )


def _bob_four_column_layout(file: CsvFile, options: ScoreFileOptions) -> Layout:
    read_rows = partial(peer_formats.read_bob_four_columns, file, options.failure_codes)
    return Layout(
        name="bob 4-column",
        sources=[RowSource(file, read_rows)],
        columns=peer_formats.BOB_ROW_COLUMNS,
        labels=LabelMeanings(),
        higher_means="bona-fide",
        ids_repeat=True,
    )


def _pyeer_layout(genuine: str, impostor: str, options: ScoreFileOptions) -> Layout:
    """Return the layout of pyeer's format, which has one list of scores for each class."""
    sources = []
    for label, path in {"bonafide": genuine, "attack": impostor}.items():
        file = existing_file(path, "score file")
        read_rows = partial(peer_formats.read_pyeer_list, file, label, options.failure_codes)
        sources.append(RowSource(file, read_rows))
    return Layout(
        name="pyeer lists",
        sources=sources,
        columns=peer_formats.PYEER_ROW_COLUMNS,
        labels=LabelMeanings(),
        higher_means="bona-fide",
    )
