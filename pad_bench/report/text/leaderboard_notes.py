"""Writes the text above and below a leaderboard's tables, for the text page and the site."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pad_bench.console import abbreviate
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry, costs
from pad_bench.evaluation.threshold_rules import rule_of_run
from pad_bench.report.text.leaderboard_cells import papers_column_title
from pad_bench.report.text.notes import SIMULATED_NOTICE
from pad_bench.report.text.treated_tables import attacks_explained_by_control

RANKS_NOTE = (
    "A rank is 1 plus the number of detectors that are significantly better (paired, with Holm's "
    "correction). Detectors with equal ranks cannot be told apart."
)
NO_RANKS_NOTICE = (
    "NO RANKS: this data cannot tell any two of these detectors apart (paired tests, with Holm's "
    "correction). They are sorted by their headline, but that order may be due to chance."
)


def leaderboard_title(leaderboard: Leaderboard) -> str:
    recipe = leaderboard.recipe
    title = f"{recipe.protocol.name} (version {recipe.protocol.version}) on {recipe.dataset}"
    if not leaderboard.is_newest:
        title += f", earlier data {recipe.data_digest[:6]}"
    return title


def leaderboard_notices(leaderboard: Leaderboard) -> list[str]:
    """Return the warnings that go above the tables, because a reader must know them first."""
    lines = []
    if leaderboard.recipe.simulated:
        lines.append(SIMULATED_NOTICE)
    if not leaderboard.is_newest:
        lines.append("EARLIER DATA: the files or their labels have changed since these runs.")
    shared_caveats = leaderboard.caveats
    lines += shared_caveats
    for entry in leaderboard.compared:
        for caveat in leaderboard.caveats_of(entry):
            if caveat not in shared_caveats:
                lines.append(f"{entry.label}: {caveat}")
    if leaderboard.compared and not leaderboard.has_ranks:
        lines.append(NO_RANKS_NOTICE)
    return lines


def leaderboard_footnotes(leaderboard: Leaderboard) -> Iterator[str]:
    """Yield the notes that go below the tables: the method, and then findings on single runs."""
    entries = leaderboard.compared
    if not entries:
        return
    yield from _method_notes(leaderboard)
    yield from _timing_notes(entries)
    if any(entry.summary.non_response_share for entry in entries if entry.summary):
        yield "A sample with no score counts as rejected in every metric."
    yield _floor_note(leaderboard)
    yield from _control_notes(entries)
    yield from _training_warnings(entries)


def _method_notes(leaderboard: Leaderboard) -> Iterator[str]:
    """Yield the notes that explain the ranks, the intervals and the threshold."""
    entries = leaderboard.compared
    headlines = [entry.summary.table.headline_row or {} for entry in entries if entry.summary]
    if leaderboard.has_ranks:
        yield RANKS_NOTE

    interval_note = f"Intervals are 95%, by {headlines[0]['unit']}."
    if any(headline["seeds"] == 1 for headline in headlines):
        interval_note += " With one seed, they and the ranks leave out training noise."
    yield interval_note

    papers_column = papers_column_title(entries[0])
    if papers_column == "as is":
        yield "As is: trained and tested as distributed, where resolution can reveal the class."
    if headlines[0]["threshold_from"] not in (None, "oracle"):
        if leaderboard.recipe.protocol.threshold == "own":
            threshold_note = "Each model has its own threshold."
        else:
            threshold_note = f"The threshold is {rule_of_run(leaderboard.recipe).describe()}."
        if papers_column == "oracle":
            threshold_note += " The oracle, which papers print, tunes it on the test scores."
        yield threshold_note


def _timing_notes(entries: Sequence[LeaderboardEntry]) -> Iterator[str]:
    """Name the device that timed most of the detectors, and list those timed on other devices."""
    labels_by_device = defaultdict(list)
    for entry in entries:
        if entry.run.recipe.role == "detector":  # entered scores have no timings
            labels_by_device[costs(entry).device].append(entry.label)
    if not labels_by_device:
        return
    main_device, *other_devices = sorted(
        labels_by_device, key=lambda device: len(labels_by_device[device]), reverse=True
    )
    yield f"Size is in parameters, and fit is the time of one training. Timed on {main_device}."
    for device in other_devices:
        yield f"Timed on {device}: {'; '.join(labels_by_device[device])}."


def _floor_note(leaderboard: Leaderboard) -> str:
    if leaderboard.recipe.protocol.threshold == "own":
        return "There is no floor row, because there is no train set for the cues to learn from."
    if not leaderboard.floor:
        return "There is no floor row. `padbench data audit` adds one."
    better = [entry.label for entry in leaderboard.compared if entry.beats_floor]
    return (
        "The floor is the best cue that is not the attack, chosen on the dev set. "
        f"Significantly better than it: {abbreviate(better, 20, '; ') or 'none'}."
    )


def _control_notes(entries: Sequence[LeaderboardEntry]) -> Iterator[str]:
    for entry in entries:
        if entry.summary is None or entry.summary.control is None:
            continue
        if attacks := attacks_explained_by_control(entry.summary.control):
            names = abbreviate(attacks, 5, "; ")
            yield f"{entry.label}: a control with no attack reproduces its result on {names}."


def _training_warnings(entries: Sequence[LeaderboardEntry]) -> Iterator[str]:
    """Yield each distinct warning that a detector gave about its training."""
    for entry in entries:
        warnings = [warning for job in entry.run.jobs for warning in job.record.warnings]
        for warning in dict.fromkeys(warnings):
            yield f"{entry.label}: {warning}"
