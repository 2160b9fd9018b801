"""SPL-MAD, SelfMAD, SelfMAD++, MADation and MixFaceNet-MAD, against their worked values."""

import math

import pytest
import torch
from pytest import approx
from torch.nn import functional as F

from method_helpers import (
    built,
    changed_since,
    count,
    detector_of,
    doubles,
    first_batch,
    parameter_counts,
    rates,
    state_of,
    tiny,
    training_set,
)
from pad_bench.api import Crop, UserError
from padbench_plugins.morphing import spl_mad
from padbench_plugins.morphing.selfmad_pp import network as selfmad_pp
from padbench_plugins.morphing.selfmad_pp.detector import segments


@pytest.mark.parametrize(
    ("name", "preset", "expected"),
    [
        ("spl-mad", "paper", 10_112_003),
        ("spl-mad", "quick", 634_115),
        ("selfmad", "paper", 19_254_102),
        ("mixfacenet", "paper", 2_679_384),
    ],
)
def test_the_networks_have_the_releases_sizes(name, preset, expected):
    assert parameter_counts(name, preset)[0] == expected


def test_the_learning_rates_follow_the_recipes():
    spl, selfmad = (detector_of(name, "paper", steps=1000) for name in ("spl-mad", "selfmad"))
    assert rates(spl, 39, 40, 999) == approx([1e-4, 0.98e-4, 0.98**24 * 1e-4])
    assert rates(selfmad, 0, 750, 875, 1000) == approx([5e-4, 5e-4, 2.5e-4, 0])


@pytest.mark.parametrize("name", ["madation", "mixfacenet"])
def test_the_paper_presets_stretch_the_face_box_with_a_margin(name):
    assert detector_of(name, "paper").options.crop() == Crop(224, 1.1, shape="box")


# SPL-MAD


@pytest.mark.parametrize(
    ("steps", "limit"), [(0, 0.1), (500, 6 - 1.5 * 10**0.5), (600, 2.8377), (9000, 2.8377)]
)
def test_the_self_paced_weights_have_the_worked_values(steps, limit):
    errors = [2, 4, 6, 8, 10]
    expected = [0 if error <= limit else 1 - limit / error for error in errors]
    weights = spl_mad.self_paced_weights(doubles(errors), 0.005 * steps)
    assert weights.tolist() == approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("step", "self_paced", "is_paced"), [(1, True, False), (2, True, True), (9, False, False)]
)
def test_spl_mad_weights_errors_after_its_warm_up_without_a_gradient(step, self_paced, is_paced):
    detector = tiny("spl-mad", steps=10, self_paced=self_paced, optimiser="sgd")
    train = training_set(detector, attacks=False)
    optimisers, passes = built(detector, train), []
    detector.network.register_forward_hook(lambda net, _, out: passes.append((net.training, out)))
    terms = detector.batch_loss(first_batch(detector, train, step))

    weights = spl_mad.self_paced_weights(passes[0][1], 0) if is_paced else 1
    assert [mode for mode, _ in passes] == ([False, True] if is_paced else [True])
    assert terms["loss"].item() == approx((weights * passes[-1][1]).sum().item() / (4 * 3 * 32**2))
    assert not terms["mean_weight"].requires_grad
    assert optimisers.param_groups[0]["nesterov"]


def test_spl_mad_validates_on_the_plain_error():
    detector = tiny("spl-mad", steps=1000)
    train = training_set(detector, attacks=False)
    built(detector, train)
    detector.network.eval()
    assert detector.batch_loss(first_batch(detector, train, step=999))["mean_weight"] == 1


def test_spl_mad_scores_minus_the_summed_squared_error():
    detector = tiny("spl-mad")
    detector.network.layers = torch.nn.Hardtanh(-0.5, 0.5)
    images = torch.tensor([0.5, 1.0]).view(2, 1, 1, 1).expand(2, 3, 32, 32)
    assert detector.scores(detector.network(images)).tolist() == [0, -0.25 * 3 * 32**2]


# SelfMAD and SelfMAD++


@pytest.mark.parametrize(("radius", "passes"), [(0.05, 2), (0, 1)])
def test_selfmad_shows_the_same_pairs_to_both_passes_of_sam(radius, passes):
    detector = tiny("selfmad", sam_radius=radius, normalise=False)
    train = training_set(detector, attacks=False)
    optimisers, net, seen = built(detector, train), detector.network.backbone.net, []
    net.register_forward_hook(lambda _, inputs, logits: seen.append((*inputs, logits)))
    terms = detector.training_step(first_batch(detector, train), optimisers)
    (images, logits), (last_images, _) = seen[0], seen[-1]
    assert len(seen) == net.bn1.num_batches_tracked == passes
    assert images.equal(last_images)
    assert 0 <= images.min() < images.max() <= 1
    assert terms["loss"] == F.cross_entropy(logits, torch.tensor([0] * 4 + [1] * 4))


def test_a_gate_at_zero_takes_the_mean_of_both_branches():
    fusion, local, whole = selfmad_pp.GatedFusion(6, 4), torch.randn(3, 6), torch.randn(3, 4)
    for parameter in fusion.gate.parameters():
        torch.nn.init.zeros_(parameter)
    expected = (fusion.from_local(local) + fusion.from_global(whole)) / 2
    torch.testing.assert_close(fusion(local, whole), expected)
    torch.nn.init.constant_(fusion.gate.bias, 50)
    torch.testing.assert_close(fusion(local, whole), fusion.from_local(local))


def test_pooling_takes_the_means_inside_and_outside_the_segment():
    features, probabilities = torch.randn(2, 5, 4, 4), torch.full((2, 1, 16, 16), 0.3)
    torch.testing.assert_close(*selfmad_pp.pool_by_segment(features, probabilities).chunk(2, dim=1))
    probabilities[:, :, :8], probabilities[:, :, 8:] = 1, 0
    halves = torch.cat([features[:, :, :2].mean((2, 3)), features[:, :, 2:].mean((2, 3))], dim=1)
    pooled = selfmad_pp.pool_by_segment(features, probabilities)
    torch.testing.assert_close(pooled, F.normalize(halves))


def test_only_a_bona_fide_face_is_segmented():
    masks = torch.eye(4).expand(2, 1, 4, 4)
    assert segments(masks, torch.tensor([0, 1])).sum((1, 2)).tolist() == [4, 0]


def test_selfmad_pp_averages_the_fused_logits_with_clips():
    network, seen = tiny("selfmad-pp").network.eval(), {}
    for name in ("tower", "classifier"):
        part = getattr(network, name)
        part.register_forward_hook(lambda _, __, output, name=name: seen.update({name: output}))
    outputs = network(torch.rand(3, 3, 32, 32))
    cosines = F.cosine_similarity(seen["tower"][:, None], network.class_vectors, dim=2)
    torch.testing.assert_close(outputs.logits, (100 * cosines + seen["classifier"]) / 2)
    assert outputs.pixel_logits.shape == (3, 2, 32, 32)


def test_the_local_branch_gives_hrnets_five_maps_and_timms_last_map():
    options = tiny("selfmad-pp", local_backbone="hrnet_w18_small", normalise=False).options
    branch, images = selfmad_pp.LocalBranch(options, False).eval(), torch.rand(1, 3, 64, 64)
    maps, last = branch(images)
    assert [each.shape[1:3] for each in maps] == [(64 << n, 32 >> n) for n in range(5)]
    assert last.shape[1] == branch.last_width == 2048
    torch.testing.assert_close(last, branch.backbone.net.forward_features(images))


# MADation


@pytest.mark.parametrize(
    ("changes", "lora", "head", "scale"),
    [
        ({}, 73_728, 1026, 2.828),
        ({"foundation": "clip-large", "lora_alpha": 8}, 196_608, 1538, 5.657),
    ],
)
def test_madation_trains_as_many_parameters_as_its_release(changes, lora, head, scale):
    _, network = parameter_counts("madation", **changes)
    assert (count(network.tower, trainable=True), count(network.head)) == (lora, head)
    assert network.tower.backbone.net.blocks[0].attn.qkv.scale == approx(scale, abs=1e-3)


@pytest.mark.parametrize(
    ("backbone", "rank", "kinds"),
    [("test_vit", 2, {"query", "value", "head"}), ("test_resnet", 0, {"head"})],
)
def test_madation_changes_only_lora_and_the_head_each_at_its_own_rate(backbone, rank, kinds):
    detector = tiny("madation", backbone=backbone, lora_rank=rank)
    train = training_set(detector)
    optimisers, network = built(detector, train), detector.network
    before = state_of(network)
    detector.training_step(first_batch(detector, train), optimisers)
    changed = changed_since(before, network)
    assert {name.split(".")[-3] if "tower" in name else "head" for name in changed} == kinds
    # Adam's first step moves each weight by its learning rate.
    for name in changed - {name for name in changed if name.endswith(".a.weight")}:
        moved = (network.get_parameter(name) - before[name]).abs().max().item()
        assert moved == approx(1e-3 if "tower" in name else 1e-2, rel=0.02)


def test_madations_loss_is_one_binary_cross_entropy_for_each_logit():
    loss = tiny("madation").loss(doubles([[1, 3], [2, -1]]), doubles([1, 0]))
    assert loss.item() == approx(sum(math.log1p(math.exp(x)) for x in (1, -3, -2, -1)) / 4)


# MixFaceNet-MAD


def test_mixfacenet_has_the_releases_maps_and_refuses_small_crops():
    _, network = parameter_counts("mixfacenet")
    maps = network.units(network.stem(torch.empty(2, 3, 224, 224, device="meta")))
    assert maps.shape[1:] == (200, 14, 14)
    assert network.head[:3](maps).shape[1:] == (1024, 8, 8)
    assert count(network) - count(network, trainable=True) == 128  # the last norm's gain
    with pytest.raises(UserError, match="112"):
        detector_of("mixfacenet", size=96)
