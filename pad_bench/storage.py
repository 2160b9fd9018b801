"""Locates padbench's folders, digests data and files, and writes files atomically."""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from pad_bench.api import UserError

_JSON = json.JSONEncoder(sort_keys=True)
"""`json.dumps` would create this again for each of a million samples."""


def cache_folder() -> Path:
    """Return the folder for everything that can be made again, such as crops and downloads."""
    return Path(os.environ.get("PADBENCH_CACHE") or platformdirs.user_cache_dir("padbench"))


def models_folder() -> Path:
    """Return the folder that holds the trained models, each in a folder of its own."""
    default = platformdirs.user_data_path("padbench") / "models"
    return Path(os.environ.get("PADBENCH_MODELS") or default)


def digest(value: object) -> str:
    """Return the SHA-256 of data that can be written as JSON."""
    return hashlib.sha256(_JSON.encode(value).encode()).hexdigest()


def text_digest(text: str) -> str:
    """Return the SHA-256 of a text. It is several times faster than `digest`."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def expand_user(path: str) -> Path:
    """Expand a leading `~`. Unlike `Path.expanduser`, this does not raise for an unknown user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def slug(text: str) -> str:
    """Reduce a user's text to something that is safe within a file name."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:40] or "unnamed"


@contextmanager
def atomically(target: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a path to write a file or folder at, and move that to `target` once it is whole.

    With `durable`, the content is flushed to disk first, so that a power cut cannot truncate it.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{_partial_prefix(target)}{uuid.uuid4().hex[:16]}{target.suffix}")
    try:
        yield partial
        if durable:
            _flush_to_disk(partial)
        partial.replace(target)
    finally:
        _remove(partial)


@contextmanager
def writing_to_cache() -> Iterator[None]:
    """Turn a failed write, as to a full disk, into an error that names the cache."""
    try:
        yield
    except OSError as error:
        raise cache_error(error.strerror or str(error)) from error


def cache_error(cause: str) -> UserError:
    return UserError(
        f"Cannot write to the cache {cache_folder()}: {cause}. Set PADBENCH_CACHE to another "
        "disk, or make room with `padbench data cache --clear`."
    )


def write_text(target: Path, text: str) -> None:
    """Write a UTF-8 file atomically, creating its folder if need be."""
    with atomically(target) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def remove_partials(target: Path) -> None:
    """Delete the partial files that killed processes left while they were writing `target`.

    Call this only if no other process can be writing it now.
    """
    for partial in target.parent.glob(f"{_partial_prefix(target)}*"):
        _remove(partial)


def _flush_to_disk(file_or_folder: Path) -> None:
    for path in filter(Path.is_file, [file_or_folder, *file_or_folder.rglob("*")]):
        with path.open("ab") as file:
            os.fsync(file.fileno())


def _partial_prefix(target: Path) -> str:
    return f".partial-{digest(target.name)[:16]}"


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
