"""Writes small folders of captures, and reads them as `--data` does."""

from pathlib import Path

import numpy as np
from PIL import Image

from helpers import datasets_in


def tree(*paths, root="d"):
    """Write a file with bytes of its own at each path."""
    for path in paths:
        file = Path(root, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(path)
    return root


def pictures(*paths, root="d"):
    """Write noise at each path, so that no two pictures look alike."""
    rng = np.random.default_rng(0)
    for path in paths:
        Path(root, path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 255, (16, 16, 3), np.uint8)).save(Path(root, path))
    return root


def read(*paths):
    (dataset,) = datasets_in(tree(*paths))
    return {sample.id: sample for sample in dataset.samples}


def words(text):
    return " ".join(text.split())
