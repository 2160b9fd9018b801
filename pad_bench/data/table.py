"""Reads CSV files as people and spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from pathlib import Path

from pad_bench.api import UserError

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50


def read_rows(
    file: Path, required: Collection[str], synonyms: Mapping[str, str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and stripped cells, by lower-case column name.

    The header is the first line that names the required columns, and it decides the separator.
    """
    try:
        with file.open(encoding="utf-8-sig", newline="") as lines:
            line, separator, header = _find_header(file, lines, required, synonyms)
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            above = line
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                first, line = line + 1, above + reader.line_num
                if line > first and sum(cell.count(separator) for cell in cells) >= len(header) - 1:
                    raise UserError(f"{file}, line {first}: a quote is never closed. Remove it.")
                if not any(cells) or (cells[0].startswith("#") and not any(cells[1:])):
                    continue
                if any(cells[len(header) :]):
                    raise UserError(
                        f"{file}, line {first}: {len(cells)} cells under {len(header)} columns. "
                        f"Put quotes around a value that contains {separator!r}."
                    )
                cells += [""] * (len(header) - len(cells))
                yield first, {name: cell for name, cell in zip(header, cells, strict=False) if name}
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except csv.Error as error:
        raise UserError(f"{file}, after line {line}: {error}. Is a quote left open?") from error


def _find_header(
    file: Path, lines: Iterator[str], required: Collection[str], synonyms: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    missing = list(required)
    for number, line in enumerate(islice(lines, HEADER_WITHIN_LINES), start=1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line[:100_000]], delimiter=separator), [])
            given = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in cells]
            renamed = {old: new for old, new in synonyms.items() if new not in given}
            header = [renamed.get(name, name) for name in given]
            missing = min(missing, [name for name in required if name not in header], key=len)
            if missing:
                continue
            for name in filter(None, header):
                if header.count(name) > 1:
                    raise UserError(
                        f"{file}, line {number}: two columns mean {name!r}. Rename or remove one."
                    )
            return number, separator, header
    raise UserError(
        f"{file} has no {' or '.join(map(repr, missing))} column. It needs a header line such as "
        f"'{','.join(required)}', with commas, semicolons or tabs between the columns."
    )
