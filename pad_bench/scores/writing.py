"""Writes score files: a job's own, and any other as padbench's or bob's CSV."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pad_bench.api import Sample
from pad_bench.data.cells import protect
from pad_bench.scores.reading import ScoreFile

COLUMNS = ("id", "video", "label", "attack", "subject", "subject2", "simulated", "score")
TEXTS = ("id", "video", "subject", "subject2", "simulated")
"""What a conversion keeps beside the label, the attack and the score."""


def write_scores(
    file: Path,
    samples: Sequence[Sample],
    frames: Mapping[str, Mapping[int, float]],
    *,
    simulated: bool,
) -> None:
    """`frames` has each sample's scores by frame number. A sample with none gets one empty row."""
    attributes = sorted({name for sample in samples for name in sample.attributes})
    header = [f"{name}_attribute" if name in COLUMNS else protect(name) for name in attributes]
    with file.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow([*COLUMNS, *header])
        for sample in samples:
            label = "attack" if sample.is_attack else "bonafide"
            facts = [sample.id, label, sample.species or "", *(*sample.subjects, "", "")[:2]]
            facts.append("yes" if simulated else "no")
            extra = [protect(sample.attributes.get(name, "")) for name in attributes]
            for number, score in sorted((frames.get(sample.id) or {0: math.nan}).items()):
                texts = map(protect, [f"{sample.id}#{number}", *facts])
                writer.writerow([*texts, "" if math.isnan(score) else repr(score), *extra])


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
