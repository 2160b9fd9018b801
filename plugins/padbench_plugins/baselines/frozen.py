"""The base class of `probe` and `feature-gmm`, which share the features of a frozen backbone."""

from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import NDArray

from pad_bench.api import Context, Pixels
from pad_bench.training.backbones import Backbone
from pad_bench.training.device import as_images
from padbench_plugins.baselines.linear import FeatureDetector

GPU_BATCH_SIZE = 64


class FrozenBackboneDetector(FeatureDetector):
    """A detector whose features come from a backbone that is not trained.

    The backbone is not saved with the model. It is created again from the options.
    """

    def features(self, images: Pixels, context: Context) -> NDArray[np.float32]:
        # The recipe need not name `weights`, as that file's content is already in the cache key.
        device_type = torch.device(context.device).type
        recipe = f"{self.options.backbone} {self.options.pretrained} on {device_type}"
        return context.features.rows(recipe, images, partial(self._embed, device=context.device))

    @property
    def parameter_count(self) -> int:
        """The number of learned parameters, plus those of the backbone."""
        with torch.device("meta"):  # builds the backbone without allocating its weights
            frozen = Backbone(self.options, False).parameters()
        return super().parameter_count + sum(parameter.numel() for parameter in frozen)

    @cached_property
    def _backbone(self) -> Backbone:
        # All jobs share the cached features, so even random weights must be the same in each job.
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            return Backbone(self.options, True).eval()

    def _embed(self, images: Pixels, device: str) -> NDArray[np.float32]:
        """Return the backbone's features (n, d), computed in float32.

        A CPU takes one image at a time. An image's features then do not depend on its batch, and
        so are the same to the last bit whichever job puts them in the cache.
        """
        backbone = self._backbone.to(device)
        batch_size = 1 if device == "cpu" else GPU_BATCH_SIZE
        batches = as_images(torch.from_numpy(images), device).split(batch_size)
        with torch.inference_mode():
            return torch.cat([backbone(batch) for batch in batches]).cpu().numpy()
