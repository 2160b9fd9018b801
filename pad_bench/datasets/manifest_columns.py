"""Finds the columns of a manifest: by its header, by `--column`, or in a plain list by content."""

from collections.abc import Mapping
from pathlib import PurePath

from pad_bench.api import UserError
from pad_bench.datasets.declarations import Declarations
from pad_bench.datasets.media_files import ALL_VIDEO_SUFFIXES
from pad_bench.media.images import IMAGE_SUFFIXES
from pad_bench.tabular import headerless, vocabulary
from pad_bench.tabular.columns import ChosenColumns, Table, chosen_columns, open_table
from pad_bench.tabular.csv_reader import CsvFile, NoHeader, split_line
from pad_bench.tabular.labels import LabelMeanings, may_be_label, may_head_labels

REQUIRED = ("path", "label")
ROLES = (
    *REQUIRED,
    *("attack", "category", "subject", "subject2", "video", "split", "domain", "cropped"),
    *("face_x", "face_y", "face_width", "face_height"),
    *("live_photo", "live_subject", "role", "morph_source", "morph_source2"),
)
"""The meanings that the user can give to a column with `--column ROLE=NAME`."""
SYNONYMS = vocabulary.synonyms(
    path="file filename file_name filepath file_path image_path video_path",
    split="partition subset set",
)


def open_manifest(file: CsvFile, declared: Declarations) -> Table:
    """Find a manifest's columns, or raise `UserError` if the path or the label has none."""
    chosen = chosen_columns(declared.columns, ROLES)
    labels = LabelMeanings(declared.labels)

    def is_label(cell: str) -> bool:
        return may_be_label(cell) or labels.is_label(cell)

    def is_data_row(row: Mapping[str, str]) -> bool:
        if vocabulary.folded(row["path"]) in ("image", "img", "video"):  # the header image,live
            return False
        return is_label(row["label"]) or _looks_like_path(row["path"])

    def open_with(columns: ChosenColumns) -> Table:
        return open_table(file, REQUIRED, SYNONYMS, columns, is_data_row)

    try:
        return open_with(chosen)
    except NoHeader as error:
        # A plain list has two columns. With more, any of the others could be the label.
        rows = [] if chosen else headerless.top_rows(file)
        filled = [index for index, cells in enumerate(zip(*rows, strict=True)) if any(cells)]
        if len(filled) == 2:
            for path_column, label_column in (filled, reversed(filled)):
                matches = sum(
                    _looks_like_path(cells[path_column]) and is_label(cells[label_column])
                    for cells in rows
                )
                if matches >= len(rows) / 2:
                    table = open_with({"path": path_column + 1, "label": label_column + 1})
                    _refuse_other_heading(table, path_column, label_column)
                    return table
        raise NoHeader(
            f"{error} Name other columns with --column path=NAME --column label=NAME, or number "
            "both if there is no header, as in --column path=1 --column label=2."
        ) from None


def _refuse_other_heading(table: Table, path_column: int, label_column: int) -> None:
    """Refuse a column such as `glasses` or `prediction`, whose cells only look like labels."""
    name = table.header.original_names[label_column]
    if table.header.line and not table.has_header:
        # A header with more cells than the rows, as in `image wears glasses`, passes for a title.
        lines = headerless.content_lines(table.file)
        title = next(text for number, text in lines if number == table.header.line)
        cells = list(filter(None, split_line(title, table.header.separator)))
        if len(cells) > 1:
            name = " ".join(cells[1:] if path_column < label_column else cells[:-1])
    if not may_head_labels(name, beside_scores=False):
        raise UserError(
            f"{table.file} has no 'label' column. If {name!r} says which samples are attacks, "
            f"add --column path={path_column + 1} --column label={label_column + 1}."
        )


def doubtful_subject_column(table: Table, declared: Declarations) -> str | None:
    """Return the subject column's name if it may not refer to the person shown.

    A column called `user`, for example, may name the annotator.
    """
    if "subject" not in table.columns or "subject" in declared.columns:
        return None
    name_in_file = table.header.original_names[table.columns["subject"]]
    if name_in_file in vocabulary.DOUBTFUL_SUBJECT_COLUMNS and name_in_file not in SYNONYMS:
        return name_in_file
    return None


def _looks_like_path(cell: str) -> bool:
    suffix = PurePath(cell).suffix.lower()
    return "/" in cell or "\\" in cell or suffix in IMAGE_SUFFIXES or suffix in ALL_VIDEO_SUFFIXES
