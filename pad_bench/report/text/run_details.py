"""Lays out a stored run for `padbench evaluate`: the run's own table, and a score file's details.

A threshold and its error counts belong to one model, so they are given for each fold and seed. The
rates are means over the seeds.
"""

from dataclasses import replace

from pad_bench.console import wrap
from pad_bench.evaluation.estimate import EstimateDetails
from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.keys import Aggregate, EstimateKey
from pad_bench.evaluation.means import EstimatesBySeed
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.units import subjects
from pad_bench.report.page import Caption, Page, Table
from pad_bench.report.text import scores_page
from pad_bench.report.text.cells import CellFormatter, count_out_of
from pad_bench.report.text.run_page import (
    closing_notes,
    headline_paragraph,
    main_section,
    run_formatter,
)

NAME_WIDTH = 20
COUNTS_WIDTH = 20


def run_details_page(
    system: SystemScores, table: EstimateTable, by_seed: EstimatesBySeed, metrics: dict[str, Metric]
) -> Page:
    """Return the page without its heading."""
    formatter = run_formatter(system)
    page: Page = [
        headline_paragraph(system, table, formatter),
        *main_section(system, table, formatter),
    ]
    precise = formatter.with_digits(2)
    page += _thresholds_section(system, by_seed)
    page += _species_counts_section(system, table, by_seed, precise)
    for fold in table.summary_folds():
        page += _metrics_section(system, table, metrics, precise, fold)
    page += _curve_by_fold_section(system, table, precise)
    if table.groups():
        for fold in system.folds:
            caption = Caption(f"Fold {fold}, by group:", f"Fold {fold} by group, in %")
            groups = scores_page.group_table(table, formatter, table.all_attacks_key(fold))
            page += [caption, groups.without_empty_columns()]
    return [*page, *closing_notes(system, table, formatter)]


def _key(metric: str, scored: ScoredTestSet) -> EstimateKey:
    return EstimateKey(metric, scored.fold, scored.test_set, Aggregate.ALL, scored.as_distributed)


def _set_title(system: SystemScores) -> str:
    return "test set" if system.headline_key.test_set is Aggregate.MEAN else "fold"


def _set_name(system: SystemScores, scored: ScoredTestSet) -> str:
    """Name a test set by its fold, its own name or both, whichever tell it from the others."""
    parts = [system.name_of(replace(scored, as_distributed=False))]
    if len(system.folds) > 1 and parts != [scored.fold]:
        parts.insert(0, scored.fold)
    if scored.as_distributed:
        parts.append("as is")
    return wrap(", ".join(parts), NAME_WIDTH)


def _thresholds_section(system: SystemScores, by_seed: EstimatesBySeed) -> Page:
    """Lay out a line for each model and test set, with its threshold and the errors at it."""
    lines_by_variant: dict[bool, list[list[str]]] = {}
    for scored in system.test_sets:
        details = by_seed[scored.seed][_key("hter", scored)].details
        line = [
            _set_name(system, scored),
            str(scored.seed),
            repr(details.threshold),
            count_out_of(details.attack_errors, details.attacks),
            count_out_of(details.bona_fide_errors, details.bona_fide),
        ]
        lines_by_variant.setdefault(scored.as_distributed, []).append(line)
    header = [_set_title(system), "seed", "threshold", "attacks\naccepted", "bona fide\nrejected"]
    tested = {subject for scored in system.test_sets for subject in subjects(scored.test.rows)}
    of_subjects = f" of {len(tested):,} subjects" if tested else ""
    counted = "the" if system.all_metrics_reject_non_responses else "the scored"
    caption = (
        f"Thresholds, and errors among {counted} {system.level_name}s{of_subjects}. A score at or "
        "above the threshold is called an attack:"
    )
    return [
        Caption(caption),
        Table(header, list(lines_by_variant.values()), text_columns=2, splits_to_fit=True),
    ]


def _species_counts_section(
    system: SystemScores, table: EstimateTable, by_seed: EstimatesBySeed, formatter: CellFormatter
) -> Page:
    """Lay out each species' APCER and counts, in the test sets that have several species."""
    first_seed = system.test_sets[0].seed
    sections = []
    for scored in system.ranked_test_sets:
        species_names = sorted(scored.test.rows["species"].dropna().unique())
        if scored.seed != first_seed or len(species_names) < 2:
            continue
        lines: list[list[str]] = []
        for species in species_names:
            key = replace(_key("apcer", scored), attack=species)
            row = table.row(key)
            counts = [_accepted(by_seed[seed][key].details) for seed in sorted(by_seed)]
            values = [formatter.value(row), formatter.interval(row)]
            set_name = "" if lines else _set_name(system, scored)
            lines.append([set_name, species, *values, wrap(" ".join(counts), COUNTS_WIDTH)])
        sections.append(lines)
    if not sections:
        return []
    counts_title = "accepted,\nby seed" if len(by_seed) > 1 else "accepted"
    header = [_set_title(system), "attack", *scores_page.VALUE_COLUMNS, counts_title]
    caption = Caption(f"{formatter.metric_title('apcer')} of each species at the threshold:")
    return [caption, Table(header, sections, text_columns=2, splits_to_fit=True)]


def _accepted(details: EstimateDetails) -> str:
    return count_out_of(details.attack_errors, details.attacks)


def _metrics_section(
    system: SystemScores,
    table: EstimateTable,
    metrics: dict[str, Metric],
    formatter: CellFormatter,
    fold: str | Aggregate,
) -> Page:
    """Lay out every metric with its interval, for one fold or for the mean over all folds."""
    key = replace(table.headline.key, fold=fold)
    scope = _scope(system, key)
    extra_metrics = scores_page.extra_metrics_by_need(table, metrics)
    has_several_species = len(table.keys_by_attack(fold)) > 1
    # With one species at a time, the pooled rates equal the others.
    names = ["apcer", "bpcer", "acer"]
    if key.attack is Aggregate.ALL and has_several_species:
        names = ["apcer", "apcer-pooled", "bpcer", "acer", "hter"]
    lines = scores_page.metric_lines(table, formatter, key, names + extra_metrics["threshold"])
    if key.attack is Aggregate.ALL and has_several_species:
        lines[0][0] += " worst"

    page: Page = [
        Caption(f"Rates at the threshold{scope}:"),
        Table(["at that threshold", *scores_page.COLUMNS], [lines]),
        *scores_page.dev_eer_section(system, table, formatter, key, extra_metrics["dev"]),
        Caption(
            f"On the curve, each at its own oracle threshold{scope}:",
            in_paper=scores_page.CURVE_CAPTION.in_paper + scope,
        ),
        scores_page.curve_table(table, formatter, key, extra_metrics["scores"]),
    ]
    if has_several_species:
        mean = replace(key, attack=Aggregate.MEAN)
        keys = table.keys_by_attack(fold)
        page += scores_page.curve_breakdown(table, formatter, "attack", keys, mean)
    if system.has_non_responses:
        page.append(scores_page.non_response_table(table, formatter, key))

    fitted: Page = []
    for part in page:
        if isinstance(part, Table):
            part = replace(
                part.without_empty_columns(),
                caption=part.caption and part.caption + scope,
            )
        fitted.append(part)
    return fitted


def _scope(system: SystemScores, key: EstimateKey) -> str:
    """Return what the values under a key cover, as in `, mean over attacks and seeds`."""
    averaged = []
    if key.attack is Aggregate.MEAN:
        averaged.append("attacks")
    elif key.test_set is Aggregate.MEAN:
        averaged.append("test sets")
    if key.fold is Aggregate.MEAN and len(system.folds) > 1:
        averaged.append("folds")
    if len({scored.seed for scored in system.test_sets}) > 1:
        averaged.append("seeds")
    scope = f", in fold {key.fold}" if isinstance(key.fold, str) else ""
    return f"{scope}, mean over {' and '.join(averaged)}" if averaged else scope


def _curve_by_fold_section(
    system: SystemScores, table: EstimateTable, formatter: CellFormatter
) -> Page:
    """Lay out the metrics on the curve for each fold or test set, unless those are attacks."""
    if not table.headline_row:  # then each fold has had its own section
        return []
    key = table.headline.key
    lists = system.recipes[0].protocol.lists
    if lists:
        keys = {name: replace(key, test_set=name) for name in lists.tests}
    else:
        keys = {fold: replace(key, fold=fold) for fold in system.folds}
    if len(keys) < 2 or keys.keys() == table.keys_by_attack().keys():
        return []
    return scores_page.curve_breakdown(table, formatter, "test set" if lists else "fold", keys, key)
