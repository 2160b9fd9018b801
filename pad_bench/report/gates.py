"""The gates: checks of a command's outcome that fail a CI job, or raise `GateFailed` in Python."""

import difflib
from pathlib import Path

from pad_bench.api import GateFailed, UserError, unknown_name_error
from pad_bench.console import note
from pad_bench.evaluation.comparison import Comparison
from pad_bench.evaluation.evaluated import EvaluatedSystem
from pad_bench.report.formats import FORMATS, Report
from pad_bench.report.page import Verbatim
from pad_bench.report.text.requirements_table import failures

FORMAT_OF_SUFFIX = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".json": "json"}


class GateUndecided(UserError):
    """The data allows no verdict for a gate. The report shows why."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report


def fail_if_any(report: Report, column: str, value: str, message: str) -> None:
    """Raise `GateFailed` if any of the report's rows has this value."""
    if (report.rows[column] == value).any():
        raise GateFailed(f"Gate failed: {message}", report)


def fail_if_b_is_worse(comparison: Comparison, report: Report) -> None:
    """Raise `GateFailed` if B's headline is significantly worse than A's."""
    headline = comparison.table.headline_row
    if not (headline and headline["verdict"]):
        raise GateUndecided("The headline has no verdict, so --gate cannot decide.", report)
    if headline["verdict"] == "worse":
        raise GateFailed("Gate failed: B is worse than A.", report)


def fail_if_over_budget(evaluated: EvaluatedSystem, report: Report) -> None:
    """Raise `GateFailed` unless the system has been shown to meet each of its budgets."""
    if unmet := failures(evaluated.system, evaluated.checks):
        raise GateFailed(f"Gate failed: {' '.join(unmet)}", report)


class SavedTable:
    """A file that holds the output of an earlier command, and that should still be up to date."""

    def __init__(self, file: str | Path, format: str | None) -> None:
        """Refuse a missing file. If `format` is None, the file's suffix decides the format."""
        self._file = Path(file).expanduser()
        self._format = format or FORMAT_OF_SUFFIX.get(self._file.suffix.lower(), "table")
        if self._format not in FORMATS:
            raise unknown_name_error("format", self._format, FORMATS)
        if not self._file.is_file():
            raise UserError(
                f"{self._file} does not exist. Save the output of `padbench leaderboard` there."
            )

    def fail_if_stale(self, report: Report) -> None:
        """Raise `GateFailed` unless the file matches. The failure's page is the difference."""
        saved = _lines(self._file.read_text("utf-8-sig", "replace"))
        current = _lines(report.render(self._format))
        if saved != current:
            diff = difflib.unified_diff(
                saved, current, str(self._file), "results", lineterm="", n=0
            )
            raise GateFailed(
                f"{self._file} is stale. Write it again with --format {self._format}.",
                Report(report.rows, [Verbatim("\n".join(diff))]),
            )
        note(f"{self._file} is up to date.")


def _lines(text: str) -> list[str]:
    """Split text into lines, ignoring the line ends and spaces that editors and git may change."""
    return [line.rstrip() for line in text.strip().splitlines()]
