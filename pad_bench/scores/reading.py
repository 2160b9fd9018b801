"""Reads a score file of any format into a `ScoreFile`, and checks it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.api import UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.console import note
from pad_bench.garbage import collection_paused
from pad_bench.scores.building import TableBuilder
from pad_bench.scores.layouts import Layout, ScoreFileOptions, find_layout
from pad_bench.scores.names import refuse_respelled
from pad_bench.tabular.csv_reader import CsvFile, CsvText

POLARITIES = ("attack", "bona-fide")


@dataclass(frozen=True)
class ScoreFile:
    """The contents of a score file, in the same form whatever the file's format."""

    source: str
    """The file as the user named it, for messages."""
    layout: Layout
    higher_means: str
    """The polarity of the scores in the file. In `rows`, a higher score always means attack."""
    morphs: bool
    """True if there are attacks, and the label or the category of each one says it is a morph."""
    simulated: bool
    """True if any row is marked as simulated."""
    rows: pd.DataFrame
    """A table with these columns:

    - `score`, which is NaN for a non-response;
    - `species`, a categorical that is missing for bona fide rows;
    - `line`, the row's line number in the file;
    - each of `building.HASHED_COLUMNS` that the file fills in, as a 64-bit hash of the cell or 0
      for an empty cell, because the text of ten million ids would take gigabytes;
    - `text:NAME`, a categorical with the text of each column that the caller asked for.
    """
    respelled_subjects: Collection[str] = ()
    """The subject ids that a spreadsheet would write in another way, such as `007`."""
    stills: bool = False
    """True if the `video` column names image files only, as in the stored scores of stills."""
    key: Layout | None = None
    """The layout of the key that the scores were joined with, if any."""
    caveats: Sequence[str] = ()
    """The caveats that the key gives rise to, as for samples that only one file lists."""

    @property
    def files(self) -> list[Path]:
        """The files that were read, including the key. Text that came from memory has none."""
        sources = self.layout.sources + (self.key.sources if self.key else [])
        return [source.file for source in sources if isinstance(source.file, Path)]

    @property
    def classes(self) -> list[str]:
        """Those of `bona fide` and `attack` that the file has samples of, with a score or not."""
        is_attack = self.rows["species"].notna()
        present = {"bona fide": not is_attack.all(), "attack": is_attack.any()}
        return [name for name, is_present in present.items() if is_present]

    @property
    def column_names(self) -> list[str]:
        """The roles and the names of the columns of the file and of its key."""
        return list({**self.layout.columns, **(self.key.columns if self.key else {})})

    @property
    def name(self) -> str:
        """A short name for the system that gave these scores: the stem of its file."""
        file = self.layout.sources[0].file if self.layout.sources else None
        return file.stem if isinstance(file, Path) else self.source

    def read_cell(self, line: int, column: str) -> str:
        """Read the text of one cell from the file again, so that a message can quote it."""
        (source,) = self.layout.sources
        cells = next(cells for number, cells in source.read_rows() if number == line)
        return cells[self.layout.columns[column]]


def read_scores(
    source: str | CsvFile, options: ScoreFileOptions, text_columns: Collection[str] = ()
) -> ScoreFile:
    """Read and check a score file of any format. Keep the text of the `text_columns` it has."""
    name = source if isinstance(source, CsvText) else str(source)
    layout = find_layout(name, options, text_columns)
    scores = read_layout(str(source), layout, options, text_columns)

    higher_means = options.higher_means or layout.higher_means
    if higher_means is None:
        raise UserError(
            f"Say what a high score in {source} means: --higher-means attack or bona-fide."
        )
    if higher_means not in POLARITIES:
        raise unknown_name_error("--higher-means value", higher_means, POLARITIES)
    if not options.stored:
        _warn_of_failure_code(scores)
    if higher_means != "attack":
        scores.rows["score"] *= -1  # 1 - score could round distinct scores to the same value

    ids_may_repeat = layout.ids_repeat or options.samples_are_known
    if "id" in scores.rows and not ids_may_repeat:
        _refuse_duplicate_ids(scores)
    return replace(scores, higher_means=higher_means)


def read_layout(
    source: str, layout: Layout, options: ScoreFileOptions, text_columns: Collection[str]
) -> ScoreFile:
    """Read the rows of a score file or a key. The scores keep the file's own sign."""
    text_columns = [name for name in dict.fromkeys(text_columns) if name in layout.columns]
    builder = TableBuilder(layout, text_columns, options)
    with collection_paused():
        for each in layout.sources:
            builder.add_file(each.file, each.blocks())
    if builder.row_count == 0:
        raise UserError(f"{source} has no rows. Add one for each sample.")

    rows = builder.build(keep_spellings=options.stored)
    if not options.stored:
        refuse_respelled(source, builder.respelled_subjects, [rows])
    return ScoreFile(
        source=source,
        layout=layout,
        higher_means="attack",
        morphs=builder.has_morphs and not builder.has_other_attacks,
        simulated=builder.simulated,
        rows=rows,
        respelled_subjects=builder.respelled_subjects,
        stills=builder.only_stills,
    )


def _warn_of_failure_code(scores: ScoreFile) -> None:
    """Warn if the scores are probabilities but for one whole number, such as -1 or 999."""
    values = scores.rows["score"].to_numpy()
    is_outside = (values < 0) | (values > 1)
    has_fractions = ((values > 0) & (values < 1)).any()
    if not has_fractions or not is_outside.any():
        return
    code = values[is_outside.argmax()]
    count = np.count_nonzero(is_outside)
    if code.is_integer() and np.count_nonzero(values == code) == count:
        note(
            f"Warning: {scores.source} has the score {code:g} on {count:,} of its rows, and all "
            f"others are from 0 to 1. If it means no response, pass --no-response {code:g}."
        )


def row_keys(rows: pd.DataFrame) -> NDArray[np.uint64]:
    """Return a hash that identifies each row, or 0 for a row with neither an id nor a video.

    The hash combines both columns, because a frame's id need only be unique within its video.
    """
    keys = np.zeros(len(rows), np.uint64)
    for name in ("id", "video"):
        if name in rows:
            keys += rows[name].to_numpy()
    return keys


def _refuse_duplicate_ids(scores: ScoreFile) -> None:
    """Refuse two rows with the same id and the same video. Rows without an id are not compared."""
    keys = row_keys(scores.rows)
    keys[scores.rows["id"] == 0] = 0
    sorted_keys = np.sort(keys)
    repeats_previous = (sorted_keys[1:] == sorted_keys[:-1]) & (sorted_keys[1:] != 0)
    repeated_keys = sorted_keys[1:][repeats_previous]
    if len(repeated_keys) == 0:
        return
    first_repeated_key = keys[np.isin(keys, repeated_keys).argmax()]
    first_line, second_line = scores.rows["line"].to_numpy()[keys == first_repeated_key][:2]
    repeated_id = scores.read_cell(second_line, "id")
    raise UserError(
        f"{scores.source}, line {second_line}: the id {repeated_id!r} is also on line "
        f"{first_line}. Remove one row, or if they are frames, call that column 'video'."
    )
