"""The SRL-MAD paper's Table I, for protocols with one test set for each morphing method."""

from collections.abc import Callable
from itertools import groupby

import pandas as pd

from pad_bench.analysis.system import System
from pad_bench.report.cells import Sheet, by_test_set
from pad_bench.report.formats import Page, Table

CURVE = ("eer", "bpcer@apcer=5", "bpcer@apcer=10")


def method_tables(system: System, ranked: Sheet, rows: pd.DataFrame) -> Page:
    recipe, sets = system.recipes[0], system.records[0].test_sets
    equalise = recipe.protocol.equalise
    untreated = Sheet(by_test_set(rows, as_distributed=True), ranked.digits, morphs=ranked.morphs)
    untreated.marks = ranked.marks

    def figures(sheet: Sheet, name: str, metrics: tuple[str, ...], interval: bool) -> list[str]:
        found = [sheet.row(recipe.fold, name, metric) for metric in metrics]
        cells = list(map(sheet.value, found))
        return [cells[0], *[sheet.interval(found[0]).replace(" to ", "-")] * interval, *cells[1:]]

    def on_the_curve(name: str) -> list[str]:
        beside = figures(untreated, name, CURVE, False) if equalise else []
        return figures(ranked, name, CURVE, True) + beside

    def at_the_threshold(name: str) -> list[str]:
        cells = figures(ranked, name, ("acer", "apcer", "bpcer"), True)
        face = str(sets[name].face) if name in sets else ""
        return cells + [*figures(untreated, name, ("acer",), False), face] * bool(equalise)

    def table(header: list[str], cells: Callable[[str], list[str]]) -> Table:
        sections = []
        for dataset, names in groupby(ranked.species(recipe.fold), lambda n: n.rpartition("/")[0]):
            title = [[dataset + ":", *[""] * len(header)]] if dataset else []
            sections.append(title + [[name.rpartition("/")[2], *cells(name)] for name in names])
        mean = "mean, incomplete" if recipe.incomplete else "mean"
        return Table(["\ntest data", *header], [*sections, [[mean, *cells("mean")]]])

    curve = ["ranked\nEER", "\ninterval", "\n5%", "\n10%"]
    rates = ["ranked\nACER", "\ninterval", ranked.term("\nAPCER"), "\nBPCER"]
    caption = ranked.term("EER, and BPCER at APCER 5% and 10%, in %.")
    if equalise:
        curve += ["as is\nEER", "\n5%", "\n10%"]
        rates += ["as is\nACER", "face\npixels"]
        caption += (
            " Ranked: both classes at one face resolution and encoding. As is: as distributed, "
            "which papers report, and where resolution alone can win."
        )
    return [
        caption,
        table(curve, on_the_curve),
        "At the threshold:",
        table(rates, at_the_threshold),
    ]
