"""Converts a score file of any format into a table in padbench's or bob's CSV format."""

import numpy as np
import pandas as pd

from pad_bench.scores.reading import ScoreFile
from pad_bench.tabular.vocabulary import LINKED_TO

CONVERTED_TEXT_COLUMNS = ("id", "video", "subject", "subject2", LINKED_TO, "simulated")
"""The columns whose text a conversion keeps, besides the label, the attack and the score."""
OPTIONAL_BOB_COLUMNS = {"video": "video_key", "subject2": "subject2", "simulated": "simulated"}
"""The columns that a file for bob gets only if the input has them, each with its name there."""


def text_column(rows: pd.DataFrame, name: str) -> "pd.Series[str]":
    """Return the text of a column that `read_scores` kept, or empty strings if there is none."""
    return rows.get(f"text:{name}", pd.Series("", rows.index)).astype(str)


def sample_names(rows: pd.DataFrame) -> "pd.Series[str]":
    """Return a name for each row: its id, or else its video, or else a text such as `line 7`."""
    names = text_column(rows, "video")
    if "id" in rows:
        ids = text_column(rows, "id")
        has_id = (rows["id"] != 0) & (ids != "")
        names = ids.where(has_id, names)
    return names.mask(names == "", "line " + rows["line"].astype(str))


def as_padbench(scores: ScoreFile) -> pd.DataFrame:
    """Return the scores as a padbench CSV, in which a higher score means attack."""
    rows = scores.rows
    text_columns = {
        name: text_column(rows, name) for name in CONVERTED_TEXT_COLUMNS if f"text:{name}" in rows
    }
    if "id" in text_columns:
        has_ids = "id" in rows and rows["id"].any()
        if scores.layout.ids_repeat or not has_ids:
            text_columns["id"] = _unique_ids(rows)

    attack_label = "morph" if scores.morphs else "attack"
    required_columns = {
        "label": np.where(rows["species"].isna(), "bonafide", attack_label),
        "attack": rows["species"].astype(object).fillna(""),
        "score": rows["score"],
    }
    return pd.DataFrame(text_columns | required_columns)


def _unique_ids(rows: pd.DataFrame) -> "pd.Series[str]":
    """Return each row's name, with `#1`, `#2` and so on added where its id cell is a repeat."""
    earlier_rows = rows.groupby("text:id", observed=True).cumcount()
    suffixes = ("#" + earlier_rows.astype(str)).where(earlier_rows > 0, "")
    return sample_names(rows) + suffixes


def as_bob(scores: ScoreFile) -> pd.DataFrame:
    """Return the scores as bob's PAD CSV, in which a higher score means bona fide."""
    rows = scores.rows
    columns = {
        "claimed_id": text_column(rows, "subject"),
        "test_label": sample_names(rows),
        "is_bonafide": rows["species"].isna(),
        "attack_type": rows["species"].astype(object).fillna(""),
        "score": -rows["score"],
    }
    for name, bob_name in OPTIONAL_BOB_COLUMNS.items():
        if f"text:{name}" in rows:
            columns[bob_name] = text_column(rows, name)
    return pd.DataFrame(columns)
