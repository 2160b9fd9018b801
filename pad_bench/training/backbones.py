"""timm networks with their published weights."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from pad_bench.api import UserError
from pad_bench.console import some


def create_vit(name: str, size: int, *, pretrained: bool, weights: Path | None = None) -> Any:
    """A timm vision transformer without its classifier. Weights that cannot be had are an error.

    `weights` is a copy of the model's `model.safetensors`, for machines without a network.
    """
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
    if not pretrained:
        return timm.create_model(name, img_size=size, num_classes=0)

    local = {"file": str(weights), "custom_load": False} if weights else None
    try:
        # timm would leave at random whatever a file lacks.
        if weights and (absent := outline.state_dict().keys() - load_file(weights).keys()):
            raise ValueError(f"it lacks {some(sorted(absent))}")
        return timm.create_model(
            name, pretrained=True, pretrained_cfg_overlay=local, img_size=size, num_classes=0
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
