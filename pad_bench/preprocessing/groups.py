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
    """The position of each frame's group in `names`, or `UNKNOWN`."""


def number_groups(
    samples: Sequence[Sample],
    sample_of_frame: NDArray[np.intp],
    attribute: str,
    numbered_already: Sequence[str],
) -> Groups:
    """Number the groups of some frames, in the order of their names.

    The groups in `numbered_already` keep their positions, and any others follow them.
    """
    used, position_of_frame = np.unique(sample_of_frame, return_inverse=True)
    values = [_group_of(samples[position], attribute) for position in used.tolist()]
    new_names = {value for value in values if value} - set(numbered_already)
    names = [*numbered_already, *sorted(new_names)]
    number_by_name: dict[str | None, int] = {name: number for number, name in enumerate(names)}
    by_sample = np.array([number_by_name.get(value, UNKNOWN) for value in values], np.intp)
    numbers = by_sample[position_of_frame]
    return Groups(names, numbers)


def _group_of(sample: Sample, attribute: str) -> str | None:
    column = column_name(attribute)
    if column == "subject" and sample.subjects:
        return " + ".join(sorted(sample.subjects))  # a morph is neither of its two people
    if column in ("attack", "species"):
        return sample.species
    value = sample.attribute(attribute) or sample.attribute(column)
    if column == "domain":  # as in protocols, a combined dataset's parts are its domains
        return value or sample.attribute("dataset")
    return value
