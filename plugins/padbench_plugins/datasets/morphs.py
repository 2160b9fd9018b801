"""What the adapters of morph datasets share."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pad_bench.api import ANY, Count, Dataset, Sample, Split
from pad_bench.datasets import ReleaseCopy


class Collector:
    """Gathers one dataset's samples, and compares them with the release's counts."""

    def __init__(self, name: str, root: Path | None, given: Path, layout: str) -> None:
        self._copy, self.root = ReleaseCopy(name, root, given, layout), root or given

    def add(
        self,
        files: Sequence[Path],
        species: str | None,
        grammar: str = ".*",
        population: str = "london",
        split: Split = "test",
    ) -> None:
        """The groups of `grammar` are the subjects in a file's stem, within `population`."""
        for file in files:
            if not (match := re.fullmatch(grammar, file.stem.lower())):
                self._copy.unlisted.append(file.as_posix())
                continue
            name = file.relative_to(self.root).as_posix()
            subjects = dict.fromkeys(f"{population}-{number}" for number in match.groups())
            attributes = {"category": "morph"} if species else {}
            self._copy.add(Sample(name, file, species, tuple(subjects), split, attributes))

    def dataset(
        self, expected: Mapping[str | None, int], bona_fide_from: Sequence[str] = ()
    ) -> Dataset:
        """`expected` has the release's count of each species, and under None of bona fides."""
        found = Counter(sample.species for sample in self._copy.samples.values())
        borrows = bona_fide_from and not found[None]
        counts = [Count(ANY, s, number) for s, number in expected.items() if s or not borrows]
        told = {
            c: f"{found[c.species]:,} of {c.number:,} {c.species or 'bona fide'}" for c in counts
        }
        gaps = [text for count, text in told.items() if found[count.species] < count.number]
        notes = [
            f"{self._copy.name} has more than the release: {text}."
            for count, text in told.items()
            if found[count.species] > count.number
        ]
        dataset = self._copy.dataset(counts, notes=notes, bona_fide_from=bona_fide_from)
        return replace(dataset, incomplete=", ".join(gaps) or None)
