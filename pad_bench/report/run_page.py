"""Lays out a run's figures for people."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pad_bench.console import some
from pad_bench.report.figures import DEV_BPCER
from pad_bench.report.formats import Page, Table, terminal_table
from pad_bench.results.record import Recipe
from pad_bench.results.store import Result

WIDTH = 80
COLUMNS = {
    "APCER": "apcer",
    "BPCER": "bpcer",
    "ACER": "acer",
    "oracle\nACER": "acer-oracle",
    "EER": "eer",
    "AUC": "auc",
}
THRESHOLDS = {
    "dev-eer": "at the dev set's D-EER",
    "dev-bpcer": f"to reject at most {float(DEV_BPCER):.0%} of the dev set's bona fide samples",
}


class _Figures:
    """One test set's figures, as text in percent."""

    def __init__(self, rows: pd.DataFrame, test_set: str) -> None:
        rows = rows[rows["test_set"] == test_set]
        keys = zip(rows["fold"], rows["attack"], rows["metric"], strict=True)
        self.values = dict(zip(keys, rows["value"], strict=True))

    def species(self, fold: str) -> list[str]:
        names = (attack for name, attack, metric in self.values if (name, metric) == (fold, "acer"))
        return [name for name in names if name not in ("all", "mean")]

    def cell(self, fold: str, attack: str, metric: str) -> str:
        value = self.values.get((fold, attack, metric))
        return "-" if value is None else _percent(value)

    def with_oracle(self, fold: str, attack: str) -> str:
        if (fold, attack, "acer") not in self.values:
            return "-"
        return f"{self.cell(fold, attack, 'acer')} ({self.cell(fold, attack, 'acer-oracle'):>4})"

    def line(self, label: str, fold: str, attack: str) -> list[str]:
        return [label, *(self.cell(fold, attack, metric) for metric in COLUMNS.values())]


def run_page(results: Sequence[Result], rows: pd.DataFrame) -> Page:
    recipe = results[0].record.recipe
    folds = list(dict.fromkeys(result.record.recipe.fold for result in results))
    page: Page = [heading([result.record.recipe for result in results])]
    for test_set in results[0].tests:
        figures = _Figures(rows, test_set)
        rule = recipe.protocol.folds
        if rule and (rule.train_on == "this" or rule.each != "attack"):
            categories = {
                species: category
                for result in results
                for species, category in result.tests[test_set].categories.items()
            }
            role = "training" if rule.train_on == "this" else "held-out"
            page.append(f"ACER % (oracle ACER %) of each unseen attack, by {role} {rule.each}:")
            page += _fit_width(figures, folds, categories, recipe.all_folds)
        else:
            page += ["Figures in %:", _species_table(figures, folds, known=rule is None)]
    page.append("\n".join([*_headline(recipe, rows, len(folds)), *_method(recipe, rows)]))
    if cautions := list(_cautions(results, rows)):
        page.append("\n".join(cautions))
    return page


def heading(recipes: Sequence[Recipe]) -> str:
    recipe = recipes[0]
    seeds = list(dict.fromkeys(str(recipe.seed) for recipe in recipes))
    changes = "".join(f", {name}={recipe.options[name]}" for name in recipe.changed_options)
    data = recipe.dataset + " (SIMULATED DATA)" * recipe.simulated
    if recipe.incomplete:
        data += f" (INCOMPLETE COPY: {recipe.incomplete})"
    return (
        f"Detector {recipe.detector} ({recipe.preset} preset{changes}) on {data}\n"
        f"Protocol {recipe.protocol.name}, version {recipe.protocol.version}; "
        f"seed{'s' * (len(seeds) > 1)} {', '.join(seeds)}"
    )


def _fit_width(
    figures: _Figures, folds: list[str], categories: dict[str, str], order: list[str]
) -> list[Table]:
    """One table, or several with a part of the folds each if that is too wide."""
    table = _fold_table(figures, folds, categories, order)
    if len(folds) == 1 or max(map(len, terminal_table(table).splitlines())) <= WIDTH:
        return [table]
    halves = folds[: len(folds) // 2], folds[len(folds) // 2 :]
    return [table for half in halves for table in _fit_width(figures, half, categories, order)]


def _fold_table(
    figures: _Figures, folds: list[str], categories: dict[str, str], order: list[str]
) -> Table:
    """The TACL paper's Table 4, turned so that its 14 attacks are rows."""
    species = sorted({name for fold in folds for name in figures.species(fold)})
    sections = []
    for category in dict.fromkeys([*order, *sorted(categories.values())]):
        if names := [name for name in species if categories[name] == category]:
            sections.append(
                [
                    [
                        category * (name == names[0]),
                        name,
                        *(figures.with_oracle(f, name) for f in folds),
                    ]
                    for name in names
                ]
            )
    summary = [["mean", "", *(figures.with_oracle(fold, "mean") for fold in folds)]]
    for label, attack, metric in [
        ("worst attack", "all", "acer"),
        ("mean at dev EER", "mean", "acer-dev-eer"),
        ("BPCER", "all", "bpcer"),
    ]:
        summary.append(["", label, *(figures.cell(fold, attack, metric) for fold in folds)])
    summary[0][:2] = ["", "mean"]
    return Table(["", "attack", *folds], [*sections, summary], text_columns=2)


def _species_table(figures: _Figures, folds: list[str], known: bool) -> Table:
    """One row per species, whether each has a fold of its own or all share one."""
    lines = [figures.line(name, fold, name) for fold in folds for name in figures.species(fold)]
    sections = [lines]
    if ("mean", "mean", "acer") in figures.values:
        sections.append([figures.line("mean", "mean", "mean")])
        if known:
            sections[1].append(figures.line("all (worst APCER)", "mean", "all"))
    return Table(["attack" if known else "unseen attack", *COLUMNS], sections)


def _headline(recipe: Recipe, rows: pd.DataFrame, folds: int) -> Iterator[str]:
    headline = recipe.protocol.headline
    if folds < len(recipe.all_folds):
        yield f"No headline figure: this is {folds} of {len(recipe.all_folds)} folds."
    scope = "mean over attacks" if headline.attack == "mean" else "whole test set"
    scope += " and folds" if folds > 1 and headline.attack == "mean" else ""
    for row in rows.query("fold == 'mean' and metric == 'headline'").to_dict("records"):
        spread = f", SD {_percent(row['seed_sd'])} over the seeds" if row["seeds"] > 1 else ""
        yield f"Headline: {headline.metric.upper()} {_percent(row['value'])}% ({scope}){spread}."


def _method(recipe: Recipe, rows: pd.DataFrame) -> Iterator[str]:
    yield f"The threshold is fixed {THRESHOLDS[recipe.protocol.threshold]}."
    yield "Oracle ACER, which papers print, picks it on the test scores and is optimistic."


def _cautions(results: Sequence[Result], rows: pd.DataFrame) -> Iterator[str]:
    silent = []
    for result in results:
        recipe = result.record.recipe
        job = f"{recipe.fold}, seed {recipe.seed}"
        for test in (test.scores for test in result.tests.values()):
            if test.apnrr() or test.bpnrr():
                bona_fide, attacks = (
                    f"{np.isnan(s).sum()} of {len(s)}" for s in (test.bona_fide, test.pooled)
                )
                silent.append(f"No response in {job}: {bona_fide} bona fide, {attacks} attacks.")
            if unscored := [name for name, s in test.attacks.items() if np.isnan(s).all()]:
                yield f"Left out of the means in {job}, with no score: {some(unscored)}."
            if test.has_both_classes and test.curve.auc() < 0.5:
                yield f"AUC is below 50% in {job}: attacks score lower than bona fide samples."
    for recipe in {r.record.recipe.fold: r.record.recipe for r in results}.values():
        if recipe.untested:
            yield f"Not tested in {recipe.fold}, with no unseen subject: {some(recipe.untested)}."
    yield from silent or ["Every test sample got a score."]
    if silent:
        yield "The headline counts a non-response as a rejection; other figures leave it out."


def _percent(fraction: float) -> str:
    return "n/a" if math.isnan(fraction) else f"{100 * fraction:.1f}"
