"""Reads a user's manifest: a CSV file with one row per sample. docs/data.md gives the columns."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from pad_bench.api import Dataset, Sample, Split, UserError
from pad_bench.datasets.declarations import Declarations
from pad_bench.datasets.frame_folders import check_folder_rows
from pad_bench.datasets.label_species import final_species
from pad_bench.datasets.manifest_cells import BOX_COLUMNS, find_file, id_of_path, pop_face
from pad_bench.datasets.manifest_columns import doubtful_subject_column, open_manifest
from pad_bench.datasets.manifest_pairs import LIVE_PHOTO, LiveCells, ManifestPairs, pop_live_cells
from pad_bench.datasets.paths import PathFinder, composed
from pad_bench.privacy import below_common_folder, is_absolute, without_private_folders
from pad_bench.tabular import vocabulary
from pad_bench.tabular.csv_reader import CsvFile, CsvText
from pad_bench.tabular.labels import LabelMeanings
from pad_bench.tabular.vocabulary import FLAGS, IS_ATTACK, BadCell, parse_choice

MANIFEST_FILE_NAME = "manifest.csv"
"""The file name under which a folder holds its manifest."""
MAX_ROWS = 2_000_000
LABEL_REMEDY = (
    "Say what it means, as in --label 1=bonafide or --label 1=attack. For `padbench enter`, first "
    "register the manifest that way with `padbench data add`."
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
"""The split that each accepted word in the `split` column stands for."""


def read_manifest(
    source: CsvFile,
    *,
    labels: Mapping[Any, str] | None = None,
    columns: Mapping[str, Any] | None = None,
) -> Dataset:
    """Read a manifest, and return a `Dataset` with one sample for each file that it lists.

    `source` is the path of a CSV file, or of a folder that holds a `manifest.csv`. docs/data.md
    describes the columns. Relative paths in the file start at the file's folder. The dataset is
    named after the file, or after its folder if the file is called `manifest.csv`.

    `labels` gives the meaning of the file's own labels, as in `{1: "attack"}`. `columns` gives the
    column of a role by name or by number from 1, as in `{"path": 1, "label": 2}`.

    padbench itself may also pass CSV text in memory, whose paths start at the working directory.

    Raises `UserError`, with the line number, for the first row that is invalid or whose path does
    not exist. The samples' files are not opened.
    """
    if isinstance(source, CsvText):
        file: CsvFile = source
        folder = Path.cwd()
        name = source.stem
    else:
        file = source / MANIFEST_FILE_NAME if source.is_dir() else source
        folder = file.absolute().parent
        name = folder.resolve().name if file.name == MANIFEST_FILE_NAME else file.stem
    declared = Declarations.of(labels, columns)
    table = open_manifest(file, declared)
    doubtful_column = doubtful_subject_column(table, declared)
    meanings, finder = LabelMeanings(declared.labels), PathFinder()
    parse_class = cache(partial(_parse_class, meanings))  # few rows differ in these cells

    has_pairs = LIVE_PHOTO in table.columns
    samples: list[Sample] = []
    lines: list[int] = []
    live_cells: list[LiveCells] = []
    line_by_id: dict[str, int] = {}
    simulated = False
    for line, cells in table.rows():
        row = {column: cells[position] for column, position in table.columns.items()}
        if doubtful_column:
            # Keeping the column as an attribute tells the split not to rely on subjects alone.
            row[doubtful_column] = row["subject"]
        try:
            simulated |= parse_choice("simulated", row.pop("simulated", ""), FLAGS)
            if has_pairs:
                live_cells.append(pop_live_cells(row, line, folder, finder))
            sample = _parse_sample(row, folder, finder, parse_class)
            if sample.id in line_by_id and not has_pairs:
                first_line = line_by_id[sample.id]
                raise BadCell(f"{sample.id} is also on line {first_line}. {_repeat_remedy(row)}")
            _check_against_earlier_rows(sample, samples, line_by_id)
        except BadCell as error:
            raise UserError(f"{file}, line {line}: {error}") from None
        samples.append(sample)
        lines.append(line)
        line_by_id.setdefault(sample.id, line)

    if not samples:
        raise UserError(f"{file} has no rows. Add one for each still, video or folder of frames.")
    final = final_species(meanings, (sample.species for sample in samples))
    for index, sample in enumerate(samples):
        if sample.species and final[sample.species] != sample.species:
            samples[index] = replace(sample, species=final[sample.species])
    notes = check_folder_rows(samples, lambda sample: f"{file}, line {line_by_id[sample.id]}")
    if doubtful_column:
        notes.append(
            f"Taking the column {doubtful_column!r} for who is shown. If it is not, rename it."
        )
    samples = _without_absolute_paths(samples, lines, file, folder)
    pairs = ManifestPairs(file, samples, live_cells) if has_pairs else None
    if pairs:
        samples = list(pairs.documents.values())
    return Dataset(composed(name), samples, simulated, notes=notes, pairs=pairs)


def _repeat_remedy(attribute_columns: Iterable[str]) -> str:
    """Say what to do about a repeated path, which is no mistake if the rows are pairs."""
    for column in attribute_columns:
        if "probe" in column or "live" in column:
            return (
                f"If the rows are pairs, add --column {LIVE_PHOTO}={column}. Else remove one row."
            )
    return "Remove one row."


def _check_against_earlier_rows(
    sample: Sample, earlier: list[Sample], line_by_id: Mapping[str, int]
) -> None:
    """Refuse a split on only some rows, and too many rows."""
    if earlier and (sample.split is None) != (earlier[0].split is None):
        raise BadCell(
            f"of this row and line {line_by_id[earlier[0].id]}, only one has a split. "
            "Give one on every row, or on none."
        )
    if len(earlier) == MAX_ROWS:
        raise BadCell(f"a manifest may have {MAX_ROWS:,} rows. Divide it.")


def _without_absolute_paths(
    samples: list[Sample], lines: list[int], file: CsvFile, folder: Path
) -> list[Sample]:
    """Return the samples with each absolute path in their ids and attributes made relative.

    Ids and attributes go into results and decide the split, so they must not depend on where the
    user keeps the data. The absolute paths of a column lose the leading folders that they share.
    """
    absolute_by_column: dict[str, set[str]] = defaultdict(set)
    for sample in samples:
        for column, value in [("path", sample.id), *sample.attributes.items()]:
            if is_absolute(value):
                absolute_by_column[column].add(value)
    if not absolute_by_column:
        return samples
    absolute_ids = absolute_by_column.pop("path", set())
    relative_ids = _relative_ids(absolute_ids, len({sample.id for sample in samples}), folder)
    relative_by_column = {
        column: below_common_folder(paths) for column, paths in absolute_by_column.items()
    }

    shortened = []
    first_by_new_id: dict[str, tuple[str, int]] = {}
    for sample, line in zip(samples, lines, strict=True):
        new_id = relative_ids.get(sample.id, sample.id)
        first_id, first_line = first_by_new_id.setdefault(new_id, (sample.id, line))
        if first_id != sample.id:
            raise UserError(
                f"{file}, line {line}: {new_id} is also on line {first_line}, if their folders "
                "are left off. Remove one row, or rename one file."
            )
        attributes = {
            column: relative_by_column.get(column, {}).get(value, value)
            for column, value in sample.attributes.items()
        }
        shortened.append(replace(sample, id=new_id, attributes=attributes))
    return shortened


def _relative_ids(absolute_ids: set[str], sample_count: int, folder: Path) -> dict[str, str]:
    """Return a relative id for each absolute one.

    If the manifest has relative ids too, those start at its `folder`. To match them, so do the new
    ids of the files inside that folder. All other ids lose the leading folders that they share.
    """
    folder = Path(composed(os.path.normpath(folder)))
    inside_folder = {}
    if len(absolute_ids) < sample_count:
        for sample_id in absolute_ids:
            if Path(sample_id).is_relative_to(folder):
                inside_folder[sample_id] = Path(sample_id).relative_to(folder).as_posix()
    return inside_folder | below_common_folder(absolute_ids - inside_folder.keys())


def _parse_sample(
    row: dict[str, str],
    folder: Path,
    finder: PathFinder,
    parse_class: Callable[[str, str, str], tuple[str | None, str]],
) -> Sample:
    """Return a row's sample. This pops the known columns, and the rest become the attributes."""
    path_cell = row.pop("path")
    if not path_cell:
        raise BadCell("the path is empty. Fill it in or remove the row.")
    path = find_file(path_cell, folder, finder)

    species, category = parse_class(
        row.pop("label"), row.pop("attack", ""), row.pop("category", "")
    )
    subjects = []
    for column in ("subject", "subject2"):
        subject = vocabulary.normalised_name(row.pop(column, ""))
        if subject and subject not in subjects:
            subjects.append(subject)
    split = row.pop("split", "")
    cropped = parse_choice("cropped", row.pop("cropped", ""), FLAGS)
    face = pop_face(row, BOX_COLUMNS, cropped=cropped)
    if species:
        row["category"] = category
    return Sample(
        id=id_of_path(path_cell),
        path=path,
        species=species,
        subjects=tuple(subjects),
        split=parse_choice("split", split, SPLITS) if split else None,
        attributes={column: _attribute_value(cell) for column, cell in row.items() if cell},
        face=face,
    )


def _parse_class(
    meanings: LabelMeanings, label: str, attack_cell: str, category_cell: str
) -> tuple[str | None, str]:
    """Return a row's species and its category."""
    if not label:
        raise BadCell("the label is empty. Write bonafide or attack, or remove the row.")
    attack = vocabulary.normalised_name(attack_cell)
    species = meanings.species(label, attack, LABEL_REMEDY)
    # The attack cell of a bona fide row must be empty, repeat its label, or say bona fide.
    names_attack = attack not in ("", vocabulary.folded(label))
    if names_attack and not species and IS_ATTACK.get(vocabulary.as_keyword(attack), True):
        raise vocabulary.contradiction_error(label, attack)
    category = vocabulary.normalised_name(category_cell)
    if not category and meanings.is_morph(label):
        category = "morph"
    return species, category


def _attribute_value(cell: str) -> str:
    """Return the cell with `~` in place of any home folder that its text mentions.

    A cell that is itself an absolute path is left as it is. `_without_absolute_paths` shortens it
    later, together with the rest of its column.
    """
    if ("/" in cell or "\\" in cell) and not is_absolute(cell):
        return without_private_folders(cell)
    return cell
