"""Applies trained models to files that belong to no dataset. Their faces are never cached."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pad_bench.api import Sample
from pad_bench.api.samples import Attempt, document_id, live_photos_of, one_per_document
from pad_bench.console import abbreviate, note
from pad_bench.inference.chosen_models import ChosenModel
from pad_bench.inference.model_facts import ModelFacts, check_live_photos_suit
from pad_bench.inference.operating_point import Decision, OperatingPoint
from pad_bench.inference.scoring import score_frames
from pad_bench.preprocessing.crop_sample import FaceLocations
from pad_bench.preprocessing.equalising import Equalising
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.unreadable import note_unreadable
from pad_bench.scores.stored import sample_score


class FileDecision(NamedTuple):
    """What one model makes of one file."""

    file: str
    decision: Decision
    score: float
    """The mean over the file's scored frames, or NaN if there are none."""
    frames: int
    """The number of frames that got a score."""
    live_photo: str | None = None


@dataclass(frozen=True)
class ModelDecisions:
    """The decisions of one model, and what is needed to judge them."""

    facts: ModelFacts
    equalising: Equalising | None
    files: list[FileDecision]


def decide_files(models: Sequence[ChosenModel], samples: Sequence[Sample]) -> list[ModelDecisions]:
    """Score the samples with each model, and apply its threshold."""
    has_live_photos = bool(live_photos_of(samples))
    check_live_photos_suit(models[0].facts, are_given=has_live_photos, argument="--live-photo")
    known_faces: dict[str, FaceLocations] = {}  # so that faces are found only once for all models
    unreadable: dict[str, str] = {}
    outcomes = []
    for chosen in models:
        point, decisions = chosen.facts.operating_point, []
        with chosen.load() as model:
            pipeline = InputPipeline(model.preprocessing)
            show_progress = partial(model.context.progress, "Scoring")
            for frames in pipeline.new_frames(samples, known_faces, show_progress):
                scores = frames.split_by_sample(score_frames(model.detector, frames, model.context))
                for sample, frame_scores in zip(frames.samples, scores, strict=True):
                    is_readable = sample.id not in pipeline.unreadable
                    decisions.append(_decide(sample, frame_scores, point, is_readable))
        unreadable |= pipeline.unreadable
        outcomes.append(ModelDecisions(chosen.facts, model.preprocessing.equalising, decisions))
    note_unreadable(samples, unreadable)
    faceless = [
        document_id(sample)
        for sample in [*one_per_document(samples), *live_photos_of(samples)]
        if sample.id in known_faces and not any(known_faces[sample.id].values())
    ]
    if faceless:
        note(f"No face was found in {abbreviate(faceless)}. Crop the face, and pass --cropped.")
    return outcomes


def _decide(
    sample: Sample, frame_scores: dict[int, float], point: OperatingPoint, is_readable: bool
) -> FileDecision:
    score = sample_score(frame_scores)
    frames = sum(not math.isnan(each) for each in frame_scores.values())
    decision = point.decide(score) if is_readable else "unreadable"
    live_photo = str(sample.live_photo.path) if isinstance(sample, Attempt) else None
    return FileDecision(document_id(sample), decision, score, frames, live_photo)
