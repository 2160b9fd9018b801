"""The `classifier` baseline: a timm backbone, fine-tuned with binary cross-entropy."""

from torch import nn

from pad_bench.training.backbones import Backbone
from pad_bench.training.options import FineTuningOptions
from pad_bench.training.torch_detector import TorchDetector


class Classifier(TorchDetector):
    options_class = FineTuningOptions

    def build(self, pretrained: bool) -> nn.Module:
        return Backbone(self.options, pretrained, num_classes=1)
