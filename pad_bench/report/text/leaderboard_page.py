"""Lays out a leaderboard for people."""

from collections import defaultdict
from collections.abc import Iterator

from pad_bench.console import abbreviate, wrap
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry, RunSummary, by_attack, costs
from pad_bench.evaluation.published import PublishedResult
from pad_bench.evaluation.threshold_rules import PROTOCOL_RULES
from pad_bench.report.formats import Page, Table
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.notes import SIMULATED
from pad_bench.report.text.treated_tables import artefacts, robustness_tables

LABEL_WIDTH = 18
RANKS = (
    "A rank is 1 plus the number of detectors that are significantly better (paired, with Holm's "
    "correction), so equal ranks are not told apart."
)
NO_RANKS = (
    "NO RANKS: this data cannot tell any two of these detectors apart (paired tests, with Holm's "
    "correction). They are listed by their figures, whose order may be chance."
)


def title(board: Leaderboard) -> str:
    protocol = board.recipe.protocol
    text = f"{protocol.name} (version {protocol.version}) on {board.recipe.dataset}"
    return text if board.is_newest else f"{text}, earlier data {board.recipe.data_digest[:6]}"


def notices(board: Leaderboard) -> list[str]:
    """What a reader must know before reading the board's figures."""
    lines = [SIMULATED] if board.recipe.simulated else []
    if not board.is_newest:
        lines.append("EARLIER DATA: the files or their labels have changed since these runs.")
    lines += board.caveats
    for entry in board.compared:
        own = (text for text in board.caveats_of(entry) if text not in board.caveats)
        lines += [f"{entry.label}: {text}" for text in own]
    if board.compared and not board.has_ranks:
        lines.append(NO_RANKS)
    return lines


def new_formatter(board: Leaderboard) -> CellFormatter:
    return CellFormatter(1, morphs=any(e.summary.morphs for e in board.entries if e.summary))


def leaderboard_page(board: Leaderboard, references: list[PublishedResult]) -> Page:
    formatter = new_formatter(board)
    page: Page = ["\n".join([title(board), *notices(board)])]
    if listed := board.listed:
        figures = [[rank_cell(board, e), _label(e), *figure_cells(e, formatter)] for e in listed]
        facts = [[_label(e), *fact_cells(e, formatter)] for e in listed]
        page += [
            caption(listed[0], formatter),
            Table(
                ["rank", "detector", *figure_header(listed[0], formatter)],
                [figures],
                text_columns=2,
            ),
            Table(["detector", *FACTS], [facts], text_columns=3),
        ]
    if apart := [entry for entry in board.entries if entry.set_apart]:
        lines = [[_label(e), wrap(e.set_apart, 44), figure_cells(e, formatter)[0]] for e in apart]
        page.append(Table(["set apart", "reason", "headline"], [lines], text_columns=2))
    page += filter(None, ["\n".join([*formatter.legend(), *footnotes(board)])])
    stressed = robustness_tables(board.robustness, formatter) if board.robustness else []
    return [*page, *reference_tables(references), *stressed]


def reference_tables(references: list[PublishedResult]) -> Page:
    lines = [
        [
            wrap(row.method + " (DRAFT)" * row.draft, LABEL_WIDTH),
            wrap("; ".join(filter(None, [row.source, row.note])), 46),
            f"{row.metric.upper()} {row.value:.2f}",
        ]
        for row in references
    ]
    rules = "; ".join(dict.fromkeys(row.rule for row in references))
    caption = (
        f"Published figures in %, unranked. Their threshold: {rules}. That is optimistic, so "
        "compare them with the oracle or as-is column."
    )
    return [caption, Table(["published", "source", "figure"], [lines], 2)] if lines else []


def rank_cell(board: Leaderboard, entry: LeaderboardEntry) -> str:
    return "floor" if entry is board.floor else str(entry.rank or "-")


def caption(entry: LeaderboardEntry, formatter: CellFormatter) -> str:
    """Says what this entry's headline is, and so that of all that are compared with it."""
    assert entry.summary is not None
    headline = entry.summary.table.headline
    return f"{formatter.title(headline.metric)} in %, {headline.scope}:"


def figure_header(entry: LeaderboardEntry, formatter: CellFormatter) -> list[str]:
    metric = formatter.title(entry.run.recipe.protocol.headline.metric)
    return [metric, "interval", "seed\nSD", _papers_column(entry) or "oracle", "gap", "no\nscore"]


def _papers_column(entry: LeaderboardEntry) -> str | None:
    """The name of the figure that stands beside the headline, if there is one."""
    if not (entry.summary and entry.summary.papers_key):
        return None
    return "as is" if entry.summary.papers_key.as_distributed else "oracle"


def figure_cells(entry: LeaderboardEntry, formatter: CellFormatter) -> list[str]:
    if entry.summary is None:
        return ["-"] * 6
    table, papers_key = entry.summary.table, entry.summary.papers_key
    row, oracle = table.headline_row, table.row(papers_key) if papers_key else None
    assert row is not None
    return [
        formatter.value(row),
        formatter.short_interval(row),
        formatter.percent(row["seed_sd"]) if row["seeds"] > 1 else "-",
        formatter.value(oracle),
        formatter.percent(row["value"] - oracle["value"]) if oracle else "-",
        formatter.percent(entry.summary.non_responses),
    ]


FACTS = ["worst attack", "preset", "size", "fit", "frames\nper s"]


def fact_cells(entry: LeaderboardEntry, formatter: CellFormatter) -> list[str]:
    assert entry.summary is not None
    cost = costs(entry)
    return [
        _worst(entry.summary, formatter),
        entry.run.recipe.preset,
        _count(cost.parameters),
        _duration(cost.training_seconds),
        _count(cost.frames_per_second),
    ]


def footnotes(board: Leaderboard) -> Iterator[str]:
    if not (ranked := board.compared):
        return
    protocol = board.recipe.protocol
    rows = [entry.summary.table.headline_row or {} for entry in ranked if entry.summary]
    if board.has_ranks:
        yield RANKS
    intervals = f"Intervals are 95%, by {rows[0]['unit']}."
    if any(row["seeds"] == 1 for row in rows):
        intervals += " With one seed, they and the ranks leave out training noise."
    yield intervals
    papers_column = _papers_column(ranked[0])
    if papers_column == "as is":
        yield "As is: trained and tested as distributed, where resolution alone can win."
    if rows[0]["threshold_from"] not in (None, "oracle"):
        threshold = f"The threshold is {PROTOCOL_RULES[protocol.threshold].describe()}."
        if papers_column == "oracle":
            threshold += " The oracle, which papers print, picks it on the test scores."
        yield threshold
    devices = defaultdict(list)
    for entry in (entry for entry in ranked if entry.run.recipe.role == "detector"):
        devices[costs(entry).device].append(entry.label)
    for place, device in enumerate(sorted(devices, key=lambda device: -len(devices[device]))):
        first = f"Size is in parameters, and fit is the time of one training. Timed on {device}."
        yield f"Timed on {device}: {'; '.join(devices[device])}." if place else first
    if any(entry.summary and entry.summary.non_responses for entry in ranked):
        yield "A sample with no score counts as rejected in every figure."
    if board.floor:
        beaten = [entry.label for entry in ranked if entry.beats_floor]
        yield (
            "The floor is the best cue that is not the attack, chosen on the dev set. "
            f"Significantly better than it: {abbreviate(beaten, 20, '; ') or 'none'}."
        )
    else:
        yield "There is no floor row. `padbench data audit` adds one."
    for entry in ranked:
        if entry.summary and entry.summary.control and (names := artefacts(entry.summary.control)):
            attacks = abbreviate(names, 5, "; ")
            yield f"{entry.label}: a control with no attack reproduces its result on {attacks}."
    for entry in ranked:
        for text in dict.fromkeys(w for r in entry.run.jobs for w in r.record.warnings):
            yield f"{entry.label}: {text}"


def _label(entry: LeaderboardEntry) -> str:
    return wrap(entry.label, LABEL_WIDTH)


def _worst(summary: RunSummary, formatter: CellFormatter) -> str:
    values = by_attack(summary)
    if values.empty:
        return "-"
    worst = str(values.idxmin() if summary.higher_is_better else values.idxmax())
    return f"{worst} {formatter.percent(values[worst])}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _count(number: float | None) -> str:
    if number is None:
        return "-"
    if number < 10_000:
        return f"{number:.0f}" if number >= 1 else f"{number:.2f}"
    return f"{number / 1e3:.0f}k" if number < 1e6 else f"{number / 1e6:.1f}M"
