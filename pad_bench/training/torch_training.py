"""Trains a `TorchDetector`: it connects the detector's methods to the training loop."""

import gc
import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import nn

from pad_bench.api import Context, Frames, UserError
from pad_bench.training import loop
from pad_bench.training.batches import Batch, read_ahead
from pad_bench.training.checkpoint import Checkpoint
from pad_bench.training.device import in_mixed_precision
from pad_bench.training.hardware import is_out_of_memory
from pad_bench.training.live_state import restore, seed_global_generators, snapshot
from pad_bench.training.optimisers import Optimisers
from pad_bench.training.pseudo_attacks import uses_pseudo_attacks, with_pseudo_attacks
from pad_bench.training.validation import Validation

if TYPE_CHECKING:
    from pad_bench.training.torch_detector import TorchDetector

STANDARD_GROUPS = ("subject", "attack", "species", "category", "domain")
MAX_DEV_LOSS_BATCHES = 50
DEFAULT_VALIDATIONS = 20
"""The number of validations of a training that has a `patience` but no `validate_every`."""


def train_detector(detector: "TorchDetector", train: Frames, dev: Frames, context: Context) -> None:
    """Build the detector's network and train it.

    If the GPU runs out of memory, train again with gradient checkpointing, which recomputes
    activations in the backward pass instead of storing them.
    """
    _check_balance(detector.options.balance_by, train)
    _check_pseudo_attacks(detector, train)
    try:
        build_and_train(detector, train, dev, context, recompute=False)
        return
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        if not _timm_backbones(detector):
            raise _batch_too_large(detector, context.device) from error

    # This is outside the `except` block, whose traceback keeps the first attempt in memory.
    del detector.network
    gc.collect()
    context.note("Activations were recomputed to fit the GPU, which leaves the loss exact.")
    try:
        build_and_train(detector, train, dev, context, recompute=True)
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise _batch_too_large(detector, context.device) from error


def build_and_train(
    detector: "TorchDetector", train: Frames, dev: Frames, context: Context, *, recompute: bool
) -> None:
    """Make one attempt at the training. `recompute` turns on gradient checkpointing."""
    options = detector.options
    seed_global_generators(context.seed)
    network = detector.network = detector.build(True).to(context.device).train()
    optimisers = Optimisers(
        detector.make_optimisers(),
        context.device,
        make_schedule=detector.make_schedule,
        max_gradient_norm=options.max_gradient_norm,
    )
    if recompute:
        for backbone in _timm_backbones(detector):
            with suppress(AssertionError):  # with which timm's HRNet says that it cannot
                backbone.set_grad_checkpointing(True)
        optimisers.around_backward = partial(_buffers_unchanged, network)
    forward = torch.compile(network.forward) if options.compile else network.forward
    rng = torch.Generator().manual_seed(context.seed)
    own_state = dict(detector.checkpoint_state())
    initial_own_state = snapshot(own_state, context.device)
    validation = _validation(detector, train, dev, context, own_state)
    checkpoint = Checkpoint(context, network, optimisers, [rng])
    for name, holder in own_state.items():
        checkpoint.include(f"the detector's {name}", holder)

    draws = detector.draw_batches(train, np.random.default_rng(context.seed))
    batches = read_ahead(train, islice(draws, checkpoint.step, options.steps), context.device)

    def take_step(steps_taken: int) -> loop.Loss:
        drawn = next(batches, None)
        if drawn is None:
            raise ValueError(f"`draw_batches` ended after {steps_taken} of {options.steps} steps")
        indices, images = drawn
        batch = Batch(images, indices, train, steps_taken, options.steps, rng, context)
        if uses_pseudo_attacks(options):
            batch = with_pseudo_attacks(batch, options)
        with _forward_in_mixed_precision(network, forward, context.device):
            return detector.training_step(batch, optimisers)

    try:
        with closing(batches):
            loop.run_steps(take_step, optimisers, options.steps, context, checkpoint, validation)
    except RuntimeError as error:
        if is_out_of_memory(error):
            restore(own_state, initial_own_state)  # the next attempt may get the same objects
        raise


def dev_loss(detector: "TorchDetector", dev: Frames, context: Context) -> float:
    """Return the mean `batch_loss` on the dev set, with the same batches and draws at each call."""
    options, device = detector.options, context.device
    if not len(dev):
        raise UserError("The dev set has no face to validate on. Train without validations.")
    samples = len(np.unique(dev.sample))
    batch_count = min(math.ceil(samples / options.frames_per_class), MAX_DEV_LOSS_BATCHES)
    draws = detector.draw_batches(dev, np.random.default_rng(context.seed))
    seed_global_generators(context.seed)
    rng = torch.Generator().manual_seed(context.seed)
    context = replace(context, log=lambda step, **values: None)  # the curves are the training's
    losses = []
    with _forward_in_mixed_precision(detector.network, detector.network.forward, device):
        for indices, images in read_ahead(dev, islice(draws, batch_count), device):
            # A loss that depends on the step is taken at the last one, so that all values compare.
            batch = Batch(images, indices, dev, options.steps - 1, options.steps, rng, context)
            losses.append(float(loop.loss_terms(detector.batch_loss(batch))["loss"]))
    return float(np.mean(losses))


def _validation(
    detector: "TorchDetector", train: Frames, dev: Frames, context: Context, own_state: object
) -> Validation | None:
    options = detector.options
    if options.validate_every is None and options.patience is None:
        return None
    return Validation(
        partial(detector.dev_errors, train, dev, context),
        detector.network,
        options.validate_every or math.ceil(options.steps / DEFAULT_VALIDATIONS),
        keep_best=options.keep_step == "best",
        patience=options.patience,
        state=own_state,
    )


def _check_balance(name: str | None, train: Frames) -> None:
    """Refuse a misspelt `balance_by`. A usual name may be absent, as a domain in one dataset is."""
    if name and name not in STANDARD_GROUPS and not train.group_names(name):
        raise UserError(
            f"No training sample has a {name!r} to balance by. Set balance_by to a column of the "
            f"manifest, or to one of {', '.join(STANDARD_GROUPS)}. `plugin check` has your "
            "columns only if you give it --data."
        )


def _check_pseudo_attacks(detector: "TorchDetector", train: Frames) -> None:
    if detector.makes_own_attacks or train.is_attack.any():
        return
    if uses_pseudo_attacks(detector.options):
        raise UserError(
            f"{type(detector).__name__} learns from bona fide faces alone, so it would take "
            "pseudo-attacks for bona fide. Leave pseudo_attacks unset."
        )


@contextmanager
def _forward_in_mixed_precision(
    network: nn.Module, forward: Callable[..., Any], device: str
) -> Iterator[None]:
    """Make calls of the network use mixed precision, so that no detector's own step can forget it.

    Everything else in a step, such as its augmentations and its loss, stays in float32.
    """
    has_own_forward = "forward" in vars(network)
    original = network.forward
    network.forward = partial(in_mixed_precision, device, forward)
    try:
        yield
    finally:
        if has_own_forward:
            network.forward = original
        else:
            del network.forward


@contextmanager
def _buffers_unchanged(network: nn.Module) -> Iterator[None]:
    """Undo a recomputed forward pass, which makes batch normalisation count its batch again."""
    copies = [(buffer, buffer.clone()) for buffer in network.buffers()]
    yield
    for buffer, copy in copies:
        buffer.data.copy_(copy)  # through `data`, so that a retained graph stays valid


def _timm_backbones(detector: "TorchDetector") -> list[Any]:
    """Return the timm models inside the network. Only they offer gradient checkpointing."""
    if "network" not in vars(detector):  # reading the property would build a network
        return []
    return [module for module in detector.network.modules() if hasattr(module, "pretrained_cfg")]


def _batch_too_large(detector: "TorchDetector", device: str) -> MemoryError:
    return MemoryError(
        f"A batch of {detector.options.frames_per_class} frames per class does not fit on "
        f"{device}. The batch is never shrunk automatically, as that changes the result. "
        "Use a larger GPU, or --set frames_per_class."
    )
