"""Lays out a run whose protocol has one test set for each morphing method.

The layout follows Table I of the SRL-MAD paper. If the protocol equalises the images, each line
also has the results on the images as distributed, in the columns titled "as is".
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.keys import EstimateKey, tidy_name
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.page import Caption, Page, Table
from pad_bench.report.text.cells import CellFormatter

CURVE_METRICS = ("eer", "bpcer@apcer=5", "bpcer@apcer=10")
THRESHOLD_METRICS = ("acer", "apcer", "bpcer")
EQUALISING_IN_PAPER = (
    "Ranked: both classes at one face resolution and encoding. As is: trained and tested as "
    "distributed, where resolution alone can reveal the class."
)


def morph_section(system: SystemScores, table: EstimateTable, formatter: CellFormatter) -> Page:
    """Return two tables with captions: the metrics on the curve, and those at the threshold."""
    recipe = system.recipes[0]
    is_equalised = recipe.protocol.equalise is not None

    def ranked_cells(key: EstimateKey, metrics: tuple[str, ...]) -> list[str]:
        """Return the value of each metric, with the first metric's interval after its value."""
        main, *others = [table.row(key, metric) for metric in metrics]
        other_values = [formatter.value(row) for row in others]
        return [formatter.value(main), formatter.short_interval(main), *other_values]

    def as_distributed_cell(key: EstimateKey, metric: str) -> str:
        return formatter.value(table.row(replace(key, as_distributed=True), metric))

    def curve_cells(key: EstimateKey) -> list[str]:
        cells = ranked_cells(key, CURVE_METRICS)
        if is_equalised:
            cells += [as_distributed_cell(key, metric) for metric in CURVE_METRICS]
        return cells

    def threshold_cells(key: EstimateKey) -> list[str]:
        cells = ranked_cells(key, THRESHOLD_METRICS)
        if is_equalised:
            stored_set = system.records[0].test_sets.get(tidy_name(key.test_set))
            face_pixels = str(stored_set.face) if stored_set else ""  # the mean has no face size
            cells += [as_distributed_cell(key, "acer"), face_pixels]
        return cells

    curve_header = ["ranked\nEER", "\ninterval", "\n5%", "\n10%"]
    apcer_title = formatter.adapt_to_morphs("\nAPCER")
    threshold_header = ["ranked\nACER", "\ninterval", apcer_title, "\nBPCER"]
    caption = formatter.adapt_to_morphs("EER, and BPCER at APCER 5% and 10%, in %.")
    curve_in_paper = f"{caption} Each uses the test set's own threshold."
    threshold_in_paper = "Error rates at the threshold, in %."
    if is_equalised:
        curve_header += ["as is\nEER", "\n5%", "\n10%"]
        threshold_header += ["as is\nACER", "face\npixels"]
        caption += (
            " Ranked: both classes at one face resolution and encoding. As is: trained and tested "
            "as distributed, which papers report. There, resolution alone can reveal the class."
        )
        curve_in_paper += f" {EQUALISING_IN_PAPER}"
        threshold_in_paper += f" {EQUALISING_IN_PAPER}"
    mean_label = "mean, incomplete" if recipe.incomplete else "mean"
    return [
        Caption(caption, curve_in_paper),
        _table_by_method(table, curve_header, curve_cells, mean_label),
        Caption("At the threshold:", threshold_in_paper),
        _table_by_method(table, threshold_header, threshold_cells, mean_label),
    ]


def _table_by_method(
    table: EstimateTable,
    header: list[str],
    cells_for: Callable[[EstimateKey], list[str]],
    mean_label: str,
) -> Table:
    """Lay out a line for each morphing method, and a last one for their mean.

    Test sets that are named `dataset/method` are grouped into a section for each dataset.
    """
    keys = table.keys_by_attack()
    sections = []
    for dataset, set_names in groupby(keys, lambda name: name.rpartition("/")[0]):
        lines = []
        if dataset:
            lines.append([f"{dataset}:"] + [""] * len(header))
        for set_name in set_names:
            method = set_name.rpartition("/")[2]
            lines.append([method, *cells_for(keys[set_name])])
        sections.append(lines)
    if len(keys) > 1:
        sections.append([[mean_label, *cells_for(table.all_attacks_key())]])
    return Table(["\ntest data", *header], sections)
