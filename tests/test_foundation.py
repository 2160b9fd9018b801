"""Foundation backbones, CLIP's file, LoRA, and sharpness-aware minimisation."""

import copy
from pathlib import Path

import pytest
import timm
import torch
from pytest import approx
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F

import pad_bench
from helpers import sources
from pad_bench.api import UserError
from pad_bench.planning.plan import make_plans
from pad_bench.planning.request import RunRequest
from pad_bench.registry import Registry
from pad_bench.training.backbones import Backbone, projection_width
from pad_bench.training.optimisers import Optimisers
from pad_bench.training.options import FOUNDATION_BACKBONES, FineTuningOptions
from pad_bench.training.sharpness_aware import sharpness_aware_update

TINY_VIT = {"backbone": "test_vit", "pretrained": False, "size": 32}


def test_each_foundation_names_weights_that_timm_has_and_is_adapted_by_default():
    assert set(FOUNDATION_BACKBONES.values()) <= set(timm.list_models(pretrained=True))
    options = FineTuningOptions(foundation="dinov2-small", backbone="resnet18.a1_in1k")
    assert (options.backbone, options.effective_lora_rank()) == (
        "vit_small_patch14_dinov2.lvd142m",
        8,
    )
    assert FineTuningOptions(foundation="clip-base", lora_rank=0).effective_lora_rank() == 0
    # A backbone that is named directly trains as a whole, as in the models of earlier releases.
    assert FineTuningOptions(backbone=options.backbone).effective_lora_rank() == 0


def test_a_runs_label_names_the_foundation_alone(data):
    request = RunRequest(
        "classifier", "holdout", sources("data"), options={"foundation": "clip-base"}
    )
    (plan,) = make_plans(Registry(), [request], lambda: "cpu", Path())
    assert plan.jobs[0].recipe.changed_options == ["foundation"]
    assert "quickgelu" in plan.jobs[0].recipe.options["backbone"]


def test_clip_is_downloaded_by_its_own_file_name(monkeypatch):
    asked = []

    def download(repo_id, filename, **_):
        asked.append((repo_id, filename))
        raise OSError("offline")

    monkeypatch.setattr("timm.models._hub.hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "an empty cache")
    with (
        torch.device("meta"),
        pytest.raises(UserError, match=r"fetch open_clip_model\.safetensors"),
    ):
        Backbone(FineTuningOptions(foundation="clip-base"), True)
    assert asked == [("timm/vit_base_patch16_clip_224.openai", "open_clip_model.safetensors")]


class OpenAiTower(nn.Module):
    """CLIP's ViT-B/16, from torch's own layers, with the tensor names of its published file."""

    def __init__(self):
        super().__init__()
        self.conv1 = nn.Conv2d(3, 768, 16, 16, bias=False)
        self.class_embedding = nn.Parameter(torch.randn(768))
        self.positional_embedding = nn.Parameter(torch.randn(197, 768))
        self.proj = nn.Parameter(torch.randn(768, 512) / 28)
        self.ln_pre, self.ln_post = nn.LayerNorm(768), nn.LayerNorm(768)
        blocks = nn.ModuleList(self.block() for _ in range(12))
        self.transformer = nn.ModuleDict({"resblocks": blocks})

    def block(self):
        mlp = nn.ModuleDict({"c_fc": nn.Linear(768, 3072), "c_proj": nn.Linear(3072, 768)})
        attention = nn.MultiheadAttention(768, 12)
        return nn.ModuleDict(
            {"ln_1": nn.LayerNorm(768), "attn": attention, "ln_2": nn.LayerNorm(768), "mlp": mlp}
        )

    def forward(self, image):
        tokens = torch.cat([self.class_embedding[None], self.conv1(image).flatten(1).T])
        tokens = self.ln_pre(tokens + self.positional_embedding)
        for block in self.transformer.resblocks:
            tokens = tokens + block.attn(*[block.ln_1(tokens)] * 3)[0]
            hidden = block.mlp.c_fc(block.ln_2(tokens))
            tokens = tokens + block.mlp.c_proj(hidden * torch.sigmoid(1.702 * hidden))
        return self.ln_post(tokens[0]) @ self.proj


@pytest.mark.slow
@torch.no_grad()
def test_a_local_copy_of_clips_file_gives_clips_embedding_and_a_partial_one_is_refused():
    tower, image = OpenAiTower(), torch.rand(3, 224, 224)
    tensors = {f"visual.{name}": value for name, value in tower.state_dict().items()}
    save_file(tensors | {"logit_scale": torch.ones(())}, "clip.safetensors")
    options = FineTuningOptions(foundation="clip-base", weights="clip.safetensors")
    backbone = Backbone(options, True, num_classes=projection_width(options.backbone)).eval()
    expected = tower(backbone.normalise(image))
    torch.testing.assert_close(backbone(image[None])[0], expected, atol=1e-4, rtol=0)

    del tensors["visual.transformer.resblocks.7.ln_2.bias"]
    save_file(tensors, "partial.safetensors")
    with pytest.raises(UserError, match=r"Missing key.*blocks\.7\.norm2\.bias"):
        Backbone(FineTuningOptions(foundation="clip-base", weights="partial.safetensors"), True)


def tiny_vit(**changes):
    torch.manual_seed(0)
    return Backbone(FineTuningOptions(**TINY_VIT | changes), False, num_classes=2).eval()


def test_lora_starts_as_the_plain_network_and_equals_merged_weights_later():
    plain, adapted = tiny_vit(), tiny_vit(lora_rank=2, lora_alpha=4, lora_dropout=0.4)
    images = torch.rand(3, 3, 32, 32)
    assert adapted(images).equal(plain(images))

    merged = copy.deepcopy(plain)
    for block, merged_block in zip(adapted.net.blocks, merged.net.blocks, strict=True):
        layer = block.attn.qkv
        queries, _, values = merged_block.attn.qkv.weight.data.chunk(3)
        for weights, update in [(queries, layer.query), (values, layer.value)]:
            assert update.a.weight.abs().max().item() == approx(len(weights) ** -0.5, rel=0.1)
            nn.init.normal_(update.b.weight, std=0.1)
            weights += 4 / 2**0.5 * (update.b.weight @ update.a.weight).detach()
    torch.testing.assert_close(adapted(images), merged(images))
    assert not torch.allclose(adapted(images), plain(images), atol=1e-3)


def test_with_lora_only_the_updates_and_the_classifier_train():
    parameters = tiny_vit(lora_rank=2).named_parameters()
    trained = {name.split(".")[-2] for name, each in parameters if each.requires_grad}
    assert trained == {"a", "b", "head"}


def test_lora_on_a_cnn_is_refused():
    with pytest.raises(UserError, match="LoRA needs a vision transformer"):
        tiny_vit(backbone="test_resnet", lora_rank=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"foundation": "clip"}, "clip-base"),
        ({"foundation": "clip-base", "backbone": "test_vit"}, "either foundation or backbone"),
    ],
)
def test_a_wrong_choice_of_foundation_is_refused(options, message, data):
    with pytest.raises(UserError, match=message):
        pad_bench.run("tacl", "holdout", data=data, options=options, dry_run=True)


@pytest.mark.parametrize("rank", [0, 2])
def test_both_heads_of_a_distilled_network_train(rank):
    net = tiny_vit(backbone="deit_tiny_distilled_patch16_224", lora_rank=rank).net
    assert [head.weight.requires_grad for head in net.get_classifier()] == [True, True]


def test_a_wrong_file_is_refused_although_timm_would_load_it_leniently():
    save_file({"other": torch.zeros(1)}, "other.safetensors")
    with pytest.raises(UserError, match="it lacks"):
        Backbone(FineTuningOptions(backbone="dla46_c.in1k", weights="other.safetensors"), True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize(
    ("start", "radius", "expected"),
    [([1], 0.05, [0.895]), ([1], 0, [0.9]), ([3, 4], 0.5, [3 - 0.33, 4 - 0.44]), ([0], 0.05, [0])],
)
def test_sam_steps_with_the_gradient_of_a_point_uphill(start, radius, expected, dtype, monkeypatch):
    monkeypatch.setattr("pad_bench.training.optimisers.precision", lambda _: dtype)
    weights = [torch.tensor(float(value), requires_grad=True) for value in start]
    optimisers = Optimisers(torch.optim.SGD(weights, 0.1), "cpu")

    def loss():
        return F.mse_loss(torch.stack(weights), torch.zeros(len(start)), reduction="sum") / 2

    terms = sharpness_aware_update(loss, optimisers, radius)
    assert [weight.item() for weight in weights] == approx(expected)
    assert terms["loss"].item() == sum(value**2 for value in start) / 2
