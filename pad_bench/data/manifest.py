"""Reads a user's manifest: a CSV file with one row per sample. docs/data.md gives the columns."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeVar

from pad_bench.api import Box, Dataset, Sample, Split, UserError
from pad_bench.data.table import read_rows

MANIFEST = "manifest.csv"
MAX_ROWS = 2_000_000
BOX_COLUMNS = ("face_x", "face_y", "face_width", "face_height")
SYNONYMS = {
    synonym: column
    for column, synonyms in {
        "path": "file filename file_name filepath file_path image_path video_path",
        "label": "class",
        "attack": "attack_type attack_species species",
        "category": "attack_category",
        "subject": "subject1 subject_1 subject_id subjectid identity person person_id client_id",
        "subject2": "subject_2",
        "split": "partition subset set",
    }.items()
    for synonym in synonyms.split()
}
IS_ATTACK = {
    **dict.fromkeys(["bonafide", "live", "real", "genuine"], False),
    **dict.fromkeys(["attack", "spoof", "fake", "morph", "morphed"], True),
}
SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "dev": "dev",
    "devel": "dev",
    "development": "dev",
    "val": "dev",
    "valid": "dev",
    "validation": "dev",
    "test": "test",
    "testing": "test",
    "eval": "test",
    "evaluation": "test",
}
FLAGS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False, "": False}
PLACEHOLDERS = {"", "-", "?", "n/a", "#n/a", "na", "nan", "none", "null", "unknown"}

Meaning = TypeVar("Meaning")


class _BadCell(Exception):
    """A fault in a row, which the caller places by file and line."""


def read_manifest(path: Path) -> Dataset:
    """Read a manifest file, or the `manifest.csv` in a folder."""
    file = path / MANIFEST if path.is_dir() else path
    folder = file.absolute().parent
    samples: list[Sample] = []
    lines: dict[str, int] = {}
    simulated = False
    for line, row in read_rows(file, ("path", "label"), SYNONYMS):
        try:
            simulated |= _choose("simulated", row.pop("simulated", ""), FLAGS)
            sample = _sample(row, folder)
            if lines.setdefault(sample.id, line) != line:
                raise _BadCell(f"{sample.id} is also on line {lines[sample.id]}. Remove one row.")
            if samples and (sample.split is None) != (samples[0].split is None):
                raise _BadCell(
                    f"of this row and line {lines[samples[0].id]}, only one has a split. "
                    "Give one on every row, or on none."
                )
            if len(samples) == MAX_ROWS:
                raise _BadCell(f"a manifest may have {MAX_ROWS:,} rows. Divide it.")
        except _BadCell as error:
            raise UserError(f"{file}, line {line}: {error}") from None
        samples.append(sample)
    if not samples:
        raise UserError(f"{file} has no rows. Add one for each still, video or folder of frames.")
    return Dataset(
        folder.resolve().name if file.name == MANIFEST else file.stem, samples, simulated
    )


def _sample(row: dict[str, str], folder: Path) -> Sample:
    """Take the known columns out of `row`. What remains are the attributes."""
    name = row.pop("path").replace("\\", "/")
    if not name:
        raise _BadCell("the path is empty. Fill it in or remove the row.")
    path = folder / name
    if not path.exists():
        raise _BadCell(f"{path} does not exist. Paths are relative to the manifest's folder.")

    label = row.pop("label")
    if re.fullmatch(r"[+-]?[\d.,]+|true|false", label.lower()):
        raise _BadCell(
            f"the label {label!r} means bona fide in some labs and attack in others. "
            "Write bonafide or attack."
        )
    is_attack = _choose("label", label, IS_ATTACK)
    species, category = _name(row.pop("attack", "")), _name(row.pop("category", ""))
    if not is_attack and species and IS_ATTACK.get(_word(species), True):
        raise _BadCell(f"it is labelled {label!r} but has the attack {species!r}. Correct one.")

    subjects = dict.fromkeys(_name(row.pop(column, "")) for column in ("subject", "subject2"))
    split = row.pop("split", "")
    face = _face(row)
    row["category"] = category if is_attack else ""
    return Sample(
        id=Path(os.path.normpath(name)).as_posix(),
        path=path,
        species=(species or "unspecified") if is_attack else None,
        subjects=tuple(filter(None, subjects)),
        split=_choose("split", split, SPLITS) if split else None,
        attributes={column: value for column, value in row.items() if value},
        face=face,
    )


def _face(row: dict[str, str]) -> Box | Literal["detect", "whole"]:
    cropped = _choose("cropped", row.pop("cropped", ""), FLAGS)
    cells = [row.pop(column, "") for column in BOX_COLUMNS]
    if not any(map(_name, cells)):
        return "whole" if cropped else "detect"
    if cropped:
        raise _BadCell("it has a face box and is marked as cropped. Keep one of the two.")
    try:
        box = Box(*map(_pixels, cells))
    except ValueError:
        raise _BadCell(
            f"the face box {cells} is not four numbers. Fill in all of {', '.join(BOX_COLUMNS)}."
        ) from None
    if not all(map(math.isfinite, box)) or min(box.width, box.height) <= 1:
        raise _BadCell(f"the face box {cells} has no usable size. Give it in pixels.")
    return box


def _pixels(cell: str) -> float:
    if re.fullmatch(r"[1-9],\d{3}", cell):
        raise _BadCell(f"the comma in {cell!r} may mark thousands or decimals. Write it without.")
    return float(cell.replace(",", "."))


def _name(cell: str) -> str:
    """A species, category or subject. Letter case and spacing do not make two of one."""
    name = " ".join(cell.lower().split())
    return "" if name in PLACEHOLDERS else name


def _word(cell: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+", "", cell.lower())


def _choose(column: str, cell: str, meanings: Mapping[str, Meaning]) -> Meaning:
    if _word(cell) not in meanings:
        valid = ", ".join(filter(None, meanings))
        raise _BadCell(f"{cell!r} is not valid as {column!r}. Write one of: {valid}.")
    return meanings[_word(cell)]
