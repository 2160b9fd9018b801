"""Lays out the page of one run on the site."""

from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry
from pad_bench.registry import Registry
from pad_bench.report.html.data_sections import audit_verdict, shortcut_warnings, size_tiles
from pad_bench.report.html.error_sections import error_sections
from pad_bench.report.html.parts import (
    Answer,
    Article,
    Notes,
    Notices,
    Paragraph,
    Part,
    Section,
    parts_of,
)
from pad_bench.report.html.run_sections import recipe_sections, repeat_section, training_section
from pad_bench.report.text.answers import headline_in_words, rates_in_words, standing_in_words
from pad_bench.report.text.leaderboard_cells import leaderboard_formatter
from pad_bench.report.text.leaderboard_notes import leaderboard_title
from pad_bench.report.text.notes import SIMULATED_NOTICE
from pad_bench.report.text.questions import method_of
from pad_bench.report.text.role_tables import roles_section
from pad_bench.report.text.row_notes import row_notes
from pad_bench.report.text.treated_tables import control_section
from pad_bench.storage import digest


def run_page_name(entry: LeaderboardEntry) -> str:
    """Return the file name of a run's page, which stays the same when the site is rewritten."""
    return f"run-{digest(entry.run.recipe.run_key)[:12]}.html"


def run_article(leaderboard: Leaderboard, entry: LeaderboardEntry, registry: Registry) -> Article:
    recipe, jobs, summary = entry.run.recipe, entry.run.jobs, entry.summary
    formatter = leaderboard_formatter(leaderboard)
    warnings = [SIMULATED_NOTICE] if recipe.simulated else []
    warnings += [*leaderboard.caveats_of(entry), *shortcut_warnings(leaderboard.audit)]
    sentences = list(standing_in_words(leaderboard, entry))
    sections = [repeat_section(jobs, registry)]
    tested: list[Part] = [Paragraph(method_of(recipe))]
    notes = list(row_notes(leaderboard, entry))

    if summary:  # a damaged run has no results, and its curves may be damaged too
        sentences.insert(0, f"Its {headline_in_words(summary.table, formatter)}.")
        sentences += rates_in_words(summary.rates, formatter)
        seeds = len({job.recipe.seed for job in jobs})
        tested.insert(0, size_tiles(summary.rates.size, folds=len(recipe.all_folds), seeds=seeds))
        threshold_note = (
            f"The threshold is {recipe.threshold_rule.describe()}. A score at or above it is "
            "called an attack. Rates are in %."
        )
        if summary.non_response_share:
            share = formatter.percent(summary.non_response_share)
            threshold_note += f" {share}% of the samples got no score, and count as rejected."
            sentences.append(f"{share}% of the samples got no score, and count as rejected.")
        sections += error_sections(
            summary.rates, summary.table, formatter, threshold_note, recipe.protocol
        )
        roles = parts_of(roles_section(summary.table, formatter, wide=True), "roles")
        sections.append(Section("Criminal and accomplice", roles))
        if summary.control:
            control = parts_of(control_section(summary.control, formatter), "control")
            sections.append(Section("Would it react without any attack?", control))
        sections.append(training_section(jobs, formatter))

    tested.append(audit_verdict(leaderboard.audit, has_floor=leaderboard.has_floor_run))
    notes += [note for job in jobs for note in job.record.notes if not entry.is_floor]
    notes = [note[:1].upper() + note[1:] for note in dict.fromkeys(notes)]
    sections += [
        Section("What was tested", tested),
        Section("Notes on this run", [Notes(notes)] if notes else []),
        *recipe_sections(jobs),
    ]
    answer = Answer(sentences[0], sentences[1:], "doubt" if entry.set_apart else "neutral")
    if entry.set_apart:
        in_files = [*warnings, f"SET APART: {entry.set_apart.rstrip('.')}."]
    else:
        in_files = warnings
    return Article(
        title=entry.label,
        subject=f"{entry.label}: {leaderboard_title(leaderboard)}",
        opening=[answer, Notices(warnings)],
        sections=sections,
        warnings=in_files,
        anchor=run_page_name(entry).removesuffix(".html"),
    )
