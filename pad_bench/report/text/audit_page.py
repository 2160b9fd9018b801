"""Lays out a dataset's audit: the figures, a verdict for each cue, and what to do about it."""

from collections.abc import Iterator, Sequence

import pandas as pd

from pad_bench.audit.data_audit import PartAudit
from pad_bench.audit.findings import MAX_PER_CLASS
from pad_bench.console import abbreviate
from pad_bench.evaluation.estimate_table import Row
from pad_bench.report.formats import Page, Report, Table
from pad_bench.report.text.notes import with_simulated_mark

EQUALISE = "Run with --equalise, and see what `padbench control` reproduces."
# Each cue's column, and the remedy if it is a shortcut.
ADVICE = {
    "image-size": ("image\nsize", EQUALISE),
    "format": ("\nformat", f"Store both classes in one format. {EQUALISE}"),
    "jpeg-tables": ("JPEG\ntables", f"Encode both classes with one encoder. {EQUALISE}"),
    "frame-rate": (
        "frame\nrate",
        "The classes come from different cameras. Record both with each.",
    ),
    "face-size": ("face\nsize", f"A crop hides it, but its resolution stays. {EQUALISE}"),
    "face-position": ("face\nplace", "A crop hides most of it. Keep crop_scale near 1."),
    "background": (
        "back-\nground",
        "Keep crop_scale near 1, test on another dataset, and trust only what beats the floor row.",
    ),
    "face-finding": (
        "",
        "A sample without a face counts as rejected. Give face boxes, and read the non-responses.",
    ),
    "near-duplicates": ("", "Remove one of each pair, or keep both in one split."),
}
MARKS = {"shortcut": "!", "part of the attack": "~"}


def audit_report(audits: Sequence[PartAudit]) -> Report:
    """Lay out the findings for each audited dataset, one after another."""
    tables, page = [], Page()
    for part, samples, findings in audits:
        rows = pd.DataFrame(findings).assign(dataset=part.name, simulated=part.simulated)
        title = f"Audit of {part.name}: {samples:,} samples, at most {MAX_PER_CLASS:,} of a class"
        page += [with_simulated_mark(title, part.simulated), *audit_page(rows)]
        tables.append(rows)
    all_rows = pd.concat(tables, ignore_index=True)
    return Report(all_rows.assign(detector=None, fold="all", test_set="all"), page)


def audit_page(rows: pd.DataFrame) -> Page:
    """Of one dataset."""
    aucs = rows[rows["metric"] == "auc"]
    varied = aucs[(aucs["verdict"] != "not measured") & (aucs["detail"] != "all alike")]
    cues, page = list(varied["cue"].unique()), Page()
    if cues:
        cells = {(row["attack"], row["cue"]): row for row in aucs.to_dict("records")}
        lines = [
            [attack, *(_cell(cells[attack, cue]) for cue in cues)]
            for attack in aucs["attack"].unique()
        ]
        page += [
            "AUC in % from cues that are not the attack, on people whom the model has not seen. "
            "! marks a shortcut and ~ a part of the attack: the lower bound, corrected for the "
            "number of tests, is above 60.",
            Table(["\nattack", *(ADVICE[cue][0] for cue in cues)], [lines]),
        ]
    verdicts = [
        line for cue in rows["cue"].unique() for line in _verdict(cue, rows[rows["cue"] == cue])
    ]
    return [*page, "\n".join(verdicts)]


def _cell(row: Row) -> str:
    return (
        "-" if pd.isna(row["value"]) else f"{MARKS.get(row['verdict'], '')}{100 * row['value']:.0f}"
    )


def _verdict(cue: str, rows: pd.DataFrame) -> Iterator[str]:
    def told(verdict: str) -> list[str]:
        chosen = rows[rows["verdict"] == verdict].to_dict("records")
        if cue == "near-duplicates":
            return [row["detail"] for row in chosen]
        return [f"{row['attack']} ({row['detail'] or _interval(row)})" for row in chosen]

    if shortcuts := told("shortcut"):
        yield f"{cue}: SHORTCUT in {abbreviate(shortcuts, 4)}. {ADVICE[cue][1]}"
    if real := told("part of the attack"):
        yield f"{cue}: it gives away {abbreviate(real, 4)}, which really alter it. That is no fault."
    if shortcuts or real:
        return
    if (rows["verdict"] == "not measured").all():
        yield f"{cue}: not measured, as it does not apply to both classes."
    elif (unsure := rows[rows["verdict"] == "inconclusive"]).empty:
        yield f"{cue}: clear."
    else:
        yield f"{cue}: high in {abbreviate(unsure['attack'].tolist())}, but on too few people to flag."


def _interval(row: Row) -> str:
    return f"AUC {100 * row['low']:.0f} to {100 * row['high']:.0f}"
