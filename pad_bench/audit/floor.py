"""A board's floor: the score of the best cue that is not the attack, stored as a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pad_bench.api import Sample, UserError
from pad_bench.audit.cues import CUES, Cues, Features
from pad_bench.audit.duplicates import copies_across
from pad_bench.audit.findings import examined
from pad_bench.audit.measurements import is_audited, measurements_of
from pad_bench.audit.separation import forest, varies
from pad_bench.keys.syntax import source_digest
from pad_bench.metrics.curves import auc
from pad_bench.planning.benchmark import Benchmark, Scorer
from pad_bench.planning.job import Job
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.results.writing import ModelScores, TrainingSummary, write_result
from pad_bench.splits.fold import Fold

Table = Mapping[str, Features]
"""Each cue's features, by row."""


def store_known_floor(benchmark: Benchmark, out: Path) -> list[Path]:
    """The floor's job folders, if the data has been audited. Their records name any leak."""
    if not is_audited(benchmark):
        return []
    jobs = [job for fold in benchmark.folds for job in _jobs(benchmark, fold, out)]
    if not all(job.done for job in jobs):
        measurements = measurements_of(benchmark)
        leaks = _leaks(benchmark.folds, measurements.copy_groups)
        for job in jobs:
            if not job.done:
                _store(benchmark.without_unreadable(job), measurements.cues, leaks)
    return [job.folder for job in jobs if job.done]


def _jobs(benchmark: Benchmark, fold: Fold, out: Path) -> list[Job]:
    """The fold's one job, or none if the fold is refused: the other folds may still be run."""
    scorer = Scorer(
        detector="floor",
        role="floor",
        preset="audit",
        source_digest=source_digest(Path(__file__).parent.glob("*.py")),
        settings_digest="",
    )
    try:
        return benchmark.jobs(scorer, out, [fold.name])
    except UserError:
        return []


def _leaks(folds: Sequence[Fold], copy_groups: Mapping[str, int]) -> list[str]:
    copies = {
        name: detail for fold in folds for name, _, detail in copies_across(fold.sets, copy_groups)
    }
    if not copies:
        return []
    return [
        f"LEAK found by the audit: nearly identical pictures lie on both sides of the split. There "
        f"are {len(copies):,}, such as {next(iter(copies.values()))}."
    ]


def _store(job: Job, cues: Cues, leaks: list[str]) -> None:
    fold, table = job.fold, cues.features
    recipe = job.recipe.model_copy(update={"caveats": job.recipe.caveats + leaks})
    place = {name: index for index, name in enumerate(cues.ids)}
    cue, scores = _best(fold, table, place, CUES)
    views = [ModelScores(scores)]
    if recipe.protocol.equalise:  # which hides the size, but not an earlier compression
        cue, equalised = _best(fold, table, place, [c for c in CUES if c != "image-size"])
        views = [
            ModelScores(scores, as_distributed=True),
            ModelScores(equalised),
        ]
    write_result(job.folder, recipe, fold, views, TrainingSummary(notes=[cue]))


def _best(
    fold: Fold, table: Table, place: Mapping[str, int], cues: Sequence[str]
) -> tuple[str, FrameScores]:
    """Each cue is fitted on train, and the best on dev is kept. The test set has no say."""

    def rows(samples: Sequence[Sample], cue: str) -> Features:
        """Where a cue does not apply, that is a value of its own."""
        return np.nan_to_num(table[cue][[place[sample.id] for sample in samples]], nan=-1)

    train, dev, test = (
        [s for s in part if s.id in place] for part in (examined(fold.train), fold.dev, fold.tested)
    )
    labels, is_attack = (np.array([s.is_attack for s in part], bool) for part in (train, dev))
    best, top, scores = "chance", 0.5, np.zeros(len(dev + test))
    if len(set(labels)) == len(set(is_attack)) == 2:
        for cue in (cue for cue in cues if varies(rows(train, cue))):
            found = forest(rows(train, cue), labels).predict_proba(rows(dev + test, cue))[:, 1]
            if (value := auc(found[: len(dev)][~is_attack], found[: len(dev)][is_attack])) > top:
                best, top, scores = cue, value, found
    return best, {
        s.id: {0: score} for s, score in zip(dev + test, scores.round(9).tolist(), strict=True)
    }
