"""Writes the text above and below a leaderboard's tables, for the text page and the site."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pad_bench.console import abbreviate
from pad_bench.evaluation.leaderboard import Leaderboard, signed_headline
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry, costs
from pad_bench.evaluation.leaderboard_layout import ChosenMetric, Layout
from pad_bench.report.page import Prose, hint
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.leaderboard_cells import leaderboard_formatter, papers_column_title
from pad_bench.report.text.notes import SIMULATED_NOTICE, caveat_note
from pad_bench.report.text.row_notes import row_notes

RANKS_NOTE = Prose(
    "A rank is 1 plus the number of detectors that are significantly better (paired, with Holm's "
    "correction). Detectors with equal ranks cannot be told apart.",
    in_paper="A rank is 1 plus the number of significantly better detectors (paired tests, Holm's "
    "correction).",
)
NO_RANKS_NOTICE = Prose(
    "NO RANKS: this data cannot tell any two of these detectors apart (paired tests, with Holm's "
    "correction). They are sorted by their headline, but that order may be due to chance.",
    in_paper="No two detectors differ significantly (paired tests, Holm's correction).",
)


def leaderboard_title(leaderboard: Leaderboard) -> str:
    recipe = leaderboard.recipe
    title = f"{recipe.protocol.name} (version {recipe.protocol.version}) on {recipe.dataset}"
    if not leaderboard.is_newest:
        title += f", earlier data {recipe.data_digest[:6]}"
    return title


def leaderboard_notices(leaderboard: Leaderboard) -> list[str]:
    """Return the warnings that go above the tables, because a reader must know them first."""
    lines = data_warnings(leaderboard)
    for entry in leaderboard.shown_compared:
        lines += [f"{entry.label}: {caveat}" for caveat in own_caveats(leaderboard, entry)]
    lines += hidden_rows_notes(leaderboard, leaderboard_formatter(leaderboard))
    return lines


def data_warnings(leaderboard: Leaderboard) -> list[str]:
    """Return the warnings that apply to every row. Each starts with a keyword and a colon."""
    lines = []
    if leaderboard.recipe.simulated:
        lines.append(SIMULATED_NOTICE)
    if not leaderboard.is_newest:
        lines.append("EARLIER DATA: the files or their labels have changed since these runs.")
    lines += map(caveat_note, leaderboard.caveats)
    return lines


def own_caveats(leaderboard: Leaderboard, entry: LeaderboardEntry) -> list[str]:
    """Return the caveats of an entry that the leaderboard as a whole does not have."""
    shared_caveats = leaderboard.caveats
    return [caveat for caveat in leaderboard.caveats_of(entry) if caveat not in shared_caveats]


def no_ranks_notices(leaderboard: Leaderboard) -> list[str]:
    return [NO_RANKS_NOTICE] if leaderboard.compared and not leaderboard.has_ranks else []


def hidden_rows_notes(leaderboard: Leaderboard, formatter: CellFormatter) -> Iterator[str]:
    """Say how many rows `--only` hides, and if any of them beats all that are shown."""
    compared = [entry for entry in leaderboard.compared if entry.hidden]
    set_apart_count = len(leaderboard.hidden) - len(compared)
    counts = []
    if compared:
        counts.append(f"{len(compared)} of the {len(leaderboard.compared)} compared detectors")
    if set_apart_count:
        counts.append(f"{_counted(set_apart_count, 'run')} set apart")
    if leaderboard.hidden_published:
        counts.append(_counted(leaderboard.hidden_published, "published result"))
    if not counts:
        return
    text = f"NOT SHOWN: {', '.join(counts)}."
    if compared and leaderboard.has_ranks:
        text += " The ranks count all compared detectors."

    best_shown = min(map(signed_headline, leaderboard.shown_compared), default=math.inf)
    if better := [entry for entry in compared if signed_headline(entry) < best_shown]:
        best = min(better, key=signed_headline)
        assert best.summary is not None
        metric = formatter.metric_title(best.summary.table.headline.metric)
        value = formatter.percent((best.summary.table.headline_row or {})["value"])
        text += f" The best {metric} is that of a hidden one: {best.label}, with {value}%."
    yield text


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def findings_notes(leaderboard: Leaderboard) -> Iterator[str]:
    """Yield the notes on this leaderboard's own rows. Rows with the same note share one line."""
    yield from no_ranks_notices(leaderboard)
    if leaderboard.compared and leaderboard.floor:
        yield floor_note(leaderboard)
    labels_by_note = defaultdict(list)
    for entry in leaderboard.shown_compared:
        for note in row_notes(leaderboard, entry):
            labels_by_note[note].append(entry.label)
    for note, labels in labels_by_note.items():
        yield f"{'; '.join(labels)}: {note}"


def measurement_footnotes(leaderboard: Leaderboard, layout: Layout) -> Iterator[str]:
    """Yield the notes on the method, which several leaderboards often share."""
    if leaderboard.compared:
        yield from _measurement_notes(leaderboard, layout.metrics, has_oracle=layout.is_default)
        yield from _non_response_notes(leaderboard)


def method_notes(leaderboard: Leaderboard, metrics: Sequence[ChosenMetric]) -> Iterator[str]:
    """Yield the notes on the method for a paper's table of these metrics."""
    yield from _measurement_notes(leaderboard, metrics, has_oracle=False)
    yield from _non_response_notes(leaderboard)
    yield floor_note(leaderboard)


def _measurement_notes(
    leaderboard: Leaderboard, metrics: Sequence[ChosenMetric], *, has_oracle: bool
) -> Iterator[str]:
    """Yield the notes that explain the ranks, the intervals, the images and the threshold.

    `has_oracle` says that the table has the default column `oracle` or `as is`.
    """
    entries = [entry for entry in leaderboard.compared or leaderboard.entries if entry.summary]
    summaries = [entry.summary for entry in entries if entry.summary]
    headlines = [summary.table.headline_row or {} for summary in summaries]
    if leaderboard.has_ranks:
        yield RANKS_NOTE if len(leaderboard.compared) > 1 else hint(RANKS_NOTE)

    interval_note = f"Intervals are 95%, by {headlines[0]['unit']}."
    if any(headline["seeds"] == 1 for headline in headlines):
        interval_note += " With one seed, they and the ranks leave out training noise."
    in_paper = f"Rates count {headlines[0]['level']}s. {interval_note}"
    if not leaderboard.has_ranks or len(leaderboard.compared) == 1:
        in_paper = in_paper.replace(" and the ranks", "")
    yield Prose(interval_note, in_paper)
    if not has_oracle:
        yield from _seeds_notes(leaderboard)

    papers_column = papers_column_title(entries[0]) if has_oracle else None
    if leaderboard.recipe.protocol.equalise and not has_oracle:
        yield "Both classes were brought to one face resolution and encoding."
    if papers_column == "as is" or any(metric.as_distributed for metric in metrics):
        yield "As is: trained and tested as distributed, where resolution can reveal the class."

    specs = summaries[0].specs
    has_threshold = headlines[0]["threshold_from"] not in (None, "oracle") or any(
        metric.name in specs and specs[metric.name].needs == "threshold" for metric in metrics
    )
    if has_threshold:
        if leaderboard.recipe.protocol.threshold == "own":
            threshold_note = "Each model has its own threshold."
        else:
            threshold_note = f"The threshold is {leaderboard.recipe.threshold_rule.describe()}."
        if papers_column == "oracle":
            threshold_note += " The oracle, which papers print, tunes it on the test scores."
        yield threshold_note


def _seeds_notes(leaderboard: Leaderboard) -> Iterator[str]:
    entries = leaderboard.shown_compared or leaderboard.shown
    counts = sorted({len({job.recipe.seed for job in entry.run.jobs}) for entry in entries})
    if counts == [1]:
        return
    seeds = str(counts[0]) if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
    yield f"Values are means over {seeds} training seeds, and seed SD is their standard deviation."


def _non_response_notes(leaderboard: Leaderboard) -> Iterator[str]:
    if any(entry.summary.non_response_share for entry in leaderboard.compared if entry.summary):
        yield "A sample with no score counts as rejected in every metric."


def timing_notes(entries: Sequence[LeaderboardEntry]) -> Iterator[str]:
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


def floor_note(leaderboard: Leaderboard) -> str:
    if leaderboard.recipe.protocol.threshold == "own":
        return hint(
            "There is no floor row, because there is no train set for the cues to learn from."
        )
    if not leaderboard.floor:
        return hint("There is no floor row. `padbench data audit` adds one.")
    better = [entry.label for entry in leaderboard.shown_compared if entry.beats_floor]
    verdict = f"Significantly better than it: {abbreviate(better, 20, '; ') or 'none'}."
    return Prose(
        f"The floor is the best cue that is not the attack, chosen on the dev set. {verdict}",
        in_paper="The floor is the result of the best shortcut in the data, chosen on the dev set. "
        + verdict,
    )
