"""Gathers what `padbench explain` draws for one model. `report/plots/explanations.py` draws it."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.api import Embeds, Explains, Explanation, Pixels, Sample
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores, read_stored_scores
from pad_bench.inference.loaded_model import LoadedModel
from pad_bench.inference.model_facts import facts_of_job
from pad_bench.inference.scoring import read_batches
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.preprocessing.face_frames import FaceFrames
from pad_bench.results.store import StoredJob
from pad_bench.splits.fold import pick_per_class

BONA_FIDE = "bona fide"
WORST_BONA_FIDES, WORST_ATTACKS = 8, 16
EMBEDDED_PER_SPECIES, EXPLAINED_PER_SPECIES = 30, 12
BONA_FIDE_FACTOR = 3
"""The bona fide class gets this many times the examples of one species."""
BATCH_SIZE = 16

Indices = NDArray[np.intp]
Group = TypeVar("Group", bound=Hashable)
Result = TypeVar("Result")


class WorstSamples(NamedTuple):
    """The bona fide test samples with the highest scores, then the attacks with the lowest."""

    samples: list[Sample]
    scores: list[float]
    images: Pixels
    """Each sample's crop. In a pair, the live photo is to the right of the document."""
    threshold: float

    @property
    def are_errors(self) -> list[bool]:
        """Whether each sample is on the wrong side of the threshold."""
        pairs = zip(self.samples, self.scores, strict=True)
        return [(score >= self.threshold) != sample.is_attack for sample, score in pairs]


class Embedding(NamedTuple):
    """The features of some dev and test samples, from the detector's `embed`."""

    features: NDArray[Any]
    groups: dict[tuple[str, str], Indices]
    """The rows of each group. A key is `dev`, `seen` or `unseen`, and the name of a class."""


class ExplainedImages(NamedTuple):
    """One of the detector's explanations, for some test samples of each class."""

    explanation: Explanation
    images: Pixels
    classes: dict[str, Indices]
    """The positions of each class's samples among the images."""


Evidence = WorstSamples | Embedding | ExplainedImages


def gather_evidence(trained: TrainedRun, job: StoredJob, model: LoadedModel) -> Iterator[Evidence]:
    """Yield the worst samples, and whatever the detector offers through `embed` and `explain`."""
    gatherer = _Gatherer(trained, job, model)
    yield gatherer.worst_samples()
    if isinstance(model.detector, Embeds):
        yield gatherer.embedding(model.detector)
    if isinstance(model.detector, Explains):
        yield from gatherer.explanations(model.detector)


class _Gatherer:
    def __init__(self, trained: TrainedRun, job: StoredJob, model: LoadedModel) -> None:
        self._trained, self._job, self._context = trained, job, model.context
        self._pipeline = trained.pipeline(model)
        self._sets = list(job.record.ranked_sets().values())
        self._tested = {
            sample.id: sample
            for files in self._sets
            for sample in trained.samples_in(job, files.test)
        }

    def worst_samples(self) -> WorstSamples:
        files = (self._job.folder / files.test for files in self._sets)
        rows = pd.concat(read_stored_scores(file, ["video"]).rows for file in files)
        rows = rows.dropna(subset="score").drop_duplicates("video").sort_values("score")
        is_bona_fide = rows["species"].isna()
        worst = pd.concat(
            [rows[is_bona_fide][::-1][:WORST_BONA_FIDES], rows[~is_bona_fide][:WORST_ATTACKS]]
        )
        scores = dict(zip(worst["text:video"], worst["score"], strict=True))
        frames, indices, shown = self._one_frame_each({id_: [self._tested[id_]] for id_ in scores})
        facts = facts_of_job(load_run_scores([self._job], EvaluationOptions()))
        return WorstSamples(
            [self._tested[id_] for id_ in shown],
            [scores[id_] for id_ in shown],
            np.concatenate(frames.read_inputs(indices), axis=2),
            facts.operating_point.threshold,
        )

    def embedding(self, detector: Embeds) -> Embedding:
        dev_file = self._sets[0].dev
        dev_samples = self._trained.samples_in(self._job, dev_file) if dev_file else []
        dev = _examples(dev_samples, EMBEDDED_PER_SPECIES)
        seen = list(dev) if self._job.recipe.learning == "supervised" else [BONA_FIDE]
        groups = {("dev", name): members for name, members in dev.items() if name in seen}
        for name, members in _examples(list(self._tested.values()), EMBEDDED_PER_SPECIES).items():
            groups["seen" if name in seen else "unseen", name] = members
        frames, indices, rows = self._one_frame_each(groups)
        features = self._in_batches(detector.embed, frames, indices)
        return Embedding(np.concatenate(features), rows)

    def explanations(self, detector: Explains) -> Iterator[ExplainedImages]:
        examples = _examples(list(self._tested.values()), EXPLAINED_PER_SPECIES)
        frames, indices, classes = self._one_frame_each(examples)
        batches = self._in_batches(detector.explain, frames, indices)
        images = frames.read(indices)
        for pieces in zip(*batches, strict=True):
            values = np.concatenate([piece.values for piece in pieces])
            yield ExplainedImages(replace(pieces[0], values=values), images, classes)

    def _one_frame_each(
        self, groups: Mapping[Group, Sequence[Sample]]
    ) -> tuple[FaceFrames, Indices, dict[Group, Indices]]:
        """Choose the middle frame of each sample that shows a face.

        Returns all frames, the indices of the chosen ones, and each group's positions among those.
        """
        group_of = {sample.id: group for group, members in groups.items() for sample in members}
        samples = self._pipeline.prepare([s for members in groups.values() for s in members])
        frames = self._pipeline.cached_frames(samples)
        chosen = frames.middle_frames()
        positions: dict[Group, list[int]] = {}
        for position, sample_index in enumerate(frames.sample[chosen]):
            positions.setdefault(group_of[samples[sample_index].id], []).append(position)
        return frames, chosen, {group: np.array(found) for group, found in positions.items()}

    def _in_batches(
        self, method: Callable[..., Result], frames: FaceFrames, indices: Indices
    ) -> list[Result]:
        """Call a method of the detector that takes the same arguments as its `score`."""
        batches = read_batches(frames, indices, BATCH_SIZE, self._context, "Explaining")
        return [method(*inputs, self._context) for inputs in batches]


def _examples(samples: Sequence[Sample], per_species: int) -> dict[str, list[Sample]]:
    classes = pick_per_class(samples, BONA_FIDE_FACTOR * per_species, by_species=True)
    return {
        species or BONA_FIDE: members[:per_species] if species else members
        for species, members in classes.items()
    }
