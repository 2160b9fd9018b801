"""What the record of a tuned job says about its settings, and about the choice among them."""

from typing import Any, Literal

from pydantic import BaseModel

DecidingFigure = Literal["headline", "auc", "separation", "order"]
"""What settings are compared by, in this order. `order` is the order in which they were given."""


class DevFigures(BaseModel, frozen=True):
    """How one setting did on the dev set. A sample that it declined counts as an error."""

    headline: float | None
    """The protocol's headline metric. None if that is undefined on this dev set."""
    auc: float
    separation: float
    """The distance between the two classes' mean scores, in standard deviations (d')."""
    declined: int
    """The number of dev samples that show a face, but got no score."""


class Trial(BaseModel, frozen=True):
    """One setting's training in one job."""

    options: dict[str, Any]
    """The setting's value of each tuned option."""
    dev: DevFigures | None = None
    """None if the setting diverged."""
    diverged: str | None = None
    """The error that the setting diverged with, if it did."""
    seconds: float = 0
    """The time that its `fit` took."""


class Tuning(BaseModel, frozen=True):
    """The settings that a job has tried, and its choice."""

    trials: list[Trial]
    chosen: int
    """The position of the chosen setting in `trials`, counted from 0."""
    decided_by: DecidingFigure
    """The first figure in which the chosen setting was better than the next best."""
    rule: str
    """The rule of the choice, in words."""
    unseen_attacks: list[str]
    """The species that the job is tested on, but that its dev set lacks."""

    @property
    def chosen_options(self) -> dict[str, Any]:
        return self.trials[self.chosen].options
