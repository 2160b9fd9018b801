"""Gathers a copy of a published dataset, and compares it with the release."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path, PurePosixPath

from pad_bench.api import Count, Dataset, Sample, UserError
from pad_bench.console import abbreviate


class ReleaseCopy:
    def __init__(self, name: str, found: object, given: Path, layout: str) -> None:
        if not found:
            raise UserError(f"{given} is not {name}. Give the folder that holds {layout}.")
        self.name = name
        self.samples: dict[str, Sample] = {}
        """By lower-case id without its extension, which differs among copies."""
        self.unlisted: list[str] = []

    def add(self, sample: Sample, key: str = "") -> None:
        twin = self.samples.setdefault(key or sample.id.rpartition(".")[0].lower(), sample)
        if twin is not sample:
            raise UserError(f"{twin.path} and {sample.path} are one sample. Remove one.")

    def dataset(
        self,
        expected: Sequence[Count],
        listed: Iterable[str] = (),
        *,
        incomplete: str | None = None,
        notes: Sequence[str] = (),
        bona_fide_from: Sequence[str] = (),
        lists: Callable[[str], Collection[str]] | None = None,
    ) -> Dataset:
        """Return the samples as a dataset, which is incomplete unless it has the expected counts.

        `listed` has the release's ids without their extensions, if they are known. The keyword
        arguments are the fields of `Dataset` with the same names.
        """
        samples = list(self.samples.values())
        if self.unlisted:
            names = [PurePosixPath(name).name for name in self.unlisted]
            notes = [*notes, f"Left out, as {self.name} has no such files: {abbreviate(names)}."]
        return Dataset(
            self.name,
            samples,
            incomplete=incomplete or ", ".join(_differences(samples, expected)) or None,
            notes=notes,
            bona_fide_from=bona_fide_from,
            expected=expected,
            missing=[name for name in listed if name.lower() not in self.samples],
            unlisted=self.unlisted,
            lists=lists,
        )


def _differences(samples: Collection[Sample], expected: Sequence[Count]) -> list[str]:
    """By split, unless a class differs where the total does not."""
    found = [count.found_in(samples) for count in expected]
    wanted, present = Counter[str](), Counter[str]()
    for count, number in zip(expected, found, strict=True):
        wanted[count.split or "samples"] += count.number
        present[count.split or "samples"] += number
    return [f"{present[n]:,} of {wanted[n]:,} {n}" for n in wanted if present[n] != wanted[n]] or [
        f"{number:,} of {count.number:,} {count.species or 'bona fide'}"
        for count, number in zip(expected, found, strict=True)
        if number != count.number
    ]
