"""The code that the adapters of morph datasets share."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pad_bench.api import ANY, Count, Dataset, Sample, Split
from pad_bench.datasets import ReleaseCopy
from padbench_plugins.datasets.pairing import Pairing

ANY_STEM = ".*"
"""A stem pattern that accepts every file, and finds no subjects in its name."""


class MorphReleaseCopy:
    """A `ReleaseCopy` for morph datasets, which reads each image's subjects from its file name."""

    def __init__(self, name: str, root: Path | None, given_path: Path, layout: str) -> None:
        """Start an empty copy as `ReleaseCopy` does, or raise `UserError` if `root` is None."""
        self._copy = ReleaseCopy(name, root, given_path, layout)
        assert root is not None
        self.root = root
        """The folder that the samples' ids are relative to."""

    def add(
        self,
        files: Sequence[Path],
        species: str | None,
        stem_pattern: str = ANY_STEM,
        subject_prefix: str = "london",
        split: Split = "test",
    ) -> None:
        """Add the images of one morphing method, or bona fide images if `species` is None.

        `stem_pattern` is a regular expression for the lower-case file name without its extension.
        A file that does not match is left out. Each group in the pattern captures the number of
        one subject, who is named `PREFIX-NUMBER`. Datasets that show the same people must
        therefore use the same `subject_prefix`.
        """
        for file in files:
            match = re.fullmatch(stem_pattern, file.stem.lower())
            if not match:
                self._copy.unlisted.append(file.as_posix())
                continue
            sample_id = file.relative_to(self.root).as_posix()
            distinct_numbers = dict.fromkeys(match.groups())
            subjects = tuple(f"{subject_prefix}-{number}" for number in distinct_numbers)
            attributes = {"category": "morph"} if species else {}
            self._copy.add(Sample(sample_id, file, species, subjects, split, attributes))

    def dataset(
        self,
        expected: Mapping[str | None, int],
        bona_fide_from: Sequence[str] = (),
        pairing: Pairing | None = None,
    ) -> Dataset:
        """Return the added samples as a dataset, which is incomplete if any class has too few.

        `expected` has the release's number of images for each species, and for the bona fide class
        under the key None. Unlike in `ReleaseCopy`, having too many images only causes a note.
        With a `pairing`, the dataset also has pairs of documents and live photos.
        """
        present = Counter(sample.species for sample in self._copy.samples.values())
        counts = [Count(ANY, species, number) for species, number in expected.items()]
        borrows_bona_fides = bool(bona_fide_from) and present[None] == 0
        if borrows_bona_fides:
            counts = [count for count in counts if count.species]

        shortages = []
        notes = []
        for _, species, number in counts:
            comparison = f"{present[species]:,} of {number:,} {species or 'bona fide'}"
            if present[species] < number:
                shortages.append(comparison)
            elif present[species] > number:
                notes.append(f"{self._copy.name} has more than the release: {comparison}.")
        dataset = self._copy.dataset(counts, notes=notes, bona_fide_from=bona_fide_from)
        return replace(dataset, incomplete=", ".join(shortages) or None, pairs=pairing)
