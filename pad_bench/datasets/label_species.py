"""Names the species that a dataset's own labels stand for, such as `print` or -2."""

from collections.abc import Iterable

from pad_bench.tabular.labels import LabelMeanings


def final_species(labels: LabelMeanings, species: Iterable[str | None]) -> dict[str, str]:
    """Map each species that `labels.species` gave for one dataset to its final name.

    In a score file, the only attack label names no species. A dataset keeps such a species if the
    user has declared others, because another dataset of the run may hold those.
    """
    names = list(dict.fromkeys(filter(None, species)))
    declared_species = [label for label in labels.is_attack if labels.species_of_label(label)]
    if len(names) == 1 and len(declared_species) > 1:
        return {names[0]: names[0]}
    return dict(zip(names, labels.final_names(names), strict=True))
