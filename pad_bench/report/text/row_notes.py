"""The facts about one row of a leaderboard, for every format.

To say something new about a row, yield it from `row_notes`. It then appears below the table in a
terminal, in Markdown and on the site, on the run's own page, as a lettered note in LaTeX, and in
the `note` column of the tidy rows. For a run that is set apart, the notes below the table on a
screen leave it out.
"""

from collections.abc import Iterator

from pad_bench.console import abbreviate
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry
from pad_bench.report.text.fusion_tables import single_seed_notes
from pad_bench.report.text.notes import part_labels
from pad_bench.report.text.treated_tables import attacks_explained_by_control
from pad_bench.results.fusion import nested_parts


def row_notes(leaderboard: Leaderboard, entry: LeaderboardEntry) -> Iterator[str]:
    """Yield sentences that can follow the row's label and a colon. A paper prints them as they are.

    `leaderboard.entries` has every row, including those that `--only` hides.
    """
    recipe = entry.run.recipe
    if recipe.tuned:
        yield (
            f"tuned on dev. {recipe.settings_tried} settings of {' and '.join(recipe.tuned)} were "
            "tried, and only each job's choice was scored on test."
        )
    if recipe.parts:
        yield f"a fusion of {part_labels(recipe)}, calibrated on dev."
        yield from single_seed_notes([job.record for job in entry.run.jobs])
    settings_of_parts = {part.label: part.settings_tried for part in nested_parts(recipe.parts)}
    for label, count in settings_of_parts.items():
        if count > 1:
            yield f"its part {label} was tuned on dev, over {count} settings."
    for label, count in entry.variants_of_parts.items():
        if count > 1:
            yield f"its part {label} is one of {count} variants that have been scored on test."
    for label in entry.superseded_parts:
        yield f"its part {label} has a newer run, which it does not use."
    if entry.variants > 1:
        kind = "fusions" if recipe.parts else f"variants of {recipe.detector}"
        yield f"one of {entry.variants} {kind} that have been scored on test."

    if entry.summary and (species := entry.summary.species_without_scores):
        yield f"it gave no score for {abbreviate(species)}, which thus counts as rejected."
    if entry.summary and entry.summary.control:
        attacks = abbreviate(attacks_explained_by_control(entry.summary.control), 5, "; ")
        if attacks:
            yield f"a control with no attack reproduces its result on {attacks}."

    training_warnings = [warning for job in entry.run.jobs for warning in job.record.warnings]
    yield from dict.fromkeys(training_warnings)
