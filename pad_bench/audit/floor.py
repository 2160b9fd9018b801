"""Computes the floor: what the best cue achieves on its own. It is stored like a detector's run.

A detector that does not beat the floor has not shown that it detects attacks.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pad_bench.api import Sample, UserError
from pad_bench.api.samples import document_id, one_per_document
from pad_bench.audit.cues import CUES, Cues, Features
from pad_bench.audit.duplicates import leaked_copies
from pad_bench.audit.findings import samples_to_audit
from pad_bench.audit.measurements import is_audited, measurements_of
from pad_bench.audit.separation import CHANCE, SCORE_DECIMALS, fit_forest, varies
from pad_bench.keys.syntax import source_digest
from pad_bench.metrics.curves import auc
from pad_bench.planning.benchmark import Benchmark, Scorer
from pad_bench.planning.job import Job
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.results.audits import cached_audit, store_audit
from pad_bench.results.store import leaderboard_folder
from pad_bench.results.writing import ModelScores, TrainingSummary, write_result
from pad_bench.splits.fold import Fold

NOT_APPLICABLE = -1
"""The value that stands for a missing feature, so that a model can learn from its absence too."""


class _BestCue(NamedTuple):
    name: str
    """The name of the cue, or `chance` if no cue does better than that."""
    scores: FrameScores
    """The scores of the dev and test samples, each as if it had a single frame."""


def store_floor_if_audited(benchmark: Benchmark, out: Path) -> list[Path]:
    """Store the floor in `out` if the data has been audited, and return its job folders.

    The jobs' records have a caveat on any leak that the audit found. Without an audit, or without
    a train set for the cues to learn from, there is no floor. The audit's findings are stored in
    either case, if there are any.
    """
    if audit := cached_audit(benchmark.documents_digest):
        audit = audit.model_copy(update={"data_digest": benchmark.data_digest})
        store_audit(audit, leaderboard_folder(out, benchmark.protocol.name, benchmark.dataset.name))
    if benchmark.protocol.threshold == "own" or not is_audited(benchmark):
        return []
    jobs = [job for fold in benchmark.folds for job in _floor_jobs(benchmark, fold, out)]
    if not all(job.done for job in jobs):
        measurements = measurements_of(benchmark)
        caveats = _leak_caveats(benchmark.folds, measurements.copy_groups)
        for job in jobs:
            if not job.done:
                _store_job(benchmark.without_unreadable(job), measurements.cues, caveats)
    return [job.folder for job in jobs if job.done]


def _floor_jobs(benchmark: Benchmark, fold: Fold, out: Path) -> list[Job]:
    """Return the fold's one job, or none if the fold is refused, so that other folds still run."""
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


def _leak_caveats(folds: Sequence[Fold], copy_groups: Mapping[str, int]) -> list[str]:
    """Return one caveat if any fold has copies of a picture in two sets, or else none."""
    description_by_id = {
        copy.sample_id: copy.description
        for fold in folds
        for copy in leaked_copies(fold.sets, copy_groups)
    }
    if not description_by_id:
        return []
    example = next(iter(description_by_id.values()))
    return [
        "LEAK found by the audit: nearly identical pictures are on both sides of the split. There "
        f"are {len(description_by_id):,}, such as {example}."
    ]


def _store_job(job: Job, cues: Cues, caveats: list[str]) -> None:
    recipe = job.recipe.model_copy(update={"caveats": job.recipe.caveats + caveats})
    best = _best_cue(job.fold, cues, CUES)
    if recipe.protocol.equalise:
        as_distributed = ModelScores(best.scores, as_distributed=True)
        # Equalising hides the image size, but not the traces of an earlier compression.
        best = _best_cue(job.fold, cues, [cue for cue in CUES if cue != "image-size"])
        model_scores = [as_distributed, ModelScores(best.scores)]
    else:
        model_scores = [ModelScores(best.scores)]
    try:
        write_result(job.folder, recipe, job.fold, model_scores, TrainingSummary(notes=[best.name]))
    except OSError:
        if not job.done:  # if it is, another command has stored the same floor meanwhile
            raise


def _best_cue(fold: Fold, cues: Cues, candidates: Sequence[str]) -> _BestCue:
    """Fit a model of each candidate cue on the train set, and return the best on the dev set.

    The best is the one with the highest AUC. The test set plays no part in the choice.
    """
    row_by_id = {sample_id: row for row, sample_id in enumerate(cues.ids)}

    def readable(samples: Sequence[Sample]) -> list[Sample]:
        return [sample for sample in samples if document_id(sample) in row_by_id]

    def features_of(samples: Sequence[Sample], cue: str) -> Features:
        rows = [row_by_id[document_id(sample)] for sample in samples]
        return np.nan_to_num(cues.features[cue][rows], nan=NOT_APPLICABLE)

    train = readable(samples_to_audit(one_per_document(fold.train)))
    dev = readable(fold.dev)
    dev_and_test = dev + readable(fold.test_samples)
    train_is_attack = np.array([sample.is_attack for sample in train], bool)
    dev_is_attack = np.array([sample.is_attack for sample in dev], bool)
    has_both_classes = len(set(train_is_attack)) == 2 and len(set(dev_is_attack)) == 2

    best_name = "chance"
    best_auc = CHANCE
    best_scores = np.zeros(len(dev_and_test))
    for cue in candidates:
        train_features = features_of(train, cue)
        if not has_both_classes or not varies(train_features):
            continue
        model = fit_forest(train_features, train_is_attack)
        scores = model.predict_proba(features_of(dev_and_test, cue))[:, 1]
        dev_scores = scores[: len(dev)]
        dev_auc = auc(dev_scores[~dev_is_attack], dev_scores[dev_is_attack])
        if dev_auc > best_auc:
            best_name, best_auc, best_scores = cue, dev_auc, scores

    rounded = best_scores.round(SCORE_DECIMALS).tolist()
    by_id = {sample.id: {0: score} for sample, score in zip(dev_and_test, rounded, strict=True)}
    return _BestCue(best_name, by_id)
