"""Lays out the metrics of one score file, for `padbench evaluate`."""

from dataclasses import replace

from pad_bench.console import wrap
from pad_bench.evaluation.estimate_table import EstimateTable, Row
from pad_bench.evaluation.keys import HEADLINE, Aggregate, EstimateKey
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.system import SystemScores
from pad_bench.evaluation.units import subjects
from pad_bench.report.page import Caption, Lines, Page, Table
from pad_bench.report.text import notes
from pad_bench.report.text.answers import listed
from pad_bench.report.text.cells import CellFormatter, count_out_of
from pad_bench.report.text.role_tables import roles_section

VALUE_COLUMNS = ["%", "95% interval"]
COLUMNS = [*VALUE_COLUMNS, "attacks\naccepted", "bona fide\nrejected"]
STANDARD_METRICS = {
    *("apcer", "apcer-pooled", "bpcer", "acer", "hter", "acer-oracle"),
    *("eer", "auc", "apnrr", "apnrr-worst", "bpnrr", HEADLINE),
}
"""The metrics that have a fixed line on the page, or that are deliberately left off it.

Any other metric, such as a plugin's, is added to the table that matches what the metric needs.
"""
DEV_EER_CAPTION = "Error rates at the threshold of the dev set's EER, in %"
CURVE_CAPTION = Caption(
    "On the curve, each at its own oracle threshold:",
    in_paper="Metrics on the curve, in %, each at a threshold that is tuned on the test set",
)


def scores_page(system: SystemScores, table: EstimateTable, metrics: dict[str, Metric]) -> Page:
    """Return the page without its heading."""
    formatter = CellFormatter(digits=2, morphs=system.first_test_file.morphs)
    extra_metrics = extra_metrics_by_need(table, metrics)
    key = table.all_attacks_key()

    page: Page = [_describe_size(system)]
    page += _threshold_section(system, table, formatter, extra_metrics["threshold"])
    page += dev_eer_section(system, table, formatter, key, extra_metrics["dev"])
    has_curve = "eer" in table.metrics()  # data of one class has none
    if has_curve:
        page += [CURVE_CAPTION, curve_table(table, formatter, key, extra_metrics["scores"])]
    if has_curve and len(table.keys_by_attack()) > 1:
        keys = table.keys_by_attack()
        mean = replace(key, attack=Aggregate.MEAN)
        page += curve_breakdown(table, formatter, "attack", keys, mean)
    page += roles_section(table, formatter)
    if table.groups():
        page += [Caption("By group:", "Results by group, in %"), group_table(table, formatter, key)]
    if system.first_test_file.rows["score"].isna().any():
        page.append(non_response_table(table, formatter, key))
    else:
        page.append("Every sample got a score.")
    if not has_curve:
        page.append(f"With {system.first_test_file.classes[0]} samples only, no other rate exists.")

    footnotes = [
        notes.interval_note([system]),
        *formatter.legend(),
        *notes.missing_sample_notes(system),
    ]
    page.append(Lines.of(footnotes))
    return page


def extra_metrics_by_need(table: EstimateTable, metrics: dict[str, Metric]) -> dict[str, list[str]]:
    """Return the measured metrics that have no fixed line on the page, by what they need."""
    extra_metrics: dict[str, list[str]] = {"threshold": [], "dev": [], "scores": []}
    for name in table.metrics():
        if name not in STANDARD_METRICS:
            extra_metrics[metrics[name].spec.needs].append(name)
    return extra_metrics


def _describe_size(system: SystemScores) -> str:
    """Say how many samples of each class, and how many subjects, the score file has."""
    rows = system.first_test_file.rows
    attack_count = int(rows["species"].notna().sum())
    attack_word = "morphs" if system.first_test_file.morphs else "attacks"
    text = (
        f"{len(rows):,} {system.level_name}s: {len(rows) - attack_count:,} bona fide, "
        f"{attack_count:,} {attack_word}"
    )
    if subject_count := len(subjects(rows)):
        text += f"; {subject_count:,} subjects"
    return text


def estimate_line(formatter: CellFormatter, label: str, row: Row | None) -> list[str]:
    """Return a table line with a label and the cells under `COLUMNS`.

    A rate that concerns only one class leaves the other class's error count empty.
    """
    assert row is not None
    attack_errors = count_out_of(row["attack_errors"], row["attacks"])
    bona_fide_errors = count_out_of(row["bona_fide_errors"], row["bona_fide"])
    return [
        label,
        formatter.value(row),
        formatter.interval(row),
        "" if row["metric"] == "bpcer" else attack_errors,
        "" if row["metric"] in ("apcer", "apcer-pooled") else bona_fide_errors,
    ]


def metric_lines(
    table: EstimateTable, formatter: CellFormatter, key: EstimateKey, metrics: list[str]
) -> list[list[str]]:
    """Return a table line for each of these metrics, on the part of the scores that `key` names."""
    lines = []
    for metric in metrics:
        label = (
            "least ACER (optimistic)" if metric == "acer-oracle" else formatter.metric_title(metric)
        )
        lines.append(estimate_line(formatter, label, table.row(key, metric)))
    return lines


def _threshold_section(
    system: SystemScores, table: EstimateTable, formatter: CellFormatter, extra_metrics: list[str]
) -> Page:
    """Say how the threshold was fixed and, if there is one, lay out the error rates at it."""
    threshold_note = notes.threshold_note(system, table)
    rate = table.row(table.all_attacks_key(), "bpcer") or table.row(
        table.all_attacks_key(), "apcer"
    )
    if not rate:  # they are measured only if there is a threshold
        return [threshold_note]
    side = "at or above" if system.first_test_file.higher_means == "attack" else "below"
    page: Page = [
        Lines.of([threshold_note, f"A score {side} {rate['threshold']!r} is called an attack."]),
        _threshold_table(system, table, formatter, extra_metrics),
    ]
    if reason := table.headline.unranked_reason:
        page.append(f"These rates cannot be compared with another system's: {reason}.")
    return page


def _threshold_table(
    system: SystemScores, table: EstimateTable, formatter: CellFormatter, extra_metrics: list[str]
) -> Table:
    def overall_line(label: str, metric: str) -> list[str]:
        row = table.row(table.all_attacks_key(), metric)
        return estimate_line(formatter, formatter.adapt_to_morphs(label), row)

    key = table.all_attacks_key()
    sections = []
    species = table.keys_by_attack()
    if len(species) > 1:
        apcer_label = formatter.metric_title("apcer")
        species_lines = [
            estimate_line(formatter, f"{apcer_label} {name}", table.row(key, "apcer"))
            for name, key in species.items()
        ]
        sections.append(species_lines)
        worst = table.row(table.all_attacks_key(), "apcer")
        assert worst is not None
        apcers = table.values_by_attack("apcer")
        names = listed(formatter.worst_attacks(apcers)[0]) if apcers else "none"
        overall = [
            estimate_line(formatter, f"{apcer_label} worst\n{wrap(f'({names})', 24)}", worst),
            overall_line("APCER pooled", "apcer-pooled"),
        ]
    else:
        overall = [overall_line("APCER", "apcer")] if table.row(key, "apcer") else []

    # With one species, HTER equals ACER.
    wanted = ["bpcer", "acer", "hter"] if len(species) > 1 else ["bpcer", "acer"]
    measured = [metric for metric in wanted if table.row(key, metric)]
    overall += [overall_line(metric.upper(), metric) for metric in measured]
    if system.first_test_file.rows["score"].isna().any():
        metric = system.headline.metric
        label = f"{formatter.metric_title(metric)}, non-responses\nrejected"
        row = {**(table.row(key, HEADLINE) or {}), "metric": metric}
        overall.append(estimate_line(formatter, label, row))
    overall += metric_lines(table, formatter, key, extra_metrics)
    sections.append(overall)
    return Table(
        ["at that threshold", *COLUMNS], sections, caption="Error rates at the threshold, in %"
    )


def dev_eer_section(
    system: SystemScores,
    table: EstimateTable,
    formatter: CellFormatter,
    key: EstimateKey,
    metrics: list[str],
) -> Page:
    """Lay out the metrics that take their own threshold from the dev set, if there are any."""
    if system.rule and system.rule.kind == "eer":  # these two would repeat ACER and HTER
        metrics = [name for name in metrics if name not in ("acer-dev-eer", "hter-dev-eer")]
    if len(table.keys_by_attack(key.fold)) == 1 or key.attack is Aggregate.MEAN:
        metrics = [name for name in metrics if name != "hter-dev-eer"]  # it equals that ACER
    if not metrics:
        return []
    lines = metric_lines(table, formatter, key, metrics)
    return [Table(["at dev's EER threshold", *COLUMNS], [lines], caption=DEV_EER_CAPTION)]


def curve_table(
    table: EstimateTable, formatter: CellFormatter, key: EstimateKey, extra_metrics: list[str]
) -> Table:
    """Lay out the metrics that need no fixed threshold.

    Metrics that differ only in their budget, such as `bpcer@apcer=1` and `bpcer@apcer=5`, form a
    family and share a section.
    """
    if len(table.keys_by_attack(key.fold)) == 1 or key.attack is Aggregate.MEAN:
        # With one species at a time, pooling changes nothing.
        extra_metrics = [metric for metric in extra_metrics if "-pooled" not in metric]
    families: dict[str, list[str]] = {}
    for metric in extra_metrics:
        families.setdefault(metric.partition("=")[0], []).append(metric)

    sections = [metric_lines(table, formatter, key, ["eer", "auc", "acer-oracle"])]
    for family in families.values():
        sections.append(metric_lines(table, formatter, key, sorted(family, key=_budget)))
    return Table(["metric", *COLUMNS], sections)


def _budget(metric: str) -> float:
    """Return the number after the `=` in a metric's name, or 0 if there is none."""
    return float(metric.partition("=")[2] or 0)


def curve_breakdown(
    table: EstimateTable,
    formatter: CellFormatter,
    each: str,
    keys: dict[str, EstimateKey],
    mean: EstimateKey,
) -> Page:
    """Lay out the EER, the AUC and the BPCER at each APCER, with a line for each key.

    `each` is what the keys differ in, such as `attack` or `fold`.
    """
    budget_metrics = [name for name in table.metrics() if name.startswith("bpcer@apcer=")]
    budget_metrics.sort(key=_budget)

    def line(label: str, key: EstimateKey) -> list[str]:
        eer = table.row(key, "eer")
        others = [formatter.value(table.row(key, metric)) for metric in ("auc", *budget_metrics)]
        return [label, formatter.value(eer), formatter.interval(eer), *others]

    sections = [[line(name, key) for name, key in keys.items()]]
    if table.row(mean, "eer"):
        sections.append([line("mean", mean)])
    budgets = [f"{metric.partition('=')[2]}%" for metric in budget_metrics]
    subject = "species against all bona fide samples" if each == "attack" else each
    text = formatter.adapt_to_morphs(f"Each {subject}, with BPCER at {len(budgets)} APCERs")
    header = [each, "EER", "95% interval", "AUC", *budgets]
    return [
        Caption(f"{text}:", f"{text}, in %. Each threshold is tuned on the test set."),
        Table(header, sections, splits_to_fit=True),
    ]


def group_table(table: EstimateTable, formatter: CellFormatter, key: EstimateKey) -> Table:
    """Lay out the groups of `--by`, for the fold and the test set that `key` names.

    Each metric has its own section, so that the values to compare are directly above each other.
    """
    sections = []
    for metric in ("apcer", "bpcer", "acer", "eer"):
        lines: list[list[str]] = []
        for group in table.groups():
            if row := table.row(replace(key, group=group), metric):
                section_label = "" if lines else formatter.metric_title(metric)
                lines.append([section_label, *estimate_line(formatter, group, row)])
        if lines:
            sections.append(lines)
    return Table(["", "group", *COLUMNS], sections, text_columns=2)


def non_response_table(table: EstimateTable, formatter: CellFormatter, key: EstimateKey) -> Table:
    """Lay out the non-response rate of each class, and of each species that has non-responses."""

    def line(label: str, row: Row | None) -> list[str]:
        assert row is not None
        if row["metric"] == "bpnrr":
            unscored, scored = row["bona_fide_non_responses"], row["bona_fide"]
        else:
            unscored, scored = row["attack_non_responses"], row["attacks"]
        counts = "" if unscored is None else count_out_of(unscored, unscored + scored)
        return [label, formatter.value(row), formatter.interval(row), counts]

    lines = []
    species = table.keys_by_attack(key.fold)
    if len(species) > 1:
        for name, species_key in species.items():
            apnrr = table.row(species_key, "apnrr")
            if apnrr and apnrr["value"] != 0:
                lines.append(line(f"APNRR {name}", apnrr))
    lines += [
        line(name.upper(), row) for name in ("apnrr", "bpnrr") if (row := table.row(key, name))
    ]
    return Table(
        ["no response", *VALUE_COLUMNS, "samples"], [lines], caption="Non-response rates, in %"
    )
