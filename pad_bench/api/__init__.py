"""The contracts between the harness and its plugins. Importing them loads no numpy or torch."""

from pad_bench.api.detector import (
    Context,
    Crop,
    Detector,
    FeatureCache,
    Frames,
    Options,
    Pixels,
    Progress,
    Scores,
)
from pad_bench.api.errors import (
    CommandFailed,
    GateFailed,
    JobsFailed,
    UserError,
    unknown_name_error,
)
from pad_bench.api.explaining import Embeds, Explains, Explanation
from pad_bench.api.hooks import API_VERSION, hookimpl
from pad_bench.api.samples import (
    ANY,
    Adapter,
    Box,
    Count,
    Dataset,
    DatasetPart,
    Pair,
    Sample,
    Split,
)
from pad_bench.api.specs import DatasetSpec, DetectorSpec, MetricSpec, ProtocolSpec, SuiteSpec

__all__ = [
    "ANY",
    "API_VERSION",
    "Adapter",
    "Box",
    "CommandFailed",
    "Context",
    "Count",
    "Crop",
    "Dataset",
    "DatasetPart",
    "DatasetSpec",
    "Detector",
    "DetectorSpec",
    "Embeds",
    "Explains",
    "Explanation",
    "FeatureCache",
    "Frames",
    "GateFailed",
    "JobsFailed",
    "MetricSpec",
    "Options",
    "Pair",
    "Pixels",
    "Progress",
    "ProtocolSpec",
    "Sample",
    "Scores",
    "Split",
    "SuiteSpec",
    "UserError",
    "hookimpl",
    "unknown_name_error",
]
