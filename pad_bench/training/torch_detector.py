"""The base class that turns a torch module and a loss into a detector."""

import gc
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from safetensors.torch import load_model, save_model
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from pad_bench.api import Context, Frames, Options, Pixels, Scores
from pad_bench.training import augment, loop
from pad_bench.training.batches import balanced_batches
from pad_bench.training.checkpoint import Checkpoint
from pad_bench.training.device import as_images, autocast, pinned
from pad_bench.training.options import TrainingOptions

WEIGHTS_FILE = "weights.safetensors"
GPU_SCORING_BATCH_SIZE = 128
ADAM_BETAS = (0.9, 0.95)


class TorchDetector:
    """A base class that trains, scores, saves and loads a torch module.

    A subclass must implement `build`. The default `views`, `loss` and `scores` suit a module that
    returns one logit per image. `options_class` must derive from `TrainingOptions`.
    """

    options_class: ClassVar[type[Options]] = TrainingOptions
    scores_in_mixed_precision: ClassVar[bool] = False
    """Whether the module runs in mixed precision for scoring, as it does for training.

    Set this only if the module returns features. Logits in half precision would give tied scores.
    """

    def __init__(self, options: Any) -> None:
        self.options = options

    @cached_property
    def network(self) -> Any:
        """The module that `fit` has trained or `load` has restored.

        If neither was called, as for a frozen detector, the module is built on first use.
        """
        torch.manual_seed(0)
        return self.build(True)

    def build(self, pretrained: bool) -> nn.Module:
        """Return a module that maps images (n, 3, size, size) in 0..1 to one or several tensors.

        `pretrained` is False when stored weights are about to replace the module's own.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method `build`")

    def views(self, images: Tensor, is_attack: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
        """Return the augmented images to train on, and a label for each of them.

        In the batch `images`, the bona fide images come before the attacks.
        """
        cropped = augment.resized_crop(images, rng, least_area=0.6)
        return augment.colour_jitter(cropped, rng), is_attack

    def loss(self, outputs: Any, is_attack: Tensor) -> Tensor:
        """Return a batch's loss, from the module's float32 outputs and labels of 0.0 or 1.0."""
        return F.binary_cross_entropy_with_logits(outputs.reshape(is_attack.shape), is_attack)

    def scores(self, outputs: Any) -> Tensor:
        """Return the scores (n,) for the module's outputs. A higher score means attack."""
        return torch.reshape(outputs, (len(outputs),))

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        """Train for a fixed number of steps and keep the last weights, so `dev` is not needed.

        If the GPU runs out of memory, train again with gradient checkpointing, which recomputes
        activations in the backward pass instead of storing them.
        """
        try:
            self._train(train, context, recompute=False)
            return
        except torch.OutOfMemoryError as error:
            if not self._timm_backbones():
                raise self._batch_too_large(context.device) from error

        # This is outside the `except` block, whose traceback keeps the first attempt in memory.
        del self.network
        gc.collect()
        context.note("Activations were recomputed to fit the GPU, which leaves the loss exact.")
        try:
            self._train(train, context, recompute=True)
        except torch.OutOfMemoryError as error:
            raise self._batch_too_large(context.device) from error

    def _batch_too_large(self, device: str) -> MemoryError:
        return MemoryError(
            f"A batch of {self.options.frames_per_class} frames per class does not fit on "
            f"{device}. The batch is never shrunk automatically, as that changes the result. "
            "Use a larger GPU, or --set frames_per_class."
        )

    def _timm_backbones(self) -> list[Any]:
        """Return the timm models inside the network. Only they offer gradient checkpointing."""
        if "network" not in vars(self):  # reading the property would build a network
            return []
        return [module for module in self.network.modules() if hasattr(module, "pretrained_cfg")]

    def _train(self, train: Frames, context: Context, recompute: bool) -> None:
        """Build a new network and train it. `recompute` turns on gradient checkpointing."""
        options = self.options
        torch.manual_seed(context.seed)
        network = self.build(True).to(context.device).train()
        self.network = network
        if recompute:
            for backbone in self._timm_backbones():
                backbone.set_grad_checkpointing(True)
        forward = torch.compile(network) if options.compile else network
        optimiser = loop.adamw(network, options.learning_rate, options.weight_decay, ADAM_BETAS)
        rng = torch.Generator().manual_seed(context.seed)
        checkpoint = Checkpoint(context, network, optimiser, [rng])

        classes = (False, True) if train.is_attack.any() else (False,)
        per_class = options.frames_per_class
        batches = balanced_batches(train, per_class, context, classes, skip=checkpoint.step)
        labels = torch.tensor(classes, device=context.device).float().repeat_interleave(per_class)

        # Recomputing runs each forward pass twice, so batch normalisation would count each batch
        # twice. Its buffers are therefore copied after the first pass, and restored after the
        # second.
        buffer_copies: list[tuple[Tensor, Tensor]] = []

        def next_loss() -> Tensor:
            views, is_attack = self.views(next(batches), labels, rng)
            outputs = _float32_outputs(forward, views, autocast(context.device))
            if recompute:
                buffer_copies[:] = [(buffer, buffer.clone()) for buffer in network.buffers()]
            return self.loss(outputs, is_attack)

        def restore_buffers(*_: object) -> None:
            for buffer, saved in buffer_copies:
                buffer.copy_(saved)

        optimiser.register_step_pre_hook(restore_buffers)
        loop.train(next_loss, optimiser, options.steps, context, checkpoint)

    def score(self, images: Pixels, context: Context) -> Scores:
        device = context.device
        self.network.to(device).eval()
        precision = autocast(device) if self.scores_in_mixed_precision else nullcontext()
        with torch.inference_mode():
            pixels = torch.from_numpy(images)
            # On a GPU, each chunk is copied while the previous one is being computed.
            chunks = [pixels] if device == "cpu" else pixels.split(GPU_SCORING_BATCH_SIZE)
            scores = []
            for chunk in chunks:
                batch = as_images(pinned(chunk, device), device)
                scores.append(self.scores(_float32_outputs(self.network, batch, precision)))
            return torch.cat(scores).double().cpu().numpy()

    def save(self, folder: Path) -> None:
        save_model(self.network, str(folder / WEIGHTS_FILE))

    @classmethod
    def load(cls, folder: Path, options: Any) -> Self:
        detector = cls(options)
        detector.network = detector.build(False)
        if any(nn.parameter.is_lazy(parameter) for parameter in detector.network.parameters()):
            # Lazy layers get their shapes from the first forward pass.
            size = options.crop().size
            detector.network.eval()(torch.zeros(1, 3, size, size))
        load_model(detector.network, folder / WEIGHTS_FILE)
        return detector


def _float32_outputs(network: Any, images: Tensor, precision: AbstractContextManager[Any]) -> Any:
    """Run the network under `precision`, and return its tensor, or its tensors, as float32."""
    with precision:
        outputs = network(images)
    if isinstance(outputs, Tensor):
        return outputs.float()
    return [output.float() for output in outputs]
