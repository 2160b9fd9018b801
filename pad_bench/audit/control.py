"""The no-attack control: bona fide samples that only went the way of an attack set's files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from pad_bench.api import Box, Sample, UserError
from pad_bench.audit.rescoring import score_altered_copies
from pad_bench.inference.trained_run import LoadedModel, TrainedRun
from pad_bench.keys.syntax import source_digest
from pad_bench.media.encoding import Encoding, encoding_of
from pad_bench.preprocessing.crop_cache import CropCache
from pad_bench.preprocessing.crop_sample import face_square
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.preprocessing.face_sizes import face_sizes
from pad_bench.results.store import StoredJob
from pad_bench.results.treated import is_current, read_treated, write_treated
from pad_bench.splits.fold import species_of
from pad_bench.storage import digest

MIN_THROUGH_PIXELS, MAX_THROUGH_PIXELS = 16, 20_000
SAME_SIZE = 0.1
"""Faces vary by this much without any resampling."""


@dataclass(frozen=True)
class History:
    """What a species' files have been through, next to the bona fide ones."""

    scale: float
    encodings: Mapping[str, Encoding]
    """For each bona fide sample, that of an attack."""
    through: int | None

    def apply(self, sample: Sample, image: Image.Image, box: Box) -> tuple[Image.Image, Box]:
        size = _scaled(image, self.scale)
        if self.through:
            image = image.resize(
                _scaled(image, self.through / max(image.size)), Image.Resampling.BICUBIC
            )
        image = image.resize(size, Image.Resampling.BICUBIC)
        # Encoding again would only add to a loss that is already as great as the attack's.
        encoding = self.encodings[sample.id]
        if self.scale != 1 or self.through or encoding.loss > encoding_of(sample.path).loss:
            image = encoding.apply(image)
        return image, Box(*(self.scale * length for length in box))

    def describe(self) -> str:
        steps = [f"through {self.through} pixels"] * bool(self.through)
        steps += [f"resampled to {self.scale:.0%}"] * (self.scale != 1)
        formats = sorted(
            {e.format + " (not repeated)" * _is_lossy_otherwise(e) for e in self.encodings.values()}
        )
        return ", ".join([*steps, f"encoded as {' or '.join(formats)}"])


def store_control(trained: TrainedRun, job: StoredJob, through: int | None) -> None:
    if through is not None and not MIN_THROUGH_PIXELS <= through <= MAX_THROUGH_PIXELS:
        raise UserError(f"--through must be {MIN_THROUGH_PIXELS} to {MAX_THROUGH_PIXELS:,} pixels.")
    settings = digest([source_digest([Path(__file__)]), through])
    if is_current(job, "control", settings):
        return
    sets = {}
    notes: dict[str, str] = {}
    for test_sets in job.record.sets_by_model():
        with trained.load_model(job, next(iter(test_sets.values()))) as model:
            for name, files in test_sets.items():
                samples = trained.samples_in(job, files.test)
                pipeline = trained.pipeline(model)
                histories = _histories(pipeline.prepare(samples), pipeline.cache, through)
                live = [sample for sample in samples if not sample.is_attack]
                sets["control", name] = _score(trained, job, model, live, histories)
                notes |= {species: history.describe() for species, history in histories.items()}
    write_treated(job, "control", settings, sets, notes)


def _histories(
    samples: Sequence[Sample], crops: CropCache, through: int | None
) -> dict[str, History]:
    sizes = face_sizes(samples, crops)
    found = [sample for sample in samples if sample.id in sizes]
    live = sorted((s for s in found if not s.is_attack), key=lambda s: encoding_of(s.path).loss)
    usual = np.median([sizes[sample.id] for sample in live])
    histories = {}
    for species in species_of(found):
        attacks = [sample for sample in found if sample.species == species]
        scale = float(np.median([sizes[sample.id] for sample in attacks]) / usual)
        # Matched by rank, so that equal mixes of encodings change nothing.
        theirs = sorted((encoding_of(sample.path) for sample in attacks), key=lambda e: e.loss)
        encodings = {
            s.id: theirs[int((i + 0.5) * len(theirs) / len(live))] for i, s in enumerate(live)
        }
        histories[species] = History(1 if abs(scale - 1) < SAME_SIZE else scale, encodings, through)
    return histories


def _score(
    trained: TrainedRun,
    job: StoredJob,
    model: LoadedModel,
    live: Sequence[Sample],
    histories: Mapping[str, History],
) -> tuple[list[Sample], FrameScores]:
    """The bona fide samples as they are, and once more as each species."""
    scale = model.preprocessing.crop.scale

    def copies(
        sample: Sample, image: Image.Image, box: Box
    ) -> Iterator[tuple[str, Image.Image | None]]:
        yield "", face_square(sample, image, box, scale)
        for species, history in histories.items():
            yield species, face_square(sample, *history.apply(sample, image, box), scale)

    scored = score_altered_copies(trained, job, model, live, copies, 1 + len(histories))
    samples, scores = list(live), dict(scored[""])
    for species in histories:
        for sample in live:
            samples.append(replace(sample, id=f"{sample.id} as {species}", species=species))
            scores[samples[-1].id] = scored[species][sample.id]
    return samples, scores


def _scaled(image: Image.Image, scale: float) -> tuple[int, int]:
    return max(1, round(scale * image.width)), max(1, round(scale * image.height))


def _is_lossy_otherwise(encoding: Encoding) -> bool:
    return encoding.format not in ("JPEG", "PNG", "BMP", "PPM", "TIFF")


def species_by_history(jobs: Sequence[StoredJob]) -> dict[str, list[str]]:
    """Group the species by the description of what their stored control went through."""
    groups: dict[str, list[str]] = {}
    for job in jobs:
        index = read_treated(job, "control")
        if index is None:
            continue
        for species, history in index.notes.items():
            if species not in groups.setdefault(history, []):
                groups[history].append(species)
    return groups
