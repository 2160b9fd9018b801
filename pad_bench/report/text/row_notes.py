"""The facts about one row of a leaderboard, for every format.

To say something new about a row, yield it from `row_notes`. It then appears below the table in a
terminal, in Markdown and on the site, on the run's own page, as a numbered note in LaTeX, and in
the `note` column of the tidy rows. For a run that is set apart, the notes below the table on a
screen leave it out.
"""

from collections.abc import Iterator

from pad_bench.console import abbreviate
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry
from pad_bench.report.text.treated_tables import attacks_explained_by_control


def row_notes(leaderboard: Leaderboard, entry: LeaderboardEntry) -> Iterator[str]:
    """Yield sentences that can follow the row's label and a colon. A paper prints them as they are.

    `leaderboard.entries` has every row, including those that `--only` hides.
    """
    if entry.summary and entry.summary.control:
        attacks = abbreviate(attacks_explained_by_control(entry.summary.control), 5, "; ")
        if attacks:
            yield f"a control with no attack reproduces its result on {attacks}."

    training_warnings = [warning for job in entry.run.jobs for warning in job.record.warnings]
    yield from dict.fromkeys(training_warnings)
