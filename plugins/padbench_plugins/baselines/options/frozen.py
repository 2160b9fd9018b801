"""The options that `probe` and `feature-gmm` share."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pad_bench.training.options import BackboneOptions
from padbench_plugins.baselines.options.features import FeatureOptions


class FrozenOptions(FeatureOptions, BackboneOptions):
    backbone: str = "vit_small_patch14_dinov2.lvd142m"

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {**FeatureOptions.presets["quick"], "size": 112},
    }
