"""Has face recognisers compare a dataset's morphs with the live photos of their contributors."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from pad_bench.api import RECOGNISER_CROP, Dataset, Embeddings, Recogniser, Sample, UserError
from pad_bench.api.recognisers import Distance
from pad_bench.api.samples import Attempt, document_id, live_photos_of, one_per_document
from pad_bench.attack_potential.bona_fides import BonaFideDistances, People, ThresholdAtFmr
from pad_bench.attack_potential.comparisons import (
    Contributor,
    ContributorScores,
    ScoresByContributor,
    build_comparisons,
)
from pad_bench.attack_potential.study import Study
from pad_bench.attack_potential.thresholds import Threshold, Thresholds
from pad_bench.cache.features import FeatureFolder
from pad_bench.console import note, progress
from pad_bench.keys.recogniser import recogniser_digest
from pad_bench.media.digests import content_digests
from pad_bench.preprocessing.face_frames import FaceFrames
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.preprocessing.unreadable import note_unreadable, unreadable_samples
from pad_bench.recognition.embedding import cached_embeddings, distance_matrix, distances
from pad_bench.registry.recognisers import ChosenRecogniser
from pad_bench.results.record import describe_incomplete
from pad_bench.splits.attempts import form_attempts
from pad_bench.splits.fold import pick_per_class
from pad_bench.splits.pair_checks import check_live_photos
from pad_bench.storage import cache_folder

MAX_PHOTOS_FOR_THRESHOLD = 3000
"""The non-mated pairs come from up to this many documents, and as many live photos."""

BATCH_SIZE = 32


def study_of_images(
    dataset: Dataset, recognisers: Mapping[str, ChosenRecogniser], rule: Thresholds | Fraction
) -> Study:
    """Compare the images as they are. `rule` has the thresholds, or the FMR to set them at."""
    # A mistake in the weights or the thresholds must show before the slow part.
    models = {label: chosen.create() for label, chosen in recognisers.items()}
    thresholds = []
    if isinstance(rule, Thresholds):
        thresholds = list(map(_as_distance, rule.of(list(models)), models.items()))

    attempts, digests, caveats = _usable_attempts(dataset)
    pipeline = InputPipeline(Preprocessing(RECOGNISER_CROP, frames=1), digests)
    frames = pipeline.cached_frames(
        pipeline.prepare([*one_per_document(attempts), *live_photos_of(attempts)])
    )
    people = sorted({person for attempt in attempts for person in attempt.subjects})

    scores, bona_fides = {}, []
    for label, model in models.items():
        cache = FeatureFolder(
            cache_folder() / "features" / recogniser_digest(recognisers[label])[:16]
        )
        embedded = _Embedded(frames, _embed(label, model, frames, cache), model.distance)
        scores[label] = embedded.morph_scores([each for each in attempts if each.is_attack])
        mated = [each for each in attempts if not each.is_attack]
        bona_fides.append(embedded.bona_fide_distances(mated, people))

    fitters = []
    if isinstance(rule, Fraction):
        fitters = [ThresholdAtFmr(each, rule, len(people)) for each in bona_fides]
        thresholds = [Threshold(fit(np.ones(len(people), np.int64)), False) for fit in fitters]
    return Study(
        source=dataset.name,
        comparisons=build_comparisons(scores),
        thresholds=thresholds,
        people=people,
        simulated=dataset.simulated,
        caveats=caveats,
        bona_fides=bona_fides,
        fitters=fitters,
        target_fmr=rule if isinstance(rule, Fraction) else None,
    )


def _as_distance(threshold: Threshold, labelled: tuple[str, Recogniser]) -> Threshold:
    label, model = labelled
    if not threshold.is_similarity:
        return threshold
    if model.distance != "cosine":
        raise UserError(f"{label} gives a Euclidean distance, so write false after its threshold.")
    return Threshold(1 - threshold.value, is_similarity=False)


def _usable_attempts(dataset: Dataset) -> tuple[list[Attempt], dict[str, str], list[str]]:
    """Return the attempts that can be read, their digests, and the caveats on them."""
    paired = form_attempts(dataset)
    for text in paired.dataset.notes:
        note(text)
    digests = content_digests(paired.dataset.samples)
    caveats = check_live_photos(paired, digests)

    unreadable = unreadable_samples(paired.dataset.samples, digests)
    note_unreadable(paired.dataset.samples, unreadable)
    if gaps := describe_incomplete(dataset.incomplete, len(unreadable), paired.dataset.samples, []):
        caveats.insert(0, f"INCOMPLETE: {gaps}.")
    attempts = [attempt for attempt, _ in paired.listed if attempt.id not in unreadable]

    met: dict[str, set[str]] = defaultdict(set)
    for attempt in attempts:
        if attempt.is_attack:
            met[attempt.document_id].update(attempt.live_photo.subjects)
    one_sided = {morph for morph, people in met.items() if len(people) < 2}
    if len(one_sided) == len(met):
        raise UserError(f"No morph of {dataset.name} meets a live photo of both its contributors.")
    if one_sided:
        caveats.append(f"LEFT OUT: {len(one_sided):,} morphs meet only one of their contributors.")
    usable = [attempt for attempt in attempts if attempt.document_id not in one_sided]
    return sorted(usable, key=lambda attempt: attempt.id), digests, caveats


def _embed(label: str, model: Recogniser, frames: FaceFrames, cache: FeatureFolder) -> Embeddings:
    if not len(frames):
        raise UserError("No face was found in any image. Check them with `padbench data prepare`.")
    batches = []
    with progress() as show:
        for start in range(0, len(frames), BATCH_SIZE):
            show(f"Embedding faces with {label}", start, len(frames))
            images = frames.read(np.arange(start, min(start + BATCH_SIZE, len(frames))))
            batches.append(cached_embeddings(model, images, cache))
        show(f"Embedding faces with {label}", len(frames), len(frames))
    return np.concatenate(batches)


class _Embedded:
    """One recogniser's embedding of each image. An image without a face has a row of NaN."""

    def __init__(self, frames: FaceFrames, rows: Embeddings, distance: Distance) -> None:
        self._rows = np.vstack([rows, np.full(rows.shape[1], np.nan)])
        self._row_by_id = {
            document_id(frames.samples[index]): row for row, index in enumerate(frames.sample)
        }
        self._distance: Distance = distance

    def morph_scores(self, attempts: Sequence[Attempt]) -> ScoresByContributor:
        scores: ScoresByContributor = {}
        for attempt in attempts:
            contributor = Contributor(attempt.document_id, attempt.live_photo.subjects[0])
            own = scores.setdefault(
                contributor, ContributorScores(attempt.id, str(attempt.species))
            )
            own.scores.append(self._distance_in(attempt))
        return scores

    def bona_fide_distances(
        self, attempts: Sequence[Attempt], people: Sequence[str]
    ) -> BonaFideDistances:
        number_of = {name: number for number, name in enumerate(people)}

        def numbers(samples: Sequence[Sample]) -> People:
            return np.array([number_of[sample.subjects[0]] for sample in samples], np.intp)

        documents = self._some_with_faces(one_per_document(attempts))
        photos = self._some_with_faces(live_photos_of(attempts))
        non_mated = distance_matrix(self._of(documents), self._of(photos), self._distance)
        non_mated[numbers(documents)[:, None] == numbers(photos)] = np.nan
        mated = np.array([self._distance_in(attempt) for attempt in attempts])
        return BonaFideDistances(
            mated, numbers(attempts), non_mated, numbers(documents), numbers(photos)
        )

    def _distance_in(self, attempt: Attempt) -> float:
        document, live_photo = self._of([attempt, attempt.live_photo])
        return float(distances(document, live_photo, self._distance))

    def _some_with_faces(self, samples: Sequence[Sample]) -> list[Sample]:
        embedded = [sample for sample in samples if not np.isnan(self._of([sample])).any()]
        return pick_per_class(embedded, MAX_PHOTOS_FOR_THRESHOLD).get(None, [])

    def _of(self, samples: Sequence[Sample]) -> Embeddings:
        return self._rows[[self._row_by_id.get(document_id(sample), -1) for sample in samples]]
