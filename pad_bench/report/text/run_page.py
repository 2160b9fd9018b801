"""Lays out a run's figures for people."""

from collections.abc import Iterator
from dataclasses import replace

from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.keys import EstimateKey, Over
from pad_bench.evaluation.system import SystemScores
from pad_bench.report.formats import Page, Table, terminal_table
from pad_bench.report.text import notes
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.morph_tables import method_tables
from pad_bench.report.text.scores_page import group_table
from pad_bench.report.text.set_table import set_tables

WIDTH = 80
ORACLE = "Oracle ACER, which papers print, picks it on the test scores and is optimistic."


def run_page(system: SystemScores, table: EstimateTable) -> Page:
    protocol, folds = system.recipes[0].protocol, system.folds
    rule, domains = protocol.folds, protocol.domains
    page: Page = [notes.identity(system)]
    formatter = CellFormatter(1, morphs=system.scores.morphs)
    if system.tests_each_attack:
        page += method_tables(system, table, formatter)
    elif domains and domains.train_category:
        seen = domains.train_category
        page.append(f"ACER % (oracle ACER %) after training on {seen} attacks, by unseen domain:")
        page += _fit_width(table, formatter, folds, _categories(system))
    elif domains or protocol.lists:
        page += set_tables(system, table, formatter)
    elif rule and (rule.train_on == "this" or rule.each != "attack"):
        role = "training" if rule.train_on == "this" else "held-out"
        page.append(f"ACER % (oracle ACER %) of each unseen attack, by {role} {rule.each}:")
        page += _fit_width(table, formatter, folds, _categories(system))
    else:
        page += ["Figures in %:", _species_table(table, formatter, folds, known=rule is None)]
    if table.groups():
        for fold in folds:
            page += [f"Fold {fold}, by group:", group_table(table, formatter, table.whole(fold))]
    headline = [*_headline(system, table, formatter), *_as_distributed(system, table, formatter)]
    page.append("\n".join([*headline, *formatter.legend()]))
    method = [notes.threshold_note(system, table)]
    if not system.tests_each_attack and system.headline.metric != "hter":
        method.append(ORACLE)
    method.append(notes.interval_note([system]))
    if system.level == "frame":
        method.append("The rates count frames, not whole samples.")
    cautions = list(notes.cautions(system)) or ["Every test sample got a score."]
    return [*page, "\n".join([*method, *cautions, *notes.fit_notes(system)])]


def _categories(system: SystemScores) -> dict[str, list[str]]:
    """The tested species of each category, in the order of the folds."""
    found: dict[str, set[str]] = {fold: set() for fold in system.recipes[0].all_folds}
    for trial in system.test_sets:
        attacks = trial.test.rows.reindex(columns=["species", "text:category"]).astype(object)
        for species, category in attacks.dropna(subset="species").fillna("").to_numpy():
            found.setdefault(category, set()).add(species)
    return {category: sorted(species) for category, species in found.items()}


def _fit_width(
    table: EstimateTable,
    formatter: CellFormatter,
    folds: list[str],
    categories: dict[str, list[str]],
) -> list[Table]:
    """One table, or several with a part of the folds each if that is too wide."""
    whole = _fold_table(table, formatter, folds, categories)
    if len(folds) == 1 or max(map(len, terminal_table(whole).splitlines())) <= WIDTH:
        return [whole]
    halves = folds[: len(folds) // 2], folds[len(folds) // 2 :]
    return [part for half in halves for part in _fit_width(table, formatter, half, categories)]


def _fold_table(
    table: EstimateTable,
    formatter: CellFormatter,
    folds: list[str],
    categories: dict[str, list[str]],
) -> Table:
    """The TACL paper's Table 4, turned so that its 14 attacks are rows."""

    def keys(attack: str | Over) -> list[EstimateKey]:
        return [replace(table.whole(fold), attack=attack) for fold in folds]

    def with_oracle(key: EstimateKey) -> str:
        acer, oracle = table.row(key, "acer"), table.row(key, "acer-oracle")
        return f"{formatter.value(acer)} ({formatter.value(oracle):>4})" if acer else "-"

    def line(label: str, attack: Over, metric: str) -> list[str]:
        return ["", label, *(formatter.value(table.row(key, metric)) for key in keys(attack))]

    sections = []
    for category, species in categories.items():
        names = [name for name in species if any(table.row(key, "acer") for key in keys(name))]
        lines = [["", name, *map(with_oracle, keys(name))] for name in names]
        if lines:
            lines[0][0] = category
            sections.append(lines)
    summary = []
    for mean, label in {Over.MEAN: "mean", Over.MEAN_UNSEEN: "mean of unseen kinds"}.items():
        rows = [table.row(key, "acer") for key in keys(mean)]
        if any(rows):
            summary.append(["", label, *map(with_oracle, keys(mean))])
            summary.append(["", "its interval", *map(formatter.short_interval, rows)])
    summary += [
        line("worst attack", Over.ALL, "acer"),
        line("mean at dev EER", Over.MEAN, "acer-dev-eer"),
        line("BPCER", Over.ALL, "bpcer"),
    ]
    return Table(["", "attack", *folds], [*sections, summary], text_columns=2)


def _species_table(
    table: EstimateTable, formatter: CellFormatter, folds: list[str], known: bool
) -> Table:
    """One row per species, whether each has a fold of its own or all share one."""

    def line(label: str, key: EstimateKey) -> list[str]:
        metrics = ("apcer", "bpcer", "acer", "acer-oracle", "eer", "auc")
        rows = [table.row(key, metric) for metric in metrics]
        values = list(map(formatter.value, rows))
        return [label, *values[:3], formatter.short_interval(rows[2]), *values[3:]]

    sections = [[line(*attack) for fold in folds for attack in table.attacks(fold).items()]]
    if table.headline_row:
        sections.append([line("mean", replace(table.whole(), attack=Over.MEAN))])
        if known:
            sections[1].append(line(formatter.term("all, worst APCER"), table.whole()))
    columns = [
        formatter.term("APCER"),
        "BPCER",
        "ACER",
        "ACER\ninterval",
        "oracle\nACER",
        "EER",
        "AUC",
    ]
    return Table(["attack" if known else "unseen attack", *columns], sections)


def _headline(
    system: SystemScores, table: EstimateTable, formatter: CellFormatter
) -> Iterator[str]:
    headline, row, recipe = table.headline, table.headline_row, system.recipes[0]
    if row is None:
        yield f"No headline figure: this is {len(system.folds)} of {len(recipe.all_folds)} folds."
        return
    scope = f"{headline.scope}, INCOMPLETE" if recipe.incomplete else headline.scope
    spread = f"; SD {formatter.percent(row['seed_sd'])} over the seeds" if row["seeds"] > 1 else ""
    figure = (
        f"{formatter.title(headline.metric)} {formatter.value(row)}% ({formatter.interval(row)})"
    )
    yield f"Headline: {figure}, {scope}{spread}."
    if headline.unranked:
        yield f"That figure is UNRANKED: {headline.unranked}."
    unseen = table.row(replace(headline.key, attack=Over.MEAN_UNSEEN), headline.metric)
    if recipe.protocol.domains and unseen:
        without = f"Without the {recipe.protocol.domains.train_category} attacks"
        yield f"{without}: {formatter.value(unseen)}% ({formatter.interval(unseen)})."


def _as_distributed(
    system: SystemScores, table: EstimateTable, formatter: CellFormatter
) -> Iterator[str]:
    if system.recipes[0].protocol.equalise and not system.tests_each_attack:
        text = "Both classes were brought to one face resolution and encoding."
        key = replace(table.headline.key, as_distributed=True)
        if row := table.row(key, table.headline.metric):
            text += f" As distributed: {formatter.value(row)}% ({formatter.interval(row)})."
        yield text
