"""MAD-DDPM, against values worked out from its formulas."""

import math

import pytest
import torch
from pytest import approx
from scipy import stats

from helpers import context
from method_helpers import (
    built,
    count,
    detector_of,
    doubles,
    parameter_counts,
    rates,
    state_of,
    tiny,
    training_set,
)
from padbench_plugins.morphing.mad_ddpm import diffusion, unet


def test_the_scalings_and_levels_have_the_worked_values():
    scalings = [each.item() for each in diffusion.scalings(doubles([1]))]
    assert scalings == approx([0.2, 0.4472, 0.8944], abs=1e-4)
    levels = diffusion.noise_levels(1, 20)
    assert levels[:3] + levels[19:] == approx([1, 0.8354, 0.6945, 0.01, 0], abs=1e-4)


@pytest.mark.parametrize(("levels", "factor"), [(20, 0.4453), (100, 0.4472)])
def test_without_a_prediction_the_solver_nears_the_exact_solution(levels, factor):
    start, levels = torch.ones(1, 1, 1, 1).double(), diffusion.noise_levels(1, levels)
    restored = diffusion.restore(lambda values, _: 0 * values, start, levels)
    assert restored.item() == approx(factor, abs=1e-4)


def test_the_denoiser_that_has_no_loss_restores_its_one_image():
    """The loss and the solver must agree on the meaning of the U-Net's output."""
    clean, noise = torch.randn(2, 1, 3, 4, 4).double()

    def perfect(scaled, sigma):
        q = sigma**2 + 0.25
        return (clean - 0.25 / q * scaled * q.sqrt()) / (0.5 * sigma / q.sqrt())

    assert diffusion.denoising_loss(perfect, clean, noise, doubles([0.7])).item() == approx(0)
    restored = diffusion.restore(perfect, clean + noise, diffusion.noise_levels(1, 5))
    torch.testing.assert_close(restored, clean)
    loss = diffusion.denoising_loss(lambda values, _: 0 * values, clean, noise, doubles([1]))
    assert loss.item() == approx((0.8 * clean - 0.2 * noise).square().mean().item() / 0.2)


def test_the_training_levels_follow_the_truncated_logistic_law():
    logs = diffusion.draw_sigmas(5000, torch.Generator().manual_seed(0)).log().numpy()
    law = stats.logistic(-1.2, 1.2).cdf
    low, high = law(math.log(0.01)), law(math.log(2))
    assert stats.kstest((law(logs) - low) / (high - low), "uniform").pvalue > 0.01


def test_the_networks_and_the_schedule_are_the_releases():
    branches = parameter_counts("mad-ddpm")[1].branches.values()
    assert [count(each.unet) for each in branches] == [66_121_740, 67_126_096]
    assert [each.scoring_noise.shape[1:] for each in branches] == [(3, 224, 224), (980, 32, 32)]
    assert parameter_counts("mad-ddpm", "quick")[0] == 450_444
    assert rates(detector_of("mad-ddpm", "paper"), 0, 20_000) == approx([1e-6, 0.5e-4])


def test_resampling_keeps_a_ramp_in_place():
    ramp = (torch.arange(16) + 0.5).expand(1, 2, 16, 16)
    assert unet.halved(ramp)[0, 1, 3, 1:-1].tolist() == approx(list(range(3, 15, 2)))
    assert unet.doubled(ramp)[0, 1, 3, 2:-2].tolist() == approx(
        [n / 2 + 0.25 for n in range(2, 30)]
    )


def test_an_untrained_models_score_is_the_two_branches_errors_added():
    detector = tiny("mad-ddpm", feature_branch=True, score_levels=20)
    built(detector, training_set(detector, attacks=False))
    images, network = torch.rand(2, 3, 64, 64), detector.network.eval()
    expected = 0
    for branch in network.branches.values():
        clean = branch.prepare(images)
        expected += (0.4453 * (clean + branch.scoring_noise) - clean).square().mean((1, 2, 3))
    torch.testing.assert_close(detector.scores(network(images)), expected, rtol=1e-3, atol=0)


def test_training_changes_both_denoisers_and_not_the_extractor():
    detector = tiny("mad-ddpm", feature_branch=True, attention=True, steps=2)
    train = training_set(detector, attacks=False)
    built(detector, train)  # with the same seed as `fit`
    before = state_of(detector.network)
    detector.fit(train, train, context())
    after = detector.network.state_dict()
    changed = {
        tuple(name.split(".")[1:3]) for name in before if not before[name].equal(after[name])
    }
    assert changed == {("image", "unet"), ("features", "unet")}
