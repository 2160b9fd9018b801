"""SelfMAD++'s two branches, its segmentation decoder and their fusion."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pad_bench.training.backbones import Backbone
from pad_bench.training.pseudo_morphs import face_window
from padbench_plugins.morphing.madation import FrozenTower
from padbench_plugins.morphing.selfmad_pp.options import SelfMadPlusPlusOptions

CLIP_LOGIT_SCALE = 100
FUSION_WIDTH = 512
DECODER_STRIDE = 4


class Outputs(NamedTuple):
    logits: Tensor
    """The logits of bona fide and morph, as (n, 2)."""
    pixel_logits: Tensor
    """The logits of anything else and of a bona fide face, as (n, 2, size, size)."""


class LocalBranch(nn.Module):
    """A CNN that returns its maps at every stride, and its last map."""

    def __init__(self, options: SelfMadPlusPlusOptions, pretrained: bool) -> None:
        super().__init__()
        self.normalises = options.normalise
        self.is_hrnet = options.local_backbone.startswith("hrnet")
        # timm's `features_only` would drop the layers that give HRNet's last map.
        self.backbone = Backbone(
            options.of_local_branch(), pretrained, features_only=not self.is_hrnet
        )
        if self.is_hrnet:
            self.widths, self.last_width = [64, 128, 256, 512, 1024], self.backbone.width
        else:
            self.widths = self.backbone.net.feature_info.channels()
            self.last_width = self.widths[-1]

    def forward(self, images: Tensor) -> tuple[list[Tensor], Tensor]:
        if self.normalises:
            images = self.backbone.normalise(images)
        if self.is_hrnet:
            return _hrnet_maps(self.backbone.net, images)
        maps = self.backbone.net(images)
        return maps, maps[-1]


def _hrnet_maps(net: Any, images: Tensor) -> tuple[list[Tensor], Tensor]:
    """Follow timm's `forward_features`, and keep the maps on the way."""
    first = net.act1(net.bn1(net.conv1(images)))
    branches = net.stages(net.act2(net.bn2(net.conv2(first))))
    maps = [widen(branch) for widen, branch in zip(net.incre_modules, branches, strict=True)]
    merged = maps[0]
    for halve, deeper in zip(net.downsamp_modules, maps[1:], strict=True):
        merged = deeper + halve(merged)
    return [first, *maps], net.final_layer(merged)


class Decoder(nn.Module):
    """SegFormer's decoder, which merges the maps of all strides."""

    def __init__(self, input_widths: list[int], width: int) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Conv2d(inputs, width, 1) for inputs in input_widths)
        self.merge = nn.Sequential(
            nn.Conv2d(len(input_widths) * width, width, 1, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            nn.Conv2d(width, 2, 3, padding=1),
        )

    def forward(self, maps: list[Tensor], size: int) -> Tensor:
        projected = [
            F.interpolate(project(each), size // DECODER_STRIDE, mode="bilinear")
            for project, each in zip(self.projections, maps, strict=True)
        ]
        return F.interpolate(self.merge(torch.cat(projected, dim=1)), size, mode="bilinear")


class GatedFusion(nn.Module):
    def __init__(self, local_width: int, global_width: int) -> None:
        super().__init__()
        self.from_local = nn.Linear(local_width, FUSION_WIDTH)
        self.from_global = nn.Linear(global_width, FUSION_WIDTH)
        self.gate = nn.Linear(2 * FUSION_WIDTH, FUSION_WIDTH)

    def forward(self, local: Tensor, whole: Tensor) -> Tensor:
        local, whole = self.from_local(local), self.from_global(whole)
        local_share = self.gate(torch.cat([local, whole], dim=1)).sigmoid()
        return torch.lerp(whole, local, local_share)


class Network(nn.Module):
    def __init__(self, options: SelfMadPlusPlusOptions, pretrained: bool) -> None:
        super().__init__()
        self.options = options
        tower_options = options.model_copy(update={"size": options.backbone_size})
        self.tower = FrozenTower(tower_options, pretrained)
        # These two vectors stand in for the embeddings of the release's two text prompts.
        self.class_vectors = nn.Parameter(F.normalize(torch.randn(2, self.tower.width)))
        self.local = LocalBranch(options, pretrained)
        self.decoder = Decoder(self.local.widths, options.decoder_width)
        self.fusion = GatedFusion(2 * self.local.last_width, self.tower.width)
        self.classifier = nn.Linear(FUSION_WIDTH, 2)

    def forward(self, images: Tensor, *, is_window: bool = False) -> Outputs:
        """Classify and segment whole crops, or the generator's windows."""
        options = self.options
        if not is_window:
            images = face_window(images, options.crop_scale)
        small = F.interpolate(images, options.backbone_size, mode="bilinear", antialias=True)
        embeddings = self.tower(small)
        clip_logits = CLIP_LOGIT_SCALE * F.linear(embeddings, F.normalize(self.class_vectors))

        maps, last_map = self.local(images)
        pixel_logits = self.decoder(maps, options.size)
        local = pool_by_segment(last_map, pixel_logits.softmax(1)[:, 1:])
        fused_logits = self.classifier(self.fusion(local, embeddings))
        return Outputs((fused_logits + clip_logits) / 2, pixel_logits)


def pool_by_segment(features: Tensor, probabilities: Tensor) -> Tensor:
    """Return the features' means inside and outside the segment, together at unit length."""
    inside = F.interpolate(probabilities, features.shape[-2:], mode="bilinear")
    means = [
        (features * weights).sum((2, 3)) / weights.sum((2, 3)).clamp(min=1e-6)
        for weights in (inside, 1 - inside)
    ]
    return F.normalize(torch.cat(means, dim=1))
