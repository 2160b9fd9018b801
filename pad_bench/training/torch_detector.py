"""The base class that turns a torch module and a loss into a detector."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import Generator, Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from pad_bench.api import Context, Frames, Options, Pixels, Scores, UserError
from pad_bench.training import augment, recipes
from pad_bench.training.batches import Batch
from pad_bench.training.device import as_float32, as_images, in_mixed_precision, pinned
from pad_bench.training.live_state import seed_global_generators
from pad_bench.training.loop import Loss, loss_terms
from pad_bench.training.optimisers import OneOrMoreOptimisers, Optimisers
from pad_bench.training.options import TrainingOptions
from pad_bench.training.sampling import Indices, balanced_indices
from pad_bench.training.state_file import DamagedState, PackedState
from pad_bench.training.torch_training import dev_loss, train_detector
from pad_bench.training.validation import dev_eer

WEIGHTS_FILE = "weights.safetensors"
PREPARED_FILE = "prepared.safetensors"


class TorchDetector:
    """A base class that trains, scores, saves and loads a torch module.

    A subclass must implement `build`. The other defaults suit a module that returns one logit per
    image. The methods are in the order in which `fit` needs them, and docs/training.md shows their
    use. `options_class` must derive from `TrainingOptions`.
    """

    options_class: ClassVar[type[Options]] = TrainingOptions
    scores_in_mixed_precision: ClassVar[bool] = False
    """Whether the module runs in mixed precision for scoring on a GPU, as it does for training.

    Set this only if the module returns features. Logits in half precision would give tied scores.
    A CPU always scores in float32, so that a model gives the same scores on any CPU.
    """
    scoring_batch_size: ClassVar[int] = 128
    """The most images that the module scores at once. Lower it if they need much memory."""
    makes_own_attacks: ClassVar[bool] = False
    """Whether a one-class detector has an attack class, which it fills with images of its own.

    Its batches may then hold the attacks of the option `pseudo_attacks`.
    """
    prepared: Mapping[str, Any] = MappingProxyType({})
    """What `prepare_training` returned. It is saved and loaded with the model."""

    def __init__(self, options: Any) -> None:
        self.options = options

    @cached_property
    def network(self) -> Any:
        """The module that `fit` has trained or `load` has restored.

        If neither was called, as for a frozen detector, the module is built on first use. During a
        training step, calling it uses mixed precision and returns float32.
        """
        torch.manual_seed(0)
        return self.build(True)

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    # Before the first step

    def prepare_training(self, train: Frames, context: Context) -> Mapping[str, Any]:
        """Return what `build` or `scores` must know of the training set, such as its domains."""
        return {}

    def build(self, pretrained: bool) -> nn.Module:
        """Return a module that maps images (n, 3, size, size) in 0..1 to one or several tensors.

        `pretrained` is False when stored weights are about to replace the module's own.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method `build`")

    def make_optimisers(self) -> OneOrMoreOptimisers:
        """Return an optimiser for `self.network`, or several of them by name."""
        return recipes.optimiser_for(self.network, self.options)

    def make_schedule(self, optimiser: Optimizer) -> LRScheduler | None:
        """Return the schedule of one optimiser. It advances once for each training step."""
        return recipes.schedule_for(optimiser, self.options)

    def checkpoint_state(self) -> Mapping[str, object]:
        """Return, by name, whatever else the steps change, so that checkpoints hold it too."""
        return {}

    def draw_batches(self, frames: Frames, rng: np.random.Generator) -> Iterator[Indices]:
        """Yield the indices of each batch's frames. They may depend on `rng`, and nothing else."""
        options = self.options
        return balanced_indices(frames, options.frames_per_class, rng, by=options.balance_by)

    # In each step

    def training_step(self, batch: Batch, optimisers: Optimisers) -> Loss:
        """Update the parameters with one batch, and return the loss or its terms for the log."""
        terms = loss_terms(self.batch_loss(batch))
        optimisers.update(terms["loss"])
        return terms

    def batch_loss(self, batch: Batch) -> Loss:
        """Return the loss of a batch. Override this if the loss needs the groups or the step."""
        views, is_attack = self.views(batch.images, batch.is_attack, batch.rng)
        return self.loss(self.network(views), is_attack)

    def views(self, images: Tensor, is_attack: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
        """Return the augmented images to train on, and a label for each of them.

        In the batch `images`, the bona fide images come before the attacks.
        """
        cropped = augment.resized_crop(images, rng, least_area=0.6)
        return augment.colour_jitter(cropped, rng), is_attack

    def loss(self, outputs: Any, is_attack: Tensor) -> Loss:
        """Return a batch's loss, from the module's float32 outputs and labels of 0.0 or 1.0."""
        return F.binary_cross_entropy_with_logits(outputs.reshape(is_attack.shape), is_attack)

    # In validations and scoring

    def dev_errors(self, train: Frames, dev: Frames, context: Context) -> Mapping[str, float]:
        """Return errors by name. The first one picks the best step, and any others break ties."""
        if train.is_attack.any():
            return {"dev_eer": dev_eer(dev, lambda images: self.score(images, context))}
        kind = type(self)
        has_own_step = kind.training_step is not TorchDetector.training_step
        if has_own_step and kind.batch_loss is TorchDetector.batch_loss:
            raise UserError(
                f"{kind.__name__} has its own `training_step`, so padbench does not know its loss "
                "on the dev set. To validate it, define `batch_loss` or `dev_errors`."
            )
        return {"dev_loss": dev_loss(self, dev, context)}

    def scores(self, outputs: Any) -> Tensor:
        """Return the scores (n,) for the module's outputs. A higher score means attack."""
        return torch.reshape(outputs, (outputs.shape[0],))  # `len` would fix ONNX's batch size

    # The members of `Detector`

    def fit(self, train: Frames, dev: Frames, context: Context) -> None:
        seed_global_generators(context.seed)
        prepared = self.prepare_training(train, context)
        if not isinstance(prepared, Mapping):
            raise TypeError(f"`prepare_training` must return a dict, not {prepared!r}")
        if prepared:  # packing gives `build` the same types now as after `load`
            self.prepared = PackedState.of(prepared, "prepared").unpack("cpu")
        train_detector(self, train, dev, context)

    def score(self, images: Pixels, context: Context) -> Scores:
        device = context.device
        first_weight = next(self.network.parameters(), None)
        if first_weight is None or str(first_weight.device) != device:
            self.network.to(device)  # which takes a millisecond even if nothing moves
        self.network.eval()
        with torch.inference_mode():
            pixels = torch.from_numpy(images)
            # On a GPU, each chunk is copied while the previous one is being computed.
            scores = []
            for chunk in pixels.split(self.scoring_batch_size):
                batch = as_images(pinned(chunk, device), device)
                if self.scores_in_mixed_precision and device != "cpu":
                    outputs = in_mixed_precision(device, self.network, batch)
                else:
                    outputs = as_float32(self.network(batch))
                scores.append(self.scores(outputs))
            return torch.cat(scores).cpu().double().numpy()

    def scoring_module(self) -> nn.Module:
        """Return `score` as a module, which `padbench export` can trace to ONNX."""
        return _Scoring(self)

    def save(self, folder: Path) -> None:
        save_model(self.network, str(folder / WEIGHTS_FILE))
        if self.prepared:
            PackedState.of(self.prepared, "prepared").write(folder / PREPARED_FILE)

    @classmethod
    def load(cls, folder: Path, options: Any) -> Self:
        detector = cls(options)
        if (folder / PREPARED_FILE).exists():
            try:
                detector.prepared = PackedState.read(folder / PREPARED_FILE).unpack("cpu")
            except DamagedState as error:
                raise UserError(f"The model in {folder} is damaged: {error}.") from error
        detector.network = detector.build(False)
        if any(nn.parameter.is_lazy(parameter) for parameter in detector.network.parameters()):
            # Lazy layers get their shapes from the first forward pass.
            size = options.crop().size
            detector.network.eval()(torch.zeros(1, 3, size, size))
        load_model(detector.network, folder / WEIGHTS_FILE)
        return detector


class _Scoring(nn.Module):
    """Maps uint8 crops (n, size, size, 3) to a detector's scores."""

    def __init__(self, detector: TorchDetector) -> None:
        super().__init__()
        self.network, self._scores = detector.network, detector.scores

    def forward(self, crops: Tensor) -> Tensor:
        return self._scores(self.network(crops.permute(0, 3, 1, 2).float() / 255))
