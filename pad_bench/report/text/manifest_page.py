"""Shows what `padbench data manifest` has inferred from the names of folders and files."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pad_bench.console import abbreviate
from pad_bench.datasets.attributes import SUBJECT_GUESSED
from pad_bench.datasets.class_folders import Capture
from pad_bench.report.page import Caption, Page, Table, Verbatim, hint

SPLIT_ORDER = ("train", "dev", "test", None)
MAX_SUBJECTS_SHOWN = 5


def manifest_page(file: Path, captures: Sequence[Capture], assumptions: Sequence[str]) -> Page:
    page: Page = [hint(f"Wrote {len(captures):,} rows to {file}"), _class_table(captures)]
    if any(each.subjects for each in captures):
        page += _subject_section(captures)
    if notes := [*assumptions, *_left_to_do(captures)]:
        page.append(hint("\n".join(notes)))
    return [*page, Verbatim(f"Next: padbench data check {shlex.quote(str(file))}")]


def _class_table(captures: Sequence[Capture]) -> Table:
    groups = defaultdict(list)
    for each in captures:
        order = SPLIT_ORDER.index(each.split), each.label != "bonafide", each.label, each.attack
        groups[order].append(each)
    lines = []
    for _, group in sorted(groups.items()):
        first = group[0]
        subjects = {subject for each in group for subject in each.subjects}
        names = [first.split or "-", first.label or "NO LABEL", first.attack or "-", first.path]
        lines.append([*names, f"{len(group):,}", f"{len(subjects):,}"])
    header = ["split", "label", "attack", "first sample", "samples", "subjects"]
    return Table(header, [lines], text_columns=4, caption="Samples and subjects by class and split")


def _subject_section(captures: Sequence[Capture]) -> Page:
    """Show a few subjects, each with a first and a last file, so that a wrong rule stands out."""
    paths_by_subject = defaultdict(list)
    for each in captures:
        for subject in each.subjects:
            paths_by_subject[subject].append(each.path)
    lines = [
        [subject, "\n".join(dict.fromkeys([paths[0], paths[-1]])), f"{len(paths):,}"]
        for subject, paths in sorted(paths_by_subject.items())[:MAX_SUBJECTS_SHOWN]
    ]
    caption = f"{len(lines)} of the {len(paths_by_subject):,} subjects:"
    return [Caption(caption), Table(["subject", "first and last sample", "samples"], [lines], 2)]


def _left_to_do(captures: Sequence[Capture]) -> list[str]:
    """Return a sentence for each gap that the user should fill."""
    tasks = []
    if unlabelled := [each.path for each in captures if not each.label]:
        tasks.append(
            f"TO DO: fill in the label, or delete the row, of {abbreviate(unlabelled, 3)}."
        )
    without_split = [each.path for each in captures if not each.split]
    if 0 < len(without_split) < len(captures):
        tasks.append(f"TO DO: fill in the split of {abbreviate(without_split, 3)}.")
    if any(each.subject_guessed for each in captures):
        tasks.append(
            "Results warn of a possible leak while subjects are guessed. If each subject is one "
            f"person, and each person one subject, delete the column {SUBJECT_GUESSED}."
        )
    if anonymous := sum(not each.subjects for each in captures):
        tasks.append(
            f"{anonymous:,} samples have no subject, so results will warn of a possible leak. Fill "
            "in that column, or write the manifest again with --subjects name or --subjects folder."
        )
    return tasks
