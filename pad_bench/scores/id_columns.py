"""Finds the columns by which a score file and its key name their samples."""

from collections.abc import Collection
from dataclasses import replace

from pad_bench.datasets.attributes import VIDEO_COLUMNS
from pad_bench.scores.guessing import are_numbers, guess_id_column, top_cells
from pad_bench.tabular.columns import Table

ID_COLUMNS = ("id", "path", "video")
"""The columns on which two files can be joined."""
PATH_NAMES = (
    *("path", "file", "filename", "file_name", "filepath", "file_path"),
    *("image", "image_path", "image_name", "img", "img_path", "video_path"),
)
"""The names of a column of files, in order of preference."""


def with_id_columns(table: Table, other_uses: Collection[str], chosen: Collection[str]) -> Table:
    """Return the table with a `path`, `video` or `id` column, if it has one under any name.

    A column that names the samples must not be overlooked. The files would then be joined by
    position or by row number, although their orders may differ. The columns in `other_uses` are not
    considered, and none is looked for if `id` is among the roles that the user has `chosen`.
    """
    if "id" in chosen:
        return table
    columns = dict(table.columns)
    if path_name := _first_present(PATH_NAMES, columns):
        columns["path"] = columns[path_name]
    if columns.keys().isdisjoint(ID_COLUMNS) and (name := _first_present(VIDEO_COLUMNS, columns)):
        columns["video"] = columns[name]

    taken = [columns[name] for name in other_uses if name in columns]
    found = [role for role in ID_COLUMNS if role in columns]
    if not found:
        position = guess_id_column(table, taken)
        if position is not None:
            columns["id"] = position
    elif found == ["id"]:
        position = guess_id_column(table, taken, text_only=True)
        if position is not None and are_numbers(top_cells(table)[columns["id"]]):
            columns["path"] = position
    return replace(table, columns=columns)


def _first_present(names: Collection[str], columns: Collection[str]) -> str | None:
    return next((name for name in names if name in columns), None)
