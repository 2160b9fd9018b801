"""Refuses a fold that leaks or lacks a class, before anything is trained."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from pathlib import PurePosixPath

from pad_bench.api import Sample, UserError
from pad_bench.console import some
from pad_bench.splits.folds import Fold
from pad_bench.splits.protocol import Protocol


def check_leaks(fold: Fold, protocol: Protocol, dataset: str, contents: Mapping[str, str]) -> None:
    """Train, dev and test may share no sample, and no subject if the protocol says so."""
    declared = {frozenset(pair) for pair in protocol.known_overlaps.get(dataset, [])}
    sets = {"train": fold.train, "dev": fold.dev, "test": fold.tested}
    for (one, first), (other, second) in combinations(sets.items(), 2):
        leak = f"Fold {fold.name!r} of {dataset} leaks: {one} and {other} share"
        by_content = defaultdict(list)
        for sample in first:
            by_content[contents[sample.id]].append(sample)
        for sample in second:
            for twin in by_content.get(contents[sample.id], []):
                if frozenset(PurePosixPath(s.id).stem for s in (twin, sample)) not in declared:
                    raise UserError(
                        f"{leak} a sample, as {twin.id} and {sample.id} have the same bytes. "
                        "Remove one, or put both in one split."
                    )
        if protocol.subject_disjoint and (fold.dev_by_subject or other == "test"):
            shown_in = {subject: sample.id for sample in first for subject in sample.subjects}
            shared = {name: s.id for s in second for name in s.subjects if name in shown_in}
            if shared:
                name = min(shared)
                raise UserError(
                    f"{leak} the subjects {some(sorted(shared))}, as in {shown_in[name]} and "
                    f"{shared[name]}. Keep each subject in one split, or drop the manifest's "
                    "split column to have it split by subject."
                )


def check_classes(
    fold: Fold, protocol: Protocol, learning: str, usable: Collection[str] | None = None
) -> None:
    """Each set needs its classes: among the `usable` ids, once the faces have been cropped."""
    both = (False, True)
    needs: list[tuple[str, Sequence[Sample], Sequence[bool]]] = [
        ("train", fold.train, {"supervised": both, "one-class": (False,), "frozen": ()}[learning]),
        ("dev", fold.dev, both if protocol.threshold == "dev-eer" else (False,)),
        *((name, samples, both) for name, samples in fold.tests.items()),
    ]
    for name, samples, classes in needs:
        present = {s.is_attack for s in samples if usable is None or s.id in usable}
        for is_attack in classes:
            if is_attack not in present:
                lack = f"no {'attack' if is_attack else 'bona fide'} sample"
                if usable is not None:
                    lack += " that can be read and shows a face"
                raise UserError(
                    f"The {name} set of fold {fold.name!r} has {lack}. "
                    "Add some, as with a further --data, or choose other folds with --fold."
                )
