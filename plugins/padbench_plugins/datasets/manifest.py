"""The adapter for a user's own data, which is listed in a manifest."""

from pathlib import Path

from pad_bench.api import Dataset
from pad_bench.datasets import MANIFEST_FILE_NAME, read_manifest


class Manifest:
    def recognises(self, path: Path) -> bool:
        return path.is_file() or (path / MANIFEST_FILE_NAME).is_file()

    def load(self, path: Path) -> Dataset:
        return read_manifest(path)
