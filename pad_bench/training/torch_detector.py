"""A detector from a torch module and a loss."""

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

WEIGHTS = "weights.safetensors"
GPU_PART = 128


class TorchDetector:
    """Implement `build`. The defaults of `views`, `loss` and `scores` suit one logit per image.

    `options_class` must derive from `TrainingOptions`.
    """

    options_class: ClassVar[type[Options]] = TrainingOptions
    scores_in_mixed_precision: ClassVar[bool] = False
    """Only for a module whose outputs are features: half-precision logits would tie."""

    def __init__(self, options: Any) -> None:
        self.options = options

    @cached_property
    def network(self) -> Any:
        """`fit` and `load` set it. A frozen detector's is as it is built."""
        torch.manual_seed(0)
        return self.build(True)

    def build(self, pretrained: bool) -> nn.Module:
        """A module that takes (n, 3, size, size) in 0..1, and returns a tensor or a tuple of them.

        `pretrained` is False when stored weights are about to replace the module's own.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method `build`")

    def views(self, images: Tensor, is_attack: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
        """What to train on, and its labels, from a batch with the bona fide images first."""
        return augment.colour_jitter(augment.resized_crop(images, rng, 0.6), rng), is_attack

    def loss(self, outputs: Any, is_attack: Tensor) -> Tensor:
        """From the module's outputs, in float32, and a label of 0.0 or 1.0 for each view."""
        return F.binary_cross_entropy_with_logits(outputs.reshape(is_attack.shape), is_attack)

    def scores(self, outputs: Any) -> Tensor:
        """(n,), where higher means attack."""
        return torch.reshape(outputs, (len(outputs),))

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        """Train for a fixed number of steps and keep the last, so `dev` is not needed."""
        for recompute in (False, True):
            try:
                return self._train(train, context, recompute)
            except torch.OutOfMemoryError as error:
                if recompute or not self._recomputable():
                    raise MemoryError(
                        f"A batch of {self.options.frames_per_class} frames per class does not fit "
                        f"on {context.device}. It is never shrunk unasked, as that changes the "
                        "result. Use a larger GPU, or --set frames_per_class."
                    ) from error
            del self.network
            gc.collect()
            context.note("Activations were recomputed to fit the GPU, which leaves the loss exact.")

    def _recomputable(self) -> list[Any]:
        """The timm networks in it."""
        modules = self.network.modules() if "network" in vars(self) else ()
        return [module for module in modules if hasattr(module, "pretrained_cfg")]

    def _train(self, train: Frames, context: Context, recompute: bool) -> None:
        options = self.options
        torch.manual_seed(context.seed)
        network = self.network = self.build(True).to(context.device).train()
        for backbone in self._recomputable() if recompute else ():
            backbone.set_grad_checkpointing(True)
        forward = torch.compile(network) if options.compile else network
        optimiser = loop.adamw(network, options.learning_rate, options.weight_decay, (0.9, 0.95))
        rng = torch.Generator().manual_seed(context.seed)
        checkpoint = Checkpoint(context, network, optimiser, [rng])
        classes = (False, True) if train.is_attack.any() else (False,)
        per_class = options.frames_per_class
        batches = balanced_batches(train, per_class, context, classes, skip=checkpoint.step)
        labels = torch.tensor(classes, device=context.device).float().repeat_interleave(per_class)
        kept: list[tuple[Tensor, Tensor]] = []

        def next_loss() -> Tensor:
            views, is_attack = self.views(next(batches), labels, rng)
            outputs = _outputs(forward, views, autocast(context.device))
            kept[:] = [(buffer, buffer.clone()) for buffer in network.buffers() if recompute]
            return self.loss(outputs, is_attack)

        def undo_recomputing(*_: object) -> None:
            """Batch normalisation would count each batch twice."""
            for buffer, before in kept:
                buffer.copy_(before)

        optimiser.register_step_pre_hook(undo_recomputing)

        loop.train(next_loss, optimiser, options.steps, context, checkpoint)

    def score(self, images: Pixels, context: Context) -> Scores:
        self.network.to(context.device).eval()
        with torch.inference_mode():
            pixels = torch.from_numpy(images)
            # On a GPU each part is copied while the one before is computed.
            parts = [pixels] if context.device == "cpu" else pixels.split(GPU_PART)
            batches = (as_images(pinned(part, context.device), context.device) for part in parts)
            precision = (
                autocast(context.device) if self.scores_in_mixed_precision else nullcontext()
            )
            outputs = (_outputs(self.network, batch, precision) for batch in batches)
            return torch.cat(list(map(self.scores, outputs))).double().cpu().numpy()

    def save(self, folder: Path) -> None:
        save_model(self.network, str(folder / WEIGHTS))

    @classmethod
    def load(cls, folder: Path, options: Any) -> Self:
        detector = cls(options)
        detector.network = detector.build(False)
        if any(map(nn.parameter.is_lazy, detector.network.parameters())):
            detector.network.eval()(torch.zeros(1, 3, *[options.crop().size] * 2))
        load_model(detector.network, folder / WEIGHTS)
        return detector


def _outputs(network: Any, images: Tensor, precision: AbstractContextManager[Any]) -> Any:
    with precision:
        outputs = network(images)
    return outputs.float() if isinstance(outputs, Tensor) else [o.float() for o in outputs]
