"""Keeps users' text from running as a formula when a spreadsheet opens our CSV files."""

_SPECIAL = ("=", "+", "-", "@", "\t", "\r", "'")


def protect(text: str) -> str:
    return f"'{text}" if text.startswith(_SPECIAL) else text


def restore(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.startswith(_SPECIAL, 1) else cell
