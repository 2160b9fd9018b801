"""Lays out one system's errors at its threshold on a web page: for each test set and attack."""

from dataclasses import replace

from pad_bench.evaluation.error_rates import CountedRate, ErrorRates, RatesInSet
from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.keys import Aggregate
from pad_bench.report.html.parts import DataTable, Part, Section
from pad_bench.report.page import Table
from pad_bench.report.rich_cells import CountCell
from pad_bench.report.text.cells import CellFormatter
from pad_bench.splits.protocol import Protocol


def error_sections(
    rates: ErrorRates,
    table: EstimateTable,
    formatter: CellFormatter,
    threshold_note: str,
    protocol: Protocol | None,
) -> list[Section]:
    """`table` has the headline's metric. `threshold_note` says how the threshold came about."""
    if not rates.sets:
        return []
    layout = _Layout(rates, table, formatter, protocol)
    return [
        Section(
            "The threshold, and bona fide samples rejected", [layout.thresholds(threshold_note)]
        ),
        Section("Attacks that got through", layout.attack_tables()),
    ]


class _Layout:
    def __init__(
        self,
        rates: ErrorRates,
        table: EstimateTable,
        formatter: CellFormatter,
        protocol: Protocol | None,
    ) -> None:
        self._sets = rates.sets
        self._table = table
        self._formatter = formatter
        self._protocol = protocol
        self._metric = table.headline.metric
        self._seeds_note = []
        if len(rates.sets[0].thresholds) > 1:
            self._seeds_note = ["Rates are means over the seeds. Counts are given for each seed."]

    def attack_tables(self) -> list[Part]:
        """Return a table for each test set, or one for all if each of them has one attack."""
        sets = [each for each in self._sets if each.apcer_by_attack]
        if all(len(each.apcer_by_attack) == 1 for each in sets):
            return [self._attack_table(sets, "")] if sets else []
        has_several = len(sets) > 1
        return [
            self._attack_table([each], self._title(each) if has_several else "") for each in sets
        ]

    def _attack_table(self, sets: list[RatesInSet], title: str) -> DataTable:
        formatter = self._formatter
        adds_headline = self._metric not in ("apcer", "bpcer")
        lines = []
        for each in sets:
            for attack, apcer in each.apcer_by_attack.items():
                is_named_by_set = len(sets) > 1 and attack != each.name
                line = [f"{each.name}: {attack}" if is_named_by_set else attack]
                line += [*self._rate_cells(apcer), self._rate_cells(each.bpcer)[0]]
                if adds_headline:
                    row = self._table.row(replace(each.key, attack=attack), self._metric)
                    line += [formatter.value(row), formatter.interval(row)]
                lines.append(line)
        header = ["attack", formatter.metric_title("apcer"), "95% interval", "accepted", "BPCER"]
        if adds_headline:
            metric = formatter.metric_title(self._metric)
            header += [metric, f"{metric} interval"]
        caption = "Each attack at the threshold, in %. Lower is better."
        name = f"attacks {sets[0].name}" if title else "attacks"
        notes = self._seeds_note if sets[-1] is self._sets[-1] else []
        return DataTable(name, f"{title} {caption}".strip(), Table(header, [lines]), notes)

    def thresholds(self, threshold_note: str) -> DataTable:
        lines = []
        for each in self._sets:
            thresholds = "; ".join(map(repr, each.thresholds))
            name = each.name if len(self._sets) > 1 else ""
            lines.append([name, thresholds, *self._rate_cells(each.bpcer)])
        is_fold = self._table.headline.key.test_set is not Aggregate.MEAN
        header = [
            "fold" if is_fold else "test set",
            "threshold",
            "BPCER",
            "95% interval",
            "rejected",
        ]
        return DataTable("thresholds", threshold_note, Table(header, [lines]), self._seeds_note)

    def _rate_cells(self, rate: CountedRate | None) -> list[str]:
        if rate is None:
            return ["", "", ""]
        formatter = self._formatter
        return [formatter.value(rate.row), formatter.interval(rate.row), CountCell.of(rate.counts)]

    def _title(self, rates: RatesInSet) -> str:
        """Say what a fold or a test set stands for."""
        folds = self._protocol.folds if self._protocol else None
        if folds and folds.train_on == "this":
            return f"Trained on {rates.name}, so that these attacks are unseen."
        if folds:
            return f"Trained without {rates.name}, so that these attacks are unseen."
        if self._protocol and self._protocol.domains:
            return f"Tested on the unseen {self._protocol.domains.each} {rates.name}."
        return f"Test set {rates.name}."
