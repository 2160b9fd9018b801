"""SSDG-R, SA-FAS, DiVT-M and DGUA-FAS, against values worked out from their formulas."""

import math
from itertools import islice, permutations

import numpy as np
import pytest
import timm
import torch
from pytest import approx
from safetensors.torch import save_file
from torch.nn import functional as F

from helpers import context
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
from pad_bench.api import UserError
from padbench_plugins.spoofing import dgua_fas, divt, sa_fas, ssdg
from padbench_plugins.spoofing.attack_types import classes_of

THREE_DOMAINS, THREE_CLASSES = {"domains": [0, 1, 2]}, {"classes": ["bona fide", "a", "b"]}
LOGITS, CLASSES = doubles([[2, 0, -1], [0, 1, 0], [1, 0, 1]]), torch.tensor([0, 0, 2])


def close(actual, expected):
    torch.testing.assert_close(actual.double(), doubles(expected), atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("name", "prepared", "scoring", "in_all"),
    [
        ("ssdg", THREE_DOMAINS, 11_440_194, 11_440_194 + 264_195),
        ("sa-fas", THREE_DOMAINS, 11_178_051, 11_178_051),
        ("divt", THREE_CLASSES, 4_937_632 + 3 * 641, 4_937_632 + 3 * 641),
        ("dgua-fas", THREE_CLASSES, 4_939_555, 2 * 4_939_555),
    ],
)
def test_the_networks_have_the_releases_sizes(name, prepared, scoring, in_all):
    reported, network = parameter_counts(name, prepared=prepared)
    assert (reported, count(network)) == (scoring, in_all)


def test_the_learning_rates_follow_the_recipes():
    assert rates(detector_of("ssdg", "paper"), 0, 1499, 1500) == approx([1e-3, 1e-3, 1e-4])
    steps = (2799, 2800, 5599, 5600, 6999)
    assert rates(detector_of("sa-fas", "paper"), *steps) == approx(
        [5e-3, 2.5e-3, 2.5e-3, 1.25e-3, 1.25e-3]
    )


def test_a_schedule_from_the_options_multiplies_the_methods_own():
    detector = detector_of("ssdg", "paper", learning_rate_schedule="linear")
    assert rates(detector, 1000, 2000) == approx([0.75e-3, 0.5e-4])


# SSDG-R


def test_ssdg_normalises_as_its_release_does():
    close(ssdg.shortened(doubles([[3, 4]])), [[0.948683, 1.264911]])
    detector = tiny("ssdg")
    built(detector, training_set(detector))
    detector.network.classifier.weight.data = doubles([[3, 1], [4, -1]])
    detector.network.normalise_classifier()
    close(detector.network.classifier.weight, [[0.6, 0.707107], [0.8, -0.707107]])


def test_the_triplet_loss_and_the_reversal_have_the_worked_values():
    features = doubles([[0, 0], [1, 0], [0, 0.5], [2, 0], [2, 2]])
    close(ssdg.triplet_loss(features, torch.tensor([0, 0, 1, 1, 2]), 0.1), 0.698533)
    strengths = [ssdg.reversal_strength(progress) for progress in (0, 0.1, 0.5)]
    assert strengths == approx([0, 0.462117, 0.986614], abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_the_triplet_loss_equals_a_loop_over_all_triplets(seed):
    torch.manual_seed(seed)
    features, groups = torch.randn(9, 3).double(), torch.randint(3, (9,))
    values = [
        math.dist(features[a], features[p]) - math.dist(features[a], features[n]) + 0.3
        for a, p, n in permutations(range(9), 3)
        if groups[a] == groups[p] != groups[n]
    ]
    missed = [value for value in values if value > 0]
    close(ssdg.triplet_loss(features, groups, 0.3), sum(missed) / len(missed))


def test_the_triplet_loss_survives_coincident_features_and_no_miss():
    groups = torch.tensor([0, 0, 1, 1])
    features = torch.zeros(4, 2, requires_grad=True)
    ssdg.triplet_loss(ssdg.shortened(features), groups, 0.1).backward()
    assert features.grad.isfinite().all()
    assert ssdg.triplet_loss(5.0 * groups[:, None], groups, 0.1) == 0


def test_only_bona_fide_features_get_the_discriminators_gradient_and_it_is_reversed():
    detector = tiny("ssdg", steps=10)
    train = training_set(detector)
    built(detector, train)
    detector.network.discriminator.eval()
    outputs = []
    detector.network.register_forward_hook(lambda _, __, output: outputs.extend(output))
    batch = first_batch(detector, train, step=5)
    terms, features = detector.batch_loss(batch), outputs[1]
    (gradient,) = torch.autograd.grad(terms["domain"], features)

    guesses = detector.network.discriminator(features[:4])
    (plain,) = torch.autograd.grad(F.cross_entropy(guesses, batch.groups("domain")[:4]), features)
    assert gradient[:4].any()
    assert not gradient[4:].any()
    torch.testing.assert_close(gradient, -0.986614 * plain)
    assert terms["loss"] == terms["class"] + terms["triplet"] + 0.5 * terms["domain"]


@pytest.mark.parametrize("by", ["domain", "species"])
def test_ssdg_groups_all_bona_fide_faces_together_and_the_attacks_apart(by, monkeypatch):
    seen = []
    monkeypatch.setattr(
        ssdg, "triplet_loss", lambda _, groups, __: seen.extend(groups.tolist()) or 0
    )
    detector = tiny("ssdg", frames_per_class=6, attack_groups=by)
    train = training_set(detector)
    optimisers = built(detector, train)
    batch = first_batch(detector, train)
    optimisers.update(detector.batch_loss(batch)["loss"])
    assert batch.groups("domain").view(2, 6).sort().values.tolist() == [[0, 0, 1, 1, 2, 2]] * 2
    assert len(set(seen[:6])) == 1
    assert set(seen[:6]).isdisjoint(seen[6:])
    pairs = set(zip(seen[6:], batch.groups(by)[6:].tolist(), strict=True))
    assert len(pairs) == len(set(seen[6:])) == {"domain": 3, "species": 2}[by]


@pytest.mark.parametrize("name", ["ssdg", "sa-fas"])
def test_one_domain_is_noted_and_a_misspelt_attribute_is_refused(name):
    detector, said = tiny(name, steps=2), []
    train = training_set(detector, domains="a")
    detector.fit(train, train, context(said=said))
    assert "has one domain" in said[0]
    terms = {"ssdg": {"loss", "class", "triplet"}, "sa-fas": {"loss", "class", "contrast"}}
    assert detector.batch_loss(first_batch(detector, train)).keys() == terms[name]
    with pytest.raises(UserError, match="No training sample has a 'sesion'"):
        tiny(name, domain_by="sesion").fit(train, train, context())


@pytest.mark.parametrize("is_random", [True, False])
def test_ssdg_starts_its_last_stage_at_random_and_renormalises_after_a_step(is_random):
    published = timm.create_model("test_resnet", num_classes=0).state_dict()
    save_file(published, "published.safetensors")
    changes = {"pretrained": True, "weights": "published.safetensors", "learning_rate": 10}
    detector = tiny("ssdg", random_last_stage=is_random, **changes)
    train = training_set(detector)
    optimisers = built(detector, train)
    renewed = changed_since(published, detector.build(True).backbone.net)
    assert {name.partition(".")[0] for name in renewed} == ({"layer4"} if is_random else set())
    detector.training_step(first_batch(detector, train), optimisers)
    close(detector.network.classifier.weight.norm(dim=0), [1] * 512)


# SA-FAS


def test_sa_fas_draws_both_classes_as_they_come_and_scores_the_central_square():
    detector = tiny("sa-fas", size=200)
    train = training_set(detector)
    batches = islice(detector.draw_batches(train, np.random.default_rng(0)), 9)
    assert len({train.is_attack[indices].sum() for indices in batches}) > 2

    built(detector, train)
    seen, ramp = [], torch.arange(200.0).expand(1, 3, 200, 200)
    detector.network.backbone.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    detector.network.eval()(ramp)
    assert seen[0].aminmax() == approx((5, 194))  # 190 pixels of 200 are 90% of the area


def test_sa_fas_refuses_domains_of_one_class_each():
    detector = tiny("sa-fas", domain_by="species")
    with pytest.raises(UserError, match="No species in the training set has both classes"):
        built(detector, training_set(detector))


def test_sa_fas_has_the_worked_values():
    views = doubles([[1, 0], [0.6, 0.8], [0, 1], [0.8, 0.6], [0, 1], [-0.6, 0.8]])
    close(sa_fas.contrastive_loss(views, torch.tensor([0, 0, 1] * 2), 0.1), 2.675393)
    close(sa_fas.contrastive_loss(torch.ones(7, 2).double(), torch.zeros(7), 0.1), math.log(6))

    logits, domains = doubles([[2, 9], [-1, 9], [9, 0.5]]), torch.tensor([0, 0, 1])
    close(sa_fas.mean_head_loss(logits, doubles([1, 0, 0]), domains), 0.597086)
    with_idle_head = F.pad(logits, (0, 1))
    close(sa_fas.mean_head_loss(with_idle_head, doubles([1, 0, 0]), domains), 0.597086 * 2 / 3)

    aligned = sa_fas.aligned(doubles([[2, 0], [0, 1], [-0.6, 0.8]]), 0.995)
    close(aligned, [[1.999984, 0.008064], [0.005025, 0.999987], [-0.596769, 0.802413]])


@pytest.mark.parametrize(("step", "aligns"), [(1, False), (2, True)])
def test_sa_fas_weights_its_terms_and_aligns_after_a_fifth_of_the_steps(step, aligns):
    detector = tiny("sa-fas", steps=10, learning_rate=1e-30)
    train = training_set(detector)
    optimisers, heads = built(detector, train), detector.network.heads
    before = heads.weight.detach().clone()
    terms = detector.training_step(first_batch(detector, train, step), optimisers)
    torch.testing.assert_close(heads.weight, sa_fas.aligned(before, 0.95) if aligns else before)
    factor = 0.1 * 3.821990 / 2.675393
    assert terms["loss"].item() == approx((terms["class"] + factor * terms["contrast"]).item())


def test_sa_fas_views_have_black_corners():
    views = sa_fas.turned_squares(torch.ones(50, 3, 32, 32), torch.Generator().manual_seed(0))
    assert (views[:, :, 16, 16] > 0.999).all()
    assert (views.amin((1, 2, 3)) == 0).sum() > 25


# DiVT-M and DGUA-FAS


@pytest.mark.parametrize(
    ("form", "origin", "total"), [("mean", 1, 1.061095), ("sum", 4 / 3, 1.127762)]
)
def test_divt_has_the_worked_values(form, origin, total):
    features = doubles([[1, -2], [0, 1], [3, 3]]).requires_grad_()
    terms = divt.divt_loss(LOGITS, features, CLASSES, divt.DivtOptions(origin_loss=form))
    close(torch.stack(list(terms.values())), [total, 0.861095, origin])
    assert not torch.autograd.grad(terms["origin"], features)[0][2].any()
    close(divt.attack_log_odds(LOGITS)[0], -1.686738)


def test_prints_and_replays_are_merged_into_two_classes():
    species = ["cut-photo", "highdef-photo", "print", "replay", "silicone", "warped-photo"]
    detector = tiny("divt", frames_per_class=12)
    train = training_set(detector, domains="a", species=species)
    built(detector, train)
    batch, names = first_batch(detector, train), detector.prepared["classes"]
    classes = classes_of(batch, detector.prepared["class_of_species"]).tolist()
    found = {
        (species[number] if number >= 0 else None, names[found])
        for number, found in zip(batch.groups("species").tolist(), classes, strict=True)
    }
    types = ["print", "replay", "print", "replay", "silicone", "print"]
    assert found == {(None, "bona fide"), *zip(species, types, strict=True)}


def test_dgua_fas_has_the_worked_values():
    options, maps = dgua_fas.DguaFasOptions(), doubles([[1, -2], [0, 1]])
    terms = dgua_fas.detector_loss(LOGITS, maps, [LOGITS] * 3, CLASSES, options)
    close(terms["class"], 0.916651)
    close(terms["unknown"], (2 * 1.138873 + 1.416651) / 3)
    close(terms["loss"], 2.039797)
    imitations, targets = [doubles([1, -2]), doubles([0.5]), doubles([99])], [doubles([0, 0])] * 3
    targets[1] = doubles([0])
    close(dgua_fas.generator_loss(LOGITS, imitations, targets, CLASSES), 1.916651)


@pytest.mark.parametrize("backbone", ["mobilevit_xxs", "test_resnet", "test_vit"])
def test_from_any_cut_the_detectors_own_features_give_timms_logits(backbone):
    network = dgua_fas.CutNetwork(tiny("dgua-fas", backbone=backbone, size=64).options, False, 3)
    images = torch.rand(2, 3, 64, 64)
    expected = network.eval().backbone(images)
    for cut, features in enumerate(network.features(images)):
        torch.testing.assert_close(network.logits_from(cut, features), expected)


def test_mobilevit_is_cut_and_has_dropout_where_the_recipe_says():
    _, network = parameter_counts("dgua-fas", prepared=THREE_CLASSES)
    features = network.detector.features(torch.empty(2, 3, 256, 256, device="meta"))
    assert [each.shape[1:] for each in features] == [(64, 64, 64), (128, 16, 16), (640, 8, 8)]
    dropouts = {
        (name.rpartition(".")[2], module.p)
        for name, module in network.named_modules()
        if isinstance(module, torch.nn.Dropout)
    }
    expected = {"attn_drop": 0, "proj_drop": 0.1, "drop1": 0, "drop2": 0.1, "drop": 0.1}
    assert dropouts == set(expected.items())


def test_neither_update_of_dgua_fas_touches_the_other_network():
    detector = tiny("dgua-fas")
    train = training_set(detector)
    optimisers, network = built(detector, train), detector.network
    before, changes, update = state_of(network), [], optimisers.update

    def update_and_compare(*arguments):
        update(*arguments)
        changes.append({name.partition(".")[0] for name in changed_since(before, network)})
        before.update(state_of(network))

    optimisers.update = update_and_compare
    detector.training_step(first_batch(detector, train), optimisers)
    assert changes == [{"generator"}, {"detector"}]
    # The detector's first layers saw the batch, and then its bona fide half.
    assert network.detector.backbone.net.bn1.num_batches_tracked == 2
    assert all(module.training for module in network.modules())


def test_a_backbone_that_cannot_be_cut_is_refused():
    with pytest.raises(UserError, match="needs a MobileViT, a ResNet or a plain ViT"):
        dgua_fas.CutNetwork(tiny("dgua-fas", backbone="test_efficientnet").options, False, 2)
