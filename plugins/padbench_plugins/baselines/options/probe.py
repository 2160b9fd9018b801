"""The options of `probe`."""

from pydantic import Field

from padbench_plugins.baselines.options.frozen import FrozenOptions


class ProbeOptions(FrozenOptions):
    c: float = Field(0.1, gt=0)
    """The logistic regression's parameter C. A smaller value regularises more strongly."""
