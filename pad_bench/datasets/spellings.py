"""Brings a dataset's names to one spelling each, and refuses those that cannot be told apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pad_bench.api import Dataset, Sample, UserError
from pad_bench.tabular import vocabulary


def with_checked_names(dataset: Dataset) -> Dataset:
    """Refuse now what could not be stored or shown once the training is done."""
    samples = with_one_spelling(dataset.samples, vocabulary.NAME_COLUMNS)
    for name, count in Counter(sample.id for sample in samples).items():
        if count > 1:
            raise UserError(f"{dataset.name} has {count} samples with the id {name!r}.")
    for sample in samples:
        for word in vocabulary.RESERVED & {sample.species, sample.attribute("category")}:
            raise UserError(
                f"{sample.id} has the attack or category {word!r}, which padbench's tables use "
                "for summaries. Rename it."
            )
    if len(species := {sample.species for sample in samples} - {None}) > vocabulary.MAX_SPECIES:
        raise UserError(
            f"{dataset.name} has {len(species):,} species, and the limit is {vocabulary.MAX_SPECIES}. "
            "Group them in the attack column, and keep the finer names in another."
        )
    refuse_respelled_subjects(dataset.name, {name for s in samples for name in s.subjects})
    return replace(dataset, samples=samples)


def with_one_spelling(samples: Sequence[Sample], attributes: Iterable[str]) -> list[Sample]:
    """Values of these attributes that differ only in case, spaces, `-` or `_` become one."""
    respelled = list(samples)
    for attribute in attributes:
        chosen = vocabulary.one_spelling(
            {value for s in samples if (value := s.attribute(attribute))}
        )
        for index, sample in enumerate(respelled):
            value = sample.attribute(attribute)
            if not value or chosen[value] == value:
                continue
            if attribute == "attack":
                respelled[index] = replace(sample, species=chosen[value])
            else:
                changed = {**sample.attributes, attribute: chosen[value]}
                respelled[index] = replace(sample, attributes=changed)
    return respelled


def refuse_respelled_subjects(source: str, subjects: Iterable[str]) -> None:
    """`007` and `7` may be two people, or one whose id a spreadsheet has changed in some rows."""
    names = sorted(subjects)
    # A spreadsheet writes a long number as 1.23457E+11, so the others are rounded as far.
    precisions = {vocabulary.shown_digits(name) for name in names} - {None}
    first: dict[str, str] = {}
    for name in names:
        other = first.setdefault(vocabulary.as_number(name) or name.removeprefix("'"), name)
        if other != name:
            raise _ambiguous(source, other, name)
    for name in names:
        for number in vocabulary.numbers_meant(name):
            if first.get(number, name) != name:
                raise _ambiguous(source, first[number], name)
    for digits in precisions:
        for name in names:
            other = first.get(vocabulary.as_number(name, digits), name)
            if other != name and vocabulary.shown_digits(other) == digits:
                raise _ambiguous(source, other, name)


def _ambiguous(source: str, one: str, other: str) -> UserError:
    return UserError(
        f"{source} has the subjects {one!r} and {other!r}, which may be one person whose id a "
        "spreadsheet has changed. Write that id in one way, or if they are two people, put a "
        "letter before each id."
    )
