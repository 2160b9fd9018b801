"""The base of `probe` and `feature-gmm`: a frozen backbone, whose features they share."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray

from pad_bench.api import Context, Pixels
from pad_bench.training.backbones import Backbone
from pad_bench.training.device import as_images
from pad_bench.training.options import BackboneOptions
from padbench_plugins.baselines.linear import FeatureOptions, OnFeatures


class FrozenOptions(FeatureOptions, BackboneOptions):
    backbone: str = "vit_small_patch14_dinov2.lvd142m"

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {**FeatureOptions.presets["quick"], "size": 112},
    }


class OnBackbone(OnFeatures):
    """The backbone is not stored with the model: its options name it."""

    def features(self, images: Pixels, context: Context) -> NDArray[np.float32]:
        # The recipe need not name `weights`, as the cache already goes by that file's content.
        device_type = torch.device(context.device).type
        recipe = f"{self.options.backbone} {self.options.pretrained} on {device_type}"
        return context.features.rows(recipe, images, partial(self._embed, device=context.device))

    @property
    def parameter_count(self) -> int:
        with torch.device("meta"):
            frozen = Backbone(self.options, False).parameters()
        return super().parameter_count + sum(parameter.numel() for parameter in frozen)

    @cached_property
    def _backbone(self) -> Backbone:
        with torch.random.fork_rng([]):
            torch.manual_seed(0)  # random weights too must be the same for all who share the cache
            return Backbone(self.options, True).eval()

    def _embed(self, images: Pixels, device: str) -> NDArray[np.float32]:
        """In float32, and on a CPU singly: no bit there depends on which job filled the cache."""
        backbone = self._backbone.to(device)
        batches = as_images(torch.from_numpy(images), device).split(1 if device == "cpu" else 64)
        with torch.inference_mode():
            return torch.cat([backbone(batch) for batch in batches]).cpu().numpy()
