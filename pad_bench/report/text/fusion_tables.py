"""Lays out how a fused run has weighted its parts."""

from collections.abc import Iterator, Sequence

from pad_bench.console import wrap
from pad_bench.report.page import Caption, Lines, Page, Table
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.notes import job_names
from pad_bench.results.record import Record

PART_WIDTH = 20
METHOD_NOTE = (
    "A fused score is the weighted sum of (score - centre) / scale over the parts. Those numbers "
    "come from each job's dev set alone."
)


def fusion_section(records: Sequence[Record], formatter: CellFormatter) -> Page:
    """Lay out each job's calibration. A run that is not fused gets an empty page."""
    sections = []
    for job, record in zip(job_names(records), records, strict=True):
        if record.fusion is None:
            return []
        lines: list[list[str]] = []
        for part, calibration in zip(record.recipe.parts, record.fusion.ranked, strict=True):
            dev_auc = calibration.dev_auc
            lines.append(
                [
                    "" if lines else job,
                    wrap(part.label, PART_WIDTH),
                    "-" if dev_auc is None else formatter.percent(dev_auc),
                    f"{calibration.weight:.2f}",
                    f"{calibration.centre:.3g}",
                    f"{calibration.scale:.3g}",
                ]
            )
        sections.append(lines)
    header = ["job", "part", "dev AUC", "weight", "centre", "scale"]
    return [
        Caption("The calibration of the fused parts on the DEV set, with AUC in %:"),
        Table(header, sections, text_columns=2),
        Lines.of([METHOD_NOTE, *_weight_notes(records), *single_seed_notes(records)]),
    ]


def single_seed_notes(records: Sequence[Record]) -> Iterator[str]:
    """Name each part whose one seed serves several seeds of the fused run."""
    if len({record.recipe.seed for record in records}) == 1:
        return
    for jobs_of_part in zip(*(record.recipe.parts for record in records), strict=True):
        if len({part.seed for part in jobs_of_part}) == 1:
            yield f"All seeds use the same scores of {jobs_of_part[0].label}, which has only one."


def _weight_notes(records: Sequence[Record]) -> Iterator[str]:
    jobs = [record.fusion.ranked for record in records if record.fusion]
    if any(part.weight == 0 for parts in jobs for part in parts):
        yield "A part with the weight 0 was no better than chance on dev, and is left out."
    if any(parts[0].dev_auc is None for parts in jobs):
        yield "Where the dev set has no attacks, the weights are equal."
    if any(all(p.dev_auc is not None and p.dev_auc <= 0.5 for p in parts) for parts in jobs):
        yield "Where no part is better than chance on dev, the weights are equal."
