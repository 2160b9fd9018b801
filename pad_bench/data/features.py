"""The feature cache: what a detector computes from an image, kept on disk for all its jobs."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Pixels
from pad_bench.storage import atomically, is_stored


class FeatureFolder:
    """Implements `FeatureCache`. The folder must be particular to the detector's source."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def rows(
        self, recipe: str, images: Pixels, compute: Callable[[Pixels], NDArray[Any]]
    ) -> NDArray[Any]:
        files = [self._file(f"{_key(recipe, image)}.npy") for image in images]
        if missing := [index for index, file in enumerate(files) if not is_stored(file)]:
            for index, row in zip(missing, compute(images[missing]), strict=True):
                with atomically(files[index]) as partial:
                    np.save(partial, row, allow_pickle=False)
        return np.array([np.load(file) for file in files])

    def keep(self, recipe: str, image: Pixels, compute: Callable[[Pixels], NDArray[Any]]) -> str:
        key = _key(recipe, image)
        if not is_stored(self._file(key)):
            with atomically(self._file(key)) as partial:
                compute(image).tofile(partial)
        return key

    def read(self, keys: Sequence[str], out: NDArray[Any]) -> None:
        for key, row in zip(keys, out, strict=True):
            with self._file(key).open("rb", buffering=0) as file:
                if file.readinto(row.data) != row.nbytes or file.read(1):
                    raise OSError(f"{self._file(key)} has not the size of {row.shape}. Delete it.")

    def _file(self, key: str) -> Path:
        return self._folder.joinpath(key[:2], key)


def _key(recipe: str, image: Pixels) -> str:
    hashed = hashlib.sha256(f"{recipe} {image.shape}".encode())
    hashed.update(np.ascontiguousarray(image).data)
    return hashed.hexdigest()
