"""The options of `lbp-svm`."""

from pydantic import Field

from padbench_plugins.baselines.options.features import FeatureOptions


class LbpOptions(FeatureOptions):
    size: int = Field(64, ge=32, le=1024)
    c: float = Field(0.01, gt=0)
    """The SVM's parameter C. A smaller value regularises more strongly."""
