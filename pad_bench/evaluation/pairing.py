"""Brings two systems to the same folds, and their samples to the same order."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pad_bench.api import UserError
from pad_bench.console import abbreviate, note
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.scores.reading import ScoreFile, row_keys
from pad_bench.scores.writing import sample_names
from pad_bench.tabular.vocabulary import LINKED_TO, name_key


def same_folds(a: SystemScores, b: SystemScores) -> tuple[SystemScores, SystemScores]:
    if bool(a.recipes) != bool(b.recipes):
        raise UserError("Compare two runs or two score files. A run's folder has its score files.")
    if bool(a.rule) != bool(b.rule) or (a.level == "video") != (b.level == "video"):
        raise UserError("A and B must both have a threshold or neither, and be at one --level.")
    if not a.recipes:
        return a, b
    for part, field in {"protocol": "rules", "data": "data_digest"}.items():
        if getattr(a.recipes[0], field) != getattr(b.recipes[0], field):
            raise UserError(f"The two runs differ in their {part}. Repeat one with the other's.")
    folds = [fold for fold in a.folds if fold in b.folds]
    if not folds:
        raise UserError("The two runs have no fold in common. Run one on the other's folds.")
    if len(folds) < len(a.recipes[0].all_folds):
        note(f"Comparing {len(folds)} of {len(a.recipes[0].all_folds)} folds: {abbreviate(folds)}.")

    def restricted(system: SystemScores) -> SystemScores:
        recipe = system.recipes[0]
        lacks = (
            f"the folds {abbreviate(folds)} only" if len(folds) < len(recipe.all_folds) else None
        )
        records = [
            record.with_recipe(all_folds=folds, incomplete=recipe.incomplete or lacks)
            for record in system.records
            if record.recipe.fold in folds
        ]
        return replace(
            system, records=records, test_sets=[t for t in system.test_sets if t.fold in folds]
        )

    return restricted(a), restricted(b)


def paired(a: SystemScores, b: SystemScores) -> tuple[SystemScores, SystemScores]:
    """Give B's scores the order and the facts of A's rows."""
    firsts = {(trial.fold, trial.stored_name): trial.test for trial in reversed(a.test_sets)}
    if not a.recipes:  # either file may be the one that names the subjects
        firsts = {place: _with_subjects(scores, b.scores) for place, scores in firsts.items()}

    def pair(trial: ScoredTestSet) -> ScoredTestSet:
        test = _aligned(firsts[trial.fold, trial.stored_name], trial.test)
        return replace(trial, test=_numbered(test), dev=trial.dev and _numbered(trial.dev))

    return replace(a, test_sets=list(map(pair, a.test_sets))), replace(
        b, test_sets=list(map(pair, b.test_sets))
    )


def _numbered(scores: ScoreFile) -> ScoreFile:
    """Without ids, rows pair by position, so that must also say which resample draws them."""
    if "id" in scores.rows or "video" in scores.rows:
        return scores
    positions = np.arange(1, len(scores.rows) + 1, dtype=np.uint64)
    return replace(scores, rows=scores.rows.assign(id=positions))


def _with_subjects(a: ScoreFile, b: ScoreFile) -> ScoreFile:
    if {"id", "video"}.isdisjoint(a.rows) and {"id", "video"}.isdisjoint(b.rows):
        note("Neither file has ids, so their rows pair up by position.")
    subjects = _matched(a, b).filter(
        [n for n in ("subject", "subject2", LINKED_TO) if n not in a.rows]
    )
    return replace(a, rows=a.rows.join(subjects))


def _aligned(a: ScoreFile, b: ScoreFile) -> ScoreFile:
    return a if a is b else replace(b, rows=a.rows.assign(score=_matched(a, b)["score"]))


def _matched(a: ScoreFile, b: ScoreFile) -> pd.DataFrame:
    """B's rows in the order of A's."""
    columns = [name for name in ("id", "video") if name in a.rows and name in b.rows]
    if not columns and {"id", "video"} & {*a.rows, *b.rows}:
        raise UserError(
            f"{a.source} and {b.source} do not name their samples in the same column. "
            "Give both an id column, or neither to pair their rows by position."
        )
    keys_a, keys_b = (_keys(rows, columns) for rows in (a.rows, b.rows))
    for one, other, lone in [(a, b, ~keys_a.isin(keys_b)), (b, a, ~keys_b.isin(keys_a))]:
        if lone.any():
            raise UserError(
                f"{one.source} has {lone.sum():,} samples that {other.source} lacks: "
                f"{abbreviate(sample_names(one.rows[lone]).tolist())}. List the same samples in both, "
                "with an empty score where there is none."
            )
    matched = b.rows.iloc[keys_b.get_indexer(keys_a)].reset_index(drop=True)
    species_a, species_b = (
        rows["species"].map(name_key, na_action="ignore").astype(object).fillna("")
        for rows in (a.rows, matched)
    )
    if (differs := species_a != species_b).any():
        row = int(differs.argmax())
        raise UserError(
            f"{a.source}, line {a.rows['line'][row]}, and {b.source}, line {matched['line'][row]}, "
            f"pair up by {columns[0] if columns else 'position'} but have other labels or attacks. "
            "Correct one, or give both files the same ids."
        )
    return matched


def _keys(rows: pd.DataFrame, columns: list[str]) -> "pd.Index[int]":
    """Rows with one name, or with none, pair up in their order."""
    names = pd.Series(row_keys(rows[columns]))
    keys: pd.Index[int] = pd.Index(names + names.groupby(names).cumcount().astype(np.uint64))
    return keys
