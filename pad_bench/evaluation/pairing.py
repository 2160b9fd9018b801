"""Prepares two systems for a paired comparison: the same folds, and samples in the same order."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pad_bench.api import UserError
from pad_bench.console import abbreviate, note
from pad_bench.evaluation.system import SystemScores
from pad_bench.evaluation.units import SUBJECT_COLUMNS
from pad_bench.scores.reading import ScoreFile, row_keys
from pad_bench.scores.writing import sample_names
from pad_bench.tabular.vocabulary import LINKED_TO, name_key

NAME_COLUMNS = ("id", "video")
"""The columns that name a sample."""

ReferenceFiles = dict[tuple[str, str], ScoreFile]
"""The file whose rows the others are aligned with, by fold and stored name of the test set."""


def pair_systems(a: SystemScores, b: SystemScores) -> tuple[SystemScores, SystemScores]:
    """Return both systems with their common folds only, and with rows that match one to one.

    Each test set then has the rows of A's first seed, and differs from it only in the scores.
    Refuse systems that were not tested in the same way on the same samples.
    """
    _check_comparable(a, b)
    are_runs = bool(a.recipes)
    if are_runs:
        folds = _common_folds(a, b)
        a = _restricted_to(a, folds)
        b = _restricted_to(b, folds)
        if a.recipes[0].data_digest != b.recipes[0].data_digest:
            b = _with_rows_of(a, b)

    references: ReferenceFiles = {}
    for scored in a.test_sets:
        references.setdefault((scored.fold, scored.stored_name), scored.test)
    if not are_runs:  # either score file may be the one that names the subjects
        references = {
            key: _with_subjects_from(reference, b.first_test_file)
            for key, reference in references.items()
        }
    return _aligned_system(a, references), _aligned_system(b, references)


def _check_comparable(a: SystemScores, b: SystemScores) -> None:
    if bool(a.recipes) != bool(b.recipes):
        raise UserError("Compare two runs or two score files. A run's folder has its score files.")
    if bool(a.rule) != bool(b.rule) or (a.level == "video") != (b.level == "video"):
        raise UserError("A and B must both have a threshold or neither, and be at one --level.")
    if not a.recipes:
        return
    if a.recipes[0].rules_digest != b.recipes[0].rules_digest:
        raise UserError("The two runs differ in their protocol. Repeat one with the other's.")


def _with_rows_of(a: SystemScores, b: SystemScores) -> SystemScores:
    """Return run B with the names that A's samples have. Refuse it unless it tested just those.

    The two runs differ in their data. That is fine as long as they differ in training alone.
    """
    digests_of_a = {recipe.fold: recipe.test_digest for recipe in a.recipes}
    for recipe in b.recipes:
        if recipe.test_digest is None or digests_of_a[recipe.fold] is None:
            raise UserError(
                "The two runs differ in their data, and one is too old to show that their test "
                "sets are the same. Run it again."
            )
        if recipe.test_digest != digests_of_a[recipe.fold]:
            raise UserError(
                f"The two runs differ in the test set of fold {recipe.fold!r}. To compare training "
                "data, give the manifests a split column, and their test files the same names, "
                "bytes and labels."
            )
    note("The two runs differ in their training data. Their test sets are the same.")
    rows_of_a = {(scored.fold, scored.stored_name): scored.test.rows for scored in a.test_sets}
    test_sets = []
    for scored in b.test_sets:
        rows = rows_of_a[scored.fold, scored.stored_name]
        if len(rows) != len(scored.test.rows):
            raise UserError("One of the runs could not read all its test files. Run it again.")
        renamed = replace(scored.test, rows=rows.assign(score=scored.test.rows["score"]))
        test_sets.append(replace(scored, test=renamed))
    return replace(b, test_sets=test_sets)


def _common_folds(a: SystemScores, b: SystemScores) -> list[str]:
    """Return the folds that both runs have, and tell the user if the protocol has more."""
    folds = [fold for fold in a.folds if fold in b.folds]
    if not folds:
        raise UserError("The two runs have no fold in common. Run one on the other's folds.")
    all_folds = a.recipes[0].all_folds
    if len(folds) < len(all_folds):
        note(f"Comparing {len(folds)} of {len(all_folds)} folds: {abbreviate(folds)}.")
    return folds


def _restricted_to(run: SystemScores, folds: list[str]) -> SystemScores:
    """Return a run as if these were all its folds. It is marked incomplete if there are more."""
    recipe = run.recipes[0]
    incomplete = recipe.incomplete or None
    if not incomplete and len(folds) < len(recipe.all_folds):
        incomplete = f"the folds {abbreviate(folds)} only"
    jobs = [
        replace(job, record=job.record.with_recipe(all_folds=folds, incomplete=incomplete))
        for job in run.jobs
        if job.recipe.fold in folds
    ]
    test_sets = [scored for scored in run.test_sets if scored.fold in folds]
    return replace(run, jobs=jobs, test_sets=test_sets)


def _aligned_system(system: SystemScores, references: ReferenceFiles) -> SystemScores:
    test_sets = []
    for scored in system.test_sets:
        reference = references[scored.fold, scored.stored_name]
        test = _with_ids(_aligned_file(reference, scored.test))
        dev = _with_ids(scored.dev) if scored.dev else None
        test_sets.append(replace(scored, test=test, dev=dev))
    return replace(system, test_sets=test_sets)


def _aligned_file(reference: ScoreFile, score_file: ScoreFile) -> ScoreFile:
    """Return `score_file` with its own scores, but with the order and columns of the reference."""
    if score_file is reference:
        return score_file
    scores = _matching_rows(reference, score_file)["score"]
    return replace(score_file, rows=reference.rows.assign(score=scores))


def _with_ids(score_file: ScoreFile) -> ScoreFile:
    """Return the file with its row numbers as ids, unless it names its samples already.

    Rows without names are paired by position. The bootstrap must then identify them by position
    too, so that each resample draws the same samples from both systems.
    """
    if _names_samples(score_file):
        return score_file
    positions = np.arange(1, len(score_file.rows) + 1, dtype=np.uint64)
    return replace(score_file, rows=score_file.rows.assign(id=positions))


def _with_subjects_from(a: ScoreFile, b: ScoreFile) -> ScoreFile:
    """Return A's file, with any columns of subjects or linked samples that only B's file has."""
    if not _names_samples(a) and not _names_samples(b):
        note("Neither file has ids, so their rows pair up by position.")
    missing_columns = [name for name in (*SUBJECT_COLUMNS, LINKED_TO) if name not in a.rows]
    return replace(a, rows=a.rows.join(_matching_rows(a, b).filter(missing_columns)))


def _names_samples(score_file: ScoreFile) -> bool:
    return any(column in score_file.rows for column in NAME_COLUMNS)


def _matching_rows(a: ScoreFile, b: ScoreFile) -> pd.DataFrame:
    """Return B's rows in the order of A's. Refuse files whose samples or labels differ."""
    columns = [name for name in NAME_COLUMNS if name in a.rows and name in b.rows]
    if not columns and (_names_samples(a) or _names_samples(b)):
        raise UserError(
            f"{a.source} and {b.source} do not name their samples in the same column. "
            "Give both an id column, or neither to pair their rows by position."
        )
    keys_a = _pairing_keys(a.rows, columns)
    keys_b = _pairing_keys(b.rows, columns)
    for one, other, is_unmatched in [(a, b, ~keys_a.isin(keys_b)), (b, a, ~keys_b.isin(keys_a))]:
        if is_unmatched.any():
            names = sample_names(one.rows[is_unmatched]).tolist()
            raise UserError(
                f"{one.source} has {is_unmatched.sum():,} samples that {other.source} lacks: "
                f"{abbreviate(names)}. List the same samples in both, "
                "with an empty score where there is none."
            )

    matched = b.rows.iloc[keys_b.get_indexer(keys_a)].reset_index(drop=True)
    differs = _normalised_species(a.rows) != _normalised_species(matched)
    if differs.any():
        row = int(differs.argmax())
        paired_by = columns[0] if columns else "position"
        raise UserError(
            f"{a.source}, line {a.rows['line'][row]}, and {b.source}, line {matched['line'][row]}, "
            f"pair up by {paired_by} but have different labels or attacks. "
            "Correct one, or give both files the same ids."
        )
    return matched


def _normalised_species(rows: pd.DataFrame) -> "pd.Series[str]":
    """Return each row's species in a standard spelling, or "" for a bona fide sample."""
    return rows["species"].map(name_key, na_action="ignore").astype(object).fillna("")


def _pairing_keys(rows: pd.DataFrame, columns: list[str]) -> "pd.Index[int]":
    """Return a unique key for each row: the hash of its name, plus its count of earlier namesakes.

    Rows that have the same name, or no name, are therefore paired in their order.
    """
    names = pd.Series(row_keys(rows[columns]))
    keys: pd.Index[int] = pd.Index(names + names.groupby(names).cumcount().astype(np.uint64))
    return keys
