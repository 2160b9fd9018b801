"""Turns any score file into padbench's or bob's CSV."""

import numpy as np
import pandas as pd

from pad_bench.scores.reading import ScoreFile
from pad_bench.tabular.vocabulary import LINKED_TO

TEXTS = ("id", "video", "subject", "subject2", LINKED_TO, "simulated")
"""What a conversion keeps beside the label, the attack and the score."""


def text(rows: pd.DataFrame, name: str) -> "pd.Series[str]":
    """A column that was read as text, or empty strings if the file lacks it."""
    return rows.get(f"text:{name}", pd.Series("", rows.index)).astype(str)


def sample_names(rows: pd.DataFrame) -> "pd.Series[str]":
    """Each row's id, else its video, else its line."""
    names = text(rows, "id").where(rows["id"] != 0, "") if "id" in rows else text(rows, "video")
    names = names.mask(names == "", text(rows, "video"))
    return names.mask(names == "", "line " + rows["line"].astype(str))


def as_padbench(scores: ScoreFile) -> pd.DataFrame:
    rows = scores.rows
    attack = "morph" if scores.morphs else "attack"
    columns = {
        "label": np.where(rows["species"].isna(), "bonafide", attack),
        "attack": rows["species"].astype(object).fillna(""),
        "score": rows["score"],
    }
    texts = {name: text(rows, name) for name in TEXTS if f"text:{name}" in rows}
    if "id" in texts and (scores.layout.ids_repeat or "id" not in rows or not rows["id"].any()):
        number = rows.groupby("text:id", observed=True).cumcount()
        texts["id"] = sample_names(rows) + ("#" + number.astype(str)).where(number > 0, "")
    return pd.DataFrame(texts | columns)


def as_bob(scores: ScoreFile) -> pd.DataFrame:
    """bob's PAD CSV, where higher means bona fide."""
    rows = scores.rows
    columns = {
        "claimed_id": text(rows, "subject"),
        "test_label": sample_names(rows),
        "is_bonafide": rows["species"].isna(),
        "attack_type": rows["species"].astype(object).fillna(""),
        "score": -rows["score"],
    }
    extra = {"video_key": "video", "subject2": "subject2", "simulated": "simulated"}
    columns |= {name: text(rows, ours) for name, ours in extra.items() if f"text:{ours}" in rows}
    return pd.DataFrame(columns)
