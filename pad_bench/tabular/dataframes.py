"""Turns a DataFrame into CSV text, so that it is read and checked exactly as a file would be."""

import pandas as pd

from pad_bench.api import UserError
from pad_bench.tabular.csv_reader import CsvText

MAX_EXACT_INTEGER = 2**53
"""Above this, a float is a whole number whatever it stood for."""


def as_csv_text(frame: pd.DataFrame, name: str) -> CsvText:
    """Write the frame with its header on line 1. A named index, such as `id`, becomes a column."""
    if isinstance(frame.columns, pd.MultiIndex):
        raise UserError(f"The {name} has several levels of column names. Give it one level.")
    named_levels = [level for level in frame.index.names if level and level not in frame.columns]
    plain = frame.reset_index(named_levels) if named_levels else frame.copy(deep=False)
    for position in range(plain.shape[1]):
        column = plain.iloc[:, position]
        if pd.api.types.is_float_dtype(column):
            plain.isetitem(position, _exact_numbers(column))
    return CsvText(plain.to_csv(index=False, lineterminator="\n"), name)


def _exact_numbers(column: "pd.Series[float]") -> "pd.api.extensions.ExtensionArray":
    """Prepare a column of floats so that its text means the same numbers.

    pandas stores whole numbers as floats once one is missing, but the subject 7 must not become
    `7.0`. And the shortest text of a float32 would be read back as another float64.
    """
    present = column.dropna()
    is_whole = ((present % 1 == 0) & (present.abs() < MAX_EXACT_INTEGER)).all()
    return column.astype("Int64" if is_whole else "float64").array
