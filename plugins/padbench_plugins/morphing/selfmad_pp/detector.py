"""The SelfMAD++ detector: what it changes in SelfMAD's morphs, network and loss."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor
from torch.nn import functional as F

from pad_bench.api import Context, Frames
from pad_bench.training.pseudo_morphs import MorphRecipe
from padbench_plugins.morphing.selfmad import SelfMad
from padbench_plugins.morphing.selfmad_pp.network import Network, Outputs
from padbench_plugins.morphing.selfmad_pp.options import SelfMadPlusPlusOptions


class SelfMadPlusPlus(SelfMad):
    options_class = SelfMadPlusPlusOptions
    options: SelfMadPlusPlusOptions
    scoring_batch_size = 16
    morph_recipe = MorphRecipe(
        margins=(0.02, 0.1),
        centred=True,
        region_share=0.5,
        square_feathering=True,
        local_frequency_artefact=True,
    )

    def prepare_training(self, train: Frames, context: Context) -> Mapping[str, Any]:
        context.note("Two learned vectors replace the text tower and the prompts of the release.")
        return super().prepare_training(train, context)

    def build(self, pretrained: bool) -> Network:
        return Network(self.options, pretrained)

    def pair_loss(self, outputs: Outputs, labels: Tensor, face_masks: Tensor) -> dict[str, Tensor]:
        return {
            "class": F.cross_entropy(outputs.logits, labels),
            "segmentation": F.cross_entropy(outputs.pixel_logits, segments(face_masks, labels)),
        }

    def scores(self, outputs: Outputs) -> Tensor:
        return super().scores(outputs.logits)


def segments(face_masks: Tensor, labels: Tensor) -> Tensor:
    """Return each pixel's target (n, size, size): 1 on a bona fide face, and 0 elsewhere."""
    return ((face_masks[:, 0] > 0.5) & (labels == 0)[:, None, None]).long()
