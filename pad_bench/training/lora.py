"""Low-rank adaptation (LoRA; Hu et al., 2022) of a timm vision transformer's attention."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from pad_bench.api import UserError
from pad_bench.training.options import FineTuningOptions


def add_lora(model: nn.Module, options: FineTuningOptions) -> None:
    """Freeze the model, and give the queries and values of each block a trainable update.

    The model's output stays the same until the first step. If the options ask for no LoRA, the
    model is left as it is.
    """
    rank = options.effective_lora_rank()
    if not rank:
        return
    from timm.models.vision_transformer import Attention  # slow, and planning does not need it

    layers: list[Any] = [module for module in model.modules() if isinstance(module, Attention)]
    if not layers:
        raise UserError(
            f"LoRA needs a vision transformer, and {options.backbone} is not one. Choose one with "
            "`foundation` or `backbone`, or set lora_rank=0."
        )
    model.requires_grad_(False)
    scale = options.lora_alpha / math.sqrt(rank)
    for attention in layers:
        attention.qkv = AdaptedQkv(attention.qkv, rank, scale, options.lora_dropout)


class AdaptedQkv(nn.Module):
    """timm's one layer for queries, keys and values, with an update to the first and the last."""

    def __init__(self, frozen: nn.Linear, rank: int, scale: float, dropout: float) -> None:
        super().__init__()
        self.frozen = frozen
        self.query = LowRankUpdate(frozen.in_features, frozen.out_features // 3, rank, dropout)
        self.value = LowRankUpdate(frozen.in_features, frozen.out_features // 3, rank, dropout)
        self.scale = scale

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.frozen(tokens).chunk(3, dim=-1)
        query = query + self.scale * self.query(tokens)
        value = value + self.scale * self.value(tokens)
        return torch.cat([query, key, value], dim=-1)


class LowRankUpdate(nn.Module):
    """Computes B A dropout(x). A starts uniform in ± 1 / sqrt(inputs), and B starts at 0."""

    def __init__(self, inputs: int, outputs: int, rank: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.a = nn.Linear(inputs, rank, bias=False)
        self.b = nn.Linear(rank, outputs, bias=False)
        nn.init.zeros_(self.b.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        update: Tensor = self.b(self.a(self.dropout(tokens)))
        return update
