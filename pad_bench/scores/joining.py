"""Builds the score file that a user would get by merging the scores with their key by hand."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.api import UserError
from pad_bench.scores.building import SUBJECT_ID_COLUMNS
from pad_bench.scores.id_columns import PATH_NAMES
from pad_bench.scores.matching import BY_SUBJECT, FRAME, NO_ROW, Match, Texts, written_ids
from pad_bench.scores.names import MISSING_CODE, merge_spellings, name_hashes
from pad_bench.scores.reading import ScoreFile
from pad_bench.tabular import vocabulary
from pad_bench.tabular.vocabulary import UNSPECIFIED

GROUPING_COLUMNS = (*SUBJECT_ID_COLUMNS, "video", vocabulary.LINKED_TO)
"""The columns that show which rows are not independent. The key fills in what the scores lack."""


def has_labels(file: ScoreFile) -> bool:
    return "label" in file.layout.columns


def join(scores: ScoreFile, key: ScoreFile, match: Match, unscored: NDArray[np.bool_]) -> ScoreFile:
    """Return the scores with the key's labels and columns.

    A row that gets no label from either file is left out. Each row of the key that `unscored` marks
    is added as a non-response.
    """
    if _has_samples_of_manifest(key, match):
        key = _with_videos_as_links(key)
    kept = np.flatnonzero(match.is_in_key | has_labels(scores))
    added = np.flatnonzero(unscored)
    # Row i of the result is made of these rows of the two files. Either may be `NO_ROW`.
    own = _Rows(scores, np.concatenate([kept, np.full(len(added), NO_ROW)]))
    keyed = _Rows(key, np.concatenate([match.key_rows[kept], added]))

    columns: dict[str, Any] = {
        "line": np.where(own.is_present, own.numbers("line", 0), keyed.numbers("line", 0)),
        "species": _species(own, keyed),
        "score": own.numbers("score", np.nan),
    }
    for name in ("id", *GROUPING_COLUMNS):
        hashes = own.numbers(name, 0)
        hashes = np.where(hashes == 0, keyed.numbers(name, 0), hashes)
        if hashes.any():
            columns[name] = hashes
    for name in scores.rows.columns.union(key.rows.columns):
        if name.startswith("text:"):
            is_own_first = name.removeprefix("text:") in ("id", *GROUPING_COLUMNS)
            first, second = (own, keyed) if is_own_first else (keyed, own)
            columns[name] = _categorical(_either(first.texts(name), second.texts(name)))
    if match.columns is not None and match.columns != BY_SUBJECT:
        columns |= _ids_as_in_key(own, keyed, match.columns)

    how = f"joined with {key.source} ({key.layout.name}) by {_describe_join(match)}"
    layout = replace(scores.layout, name=f"{scores.layout.name}; {how}")
    return replace(
        scores,
        layout=layout,
        rows=pd.DataFrame(columns, copy=False),
        key=key.layout,
        morphs=scores.morphs or key.morphs,
        simulated=scores.simulated or key.simulated,
        respelled_subjects={*scores.respelled_subjects, *key.respelled_subjects},
        stills=scores.stills if "video" in scores.rows else key.stills,
    )


def _has_samples_of_manifest(key: ScoreFile, match: Match) -> bool:
    """Return whether a key lists files, and neither the join nor the user has chosen its videos."""
    if match.columns is None or match.columns[1] in ("video", FRAME):
        return False
    has_paths = any(heading in PATH_NAMES for heading in key.layout.headings)
    return has_paths and "video" not in key.layout.chosen_roles


def _with_videos_as_links(manifest: ScoreFile) -> ScoreFile:
    """Return a manifest whose videos group samples for the intervals, and average none.

    Each path of a manifest is a sample, as it is in a run. Its `video` only says which are related.
    """
    if vocabulary.LINKED_TO in manifest.rows:
        rows = manifest.rows.drop(columns=["video", "text:video"], errors="ignore")
    else:
        links = {"video": vocabulary.LINKED_TO, "text:video": f"text:{vocabulary.LINKED_TO}"}
        rows = manifest.rows.drop(columns=links["text:video"], errors="ignore").rename(
            columns=links
        )
    return replace(manifest, rows=rows)


def _describe_join(match: Match) -> str:
    """Return what the files were joined by, in the roles that the names of their layouts list."""
    if match.columns is None:
        return "position"
    if FRAME in match.columns:
        return "video and id"
    own_column, key_column = match.columns
    return own_column if own_column == key_column else f"{own_column} to {key_column}"


class _Rows:
    """The rows that one file contributes to the joined table, in the order of that table."""

    def __init__(self, file: ScoreFile, indices: NDArray[np.intp]) -> None:
        self.file = file
        self.is_present = indices != NO_ROW
        self._indices = indices

    def numbers(self, name: str, default: float) -> NDArray[Any]:
        """Return a numeric column, with `default` where the file lacks the row or the column."""
        if name not in self.file.rows:
            return np.full(len(self._indices), default, np.uint64)
        return np.where(self.is_present, self.file.rows[name].to_numpy()[self._indices], default)

    def texts(self, name: str) -> Texts:
        """Return a categorical column, with "" where the file lacks the row or the value."""
        if name not in self.file.rows:
            return np.full(len(self._indices), "", object)
        column = self.file.rows[name].cat
        codes = np.where(self.is_present, column.codes.to_numpy()[self._indices], MISSING_CODE)
        # As an index, the code -1 picks the last item.
        return np.append(column.categories.to_numpy(object), "")[codes]

    def ids(self, column: str) -> Texts:
        return np.where(self.is_present, written_ids(self.file, column)[self._indices], "")

    def place(self, row: int) -> str:
        return f"{self.file.source}, line {self.numbers('line', 0)[row]}"


def _either(preferred: Texts, fallback: Texts) -> Texts:
    return np.where(preferred == "", fallback, preferred)


def _categorical(texts: Texts) -> "pd.Categorical[Any]":
    codes, categories = pd.factorize(texts)
    return pd.Categorical.from_codes(codes, pd.Index(categories, dtype=str))


def _ids_as_in_key(own: _Rows, keyed: _Rows, joined_on: tuple[str, str]) -> dict[str, Any]:
    """Return the columns that were joined on, in the key's spelling.

    Two score files with one key then pair up, even if they spell their ids in different ways.
    """
    own_column, key_column = joined_on
    if own_column == FRAME:
        ids_by_role = {
            role: _either(keyed.texts(f"text:{role}"), own.texts(f"text:{role}"))
            for role in ("id", "video")
        }
    else:
        role = "video" if own_column == "video" else "id"
        ids_by_role = {role: _either(keyed.ids(key_column), own.ids(own_column))}

    columns: dict[str, Any] = {}
    for role, ids in ids_by_role.items():
        columns[role] = name_hashes(ids.tolist(), role)
        columns[f"text:{role}"] = _categorical(ids)
    return columns


def _species(own: _Rows, keyed: _Rows) -> "pd.Categorical[Any]":
    """Return each row's species, or a missing value for bona fide. Refuse a contradiction."""
    own_is_attack = own.texts("species") != ""
    key_is_attack = keyed.texts("species") != ""
    if has_labels(own.file) and has_labels(keyed.file):
        differs = (own_is_attack != key_is_attack) & own.is_present & keyed.is_present
        remedy = "If the score file's column holds the system's decisions, rename or remove it."
        _refuse_contradiction(own, keyed, differs, "labels", f"Correct one. {remedy}")
    is_attack = own_is_attack | key_is_attack

    own_names, key_names = _attack_names(own, is_attack), _attack_names(keyed, is_attack)
    both_name_it = (own_names != "") & (key_names != "")
    differs = both_name_it & (_name_keys(own_names) != _name_keys(key_names))
    _refuse_contradiction(own, keyed, differs, "attacks", "Correct one, or remove one column.")

    names = _either(key_names, own_names)
    names[is_attack & (names == "")] = UNSPECIFIED
    names[~is_attack] = None
    codes, categories = pd.factorize(names)
    if len(categories) > vocabulary.MAX_SPECIES:
        raise UserError(
            f"{own.file.source} and {keyed.file.source} name {len(categories):,} species, and the "
            f"limit is {vocabulary.MAX_SPECIES}. Group them."
        )
    codes, merged = merge_spellings(codes.astype(np.int16), list(categories))
    return pd.Categorical.from_codes(codes, pd.Index(merged, dtype=str))


def _attack_names(rows: _Rows, is_attack: NDArray[np.bool_]) -> Texts:
    """Return the species that one file names for each attack, and "" for every other row."""
    cells = rows.texts("species" if has_labels(rows.file) else "text:attack")
    codes, distinct_cells = pd.factorize(np.where(is_attack, cells, ""))
    names = []
    for code, cell in enumerate(distinct_cells):
        try:
            species = vocabulary.parse_species("attack", cell, vocabulary.IS_ATTACK, "")
        except vocabulary.BadCell as error:
            raise UserError(f"{rows.place(int((codes == code).argmax()))}: {error}") from None
        names.append("" if species == UNSPECIFIED else species)
    return np.array(names, object)[codes]


def _name_keys(names: Texts) -> Texts:
    codes, distinct = pd.factorize(names)
    return np.array([vocabulary.name_key(name) for name in distinct], object)[codes]


def _refuse_contradiction(
    own: _Rows, keyed: _Rows, differs: NDArray[np.bool_], what: str, remedy: str
) -> None:
    if differs.any():
        row = int(differs.argmax())
        raise UserError(
            f"{own.place(row)}, and {keyed.place(row)}, are one sample but have different {what}. "
            f"The files differ so on {differs.sum():,} of their rows. {remedy}"
        )
