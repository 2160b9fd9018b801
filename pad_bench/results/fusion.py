"""What the record of a fused job says about its parts, and about how it combined them."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel


class Part(BaseModel, frozen=True):
    """One of the runs that a fused run combines. The fused run stays valid if it is deleted."""

    label: str
    """What tables called the part when it was fused."""
    description: str
    """Its `Recipe.description`. Unlike the label, that cannot be changed later."""
    run_key: str
    uses_crops: bool
    seed: int
    """The seed of the part's job that this job uses."""
    settings_tried: int = 1
    variants: int = 1
    """The variants of the part's detector that had been scored on test when it was fused."""
    parts: list["Part"] = []
    """The part's own parts, if it is a fusion too."""


def nested_parts(parts: Sequence[Part]) -> Iterator[Part]:
    """Yield each part, followed by any parts of its own."""
    for part in parts:
        yield part
        yield from nested_parts(part.parts)


class Calibration(BaseModel, frozen=True):
    """A part's share of a fused score, which is `weight * (score - centre) / scale`."""

    centre: float
    scale: float
    weight: float
    """From 0 to 1. The weights of all parts add up to 1."""
    dev_auc: float | None
    """The part's AUC on the dev set, which gave its weight. None if that set has no attacks."""


class Fusion(BaseModel, frozen=True):
    """The calibration of each of a job's parts, in the order of the recipe's `parts`."""

    ranked: list[Calibration]
    as_distributed: list[Calibration] = []
    """For an equalised job: the calibrations of the models that saw the images as distributed."""
