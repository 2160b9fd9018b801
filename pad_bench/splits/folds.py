"""Applies a protocol to a dataset, which gives the folds to train and test on."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from pad_bench.api import Dataset, Sample, UserError
from pad_bench.console import abbreviate
from pad_bench.datasets.spellings import with_one_spelling
from pad_bench.splits.domains import domain_folds
from pad_bench.splits.fold import Fold, species_of
from pad_bench.splits.links import link_keys
from pad_bench.splits.partition import Partition, partition, split_off_dev
from pad_bench.splits.protocol import (
    AS_DISTRIBUTED_SUFFIX,
    FoldRule,
    Protocol,
    Restriction,
    Selection,
)
from pad_bench.tabular.vocabulary import RESERVED_NAMES, name_key


def make_folds(protocol: Protocol, dataset: Dataset, digests: Mapping[str, str]) -> list[Fold]:
    """Return the protocol's folds on this dataset. `checks.py` then checks them for leaks.

    `digests` has the digest of each sample's bytes, by id, so that copies stay on one side.
    """
    samples = sorted(dataset.samples, key=lambda sample: sample.id)
    if rule := protocol.folds or protocol.domains:
        samples = with_one_spelling(samples, [rule.each])
    samples = _select(samples, protocol.select, require_all_values=True)
    if protocol.threshold == "own":
        folds = _test_only_folds(protocol, dataset, samples, digests)
    else:
        folds = _unrestricted_folds(protocol, dataset, samples, digests)
    if protocol.restrict == Restriction():
        return folds

    def selected_ids(selection: Selection) -> set[str]:
        selected = _select(samples, selection, require_all_values=not dataset.incomplete)
        return {sample.id for sample in selected}

    train_ids = selected_ids(protocol.restrict.train)
    test_ids = selected_ids(protocol.restrict.test)
    return [
        replace(
            fold,
            train=_with_ids(fold.train, train_ids),
            dev=_with_ids(fold.dev, train_ids),
            tests={name: _with_ids(test, test_ids) for name, test in fold.tests.items()},
        )
        for fold in folds
    ]


def _with_ids(samples: list[Sample], ids: set[str]) -> list[Sample]:
    return [sample for sample in samples if sample.id in ids]


def _test_only_folds(
    protocol: Protocol, dataset: Dataset, samples: list[Sample], digests: Mapping[str, str]
) -> list[Fold]:
    """Return folds that have only their test sets. Data without splits is all for testing."""
    if not any(sample.split for sample in samples):
        samples = [replace(sample, split="test") for sample in samples]
    folds = _unrestricted_folds(protocol, dataset, samples, digests)
    return [replace(fold, train=[], dev=[], dev_by_subject=True) for fold in folds]


def _unrestricted_folds(
    protocol: Protocol, dataset: Dataset, samples: list[Sample], digests: Mapping[str, str]
) -> list[Fold]:
    """Return the folds as they are before the protocol's `restrict` is applied."""
    if protocol.domains:
        return list(domain_folds(samples, digests, protocol, protocol.domains))

    if protocol.lists:
        train = _in_official_list(samples, dataset, protocol.lists.train)
        split = split_off_dev(train, digests, protocol.split)
        tests = {
            test_name: _in_official_list(samples, dataset, list_name)
            for test_name, list_name in protocol.lists.tests.items()
        }
        return [Fold(protocol.name, split.train, split.dev, tests, split.dev_by_subject)]

    split = partition(samples, digests, protocol.split)
    if protocol.folds:
        return _unseen_attack_folds(samples, split, protocol, protocol.folds)
    tests = {protocol.test_set_name: split.test}
    if protocol.tests == "each-attack":
        tests = _test_set_per_species(split)
    return [Fold(protocol.name, split.train, split.dev, tests, split.dev_by_subject)]


def _unseen_attack_folds(
    samples: list[Sample], split: Partition, protocol: Protocol, rule: FoldRule
) -> list[Fold]:
    """Return one fold for each value that the attribute `rule.each` has among the attacks."""
    attacks = [sample for sample in samples if sample.is_attack]
    folds = []
    for value, species in _species_by_value(attacks, rule, protocol.name).items():
        if rule.train_on == "others":
            unseen = [attack for attack in attacks if attack.species in species]
        else:
            unseen = [attack for attack in attacks if attack.species not in species]
        folds.append(_hold_out(value, unseen, split, protocol))
    return folds


def _test_set_per_species(split: Partition) -> dict[str, list[Sample]]:
    """Return a test set for each species of each dataset, with that dataset's bona fide samples.

    A dataset that is trained on is tested only if no other dataset has test samples.
    """
    test_by_dataset = defaultdict(list)
    for sample in split.test:
        test_by_dataset[sample.attribute("dataset") or ""].append(sample)
    training_datasets = {sample.attribute("dataset") or "" for sample in split.train}
    tested_datasets = test_by_dataset.keys() - training_datasets
    if not tested_datasets:
        tested_datasets = set(test_by_dataset)

    tests = {}
    for dataset_name in sorted(tested_datasets):
        samples = test_by_dataset[dataset_name]
        for species in species_of(samples):
            name = species if dataset_name in ("", species) else f"{dataset_name}/{species}"
            if name.endswith(AS_DISTRIBUTED_SUFFIX):
                raise UserError(
                    f"Tables use the ending {AS_DISTRIBUTED_SUFFIX!r} for test sets that are not "
                    f"equalised. Rename {species!r}."
                )
            tests[name] = [
                sample for sample in samples if not sample.is_attack or sample.species == species
            ]
    return tests or {"test": split.test}


def _in_official_list(samples: list[Sample], dataset: Dataset, list_name: str) -> list[Sample]:
    if dataset.lists is None:
        raise UserError(
            f"The protocol needs the official list {list_name}, and {dataset.name} has none."
        )
    return _with_ids(samples, set(dataset.lists(list_name)))


def _select(
    samples: list[Sample], selection: Selection, *, require_all_values: bool
) -> list[Sample]:
    """Keep the samples that, for each attribute in the selection, have a listed value or none.

    With `require_all_values`, a listed value that no sample has is an error.
    """
    for attribute, values in selection.items():
        # Values are compared by their `name_key`, which ignores differences in spelling.
        sample_values = [sample.attribute(attribute.lower()) or "" for sample in samples]
        key_by_value = {value: name_key(value) for value in set(sample_values)}
        sample_keys = [key_by_value[value] for value in sample_values]
        wanted_by_key = {name_key(value): value for value in values}
        if require_all_values:
            absent = sorted(wanted_by_key[key] for key in wanted_by_key.keys() - set(sample_keys))
            if absent:
                raise UserError(
                    f"The protocol selects {attribute} {abbreviate(absent)}, which no sample has."
                )
        samples = [
            sample
            for sample, key in zip(samples, sample_keys, strict=True)
            if not key or key in wanted_by_key
        ]
    return samples


def _species_by_value(
    attacks: list[Sample], rule: FoldRule, protocol_name: str
) -> dict[str, set[str]]:
    """Map each value of the attribute `rule.each` to the species that have it.

    The values are the names of the folds. Those in `rule.order` come first, in that order, and
    the rest follow alphabetically.
    """
    value_by_species: dict[str, str] = {}
    for sample in attacks:
        species = str(sample.species)
        value = sample.attribute(rule.each)
        if value is None:
            raise UserError(
                f"The protocol {protocol_name} needs each attack's {rule.each}, and {sample.id} "
                f"has none. Fill in the manifest's {rule.each!r} column, or use --protocol holdout."
            )
        earlier_value = value_by_species.setdefault(species, value)
        if earlier_value != value:
            raise UserError(
                f"The species {species!r} has the {rule.each} {earlier_value!r}, but {value!r} "
                f"in {sample.id}, so it would be both seen and unseen. Give it one {rule.each}."
            )

    values = set(value_by_species.values())
    if len(values) < 2:
        raise UserError(
            f"The protocol {protocol_name} needs attacks with two or more values of "
            f"{rule.each!r}, and the data has {abbreviate(list(values)) or 'none'}. "
            "Add some, or use --protocol holdout."
        )
    if reserved := RESERVED_NAMES & values:
        raise UserError(
            f"Tables use {min(reserved)!r} for summaries. Give that {rule.each} another name."
        )

    positions = {name_key(value): position for position, value in enumerate(rule.order)}

    def fold_order(value: str) -> tuple[int, str]:
        return positions.get(name_key(value), len(positions)), value

    species_by_value: dict[str, set[str]] = {
        value: set() for value in sorted(values, key=fold_order)
    }
    for species, value in value_by_species.items():
        species_by_value[value].add(species)
    return species_by_value


def _hold_out(fold_name: str, unseen: list[Sample], split: Partition, protocol: Protocol) -> Fold:
    """Return a fold that removes the `unseen` attacks from train and dev, and tests them.

    An unseen attack is tested whichever split it was in, unless moving it to the test set would
    cause a leak.
    """
    unseen_ids = {sample.id for sample in unseen}
    train = [sample for sample in split.train if sample.id not in unseen_ids]
    dev = [sample for sample in split.dev if sample.id not in unseen_ids]

    seen_keys = link_keys(train + dev, by_subject=protocol.subject_disjoint)
    # An attack in the test split stays even if it leaks, so that `check_leaks` refuses the fold.
    test_split_ids = {sample.id for sample in split.test}
    tested_attacks = [
        attack
        for attack in unseen
        if attack.id in test_split_ids or seen_keys.isdisjoint(link_keys([attack]))
    ]
    test = [sample for sample in split.test if not sample.is_attack] + tested_attacks
    untested = tuple(sorted(set(species_of(unseen)) - set(species_of(tested_attacks))))
    return Fold(
        fold_name, train, dev, {protocol.test_set_name: test}, split.dev_by_subject, untested
    )
