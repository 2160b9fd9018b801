"""Keeps users' text from running as a formula when a spreadsheet opens padbench's CSV files."""

_ESCAPED_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
"""The characters that can start a formula, and the apostrophe, so that escaping can be undone."""


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet could run as a formula."""
    return f"'{text}" if text.startswith(_ESCAPED_STARTS) else text


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `escape_formula` added to a cell, if it added one."""
    is_escaped = cell.startswith("'") and cell.startswith(_ESCAPED_STARTS, 1)
    return cell[1:] if is_escaped else cell
