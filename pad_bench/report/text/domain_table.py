"""Lays out a run that is tested on several domains, with one table row for each.

Depending on the protocol, a domain is a fold or one of the test sets that the protocol lists.
"""

from dataclasses import replace

import numpy as np

from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.keys import EstimateKey
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.page import Caption, Page, Table
from pad_bench.report.text.cells import CellFormatter
from pad_bench.splits.protocol import Protocol

EER_NOTE = "The EER uses the test set's own threshold. Papers on unseen domains call it HTER."


def domain_section(system: SystemScores, table: EstimateTable, formatter: CellFormatter) -> Page:
    """Return a caption and the table of domains, which ends with their mean and their SD."""
    protocol = system.recipes[0].protocol
    column_titles = _column_titles(protocol, formatter)
    metrics = list(column_titles)
    if protocol.lists:
        domains = {
            name: replace(table.all_attacks_key(), test_set=name) for name in protocol.lists.tests
        }
    else:
        domains = {fold: table.all_attacks_key(fold) for fold in system.folds}

    def line(label: str, key: EstimateKey) -> list[str]:
        main, *others = [table.row(key, metric) for metric in metrics]
        other_values = [formatter.value(row) for row in others]
        return [label, formatter.value(main), formatter.short_interval(main), *other_values]

    sections = [[line(name, key) for name, key in domains.items()]]
    if len(domains) > 1 and table.headline_row:
        deviations = _standard_deviations(table, list(domains.values()), metrics)
        main_sd, *other_sds = [formatter.percent(deviation) for deviation in deviations]
        sections.append([line("mean", table.all_attacks_key()), ["SD", main_sd, "", *other_sds]])

    domain_title = f"held-out\n{protocol.domains.each}" if protocol.domains else "\ntest set"
    main_title, *other_titles = column_titles.values()
    eer_note = f" {EER_NOTE}" if protocol.headline.metric == "hter" else ""
    each = " ".join(domain_title.split())
    caption = Caption(
        f"Values in %.{eer_note}",
        in_paper=f"Results for each {each}, in %. The EER uses the test set's own threshold.",
    )
    return [caption, Table([domain_title, main_title, "\ninterval", *other_titles], sections)]


def _column_titles(protocol: Protocol, formatter: CellFormatter) -> dict[str, str]:
    """Return the title of each metric's column. The first is the main metric, HTER or ACER."""
    if protocol.headline.metric == "hter":
        main_metric = "hter"
        titles = {"hter": "\nHTER", "apcer-pooled": formatter.adapt_to_morphs("pooled\nAPCER")}
    else:
        main_metric = "acer"
        titles = {"acer": "\nACER", "apcer": formatter.adapt_to_morphs("worst\nAPCER")}
    titles["bpcer"] = "\nBPCER"
    if protocol.threshold not in ("dev-eer", "own"):  # `dev-eer` would repeat the first column
        titles[f"{main_metric}-dev-eer"] = "at dev\nEER"
    if main_metric == "acer":  # the oracle of HTER is the EER, which follows anyway
        titles["acer-oracle"] = "oracle\nACER"
    titles["eer"] = "\nEER"
    titles["auc"] = "\nAUC"
    return titles


def _standard_deviations(
    table: EstimateTable, domains: list[EstimateKey], metrics: list[str]
) -> list[float]:
    """Return each metric's sample standard deviation over the domains."""
    values = []
    for metric in metrics:
        rows = [table.row(key, metric) for key in domains]
        values.append([row["value"] if row else np.nan for row in rows])
    return list(np.std(values, axis=1, ddof=1))
