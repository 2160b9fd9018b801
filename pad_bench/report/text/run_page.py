"""Lays out the metrics of one stored run, for `padbench run` and `enter`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pad_bench.evaluation.estimate_table import EstimateTable, Row
from pad_bench.evaluation.keys import Aggregate, EstimateKey
from pad_bench.evaluation.measurement import fixed_threshold
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.page import Caption, Lines, Page, Prose, Table, hint
from pad_bench.report.text import notes
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.domain_table import domain_section
from pad_bench.report.text.fold_tables import fold_tables
from pad_bench.report.text.fusion_tables import fusion_section
from pad_bench.report.text.morph_tables import morph_section
from pad_bench.report.text.role_tables import roles_section
from pad_bench.report.text.tuning_tables import tuning_section
from pad_bench.results.record import Record

EER_IN_PAPER = "The EER uses the test set's own threshold."
ORACLE_NOTE = Prose(
    "Oracle ACER, which papers print, is optimistic: its threshold fits the test set.",
    in_paper="Oracle ACER is optimistic: its threshold is tuned on the test set.",
)


def run_page(system: SystemScores, table: EstimateTable) -> Page:
    formatter = run_formatter(system)
    return [
        notes.system_heading(system),
        headline_paragraph(system, table, formatter),
        *main_section(system, table, formatter),
        *_thresholds_section(system),
        *closing_notes(system, table, formatter),
    ]


def _thresholds_section(system: SystemScores) -> Page:
    """Give the threshold of each ranked model. All test sets of a job share it."""
    by_fold: dict[str, dict[int, str]] = defaultdict(dict)
    for scored in system.ranked_test_sets:
        if scored.seed not in by_fold[scored.fold]:
            by_fold[scored.fold][scored.seed] = f"{fixed_threshold(system, scored):.6g}"
    lines = [[fold, *by_seed.values()] for fold, by_seed in by_fold.items()]
    seeds = list(by_fold[system.folds[0]])
    if len(lines) == len(seeds) == 1:
        return [f"Threshold: a score at or above {lines[0][1]} is called an attack."]
    return [
        Caption(
            "Thresholds. A score at or above its model's is called an attack:",
            in_paper="The threshold of each model",
        ),
        Table(["fold", *(f"seed {seed}" for seed in seeds)], [lines], splits_to_fit=True),
    ]


def run_formatter(system: SystemScores) -> CellFormatter:
    return CellFormatter(digits=1, morphs=system.first_test_file.morphs)


def headline_paragraph(system: SystemScores, table: EstimateTable, formatter: CellFormatter) -> str:
    lines = list(_headline_lines(system, table, formatter))
    if system.recipes[0].protocol.equalise and not system.tests_each_attack:
        lines.append(_equalising_note(system, table, formatter))
    return Lines.of(lines)


def closing_notes(system: SystemScores, table: EstimateTable, formatter: CellFormatter) -> Page:
    """State the method. This explains the marks, so it comes after all tables."""
    return [Lines.of([*formatter.legend(), *_footnotes(system, table)])]


def main_section(system: SystemScores, table: EstimateTable, formatter: CellFormatter) -> Page:
    """Lay out what a tuned or fused run has decided on dev, and then the results on test."""
    results = [*roles_section(table, formatter), *_results_section(system, table, formatter)]
    on_dev = dev_section(system.records, formatter)
    if not on_dev:
        return results
    # A paper has each table's notes below it, and these two tables share none.
    heading = notes.system_heading(system)
    return [*on_dev, heading.continued("The results on the TEST set follow.", "test"), *results]


def dev_section(records: Sequence[Record], formatter: CellFormatter) -> Page:
    """Lay out a tuned run's settings or a fused run's weights. Other runs get an empty page."""
    return [*tuning_section(records, formatter), *fusion_section(records, formatter)]


def _results_section(system: SystemScores, table: EstimateTable, formatter: CellFormatter) -> Page:
    """Lay out the results in the kind of table that suits the protocol's folds and test sets."""
    protocol = system.recipes[0].protocol
    if system.tests_each_attack:
        return morph_section(system, table, formatter)

    if protocol.domains and protocol.domains.train_category:
        category = protocol.domains.train_category
        caption = f"ACER % (oracle ACER %) after training on {category} attacks, by unseen domain:"
        return [Caption(caption), *fold_tables(system, table, formatter)]

    if protocol.domains or protocol.lists:
        return domain_section(system, table, formatter)

    fold_rule = protocol.folds
    # Unless each fold holds out a single species, a fold tests several unseen ones.
    if fold_rule and (fold_rule.train_on == "this" or fold_rule.each != "attack"):
        role = "training" if fold_rule.train_on == "this" else "held-out"
        caption = f"ACER % (oracle ACER %) of each unseen attack, by {role} {fold_rule.each}:"
        return [Caption(caption), *fold_tables(system, table, formatter)]

    species_table = _species_table(table, formatter, system.folds, unseen=fold_rule is not None)
    return [
        Caption("Values in %:", f"Results for each attack, in %. {EER_IN_PAPER}"),
        species_table,
    ]


def _species_table(
    table: EstimateTable, formatter: CellFormatter, folds: list[str], *, unseen: bool
) -> Table:
    """Lay out a line for each species.

    If the species are `unseen`, each has a fold of its own. Otherwise all share one fold, and the
    table ends with the result on that whole test set.
    """

    def line(label: str, key: EstimateKey) -> list[str]:
        cells = [label]
        for metric in ("apcer", "bpcer", "acer", "acer-oracle", "eer", "auc"):
            row = table.row(key, metric)
            cells.append(formatter.value(row))
            if metric == "acer":
                cells.append(formatter.short_interval(row))
        return cells

    sections = [
        [line(name, key) for fold in folds for name, key in table.keys_by_attack(fold).items()]
    ]
    if table.headline_row and len(sections[0]) > 1:
        summary = [line("mean", replace(table.all_attacks_key(), attack=Aggregate.MEAN))]
        if not unseen:
            summary.append(
                line(formatter.adapt_to_morphs("all, worst APCER"), table.all_attacks_key())
            )
        sections.append(summary)
    header = [
        "unseen attack" if unseen else "attack",
        formatter.adapt_to_morphs("APCER"),
        "BPCER",
        "ACER",
        "ACER\ninterval",
        "oracle\nACER",
        "EER",
        "AUC",
    ]
    return Table(header, sections)


def _headline_lines(
    system: SystemScores, table: EstimateTable, formatter: CellFormatter
) -> Iterator[str]:
    """Yield the sentences that state the headline, or that say why the run has none."""
    recipe = system.recipes[0]
    headline = table.headline
    row = table.headline_row
    if row is None:
        yield f"No headline: this is {len(system.folds)} of {len(recipe.all_folds)} folds."
        return

    metric = formatter.metric_title(headline.metric)
    text = f"Headline: {metric} {_value_with_interval(formatter, row)}, {headline.scope}"
    if recipe.incomplete:
        text += ", INCOMPLETE"
    if row["seeds"] > 1:
        text += f"; SD {formatter.percent(row['seed_sd'])} over the seeds"
    yield f"{text}."
    if headline.unranked_reason:
        yield f"That result is UNRANKED: {headline.unranked_reason}."

    unseen_mean = table.row(replace(headline.key, attack=Aggregate.MEAN_UNSEEN), headline.metric)
    if recipe.protocol.domains and unseen_mean:
        category = recipe.protocol.domains.train_category
        yield f"Without the {category} attacks: {_value_with_interval(formatter, unseen_mean)}."


def _equalising_note(system: SystemScores, table: EstimateTable, formatter: CellFormatter) -> str:
    """Say that the images were equalised, and give the headline's metric without equalising."""
    text = "Both classes were brought to one face resolution and encoding."
    if table.keys_by_role():
        text = "All documents were brought to one face resolution and encoding."
    key = replace(table.headline.key, as_distributed=True)
    if row := table.row(key, table.headline.metric):
        label = "As distributed"
        if system.has_non_responses and not system.all_metrics_reject_non_responses:
            label += ", and unlike the headline without the non-responses"
        text += f" {label}: {_value_with_interval(formatter, row)}."
    return text


def _value_with_interval(formatter: CellFormatter, row: Row) -> str:
    return f"{formatter.value(row)}% ({formatter.interval(row)})"


def _footnotes(system: SystemScores, table: EstimateTable) -> list[str]:
    lines = [notes.threshold_note(system, table)]
    has_oracle_acer_column = not system.tests_each_attack and system.headline.metric != "hter"
    if has_oracle_acer_column:
        lines.append(ORACLE_NOTE)
    lines.append(notes.interval_note([system]))
    if system.level == "frame":
        lines.append("The rates count frames, not whole samples.")
    lines += list(notes.missing_sample_notes(system)) or [hint("Every test sample got a score.")]
    lines += notes.fit_notes(system)
    return lines
