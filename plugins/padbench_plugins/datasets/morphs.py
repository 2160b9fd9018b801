"""What the adapters of morph datasets share."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from pad_bench.api import Dataset, Sample, Split, UserError
from pad_bench.console import some


class Collector:
    """Gathers one dataset's samples, and compares them with the release's counts."""

    def __init__(self, name: str, root: Path | None, given: Path, expected_folders: str) -> None:
        if root is None:
            raise UserError(
                f"{given} is not {name}. Give the folder that holds {expected_folders}."
            )
        self.name, self.root = name, root
        self.samples: dict[tuple[Path, str], Sample] = {}
        self._misnamed: list[str] = []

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
                self._misnamed.append(file.name)
                continue
            if twin := self.samples.get((file.parent, file.stem)):
                raise UserError(f"{twin.path} and {file} are one image. Remove one.")
            self.samples[file.parent, file.stem] = Sample(
                file.relative_to(self.root).as_posix(),
                file,
                species,
                tuple(dict.fromkeys(f"{population}-{number}" for number in match.groups())),
                split,
                {"category": "morph"} if species else {},
            )

    def dataset(
        self, expected: Mapping[str | None, int], bona_fide_from: Sequence[str] = ()
    ) -> Dataset:
        """`expected` has the release's count of each species, and under None of bona fides."""
        found = Counter(sample.species for sample in self.samples.values())
        gaps = [
            f"{found[species]:,} of {count:,} {species or 'bona fide'}"
            for species, count in expected.items()
            if found[species] < count and (species or found[None] or not bona_fide_from)
        ]
        notes = [
            f"{self.name} has {found[species]:,} {species or 'bona fide'}; the release {count:,}."
            for species, count in expected.items()
            if found[species] > count
        ]
        if self._misnamed:
            notes.append(f"Left out, as their names are not {self.name}'s: {some(self._misnamed)}.")
        return Dataset(
            self.name,
            list(self.samples.values()),
            incomplete=", ".join(gaps) or None,
            notes=notes,
            bona_fide_from=bona_fide_from,
        )
