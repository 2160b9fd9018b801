"""Joins the datasets of one run."""

from collections.abc import Sequence
from dataclasses import replace

from pad_bench.api import Dataset, Sample, UserError
from pad_bench.console import abbreviate


def combine(datasets: Sequence[Dataset], benchmark: Sequence[str] = ()) -> Dataset:
    """Ids get their dataset's name in front, and samples the attribute `dataset`.

    A run on some of the datasets in `benchmark` is incomplete without the others.
    """
    by_name = {dataset.name: dataset for dataset in datasets}
    if len(by_name) < len(datasets):
        names = abbreviate(sorted(dataset.name for dataset in datasets))
        raise UserError(f"Two of the datasets {names} have one name. Use --data NAME=PATH.")
    completed = [_with_bona_fides(by_name[name], by_name) for name in sorted(by_name)]
    lenders = {name for dataset in datasets for name in dataset.bona_fide_from}
    parts = [d for d in completed if d.name not in lenders or _attacks(d)]
    gaps = [f"{d.name}: {d.incomplete}" for d in completed if d.incomplete]
    absent = [name for name in benchmark if name.lower() not in map(str.lower, by_name)]
    if 0 < len(absent) < len(benchmark):
        gaps.append(f"without {abbreviate(absent)}")
    if len(completed) == 1:
        own = [gap.removeprefix(f"{parts[0].name}: ") for gap in gaps]
        return replace(parts[0], incomplete="; ".join(own) or None)

    has_splits = any(sample.split for dataset in parts for sample in dataset.samples)
    samples = []
    for dataset in parts:
        # Beside datasets that have splits, one without any is training data.
        trains = has_splits and not any(sample.split for sample in dataset.samples)
        samples += [_within(dataset.name, sample, trains) for sample in dataset.samples]
    return Dataset(
        "+".join(dataset.name for dataset in parts),
        samples,
        simulated=any(dataset.simulated for dataset in datasets),
        incomplete="; ".join(gaps) or None,
        notes=[text for dataset in completed for text in dataset.notes],
        expected=[count for dataset in parts for count in dataset.expected],
        combined_from=[part for dataset in parts for part in dataset.parts],
    )


def _within(dataset: str, sample: Sample, trains: bool) -> Sample:
    return replace(
        sample,
        id=f"{dataset}/{sample.id}",
        split="train" if trains else sample.split,
        attributes={**sample.attributes, "dataset": dataset},
    )


def _attacks(dataset: Dataset) -> list[Sample]:
    return [sample for sample in dataset.samples if sample.is_attack]


def _with_bona_fides(dataset: Dataset, others: dict[str, Dataset]) -> Dataset:
    if not dataset.bona_fide_from or len(_attacks(dataset)) < len(dataset.samples):
        return dataset
    for lender in (others[name] for name in dataset.bona_fide_from if name in others):
        if lent := [
            replace(s, id=f"{lender.name}/{s.id}") for s in lender.samples if not s.is_attack
        ]:
            return replace(dataset, samples=[*dataset.samples, *lent])
    raise UserError(
        f"{dataset.name} holds attacks only. Its bona fide samples are a separate download: add "
        f"--data {dataset.bona_fide_from[0]}=PATH (see `padbench list datasets`)."
    )
