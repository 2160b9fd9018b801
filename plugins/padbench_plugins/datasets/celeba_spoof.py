"""The adapter for CelebA-Spoof, with the split and labels of its intra-dataset test.

The labels come from the label files and not from the folders `live` and `spoof`, because some
attacks are stored in `live`.
"""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import ANY, Box, Count, Dataset, Sample, Split, UserError
from pad_bench.datasets import IMAGE_SUFFIXES, ReleaseCopy, files_in, find_folder, progress


class _ImageClass(NamedTuple):
    """A species or the bona fide class. Its many samples share one dict, which saves memory."""

    species: str | None
    attributes: dict[str, str]


BONA_FIDE = _ImageClass(None, {})
UNSPECIFIED_ATTACK = _ImageClass("unspecified", {})
ATTACKS = {
    1: _ImageClass("photo", {"category": "2d"}),
    2: _ImageClass("poster", {"category": "2d"}),
    3: _ImageClass("a4", {"category": "2d"}),
    4: _ImageClass("face-mask", {"category": "paper-cut"}),
    5: _ImageClass("upper-body-mask", {"category": "paper-cut"}),
    6: _ImageClass("region-mask", {"category": "paper-cut"}),
    7: _ImageClass("pc", {"category": "2d"}),
    8: _ImageClass("pad", {"category": "2d"}),
    9: _ImageClass("phone", {"category": "2d"}),
    10: _ImageClass("3d-mask", {"category": "3d"}),
}
"""The species by the number that the JSON label files use for the type of attack."""
IMAGE_COUNTS: dict[Split, int] = {"train": 494_405, "test": 67_170}

# Positions in the list of annotations that a JSON label file has for each image.
ATTACK_TYPE_INDEX = 40
IS_ATTACK_INDEX = 43

BOX_FRAME = 224, 224
"""The face boxes are given as if each image had this width and height."""


class CelebaSpoof:
    def recognises(self, path: Path) -> bool:
        return find_folder(path, _is_root) is not None

    def load(self, path: Path) -> Dataset:
        root = find_folder(path, _is_root)
        copy = ReleaseCopy("celeba-spoof", root, path, "Data/ and the labels in metas/intra_test/")
        assert root is not None
        labels: dict[str, tuple[Split, _ImageClass]] = {}
        for split in IMAGE_COUNTS:
            for listed_path, image_class in _read_labels(root, split).items():
                parts = _without_extension(listed_path.replace("\\", "/")).split("/")
                labels[_path_from_root(parts)] = split, image_class
        if not labels:
            raise UserError(f"{root / 'metas/intra_test'} lacks train_label.json. Unpack it there.")

        with progress(transient=True) as show_progress:
            for file in files_in(root / "Data", IMAGE_SUFFIXES, depth=4):
                sample_id = _path_from_root(file.parts)
                label = labels.get(_without_extension(sample_id))
                if label is None:
                    copy.unlisted.append(sample_id)
                    continue
                copy.add(_sample(sample_id, file, *label))
                show_progress("Listing CelebA-Spoof", len(copy.samples), len(labels))
        expected = [Count(split, ANY, number) for split, number in IMAGE_COUNTS.items()]
        return copy.dataset(expected, listed=labels)


def _is_root(folder: Path) -> bool:
    return (folder / "metas/intra_test").is_dir() and (folder / "Data").is_dir()


def _path_from_root(parts: Sequence[str]) -> str:
    """Return `Data/SPLIT/SUBJECT/CLASS/NAME` from the parts of any path that ends in those four."""
    return "/".join(["Data", *parts[-4:]])


def _without_extension(path: str) -> str:
    return path.rpartition(".")[0]


def _sample(sample_id: str, file: Path, split: Split, image_class: _ImageClass) -> Sample:
    subject_folder = file.parts[-3]
    box = _read_box(file)
    return Sample(
        id=sample_id,
        path=file,
        species=image_class.species,
        subjects=(f"celeba-spoof-{subject_folder}",),
        split=split,
        attributes=image_class.attributes,
        face=box or "detect",
        face_frame=BOX_FRAME if box else None,
    )


def _read_labels(root: Path, split: Split) -> dict[str, _ImageClass]:
    """Return the class of each image in a split, by its path as the label file writes it.

    The JSON file is preferred to the text file. If there is neither, the result is empty.
    """
    json_file = root / "metas" / "intra_test" / f"{split}_label.json"
    file = json_file if json_file.exists() else json_file.with_suffix(".txt")
    if not file.exists():
        return {}
    try:
        return _read_json_labels(file) if file == json_file else _read_text_labels(file)
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise UserError(
            f"{file} is not CelebA-Spoof's list ({error!r}). Fetch it again."
        ) from error


def _read_json_labels(file: Path) -> dict[str, _ImageClass]:
    labels = {}
    for path, annotations in json.loads(file.read_bytes()).items():
        attack_type = annotations[ATTACK_TYPE_INDEX] if annotations[IS_ATTACK_INDEX] else None
        if attack_type is None:
            labels[path] = BONA_FIDE
        else:
            labels[path] = ATTACKS.get(attack_type, UNSPECIFIED_ATTACK)
    return labels


def _read_text_labels(file: Path) -> dict[str, _ImageClass]:
    """Read lines of a path and a 0 or 1. They do not give the type of an attack."""
    class_by_label = {"0": BONA_FIDE, "1": UNSPECIFIED_ATTACK}
    labels = {}
    for line in file.read_text(encoding="utf-8-sig").splitlines():
        if line.strip():
            path, label = line.split()
            labels[path] = class_by_label[label]
    return labels


def _read_box(image: Path) -> Box | None:
    """Return the face box from the `_BB.txt` file beside an image.

    Returns None if there is no usable box. padbench then looks for the face itself.
    """
    try:
        numbers = image.with_name(f"{image.stem}_BB.txt").read_bytes().split()
        box = Box(*map(float, numbers[:4]))
    except (OSError, ValueError, TypeError):
        return None
    is_usable = math.isfinite(sum(box)) and min(box.width, box.height) > 0
    return box if is_usable else None
