"""Each torch detector's loss and scores on fake GPU tensors, which need no GPU.

A fake tensor has a device, a shape and a type, but no values. So this finds a tensor on the wrong
device, a step that waits for the GPU, and a type that a device lacks. It finds no wrong number.
"""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode, unset_fake_temporarily
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from helpers import TINY_TACL, context
from method_helpers import TINY_CNN, TINY_METHODS, detector_of, is_one_class, training_set
from pad_bench.registry import Registry
from pad_bench.registry.detectors import load_detector
from pad_bench.training.batches import Batch
from pad_bench.training.device import as_images
from pad_bench.training.loop import loss_terms
from pad_bench.training.torch_detector import TorchDetector
from pad_bench.training.torch_training import _forward_in_mixed_precision
from padbench_plugins.srl_mad.features import Features
from padbench_plugins.srl_mad.network import Network

CPU = torch.device("cpu")
SMALL = TINY_METHODS | dict.fromkeys(["classifier", "pixel-wise", "self-blend"], TINY_CNN)
SMALL["tacl"] = TINY_TACL


class Watch(TorchDispatchMode):
    """Keeps the CPU's tensors real, and records each wait for the GPU and each float64 on it."""

    def __init__(self):
        super().__init__()
        self.found = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        has_fake_input = any(isinstance(each, FakeTensor) for each in tree_leaves([args, kwargs]))
        if not has_fake_input and kwargs.get("device", CPU) == CPU:
            with unset_fake_temporarily():
                return operation(*args, **kwargs)
        result = operation(*args, **kwargs)
        if operation is torch.ops.aten._to_copy.default and result.device != args[0].device:
            if result.device == CPU:
                self.found.add("reading back")
                with unset_fake_temporarily():
                    return torch.zeros(result.shape, dtype=result.dtype)
            if not kwargs.get("non_blocking"):
                self.found.add("a blocking copy")
        if any(getattr(each, "dtype", None) == torch.float64 for each in tree_leaves(result)):
            self.found.add("float64")
        return result


class NoUpdates:
    """Stands in for the optimisers, as autograd has no thread for an absent device."""

    def __getattr__(self, name):
        return lambda *arguments, **named: None


@pytest.fixture(autouse=True)
def an_h100(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device=None: (9, 0))
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda *_, **__: True)
    monkeypatch.setattr(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)


def test_every_torch_detector_is_covered():
    detectors = [each for each in Registry().detectors if each.plugin.is_bundled]
    names = {each.name for each in detectors if issubclass(load_detector(each), TorchDetector)}
    assert names == SMALL.keys()


def move_to_fake(network, device):
    for module in network.modules():
        for tensors in (module._parameters, module._buffers):
            for name, real in tensors.items():
                if real is not None:
                    tensors[name] = torch.empty(real.shape, dtype=real.dtype, device=device)


def test_the_watch_notices_what_it_should():
    with FakeTensorMode(allow_non_fake_inputs=True), Watch() as watch:
        torch.ones(2).to("cuda:0").double().cpu()
        with pytest.raises(RuntimeError, match="device"):
            torch.ones(2, device="cuda:0") + torch.ones(2)
    assert watch.found == {"a blocking copy", "float64", "reading back"}


@pytest.mark.parametrize("name", SMALL)
def test_a_step_and_the_scores_stay_on_the_gpu(name):
    detector, device = detector_of(name, **SMALL[name]), "cuda:0"
    train = training_set(detector, attacks=not is_one_class(name))
    detector.prepared = detector.prepare_training(train, context())
    indices = next(detector.draw_batches(train, np.random.default_rng(0)))
    pixels = torch.from_numpy(train.read(indices))
    network = detector.network = detector.build(False)
    rng, job = torch.Generator().manual_seed(0), replace(context(), device=device)
    with FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():
        move_to_fake(network, device)
        with Watch() as step, _forward_in_mixed_precision(network, network.forward, device):
            images = as_images(pixels, device)
            batch = Batch(images, indices, train, 0, detector.options.steps, rng, job)
            if type(detector).batch_loss is TorchDetector.batch_loss:
                terms = loss_terms(detector.training_step(batch, NoUpdates()))
            else:
                terms = loss_terms(detector.batch_loss(batch))
        with Watch() as scoring:
            scores = detector.scores(network.eval()(images))
    # SelfMAD's generator compresses some images as JPEG, which happens on the CPU.
    assert step.found <= ({"reading back"} if name.startswith("selfmad") else set())
    assert scoring.found <= {"float64"}
    assert (terms["loss"].device, terms["loss"].dtype) == (torch.device(device), torch.float32)
    assert (scores.device, scores.shape) == (torch.device(device), (len(indices),))


def test_srl_mad_computes_its_features_and_its_scores_on_the_gpu():
    detector = detector_of("srl-mad")
    features = Features(detector.options, crop_side=detector.options.crop().size)
    network = Network(features.spectrum, detector.options)
    side = detector.options.crop().size
    windows = [features.window(np.zeros((side, side, 3), np.uint8))] * 2
    with FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():
        move_to_fake(network, "cuda:0")
        with Watch():
            latent = network.project(features.of_windows(windows, "cuda:0"))
    assert (latent.device, len(latent)) == (torch.device("cuda:0"), 2)
