"""Reads the rows of score files that have no header: numbered columns, bob's and pyeer's lists."""

from collections.abc import Iterator
from itertools import islice
from statistics import mode

from pad_bench.api import UserError
from pad_bench.console import note
from pad_bench.scores.numbers import is_score
from pad_bench.tabular.csv_reader import MAX_HEADER_LINE, CsvFile, Rows, text_lines

BOB_ROW_COLUMNS = {"label": 0, "score": 1, "id": 2, "attack": 3, "subject": 4}
"""The position of each role in the rows that `read_bob_four_columns` yields."""
PYEER_ROW_COLUMNS = {"label": 0, "score": 1}
"""The position of each role in the rows that `read_pyeer_list` yields."""
WHITESPACE = None
"""The separator with which `str.split` splits at every run of spaces or tabs."""


def is_bob_four_columns(file: CsvFile) -> bool:
    """Return whether any line is a bona fide row of bob's format: four words, two equal ids."""
    for _, text in _content_lines(file):
        words = text.split()
        if len(words) == 4 and words[0] == words[1] and is_score(words[3]):
            return True
    return False


def read_bob_four_columns(file: CsvFile) -> Rows:
    """Yield the lines `claimed_id real_id label score` as rows with `BOB_ROW_COLUMNS`.

    A line with equal ids is bona fide. On any other line, `real_id` is the species. What bob calls
    the label is the name of the sample.
    """
    for line, cells in read_headerless_rows(file, min_columns=4, score_position=3):
        if len(cells) != 4:
            raise UserError(
                f"{file}, line {line}: {len(cells)} columns, where bob's format has 4. Name the "
                "columns by number, as in --column label=1 --column score=2."
            )
        claimed_id, real_id, sample_name, score = cells
        if claimed_id == real_id:
            yield line, ["bonafide", score, sample_name, "", claimed_id]
        else:
            yield line, ["attack", score, sample_name, real_id, claimed_id]


def read_pyeer_list(file: CsvFile, label: str) -> Rows:
    """Yield the scores of one class as rows with `PYEER_ROW_COLUMNS`.

    As in pyeer, the score is the last word of a line.
    """
    for line, cells in read_headerless_rows(file, min_columns=1, score_position=-1):
        yield line, [label, cells[-1]]


def read_headerless_rows(file: CsvFile, min_columns: int, score_position: int) -> Rows:
    """Yield the rows of a file without a header, and refuse a row of another width than the rest.

    Lines near the top that come before the first score are skipped as a title. `score_position` is
    the index of the score among a row's cells.
    """
    top_lines = [text for _, text in islice(_content_lines(file), MAX_HEADER_LINE)]
    if not top_lines:
        return
    separator, width = _detect_separator_and_width(file, top_lines, min_columns)

    has_seen_score = False
    for line, text in _content_lines(file):
        cells = [cell.strip() for cell in text.split(separator)]
        if not has_seen_score:
            has_seen_score = is_score(cells[min(score_position, len(cells) - 1)])
        if not has_seen_score and line <= MAX_HEADER_LINE:
            note(f"Took line {line} of {file} for a title.")
        elif len(cells) != width:
            raise UserError(
                f"{file}, line {line}: {len(cells)} columns, where others have {width}."
            )
        else:
            yield line, cells


def _detect_separator_and_width(
    file: CsvFile, top_lines: list[str], min_columns: int
) -> tuple[str | None, int]:
    """Return the first separator that gives enough columns, and the commonest number of columns."""
    separators = [";", "\t", ",", WHITESPACE] if min_columns > 1 else [WHITESPACE]
    for separator in separators:
        # In a tie, `mode` takes the first value. Reversed, that is a row's width and not a title's.
        width = mode(len(text.split(separator)) for text in reversed(top_lines))
        if width >= min_columns:
            return separator, width
    raise UserError(f"{file} has fewer than {min_columns} columns. Check the --column numbers.")


def _content_lines(file: CsvFile) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line that is neither empty nor a `#` comment."""
    with text_lines(file) as lines:
        for number, line in enumerate(lines, start=1):
            if line.strip().strip(",;") and not line.startswith("#"):
                yield number, line.rstrip("\r\n")
