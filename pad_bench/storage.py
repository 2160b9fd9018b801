"""Where padbench keeps files, how it names them, and how it writes them whole or not at all."""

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


def cache_folder() -> Path:
    """Crops, downloads and the demo set: all that can be made again."""
    return Path(os.environ.get("PADBENCH_CACHE") or platformdirs.user_cache_dir("padbench"))


def models_folder() -> Path:
    """Trained weights, in one folder per job key."""
    default = platformdirs.user_data_path("padbench") / "models"
    return Path(os.environ.get("PADBENCH_MODELS") or default)


def digest(value: object) -> str:
    """SHA-256 of plain data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def expand_user(path: str) -> Path:
    """Expand a leading `~`. Unlike `Path.expanduser`, this does not raise for an unknown user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def slug(text: str) -> str:
    """A user's text as a part of a file name."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:40] or "unnamed"


@contextmanager
def atomically(target: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a path to write a file or folder at, and move that to `target` once it is whole.

    What is `durable` reaches the disk first, so that a power cut cannot leave it half there.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{_partial_prefix(target)}{uuid.uuid4().hex[:16]}{target.suffix}")
    try:
        yield partial
        for path in filter(Path.is_file, [partial, *partial.rglob("*")] if durable else []):
            with path.open("ab") as file:
                os.fsync(file.fileno())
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
    with atomically(target) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def remove_partials(target: Path) -> None:
    """What killed writers left of it. Only for a caller that knows of no other writer."""
    for partial in target.parent.glob(f"{_partial_prefix(target)}*"):
        _remove(partial)


def _partial_prefix(target: Path) -> str:
    return f".partial-{digest(target.name)[:16]}"


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
