"""Finds pictures that are all but the same on both sides of a split."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from pad_bench.api import Sample
from pad_bench.audit.findings import Finding
from pad_bench.preprocessing.similarity import Thumbnails

Sets = Mapping[str, Sequence[Sample]]
"""A fold's samples, by the name of their set."""


def near_duplicates(
    folds: Iterable[Sets], copy_groups: Mapping[str, int], thumbnails: Thumbnails
) -> list[Finding]:
    """A finding for each sample that is a copy of one in an earlier set of its fold."""
    place = {sample.id: index for index, sample in enumerate(thumbnails.samples)}
    clear, found = Finding("near-duplicates", "all", "similarity", "clear"), {}
    for sets in folds:
        for name, twin, detail in copies_across(sets, copy_groups):
            value = thumbnails.similarity(place[name], place[twin])
            finding = clear._replace(verdict="shortcut", value=value, detail=detail)
            found[frozenset([name, twin])] = finding
    return list(found.values()) or [clear]


def copies_across(sets: Sets, copy_groups: Mapping[str, int]) -> Iterator[tuple[str, str, str]]:
    """Each such sample's id, its twin's id, and a description of the pair."""
    first_of: dict[int, tuple[str, str]] = {}
    for set_name, samples in sets.items():
        for name in sorted(sample.id for sample in samples if sample.id in copy_groups):
            twin_set, twin = first_of.setdefault(copy_groups[name], (set_name, name))
            if twin_set != set_name:
                yield name, twin, f"{name} in {set_name} and {twin} in {twin_set}"
