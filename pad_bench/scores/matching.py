"""Finds the row of a key that belongs to each row of a score file, by id, subject or position."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.api import UserError
from pad_bench.console import abbreviate, note
from pad_bench.datasets.paths import composed
from pad_bench.scores.guessing import are_numbers
from pad_bench.scores.id_columns import ID_COLUMNS
from pad_bench.scores.reading import ScoreFile

NO_ROW = -1
FRAME = "frame"
"""Stands for the columns `video` and `id` together, as a frame's id may recur in each video."""
COLUMN_PAIRS = (
    *(("path", "path"), ("video", "path"), ("video", "video"), ("video", "id")),
    *(("id", "id"), ("id", "path"), ("path", "id"), ("id", "video"), ("path", "video")),
)
"""The column of the scores and that of the key on which to join, in order of preference."""
BY_SUBJECT = ("subject", "subject")
"""The columns of a join with a key that describes people, and not samples."""

Texts = NDArray[np.object_]
"""An array with one string for each row."""


@dataclass(frozen=True)
class Match:
    """The rows of a score file and of its key that belong together."""

    key_rows: NDArray[np.intp]
    """For each row of the scores, the index of its row in the key, or `NO_ROW`."""
    first_key_rows: NDArray[np.intp]
    """For each row of the key, the index of the key's first row with the same id."""
    columns: tuple[str, str] | None
    """The column of the scores and that of the key with the ids. None for a join by position."""

    @property
    def is_in_key(self) -> NDArray[np.bool_]:
        """For each row of the scores, whether the key lists it."""
        return np.asarray(self.key_rows != NO_ROW)

    @property
    def is_scored(self) -> NDArray[np.bool_]:
        """For each row of the key, whether the score file lists it."""
        is_used = np.zeros(len(self.first_key_rows), bool)
        is_used[self.key_rows[self.is_in_key]] = True
        return is_used[self.first_key_rows]

    @property
    def coverage(self) -> tuple[int, int]:
        """The numbers of rows of the scores and of the key that have a partner."""
        return int(self.is_in_key.sum()), int(self.is_scored.sum())


def match_rows(scores: ScoreFile, key: ScoreFile) -> Match:
    """Join by id, or else by subject, or by position if neither file has ids."""
    match = match_by_id(scores, key) or match_by_subject(scores, key)
    if match is not None:
        return match
    if not id_columns(scores) and not id_columns(key):
        return _match_by_position(scores, key)
    for named, unnamed in [(scores, key), (key, scores)]:
        if not id_columns(unnamed):
            raise UserError(
                f"{named.source} names its samples, as in {_examples(named)}, and {unnamed.source} "
                "does not. Name its column of ids with --column id=NAME, or remove the ids of "
                f"{named.source} to join the two by position."
            )
    raise UserError(
        f"No id of {scores.source} is in {key.source}. The scores have {_examples(scores)}, "
        f"and the key has {_examples(key)}. Write the ids with the same folders, suffix and "
        "letter case, or name their columns with --column id=NAME and --key-column id=NAME."
    )


def match_by_id(scores: ScoreFile, key: ScoreFile) -> Match | None:
    """Join on the columns whose ids match best. Return None if the files have no id in common."""
    score_ids = {column: _comparable_ids(scores, column) for column in id_columns(scores)}
    key_ids = {column: _comparable_ids(key, column) for column in id_columns(key)}
    if {"id", "video"} <= score_ids.keys() & key_ids.keys():
        frames = [ids["video"] + "\n" + ids["id"] for ids in (score_ids, key_ids)]
        match = _match(frames[0], frames[1], (FRAME, FRAME))
        if match.is_in_key.any():
            return match

    pairs = [pair for pair in COLUMN_PAIRS if pair[0] in score_ids and pair[1] in key_ids]
    # Row numbers match whatever the order of the samples, so numbers are the last resort.
    numbered = [pair for pair in pairs if are_numbers(score_ids[pair[0]])]
    named = [pair for pair in pairs if pair not in numbered]
    for candidates in (named, numbered):
        if best := _best_match(scores, key, score_ids, key_ids, candidates):
            return best
    return None


def match_by_subject(scores: ScoreFile, key: ScoreFile) -> Match | None:
    """Join a key that has one row for each subject and no labels. Return None for any other key."""
    if (
        "label" in key.layout.columns
        or "text:subject" not in key.rows
        or "text:subject" not in scores.rows
    ):
        return None
    if not key.rows["text:subject"].is_unique:
        return None
    subjects, listed = written_ids(scores, "subject"), written_ids(key, "subject")
    match = _match(subjects, listed, BY_SUBJECT)
    if match.is_in_key.any():
        return match

    # An adapter calls a subject `london-001`, where the publisher's own table has `001`.
    prefixes = {subject.partition("-")[0] + "-" for subject in subjects if subject}
    if len(prefixes) != 1:
        return None
    (prefix,) = prefixes
    numbers = np.array([subject.removeprefix(prefix) for subject in subjects], object)
    match = _match(numbers, listed, BY_SUBJECT)
    if not match.is_in_key.any():
        return None
    note(f"Matched the subjects of {scores.source} and {key.source} without {prefix!r}.")
    return match


def _best_match(
    scores: ScoreFile,
    key: ScoreFile,
    score_ids: Mapping[str, Texts],
    key_ids: Mapping[str, Texts],
    pairs: list[tuple[str, str]],
) -> Match | None:
    """Join on the one of these pairs of columns whose ids match best, if any match at all."""
    matches = (_match(score_ids[pair[0]], key_ids[pair[1]], pair) for pair in pairs)
    best = max(matches, key=lambda match: match.coverage, default=None)
    if best is not None and best.is_in_key.any():
        return best

    # One file may have `/data/live/1.png` for the other's `live/1.png`.
    for pair in pairs:
        for own_ids, other_ids, folder in _without_a_folder(score_ids[pair[0]], key_ids[pair[1]]):
            match = _match(own_ids, other_ids, pair)
            if match.is_in_key.any():
                note(f"Matched the ids of {scores.source} and {key.source} without {folder!r}.")
                return match
    return None


def id_columns(file: ScoreFile) -> list[str]:
    """Return the columns in which a file names a sample. A chosen `id` overrides a `path`."""
    has_chosen_id = "id" in file.layout.chosen_roles
    return [
        column
        for column in (("id", "video") if has_chosen_id else ID_COLUMNS)
        if f"text:{column}" in file.rows and any(file.rows[f"text:{column}"].cat.categories)
    ]


def written_ids(file: ScoreFile, column: str) -> Texts:
    """Return each row's id as the file writes it. A row without a video has its id instead."""
    if column == FRAME:
        return np.asarray(written_ids(file, "id") + " of " + written_ids(file, "video"))
    ids = file.rows[f"text:{column}"].to_numpy(object)
    if column == "video" and "text:id" in file.rows:
        return np.where(ids == "", written_ids(file, "id"), ids)
    return ids


def name_rows(file: ScoreFile, column: str, selected: NDArray[np.bool_]) -> list[str]:
    """Return the distinct ids of the selected rows, for a message."""
    ids = written_ids(file, column)[selected]
    lines = file.rows["line"].to_numpy()[selected]
    names = (name or f"line {line}" for name, line in zip(ids, lines, strict=True))
    return list(dict.fromkeys(names))


def _examples(file: ScoreFile) -> str:
    """Quote the first id in each of a file's columns of ids."""
    first_ids = [next(filter(None, written_ids(file, column))) for column in id_columns(file)]
    return abbreviate([repr(name) for name in dict.fromkeys(first_ids)], separator=" and ")


def _comparable_ids(file: ScoreFile, column: str) -> Texts:
    """Return each row's id in one Unicode form, with forward slashes and without a leading `./`."""
    ids = written_ids(file, column)
    comparable = (composed(name).replace("\\", "/").removeprefix("./") for name in ids)
    return np.fromiter(comparable, object, len(ids))


def _match(score_ids: Texts, key_ids: Texts, columns: tuple[str, str]) -> Match:
    key_codes, distinct_ids = pd.factorize(key_ids)
    _, first_rows = np.unique(key_codes, return_index=True)
    score_codes = pd.Index(distinct_ids, dtype=object).get_indexer(
        pd.Index(score_ids, dtype=object)
    )
    has_partner = (score_codes != NO_ROW) & (score_ids != "")
    key_rows = np.where(has_partner, first_rows[score_codes], NO_ROW)
    first_key_rows = np.where(key_ids == "", np.arange(len(key_ids)), first_rows[key_codes])
    return Match(key_rows, first_key_rows, columns)


def _without_a_folder(score_ids: Texts, key_ids: Texts) -> Iterator[tuple[Texts, Texts, str]]:
    """Yield both files' ids, with a folder that starts all ids of one file left off, and its name.

    Only one file's ids are shortened at a time, so `dev/1.png` never matches `test/1.png`.
    """
    for folder in _leading_folders(score_ids):
        yield _without_prefix(score_ids, folder), key_ids, folder
    for folder in _leading_folders(key_ids):
        yield score_ids, _without_prefix(key_ids, folder), folder


def _leading_folders(ids: Texts) -> list[str]:
    """Return each folder that holds all the ids, such as `/`, `/data/` and `/data/live/`."""
    prefix = posixpath.commonprefix(ids.tolist())
    return [prefix[: end + 1] for end, character in enumerate(prefix) if character == "/"]


def _without_prefix(ids: Texts, prefix: str) -> Texts:
    return np.fromiter((name.removeprefix(prefix) for name in ids), object, len(ids))


def _match_by_position(scores: ScoreFile, key: ScoreFile) -> Match:
    if len(scores.layout.sources) > 1:
        raise UserError(f"pyeer's lists have no ids or common order to join {key.source} by.")
    if len(scores.rows) != len(key.rows):
        raise UserError(
            f"Neither file has ids, so their rows pair up by position. But {scores.source} has "
            f"{len(scores.rows):,} rows and {key.source} has {len(key.rows):,}. Give each sample a "
            "row in both, with nan where there is no score, or give both files ids."
        )
    if _starts_with_column_number(scores, "score") and _starts_with_column_number(key, "label"):
        raise UserError(
            f"{scores.source} and {key.source} both begin with 0, which pandas writes as a header. "
            "Remove that line from both. If it is a sample, write its score as 0.0."
        )
    positions = np.arange(len(key.rows))
    return Match(positions, positions, None)


def _starts_with_column_number(file: ScoreFile, column: str) -> bool:
    """Return whether line 1 is a lone `0`. Among scores that are whole numbers, that is no sign."""
    if len(file.layout.columns) > 1 or column not in file.layout.columns:
        return False
    if column == "score" and not (file.rows["score"] % 1 > 0).any():
        return False
    return bool(file.rows["line"][0] == 1 and file.read_cell(1, column) == "0")


def refuse_repeats(
    file: ScoreFile, column: str, first_rows: NDArray[np.intp], is_fault: NDArray[Any], remedy: str
) -> None:
    """Refuse the first row that `is_fault` marks, as a repeat of its row in `first_rows`."""
    if not is_fault.any():
        return
    row = int(is_fault.argmax())
    lines = file.rows["line"].to_numpy()
    raise UserError(
        f"{file.source}, line {lines[row]}: the id {written_ids(file, column)[row]!r} is also on "
        f"line {lines[first_rows[row]]}{remedy}"
    )


def refuse_differing_repeats(key: ScoreFile, match: Match, columns: list[str]) -> None:
    """Refuse rows of the key that have the same id but differ in one of these table columns."""
    assert match.columns is not None
    for name in columns:
        column = key.rows[name]
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        values = (column.cat.codes if is_categorical else column).to_numpy()
        differs = (values != values[match.first_key_rows]) & match.is_scored
        description = "label or attack" if name == "species" else name.removeprefix("text:")
        remedy = f", with another {description}. Correct one."
        refuse_repeats(key, match.columns[1], match.first_key_rows, differs, remedy)
