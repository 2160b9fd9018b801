"""Turns face crops into SRL-MAD's features: one by one on a CPU, and in batches on a GPU."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pad_bench.api import Context, Frames, Pixels
from padbench_plugins.srl_mad.options import JITTER_MARGIN, SrlMadOptions
from padbench_plugins.srl_mad.spectrum import Floats, Spectrum

BT601 = np.array([0.299, 0.587, 0.114], np.float32)
"""The weights of red, green and blue in a grey value."""
JITTERED_COPIES = 4
"""The number of shifted and flipped copies that each frame of a small training set gets."""
GPU_BATCH_SIZE = 128
FLOAT16_BYTES = 2

FeatureReader = Callable[[NDArray[np.intp]], Tensor]
"""A function that returns the float32 features of the training images with these indices."""


class TrainingFeatures(NamedTuple):
    """The features of a whole training set, which may be in memory or on disk."""

    image_count: int
    """The number of training images, including the jittered copies."""
    read: FeatureReader
    """Returns features on the job's device. The next call may overwrite them."""


class Features:
    """Computes the network's input from crops whose side is `crop_side` pixels.

    The spectrum is taken of a *window*: the crop without its jitter margin, and never resampled.
    A window's features are its residual (blocks, BLOCK) or, with the `mean` projection, its ring
    means (rings,).
    """

    def __init__(self, options: SrlMadOptions, crop_side: int) -> None:
        self.options = options
        self.crop_side = crop_side
        self._uses_ring_means = options.projection == "mean"
        # A crop that is smaller than the full size has a margin that is smaller in proportion.
        self._margin = round(JITTER_MARGIN * crop_side / options.crop().size)
        self._window_side = (crop_side - 2 * self._margin) // 2 * 2  # `Spectrum` needs it even
        self.spectrum = Spectrum(self._window_side, hann=options.window == "hann")
        self._grey_weights = BT601 * np.float32(options.white / 255)

    def window(self, image: Pixels) -> Pixels:
        """Return the middle of one crop, without its jitter margin."""
        return self._window_at(image, self._margin, self._margin)

    def grey(self, image: Pixels) -> Floats:
        """Return one RGB image as grey values from 0 to `options.white`."""
        return np.asarray(image.astype(np.float32) @ self._grey_weights)

    def of_greys(self, greys: Iterable[Floats], device: str) -> Tensor:
        """Return the features of grey windows on the device. The CPU computes them one by one."""
        compute = self.spectrum.ring_means if self._uses_ring_means else self.spectrum.residual
        return torch.from_numpy(np.array([compute(grey) for grey in greys])).to(device)

    def of_windows(self, windows: Iterable[Pixels], device: str) -> Tensor:
        """Return the features of RGB windows, computed on the device."""
        if not is_batched(device):
            return self.of_greys(map(self.grey, windows), device)
        pixels = torch.from_numpy(np.array(list(windows))).to(device)
        greys = (pixels * torch.from_numpy(self._grey_weights).to(device)).sum(3)
        residuals, means = self.spectrum.batched(greys)
        return means if self._uses_ring_means else residuals

    def for_training(
        self, train: Frames, rng: np.random.Generator, context: Context
    ) -> TrainingFeatures:
        """Compute the features of a training set once, for all the steps of the training.

        Ring means are small, and always stay in the device's memory. Residuals stay there only on
        a GPU that has ample room for them. Otherwise they go to the feature cache on disk.
        """
        device = context.device
        copies = JITTERED_COPIES if len(train) < self.options.jitter_below else 0
        count = len(train) * (1 + copies)
        windows = self._training_windows(train, copies, rng, context)
        residual_bytes = FLOAT16_BYTES * count * self.spectrum.mask.size
        if self._uses_ring_means or (
            is_batched(device) and residual_bytes < gpu_memory_budget(device)
        ):
            return TrainingFeatures(count, self._store_on_device(windows, count, device))
        return TrainingFeatures(count, self._store_in_cache(windows, context))

    def _store_on_device(self, windows: Iterator[Pixels], count: int, device: str) -> FeatureReader:
        """Put the features of `count` windows in the device's memory, and return their reader."""
        if self._uses_ring_means:
            stored = torch.empty(count, self.spectrum.rings, dtype=torch.float32, device=device)
        else:
            shape = self.spectrum.mask.shape
            stored = torch.empty(count, *shape, dtype=torch.float16, device=device)
        for batch in stored.split(GPU_BATCH_SIZE):
            batch.copy_(self.of_windows(islice(windows, len(batch)), device))
        next(windows, None)  # run the generator to its end, so that it reports the last frame

        def read(indices: NDArray[np.intp]) -> Tensor:
            return stored[torch.from_numpy(indices).to(device, non_blocking=True)].float()

        return read

    def _store_in_cache(self, windows: Iterator[Pixels], context: Context) -> FeatureReader:
        """Put the windows' residuals in the feature cache as float16, and return their reader."""

        def float16_residual(window: Pixels) -> NDArray[np.float16]:
            return self.of_greys([self.grey(window)], "cpu")[0].half().numpy()

        recipe = f"residual {self.options.window} {self.options.white}"
        keys = [context.features.keep(recipe, window, float16_residual) for window in windows]

        # Every step reuses these buffers. Allocating this much memory would cost more than a step.
        device = context.device
        cpu_buffer = torch.empty(self.options.batch, *self.spectrum.mask.shape, dtype=torch.float16)
        device_buffer = torch.empty_like(cpu_buffer, dtype=torch.float32, device=device)

        def read(indices: NDArray[np.intp]) -> Tensor:
            batch = cpu_buffer[: len(indices)]
            context.features.read([keys[index] for index in indices], batch.numpy())
            return device_buffer[: len(indices)].copy_(batch.to(device))

        return read

    def _training_windows(
        self, train: Frames, copies: int, rng: np.random.Generator, context: Context
    ) -> Iterator[Pixels]:
        """Yield each frame's window, followed by `copies` randomly shifted and flipped ones."""
        context.progress("spectra", 0, len(train))
        for index in range(len(train)):
            image = train.read(np.array([index]))[0]
            yield self.window(image)
            for top, left in rng.integers(2 * self._margin + 1, size=(copies, 2)):
                column_step = rng.choice([-1, 1])  # -1 flips the window
                yield self._window_at(image, top, left)[:, ::column_step]
            context.progress("spectra", index + 1, len(train))

    def _window_at(self, image: Pixels, top: int, left: int) -> Pixels:
        return image[top : top + self._window_side, left : left + self._window_side]


def is_batched(device: str) -> bool:
    """Return whether the device computes features in batches.

    A CPU does not: a batch does not fit in its cache, so single images are faster. Nor does
    Apple's MPS, which lacks the float64 that the baseline is fitted in.
    """
    return device.startswith("cuda")


def gpu_memory_budget(device: str) -> int:
    """Return the bytes of GPU memory that stored features may take: half of what is free."""
    free_bytes, _ = torch.cuda.mem_get_info(device)
    return free_bytes // 2
