"""Applies a protocol to a dataset."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from pad_bench.api import Dataset, Sample, UserError
from pad_bench.console import abbreviate
from pad_bench.datasets.spellings import with_one_spelling
from pad_bench.splits.domains import domain_folds
from pad_bench.splits.fold import Fold, species_of
from pad_bench.splits.links import links_of
from pad_bench.splits.partition import Partition, partition, split_off_dev
from pad_bench.splits.protocol import AS_DISTRIBUTED, FoldRule, Protocol, Restriction, Selection
from pad_bench.tabular.vocabulary import RESERVED, name_key


def make_folds(protocol: Protocol, dataset: Dataset, digests: Mapping[str, str]) -> list[Fold]:
    samples = sorted(dataset.samples, key=lambda sample: sample.id)
    if rule := protocol.folds or protocol.domains:
        samples = with_one_spelling(samples, [rule.each])
    samples = _select(samples, protocol.select, strict=True)
    folds = _folds(protocol, dataset, samples, digests)
    if protocol.restrict == Restriction():
        return folds
    trains, tests = (
        {sample.id for sample in _select(samples, selection, strict=not dataset.incomplete)}
        for selection in (protocol.restrict.train, protocol.restrict.test)
    )
    return [
        replace(
            fold,
            train=[sample for sample in fold.train if sample.id in trains],
            dev=[sample for sample in fold.dev if sample.id in trains],
            tests={name: [s for s in part if s.id in tests] for name, part in fold.tests.items()},
        )
        for fold in folds
    ]


def _folds(
    protocol: Protocol, dataset: Dataset, samples: list[Sample], digests: Mapping[str, str]
) -> list[Fold]:
    if protocol.domains:
        return list(domain_folds(samples, digests, protocol, protocol.domains))
    if protocol.lists:
        parts = split_off_dev(
            _listed(samples, dataset, protocol.lists.train), digests, protocol.split
        )
        tests = {name: _listed(samples, dataset, of) for name, of in protocol.lists.tests.items()}
        return [Fold(protocol.name, parts.train, parts.dev, tests, parts.dev_by_subject)]
    parts = partition(samples, digests, protocol.split)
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
            if name.endswith(AS_DISTRIBUTED):
                raise UserError(f"Tables use {AS_DISTRIBUTED!r} as a mark. Rename {species!r}.")
            tests[name] = [s for s in by_dataset[dataset] if s.species in (None, species)]
    return tests or {"test": parts.test}


def _listed(samples: list[Sample], dataset: Dataset, name: str) -> list[Sample]:
    if dataset.lists is None:
        raise UserError(
            f"The protocol needs the official list {name}, and {dataset.name} has none."
        )
    ids = set(dataset.lists(name))
    return [sample for sample in samples if sample.id in ids]


def _select(samples: list[Sample], selection: Selection, *, strict: bool) -> list[Sample]:
    """Keep the samples with one of these values, and those that the attribute does not apply to."""
    for name, values in selection.items():
        own = [sample.attribute(name.lower()) or "" for sample in samples]
        key_of = {value: name_key(value) for value in set(own)}
        found = [key_of[value] for value in own]
        wanted = {name_key(value): value for value in values}
        if strict and (absent := sorted(wanted[key] for key in wanted.keys() - set(found))):
            raise UserError(
                f"The protocol selects {name} {abbreviate(absent)}, which no sample has."
            )
        samples = [
            s for s, value in zip(samples, found, strict=True) if not value or value in wanted
        ]
    return samples


def _species_by_value(attacks: list[Sample], rule: FoldRule, protocol: str) -> dict[str, set[str]]:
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
            f"the data has {abbreviate(list(values)) or 'none'}. Add some, or use --protocol holdout."
        )
    for value in RESERVED & values:
        raise UserError(f"Tables use {value!r} for summaries. Give that {rule.each} another name.")
    place = {name_key(value): index for index, value in enumerate(rule.order)}
    ordered = sorted(values, key=lambda value: (place.get(name_key(value), len(place)), value))
    return {value: {name for name in value_of if value_of[name] == value} for value in ordered}


def _hold_out(name: str, unseen: list[Sample], parts: Partition, protocol: Protocol) -> Fold:
    """Move these attacks out of train and dev, and test them whatever split they were in."""
    ids = {sample.id for sample in unseen}
    train, dev = ([s for s in part if s.id not in ids] for part in (parts.train, parts.dev))
    known = links_of(train + dev, by_subject=protocol.subject_disjoint)
    # The test split itself is kept whole: a subject that leaks there must be refused.
    official = {sample.id for sample in parts.test}
    tested = [s for s in unseen if s.id in official or known.isdisjoint(links_of([s]))]
    test = [sample for sample in parts.test if not sample.is_attack] + tested
    untested = tuple(sorted(set(species_of(unseen)) - set(species_of(tested))))
    return Fold(name, train, dev, {"test": test}, parts.dev_by_subject, untested)
