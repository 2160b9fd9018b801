"""CelebA-Spoof, with the split and labels of its intra-dataset test."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from pad_bench.api import ANY, Box, Count, Dataset, Sample, Split, UserError
from pad_bench.datasets import IMAGE_SUFFIXES, ReleaseCopy, files_in, find_folder, progress

IMAGES: dict[Split, int] = {"train": 494_405, "test": 67_170}
TYPE, LABEL = 40, 43
ATTACKS = {
    1: ("photo", "2d"),
    2: ("poster", "2d"),
    3: ("a4", "2d"),
    4: ("face-mask", "paper-cut"),
    5: ("upper-body-mask", "paper-cut"),
    6: ("region-mask", "paper-cut"),
    7: ("pc", "2d"),
    8: ("pad", "2d"),
    9: ("phone", "2d"),
    10: ("3d-mask", "3d"),
}
BOX_FRAME = 224, 224
"""The boxes are given as if each image had this size."""


class CelebaSpoof:
    def recognises(self, path: Path) -> bool:
        return _root(path) is not None

    def load(self, path: Path) -> Dataset:
        root = _root(path)
        # Not from the folders `live` and `spoof`: some attacks lie in `live`.
        copy = ReleaseCopy("celeba-spoof", root, path, "Data/ and the labels in metas/intra_test/")
        assert root is not None
        labels = {n: (split, kind) for split in IMAGES for n, kind in _labels(root, split)}
        if not labels:
            raise UserError(f"{root / 'metas/intra_test'} lacks train_label.json. Unpack it there.")
        attributes = {kind: {"category": category} for kind, (_, category) in ATTACKS.items()}
        with progress(transient=True) as show:
            for file in files_in(root / "Data", IMAGE_SUFFIXES, 4):
                name = "/".join(["Data", *file.parts[-4:]])
                if (key := name.rpartition(".")[0]) not in labels:
                    copy.unlisted.append(name)
                    continue
                split, kind = labels[key]
                species = None if kind is None else ATTACKS.get(kind, ["unspecified"])[0]
                facts = (
                    species,
                    (f"celeba-spoof-{file.parts[-3]}",),
                    split,
                    attributes.get(kind or 0, {}),
                )
                box = _box(file)
                copy.add(Sample(name, file, *facts, box or "detect", box and BOX_FRAME))
                show("Listing CelebA-Spoof", len(copy.samples), len(labels))
        return copy.dataset([Count(split, ANY, count) for split, count in IMAGES.items()], labels)


def _root(path: Path) -> Path | None:
    return find_folder(path, lambda f: (f / "metas/intra_test").is_dir() and (f / "Data").is_dir())


def _labels(root: Path, split: Split) -> Iterator[tuple[str, int | None]]:
    """Each path without its extension, and its type of attack: None if live, 0 if not given."""
    file = root / "metas" / "intra_test" / f"{split}_label.json"
    kinds: dict[str, int | None] = {}
    try:
        if file.exists():
            table = json.loads(file.read_bytes())
            kinds = {name: row[TYPE] if row[LABEL] else None for name, row in table.items()}
        elif (file := file.with_suffix(".txt")).exists():
            rows = filter(None, map(str.split, file.read_text(encoding="utf-8-sig").splitlines()))
            kinds = {name: {"0": None, "1": 0}[label] for name, label in rows}
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise UserError(
            f"{file} is not CelebA-Spoof's list ({error!r}). Fetch it again."
        ) from error
    for name, kind in kinds.items():
        parts = name.replace("\\", "/").rpartition(".")[0].split("/")
        yield "/".join(["Data", *parts[-4:]]), kind


def _box(image: Path) -> Box | None:
    """Without a usable one, the harness looks for the face."""
    try:
        cells = image.with_name(f"{image.stem}_BB.txt").read_bytes().split()
        box = Box(*map(float, cells[:4]))
    except (OSError, ValueError, TypeError):
        return None
    return box if math.isfinite(sum(box)) and min(box.width, box.height) > 0 else None
