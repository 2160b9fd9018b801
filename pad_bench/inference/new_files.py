"""Applies a trained run to files that belong to no dataset. Their faces are never cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from pad_bench.api import Sample
from pad_bench.console import abbreviate, note
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores
from pad_bench.evaluation.measurement import fixed_threshold
from pad_bench.evaluation.system import SystemScores
from pad_bench.inference.scoring import score_frames
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.preprocessing.crop_sample import FaceLocations
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.unreadable import note_unreadable
from pad_bench.results.store import StoredJob
from pad_bench.scores.videos import mean_score


class FileDecision(NamedTuple):
    """What one model makes of one file."""

    file: str
    decision: Literal["attack", "bona fide", "no response", "unreadable"]
    score: float
    """The mean over the file's scored frames, or NaN if there are none."""
    frames: int
    """The number of frames that got a score."""


@dataclass(frozen=True)
class JobDecisions:
    """The decisions of one job's model, and what is needed to judge them."""

    job: StoredJob
    stored_scores: SystemScores
    """The job's own dev and test scores, which give its threshold and its caveats."""
    threshold: float
    equalised_face: int | None
    """The size in pixels that the faces were equalised to, if they were."""
    files: list[FileDecision]


def decide_files(
    trained: TrainedRun, samples: Sequence[Sample], folds: Sequence[str]
) -> list[JobDecisions]:
    """Score the samples with the first seed's model of each fold, and apply its threshold."""
    known_faces: dict[str, FaceLocations] = {}  # so that faces are found only once for all folds
    unreadable: dict[str, str] = {}
    outcomes = []
    for job in trained.first_seed_jobs(folds):
        stored = load_run_scores([job], EvaluationOptions())
        set_name, set_files = next(iter(job.record.ranked_sets().items()))
        test_set = next(each for each in stored.test_sets if each.stored_name == set_name)
        threshold = fixed_threshold(stored, test_set)

        decisions = []
        with trained.load_model(job, set_files) as model:
            pipeline = InputPipeline(model.preprocessing)
            show_progress = partial(model.context.progress, "Scoring")
            for frames in pipeline.new_frames(samples, known_faces, show_progress):
                scores = frames.split_by_sample(score_frames(model.detector, frames, model.context))
                for sample, frame_scores in zip(frames.samples, scores, strict=True):
                    is_readable = sample.id not in pipeline.unreadable
                    decisions.append(_decide(sample, frame_scores, threshold, is_readable))
        unreadable |= pipeline.unreadable
        outcomes.append(JobDecisions(job, stored, threshold, set_files.face, decisions))
    note_unreadable(samples, unreadable)
    faceless = [
        s.id for s in samples if s.id in known_faces and not any(known_faces[s.id].values())
    ]
    if faceless:
        note(f"No face was found in {abbreviate(faceless)}. Crop the face, and pass --cropped.")
    return outcomes


def _decide(
    sample: Sample, frame_scores: dict[int, float], threshold: float, is_readable: bool
) -> FileDecision:
    scores = np.array(list(frame_scores.values()))
    score, frames = mean_score(scores), int(np.sum(~np.isnan(scores)))
    if not frames:
        return FileDecision(sample.id, "no response" if is_readable else "unreadable", score, 0)
    return FileDecision(sample.id, "attack" if score >= threshold else "bona fide", score, frames)
