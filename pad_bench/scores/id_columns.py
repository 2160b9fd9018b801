"""Finds the columns by which a score file and its key name their samples."""

from collections.abc import Collection
from dataclasses import replace

from pad_bench.scores.guessing import guess_id_column
from pad_bench.tabular.columns import Table

ID_COLUMNS = ("id", "path", "video")
"""The columns on which two files can be joined."""
PATH_NAMES = (
    *("path", "file", "filename", "file_name", "filepath", "file_path"),
    *("image", "image_path", "image_name", "img", "img_path", "video_path"),
)
"""The names of a column of files, in order of preference."""


def with_id_columns(table: Table, other_uses: Collection[str]) -> Table:
    """Return the table with a `path` or an `id` column, if it has one under any name.

    A column that names the samples must not be overlooked. The files would then be joined by
    position, although their orders may differ. The columns in `other_uses` are not considered.
    """
    columns = dict(table.columns)
    path_name = next((name for name in PATH_NAMES if name in columns), None)
    if path_name:
        columns["path"] = columns[path_name]
    if columns.keys().isdisjoint(ID_COLUMNS):
        taken = [columns[name] for name in other_uses if name in columns]
        position = guess_id_column(table, taken)
        if position is not None:
            columns["id"] = position
    return replace(table, columns=columns)
