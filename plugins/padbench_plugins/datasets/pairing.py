"""Pairs the documents of a published morph dataset with other photos of their people."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pad_bench.api import Pair, Sample


class Pairing:
    """Implements `Dataset.pairs` for a dataset whose file names say what a morph was made from.

    A source photo's morphs meet the person's other photos. The source itself is the bona fide
    document, and meets the same ones. Photos from another sitting are preferred.
    """

    def __init__(self, photo_pattern: str) -> None:
        """`photo_pattern` finds the lower-case name of a photo within a file's name."""
        self._photo_pattern = photo_pattern

    def sources(self, morph: Sample) -> list[str]:
        """Return the names of the photos that a morph was made from, in its subjects' order."""
        return self._photo_names(morph)

    def sitting(self, photo_name: str) -> str | None:
        """Return what two photos of a person share if they were taken together. None if unknown."""
        return None

    def can_be_live(self, photo_name: str) -> bool:
        return True

    def attributes(self, source_name: str) -> dict[str, str]:
        """Return the attributes of the attempts whose document is, or was made from, this photo."""
        return {}

    def __call__(self, samples: Sequence[Sample]) -> Iterator[Pair]:
        photos: dict[str, dict[str, Sample]] = defaultdict(dict)
        for sample in sorted(samples, key=lambda sample: sample.id):
            if not sample.is_attack and sample.subjects and (names := self._photo_names(sample)):
                photos[sample.subjects[0]][names[0]] = sample

        document_names: dict[str, set[str]] = defaultdict(set)
        # FRLL-Morphs has a few morphs of one person with themselves, which can fool no gate.
        for morph in (sample for sample in samples if len(sample.subjects) == 2):
            sources = list(zip(morph.subjects, self.sources(morph), strict=True))
            files = [
                photos[person][name].path for person, name in sources if name in photos[person]
            ]
            for person, name in sources:
                document_names[person].add(name)
                yield from self._pairs(morph, name, photos[person], files)

        for person, own_photos in photos.items():
            for name in sorted(document_names[person]) or list(own_photos)[:1]:
                if document := own_photos.get(_document_name(name, own_photos)):
                    yield from self._pairs(document, name, own_photos, [])

    def _photo_names(self, sample: Sample) -> list[str]:
        return [match[0] for match in re.finditer(self._photo_pattern, sample.path.name.lower())]

    def _pairs(
        self, document: Sample, source: str, photos: dict[str, Sample], source_files: list[Path]
    ) -> Iterator[Pair]:
        taken = _document_name(source, photos)
        others = [name for name in photos if name != taken and self.can_be_live(name)]
        sitting = self.sitting(source)
        later = [name for name in others if self.sitting(name) != sitting]
        for name in later or others:
            yield Pair(document.id, photos[name], source_files, not later, self.attributes(source))


def _document_name(source: str, photos: dict[str, Sample]) -> str:
    """Name a source's bona fide document: itself, or another photo if the copy lacks it."""
    return source if source in photos else next(iter(photos), source)
