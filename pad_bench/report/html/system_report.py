"""Lays out the test report of one system, which `evaluate --html` writes as a single page."""

import platform
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.evaluated import EvaluatedSystem
from pad_bench.evaluation.system import SystemScores
from pad_bench.registry import Registry
from pad_bench.report.html.data_sections import (
    NOT_CHECKED,
    WHY_IT_MATTERS,
    audit_findings,
    audit_verdict,
    shortcut_warnings,
    size_tiles,
)
from pad_bench.report.html.document import html_document
from pad_bench.report.html.error_sections import error_sections
from pad_bench.report.html.parts import (
    REPORT_TITLE,
    Answer,
    Article,
    DataTable,
    Facts,
    Notes,
    Notices,
    Paragraph,
    Part,
    Plots,
    Section,
    Tone,
    parts_of,
)
from pad_bench.report.html.run_sections import recipe_sections, repeat_section, training_section
from pad_bench.report.page import text_in_paper
from pad_bench.report.plots.scores import score_panels
from pad_bench.report.text import notes, scores_page
from pad_bench.report.text.answers import system_answer, system_headline
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.gaps_table import gaps_section
from pad_bench.report.text.questions import method_of
from pad_bench.report.text.requirements_table import (
    requirement_notes,
    requirements_table,
)
from pad_bench.report.text.role_tables import roles_section
from pad_bench.results.audits import StoredAudit, audit_beside, cached_audit
from pad_bench.storage import file_digest, write_text

MAX_PLOTS_OF_A_KIND = 18
TONE_BY_VERDICT: dict[str, Tone] = {"missed": "bad", "not shown": "doubt", "met": "good"}
"""The worst verdict comes first."""


def write_system_report(evaluated: EvaluatedSystem, registry: Registry, file: Path) -> None:
    # The report is made to be handed on, so it names files without their folders.
    evaluated = replace(evaluated, system=evaluated.system.without_folders())
    write_text(file, html_document([_article(evaluated, registry)]))


def _article(evaluated: EvaluatedSystem, registry: Registry) -> Article:
    system, table = evaluated.system, evaluated.table
    formatter = CellFormatter(digits=2, morphs=system.first_test_file.morphs)
    protocol = system.recipes[0].protocol if system.recipes else None
    audit = _audit_of(system)
    warnings = [
        *map(text_in_paper, notes.system_heading(system).warnings),
        *shortcut_warnings(audit),
        *notes.training_warnings(system),
        *notes.score_warnings(system, table),
    ]
    roles = parts_of(roles_section(table, formatter, wide=True), "roles")
    sections = [
        Section("Requirements", _requirements(evaluated)),
        Section("What was tested", _what_was_tested(evaluated)),
        *error_sections(evaluated.rates, table, formatter, _threshold_note(evaluated), protocol),
        Section("Criminal and accomplice", roles),
        Section("Samples without a score", _non_responses(system, table, formatter)),
        Section("Groups", _groups(evaluated, formatter)),
        Section("Every possible threshold", _curves(evaluated, formatter)),
        Section("Shortcuts in the data", _shortcuts(system, audit)),
    ]
    if system.jobs:
        sections += [
            training_section(system.jobs, formatter),
            repeat_section(system.jobs, registry),
            *recipe_sections(system.jobs),
        ]
    sections.append(Section("Versions and checksums", [Facts(dict(_provenance(evaluated)))]))
    name = system.recipes[0].label if system.recipes else system.name
    opening: list[Part] = [
        _answer(evaluated, formatter, has_warnings=bool(warnings)),
        Notices(warnings),
    ]
    return Article(REPORT_TITLE + name, _subject(system), opening, sections, warnings)


def _subject(system: SystemScores) -> str:
    if system.recipes:
        recipe = system.recipes[0]
        return f"{recipe.label}: {recipe.protocol.name} on {recipe.dataset}"
    return system.title or f"Scores in {system.first_test_file.source}"


def _answer(evaluated: EvaluatedSystem, formatter: CellFormatter, *, has_warnings: bool) -> Answer:
    system, table, checks = evaluated.system, evaluated.table, evaluated.checks
    sentences = list(system_answer(evaluated, formatter, has_warnings=has_warnings))
    sentences.append(system_headline(evaluated, formatter))
    if reason := table.headline.unranked_reason:
        sentences.append(f"These rates cannot be compared with another system's: {reason}.")
    if system.rule is None:
        sentences.append(
            "No threshold was fixed beforehand, so this does not say how it will work."
        )
    verdicts = {check.verdict for check in checks}
    if has_warnings and checks:
        verdicts.add("not shown")  # so that the box is never green above a warning
    tones = [tone for verdict, tone in TONE_BY_VERDICT.items() if verdict in verdicts]
    return Answer(sentences[0], sentences[1:], tones[0] if tones else "neutral")


def _requirements(evaluated: EvaluatedSystem) -> list[Part]:
    system, checks = evaluated.system, evaluated.checks
    if not checks:
        return []
    caption = (
        "A budget is met only if the rate's whole 95% interval lies within it, up to its upper "
        "bound. Figures are in %."
    )
    unmet = [Paragraph(text) for text in requirement_notes(system, checks)]
    return [DataTable("requirements", caption, requirements_table(system, checks)), *unmet]


def _what_was_tested(evaluated: EvaluatedSystem) -> list[Part]:
    system = evaluated.system
    seeds = len({scored.seed for scored in system.test_sets})
    parts: list[Part] = [size_tiles(evaluated.rates.size, folds=len(system.folds), seeds=seeds)]
    if system.recipes:
        parts.append(Paragraph(method_of(system.recipes[0], system.rule)))
    lines = [notes.interval_note([system]), *notes.missing_sample_notes(system)]
    return [*parts, Notes([text_in_paper(line) for line in lines])]


def _threshold_note(evaluated: EvaluatedSystem) -> str:
    system = evaluated.system
    text = notes.threshold_note(system, evaluated.table)
    if system.rule and system.rule.describe() == "given":
        text = "The threshold was given by the tester. padbench cannot check how it was chosen."
    elif not system.recipes and (dev := system.test_sets[0].dev):
        text += f" The dev set is {dev.source}, with {len(dev.rows):,} {system.level_name}s."
    side = "at or above" if system.first_test_file.higher_means == "attack" else "below"
    return f"{text} A score {side} it is called an attack. Rates are in %."


def _non_responses(
    system: SystemScores, table: EstimateTable, formatter: CellFormatter
) -> list[Part]:
    if not system.has_non_responses:
        return [Paragraph("Every test sample got a score.")]
    parts: list[Part] = []
    for fold in table.summary_folds():
        rates = scores_page.non_response_table(table, formatter, table.all_attacks_key(fold))
        caption = "The tables above leave these samples out. Figures are in %."
        parts.append(DataTable("no score", _of_fold(table, fold) + caption, rates))
    return parts


def _groups(evaluated: EvaluatedSystem, formatter: CellFormatter) -> list[Part]:
    system, table = evaluated.system, evaluated.table
    if not table.groups():
        return []
    parts = parts_of(gaps_section(system, evaluated.gaps), "gaps")
    for fold in system.folds:
        groups = scores_page.group_table(table, formatter, table.all_attacks_key(fold))
        prefix = f"Fold {fold}. " if len(system.folds) > 1 else ""
        caption = f"{prefix}Each group's rates, in %."
        if system.rule:
            caption += " All but the EER are at the one threshold that the groups share."
        parts.append(DataTable(f"groups {prefix}".strip(), caption, groups))
    return parts


def _curves(evaluated: EvaluatedSystem, formatter: CellFormatter) -> list[Part]:
    system, table = evaluated.system, evaluated.table
    parts: list[Part] = []
    if "eer" in table.metrics():  # data of one class has no curve
        further = scores_page.extra_metrics_by_need(table, evaluated.metrics)["scores"]
        for fold in table.summary_folds():
            key = replace(table.headline.key, fold=fold)
            caption = (
                "These figures describe the scores, and not a system in service: each has a "
                "threshold that is tuned on the test set. They are in %."
            )
            on_curve = scores_page.curve_table(table, formatter, key, further)
            parts.append(DataTable("curve", _of_fold(table, fold) + caption, on_curve))
        det_caption = "The BPCER at each APCER. Closer to the lower left of a DET plot is better."
        parts.append(_plots("det", formatter.adapt_to_morphs(det_caption), system))
    caption = "How the scores are spread. The less the classes overlap, the better."
    return [*parts, _plots("histogram", caption, system)]


def _plots(kind: str, caption: str, system: SystemScores) -> Plots:
    panels = score_panels(kind, system)
    if len(panels) > MAX_PLOTS_OF_A_KIND:
        caption += f" These are the first {MAX_PLOTS_OF_A_KIND} of {len(panels)} test sets."
    return Plots(caption, panels[:MAX_PLOTS_OF_A_KIND])


def _of_fold(table: EstimateTable, fold: object) -> str:
    return f"Fold {fold}. " if len(table.summary_folds()) > 1 else ""


def _audit_of(system: SystemScores) -> StoredAudit | None:
    if system.jobs:
        return audit_beside(system.jobs[:1]) or cached_audit(system.recipes[0].data_digest)
    return cached_audit(system.data_digest) if system.data_digest else None


def _shortcuts(system: SystemScores, audit: StoredAudit | None) -> list[Part]:
    if not system.jobs and not system.data_digest:
        reason = f"padbench has seen only the scores, and not the images. {WHY_IT_MATTERS}"
        return [Answer(NOT_CHECKED, [reason], "doubt")]
    return [audit_verdict(audit), *audit_findings(audit)]


def _provenance(evaluated: EvaluatedSystem) -> Iterator[tuple[str, str]]:
    system, bootstrap = evaluated.system, evaluated.bootstrap
    libraries = [f"{name} {version(name)}" for name in ("padbench", "numpy", "scipy")]
    yield "evaluated with", ", ".join([*libraries, f"python {platform.python_version()}"])
    yield "bootstrap", f"{bootstrap.resamples:,} resamples, seed {bootstrap.seed}"
    yield from system.model_identity.items()
    if system.data_digest:
        yield "data digest", system.data_digest
    for job in system.jobs:
        for name, checksum in job.record.checksums.items():
            yield f"SHA-256 of {job.folder.name}/{name}", checksum
    yield from _checksums(system)


def _checksums(system: SystemScores) -> Iterator[tuple[str, str]]:
    """Yield the checksum of each file that the user gave. Two of them may have one name."""
    job_folders = {job.folder for job in system.jobs}
    scored = system.test_sets[0]
    checksums = defaultdict(list)
    for role, score_file in {"test": scored.test, "dev": scored.dev}.items():
        for file in score_file.files if score_file else []:
            # A model's scores on new data passed through a file that is gone.
            if file.parent not in job_folders and file.is_file():
                checksums[f"SHA-256 of {file.name}, for the {role} set"].append(file_digest(file))
    for title, digests in checksums.items():
        yield title, " ".join(digests)
