"""Reads a user's manifest: a CSV file with one row per sample. docs/data.md gives the columns."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pad_bench.api import Box, Dataset, Sample, Split, UserError
from pad_bench.privacy import below_common_folder, is_absolute, without_private_folders
from pad_bench.tabular import vocabulary
from pad_bench.tabular.csv_reader import CsvFile, CsvText, Header, find_header, read_rows
from pad_bench.tabular.vocabulary import FLAGS, IS_ATTACK, BadCell, choose

MANIFEST = "manifest.csv"
IN_MEMORY_NAME = "dataframe"
"""The name of a dataset whose manifest is a DataFrame, and so has no file to be named after."""
MAX_ROWS = 2_000_000
BOX_COLUMNS = ("face_x", "face_y", "face_width", "face_height")
SYNONYMS = vocabulary.synonyms(
    path="file filename file_name filepath file_path image_path video_path",
    split="partition subset set",
)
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


def read_manifest(source: CsvFile) -> Dataset:
    """Read a manifest file, the `manifest.csv` in a folder, or a manifest in memory.

    Relative paths start at the file's folder, or for one in memory, at the working directory.
    """
    if isinstance(source, CsvText):
        file: CsvFile = source
        folder, name = Path.cwd(), IN_MEMORY_NAME
    else:
        file = source / MANIFEST if source.is_dir() else source
        folder = file.absolute().parent
        name = folder.resolve().name if file.name == MANIFEST else file.stem
    samples: list[Sample] = []
    lines: dict[str, int] = {}
    simulated = False
    header = find_header(file, ("path", "label"), SYNONYMS)
    doubtful = _doubtful_subject_column(header)
    for line, cells in read_rows(file, header):
        row = {name: cell for name, cell in zip(header.names, cells, strict=True) if name}
        if doubtful:  # it stays an attribute too, which tells the split not to rely on it alone
            row[doubtful] = row["subject"]
        try:
            simulated |= choose("simulated", row.pop("simulated", ""), FLAGS)
            sample = _sample(row, folder)
            if lines.setdefault(sample.id, line) != line:
                raise BadCell(f"{sample.id} is also on line {lines[sample.id]}. Remove one row.")
            if samples and (sample.split is None) != (samples[0].split is None):
                raise BadCell(
                    f"of this row and line {lines[samples[0].id]}, only one has a split. "
                    "Give one on every row, or on none."
                )
            if len(samples) == MAX_ROWS:
                raise BadCell(f"a manifest may have {MAX_ROWS:,} rows. Divide it.")
        except BadCell as error:
            raise UserError(f"{file}, line {line}: {error}") from None
        samples.append(sample)
    if not samples:
        raise UserError(f"{file} has no rows. Add one for each still, video or folder of frames.")
    notes = []
    if doubtful:
        notes.append(f"Taking the column {doubtful!r} for who is shown. If it is not, rename it.")
    return Dataset(
        name, _without_absolute_paths(samples, file, folder, lines), simulated, notes=notes
    )


def _doubtful_subject_column(header: Header) -> str | None:
    given = dict(zip(header.names, header.given, strict=True)).get("subject")
    is_doubtful = given in vocabulary.DOUBTFUL_SUBJECT_COLUMNS and given not in SYNONYMS
    return given if is_doubtful else None


def _without_absolute_paths(
    samples: list[Sample], file: CsvFile, folder: Path, lines: Mapping[str, int]
) -> list[Sample]:
    """Ids and attributes go into results and decide the split, so they must name no folder.

    A column's absolute paths are taken from the deepest folder that they share. Beside relative
    ids, those within the manifest's folder are taken from there, as the others are.
    """
    columns: dict[str, set[str]] = defaultdict(set)
    for sample in samples:
        for column, value in [("path", sample.id), *sample.attributes.items()]:
            if is_absolute(value):
                columns[column].add(value)
    if not columns:
        return samples
    ids, folder = {}, Path(os.path.normpath(folder))
    if len(columns["path"]) < len(samples):
        inside = (name for name in columns["path"] if Path(name).is_relative_to(folder))
        ids = {name: Path(name).relative_to(folder).as_posix() for name in inside}
    ids |= below_common_folder(columns.pop("path") - ids.keys())
    short = {column: below_common_folder(values) for column, values in columns.items()}

    shortened = []
    first_line: dict[str, int] = {}
    for sample in samples:
        name, line = ids.get(sample.id, sample.id), lines[sample.id]
        if first_line.setdefault(name, line) != line:
            raise UserError(
                f"{file}, line {line}: {name} is also on line {first_line[name]}, if their folders "
                "are left off. Remove one row, or rename one file."
            )
        attributes = {k: short.get(k, {}).get(v, v) for k, v in sample.attributes.items()}
        shortened.append(replace(sample, id=name, attributes=attributes))
    return shortened


def _sample(row: dict[str, str], folder: Path) -> Sample:
    """Take the known columns out of `row`. What remains are the attributes."""
    name = row.pop("path").replace("\\", "/")
    if not name:
        raise BadCell("the path is empty. Fill it in or remove the row.")
    path = folder / name
    if not path.exists():
        raise BadCell(f"{path} does not exist. Paths are relative to the manifest's folder.")

    label = row.pop("label")
    attack = vocabulary.name(row.pop("attack", ""))
    species = vocabulary.species(label, attack, IS_ATTACK, "Write bonafide or attack.")
    if attack and not species and IS_ATTACK.get(vocabulary.word(attack), True):
        raise vocabulary.contradiction(label, attack)
    category = vocabulary.name(row.pop("category", "")) or (
        "morph" if vocabulary.is_morph(label) else ""
    )
    subjects = dict.fromkeys(
        vocabulary.name(row.pop(column, "")) for column in ("subject", "subject2")
    )
    split = row.pop("split", "")
    face = _face(row)
    row["category"] = category if species else ""
    return Sample(
        id=Path(os.path.normpath(name)).as_posix(),
        path=path,
        species=species,
        subjects=tuple(filter(None, subjects)),
        split=choose("split", split, SPLITS) if split else None,
        attributes={column: _attribute(value) for column, value in row.items() if value},
        face=face,
    )


def _attribute(cell: str) -> str:
    """A cell that is a whole path is shortened later, together with the rest of its column."""
    if ("/" in cell or "\\" in cell) and not is_absolute(cell):
        return without_private_folders(cell)
    return cell


def _face(row: dict[str, str]) -> Box | Literal["detect", "whole"]:
    cropped = choose("cropped", row.pop("cropped", ""), FLAGS)
    cells = [row.pop(column, "") for column in BOX_COLUMNS]
    if not any(map(vocabulary.name, cells)):
        return "whole" if cropped else "detect"
    if cropped:
        raise BadCell("it has a face box and is marked as cropped. Keep one of the two.")
    try:
        box = Box(*map(_pixels, cells))
    except ValueError:
        raise BadCell(
            f"the face box {cells} is not four numbers. Fill in all of {', '.join(BOX_COLUMNS)}."
        ) from None
    if not all(map(math.isfinite, box)) or min(box.width, box.height) <= 1:
        raise BadCell(f"the face box {cells} has no usable size. Give it in pixels.")
    return box


def _pixels(cell: str) -> float:
    if re.fullmatch(r"[1-9],\d{3}", cell):
        raise BadCell(f"the comma in {cell!r} may mark thousands or decimals. Write it without.")
    return float(cell.replace(",", "."))
