"""Keeps a job's log and its TensorBoard events in the cache, since a log may name private paths."""

import shutil
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pad_bench.storage import cache_folder

LOG_FILE = "log.txt"
SECONDS_BETWEEN_FLUSHES = 2


def log_folder(job_folder: Path) -> Path:
    """Return the folder for a job's logs. It has the names of the job's folder and its parents."""
    protocol, dataset, run, job = job_folder.absolute().parts[-4:]
    # Without the suffix, a search for results would take the folder for a job that lost its record.
    return cache_folder().absolute() / "logs" / protocol / dataset / run / f"{job}-logs"


def keep_log(log: Path, job_folder: Path) -> None:
    """Copy a finished job's log out of its workspace. A full disk must not fail the job."""
    with suppress(OSError):
        log_folder(job_folder).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(log, log_folder(job_folder) / LOG_FILE)


def has_tensorboard() -> bool:
    return find_spec("tensorboard") is not None


class TensorBoardEvents:
    """Writes logged values for TensorBoard, if that is installed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_enabled = has_tensorboard()
        self._writer: Any = None
        self._flushed_at = 0.0

    def add(self, step: int, values: dict[str, float]) -> None:
        if not self._is_enabled:
            return
        try:
            self._write(step, values)
        except Exception as error:  # the values are stored anyway, so the training must go on
            print(f"No events are written for TensorBoard: {error!r}", file=sys.stderr)
            self._is_enabled = False

    def close(self) -> None:
        if self._is_enabled and self._writer:
            with suppress(OSError):
                self._writer.close()
        self._writer = None

    def _write(self, step: int, values: dict[str, float]) -> None:
        if self._writer is None:
            from tensorboard.summary import Writer  # an optional dependency

            self._writer = Writer(str(self._folder))
        for name, value in values.items():
            self._writer.add_scalar(name, value, step)
        if time.monotonic() - self._flushed_at > SECONDS_BETWEEN_FLUSHES:
            self._writer.flush()
            self._flushed_at = time.monotonic()
