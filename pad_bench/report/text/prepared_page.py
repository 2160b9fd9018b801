"""Lays out how many faces `padbench data prepare` has found in each class."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from pad_bench.api import Dataset
from pad_bench.preprocessing.ahead_of_time import FaceCounts
from pad_bench.report.formats import Report
from pad_bench.report.page import Page, Table, hint
from pad_bench.report.text.notes import heading

HEADER = ["\nclass", "\nsamples", "\nunreadable", "% of samples\nwith a face", "% of\nframes"]


def prepared_report(dataset: Dataset, classes: Mapping[str, FaceCounts], sheet: Path) -> Report:
    rows, lines = [], []
    for name, counts in classes.items():
        labels = {"dataset": dataset.name, "simulated": dataset.simulated, "attack": name}
        rows.append(labels | counts._asdict() | {"sheet": str(sheet)})
        lines.append(
            [
                name,
                f"{counts.samples:,}",
                f"{counts.unreadable:,}",
                f"{100 * counts.with_face / counts.samples:.1f}",
                f"{100 * counts.frames_with_face / max(counts.frames, 1):.1f}",
            ]
        )
    page: Page = [
        heading(dataset.name, dataset.simulated, label=f"faces {dataset.name}"),
        Table(HEADER, [lines], caption="Faces found in each class"),
        hint(
            f"Look at the crops in {sheet}\n"
            "`padbench data cache` shows the cache, and can clear it."
        ),
    ]
    return Report(pd.DataFrame(rows), page)
