"""The no-attack control: bona fide samples that only went the way of an attack set's files."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from pad_bench.api import Box, Sample
from pad_bench.audit.rescoring import rescore
from pad_bench.data.cropping import square_of
from pad_bench.data.encoding import Encoding, encoding_of
from pad_bench.data.equalising import face_sizes
from pad_bench.results.store import Result
from pad_bench.results.treated import is_current, write_treated
from pad_bench.results.writing import FrameScores
from pad_bench.runner.trained import Model, TrainedRun
from pad_bench.splits.fold import species_of
from pad_bench.storage import digest, source_digest

SAME_SIZE = 0.1
"""Faces vary by this much without any resampling."""


@dataclass(frozen=True)
class History:
    """What a species' files have been through, next to the bona fide ones."""

    scale: float
    encodings: tuple[Encoding, ...]
    through: int | None

    def apply(self, sample: Sample, image: Image.Image, box: Box) -> tuple[Image.Image, Box]:
        size = _scaled(image, self.scale)
        if self.through:
            image = image.resize(
                _scaled(image, self.through / max(image.size)), Image.Resampling.BICUBIC
            )
        image = image.resize(size, Image.Resampling.BICUBIC)
        # A sample whose own encoding is one of the attacks' is left in it, as a camera's would be.
        own = encoding_of(sample.path)
        if self.scale != 1 or self.through or own not in self.encodings:
            drawn = self.encodings[int(digest(sample.id)[:8], 16) % len(self.encodings)]
            image = (own if own in self.encodings else drawn).apply(image)
        return image, Box(*(self.scale * length for length in box))

    def describe(self) -> str:
        steps = [f"through {self.through} pixels"] * bool(self.through)
        steps += [f"resampled to {self.scale:.0%}"] * (self.scale != 1)
        formats = sorted(
            {e.format + " (not repeated)" * _is_lossy_otherwise(e) for e in self.encodings}
        )
        return ", ".join([*steps, f"encoded as {' or '.join(formats)}"])


def store_control(trained: TrainedRun, result: Result, through: int | None) -> None:
    settings = digest([source_digest(Path(__file__)), through])
    if is_current(result, "control", settings):
        return
    sets = {}
    notes: dict[str, str] = {}
    with trained.model(result) as model:
        for name, files in result.record.test_sets.items():
            samples = trained.samples(result, files.test)
            histories = _histories(samples, trained.crops(samples), through)
            live = [sample for sample in samples if not sample.is_attack]
            sets["control", name] = _score(trained, result, model, live, files.face, histories)
            notes |= {species: history.describe() for species, history in histories.items()}
    write_treated(result, "control", settings, sets, notes)


def _histories(
    samples: Sequence[Sample], crops: Mapping[str, Path], through: int | None
) -> dict[str, History]:
    sizes = face_sizes(samples, crops)
    found = [sample for sample in samples if sample.id in sizes]
    usual = np.median([sizes[sample.id] for sample in found if not sample.is_attack])
    histories = {}
    for species in species_of(found):
        attacks = [sample for sample in found if sample.species == species]
        scale = float(np.median([sizes[sample.id] for sample in attacks]) / usual)
        counts = Counter(encoding_of(sample.path) for sample in attacks)
        common = (
            e for e, count in counts.items() for _ in range(round(100 * count / len(attacks)))
        )
        encodings = tuple(common) or tuple(counts)
        histories[species] = History(1 if abs(scale - 1) < SAME_SIZE else scale, encodings, through)
    return histories


def _score(
    trained: TrainedRun,
    result: Result,
    model: Model,
    live: Sequence[Sample],
    face: int | None,
    histories: Mapping[str, History],
) -> tuple[list[Sample], FrameScores]:
    """The bona fide samples as they are, and once more as each species."""
    scale = model.options.crop().scale

    def copies(
        sample: Sample, image: Image.Image, box: Box
    ) -> Iterator[tuple[str, Image.Image | None]]:
        yield "", square_of(sample, image, box, scale)
        for species, history in histories.items():
            yield species, square_of(sample, *history.apply(sample, image, box), scale)

    scored = rescore(trained, result, model, live, face, copies, 1 + len(histories))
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
