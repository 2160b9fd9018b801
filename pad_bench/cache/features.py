"""The feature cache: what a detector computes from an image, kept on disk for all its jobs."""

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

_ARRAY, _SECONDS = range(2)
"""The blocks of an entry."""


class FeatureFolder:
    """Implements `FeatureCache`. The folder must be particular to a detector's source and files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.saved_seconds = 0.0
        """How much longer the calls so far would have taken without a cache.

        Each entry holds the time that it took to compute, so that a job can report the time of
        the real work, whichever job did it.
        """

    def rows(
        self, recipe: str, images: Pixels, compute: Callable[[Pixels], NDArray[Any]]
    ) -> NDArray[Any]:
        started = time.perf_counter()
        files = [self._file(_key(f"row {recipe}", image)) for image in images]
        rows, work_seconds = {}, 0.0
        for index, file in enumerate(files):
            with suppress(CacheMiss):
                stored, seconds = _read_entry(file)
                rows[index] = np.load(io.BytesIO(stored))
                work_seconds += seconds
        if missing := [index for index in range(len(files)) if index not in rows]:
            computed, seconds = _timed(compute, images[missing])
            work_seconds += seconds
            for index, row in zip(missing, computed, strict=True):
                rows[index], buffer = np.asarray(row), io.BytesIO()
                np.save(buffer, rows[index], allow_pickle=False)
                _write_entry(files[index], buffer.getvalue(), seconds / len(missing))
        self.saved_seconds += work_seconds - (time.perf_counter() - started)
        return np.array([rows[index] for index in range(len(files))])

    def keep(self, recipe: str, image: Pixels, compute: Callable[[Pixels], NDArray[Any]]) -> str:
        started, key = time.perf_counter(), _key(f"array {recipe}", image)
        try:
            _, work_seconds = _read_entry(self._file(key))
        except CacheMiss:
            array, work_seconds = _timed(compute, image)
            _write_entry(self._file(key), array.tobytes(), work_seconds)
        self.saved_seconds += work_seconds - (time.perf_counter() - started)
        return key

    def read(self, keys: Sequence[str], out: NDArray[Any]) -> None:
        """Raises `CacheMiss` if an array was lost since `keep`. The job then calls `fit` again."""
        for key, row in zip(keys, out, strict=True):
            row[...] = np.frombuffer(read_block(self._file(key)), out.dtype).reshape(row.shape)

    def _file(self, key: str) -> Path:
        return self._folder.joinpath(key[:2], key)


def _key(recipe: str, image: Pixels) -> str:
    hashed = hashlib.sha256(f"{recipe} {image.shape}".encode())
    hashed.update(np.ascontiguousarray(image).data)
    return hashed.hexdigest()


def _timed(compute: Callable[[Pixels], NDArray[Any]], pixels: Pixels) -> tuple[NDArray[Any], float]:
    started = time.perf_counter()
    return compute(pixels), time.perf_counter() - started


def _read_entry(file: Path) -> tuple[bytes, float]:
    return read_block(file, _ARRAY), float(read_block(file, _SECONDS))


def _write_entry(file: Path, array: bytes, seconds: float) -> None:
    write_entry(file, [array, repr(seconds).encode()])
