"""Caches the arrays that a detector computes from images, so that all its jobs can reuse them."""

import hashlib
import io
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Pixels
from pad_bench.cache.entries import CacheMiss, read_block, write_entry

_ARRAY_BLOCK = 0
"""The position of the block that holds an entry's array."""
_SECONDS_BLOCK = 1
"""The position of the block that holds the time that the array took to compute."""


class FeatureFolder:
    """Implements `FeatureCache`, with one file for each array.

    An array's key says nothing about the detector. Each version of a detector's source code and
    of the files that it loads therefore needs a folder of its own.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.saved_seconds = 0.0
        """How much longer the calls so far would have taken without a cache.

        Each entry stores the time that it took to compute. A job can thus report the full cost of
        its work, even if another job computed the entry.
        """

    def rows(
        self, recipe: str, images: Pixels, compute: Callable[[Pixels], NDArray[Any]]
    ) -> NDArray[Any]:
        """Return one row of features for each image, computing the uncached ones as one batch."""
        started = time.perf_counter()
        files = [self._file(_cache_key(f"row {recipe}", image)) for image in images]
        rows = {}
        compute_seconds = 0.0
        for index, file in enumerate(files):
            with suppress(CacheMiss):
                array_bytes, seconds = _read_array_entry(file)
                rows[index] = np.load(io.BytesIO(array_bytes))
                compute_seconds += seconds

        missing = [index for index in range(len(files)) if index not in rows]
        if missing:
            new_rows, seconds = _timed(compute, images[missing])
            compute_seconds += seconds
            for index, row in zip(missing, new_rows, strict=True):
                rows[index] = np.asarray(row)
                buffer = io.BytesIO()
                np.save(buffer, rows[index], allow_pickle=False)
                _write_array_entry(files[index], buffer.getvalue(), seconds / len(missing))
        self.saved_seconds += compute_seconds - (time.perf_counter() - started)
        return np.array([rows[index] for index in range(len(files))])

    def keep(self, recipe: str, image: Pixels, compute: Callable[[Pixels], NDArray[Any]]) -> str:
        """Store `compute(image)` unless it is cached already, and return its key for `read`."""
        started = time.perf_counter()
        key = _cache_key(f"array {recipe}", image)
        try:
            _, compute_seconds = _read_array_entry(self._file(key))
        except CacheMiss:
            array, compute_seconds = _timed(compute, image)
            _write_array_entry(self._file(key), array.tobytes(), compute_seconds)
        self.saved_seconds += compute_seconds - (time.perf_counter() - started)
        return key

    def read(self, keys: Sequence[str], out: NDArray[Any]) -> None:
        """Fill each row of `out` with the array that `keep` stored under the matching key.

        Raises `CacheMiss` if an array has been lost since then. The job then calls `fit` again.
        """
        for key, row in zip(keys, out, strict=True):
            array_bytes = read_block(self._file(key), _ARRAY_BLOCK)
            row[...] = np.frombuffer(array_bytes, out.dtype).reshape(row.shape)

    def _file(self, key: str) -> Path:
        return self._folder.joinpath(key[:2], key)


def _cache_key(recipe: str, image: Pixels) -> str:
    hasher = hashlib.sha256(f"{recipe} {image.shape}".encode())
    hasher.update(np.ascontiguousarray(image).data)
    return hasher.hexdigest()


def _timed(compute: Callable[[Pixels], NDArray[Any]], pixels: Pixels) -> tuple[NDArray[Any], float]:
    """Return `compute(pixels)`, and the seconds that the call took."""
    started = time.perf_counter()
    array = compute(pixels)
    return array, time.perf_counter() - started


def _read_array_entry(file: Path) -> tuple[bytes, float]:
    """Return the bytes of a cached array, and the seconds that it took to compute."""
    return read_block(file, _ARRAY_BLOCK), float(read_block(file, _SECONDS_BLOCK))


def _write_array_entry(file: Path, array_bytes: bytes, seconds: float) -> None:
    write_entry(file, [array_bytes, repr(seconds).encode()])
