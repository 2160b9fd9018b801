"""The control: tests whether a detector reacts to the attacks' resolution and compression alone.

For each species, it gives the bona fide test samples the face size and the encoding of that
species, and scores them as if they were attacks. They contain no attack, so a detector that tells
them from the originals is using an artefact of the files.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from pad_bench.api import Box, Sample, UserError
from pad_bench.audit.rescoring import score_altered_copies
from pad_bench.inference.loaded_model import LoadedModel
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.keys.syntax import source_digest
from pad_bench.media.encoding import Encoding, encoding_of
from pad_bench.preprocessing.crop_cache import CropCache
from pad_bench.preprocessing.crop_sample import face_region
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.preprocessing.face_sizes import face_sizes
from pad_bench.results.store import StoredJob
from pad_bench.results.treated import is_current, read_treated, write_treated
from pad_bench.splits.fold import species_of
from pad_bench.storage import digest

MIN_THROUGH_PIXELS, MAX_THROUGH_PIXELS = 16, 20_000
SAME_SIZE_TOLERANCE = 0.1
"""Face sizes that differ by less than this share count as equal. Faces vary so much by nature."""
REPRODUCIBLE_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF")
"""The formats whose effect the control can imitate: JPEG, and those that lose nothing."""
ORIGINAL = ""
"""The name of the unaltered copy of a sample. The other copies are named after their species."""


@dataclass(frozen=True)
class Imitation:
    """The processing that makes the bona fide files similar to those of one species."""

    scale: float
    """The species' median face size, divided by that of the bona fide samples."""
    encodings: Mapping[str, Encoding]
    """The encoding of an attack to give to each bona fide sample, by the sample's id."""
    through: int | None
    """If given, a frame is first resized so that its longer side has this many pixels."""

    def apply(self, sample: Sample, image: Image.Image, box: Box) -> tuple[Image.Image, Box]:
        """Return a processed copy of a bona fide sample's frame, and the face box in that copy."""
        final_size = _scaled_size(image, self.scale)
        if self.through:
            intermediate_size = _scaled_size(image, self.through / max(image.size))
            image = image.resize(intermediate_size, Image.Resampling.BICUBIC)
        image = image.resize(final_size, Image.Resampling.BICUBIC)
        # A frame that was not resampled still has the loss of its own encoding. If that is already
        # as great as the attack's, encoding it again would only add to it.
        is_resampled = self.scale != 1 or bool(self.through)
        encoding = self.encodings[sample.id]
        if (
            is_resampled
            or encoding.compression_strength > encoding_of(sample.path).compression_strength
        ):
            image = encoding.apply(image)
        return image, Box(*(self.scale * length for length in box))

    def describe(self) -> str:
        """Return the steps in words, such as `resampled to 50%, encoded as JPEG`."""
        steps = []
        if self.through:
            steps.append(f"through {self.through} pixels")
        if self.scale != 1:
            steps.append(f"resampled to {self.scale:.0%}")
        formats = sorted({_describe_format(encoding) for encoding in self.encodings.values()})
        steps.append(f"encoded as {' or '.join(formats)}")
        return ", ".join(steps)


def store_control(trained: TrainedRun, job: StoredJob, through: int | None) -> None:
    """Score the control of each test set, and store it in the job's folder unless it is there.

    `through` is the small size in pixels at which the attacks were made, if they were enlarged
    afterwards. The files do not reveal that size, so the user must give it.
    """
    if through is not None and not MIN_THROUGH_PIXELS <= through <= MAX_THROUGH_PIXELS:
        raise UserError(f"--through must be {MIN_THROUGH_PIXELS} to {MAX_THROUGH_PIXELS:,} pixels.")
    settings = digest([source_digest([Path(__file__)]), through])
    if is_current(job, "control", settings):
        return
    scored_sets = {}
    descriptions: dict[str, str] = {}
    for test_sets in job.record.sets_by_model():
        first_set = next(iter(test_sets.values()))
        with trained.load_model(job, first_set) as model:
            for name, files in test_sets.items():
                samples = trained.samples_in(job, files.test)
                pipeline = trained.pipeline(model)
                imitations = _imitations(pipeline.prepare(samples), pipeline.cache, through)
                bona_fides = [sample for sample in samples if not sample.is_attack]
                scored_sets["control", name] = _score_control(
                    trained, job, model, bona_fides, imitations
                )
                for species, imitation in imitations.items():
                    descriptions[species] = imitation.describe()
    write_treated(job, "control", settings, scored_sets, descriptions)


def _imitations(
    samples: Sequence[Sample], crops: CropCache, through: int | None
) -> dict[str, Imitation]:
    """Return the imitation of each species, as measured on the samples that show a face."""
    sizes = face_sizes(samples, crops)
    with_face = [sample for sample in samples if sample.id in sizes]
    bona_fides = [sample for sample in with_face if not sample.is_attack]
    bona_fides.sort(key=lambda sample: encoding_of(sample.path).compression_strength)
    bona_fide_size = np.median([sizes[sample.id] for sample in bona_fides])
    imitations = {}
    for species in species_of(with_face):
        attacks = [sample for sample in with_face if sample.species == species]
        scale = float(np.median([sizes[sample.id] for sample in attacks]) / bona_fide_size)
        if abs(scale - 1) < SAME_SIZE_TOLERANCE:
            scale = 1
        imitations[species] = Imitation(scale, _matched_encodings(bona_fides, attacks), through)
    return imitations


def _matched_encodings(
    bona_fides_by_loss: Sequence[Sample], attacks: Sequence[Sample]
) -> dict[str, Encoding]:
    """Return an attack's encoding for each bona fide sample, by the sample's id.

    Each sample gets the encoding at its own quantile of compression loss. If both classes have the
    same mix of encodings, every sample therefore keeps the one that it has.
    """
    attack_encodings = [encoding_of(sample.path) for sample in attacks]
    attack_encodings.sort(key=lambda encoding: encoding.compression_strength)
    matched = {}
    for rank, sample in enumerate(bona_fides_by_loss):
        attack_rank = int((rank + 0.5) * len(attack_encodings) / len(bona_fides_by_loss))
        matched[sample.id] = attack_encodings[attack_rank]
    return matched


def _score_control(
    trained: TrainedRun,
    job: StoredJob,
    model: LoadedModel,
    bona_fides: Sequence[Sample],
    imitations: Mapping[str, Imitation],
) -> tuple[list[Sample], FrameScores]:
    """Return the control's samples and their scores.

    The samples are the bona fide ones as they are, and a stand-in for each of them in each species.
    """
    crop = model.preprocessing.crop

    def altered_copies(
        sample: Sample, image: Image.Image, box: Box
    ) -> Iterator[tuple[str, Image.Image | None]]:
        yield ORIGINAL, face_region(sample, image, box, crop)
        for species, imitation in imitations.items():
            yield species, face_region(sample, *imitation.apply(sample, image, box), crop)

    copy_count = 1 + len(imitations)
    by_copy = score_altered_copies(trained, job, model, bona_fides, altered_copies, copy_count)
    samples = list(bona_fides)
    scores = dict(by_copy[ORIGINAL])
    for species in imitations:
        for sample in bona_fides:
            stand_in = replace(sample, id=f"{sample.id} as {species}", species=species)
            samples.append(stand_in)
            scores[stand_in.id] = by_copy[species][sample.id]
    return samples, scores


def _scaled_size(image: Image.Image, scale: float) -> tuple[int, int]:
    return max(1, round(scale * image.width)), max(1, round(scale * image.height))


def _describe_format(encoding: Encoding) -> str:
    if encoding.format in REPRODUCIBLE_FORMATS:
        return encoding.format
    return f"{encoding.format} (not repeated)"


def species_by_imitation(jobs: Sequence[StoredJob]) -> dict[str, list[str]]:
    """Return the species of the jobs' stored controls, grouped by `Imitation.describe`."""
    groups: dict[str, list[str]] = {}
    for job in jobs:
        index = read_treated(job, "control")
        if index is None:
            continue
        for species, description in index.notes.items():
            group = groups.setdefault(description, [])
            if species not in group:
                group.append(species)
    return groups
