"""The SRL-MAD paper's Table I, for protocols with one test set for each morphing method."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.keys import EstimateKey, tidy_name
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.formats import Page, Table
from pad_bench.report.text.cells import CellFormatter

CURVE = ("eer", "bpcer@apcer=5", "bpcer@apcer=10")


def method_tables(system: SystemScores, table: EstimateTable, formatter: CellFormatter) -> Page:
    recipe, sets = system.recipes[0], system.records[0].test_sets
    equalise = recipe.protocol.equalise

    def ranked(key: EstimateKey, metrics: tuple[str, ...]) -> list[str]:
        first, *others = (table.row(key, metric) for metric in metrics)
        return [
            formatter.value(first),
            formatter.short_interval(first),
            *map(formatter.value, others),
        ]

    def as_distributed(key: EstimateKey, metrics: tuple[str, ...]) -> list[str]:
        twin = replace(key, as_distributed=True)
        return [formatter.value(table.row(twin, metric)) for metric in metrics]

    def on_the_curve(key: EstimateKey) -> list[str]:
        return ranked(key, CURVE) + (as_distributed(key, CURVE) if equalise else [])

    def at_the_threshold(key: EstimateKey) -> list[str]:
        cells = ranked(key, ("acer", "apcer", "bpcer"))
        if equalise:
            scored = sets.get(tidy_name(key.test_set))
            cells += [*as_distributed(key, ("acer",)), str(scored.face) if scored else ""]
        return cells

    def by_method(header: list[str], cells: Callable[[EstimateKey], list[str]]) -> Table:
        sections, keys = [], table.attacks()
        for dataset, names in groupby(keys, lambda name: name.rpartition("/")[0]):
            title = [[dataset + ":", *[""] * len(header)]] if dataset else []
            sections.append(title + [[n.rpartition("/")[2], *cells(keys[n])] for n in names])
        mean = "mean, incomplete" if recipe.incomplete else "mean"
        return Table(["\ntest data", *header], [*sections, [[mean, *cells(table.whole())]]])

    curve = ["ranked\nEER", "\ninterval", "\n5%", "\n10%"]
    rates = ["ranked\nACER", "\ninterval", formatter.term("\nAPCER"), "\nBPCER"]
    caption = formatter.term("EER, and BPCER at APCER 5% and 10%, in %.")
    if equalise:
        curve += ["as is\nEER", "\n5%", "\n10%"]
        rates += ["as is\nACER", "face\npixels"]
        caption += (
            " Ranked: both classes at one face resolution and encoding. As is: trained and tested "
            "as distributed, which papers report, and where resolution alone can win."
        )
    return [
        caption,
        by_method(curve, on_the_curve),
        "At the threshold:",
        by_method(rates, at_the_threshold),
    ]
