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
from pad_bench.api.errors import JobsFailed, UserError
from pad_bench.api.explaining import Embeds, Explains, Explanation
from pad_bench.api.hooks import API_VERSION, hookimpl
from pad_bench.api.samples import ANY, Adapter, Box, Count, Dataset, Sample, Split
from pad_bench.api.specs import DatasetSpec, DetectorSpec, MetricSpec, ProtocolSpec

__all__ = [
    "ANY",
    "API_VERSION",
    "Adapter",
    "Box",
    "Context",
    "Count",
    "Crop",
    "Dataset",
    "DatasetSpec",
    "Detector",
    "DetectorSpec",
    "Embeds",
    "Explains",
    "Explanation",
    "FeatureCache",
    "Frames",
    "JobsFailed",
    "MetricSpec",
    "Options",
    "Pixels",
    "Progress",
    "ProtocolSpec",
    "Sample",
    "Scores",
    "Split",
    "UserError",
    "hookimpl",
]
