"""Combines the datasets of one run into a single dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pad_bench.api import Dataset, Pair, Sample, Split, UserError
from pad_bench.console import abbreviate


def combine(
    datasets: Sequence[Dataset], benchmark: Sequence[str] = (), default_split: Split = "train"
) -> Dataset:
    """Return one dataset with the samples of all the given ones.

    If there are several, each sample's id gets the name of its dataset as a prefix, and the sample
    gets that name as its attribute `dataset`. A dataset that holds attacks only borrows the bona
    fide samples of another one, as its `bona_fide_from` says.

    `benchmark` names the datasets that belong together. If some of them are given and others are
    not, the result is marked as incomplete. `default_split` is for a dataset without splits beside
    one with splits.
    """
    by_name = {dataset.name: dataset for dataset in datasets}
    if len(by_name) < len(datasets):
        names = abbreviate(sorted(dataset.name for dataset in datasets))
        raise UserError(
            f"Two of the datasets {names} have the same name. Use --data NAME=PATH, or for a "
            'DataFrame, set its attrs["name"].'
        )
    completed = [_with_borrowed_bona_fides(by_name[name], by_name) for name in sorted(by_name)]
    # A dataset that is there only to lend its bona fide samples is not a part of its own.
    lender_names = {name for dataset in datasets for name in dataset.bona_fide_from}
    parts = [
        dataset
        for dataset in completed
        if dataset.name not in lender_names or _has_attacks(dataset)
    ]

    gaps = [f"{dataset.name}: {dataset.incomplete}" for dataset in completed if dataset.incomplete]
    given_names = {name.lower() for name in by_name}
    absent = [name for name in benchmark if name.lower() not in given_names]
    if 0 < len(absent) < len(benchmark):
        gaps.append(f"without {abbreviate(absent)}")
    if len(completed) == 1:
        gaps = [gap.removeprefix(f"{parts[0].name}: ") for gap in gaps]
        return replace(parts[0], incomplete="; ".join(gaps) or None)

    return Dataset(
        "+".join(dataset.name for dataset in parts),
        _combined_samples(parts, default_split),
        simulated=any(dataset.simulated for dataset in datasets),
        incomplete="; ".join(gaps) or None,
        notes=[text for dataset in completed for text in dataset.notes],
        expected=[count for dataset in parts for count in dataset.expected],
        combined_from=[part for dataset in parts for part in dataset.parts],
        pairs=lambda _: _combined_pairs(parts),
    )


def _combined_pairs(datasets: Sequence[Dataset]) -> Iterator[Pair]:
    """Yield the pairs of all datasets, with the ids that their samples have once combined."""
    for dataset in datasets:
        if dataset.pairs is None:
            continue
        for pair in dataset.pairs(dataset.samples):
            live_photo = replace(pair.live_photo, id=f"{dataset.name}/{pair.live_photo.id}")
            yield replace(pair, document=f"{dataset.name}/{pair.document}", live_photo=live_photo)


def _combined_samples(datasets: Sequence[Dataset], default_split: Split) -> list[Sample]:
    """Return the samples of all datasets, each marked with the name of its dataset."""
    any_has_splits = any(_has_splits(dataset) for dataset in datasets)
    samples = []
    for dataset in datasets:
        # Beside datasets that have splits, one without any is all in the default split.
        takes_default = any_has_splits and not _has_splits(dataset)
        for sample in dataset.samples:
            marked = replace(
                sample,
                id=f"{dataset.name}/{sample.id}",
                split=default_split if takes_default else sample.split,
                attributes={**sample.attributes, "dataset": dataset.name},
            )
            samples.append(marked)
    return samples


def _has_splits(dataset: Dataset) -> bool:
    return any(sample.split for sample in dataset.samples)


def _has_attacks(dataset: Dataset) -> bool:
    return any(sample.is_attack for sample in dataset.samples)


def _with_borrowed_bona_fides(dataset: Dataset, datasets_by_name: dict[str, Dataset]) -> Dataset:
    """Return the dataset, with the bona fide samples of another one if it needs to borrow them."""
    has_bona_fides = any(not sample.is_attack for sample in dataset.samples)
    if has_bona_fides or not dataset.bona_fide_from:
        return dataset
    for lender_name in dataset.bona_fide_from:
        if lender_name not in datasets_by_name:
            continue
        borrowed = [
            replace(sample, id=f"{lender_name}/{sample.id}")
            for sample in datasets_by_name[lender_name].samples
            if not sample.is_attack
        ]
        if borrowed:
            return replace(dataset, samples=[*dataset.samples, *borrowed])
    raise UserError(
        f"{dataset.name} holds attacks only. Its bona fide samples are a separate download: add "
        f"--data {dataset.bona_fide_from[0]}=PATH (see `padbench list datasets`)."
    )
