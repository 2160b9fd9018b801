"""Refuses a fold that leaks or lacks a class, before anything is trained."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations

from pad_bench.api import Dataset, Sample, UserError
from pad_bench.console import abbreviate
from pad_bench.datasets.attributes import has_guessed_subject
from pad_bench.splits.fold import Fold, subjects_of, unique_samples
from pad_bench.splits.links import describe_links
from pad_bench.splits.protocol import Protocol


def check_leaks(
    fold: Fold, protocol: Protocol, dataset: Dataset, digests: Mapping[str, str]
) -> list[str]:
    """Refuse a fold whose train, dev and test sets share a file, a recording or a subject.

    A protocol can tolerate shared subjects, and the known overlaps of an official split. This
    returns a caveat for each kind of tolerated overlap that the fold has.
    """
    dataset_names = [part.name for part in dataset.parts]
    known_copies: set[str] = set()
    known_subjects: set[str] = set()
    for (first_name, first), (second_name, second) in combinations(fold.sets.items(), 2):
        prefix = f"Fold {fold.name!r} of {dataset.name} leaks: {first_name} and {second_name} share"

        for original, copy in identical_pairs(first, second, digests):
            if not protocol.is_known_overlap(dataset_names, original, copy):
                raise UserError(
                    f"{prefix} a sample, as {original.id} and {copy.id} have the same bytes. "
                    "Remove one, or put both in one split. `padbench data check` lists them all."
                )
            known_copies.add(copy.id)

        without_copies = [sample for sample in second if sample.id not in known_copies]
        link = next(describe_links(first, without_copies), None)
        if link is not None:
            raise UserError(
                f"{prefix} a recording, as {link}. Put each recording in one split, or drop the "
                "manifest's split column. If they are of different people, name their subjects, "
                "and give each video a name of its own."
            )

        # If there were too few subjects to split dev off by subject, train and dev may share some.
        may_share = not fold.dev_by_subject and second_name == "dev" and not protocol.pairs
        if protocol.subject_disjoint and not may_share:
            first_examples = _example_of_each_subject(first)
            second_examples = _example_of_each_subject(second)
            shared = first_examples.keys() & second_examples.keys()
            known_subjects |= {
                name for name in shared if protocol.is_known_shared_subject(dataset_names, name)
            }
            leaked = sorted(shared - known_subjects)
            if leaked:
                raise UserError(
                    f"{prefix} the subjects {abbreviate(leaked)}, as in "
                    f"{first_examples[leaked[0]]} and {second_examples[leaked[0]]}. Keep each "
                    "subject in one split, or drop the manifest's split column to have it split "
                    "by subject."
                )

    caveats = []
    on_both_sides = subjects_of(fold.train + fold.dev) & subjects_of(fold.test_samples)
    if on_both_sides and not protocol.subject_disjoint:
        caveats.append(
            f"KNOWN LEAK of the protocol: {len(on_both_sides)} subjects are on both sides."
        )
    if known_copies:
        caveats.append(
            f"KNOWN LEAK of the official split: {len(known_copies)} files are on both sides."
        )
    if known_subjects:
        caveats.append(
            f"KNOWN LEAK of the official split: {len(known_subjects)} subjects are on both sides."
        )
    return caveats


def _example_of_each_subject(samples: Sequence[Sample]) -> dict[str, str]:
    """Map each subject to the id of one sample that shows them."""
    return {subject: sample.id for sample in samples for subject in sample.subjects}


def split_caveats(folds: Sequence[Fold]) -> list[str]:
    """Return a caveat for each way in which a person could be on both sides of a fold's split."""
    if not any(fold.train or fold.dev for fold in folds):
        return []
    caveats = []
    samples = unique_samples(*(fold.train + fold.dev + fold.test_samples for fold in folds))
    anonymous_count = sum(not sample.subjects for sample in samples)
    if anonymous_count:
        caveats.append(no_subject_caveat(f"{anonymous_count:,} of {len(samples):,}"))
    if any(map(has_guessed_subject, samples)):
        caveats.append(
            "POSSIBLE LEAK: subjects were guessed from names, so one person may be in both "
            "training and test."
        )
    if not all(fold.dev_by_subject for fold in folds):
        caveats.append("POSSIBLE LEAK: with so few subjects, the dev set shares some with train.")
    return caveats


def no_subject_caveat(how_many: str) -> str:
    """Return the caveat for samples without a subject. `how_many` is text, such as "3 of 40"."""
    return (
        f"POSSIBLE LEAK: {how_many} samples name no subject, so their people may be in both "
        "training and test."
    )


def identical_pairs(
    first: Sequence[Sample], second: Sequence[Sample], digests: Mapping[str, str]
) -> Iterator[tuple[Sample, Sample]]:
    """Yield each pair of a sample in `first` and a sample in `second` that have the same bytes."""
    second_digests = {digests[sample.id] for sample in second}
    first_by_digest = defaultdict(list)
    for sample in first:
        if digests[sample.id] in second_digests:
            first_by_digest[digests[sample.id]].append(sample)
    for copy in second:
        for original in first_by_digest.get(digests[copy.id], []):
            yield original, copy


def check_classes(
    fold: Fold, protocol: Protocol, learning: str, usable: Collection[str] | None = None
) -> None:
    """Refuse a fold in which the train set, the dev set or a test set lacks a class that it needs.

    `learning` is the detector's kind of learning. Once the faces have been cropped, pass the ids
    of the samples that are readable and show a face as `usable`, so that only those count.
    """

    def require(set_name: str, samples: Sequence[Sample], classes: Sequence[str]) -> None:
        present = {
            "attack" if sample.is_attack else "bona fide"
            for sample in samples
            if usable is None or sample.id in usable
        }
        for class_name in classes:
            if class_name not in present:
                missing = f"{class_name} sample"
                if usable is not None:
                    missing += " that can be read and shows a face"
                raise UserError(
                    f"The {set_name} set of fold {fold.name!r} has no {missing}. "
                    "Add some, for example with another --data, or choose other folds with --fold."
                )

    both_classes = ["bona fide", "attack"]
    train_classes = {"supervised": both_classes, "one-class": ["bona fide"], "frozen": []}
    require("train", fold.train, train_classes[learning])
    if learning == "frozen" and protocol.threshold != "own" and not fold.dev:
        raise UserError(
            f"Fold {fold.name!r} has no dev set to fix a threshold on. Add dev samples, or score "
            "the model at its own threshold with `padbench run --threshold NUMBER`."
        )
    if rule := protocol.threshold_rule:
        require("dev", fold.dev, both_classes if rule.needs_attacks else ["bona fide"])
    if protocol.threshold == "own" and not fold.test_samples:
        raise UserError(
            f"Fold {fold.name!r} has no test sample, and --threshold tests only those. Give the "
            "samples the split test, or give them no split."
        )
    for name, samples in fold.tests.items():
        require(name, samples, both_classes)


def mislabelled_copies(samples: Sequence[Sample], digests: Mapping[str, str]) -> list[str]:
    """List the pairs of identical files of which only one is an attack, each as "id = id"."""
    first_by_digest: dict[str, Sample] = {}
    pairs = []
    for sample in samples:
        original = first_by_digest.setdefault(digests[sample.id], sample)
        if original.is_attack != sample.is_attack:
            pairs.append(f"{original.id} = {sample.id}")
    return pairs
