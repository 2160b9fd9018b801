"""Lays out a run's figures for people."""

from collections.abc import Iterator

import pandas as pd

from pad_bench.analysis.system import System
from pad_bench.data.words import MEAN_UNSEEN
from pad_bench.report import notes
from pad_bench.report.cells import Sheet, by_test_set
from pad_bench.report.formats import Page, Table, terminal_table
from pad_bench.report.method_tables import method_tables
from pad_bench.report.scores_page import group_table
from pad_bench.report.set_table import set_tables
from pad_bench.splits.protocol import AS_DISTRIBUTED

WIDTH = 80
ORACLE = "Oracle ACER, which papers print, picks it on the test scores and is optimistic."


def run_page(system: System, rows: pd.DataFrame) -> Page:
    recipe = system.recipes[0]
    rule, folds = recipe.protocol.folds, system.folds
    page: Page = [notes.identity(system)]
    each_attack = system.tests_each_attack
    shown = by_test_set(rows) if each_attack else rows[rows["test_set"] == system.headline_set]
    sheet = Sheet(shown, 1, morphs=system.scores.morphs)
    domains = recipe.protocol.domains
    if each_attack:
        page += method_tables(system, sheet, rows)
    elif domains and domains.train_category:
        seen = domains.train_category
        page.append(f"ACER % (oracle ACER %) after training on {seen} attacks, by unseen domain:")
        page += _fit_width(sheet, folds, _categories(system))
    elif domains or recipe.protocol.lists:
        page += set_tables(system, sheet, rows)
    elif rule and (rule.train_on == "this" or rule.each != "attack"):
        role = "training" if rule.train_on == "this" else "held-out"
        page.append(f"ACER % (oracle ACER %) of each unseen attack, by {role} {rule.each}:")
        page += _fit_width(sheet, folds, _categories(system))
    else:
        page += ["Figures in %:", _species_table(sheet, folds, known=rule is None)]
    for fold in folds if sheet.groups() else ():
        page += [
            f"Fold {fold}, by group:",
            group_table(sheet, fold, "mean" if each_attack else "all"),
        ]
    page.append(
        "\n".join(
            [*_headline(system, sheet), *_as_distributed(system, sheet, rows), *sheet.legend()]
        )
    )
    method = [
        notes.threshold_origin(system),
        *[ORACLE] * (not each_attack and system.headline.metric != "hter"),
        notes.interval_method([system], rows),
        *["Figures count frames, not videos."] * (system.level == "frame"),
    ]
    cautions = list(notes.cautions(system)) or ["Every test sample got a score."]
    return [*page, "\n".join([*method, *cautions, *notes.fit_notes(system)])]


def _categories(system: System) -> dict[str, list[str]]:
    """The tested species of each category, in the order of the folds."""
    found: dict[str, set[str]] = {fold: set() for fold in system.recipes[0].all_folds}
    for trial in system.trials:
        attacks = trial.test.rows.reindex(columns=["species", "text:category"]).astype(object)
        for species, category in attacks.dropna(subset="species").fillna("").to_numpy():
            found.setdefault(category, set()).add(species)
    return {category: sorted(species) for category, species in found.items()}


def _fit_width(sheet: Sheet, folds: list[str], categories: dict[str, list[str]]) -> list[Table]:
    """One table, or several with a part of the folds each if that is too wide."""
    table = _fold_table(sheet, folds, categories)
    if len(folds) == 1 or max(map(len, terminal_table(table).splitlines())) <= WIDTH:
        return [table]
    halves = folds[: len(folds) // 2], folds[len(folds) // 2 :]
    return [table for half in halves for table in _fit_width(sheet, half, categories)]


def _fold_table(sheet: Sheet, folds: list[str], categories: dict[str, list[str]]) -> Table:
    """The TACL paper's Table 4, turned so that its 14 attacks are rows."""

    def with_oracle(fold: str, attack: str) -> str:
        acer, oracle = (sheet.row(fold, attack, metric) for metric in ("acer", "acer-oracle"))
        return f"{sheet.value(acer)} ({sheet.value(oracle):>4})" if acer else "-"

    def line(label: str, attack: str, metric: str) -> list[str]:
        return ["", label, *(sheet.value(sheet.row(fold, attack, metric)) for fold in folds)]

    sections = []
    for category, species in categories.items():
        names = [name for name in species if any(sheet.row(f, name, "acer") for f in folds)]
        lines = [["", name, *(with_oracle(fold, name) for fold in folds)] for name in names]
        if lines:
            lines[0][0] = category
            sections.append(lines)
    summary = []
    for attack, label in {"mean": "mean", MEAN_UNSEEN: "mean of unseen kinds"}.items():
        if sheet.row(folds[0], attack, "acer"):
            intervals = (sheet.interval(sheet.row(fold, attack, "acer")) for fold in folds)
            summary.append(["", label, *(with_oracle(fold, attack) for fold in folds)])
            summary.append(["", "its interval", *(i.replace(" to ", "-") for i in intervals)])
    summary += [
        line("worst attack", "all", "acer"),
        line("mean at dev EER", "mean", "acer-dev-eer"),
        line("BPCER", "all", "bpcer"),
    ]
    return Table(["", "attack", *folds], [*sections, summary], text_columns=2)


def _species_table(sheet: Sheet, folds: list[str], known: bool) -> Table:
    """One row per species, whether each has a fold of its own or all share one."""

    def line(label: str, fold: str, attack: str) -> list[str]:
        metrics = ("apcer", "bpcer", "acer", "acer-oracle", "eer", "auc")
        rows = [sheet.row(fold, attack, metric) for metric in metrics]
        values = list(map(sheet.value, rows))
        return [label, *values[:3], sheet.interval(rows[2]).replace(" to ", "-"), *values[3:]]

    sections = [[line(name, fold, name) for fold in folds for name in sheet.species(fold)]]
    if sheet.row("mean", "mean", "acer"):
        sections.append([line("mean", "mean", "mean")])
        if known:
            sections[1].append(line(sheet.term("all, worst APCER"), "mean", "all"))
    columns = [sheet.term("APCER"), "BPCER", "ACER", "ACER\ninterval", "oracle\nACER", "EER", "AUC"]
    return Table(["attack" if known else "unseen attack", *columns], sections)


def _headline(system: System, sheet: Sheet) -> Iterator[str]:
    headline, folds = system.headline, len(system.folds)
    row = sheet.row("mean", headline.attack, "headline")
    if row is None:
        yield f"No headline figure: this is {folds} of {len(system.recipes[0].all_folds)} folds."
        return
    scope = "mean over attacks" if headline.attack == "mean" else "whole test set"
    scope += " and folds" if folds > 1 and headline.attack == "mean" else ""
    if headline.attack == "all" and (folds > 1 or system.headline_set == "mean"):
        scope = f"mean over {'folds' if folds > 1 else 'test sets'}"
    scope += ", INCOMPLETE" * bool(system.recipes[0].incomplete)
    spread = f"; SD {sheet.percent(row['seed_sd'])} over the seeds" if row["seeds"] > 1 else ""
    figure = f"{sheet.title(headline.metric)} {sheet.value(row)}% ({sheet.interval(row)})"
    yield f"Headline: {figure}, {scope}{spread}."
    domains = system.recipes[0].protocol.domains
    if domains and (unseen := sheet.row("mean", MEAN_UNSEEN, headline.metric)):
        without = f"Without the {domains.train_category} attacks"
        yield f"{without}: {sheet.value(unseen)}% ({sheet.interval(unseen)})."


def _as_distributed(system: System, sheet: Sheet, rows: pd.DataFrame) -> Iterator[str]:
    if system.recipes[0].protocol.equalise and not system.tests_each_attack:
        as_is = rows[rows["test_set"] == system.headline_set + AS_DISTRIBUTED]
        row = Sheet(as_is, 1, morphs=False).row(
            "mean", system.headline.attack, system.headline.metric
        )
        figure = f" As distributed: {sheet.value(row)}% ({sheet.interval(row)})." * bool(row)
        yield f"Both classes were brought to one face resolution and encoding.{figure}"
