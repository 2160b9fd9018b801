"""Score files: one row per sampled frame. An empty score is a non-response."""

import csv
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pad_bench.api import Sample
from pad_bench.metrics import ScoreSet
from pad_bench.results.cells import protect, restore

COLUMNS = ("id", "video", "label", "attack", "subject", "subject2", "score")


@dataclass(frozen=True)
class SampleScores:
    scores: ScoreSet
    categories: dict[str, str]
    """Each species' category, or an empty string."""


def write_scores(
    file: Path, samples: Sequence[Sample], frames: Mapping[str, Mapping[int, float]]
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
            extra = [protect(sample.attributes.get(name, "")) for name in attributes]
            for number, score in sorted((frames.get(sample.id) or {0: math.nan}).items()):
                texts = map(protect, [f"{sample.id}#{number}", *facts])
                writer.writerow([*texts, "" if math.isnan(score) else repr(score), *extra])


def read_scores(file: Path) -> SampleScores:
    """One score per sample: the mean of its scored frames, or NaN if it has none."""
    frames: dict[str, dict[str, list[float]]] = defaultdict(dict)
    categories = {}
    with file.open(encoding="utf-8", newline="") as lines:
        for row in csv.DictReader(lines):
            species = restore(row["attack"])
            categories[species] = restore(row.get("category", ""))
            scores = frames[species].setdefault(row["video"], [])
            if row["score"]:
                scores.append(float(row["score"]))
    means = {
        species: [math.fsum(s) / len(s) if s else math.nan for s in videos.values()]
        for species, videos in sorted(frames.items())
    }
    return SampleScores(ScoreSet(means.pop("", []), means), categories)
