"""From crops to SRL-MAD's features: one by one on a CPU, and in batches on a GPU."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pad_bench.api import Context, Frames, Pixels
from padbench_plugins.srl_mad.options import JITTER, SrlMadOptions
from padbench_plugins.srl_mad.spectrum import Floats, Spectrum

BT601 = np.array([0.299, 0.587, 0.114], np.float32)
JITTERED_COPIES = 4
GPU_BATCH = 128

Reader = Callable[[NDArray[np.intp]], Tensor]
"""From the training images' numbers to their features, on the device."""


class Features:
    """For crops of one side. The spectrum is that of a window in the crop, at its own pixels."""

    def __init__(self, options: SrlMadOptions, crop_side: int) -> None:
        self.options, self._means = options, options.projection == "mean"
        self.crop_side = crop_side
        self._jitter = round(JITTER * crop_side / options.crop().size)
        self._size = (crop_side - 2 * self._jitter) // 2 * 2
        self.spectrum = Spectrum(self._size, hann=options.window == "hann")
        self._weights = BT601 * np.float32(options.white / 255)

    def window(self, image: Pixels) -> Pixels:
        """The middle of a crop, without the margin that is there for jitter."""
        return self._window_at(image, self._jitter, self._jitter)

    def grey(self, image: Pixels) -> Floats:
        return np.asarray(image.astype(np.float32) @ self._weights)

    def of_greys(self, greys: Iterable[Floats], device: str) -> Tensor:
        of = self.spectrum.ring_means if self._means else self.spectrum.residual
        return torch.from_numpy(np.array(list(map(of, greys)))).to(device)

    def of_windows(self, windows: Iterable[Pixels], device: str) -> Tensor:
        if not is_batched(device):
            return self.of_greys(map(self.grey, windows), device)
        pixels = torch.from_numpy(np.array(list(windows))).to(device)
        greys = (pixels * torch.from_numpy(self._weights).to(device)).sum(3)
        residuals, means = self.spectrum.batched(greys)
        return means if self._means else residuals

    def for_training(
        self, train: Frames, rng: np.random.Generator, context: Context
    ) -> tuple[int, Reader]:
        """They stay on the device if they fit there with ease, and else in the feature cache."""
        device, shape = context.device, self.spectrum.mask.shape
        copies = JITTERED_COPIES if len(train) < self.options.jitter_below else 0
        count, views = len(train) * (1 + copies), self._views(train, copies, rng, context)
        if self._means or (
            is_batched(device) and 2 * count * self.spectrum.mask.size < room(device)
        ):
            kind = torch.float32 if self._means else torch.float16
            held = torch.empty(
                count, *([self.spectrum.rings] if self._means else shape), dtype=kind, device=device
            )
            for part in held.split(GPU_BATCH):
                part.copy_(self.of_windows(islice(views, len(part)), device))
            next(views, None)  # for its last word of progress
            return count, lambda indices: held[
                torch.from_numpy(indices).to(device, non_blocking=True)
            ].float()

        def halved(view: Pixels) -> NDArray[np.float16]:
            return self.of_greys([self.grey(view)], "cpu")[0].half().numpy()

        recipe = f"residual {self.options.window} {self.options.white}"
        keys = [context.features.keep(recipe, view, halved) for view in views]
        # Reused, since fresh memory of this size costs more than the step that reads it.
        stored = torch.empty(self.options.batch, *shape, dtype=torch.float16)
        features = torch.empty_like(stored, dtype=torch.float32, device=device)

        def read(indices: NDArray[np.intp]) -> Tensor:
            batch = stored[: len(indices)]
            context.features.read([keys[index] for index in indices], batch.numpy())
            return features[: len(indices)].copy_(batch.to(device))

        return count, read

    def _views(
        self, train: Frames, copies: int, rng: np.random.Generator, context: Context
    ) -> Iterator[Pixels]:
        """Each frame's window, and `copies` of it that are shifted and flipped at random."""
        context.progress("spectra", 0, len(train))
        for index in range(len(train)):
            image = train.read(np.array([index]))[0]
            yield self.window(image)
            for top, left in rng.integers(2 * self._jitter + 1, size=(copies, 2)):
                yield self._window_at(image, top, left)[:, :: rng.choice([-1, 1])]
            context.progress("spectra", index + 1, len(train))

    def _window_at(self, image: Pixels, top: int, left: int) -> Pixels:
        return image[top : top + self._size, left : left + self._size]


def is_batched(device: str) -> bool:
    """On a CPU, batches are slower: they fall out of its cache."""
    return device != "cpu"


def room(device: str) -> int:
    """Half of the GPU's free bytes."""
    return torch.cuda.mem_get_info(device)[0] // 2
