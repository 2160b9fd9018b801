"""Finds nearly identical pictures that are on both sides of a split."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pad_bench.api import Sample
from pad_bench.api.samples import document_id
from pad_bench.audit.findings import Finding
from pad_bench.preprocessing.similarity import Thumbnails

Sets = Mapping[str, Sequence[Sample]]
"""A fold's samples, by the name of their set."""


class LeakedCopy(NamedTuple):
    """A sample that is a copy of one in an earlier set of the same fold."""

    sample_id: str
    original_id: str
    description: str
    """The two ids and their sets, in words."""


def near_duplicates(
    folds: Iterable[Sets], copy_groups: Mapping[str, int], thumbnails: Thumbnails
) -> list[Finding]:
    """Return a finding for each pair of copies in two sets of a fold, or else one `clear` finding.

    `copy_groups` has a number for each sample id. Samples with the same number are copies.
    """
    row_by_id = {sample.id: row for row, sample in enumerate(thumbnails.samples)}
    clear = Finding("near-duplicates", "all", "similarity", "clear")
    by_pair = {}  # a pair may leak in several folds, but is reported once
    for sets in folds:
        for sample_id, original_id, description in leaked_copies(sets, copy_groups):
            similarity = thumbnails.similarity(row_by_id[sample_id], row_by_id[original_id])
            pair = frozenset([sample_id, original_id])
            by_pair[pair] = clear._replace(verdict="shortcut", value=similarity, detail=description)
    return list(by_pair.values()) or [clear]


def leaked_copies(sets: Sets, copy_groups: Mapping[str, int]) -> Iterator[LeakedCopy]:
    """Yield each sample whose group of copies first appears in an earlier set of the fold."""
    first_in_group: dict[int, tuple[str, str]] = {}
    for set_name, samples in sets.items():
        for sample_id in sorted(set(map(document_id, samples)) & copy_groups.keys()):
            group = copy_groups[sample_id]
            original_set, original_id = first_in_group.setdefault(group, (set_name, sample_id))
            if original_set != set_name:
                description = f"{sample_id} in {set_name} and {original_id} in {original_set}"
                yield LeakedCopy(sample_id, original_id, description)
