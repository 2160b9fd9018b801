"""DGUA-FAS: domain generalisation with unknown attacks (Hong, Lin, Liu, Yeh and Chen, ICIP 2023).

Beside a detector like DiVT-M, a generator of the same design imitates the detector's features at
three depths. The detector learns to be unsure of those imitations, as it should be of new attacks.
"""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from pad_bench.api import Context, Frames, UserError
from pad_bench.training import augment
from pad_bench.training.batches import Batch
from pad_bench.training.device import in_mixed_precision
from pad_bench.training.modes import evaluating
from pad_bench.training.optimisers import Optimisers
from pad_bench.training.recipes import optimiser_for
from pad_bench.training.torch_detector import TorchDetector
from padbench_plugins.spoofing.attack_types import classes_of, prepare_classes
from padbench_plugins.spoofing.divt import attack_log_odds, classifying_backbone
from padbench_plugins.spoofing.options.dgua_fas import DguaFasOptions

REAL_SMOOTHING = 0.1
IMITATION_SMOOTHING = (0.5, 0.5, 1.0)
"""The label smoothing for the generator's features at each cut. At 1, all classes are as likely."""


class CutNetwork(nn.Module):
    """A classifier whose layers are cut into three groups."""

    def __init__(self, options: DguaFasOptions, pretrained: bool, classes: int) -> None:
        super().__init__()
        self.backbone = classifying_backbone(options, pretrained, classes)
        _layer_groups(self.backbone.net)  # refuses a backbone that cannot be cut

    def features(self, images: Tensor) -> list[Tensor]:
        """Return the output of each of the three groups."""
        outputs, values = [], self.backbone.normalise(images)
        for group in _layer_groups(self.backbone.net):
            for layer in group:
                values = layer(values)
            outputs.append(values)
        return outputs

    def logits_from(self, cut: int, features: Tensor) -> Tensor:
        """Return the logits that follow from these features as the output of group `cut`."""
        for group in _layer_groups(self.backbone.net)[cut + 1 :]:
            for layer in group:
                features = layer(features)
        logits: Tensor = self.backbone.net.forward_head(features)
        return logits

    def forward(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        features = self.features(images)
        return self.logits_from(2, features[2]), features


def _layer_groups(net: Any) -> list[list[Any]]:
    """Cut a MobileViT, a ResNet or a vision transformer into three groups of layers."""
    if hasattr(net, "stages") and hasattr(net, "final_conv"):
        return [[net.stem, *net.stages[:2]], [*net.stages[2:4]], [*net.stages[4:], net.final_conv]]
    if hasattr(net, "layer4") and hasattr(net, "maxpool"):
        stem = [net.conv1, net.bn1, net.act1, net.maxpool]
        return [[*stem, net.layer1, net.layer2], [net.layer3], [net.layer4]]
    if hasattr(net, "norm_pre") and hasattr(net, "patch_drop") and not hasattr(net, "rope"):
        stem = [net.patch_embed, net._pos_embed, net.patch_drop, net.norm_pre]
        first, second = len(net.blocks) // 3, 2 * len(net.blocks) // 3
        return [
            [*stem, *net.blocks[:first]],
            [*net.blocks[first:second]],
            [*net.blocks[second:], net.norm],
        ]
    raise UserError("DGUA-FAS needs a MobileViT, a ResNet or a plain ViT as its backbone.")


class Network(nn.Module):
    def __init__(self, options: DguaFasOptions, pretrained: bool, classes: int) -> None:
        super().__init__()
        self.detector = CutNetwork(options, pretrained, classes)
        self.generator = CutNetwork(options, pretrained, classes)

    def forward(self, images: Tensor) -> Tensor:
        logits, _ = self.detector.forward(images)
        return logits


class DguaFas(TorchDetector):
    options_class = DguaFasOptions
    options: DguaFasOptions
    network: Network

    def prepare_training(self, train: Frames, context: Context) -> Mapping[str, Any]:
        return prepare_classes(train, self.options, context)

    def build(self, pretrained: bool) -> Network:
        return Network(self.options, pretrained, len(self.prepared["classes"]))

    @property
    def parameter_count(self) -> int:
        """The number of parameters that score, which leaves out the generator's."""
        return sum(parameter.numel() for parameter in self.network.detector.parameters())

    def make_optimisers(self) -> dict[str, Optimizer]:
        return {
            "generator": optimiser_for(self.network.generator, self.options),
            "detector": optimiser_for(self.network.detector, self.options),
        }

    def training_step(self, batch: Batch, optimisers: Optimisers) -> dict[str, Tensor]:
        images, device = augment.flip(batch.images, batch.rng), batch.context.device
        classes = classes_of(batch, self.prepared["class_of_species"])
        imitation = self.imitation_loss(images, classes, device)
        optimisers.update(imitation, "generator")
        terms = self.detection_loss(images, classes, device)
        optimisers.update(terms["loss"], "detector")
        return {**terms, "generator": imitation}

    def imitation_loss(self, images: Tensor, classes: Tensor, device: str) -> Tensor:
        detector, generator = self.network.detector, self.network.generator
        with evaluating(detector):
            targets = in_mixed_precision(device, detector.features, images)
        logits, imitations = in_mixed_precision(device, generator, images)
        return generator_loss(logits, imitations, targets, classes)

    def detection_loss(self, images: Tensor, classes: Tensor, device: str) -> dict[str, Tensor]:
        detector, generator = self.network.detector, self.network.generator
        with evaluating(generator):
            imitations = in_mixed_precision(device, generator.features, images)
        logits, _ = in_mixed_precision(device, detector, images)
        # The bona fide half gets a pass of its own, so batch normalisation sees no attack in it.
        bona_fide = images[: len(images) // 2]
        bona_fide_maps = in_mixed_precision(device, detector.features, bona_fide)[2]
        unknown_logits = [
            in_mixed_precision(device, detector.logits_from, cut, imitation)
            for cut, imitation in enumerate(imitations)
        ]
        return detector_loss(logits, bona_fide_maps, unknown_logits, classes, self.options)

    def scores(self, outputs: Tensor) -> Tensor:
        return attack_log_odds(outputs)


def generator_loss(
    logits: Tensor, imitations: list[Tensor], targets: list[Tensor], classes: Tensor
) -> Tensor:
    """The generator classifies, and imitates the detector at the first two cuts."""
    differences = F.l1_loss(imitations[0], targets[0]) + F.l1_loss(imitations[1], targets[1])
    return F.cross_entropy(logits, classes, label_smoothing=REAL_SMOOTHING) + differences / 2


def detector_loss(
    logits: Tensor,
    bona_fide_maps: Tensor,
    unknown_logits: list[Tensor],
    classes: Tensor,
    options: DguaFasOptions,
) -> dict[str, Tensor]:
    class_loss = F.cross_entropy(logits, classes, label_smoothing=REAL_SMOOTHING)
    origin = bona_fide_maps.abs().mean()
    first, second, third = (
        F.cross_entropy(each, classes, label_smoothing=smoothing)
        for each, smoothing in zip(unknown_logits, IMITATION_SMOOTHING, strict=True)
    )
    unknown = (first + second + third) / 3
    total = class_loss + options.origin_weight * origin + options.unknown_weight * unknown
    return {"loss": total, "class": class_loss, "origin": origin, "unknown": unknown}
