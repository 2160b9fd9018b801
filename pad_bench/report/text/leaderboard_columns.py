"""Works out the columns of a leaderboard's tables for a `Layout`, and fills them with cells."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from pad_bench.console import wrap
from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.keys import HEADLINE, Aggregate, EstimateKey
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry, RunSummary
from pad_bench.evaluation.leaderboard_layout import ChosenMetric, Layout
from pad_bench.report.page import Table, hint
from pad_bench.report.text.cells import CellFormatter, mark_best

METRIC_TITLE_WIDTH = 10


class Column(NamedTuple):
    """One column of values."""

    title: str
    key: EstimateKey
    shows: Literal["value", "interval", "seed SD", "no score"] = "value"
    group: str = ""
    """The attack or fold above a column, if each of them has several columns."""


class ColumnSet(NamedTuple):
    """The columns of one table, and what they show."""

    caption: str
    columns: list[Column]

    def table(self, label_titles: list[str], sections: list[list[list[str]]]) -> Table:
        """Return the table of these columns, after some leading columns that name the rows."""
        groups = [""] * len(label_titles) + [column.group for column in self.columns]
        return Table(
            [*label_titles, *(column.title for column in self.columns)],
            sections,
            text_columns=len(label_titles),
            groups=groups if any(groups) else (),
            splits_to_fit=True,
        )


class LeaderboardColumns:
    """Lays out the columns of one leaderboard, which must have a run that could be measured."""

    def __init__(self, leaderboard: Leaderboard, layout: Layout, formatter: CellFormatter) -> None:
        summary = leaderboard.reference_summary
        assert summary is not None
        self._leaderboard = leaderboard
        self._layout = layout
        self._formatter = formatter
        self._summary: RunSummary = summary
        self._table: EstimateTable = summary.table
        self._headline = ChosenMetric(summary.table.headline.metric)
        self.metrics = self._metrics_to_show()

    def tables(self) -> list[ColumnSet]:
        """Return the tables of the layout's breakdowns, or else the one of the overall values."""
        folds = self._leaderboard.recipe.all_folds
        if self._layout.by_attack and self._layout.by_fold:
            has_several_attacks = any(len(self._table.keys_by_attack(fold)) > 1 for fold in folds)
            if len(folds) > 1 and has_several_attacks:
                return [*map(self._by_attack, folds), self._by_fold()]
        if self._layout.by_attack:
            return [self._by_attack(None)]
        return [self._by_fold() if self._layout.by_fold else self.overall()]

    def overall(self) -> ColumnSet:
        """Return a column for each metric, over the same attacks and folds as the headline."""
        key = self._table.headline.key
        columns = self._columns({"": key}, interval_of="")
        return ColumnSet(f"{self._subject()}{self._overall_scope()}", columns)

    def cells(self, columns: Sequence[Column]) -> dict[str, list[str]]:
        """Return each shown entry's cells by its label. Only compared detectors can be `Best`."""
        entries = self._leaderboard.shown
        rivals = [entry.label for entry in self._leaderboard.shown_compared]
        cells: dict[str, list[str]] = {entry.label: [] for entry in entries}
        for column in columns:
            by_label = {entry.label: self._cell(entry, column) for entry in entries}
            if column.shows == "value":
                marked = mark_best(
                    [by_label[label] for label in rivals],
                    higher_is_better=self._summary.specs[column.key.metric].higher_is_better,
                )
                by_label.update(zip(rivals, marked, strict=True))
            for label, cell in by_label.items():
                cells[label].append(cell)
        return cells

    def notes(self) -> list[str]:
        """Say which way is better, what orders the rows, and where the worst attack counts."""
        names = list(dict.fromkeys(metric.name for metric in self.metrics))
        higher = [name for name in names if self._summary.specs[name].higher_is_better]
        if higher == names:
            notes = ["Higher is better."]
        elif higher:
            notes = [f"Lower is better, except for {self._titles(higher)}."]
        else:
            notes = ["Lower is better."]

        headline = self._table.headline
        if not self._layout.is_default:
            title = self._formatter.metric_title(headline.metric)
            verb = "ranked" if self._leaderboard.has_ranks else "sorted"
            notes.append(f"The rows are {verb} by {title}, {headline.scope}.")
        if headline.key.attack is Aggregate.ALL and not self._layout.is_default:
            worst_names = [name for name in names if name in self._summary.worst_species_metrics]
            if worst_names:
                notes.append(
                    f"Over several attacks, the worst counts in {self._titles(worst_names)}."
                )
        if (
            self._leaderboard.recipe.protocol.domains
            and self._layout.by_attack
            and not self._layout.by_fold
        ):
            notes.append(hint("For a column for each held-out domain, use --by fold."))
        return notes

    def _metrics_to_show(self) -> list[ChosenMetric]:
        chosen = [
            metric._replace(name=self._headline.name) if metric.name == HEADLINE else metric
            for metric in self._layout.metrics
        ]
        papers_key = self._summary.papers_key
        if self._layout.is_default and papers_key:
            return [self._headline, ChosenMetric(papers_key.metric, papers_key.as_distributed)]
        return list(dict.fromkeys(chosen)) or [self._headline]

    def _by_attack(self, fold: str | None) -> ColumnSet:
        """Return the columns of each attack and of their mean, in one fold or over all folds."""
        headline_key = replace(self._table.headline.key, fold=fold or Aggregate.MEAN)
        keys = self._table.keys_by_attack(fold)
        totals = {"mean": replace(headline_key, attack=Aggregate.MEAN)}
        unseen = replace(headline_key, attack=Aggregate.MEAN_UNSEEN)
        if self._table.row(unseen, self._headline.name):
            totals["mean of\nunseen kinds"] = unseen
        ranked_title = "mean"
        if headline_key.attack is Aggregate.ALL:
            ranked_title = "all"
            totals["all"] = headline_key

        if len(keys) == 1:  # the totals would repeat that attack
            totals, ranked_title = {}, next(iter(keys))

        caption = f"{self._subject()}, by attack"
        if fold:
            caption += f", with the {self._fold_title()} {fold}"
        elif self._is_an_attack_in_several_folds():
            caption += (
                ". An attack's value is the mean over the folds that test it, and the mean is "
                "taken within each fold first"
            )
        return ColumnSet(caption, self._columns(keys | totals, interval_of=ranked_title))

    def _by_fold(self) -> ColumnSet:
        """Return the columns of each fold, or of each test set if there is just one fold."""
        key = self._table.headline.key
        recipe = self._leaderboard.recipe
        protocol = recipe.protocol
        each = self._fold_title()
        keys = {fold: replace(key, fold=fold) for fold in recipe.all_folds}
        if len(keys) == 1 and protocol.tests == "each-attack":
            return self._by_attack(None)
        if len(keys) == 1 and protocol.lists:
            each = "test set"
            keys = {name: replace(key, test_set=name) for name in protocol.lists.tests}
        elif len(keys) == 1:
            return self.overall()
        caption = f"{self._subject()}, by {each}"
        if key.attack is Aggregate.MEAN:
            caption += ", as the mean over its attacks"
        return ColumnSet(caption, self._columns(keys | {"mean": key}, interval_of="mean"))

    def _fold_title(self) -> str:
        """Return what the protocol's folds differ in, such as `held-out domain`."""
        protocol = self._leaderboard.recipe.protocol
        if protocol.domains:
            return f"held-out {protocol.domains.each}"
        if protocol.folds:
            role = "training" if protocol.folds.train_on == "this" else "held-out"
            return f"{role} {protocol.folds.each}"
        return "fold"

    def _columns(self, keys: dict[str, EstimateKey], interval_of: str) -> list[Column]:
        """Return a column for each part of the scores in `keys` and each metric.

        The part `interval_of` also gets the interval of the headline, or else of the first metric
        that has one, and its SD over seeds. The last column has the share of all test samples
        without a score, if any row has such samples.
        """
        with_interval = [m for m in self.metrics if not self._summary.specs[m.name].optimistic]
        main_metric = self._headline if self._headline in self.metrics else None
        if main_metric is None and with_interval:
            main_metric = with_interval[0]

        has_groups = len(keys) > 1 and len(self.metrics) > 1
        columns = []
        for part, part_key in keys.items():
            group = part if has_groups else ""
            for metric in self.metrics:
                key = replace(part_key, metric=metric.name, as_distributed=metric.as_distributed)
                title = wrap(self._title(metric), METRIC_TITLE_WIDTH) if group or not part else part
                columns.append(Column(title, key, "value", group))
                if part == interval_of and metric == main_metric:
                    columns.append(Column("interval", key, "interval", group))
                    if self._has_several_seeds():
                        columns.append(Column("seed\nSD", key, "seed SD", group))
        summaries = [entry.summary for entry in self._leaderboard.shown if entry.summary]
        if any(summary.non_response_share for summary in summaries):
            columns.append(Column("no\nscore", self._table.headline.key, "no score"))
        return columns

    def _cell(self, entry: LeaderboardEntry, column: Column) -> str:
        if entry.summary is None:
            return "-"
        row = entry.summary.table.row(column.key)
        match column.shows:
            case "value":
                return self._formatter.value(row)
            case "interval":
                return self._formatter.short_interval(row)
            case "seed SD":
                return self._formatter.percent(row["seed_sd"]) if row and row["seeds"] > 1 else "-"
            case "no score":
                return self._formatter.percent(entry.summary.non_response_share)

    def _title(self, metric: ChosenMetric) -> str:
        """Return a metric's title, with a mark if it is tuned on the test set."""
        title = self._formatter.metric_title(metric.name)
        if metric.name == "acer-oracle":
            title = "oracle ACER"
        has_oracle_threshold = any(
            key.metric == metric.name and row["threshold_from"] == "oracle"
            for key, row in self._table.items()
        )
        if has_oracle_threshold or self._summary.specs[metric.name].optimistic:
            title = self._formatter.tuned_on_test(title)
        return f"{title} as is" if metric.as_distributed else title

    def _titles(self, names: Sequence[str]) -> str:
        return _listed([self._title(ChosenMetric(name)) for name in names])

    def _subject(self) -> str:
        return f"{_listed([self._title(metric) for metric in self.metrics])} in %"

    def _overall_scope(self) -> str:
        """Return what the overall values cover. Only some metrics take the worst attack."""
        headline = self._table.headline
        if self._layout.is_default or headline.key.attack is Aggregate.MEAN:
            return f", {headline.scope}"
        if len(self._leaderboard.recipe.all_folds) > 1:
            return ", mean over folds"
        return ", mean over test sets" if headline.key.test_set is Aggregate.MEAN else ""

    def _has_several_seeds(self) -> bool:
        shown = self._leaderboard.shown
        return any(len({job.recipe.seed for job in entry.run.jobs}) > 1 for entry in shown)

    def _is_an_attack_in_several_folds(self) -> bool:
        folds = self._leaderboard.recipe.all_folds
        attacks = [attack for fold in folds for attack in self._table.keys_by_attack(fold)]
        return len(set(attacks)) < len(attacks)


def _listed(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
