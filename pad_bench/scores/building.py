"""Turns the rows of a score file or a key into compact columns, a batch of rows at a time.

A file may have tens of millions of rows. So its text is dropped after each batch: ids are kept as
hashes, and other names as integer codes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import compress
from typing import Any, NoReturn, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.api import Scores, UserError
from pad_bench.media.images import IMAGE_SUFFIXES
from pad_bench.scores.layouts import Layout, ScoreFileOptions
from pad_bench.scores.names import (
    MISSING_CODE,
    merge_spellings,
    name_hashes,
    spreadsheet_may_respell,
)
from pad_bench.scores.numbers import ScoreParser, parse_score
from pad_bench.tabular import vocabulary
from pad_bench.tabular.blocks import Block
from pad_bench.tabular.csv_reader import CsvFile
from pad_bench.tabular.formulas import unescape_formula

MAX_ROWS = 50_000_000
MAX_JOINED_ROWS = 10_000_000
"""The limit for a key and for its scores. It is lower because the text of their ids is kept."""
SAMPLE_ID_COLUMNS = ("id", "video", vocabulary.LINKED_TO)
"""The columns that identify samples. Letter case matters in them, unlike in other columns."""
SUBJECT_ID_COLUMNS = ("subject", "subject2")
HASHED_COLUMNS = (*SAMPLE_ID_COLUMNS, *SUBJECT_ID_COLUMNS)
MISSING_IDS = {
    *vocabulary.PLACEHOLDERS,
    *map(str.upper, vocabulary.PLACEHOLDERS),
    *map(str.title, vocabulary.PLACEHOLDERS),
    "NaN",
}
"""The usual spellings of "no value". Listing them saves lower-casing millions of ids."""
BONA_FIDE_CODE = MISSING_CODE
"""The species code of a bona fide row, whose species is a missing value."""
HOW_TO_DECLARE_LABELS = "Declare it, as in --label 1=attack, and the scores with --higher-means."

Cell = TypeVar("Cell")
Converted = TypeVar("Converted")


class _Batch:
    """Some consecutive rows of a file, as columns of text."""

    def __init__(self, file: CsvFile, layout: Layout, block: Block) -> None:
        self._file = file
        self._positions = layout.columns
        self.lines, self._columns = block

    def column(self, name: str) -> Sequence[str]:
        """Return the cells of a column, or empty strings if the file lacks the column."""
        position = self._positions.get(name)
        return [""] * len(self.lines) if position is None else self._columns[position]

    def convert_cells(
        self, convert: Callable[[Cell], Converted], cells: Sequence[Cell]
    ) -> list[Converted]:
        """Return `convert(cell)` for each row's cell, calling it only once for equal cells.

        A `BadCell` becomes a `UserError` that names the first line with that cell.
        """
        converted: dict[Cell, Any] = dict.fromkeys(cells)
        for cell in converted:
            try:
                converted[cell] = convert(cell)
            except vocabulary.BadCell as error:
                _refuse_line(self._file, self.lines[cells.index(cell)], str(error))
        return list(map(converted.__getitem__, cells))


class TableBuilder:
    """Turns each batch into arrays, and at the end joins the arrays into `ScoreFile.rows`."""

    def __init__(self, layout: Layout, text_columns: list[str], options: ScoreFileOptions) -> None:
        self.row_count = 0
        self.respelled_subjects: set[str] = set()
        self.simulated = False
        self.only_stills = True
        self.has_morphs = False
        self.has_other_attacks = False

        self._layout = layout
        self._failure_codes = options.failure_codes
        self._max_rows = MAX_JOINED_ROWS if options.has_key else MAX_ROWS
        self._arrays: dict[str, list[NDArray[Any]]] = defaultdict(list)
        """The arrays of each column of the table, one for each batch so far."""
        self._species_codes: dict[str, int] = {}
        self._species_by_attack_cell: dict[str, str | None] = {}
        """The species that each value of the attack column first stood for. None is bona fide."""
        self._text_codes: dict[str, dict[str, int]] = {name: {} for name in text_columns}
        """The code of each distinct text, by the name of its column."""

    def add_file(self, file: CsvFile, blocks: Iterable[Block]) -> None:
        parser = ScoreParser()
        for block in blocks:
            self.row_count += len(block.lines)
            if self.row_count > self._max_rows:
                raise UserError(f"{file} has over {self._max_rows:,} rows, which is the limit.")
            self._add_batch(_Batch(file, self._layout, block), parser)
        if cell := parser.first_ambiguous_cell(uses_semicolons=self._layout.uses_semicolons):
            problem = (
                f"{cell.text!r} may have thousands or decimals. "
                "Write the scores with decimal points and without thousands separators."
            )
            _refuse_line(file, cell.line, problem)

    def build(self, *, keep_spellings: bool) -> pd.DataFrame:
        """Return the table. Unless `keep_spellings` is set, similarly spelled names are merged."""
        columns: dict[str, Any] = {}
        for name in list(self._arrays):
            # Popping frees each column's batches at once, so the table is never in memory twice.
            columns[name] = np.concatenate(self._arrays.pop(name))

        species = self._layout.labels.final_names(list(self._species_codes))
        texts_by_column = {"species": species}
        texts_by_column |= {f"text:{name}": list(codes) for name, codes in self._text_codes.items()}
        for name, categories in texts_by_column.items():
            codes = columns[name]
            holds_names = name.removeprefix("text:") in ("species", *vocabulary.NAME_COLUMNS)
            if holds_names and not keep_spellings:
                codes, categories = merge_spellings(codes, categories)
            columns[name] = pd.Categorical.from_codes(codes, pd.Index(categories, dtype=str))

        # A column of empty ids counts as absent: a stored job has `subject2` even if it is unused.
        for name in HASHED_COLUMNS:
            if name in columns and not columns[name].any():
                del columns[name]
        return pd.DataFrame(columns, copy=False)

    def _add_batch(self, batch: _Batch, parser: ScoreParser) -> None:
        labels_and_attacks = list(zip(batch.column("label"), batch.column("attack"), strict=True))
        species = np.array(batch.convert_cells(self._species_code, labels_and_attacks), np.int16)
        self._arrays["line"].append(np.array(batch.lines, np.int32))
        self._arrays["species"].append(species)
        self._arrays["score"].append(self._parse_scores(batch, parser))
        for name in self._layout.columns.keys() & HASHED_COLUMNS:
            self._arrays[name].append(self._hash_column(batch, name))
        for name in self._text_codes:
            self._arrays[f"text:{name}"].append(self._encode_text_column(batch, name))
        self._update_flags(batch, is_attack=species != BONA_FIDE_CODE)

    def _parse_scores(self, batch: _Batch, parser: ScoreParser) -> Scores:
        if "score" not in self._layout.columns:
            return np.full(len(batch.lines), np.nan)
        cells = self._failure_codes.emptied(batch.column("score"))
        try:
            return parser.parse(batch.lines, cells)
        except vocabulary.BadCell:
            # Parsing cell by cell fails on the same score, with an error that names its line.
            batch.convert_cells(parse_score, cells)
            raise

    def _species_code(self, label_and_attack: tuple[str, str]) -> int:
        """Return the code of a row's species. A species that is new gets the next free code."""
        if "label" not in self._layout.columns:
            return MISSING_CODE
        label, attack_cell = label_and_attack
        attack = vocabulary.normalised_name(unescape_formula(attack_cell))
        species = self._layout.labels.species(label, attack, HOW_TO_DECLARE_LABELS)
        # Bona fide rows may have a value such as A00 in the attack column, if no attack has it too.
        if attack and self._species_by_attack_cell.setdefault(attack, species) != species:
            raise vocabulary.BadCell(
                f"{attack!r} is the attack of both bona fide and attack rows. "
                "Correct the label, or leave it empty for bona fide."
            )
        if species is None:
            return BONA_FIDE_CODE
        code = self._species_codes.setdefault(species, len(self._species_codes))
        if len(self._species_codes) > vocabulary.MAX_SPECIES:
            raise vocabulary.BadCell(
                f"{species!r} is past the limit of {vocabulary.MAX_SPECIES} species. Group them."
            )
        return code

    def _hash_column(self, batch: _Batch, name: str) -> NDArray[np.uint64]:
        """Return the hashes of a column of ids, and record subjects that may be respelled."""
        cells = batch.column(name)
        if name in SUBJECT_ID_COLUMNS:
            codes, distinct = pd.factorize(np.array(cells, object))
            subjects = list(map(_subject_name, distinct))
            self.respelled_subjects.update(filter(spreadsheet_may_respell, subjects))
            return name_hashes(subjects, "subject")[codes]  # the same hash in both columns
        if not MISSING_IDS.isdisjoint(cells):
            cells = ["" if cell in MISSING_IDS else cell for cell in cells]
        return name_hashes(cells, name)

    def _encode_text_column(self, batch: _Batch, name: str) -> NDArray[np.int32]:
        """Return the code of each cell's text. A text that is new gets the next free code."""
        keeps_case = name in SAMPLE_ID_COLUMNS or name == "path"
        normalise = unescape_formula if keeps_case else _folded_text
        texts = batch.convert_cells(normalise, batch.column(name))
        codes = self._text_codes[name]
        return np.array([codes.setdefault(text, len(codes)) for text in texts], np.int32)

    def _update_flags(self, batch: _Batch, is_attack: NDArray[np.bool_]) -> None:
        """Update what is known about the whole file: stills, simulated data and morphs."""
        if self.only_stills:
            self.only_stills = all(map(_has_image_suffix, batch.column("video")))
        if any(vocabulary.FLAGS.get(cell.lower()) for cell in set(batch.column("simulated"))):
            self.simulated = True

        if self.has_other_attacks:  # then no further row can make it a file of morphs
            return
        rows = zip(batch.column("label"), batch.column("category"), strict=True)
        for label, category in set(compress(rows, is_attack.tolist())):
            if self._layout.labels.is_morph(label) or vocabulary.is_morph(category):
                self.has_morphs = True
            else:
                self.has_other_attacks = True


def _refuse_line(file: CsvFile, line: int, problem: str) -> NoReturn:
    raise UserError(f"{file}, line {line}: {problem}") from None


def _has_image_suffix(cell: str) -> bool:
    return cell[cell.rfind(".") :].lower() in IMAGE_SUFFIXES


def _folded_text(cell: str) -> str:
    return vocabulary.folded(unescape_formula(cell))


@lru_cache(100_000)
def _subject_name(cell: str) -> str:
    return vocabulary.normalised_name(unescape_formula(cell))
