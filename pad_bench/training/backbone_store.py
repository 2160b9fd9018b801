"""Carries pretrained backbones into an exported file and back, so that it needs no download.

A detector such as `probe` does not save its frozen backbone, but creates it again when it scores.
While a store is in use, `backbones.py` passes each pretrained network through it, so this works for
any detector. This module does not import torch.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from pad_bench.storage import slug


@dataclass(frozen=True)
class BackboneStore:
    """A folder with the weights of each pretrained network that a detector creates."""

    folder: Path
    is_collecting: bool
    """True while an export fills the folder. Otherwise the weights are read from it."""
    _created: Counter[str] = field(default_factory=Counter)

    def next_file(self, name: str) -> Path:
        """Return the file for the next network that is created with this name."""
        self._created[slug(name)] += 1
        return self.folder / f"{slug(name)}-{self._created[slug(name)]}.safetensors"


store_in_use: ContextVar[BackboneStore | None] = ContextVar("store_in_use", default=None)


@contextmanager
def using(store: BackboneStore) -> Iterator[None]:
    token = store_in_use.set(store)
    try:
        yield
    finally:
        store_in_use.reset(token)
