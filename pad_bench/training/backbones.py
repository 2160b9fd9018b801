"""timm networks with their published weights."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from pad_bench.api import UserError
from pad_bench.console import abbreviate
from pad_bench.training.options import BackboneOptions


class Backbone(nn.Module):
    """A timm network that takes images in 0..1. `settings` go to `timm.create_model`."""

    mean: Tensor
    std: Tensor

    def __init__(self, options: BackboneOptions, pretrained: bool, **settings: Any) -> None:
        super().__init__()
        pretrained = pretrained and options.pretrained
        self.net = _create(options.backbone, options.size, pretrained, options.weights, settings)
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(self.net.pretrained_cfg[name]).view(3, 1, 1))

    def forward(self, images: Tensor) -> Any:
        return self.net((images - self.mean) / self.std)


def create_vit(name: str, size: int, *, pretrained: bool, weights: Path | None = None) -> Any:
    """A timm vision transformer without its classifier."""
    import timm  # takes seconds, and planning a run needs none of it

    try:
        with torch.device("meta"):
            outline = timm.create_model(name, img_size=size, num_classes=0)
    except (RuntimeError, TypeError):
        outline = None
    if not (outline and hasattr(outline, "num_prefix_tokens")):
        nearest = get_close_matches(name, timm.list_models(["vit_*", "deit*"], pretrained=True), 1)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else "Try 'vit_small_patch16_224'."
        raise UserError(f"The backbone {name!r} is not one of timm's vision transformers. {hint}")
    return _create(name, size, pretrained, weights, {"img_size": size})


def _create(
    name: str, size: int, pretrained: bool, weights: Path | None, settings: dict[str, Any]
) -> Any:
    """Weights that cannot be had are an error, never a random start."""
    import timm

    known = timm.list_models(pretrained=True)
    if name not in known and not ("." not in name and timm.is_model(name)):
        nearest = get_close_matches(name, known, 1)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else "Try 'resnet18.a1_in1k'."
        raise UserError(f"The backbone {name!r} is not one of timm's models. {hint}")
    plain: dict[str, Any] = {"num_classes": 0}
    if getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False):
        plain["img_size"] = size
    if not pretrained:
        return timm.create_model(name, **plain | settings)

    local = {"file": str(weights), "custom_load": False} if weights else None
    try:
        if weights:  # timm would leave at random whatever a file lacks
            needed = timm.create_model(name, **plain).state_dict().keys()
            if absent := needed - load_file(weights).keys():
                raise ValueError(f"it lacks {abbreviate(sorted(absent))}")
        return timm.create_model(
            name, pretrained=True, pretrained_cfg_overlay=local, **plain | settings
        )
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        if weights:
            raise UserError(f"{weights} does not hold weights for {name}: {cause}") from error
        raise UserError(
            f"Cannot download the pretrained weights of {name} ({cause}). Check the connection to "
            f"huggingface.co, or fetch model.safetensors from https://huggingface.co/timm/{name} "
            "elsewhere and pass it with --set weights=FILE."
        ) from error
