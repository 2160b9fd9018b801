"""Describes the tested data on a web page: its size, and what an audit has found in it."""

from pad_bench.evaluation.error_rates import DataSize
from pad_bench.report.html.parts import Answer, DataTable, Part, Tiles
from pad_bench.report.page import Table
from pad_bench.report.rich_cells import IntervalCell
from pad_bench.report.text.answers import listed
from pad_bench.results.audits import StoredAudit, StoredFinding

NOT_CHECKED = "This data has not been checked for shortcuts."
WHY_IT_MATTERS = (
    "A detector may owe its result to a cue that is not the attack, such as the image size or the "
    "background."
)


def size_tiles(size: DataSize, **further: int) -> Tiles:
    """Show the numbers of people and samples, and further counts by their plural noun."""
    values = {"people tested": f"{size.people:,}" if size.people else "unknown"}
    if size.people and size.samples_without_subject:
        values[f"{size.level}s of unnamed people"] = f"{size.samples_without_subject:,}"
    values[f"bona fide {size.level}s"] = f"{size.bona_fide:,}"
    values[f"attack {size.level}s"] = f"{size.attacks:,}"
    values["kind of attack" if size.species == 1 else "kinds of attack"] = f"{size.species:,}"
    return Tiles(values | {noun: f"{count:,}" for noun, count in further.items() if count > 1})


def audit_verdict(audit: StoredAudit | None, *, has_floor: bool = False) -> Answer:
    if audit is None and has_floor:
        lead = "The verdict of this data's audit is not stored."
        return Answer(lead, ["Repeat `padbench data audit` to add it."], "doubt")
    if audit is None:
        return Answer(
            NOT_CHECKED, [f"{WHY_IT_MATTERS} `padbench data audit` looks for one."], "doubt"
        )

    sentences = []
    shortcuts, doubts = audit.with_verdict("shortcut"), audit.with_verdict("inconclusive")
    if shortcuts:
        sentences.append(f"{_cues(shortcuts, 'gives away')} A detector may owe its result to that.")
    if doubts:
        sentences.append(f"{_cues(doubts, 'may give away')} There are too few people to be sure.")
    if effects := audit.with_verdict("part of the attack"):
        sentences.append(f"{_cues(effects, 'reveals')} That is part of these attacks.")
    if shortcuts:
        return Answer("The audit found a shortcut in this data.", sentences, "bad")
    if doubts:
        return Answer("The audit could not rule out a shortcut in this data.", sentences, "doubt")
    tried = dict.fromkeys(each.cue for each in audit.findings if each.verdict != "not measured")
    sentences.append(f"It tried these cues, and others may exist: {', '.join(tried)}.")
    return Answer("The audit found no shortcut in this data.", sentences, "good")


def shortcut_warnings(audit: StoredAudit | None) -> list[str]:
    shortcuts = audit.with_verdict("shortcut") if audit else []
    return [f"SHORTCUT: {_cues(shortcuts, 'gives away')}"] if shortcuts else []


def _cues(findings: list[StoredFinding], verb: str) -> str:
    attacks_by_cue: dict[str, dict[str, None]] = {}
    for finding in findings:
        attacks_by_cue.setdefault(finding.cue, {})[finding.attack] = None
    return " ".join(
        f"The cue {cue} alone {verb} {listed(list(attacks))}."
        for cue, attacks in attacks_by_cue.items()
    )


def audit_findings(audit: StoredAudit | None) -> list[Part]:
    """Return a table of every finding other than `clear`, if there is one."""
    if audit is None:
        return []
    has_several_datasets = len({finding.dataset for finding in audit.findings}) > 1
    lines = []
    for finding in audit.findings:
        if finding.verdict in ("clear", "not measured"):
            continue
        auc, low, high = finding.auc, finding.low, finding.high
        figures = ["", ""]
        if auc is not None and low is not None and high is not None:
            interval = IntervalCell.of(f"{100 * low:.0f} to {100 * high:.0f}", auc, low, high)
            figures = [f"{100 * auc:.0f}", interval]
        dataset = finding.dataset if has_several_datasets else ""
        lines.append(
            [finding.cue, finding.attack, dataset, finding.verdict, finding.detail, *figures]
        )
    header = ["cue", "attack", "dataset", "verdict", "faces found", "cue's AUC", "interval"]
    caption = "How well each suspect cue alone tells an attack from bona fide, in %. Chance is 50."
    return [DataTable("audit", caption, Table(header, [lines], text_columns=5))] if lines else []
