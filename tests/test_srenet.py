"""SRENet, against values worked out from its formulas."""

import pytest
import torch
from pytest import approx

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
from padbench_plugins.spoofing.srenet import losses, targets
from padbench_plugins.spoofing.srenet.detector import augmented
from padbench_plugins.spoofing.srenet.network import Maps, frequency_bands
from padbench_plugins.spoofing.srenet.targets import Cover
from training_helpers import frames_of, sample


def constant(bona_fide, attack, channels=1, side=16):
    return doubles([bona_fide, attack]).view(2, -1, 1, 1).expand(2, channels, side, side)


def test_the_losses_and_the_scores_have_the_worked_values():
    images = constant(0.5, 0.8, 3)
    maps = Maps(
        region=constant(0.2, 0.6),
        mask=constant(0.1, 0.5),
        additive=constant(0, 0.1, 3),
        content=constant(0.3, 0.2, 3),
        depth=constant((0.7, 0.1), (0.2, 0.6), 2, side=2),
    )
    depth_targets = constant((0.8, 0), (0, 1), 2)
    terms = losses.srenet_losses(images, maps, depth_targets, [constant(0.5, 0.25)] * 3)
    found = [terms[name].item() for name in ("loss", "region", "discriminators")]
    assert found == approx([22.417535, 0.3, 0.234375], abs=1e-6)
    assert (images - losses.restored(images, maps))[:, 0, 0, 0].tolist() == approx([0.02, 0.35])
    assert losses.srenet_scores(maps).tolist() == approx([-0.59, 0.45])


def test_the_bands_without_their_gains_sum_to_the_image():
    images = torch.rand(2, 3, 32, 32).double()
    fine, second, third, coarse = frequency_bands(images).chunk(4, dim=1)
    torch.testing.assert_close(fine / 25 + second / 15 + third / 8 + coarse, images)


def test_the_network_and_the_schedule_are_the_releases():
    scoring, network = parameter_counts("srenet")
    assert [scoring, *map(count, network.discriminators)] == [3_335_832, *[543_296] * 3]
    assert network(torch.empty(2, 3, 256, 256, device="meta")).depth.shape == (2, 2, 32, 32)
    found = rates(detector_of("srenet", "paper"), 0, 999, 1000, 3999, 4000)
    assert found == approx([1e-4, 1e-4, 0.89e-4, 0.89e-4, 0.89**2 * 1e-4])


def test_each_cover_divides_the_dome_as_the_table_says():
    dome = targets.dome(100, torch.device("cpu"))
    assert (dome[60, 50], dome[60, 5], dome[10, 50]) == approx((1, 0.6, 0), abs=0.03)
    nothing, upper, lower = 0 * dome, dome.clone(), dome.clone()
    upper[50:] = lower[:50] = 0
    expected = {
        Cover.NOTHING: (dome, nothing),
        Cover.IMAGE: (nothing, nothing + 1),
        Cover.FACE: (nothing, dome),
        Cover.UPPER_FACE: (lower, upper),
        Cover.LOWER_FACE: (upper, lower),
    }
    found = targets.depth_targets(dome.expand(5, 1, 100, 100), torch.tensor(list(expected)))
    assert found.equal(torch.stack([torch.stack(pair) for pair in expected.values()]))


def test_an_unlisted_species_is_flat_only_if_its_category_is_2d():
    categories = {"a-screen": "2d", "funny-eye": "covering", "partial-mouth": "", "wax": "3d"}
    samples = [sample(name, category=category) for name, category in categories.items()]
    covers = targets.covers_by_species(frames_of([sample(), *samples, sample("replay")]))
    expected = [Cover.IMAGE, Cover.UPPER_FACE, Cover.LOWER_FACE, Cover.IMAGE, Cover.FACE]
    assert covers[:-1] == expected


def test_the_dome_moves_with_the_image():
    dome = targets.dome(32, torch.device("cpu"))
    images, domes = augmented(dome.expand(20, 3, 32, 32), torch.Generator().manual_seed(0))
    assert (images - domes).abs().max() < 0.11  # the most that recolouring can add
    assert (domes - dome).abs().amax((1, 2, 3)).min() > 0.11


@pytest.mark.parametrize("step", [0, 1])
def test_each_loss_updates_its_own_part_and_the_discriminators_every_second_step(step):
    detector = tiny("srenet", optimiser="sgd", learning_rate=1)
    train = training_set(detector)
    optimisers, network = built(detector, train), detector.network
    terms = detector.batch_loss(first_batch(detector, train, step))
    own_losses = {
        "estimator.stem.0.weight": "loss",
        "estimator.region.last.weight": "region",
        "discriminators.0.layers.0.weight": "discriminators",
    }
    expected, before = {}, state_of(network)
    for name, loss in own_losses.items():
        weight = network.get_parameter(name)
        (gradient,) = torch.autograd.grad(terms[loss], weight, retain_graph=True)
        expected[name] = (
            before[name] if (step, loss) == (1, "discriminators") else weight - gradient
        )
    detector.training_step(first_batch(detector, train, step), optimisers)
    torch.testing.assert_close({name: network.get_parameter(name) for name in expected}, expected)
    assert len(changed_since(before, network) & expected.keys()) == 3 - step


def test_a_size_that_the_discriminators_would_use_up_is_refused():
    with pytest.raises(UserError, match="size of at least 128"):
        detector_of("srenet", "paper", size=64)
