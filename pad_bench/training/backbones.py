"""Creates timm networks, with pretrained weights from a download or from a local file."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from pad_bench.api import UserError
from pad_bench.console import abbreviate
from pad_bench.training.backbone_store import store_in_use
from pad_bench.training.lora import add_lora
from pad_bench.training.options import BackboneOptions, FineTuningOptions

OPENAI_CLIP_FILE = "open_clip_model.safetensors"
"""The file with CLIP's weights. timm asks for it only if it is named."""
MAP_STRIDES = (16, 14)
"""The strides that `map_backbone` looks for. 14 is the patch size of some vision transformers."""


class Backbone(nn.Module):
    """A timm network together with its input normalisation, so that it takes images in 0..1.

    Pretrained weights are loaded only if both `pretrained` and `options.pretrained` are true.
    `settings` are passed to `timm.create_model`. Unless they set `num_classes`, the network has no
    classifier and returns features. With LoRA, only its updates and the classifier train.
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
        if isinstance(options, FineTuningOptions) and options.effective_lora_rank():
            add_lora(self.net, options)
            if settings.get("num_classes"):
                heads = self.net.get_classifier()  # a distilled network has two
                nn.ModuleList(heads if isinstance(heads, tuple) else [heads]).requires_grad_(True)

    @cached_property
    def width(self) -> int:
        """The number of features that the network returns if it has no classifier."""
        return int(self.net.head_hidden_size)

    def normalise(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std

    def forward(self, images: Tensor) -> Any:
        return self.net(self.normalise(images))


def map_backbone(options: BackboneOptions, pretrained: bool) -> Backbone:
    """Return a backbone that is cut at stride 16. It returns a list with that one feature map."""
    # A first backbone, without pretrained weights, shows which stage has the wanted stride.
    stages = Backbone(options, False, features_only=True).net.feature_info
    for stride in MAP_STRIDES:
        if stride in stages.reduction():
            stage = stages.out_indices[stages.reduction().index(stride)]
            return Backbone(options, pretrained, features_only=True, out_indices=[stage])
    raise UserError(f"{options.backbone} has no map at stride 16. Use another backbone.")


def projection_width(name: str) -> int:
    """Return the number of outputs of CLIP's projection, or 0 if the backbone is not CLIP.

    timm treats the projection as the classifier, so pass this as `num_classes` to keep it.
    """
    return int(_published(name).num_classes) if _is_openai_clip(name) else 0


def create_vit(name: str, size: int, *, pretrained: bool, weights: Path | None = None) -> Any:
    """Return a timm vision transformer for images of `size` pixels, without its classifier.

    `weights` is a local file to use in place of the download.
    """
    import timm  # takes seconds, and planning a run does not need it

    if not _is_vit(name):
        transformers = timm.list_models(["vit_*", "deit*"], pretrained=True)
        hint = _suggestion(name, transformers, example="vit_small_patch16_224")
        raise UserError(f"The backbone {name!r} is not one of timm's vision transformers. {hint}")
    return _create_model(name, size, pretrained, weights, {"img_size": size})


def _is_vit(name: str) -> bool:
    """Return whether timm builds a vision transformer for this name. No weights are allocated."""
    import timm

    if not timm.is_model(name):
        return False
    with torch.device("meta"):
        model = timm.create_model(name.partition(".")[0], num_classes=0)
    return hasattr(model, "num_prefix_tokens")


def fetch_pretrained(name: str) -> None:
    """Download a backbone's published weights, unless Hugging Face's cache has them."""
    if not _cached_weights(name):
        _pretrained_model(name, None, {}, {})


def _cached_weights(name: str) -> str | None:
    """Return the downloaded file, if there is one. timm would first ask the hub for a newer one."""
    from huggingface_hub import try_to_load_from_cache

    published = _published(name)
    if not published.hf_hub_id or (published.hf_hub_filename and not _is_openai_clip(name)):
        return None
    file = try_to_load_from_cache(published.hf_hub_id, _weights_file_name(name))
    return file if isinstance(file, str) else None


def _weights_file_name(name: str) -> str:
    return OPENAI_CLIP_FILE if _is_openai_clip(name) else "model.safetensors"


def _create_model(
    name: str, size: int, pretrained: bool, weights: Path | None, settings: dict[str, Any]
) -> Any:
    """Return a timm model.

    If its pretrained weights cannot be loaded, that is an error. The model never falls back on
    random weights.
    """
    import timm

    defaults: dict[str, Any] = {"num_classes": 0}
    if _published(name).fixed_input_size:
        defaults["img_size"] = size
    arguments = defaults | settings
    if not pretrained:
        return timm.create_model(name, **arguments)

    store = store_in_use.get()
    if store and not store.is_collecting:
        model = timm.create_model(name, **arguments)
        load_model(model, store.next_file(name))
        return model
    model = _pretrained_model(name, weights, defaults, arguments)
    if store:
        store.folder.mkdir(exist_ok=True)
        save_model(model, str(store.next_file(name)))
    return model


def _pretrained_model(
    name: str, weights: Path | None, defaults: dict[str, Any], arguments: dict[str, Any]
) -> Any:
    """Return a timm model with the weights from a local file, or else with its published ones."""
    import timm

    file_name = _weights_file_name(name)
    source: dict[str, Any] = {}
    if file := weights or _cached_weights(name):
        source = {"file": str(file), "custom_load": False}
    elif _is_openai_clip(name):
        source = {"hf_hub_filename": file_name}
    load = partial(timm.create_model, name, pretrained=True, pretrained_cfg_overlay=source)
    try:
        if weights:
            _check_weights_are_complete(name, defaults, weights, load)
        return load(**arguments)
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        if weights:
            raise UserError(f"{weights} does not hold weights for {name}: {cause}") from error
        repository = _published(name).hf_hub_id or f"timm/{name}"
        raise UserError(
            f"Cannot download the pretrained weights of {name} ({cause}). Check the connection to "
            f"huggingface.co, or fetch {file_name} from https://huggingface.co/{repository} "
            "elsewhere and pass it with --set weights=FILE. For a suite, run `padbench data "
            "prepare DATA --suite NAME` on a machine with a network that shares your HF_HOME."
        ) from error


def _published(name: str) -> Any:
    """Return timm's description of a model's published weights. An unknown name is an error."""
    import timm

    # timm's names have the form ARCHITECTURE.WEIGHTS, but an architecture alone is valid too.
    pretrained_names = timm.list_models(pretrained=True)
    is_architecture = "." not in name and timm.is_model(name)
    if name not in pretrained_names and not is_architecture:
        hint = _suggestion(name, pretrained_names, example="resnet18.a1_in1k")
        raise UserError(f"The backbone {name!r} is not one of timm's models. {hint}")
    return timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()


def _is_openai_clip(name: str) -> bool:
    return name.startswith("vit_") and "_clip_" in name and name.endswith(".openai")


def _check_weights_are_complete(
    name: str, defaults: dict[str, Any], weights: Path, load: Callable[..., nn.Module]
) -> None:
    """Refuse a file that lacks any of the model's tensors, as timm would leave those random."""
    import timm

    with safe_open(weights, "pt") as file:
        missing = timm.create_model(name, **defaults).state_dict().keys() - set(file.keys())
    if missing and _is_openai_clip(name):
        # timm renames the tensors of CLIP's own file. It then refuses an incomplete one, but only
        # if the model keeps its published classifier.
        load(**{key: value for key, value in defaults.items() if key != "num_classes"})
    elif missing:
        raise ValueError(f"it lacks {abbreviate(sorted(missing))}")


def _suggestion(name: str, valid_names: list[str], example: str) -> str:
    """Return a sentence that suggests the most similar valid name, or else the example."""
    nearest = get_close_matches(name, valid_names, 1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Try {example!r}."
