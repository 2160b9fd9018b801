"""Gives a stored run the columns of a key, so that `--by` can use metadata that the run lacks.

The columns are added as `key:NAME`, which only `--by` reads. The run's labels, subjects and
categories stay as they were stored, and so do its overall figures.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pad_bench.api import UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.console import abbreviate, note
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.scores import matching
from pad_bench.scores.key_files import KeyOptions, find_key_layout, read_key
from pad_bench.scores.layouts import ScoreFileOptions
from pad_bench.scores.matching import Match
from pad_bench.scores.reading import ScoreFile
from pad_bench.scores.writing import text_column
from pad_bench.tabular.vocabulary import label_keyword

JOIN_COLUMNS = ("video", "subject")
"""The columns of a stored run by which a key can name its samples."""


def with_key_columns(
    run: SystemScores, keys: KeyOptions, options: ScoreFileOptions, by: Sequence[str]
) -> SystemScores:
    """Return a run with those columns of `by` that the key has. It needs `JOIN_COLUMNS` as text."""
    if not by:
        raise UserError(
            "A run keeps the labels that it was stored with, so a key can only bring columns for "
            "--by. Name one with --by COLUMN, or run again with the corrected data."
        )
    key = _read_key(run, keys, options, by)
    samples = _tested_samples(run)
    match = matching.match_by_id(samples, key) or matching.match_by_subject(samples, key)
    if match is None:
        raise UserError(
            f"{key.source} names none of the run's test samples, such as "
            f"{samples.rows['text:video'][0]!r}. Give it a path column that has them as the "
            "manifest does, or a subject column with one row for each of the run's subjects. "
            "If such a column has another name, say so, as in --key-column subject=NAME."
        )
    names = [name for name in by if f"text:{name}" in key.rows]
    matching.refuse_differing_repeats(key, match, [f"text:{name}" for name in names])
    _refuse_other_labels(samples, key, match)
    _note_stray_ids(samples, key, match)

    sample_ids = pd.Index(samples.rows["text:video"].astype(str))
    values_by_name: dict[str, pd.Series[Any]] = {}
    for name in names:
        values = key.rows[f"text:{name}"].to_numpy(object)[match.key_rows]
        values_by_name[name] = pd.Series(np.where(match.is_in_key, values, ""), sample_ids)
    return replace(
        run, test_sets=[_with_groups(scored, key, values_by_name) for scored in run.test_sets]
    )


def _read_key(
    run: SystemScores, keys: KeyOptions, options: ScoreFileOptions, by: Sequence[str]
) -> ScoreFile:
    assert keys.test is not None
    options = replace(options, columns={**options.columns, **keys.columns})
    layout = find_key_layout(keys.test, options, by, needs_labels=False)
    known = {**layout.columns, **run.first_test_file.layout.columns}
    for name in by:
        if name not in known:
            raise unknown_name_error("column", name, known)

    # The run needs no labels, so they are kept as plain text. Then 0 and 1 need no --label.
    columns = dict(layout.columns)
    if "label" in columns:
        columns["stated label"] = columns.pop("label")
    return read_key(keys.test, replace(layout, columns=columns), [*by, "stated label"])


def _tested_samples(run: SystemScores) -> ScoreFile:
    """Return one row for each sample in any test set of a run, with its id and its subject."""
    tables = [
        pd.DataFrame(
            {
                "text:video": scored.test.rows["text:video"].astype(str),
                "text:subject": text_column(scored.test.rows, "subject"),
                "is_attack": scored.test.rows["species"].notna(),
            }
        ).drop_duplicates("text:video")
        for scored in run.test_sets
    ]
    rows = pd.concat(tables).drop_duplicates("text:video", ignore_index=True)
    rows = rows.astype({"text:video": "category"}).assign(line=0)
    return replace(run.first_test_file, source="the run", rows=rows)


def _refuse_other_labels(samples: ScoreFile, key: ScoreFile, match: Match) -> None:
    """Refuse a key whose labels contradict the run's, since its ids may mean other samples."""
    if "text:stated label" not in key.rows:
        return
    meanings = key.layout.labels.is_attack
    labels = key.rows["text:stated label"].astype(object)
    key_is_attack = labels.map(lambda cell: meanings.get(label_keyword(cell))).to_numpy(object)
    is_opposite = key_is_attack[match.key_rows] == ~samples.rows["is_attack"].to_numpy()
    differing = matching.name_rows(samples, "video", is_opposite & match.is_in_key)
    if differing:
        raise UserError(
            f"{key.source} and {samples.source} differ in the labels of {abbreviate(differing)}. A "
            "key cannot change a run's labels. Remove its label column, or run again with the "
            "corrected data."
        )


def _note_stray_ids(samples: ScoreFile, key: ScoreFile, match: Match) -> None:
    assert match.columns is not None
    if unlisted := matching.name_rows(samples, "video", ~match.is_in_key):
        note(
            f"{key.source} lacks {len(unlisted):,} of the run's test samples: "
            f"{abbreviate(unlisted)}. They form the group with an empty value."
        )
    if untested := matching.name_rows(key, match.columns[1], ~match.is_scored):
        what = "subjects" if match.columns == matching.BY_SUBJECT else "samples"
        note(
            f"The run did not test {len(untested):,} of the {what} in {key.source}: "
            f"{abbreviate(untested)}."
        )


def _with_groups(
    scored: ScoredTestSet, key: ScoreFile, values_by_name: Mapping[str, "pd.Series[str]"]
) -> ScoredTestSet:
    rows = scored.test.rows
    sample_ids = rows["text:video"].astype(str)
    groups = {
        f"key:{name}": sample_ids.map(values).astype("category")
        for name, values in values_by_name.items()
    }
    return replace(scored, test=replace(scored.test, rows=rows.assign(**groups), key=key.layout))
