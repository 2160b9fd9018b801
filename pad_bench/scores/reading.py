"""Reads a score file into compact columns, a batch of rows at a time."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.api import UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.media.images import IMAGE_SUFFIXES
from pad_bench.scores.layouts import Layout, ScoreFileOptions, find_layout
from pad_bench.scores.names import is_respelled, merged_spellings, name_hashes, refuse_respelled
from pad_bench.scores.numbers import ScoreColumn, parse_score
from pad_bench.tabular import vocabulary
from pad_bench.tabular.csv_reader import CsvFile, CsvText
from pad_bench.tabular.formulas import restore

MAX_ROWS = 50_000_000
BATCH = 2000
KEYS = ("id", "video", "subject", "subject2", vocabulary.LINKED_TO)
BLANKS = {
    case(cell) for cell in vocabulary.PLACEHOLDERS for case in (str, str.upper, str.title)
} | {"NaN"}
POLARITIES = ("attack", "bona-fide")
DECLARE_LABELS = "Declare it, as in --label 1=attack, and the scores with --higher-means."


@dataclass(frozen=True)
class ScoreFile:
    source: str
    layout: Layout
    higher_means: str
    """In the file. In `rows`, higher always means attack."""
    morphs: bool
    simulated: bool
    rows: pd.DataFrame
    """`score`, `species` (missing for bona fide), `line`, and two kinds of optional column.

    Each of KEYS is a 64-bit hash of its cell, or 0 for an empty one, since the text of ten million
    ids would take gigabytes. `text:NAME` is the text of a column that was asked for.
    """
    respelled_subjects: Collection[str] = ()
    """The subject ids that a spreadsheet would write in another way, such as `007`."""
    stills: bool = False
    """True if its `video` column names image files only, as in the stored scores of stills."""

    @property
    def files(self) -> list[Path]:
        return [file for file, _ in self.layout.parts if isinstance(file, Path)]

    @property
    def name(self) -> str:
        """A short name for the system that gave these scores: the stem of its file."""
        return self.files[0].stem if self.files else self.source

    def cell(self, line: int, column: str) -> str:
        """Read one cell again, for a message."""
        ((_, read),) = self.layout.parts
        return next(cells for number, cells in read() if number == line)[
            self.layout.columns[column]
        ]


def read_scores(
    source: str | CsvFile, declared: ScoreFileOptions, texts: Collection[str] = ()
) -> ScoreFile:
    """Read a file, keeping the text of those columns in `texts` that it has."""
    layout = find_layout(source if isinstance(source, CsvText) else str(source), declared)
    texts = [name for name in texts if name in layout.columns]
    reader = _Reader(layout, texts, merge_spellings=not declared.stored)
    for file, read in layout.parts:
        reader.add_file(file, read())
    if not reader.count:
        raise UserError(f"{source} has no rows. Add one for each sample.")
    higher_means = declared.higher_means or layout.higher_means
    if higher_means is None:
        raise UserError(
            f"Say what a high score in {source} means: --higher-means attack or bona-fide."
        )
    if higher_means not in POLARITIES:
        raise unknown_name_error("--higher-means value", higher_means, POLARITIES)
    rows = reader.finish(negate=higher_means != "attack")
    morphs = reader.morphs == {True}
    scores = ScoreFile(
        str(source),
        layout,
        higher_means,
        morphs,
        reader.simulated,
        rows,
        reader.respelled,
        reader.stills,
    )
    if not declared.stored:
        refuse_respelled(scores.source, reader.respelled, [rows])
    if "id" in rows and not (layout.ids_repeat or declared.listed):
        _refuse_duplicates(scores)
    return scores


class _Reader:
    def __init__(self, layout: Layout, texts: list[str], *, merge_spellings: bool) -> None:
        self.layout, self._merge_spellings = layout, merge_spellings
        self.respelled: set[str] = set()
        self.count = 0
        self.simulated = False
        self.stills = True
        self.morphs: set[bool] = set()
        self._batches: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._species: dict[str, int] = {}
        self._labels: dict[str, str | None] = {}
        self._texts: dict[str, dict[str, int]] = {name: {} for name in texts}

    def add_file(self, file: CsvFile, rows: Iterator[tuple[int, list[str]]]) -> None:
        self._file, numbers = file, ScoreColumn()
        while batch := list(islice(rows, BATCH)):
            self._lines, cells = zip(*batch, strict=True)
            self._cells = list(zip(*cells, strict=True))
            self.count += len(batch)
            if self.count > MAX_ROWS:
                raise UserError(f"{file} has over {MAX_ROWS:,} rows, which is the limit.")
            self._add_batch(numbers)
        if found := numbers.ambiguous(self.layout.semicolons):
            self._refuse(
                found[0], f"{found[1]!r} may have thousands or decimals. Write it plainly."
            )

    def finish(self, *, negate: bool) -> pd.DataFrame:
        columns: dict[str, Any] = {
            name: np.concatenate(self._batches.pop(name)) for name in list(self._batches)
        }
        if negate:  # and not 1 - score, which could merge distinct scores
            columns["score"] *= -1
        names = {"species": self._species} | {f"text:{n}": v for n, v in self._texts.items()}
        for name, values in names.items():
            codes, spellings = columns[name], list(values)
            if self._merge_spellings and name.removeprefix("text:") in (
                "species",
                *vocabulary.NAME_COLUMNS,
            ):
                codes, spellings = merged_spellings(codes, spellings)
            columns[name] = pd.Categorical.from_codes(codes, pd.Index(spellings, dtype=str))
        # An empty column is no column: stored results have `subject2` whether it is used or not.
        return pd.DataFrame(
            {name: c for name, c in columns.items() if name not in KEYS or c.any()}, copy=False
        )

    def _add_batch(self, numbers: ScoreColumn) -> None:
        kinds = list(zip(self._column("label"), self._column("attack"), strict=True))
        found: dict[str, NDArray[Any]] = {
            "line": np.array(self._lines, np.int32),
            "species": np.array(self._each(self._species_code, kinds), np.int16),
        }
        try:
            found["score"] = numbers.read(self._lines, self._column("score"))
        except vocabulary.BadCell:
            self._each(parse_score, self._column("score"))  # finds the line
        for role in self.layout.columns.keys() & KEYS:
            cells = self._column(role)
            if role.startswith("subject"):
                cells = list(map(_subject, cells))
                self.respelled.update(filter(is_respelled, set(cells)))
            elif not BLANKS.isdisjoint(cells):
                cells = ["" if cell in BLANKS else cell for cell in cells]
            found[role] = name_hashes(cells, role.rstrip("2"))
        for name, codes in self._texts.items():
            tidy = (
                restore
                if name in ("id", "video", vocabulary.LINKED_TO)
                else lambda c: vocabulary.folded(restore(c))
            )
            texts = self._each(tidy, self._column(name))
            found[f"text:{name}"] = np.array([codes.setdefault(t, len(codes)) for t in texts], "i4")
        for name, values in found.items():
            self._batches[name].append(values)
        self.stills = self.stills and all(map(_names_image, self._column("video")))
        self.simulated |= any(
            vocabulary.FLAGS.get(c.lower()) for c in set(self._column("simulated"))
        )
        shown = {
            *zip(*map(self._column, ("label", "category")), found["species"] >= 0, strict=True)
        }
        self.morphs |= {
            vocabulary.is_morph(a) or vocabulary.is_morph(b) for a, b, attack in shown if attack
        }

    def _column(self, name: str) -> Sequence[str]:
        place = self.layout.columns.get(name)
        return [""] * len(self._lines) if place is None else self._cells[place]

    def _each(self, convert: Callable[[Any], Any], cells: Sequence[Any]) -> list[Any]:
        """Convert each distinct cell once."""
        converted = dict.fromkeys(cells)
        for cell in converted:
            try:
                converted[cell] = convert(cell)
            except vocabulary.BadCell as error:
                self._refuse(self._lines[cells.index(cell)], str(error))
        return list(map(converted.__getitem__, cells))

    def _species_code(self, kind: tuple[str, str]) -> int:
        if "label" not in self.layout.columns:
            return -1
        label = re.sub(r"^\+|(?<=\d)[.,]0+$", "", kind[0])  # +1 and 1.0 are the label 1
        attack = vocabulary.name(restore(kind[1]))
        name = vocabulary.species(label, attack, self.layout.is_attack, DECLARE_LABELS)
        # Bona fide rows may have a code of their own in the attack column, such as A00.
        if attack and self._labels.setdefault(attack, name) != name:
            raise vocabulary.BadCell(
                f"{attack!r} is the attack of both bona fide and attack rows. "
                "Correct the label, or leave it empty for bona fide."
            )
        if name is None:
            return -1
        self._species.setdefault(name, len(self._species))
        if len(self._species) > vocabulary.MAX_SPECIES:
            raise vocabulary.BadCell(
                f"{name!r} is past the limit of {vocabulary.MAX_SPECIES} species. Group them."
            )
        return self._species[name]

    def _refuse(self, line: int, cause: str) -> NoReturn:
        raise UserError(f"{self._file}, line {line}: {cause}") from None


def _names_image(cell: str) -> bool:
    return cell[cell.rfind(".") :].lower() in IMAGE_SUFFIXES


@lru_cache(100_000)
def _subject(cell: str) -> str:
    return vocabulary.name(restore(cell))


def row_keys(rows: pd.DataFrame) -> NDArray[np.uint64]:
    """What names each row, or 0. A frame's id need only be unique within its video."""
    keys = np.zeros(len(rows), np.uint64)
    for name in {"id", "video"}.intersection(rows):
        keys += rows[name].to_numpy()
    return keys


def _refuse_duplicates(scores: ScoreFile) -> None:
    keys = row_keys(scores.rows)
    keys[scores.rows["id"] == 0] = 0
    ordered = np.sort(keys)
    repeated = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]
    if len(repeated):
        key = keys[np.isin(keys, repeated).argmax()]
        first, second = scores.rows["line"].to_numpy()[keys == key][:2]
        raise UserError(
            f"{scores.source}, line {second}: the id {scores.cell(second, 'id')!r} is also on line "
            f"{first}. Remove one row, or if they are frames, call that column 'video'."
        )
