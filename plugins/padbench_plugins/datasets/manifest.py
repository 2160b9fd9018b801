"""A user's own data."""

from pathlib import Path

from pad_bench.api import Dataset
from pad_bench.datasets import MANIFEST, read_manifest


class Manifest:
    def recognises(self, path: Path) -> bool:
        return path.is_file() or (path / MANIFEST).is_file()

    def load(self, path: Path) -> Dataset:
        return read_manifest(path)
