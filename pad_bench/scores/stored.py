"""Writes a job's own score files. Workers load it, so it does without pandas."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from pad_bench.api import Sample
from pad_bench.tabular.formulas import protect

COLUMNS = ("id", "video", "label", "attack", "subject", "subject2", "simulated", "score")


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
