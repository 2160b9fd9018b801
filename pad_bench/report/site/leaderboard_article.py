"""Lays out one leaderboard on the site: its question, its answer, and then the evidence."""

from collections.abc import Mapping

from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_layout import Layout
from pad_bench.evaluation.published import PublishedResult
from pad_bench.report.html.data_sections import audit_verdict, shortcut_warnings, size_tiles
from pad_bench.report.html.parts import (
    Answer,
    Article,
    Notices,
    Paragraph,
    Part,
    Plots,
    Section,
    parts_of,
)
from pad_bench.report.plots.det_comparison import det_panel
from pad_bench.report.plots.drawing import LineStyle
from pad_bench.report.plots.robustness import robustness_panels
from pad_bench.report.site.leaderboard_tables import LeaderboardTables
from pad_bench.report.text.answers import leaderboard_answer
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.leaderboard_columns import LeaderboardColumns
from pad_bench.report.text.leaderboard_notes import (
    data_warnings,
    findings_notes,
    leaderboard_notices,
    leaderboard_title,
    measurement_footnotes,
)
from pad_bench.report.text.leaderboard_page import published_section
from pad_bench.report.text.questions import method_of, question_of
from pad_bench.report.text.role_tables import roles_of_entries
from pad_bench.report.text.treated_tables import robustness_tables
from pad_bench.storage import digest, slug


def leaderboard_anchor(leaderboard: Leaderboard) -> str:
    title = leaderboard_title(leaderboard)
    return f"{slug(title)}-{digest(title)[:6]}"


def leaderboard_article(
    leaderboard: Leaderboard,
    published: list[PublishedResult],
    layout: Layout,
    styles: dict[str, LineStyle],
) -> Article:
    """`styles` gives each label of the whole site its line, so that all plots agree."""
    tables = LeaderboardTables(leaderboard)
    formatter = tables.formatter
    summary = leaderboard.reference_summary
    lead, *sentences = leaderboard_answer(leaderboard, formatter)
    notices = leaderboard_notices(leaderboard)
    opening: list[Part] = [Answer(lead, sentences), Notices(notices)]
    if summary:
        opening.append(size_tiles(summary.rates.size, folds=len(leaderboard.recipe.all_folds)))
    opening += [
        Paragraph(method_of(leaderboard.recipe)),
        audit_verdict(leaderboard.audit, has_floor=leaderboard.has_floor_run),
    ]
    return Article(
        title=question_of(leaderboard.recipe.protocol, morphs=bool(summary and summary.morphs)),
        subject=leaderboard_title(leaderboard),
        opening=opening,
        sections=[
            Section("Ranking", _ranking(leaderboard, layout, tables)),
            Section("Criminal and accomplice", _roles(leaderboard, formatter)),
            Section("Set apart", tables.set_apart()),
            Section("Published results", parts_of(published_section(published), "published")),
            Section("Which attacks get through", tables.heat_maps()),
            Section("Every possible threshold", _det_plot(leaderboard, formatter, styles)),
            Section("Robustness", _robustness(leaderboard, formatter, styles)),
            Section("Worst attack and costs", tables.details()),
        ],
        warnings=[*data_warnings(leaderboard), *shortcut_warnings(leaderboard.audit)],
        anchor=leaderboard_anchor(leaderboard),
    )


def _ranking(leaderboard: Leaderboard, layout: Layout, tables: LeaderboardTables) -> list[Part]:
    if not leaderboard.shown_listed:
        return []
    notes = [*findings_notes(leaderboard), *measurement_footnotes(leaderboard, layout)]
    if layout.is_default:
        return [tables.ranking(notes)]
    columns = LeaderboardColumns(leaderboard, layout, tables.formatter)
    parts: list[Part] = [
        tables.chosen(columns, columns.overall(), "ranking", [*columns.notes(), *notes])
    ]
    if layout.has_breakdown:
        parts += [tables.chosen(columns, each, "breakdown") for each in columns.tables()]
    return parts


def _roles(leaderboard: Leaderboard, formatter: CellFormatter) -> list[Part]:
    return parts_of(roles_of_entries(leaderboard, formatter, wide=True), "roles")


def _det_plot(
    leaderboard: Leaderboard, formatter: CellFormatter, styles: dict[str, LineStyle]
) -> list[Part]:
    if not leaderboard.shown_compared:
        return []
    caption = (
        "These DET curves give the BPCER at each APCER, as the mean over folds, test sets and "
        "seeds. Closer to the lower left is better."
    )
    return [Plots(formatter.adapt_to_morphs(caption), [det_panel(leaderboard, styles)])]


def _robustness(
    leaderboard: Leaderboard, formatter: CellFormatter, styles: Mapping[str, LineStyle]
) -> list[Part]:
    runs = leaderboard.robustness
    if not runs:
        return []
    metric = formatter.metric_title(next(iter(runs.values()))["metric"].iloc[0])
    caption = (
        "The test images of both classes were made worse step by step, and the threshold was kept. "
        "A flat line is a robust detector."
    )
    higher_is_better = leaderboard.higher_is_better
    page = robustness_tables(runs, formatter, len(runs), higher_is_better=higher_is_better)
    return [Plots(caption, robustness_panels(runs, metric, styles)), *parts_of(page, "robustness")]
