"""Lays out a dataset's audit: each cue's AUC, a verdict on the cue, and what to do about it.

A cue is a property of the files that is not the attack itself, such as the image size.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from pad_bench.audit.data_audit import PartAudit
from pad_bench.audit.findings import MAX_PER_CLASS
from pad_bench.console import abbreviate
from pad_bench.evaluation.estimate_table import Row
from pad_bench.report.formats import Report
from pad_bench.report.page import Caption, Lines, Page, Prose, Table
from pad_bench.report.text.notes import heading


class CueText(NamedTuple):
    """What the page prints for one cue."""

    column_title: str
    """The title of the cue's column in the table of AUCs. Empty if the cue has no AUC."""
    advice: str
    """What to do if the cue is a shortcut."""


EQUALISE_ADVICE = "Run with --equalise, and see what `padbench control` reproduces."
CUE_TEXTS = {
    "image-size": CueText("image\nsize", EQUALISE_ADVICE),
    "format": CueText(
        "\nformat",
        "The classes differ in file format, colour space (such as HDR), channels or pixel shape. "
        f"Record and store both in the same way. {EQUALISE_ADVICE}",
    ),
    "jpeg-tables": CueText(
        "JPEG\ntables", f"Encode both classes with one encoder. {EQUALISE_ADVICE}"
    ),
    "frame-rate": CueText(
        "frame\nrate",
        "The classes come from different cameras. Record both classes with each camera.",
    ),
    "face-size": CueText(
        "face\nsize", f"Cropping hides the face's size, but not its resolution. {EQUALISE_ADVICE}"
    ),
    "face-position": CueText("face\nplace", "A crop hides most of it. Keep crop_scale near 1."),
    "background": CueText(
        "back-\nground",
        "Keep crop_scale near 1, test on another dataset, and trust only what beats the floor row.",
    ),
    "face-finding": CueText(
        "",
        "A sample without a face counts as rejected. Give face boxes, and read the non-responses.",
    ),
    "near-duplicates": CueText("", "Remove one of each pair, or keep both in one split."),
}
VERDICT_MARKS = {"shortcut": "!", "part of the attack": "~"}
MAX_FINDINGS_PER_VERDICT = 4


def audit_report(audits: Sequence[PartAudit]) -> Report:
    """Lay out the findings for each audited dataset, one after another."""
    tables = []
    page: Page = []
    for part, samples, findings in audits:
        rows = pd.DataFrame(findings).assign(dataset=part.name, simulated=part.simulated)
        title = f"Audit of {part.name}: {samples:,} samples, at most {MAX_PER_CLASS:,} of a class"
        page.append(heading(title, part.simulated, label=f"audit {part.name}"))
        page += _auc_section(rows)
        page.append(_verdict_paragraph(rows))
        tables.append(rows)
    all_rows = pd.concat(tables, ignore_index=True)
    return Report(all_rows.assign(detector=None, fold="all", test_set="all"), page)


def _auc_section(findings: pd.DataFrame) -> Page:
    """Lay out one dataset's AUCs by attack and cue. Cues that never vary get no column."""
    aucs = findings[findings["metric"] == "auc"]
    varies = (aucs["verdict"] != "not measured") & (aucs["detail"] != "all alike")
    cues = list(aucs[varies]["cue"].unique())
    if not cues:
        return []
    cells = {(row["attack"], row["cue"]): _auc_cell(row) for row in aucs.to_dict("records")}
    lines = [[attack, *(cells[attack, cue] for cue in cues)] for attack in aucs["attack"].unique()]
    return [
        Caption(
            "AUC in % from cues that are not the attack, on people whom the model has not seen. "
            "! marks a shortcut and ~ a part of the attack: the lower bound, corrected for the "
            "number of tests, is above 60."
        ),
        Table(["\nattack", *(CUE_TEXTS[cue].column_title for cue in cues)], [lines]),
    ]


def _auc_cell(finding: Row) -> str:
    if pd.isna(finding["value"]):
        return "-"
    mark = VERDICT_MARKS.get(finding["verdict"], "")
    return f"{mark}{100 * finding['value']:.0f}"


def _verdict_paragraph(findings: pd.DataFrame) -> str:
    lines: list[str] = []
    for cue in findings["cue"].unique():
        lines += _cue_verdicts(cue, findings[findings["cue"] == cue])
    return Lines.of(lines)


def _cue_verdicts(cue: str, findings: pd.DataFrame) -> Iterator[str]:
    """Yield one or two sentences that sum up a cue's findings over all attacks."""
    shortcuts = _describe_findings(findings[findings["verdict"] == "shortcut"])
    attack_effects = _describe_findings(findings[findings["verdict"] == "part of the attack"])
    if shortcuts:
        finding = f"{cue}: SHORTCUT in {shortcuts}."
        yield Prose(f"{finding} {CUE_TEXTS[cue].advice}", in_paper=finding)
    if attack_effects:
        yield (
            f"{cue}: it reveals {attack_effects}, but these attacks really change this cue, so it "
            "is not a shortcut."
        )
    if shortcuts or attack_effects:
        return

    inconclusive = findings[findings["verdict"] == "inconclusive"]["attack"].tolist()
    if (findings["verdict"] == "not measured").all():
        yield f"{cue}: not measured, as it does not apply to both classes."
    elif inconclusive:
        yield f"{cue}: high in {abbreviate(inconclusive)}, but on too few people to flag."
    else:
        yield f"{cue}: clear."


def _describe_findings(findings: pd.DataFrame) -> str:
    """List the first few findings with their evidence. Returns an empty string for none."""
    descriptions = []
    for finding in findings.to_dict("records"):
        if finding["cue"] == "near-duplicates":
            descriptions.append(finding["detail"])
        elif finding["detail"]:
            descriptions.append(f"{finding['attack']} ({finding['detail']})")
        else:
            interval = f"{100 * finding['low']:.0f} to {100 * finding['high']:.0f}"
            descriptions.append(f"{finding['attack']} (AUC {interval})")
    return abbreviate(descriptions, MAX_FINDINGS_PER_VERDICT)
