"""Creates timm networks, with pretrained weights from a download or from a local file."""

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
    """A timm network together with its input normalisation, so that it takes images in 0..1.

    Pretrained weights are loaded only if both `pretrained` and `options.pretrained` are true.
    `settings` are passed to `timm.create_model`. Unless they set `num_classes`, the network has no
    classifier and returns features.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, options: BackboneOptions, pretrained: bool, **settings: Any) -> None:
        super().__init__()
        pretrained = pretrained and options.pretrained
        self.net = _create_model(
            options.backbone, options.size, pretrained, options.weights, settings
        )
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(self.net.pretrained_cfg[name]).view(3, 1, 1))

    def forward(self, images: Tensor) -> Any:
        return self.net((images - self.mean) / self.std)


def create_vit(name: str, size: int, *, pretrained: bool, weights: Path | None = None) -> Any:
    """Return a timm vision transformer for images of `size` pixels, without its classifier.

    `weights` is a local file to use in place of the download.
    """
    import timm  # takes seconds, and planning a run does not need it

    if not _is_vit(name, size):
        transformers = timm.list_models(["vit_*", "deit*"], pretrained=True)
        hint = _suggestion(name, transformers, example="vit_small_patch16_224")
        raise UserError(f"The backbone {name!r} is not one of timm's vision transformers. {hint}")
    return _create_model(name, size, pretrained, weights, {"img_size": size})


def _is_vit(name: str, size: int) -> bool:
    """Return whether timm builds a vision transformer for this name. No weights are allocated."""
    import timm

    try:
        with torch.device("meta"):
            model = timm.create_model(name, img_size=size, num_classes=0)
    except (RuntimeError, TypeError):  # the name is unknown, or the model takes no `img_size`
        return False
    return hasattr(model, "num_prefix_tokens")


def _create_model(
    name: str, size: int, pretrained: bool, weights: Path | None, settings: dict[str, Any]
) -> Any:
    """Return a timm model.

    If its pretrained weights cannot be loaded, that is an error. The model never falls back on
    random weights.
    """
    import timm

    # timm's names have the form ARCHITECTURE.WEIGHTS, but an architecture alone is valid too.
    pretrained_names = timm.list_models(pretrained=True)
    is_architecture = "." not in name and timm.is_model(name)
    if name not in pretrained_names and not is_architecture:
        hint = _suggestion(name, pretrained_names, example="resnet18.a1_in1k")
        raise UserError(f"The backbone {name!r} is not one of timm's models. {hint}")

    defaults: dict[str, Any] = {"num_classes": 0}
    if getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False):
        defaults["img_size"] = size
    arguments = defaults | settings
    if not pretrained:
        return timm.create_model(name, **arguments)

    try:
        local_source = None
        if weights:
            _check_weights_are_complete(timm.create_model(name, **defaults), weights)
            local_source = {"file": str(weights), "custom_load": False}
        return timm.create_model(
            name, pretrained=True, pretrained_cfg_overlay=local_source, **arguments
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


def _check_weights_are_complete(model: nn.Module, weights: Path) -> None:
    """Refuse a file that lacks any of the model's tensors, as timm would leave those random."""
    if missing := model.state_dict().keys() - load_file(weights).keys():
        raise ValueError(f"it lacks {abbreviate(sorted(missing))}")


def _suggestion(name: str, valid_names: list[str], example: str) -> str:
    """Return a sentence that suggests the most similar valid name, or else the example."""
    nearest = get_close_matches(name, valid_names, 1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Try {example!r}."
