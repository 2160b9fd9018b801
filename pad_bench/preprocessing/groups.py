"""Numbers the subjects, species, domains or other attributes of samples, for `Frames.groups`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Sample
from pad_bench.tabular.csv_reader import column_name

UNKNOWN = -1


class Groups(NamedTuple):
    names: list[str]
    numbers: NDArray[np.intp]
    """The position of each sample's group in `names`, or `UNKNOWN`."""


def number_groups(
    samples: Sequence[Sample], used: Sequence[int], attribute: str, numbered_already: Sequence[str]
) -> Groups:
    """Number the groups of the samples at the positions `used`, in the order of their names.

    The groups in `numbered_already` keep their positions, and any others follow them.
    """
    values = [_group_of(samples[position], attribute) for position in used]
    new_names = {value for value in values if value} - set(numbered_already)
    names = [*numbered_already, *sorted(new_names)]
    number_by_name: dict[str | None, int] = {name: number for number, name in enumerate(names)}
    numbers = np.full(len(samples), UNKNOWN, np.intp)
    numbers[list(used)] = [number_by_name.get(value, UNKNOWN) for value in values]
    return Groups(names, numbers)


def _group_of(sample: Sample, attribute: str) -> str | None:
    if attribute in sample.attributes:
        return sample.attributes[attribute]
    attribute = column_name(attribute)
    if attribute == "subject":  # a morph is neither of its people, so the pair is its group
        return " + ".join(sorted(sample.subjects))
    return sample.attribute("attack" if attribute == "species" else attribute)
