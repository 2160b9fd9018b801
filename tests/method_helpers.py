"""Small settings for the bundled methods, and ways to take single steps with them."""

import numpy as np
import torch

from helpers import context
from pad_bench.registry import Registry
from pad_bench.registry.detectors import load_detector, make_options
from pad_bench.training.batches import Batch
from pad_bench.training.device import as_images
from pad_bench.training.optimisers import Optimisers
from training_helpers import frames_of, sample

RANDOM = {"pretrained": False, "size": 32, "frames_per_class": 4}
TINY_CNN = RANDOM | {"backbone": "test_resnet"}
TINY_METHODS = {
    "ssdg": TINY_CNN,
    "sa-fas": TINY_CNN,
    "divt": TINY_CNN,
    "dgua-fas": TINY_CNN,
    "srenet": {"size": 32, "frames_per_class": 1},
    "spl-mad": {"size": 32, "width": 4, "frames_per_class": 4},
    "mad-ddpm": TINY_CNN | {"widths": (32, 32, 32), "score_levels": 2},
    "selfmad": TINY_CNN | {"sam_radius": 0.05},
    "selfmad-pp": RANDOM
    | {
        "backbone": "test_vit",
        "backbone_size": 32,
        "lora_rank": 2,
        "local_backbone": "test_resnet",
    },
    "madation": RANDOM | {"backbone": "test_vit"},
    "mixfacenet": {"frames_per_class": 2},
}
"""The changes that make each `quick` preset small enough for a test, and free of downloads."""


def detector_of(name, preset="quick", **changes):
    kind = load_detector(Registry().detectors[name])
    return kind(make_options(kind.options_class, preset, changes))


def tiny(name, **changes):
    return detector_of(name, **TINY_METHODS[name] | changes)


def is_one_class(name):
    return Registry().detectors[name].spec.learning == "one-class"


def training_set(detector, attacks=True, domains="abc", species=("print", "replay")):
    """12 bona fide samples, and perhaps 12 attacks, of noise at the detector's crop size."""
    samples = [
        sample(name, str(index), domain=domains[index % len(domains)])
        for index in range(12)
        for name in ([None, species[index % len(species)]] if attacks else [None])
    ]
    return frames_of(samples, size=detector.options.crop().size)


def built(detector, train):
    """The detector as it is before its first step, and its optimisers."""
    torch.manual_seed(0)
    detector.prepared = detector.prepare_training(train, context())
    detector.network = detector.build(False).train()
    return Optimisers(detector.make_optimisers(), "cpu", make_schedule=detector.make_schedule)


def first_batch(detector, train, step=0):
    indices = next(detector.draw_batches(train, np.random.default_rng(0)))
    images = as_images(torch.from_numpy(train.read(indices)), "cpu")
    rng = torch.Generator().manual_seed(0)
    return Batch(images, indices, train, step, detector.options.steps, rng, context())


def parameter_counts(name, preset="paper", prepared=None, **changes):
    """The number of parameters that score, and the network, which holds no memory."""
    detector = detector_of(name, preset, **changes)
    detector.prepared = prepared or {}
    with torch.device("meta"):
        detector.network = detector.build(False)
    return detector.parameter_count, detector.network


def count(module, trainable=False):
    return sum(each.numel() for each in module.parameters() if each.requires_grad or not trainable)


def rates(detector, *steps):
    """The learning rate in these steps."""
    optimiser = torch.optim.SGD([torch.zeros(1)], detector.options.learning_rate)
    (factor,) = detector.make_schedule(optimiser).lr_lambdas
    return [detector.options.learning_rate * factor(step) for step in steps]


def state_of(module):
    return {name: value.clone() for name, value in module.state_dict().items()}


def changed_since(state, module):
    return {name for name, value in module.state_dict().items() if not value.equal(state[name])}


def doubles(values):
    return torch.tensor(values, dtype=torch.float64)
