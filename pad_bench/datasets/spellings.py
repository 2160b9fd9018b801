"""Checks the ids, species and subjects of a dataset, and gives each name a single spelling."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pad_bench.api import Dataset, Sample, UserError
from pad_bench.tabular import vocabulary


def with_checked_names(dataset: Dataset) -> Dataset:
    """Return the dataset with one spelling for each species, category and domain.

    This also refuses names that could not be stored or shown, so that a run fails before its
    training and not after it.
    """
    samples = with_one_spelling(dataset.samples, vocabulary.NAME_COLUMNS)
    for sample_id, count in Counter(sample.id for sample in samples).items():
        if count > 1:
            raise UserError(f"{dataset.name} has {count} samples with the id {sample_id!r}.")
    for sample in samples:
        for name in (sample.species, sample.attribute("category")):
            if name in vocabulary.RESERVED_NAMES:
                raise UserError(
                    f"{sample.id} has the attack or category {name!r}, which padbench's tables "
                    "use for summaries. Rename it."
                )
    species = {sample.species for sample in samples if sample.is_attack}
    if len(species) > vocabulary.MAX_SPECIES:
        raise UserError(
            f"{dataset.name} has {len(species):,} species, and the limit is "
            f"{vocabulary.MAX_SPECIES}. Group them in the attack column, and keep the finer names "
            "in another."
        )
    subjects = {subject for sample in samples for subject in sample.subjects}
    refuse_ambiguous_subjects(dataset.name, subjects)
    return replace(dataset, samples=samples)


def with_one_spelling(samples: Sequence[Sample], attributes: Iterable[str]) -> list[Sample]:
    """Return the samples with a single spelling for each value of the given attributes.

    Values that differ only in letter case, spaces, `-` or `_` are spellings of the same value.
    """
    respelled = list(samples)
    for attribute in attributes:
        values = {value for sample in samples if (value := sample.attribute(attribute))}
        spelling_of = vocabulary.one_spelling(values)
        for index, sample in enumerate(respelled):
            value = sample.attribute(attribute)
            if not value or spelling_of[value] == value:
                continue
            if attribute == "attack":
                respelled[index] = replace(sample, species=spelling_of[value])
            else:
                new_attributes = {**sample.attributes, attribute: spelling_of[value]}
                respelled[index] = replace(sample, attributes=new_attributes)
    return respelled


def refuse_ambiguous_subjects(source: str, subjects: Iterable[str]) -> None:
    """Refuse two subject names if a spreadsheet could have turned one into the other.

    `007` and `7` may be two people, or one person whose id a spreadsheet has changed in some rows.
    `source` names the dataset or file in the error message.
    """
    names = sorted(subjects)

    # Names with the same value, such as 007 and 7. A leading ' is how a spreadsheet marks text.
    name_by_value: dict[str, str] = {}
    for name in names:
        value = vocabulary.as_number(name) or name.removeprefix("'")
        other = name_by_value.setdefault(value, name)
        if other != name:
            raise _ambiguous_subjects_error(source, other, name)

    # Names that can be read as another number too, such as 1,007 for 1007.
    for name in names:
        for number in vocabulary.numbers_meant(name):
            other = name_by_value.get(number, name)
            if other != name:
                raise _ambiguous_subjects_error(source, other, name)

    # A spreadsheet writes a long number as 1.23457E+11. If any name has that form, round the
    # others to as many digits, to see whether it may have come from one of them.
    precisions = {vocabulary.scientific_notation_digits(name) for name in names} - {None}
    for digits in precisions:
        for name in names:
            other = name_by_value.get(vocabulary.as_number(name, digits), name)
            if other != name and vocabulary.scientific_notation_digits(other) == digits:
                raise _ambiguous_subjects_error(source, other, name)


def _ambiguous_subjects_error(source: str, one: str, other: str) -> UserError:
    return UserError(
        f"{source} has the subjects {one!r} and {other!r}, which may be one person whose id a "
        "spreadsheet has changed. Write that id in one way, or if they are two people, put a "
        "letter before each id."
    )
