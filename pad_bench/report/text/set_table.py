"""A run's table where each fold or listed test set is a domain, and so gets a row."""

from dataclasses import replace

import numpy as np

from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.keys import EstimateKey
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.formats import Page, Table
from pad_bench.report.text.cells import CellFormatter

PAPERS = "EER is the test set's own, which papers on unseen domains print as HTER."


def set_tables(system: SystemScores, table: EstimateTable, formatter: CellFormatter) -> Page:
    protocol = system.recipes[0].protocol
    pooled = protocol.headline.metric == "hter"
    main, apcer = ("hter", "apcer-pooled") if pooled else ("acer", "apcer")
    columns = {
        main: f"\n{main.upper()}",
        apcer: formatter.term("pooled\nAPCER" if pooled else "worst\nAPCER"),
        "bpcer": "\nBPCER",
        **({f"{main}-dev-eer": "at dev\nEER"} if protocol.threshold != "dev-eer" else {}),
        **({} if pooled else {"acer-oracle": "oracle\nACER"}),
        "eer": "\nEER",
        "auc": "\nAUC",
    }
    if protocol.lists:
        keys = {name: replace(table.whole(), test_set=name) for name in protocol.lists.tests}
    else:
        keys = {fold: table.whole(fold) for fold in system.folds}

    def line(name: str, key: EstimateKey) -> list[str]:
        first, *others = (formatter.value(table.row(key, metric)) for metric in columns)
        return [name, first, formatter.short_interval(table.row(key, main)), *others]

    sections = [[line(name, key) for name, key in keys.items()]]
    if len(keys) > 1 and table.headline_row:
        rows = [[table.row(key, metric) for key in keys.values()] for metric in columns]
        values = [[row["value"] if row else np.nan for row in each] for each in rows]
        first, *others = map(formatter.percent, np.std(values, axis=1, ddof=1))
        sections.append([line("mean", table.whole()), ["SD", first, "", *others]])
    title = f"held-out\n{protocol.domains.each}" if protocol.domains else "\ntest set"
    first, *others = columns.values()
    caption = f"Figures in %. {PAPERS}" if pooled else "Figures in %."
    return [caption, Table([title, first, "\ninterval", *others], sections)]
