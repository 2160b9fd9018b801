"""The options of `feature-gmm`."""

from pydantic import Field

from padbench_plugins.baselines.options.frozen import FrozenOptions


class GmmOptions(FrozenOptions):
    components: int = Field(4, ge=1, le=1024)
    """The number of Gaussians in the mixture. It is reduced if there are fewer training frames."""
    shrinkage: float = Field(0.1, gt=0)
    """The value that is added to the diagonal of the standardised features' covariance. A larger
    value regularises more strongly."""
