"""SelfMAD's pseudo-morph generator, and the option `pseudo_attacks`."""

import math

import numpy as np
import pytest
import torch
from pytest import approx

from helpers import context
from method_helpers import first_batch, tiny, training_set
from pad_bench.api import Crop, UserError
from pad_bench.training import pseudo_attacks
from pad_bench.training.pseudo_morphs import (
    MorphRecipe,
    blending,
    face_window,
    frequency,
    masks,
    morph_pairs,
    self_blend,
)
from training_helpers import Job, Plain, faces, options

FACE = torch.rand(3, 64, 64, generator=torch.Generator().manual_seed(0))
MASK = masks.FACE.mask(FACE, 1.5)
SEEDS = range(8)


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def test_a_zoom_of_one_changes_nothing_and_a_larger_one_enlarges_about_its_centre():
    torch.testing.assert_close(blending.zoom(FACE, MASK, (0.1, 0.2), 1, 0.5), FACE)
    ramp = ((torch.arange(64) + 0.5) / 64).expand(3, 64, 64)
    # The window would leave the image, so it is shifted to the right edge.
    zoomed = blending.zoom(ramp, torch.ones(1, 64, 64), (0.9, 0), 2, 1)
    torch.testing.assert_close(zoomed[..., :-4], 0.5 + ramp[..., :-4] / 2, atol=2e-3, rtol=0)
    is_changed = (blending.zoom(FACE, MASK, (0, 0), 1.1, 0.5) != FACE).any(0)
    assert is_changed.sum() / MASK.sum() == approx(1.1**2, abs=0.1)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_blend_of_unaltered_copies_in_place_changes_nothing(seed, monkeypatch):
    monkeypatch.setattr(blending, "altered", lambda image, _: image)
    monkeypatch.setattr(blending, "moved", lambda image, _: image)
    for image in blending.blend(FACE, MASK, np.random.default_rng(seed)):
        torch.testing.assert_close(image, FACE)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_blend_differs_from_its_bona_fide_twin_only_inside_the_soft_mask(seed, monkeypatch):
    drawn = []

    def feathered(*arguments, **named):
        drawn.append(masks.feathered(*arguments, **named)[0])
        return drawn[0][None]

    monkeypatch.setattr(blending, "feathered", feathered)
    bona_fide, morph = blending.blend(FACE, MASK, np.random.default_rng(seed))
    is_changed, (weights,) = (bona_fide != morph).any(0), drawn
    assert (weights.min(), weights.max()) == approx((0, 1))
    assert weights.sum() / MASK.sum() == approx(1, abs=0.15)
    assert not is_changed[weights == 0].any()
    assert is_changed[weights > 0.5].all()


def test_the_altered_copy_is_the_bona_fide_one_half_the_time():
    rng = np.random.default_rng(0)
    assert 12 <= sum(blending.blend(FACE, MASK, rng)[0].equal(FACE) for _ in range(40)) <= 28


def test_both_images_of_a_pair_are_degraded_alike():
    results = [
        blending.degraded(FACE.expand(2, -1, -1, -1), np.random.default_rng(s)) for s in SEEDS
    ]
    assert all(first.equal(second) for first, second in results)
    assert sum(not first.equal(FACE) for first, _ in results) > 3


def test_mixing_spectra_has_the_worked_values():
    grey, flat = FACE[0].expand(3, -1, -1), torch.ones(3, 64, 64) / 255
    torch.testing.assert_close(frequency.mix_spectra(0.9 * FACE, FACE[0], 0), 0.9 * FACE)
    torch.testing.assert_close(frequency.mix_spectra(0.9 * grey, 0.9 * FACE[0], 0.1), 0.9 * grey)
    torch.testing.assert_close(frequency.mix_spectra(100 * flat, 200 * flat[0], 0.1), 110 * flat)
    overflowing = frequency.mix_spectra(FACE, 3 * FACE[0], 0.1)
    assert overflowing.aminmax() == approx((0, 1))


@pytest.mark.parametrize("size", [32, 100, 256])
@pytest.mark.parametrize("draw", frequency.PATTERNS)
def test_each_pattern_is_a_picture_of_grey_levels(draw, size):
    for seed in SEEDS:
        pattern = draw(size, np.random.default_rng(seed))
        assert pattern.shape == (size, size)
        assert 0 <= pattern.min() <= pattern.max() <= 255
        assert pattern.any()


@pytest.mark.parametrize("scale", [1.5, 2])
def test_the_ellipse_and_the_window_follow_the_face_box(scale):
    centres = (torch.arange(300) + 0.5) / 300 - 0.5
    position = scale * torch.stack(torch.meshgrid(centres, centres, indexing="xy"))
    area = masks.FACE.mask(position, scale).mean() * scale**2
    assert area.item() == approx(math.pi * 0.40 * 0.54, rel=0.01)
    x, y = face_window(position[None], scale)[0]
    edges = [value.item() for value in (*x.aminmax(), *y.aminmax())]
    assert edges == approx([-0.4875, 0.4875, -0.66125, 0.65125], abs=0.005)


@pytest.mark.parametrize("recipe", [MorphRecipe(), tiny("selfmad-pp").morph_recipe])
def test_pairs_are_images_that_differ_and_follow_the_seed(recipe):
    crops = FACE.expand(24, -1, -1, -1)
    pairs, again, other = (morph_pairs(crops, seeded(seed), 1.5, recipe) for seed in (0, 0, 1))
    assert pairs.morphs.equal(again.morphs)
    assert not pairs.morphs.equal(other.morphs)
    assert (pairs.morphs != pairs.bona_fide).flatten(1).any(1).all()
    assert 0 <= torch.cat(pairs, dim=1).min() <= torch.cat(pairs, dim=1).max() <= 1 + 1e-6
    assert (pairs.face_masks[:, 0, 32, 32] > 0.99).all()
    assert not pairs.face_masks[:, 0, 0, 0].any()


# The option `pseudo_attacks`


@pytest.mark.parametrize("kind", ["physical", "digital", "both"])
def test_pseudo_attacks_replace_attacks_and_keep_their_sources_domains(kind):
    detector = Plain(options(frames_per_class=4, pseudo_attacks=kind))
    plain = first_batch(detector, faces())
    batch = pseudo_attacks.with_pseudo_attacks(plain, detector.options)
    assert batch.is_attack.tolist() == [0] * 4 + [1] * 4
    assert batch.images[:6].equal(plain.images[:6])
    assert batch.groups("species").tolist() == [-1] * 4 + [0, 0, -1, -1]
    assert batch.groups("domain")[6:].equal(plain.groups("domain")[:2])
    for made, source, replaced in zip(
        batch.images[6:], plain.images, plain.images[6:], strict=False
    ):
        likeness = torch.corrcoef(torch.stack([made, source, replaced]).mean(1).flatten(1))[0]
        assert not made.equal(source)
        assert likeness[1] > 0.15 > likeness[2]


def test_a_digital_pseudo_attack_on_a_stretched_box_has_a_wider_mask(monkeypatch):
    monkeypatch.setattr(blending, "blend", lambda face, mask, _: (face, mask))
    square, box = (
        self_blend(FACE[None], seeded(), Crop(64, 1.5, shape=s)) for s in ("square", "box")
    )
    assert box.sum() / square.sum() == approx(4 / 3, abs=0.03)


def test_a_one_class_batch_gains_its_pseudo_attacks_at_the_end():
    detector = tiny("selfmad", pseudo_attacks="physical")
    plain = first_batch(detector, training_set(detector, attacks=False))
    batch = pseudo_attacks.with_pseudo_attacks(plain, detector.options)
    assert batch.is_attack.tolist() == [0, 0, 0, 0, 1, 1]
    assert batch.images[:4].equal(plain.images)


def test_moire_is_a_fifth_of_a_copy_that_is_turned_more_towards_the_rim(monkeypatch):
    monkeypatch.setattr(pseudo_attacks, "TWIST_RANGE", (0.01, 0.01))
    y, x = torch.meshgrid(*[torch.arange(224) - 111.5] * 2, indexing="ij")
    image = torch.stack([x, y, x])[None]
    turned_x, turned_y, _ = (pseudo_attacks.with_moire(image, seeded())[0] - 0.8 * image[0]) / 0.2
    angle = (torch.complex(turned_x, turned_y) / torch.complex(x, y)).angle()
    inside = x.hypot(y) < 100
    torch.testing.assert_close(angle[inside], 0.01 * x.hypot(y)[inside], atol=1e-3, rtol=0)


def test_a_training_sees_pseudo_attacks_and_its_validations_do_not():
    class Counting(Plain):
        makes_own_attacks = True

        def batch_loss(self, batch):
            seen.add((self.network.training, int(batch.is_attack.sum())))
            return super().batch_loss(batch)

    seen = set()
    Job().fit(Counting(options(pseudo_attacks="both", validate_every=4)), attacks=False)
    assert seen == {(True, 2), (False, 0)}


@pytest.mark.parametrize("name", ["spl-mad", "mad-ddpm"])
def test_a_detector_without_an_attack_class_refuses_pseudo_attacks(name):
    detector = tiny(name, pseudo_attacks="digital")
    train = training_set(detector, attacks=False)
    with pytest.raises(UserError, match="would take pseudo-attacks for bona fide"):
        detector.fit(train, train, context())
