"""Refuses a fold that leaks or lacks a class, before anything is trained."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations

from pad_bench.api import Dataset, Sample, UserError
from pad_bench.console import abbreviate
from pad_bench.splits.fold import Fold, subjects_of, unique_samples
from pad_bench.splits.links import linked_pairs
from pad_bench.splits.protocol import Protocol


def check_leaks(
    fold: Fold, protocol: Protocol, dataset: Dataset, digests: Mapping[str, str]
) -> list[str]:
    """Train, dev and test may share no sample or recording, and no subject if the protocol says so.

    Returns a line for each kind of overlap that the protocol tolerates and the fold has.
    """
    datasets = [part.name for part in dataset.parts]
    known_twins, known_subjects, allowed = set(), set(), []
    for (one, first), (other, second) in combinations(fold.sets.items(), 2):
        leak = f"Fold {fold.name!r} of {dataset.name} leaks: {one} and {other} share"
        for twin, sample in identical_pairs(first, second, digests):
            if not protocol.declares(datasets, twin, sample):
                raise UserError(
                    f"{leak} a sample, as {twin.id} and {sample.id} have the same bytes. "
                    "Remove one, or put both in one split. `padbench data check` lists them all."
                )
            known_twins.add(sample.id)
        for pair in linked_pairs(first, [s for s in second if s.id not in known_twins]):
            raise UserError(
                f"{leak} a recording, as {pair}. Put each recording in one split, or drop the "
                "manifest's split column. If they are of different people, name their subjects, "
                "and give each video a name of its own."
            )
        if protocol.subject_disjoint and (fold.dev_by_subject or other == "test"):
            shown_in = {subject: sample.id for sample in first for subject in sample.subjects}
            shared = {name: s.id for s in second for name in s.subjects if name in shown_in}
            known_subjects |= {name for name in shared if protocol.shares(datasets, name)}
            if names := sorted(shared.keys() - known_subjects):
                raise UserError(
                    f"{leak} the subjects {abbreviate(names)}, as in {shown_in[names[0]]} and "
                    f"{shared[names[0]]}. Keep each subject in one split, or drop the manifest's "
                    "split column to have it split by subject."
                )
    seen = subjects_of(fold.train + fold.dev) & subjects_of(fold.tested)
    if seen and not protocol.subject_disjoint:
        allowed.append(f"KNOWN LEAK of the protocol: {len(seen)} subjects are on both sides.")
    return allowed + [
        f"KNOWN LEAK of the official split: {len(found)} {what} on both sides."
        for what, found in {"files are": known_twins, "subjects are": known_subjects}.items()
        if found
    ]


def split_caveats(folds: Sequence[Fold]) -> list[str]:
    """Each way in which people may be on both sides of these folds' splits."""
    caveats = []
    samples = unique_samples(*(fold.train + fold.dev + fold.tested for fold in folds))
    if anonymous := sum(not sample.subjects for sample in samples):
        caveats.append(no_subject_caveat(f"{anonymous:,} of {len(samples):,}"))
    if not all(fold.dev_by_subject for fold in folds):
        caveats.append("POSSIBLE LEAK: with so few subjects, the dev set shares some with train.")
    return caveats


def no_subject_caveat(how_many: str) -> str:
    return (
        f"POSSIBLE LEAK: {how_many} samples name no subject, so their people may be in both "
        "training and test."
    )


def identical_pairs(
    first: Sequence[Sample], second: Sequence[Sample], digests: Mapping[str, str]
) -> Iterator[tuple[Sample, Sample]]:
    """The pairs with the same bytes."""
    wanted = {digests[sample.id] for sample in second}
    by_content = defaultdict(list)
    for sample in first:
        if digests[sample.id] in wanted:
            by_content[digests[sample.id]].append(sample)
    return ((twin, s) for s in second for twin in by_content.get(digests[s.id], []))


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


def mislabelled_copies(samples: Sequence[Sample], digests: Mapping[str, str]) -> list[str]:
    """The pairs of files that have the same bytes, and of which only one is an attack."""
    first: dict[str, Sample] = {}
    pairs = []
    for sample in samples:
        twin = first.setdefault(digests[sample.id], sample)
        if twin.is_attack != sample.is_attack:
            pairs.append(f"{twin.id} = {sample.id}")
    return pairs
