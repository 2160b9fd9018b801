"""Lays out a run in which each fold tests many attacks: attacks are rows, and folds are columns.

The layout is that of Table 4 in the TACL paper, transposed so that its 14 attacks fit a terminal.
"""

from dataclasses import replace

from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.keys import Aggregate, EstimateKey
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.formats import fits_terminal
from pad_bench.report.page import Table
from pad_bench.report.text.cells import CellFormatter

MEAN_LABELS = {Aggregate.MEAN: "mean", Aggregate.MEAN_UNSEEN: "mean of unseen kinds"}


def fold_tables(
    system: SystemScores, table: EstimateTable, formatter: CellFormatter
) -> list[Table]:
    """Return one table of all folds or, if that is too wide, several with some folds each."""
    categories = _species_by_category(system)

    def split_to_fit(folds: list[str]) -> list[Table]:
        candidate = _fold_table(table, formatter, folds, categories)
        if len(folds) == 1 or fits_terminal(candidate):
            return [candidate]
        middle = len(folds) // 2
        return split_to_fit(folds[:middle]) + split_to_fit(folds[middle:])

    return split_to_fit(system.folds)


def _species_by_category(system: SystemScores) -> dict[str, list[str]]:
    """Return the tested species of each category. Species without a category are under `""`."""
    # Folds are often named after categories. Starting from them puts both in the same order.
    categories: dict[str, set[str]] = {fold: set() for fold in system.recipes[0].all_folds}
    for test_set in system.test_sets:
        rows = test_set.test.rows.reindex(columns=["species", "text:category"]).astype(object)
        attacks = rows.dropna(subset="species").fillna("")
        for species, category in attacks.to_numpy():
            categories.setdefault(category, set()).add(species)
    return {category: sorted(species) for category, species in categories.items()}


def _fold_table(
    table: EstimateTable,
    formatter: CellFormatter,
    folds: list[str],
    categories: dict[str, list[str]],
) -> Table:
    """Lay out these folds, with a section for each category and a last one that sums them up."""

    def key_in_each_fold(attack: str | Aggregate) -> list[EstimateKey]:
        return [replace(table.all_attacks_key(fold), attack=attack) for fold in folds]

    def is_measured(keys: list[EstimateKey]) -> bool:
        return any(table.row(key, "acer") for key in keys)

    def acer_with_oracle(key: EstimateKey) -> str:
        acer, oracle = table.row(key, "acer"), table.row(key, "acer-oracle")
        return f"{formatter.value(acer)} ({formatter.value(oracle):>4})" if acer else "-"

    def metric_line(label: str, attack: Aggregate, metric: str) -> list[str]:
        values = [formatter.value(table.row(key, metric)) for key in key_in_each_fold(attack)]
        return ["", label, *values]

    sections = []
    for category, species_names in categories.items():
        lines: list[list[str]] = []
        for species in species_names:
            keys = key_in_each_fold(species)
            if is_measured(keys):
                section_label = "" if lines else category
                lines.append([section_label, species, *map(acer_with_oracle, keys)])
        if lines:
            sections.append(lines)

    summary = []
    for mean, label in MEAN_LABELS.items():
        keys = key_in_each_fold(mean)
        if is_measured(keys):
            intervals = [formatter.short_interval(table.row(key, "acer")) for key in keys]
            summary.append(["", label, *map(acer_with_oracle, keys)])
            summary.append(["", "its interval", *intervals])
    summary += [
        metric_line("worst attack", Aggregate.ALL, "acer"),
        metric_line("mean at dev EER", Aggregate.MEAN, "acer-dev-eer"),
        metric_line("BPCER", Aggregate.ALL, "bpcer"),
    ]
    return Table(["", "attack", *folds], [*sections, summary], text_columns=2)
