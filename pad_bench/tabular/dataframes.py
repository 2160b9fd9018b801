"""Turns a DataFrame into CSV text, so that it is read and checked exactly as a file would be."""

import pandas as pd

from pad_bench.api import UserError
from pad_bench.tabular.csv_reader import CsvText

DEFAULT_STEM = "dataframe"
MAX_EXACT_INTEGER = 2**53
"""From this size on, every float is a whole number, so being one says nothing about the data."""


def as_csv_text(frame: pd.DataFrame, name: str) -> CsvText:
    """Return a DataFrame as CSV text with the header on line 1. Messages call the text `name`.

    A named index, such as `id`, becomes a column. An unnamed index of text becomes a last column
    without a name, on which scores and their key can still be joined.
    """
    if isinstance(frame.columns, pd.MultiIndex):
        raise UserError(f"The {name} has several levels of column names. Give it one level.")
    named_levels = [level for level in frame.index.names if level and level not in frame.columns]
    if len(set(named_levels)) < len(named_levels):
        raise UserError(f"The index of the {name} has two levels with the same name. Rename one.")
    table = frame.reset_index(named_levels) if named_levels else frame.copy(deep=False)
    if not named_levels and frame.index.name is None and frame.index.inferred_type == "string":
        table.insert(table.shape[1], "", frame.index, allow_duplicates=True)
    for position in range(table.shape[1]):
        column = table.iloc[:, position]
        if pd.api.types.is_float_dtype(column):
            table.isetitem(position, _exact_numbers(column))
    stem = str(frame.attrs.get("name") or DEFAULT_STEM)
    # In a single column, an empty cell would be an empty row, which readers skip.
    missing = "nan" if table.shape[1] == 1 else ""
    # A cell is quoted only if it holds a character of the line ending, so use both characters.
    return CsvText(table.to_csv(index=False, na_rep=missing, lineterminator="\r\n"), name, stem)


def _exact_numbers(column: "pd.Series[float]") -> "pd.api.extensions.ExtensionArray":
    """Convert a column of floats to a dtype whose text is read back as the same numbers.

    pandas stores whole numbers as floats if one is missing, but the subject 7 must not become
    `7.0`, so such a column becomes integers. Any other column becomes float64, because the shortest
    text of a float32 would be read back as a slightly different float64.
    """
    present = column.dropna()
    is_whole = ((present % 1 == 0) & (present.abs() < MAX_EXACT_INTEGER)).all()
    return column.astype("Int64" if is_whole else "float64").array
