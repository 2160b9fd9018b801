"""Applies a protocol to a dataset."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pad_bench.api import Dataset, Sample, UserError
from pad_bench.console import some
from pad_bench.splits.partition import Partition, partition
from pad_bench.splits.protocol import Folding, Protocol


@dataclass(frozen=True)
class Fold:
    """One training, and the sets that its model is tested on."""

    name: str
    train: list[Sample]
    dev: list[Sample]
    tests: dict[str, list[Sample]]
    dev_by_subject: bool = True
    untested: tuple[str, ...] = ()
    """Unseen species whose every sample shows a subject of train or dev."""

    @property
    def tested(self) -> list[Sample]:
        return list({s.id: s for samples in self.tests.values() for s in samples}.values())


def make_folds(protocol: Protocol, dataset: Dataset, contents: Mapping[str, str]) -> list[Fold]:
    samples = sorted(dataset.samples, key=lambda sample: sample.id)
    for name, values in protocol.select.items():
        samples = _select(samples, name, values)
    parts = partition(samples, contents, protocol.split)
    if protocol.folds is None:
        tests = _per_attack(parts) if protocol.tests == "each-attack" else {"test": parts.test}
        return [Fold(protocol.name, parts.train, parts.dev, tests, parts.dev_by_subject)]
    attacks = [sample for sample in samples if sample.is_attack]
    rule = protocol.folds
    folds = []
    for value, members in _species_by_value(attacks, rule, protocol.name).items():
        unseen = [s for s in attacks if (s.species in members) == (rule.train_on == "others")]
        folds.append(_hold_out(value, unseen, parts, protocol))
    return folds


def species_of(samples: Sequence[Sample]) -> list[str]:
    return sorted({sample.species for sample in samples if sample.species is not None})


def _per_attack(parts: Partition) -> dict[str, list[Sample]]:
    """Each species of each dataset, against that dataset's bona fide samples.

    The dataset that trains is tested only if the run has no other.
    """
    by_dataset = defaultdict(list)
    for sample in parts.test:
        by_dataset[sample.attribute("dataset") or ""].append(sample)
    training = {sample.attribute("dataset") or "" for sample in parts.train}
    tests = {}
    for dataset in sorted(by_dataset.keys() - training or by_dataset):
        for species in species_of(by_dataset[dataset]):
            name = species if dataset in ("", species) else f"{dataset}/{species}"
            tests[name] = [s for s in by_dataset[dataset] if s.species in (None, species)]
    return tests or {"test": parts.test}


def _select(samples: list[Sample], name: str, values: list[str]) -> list[Sample]:
    """Keep the samples with one of these values, and those that the attribute does not apply to."""
    found = [(sample.attribute(name.lower()) or "").lower() for sample in samples]
    wanted = {value.lower() for value in values}
    if absent := sorted(wanted - set(found)):
        raise UserError(f"The protocol selects {name} {some(absent)}, which no sample has.")
    return [s for s, value in zip(samples, found, strict=True) if not value or value in wanted]


def _species_by_value(attacks: list[Sample], rule: Folding, protocol: str) -> dict[str, set[str]]:
    """The folds' names in order, each with the species that have it as their attribute."""
    value_of: dict[str, str] = {}
    for sample in attacks:
        species, value = str(sample.species), sample.attribute(rule.each)
        if value is None:
            raise UserError(
                f"The protocol {protocol} needs each attack's {rule.each}, and {sample.id} has "
                f"none. Fill in the manifest's {rule.each!r} column, or use --protocol holdout."
            )
        if value_of.setdefault(species, value) != value:
            raise UserError(
                f"The species {species!r} has the {rule.each} {value_of[species]!r}, but {value!r} "
                f"in {sample.id}, so it would be both seen and unseen. Give it one {rule.each}."
            )
    values = set(value_of.values())
    if len(values) < 2:
        raise UserError(
            f"The protocol {protocol} needs attacks with two or more values of {rule.each!r}, and "
            f"the data has {some(list(values)) or 'none'}. Add some, or use --protocol holdout."
        )
    ordered = [value for value in rule.order if value in values] + sorted(values - set(rule.order))
    return {value: {name for name in value_of if value_of[name] == value} for value in ordered}


def _hold_out(name: str, unseen: list[Sample], parts: Partition, protocol: Protocol) -> Fold:
    """Move these attacks out of train and dev, and test them whatever split they were in."""
    ids = {sample.id for sample in unseen}
    train, dev = ([s for s in part if s.id not in ids] for part in (parts.train, parts.dev))
    tested = unseen
    if protocol.subject_disjoint:
        known = {subject for sample in train + dev for subject in sample.subjects}
        # The test split itself is kept whole: a subject that leaks there must be refused.
        official = {sample.id for sample in parts.test}
        tested = [s for s in unseen if s.id in official or known.isdisjoint(s.subjects)]
    test = [sample for sample in parts.test if not sample.is_attack] + tested
    untested = tuple(sorted(set(species_of(unseen)) - set(species_of(tested))))
    return Fold(name, train, dev, {"test": test}, parts.dev_by_subject, untested)
