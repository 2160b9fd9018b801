"""Reads the rows of other tools' formats: bob's four columns, pyeer's lists and NIST's logs."""

from pad_bench.api import UserError
from pad_bench.console import note
from pad_bench.scores.numbers import FailureCodes, is_score
from pad_bench.tabular import headerless
from pad_bench.tabular.columns import Table
from pad_bench.tabular.csv_reader import CsvFile, Rows

BOB_ROW_COLUMNS = {"label": 0, "score": 1, "id": 2, "attack": 3, "subject": 4}
"""The position of each role in the rows that `read_bob_four_columns` yields."""
PYEER_ROW_COLUMNS = {"label": 0, "score": 1}
"""The position of each role in the rows that `read_pyeer_list` yields."""
NIST_LOG_COLUMNS = ("image", "ismorph", "score", "returncode")
"""The columns that the validation package of NIST's FATE MORPH logs for each call."""
NIST_SUCCESS = "0"
"""The return code of a call that gave a score."""


def is_bob_four_columns(file: CsvFile) -> bool:
    """Return whether any line is a bona fide row of bob's format: four words, two equal ids."""
    for _, text in headerless.content_lines(file):
        words = text.split()
        if len(words) == 4 and words[0] == words[1] and is_score(words[3]):
            return True
    return False


def read_bob_four_columns(file: CsvFile, failure_codes: FailureCodes) -> Rows:
    """Yield the lines `claimed_id real_id label score` as rows with `BOB_ROW_COLUMNS`.

    A line with equal ids is bona fide. On any other line, `real_id` is the species. What bob calls
    the label is the name of the sample.
    """
    for line, cells in _rows_from_first_score(file, 3, failure_codes):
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


def read_pyeer_list(file: CsvFile, label: str, failure_codes: FailureCodes) -> Rows:
    """Yield the scores of one class as rows with `PYEER_ROW_COLUMNS`.

    As in pyeer, the score is the last word of a line.
    """
    for line, cells in _rows_from_first_score(file, -1, failure_codes):
        yield line, [label, cells[-1]]


def _rows_from_first_score(file: CsvFile, score_position: int, failure_codes: FailureCodes) -> Rows:
    """Return the rows of a format that has no header, from the first line that has a score."""

    def has_score(cells: list[str]) -> bool:
        cell = cells[min(score_position, len(cells) - 1)]
        return is_score(cell) or cell in failure_codes

    start = headerless.find_start(file, max(score_position + 1, 1), has_score)
    if any(start.names):
        note(f"Took line {start.line} of {file} for a title.")
    return headerless.read_rows(file, start)


def is_nist_log(table: Table) -> bool:
    """Return whether a table is a log of NIST's, and its scores are read from the usual column."""
    names = table.header.names
    return set(NIST_LOG_COLUMNS) <= set(names) and names[table.columns["score"]] == "score"


def read_nist_log(table: Table) -> Rows:
    """Yield the rows of a log of NIST's, with an empty score for each call that failed."""
    return_code = table.header.names.index("returncode")
    for line, cells in table.rows():
        if cells[return_code] != NIST_SUCCESS:
            cells[table.columns["score"]] = ""
        yield line, cells
