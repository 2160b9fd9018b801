"""Lists the samples that one of two systems accepts and the other rejects."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.evaluation.keys import Aggregate, EstimateKey
from pad_bench.evaluation.means import EstimatesBySeed
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.metrics.threshold_rules import convert_polarity
from pad_bench.scores.reading import ScoreFile
from pad_bench.scores.writing import sample_names


def find_flips(
    a: SystemScores, b: SystemScores, estimates_a: EstimatesBySeed, estimates_b: EstimatesBySeed
) -> pd.DataFrame:
    """Return a row for each decision that B has `broken` or `fixed`, with the broken ones first.

    The systems' samples must be paired already. A's first seed is compared with B's first, and so
    on, until one system has no more seeds. The estimates supply the thresholds.
    """
    tables = []
    sets_of_b = _by_fold_and_name(b)
    for fold_and_name, seeds_of_a in _by_fold_and_name(a).items():
        seeds_of_b = sets_of_b.get(fold_and_name, [])
        for set_a, set_b in zip(seeds_of_a, seeds_of_b, strict=False):
            a_rejects = _is_rejected(a, set_a, estimates_a)
            b_rejects = _is_rejected(b, set_b, estimates_b)
            tables.append(_flip_rows(set_a, set_b, a_rejects, b_rejects))
    return pd.concat(tables).sort_values("change", kind="stable", ignore_index=True)


def _by_fold_and_name(system: SystemScores) -> dict[tuple[str, str], list[ScoredTestSet]]:
    """Group the ranked test sets so that the members of a group differ only in their seed."""
    groups: dict[tuple[str, str], list[ScoredTestSet]] = {}
    for scored in system.ranked_test_sets:
        groups.setdefault((scored.fold, scored.test_set), []).append(scored)
    return groups


def _is_rejected(
    system: SystemScores, scored: ScoredTestSet, estimates: EstimatesBySeed
) -> NDArray[np.bool_]:
    """Return for each test sample whether the system rejects it. A non-response is rejected.

    A system without a threshold rule decides at its own EER threshold on this test set.
    """
    metric = "bpcer" if system.rule else "eer"
    key = EstimateKey(metric, scored.fold, scored.test_set, Aggregate.ALL)
    reported_threshold = estimates[scored.seed][key].details.threshold
    assert reported_threshold is not None
    threshold = convert_polarity(reported_threshold, scored.test.higher_means)
    is_accepted = scored.test.rows["score"] < threshold
    return np.asarray(~is_accepted)


def _flip_rows(
    set_a: ScoredTestSet,
    set_b: ScoredTestSet,
    a_rejects: NDArray[np.bool_],
    b_rejects: NDArray[np.bool_],
) -> pd.DataFrame:
    rows = set_a.test.rows
    flipped = a_rejects != b_rejects
    is_attack = rows["species"].notna()[flipped]
    b_is_correct = b_rejects[flipped] == is_attack
    columns = {
        "fold": set_a.fold,
        "test_set": set_a.test_set,
        "seed_a": set_a.seed,
        "seed_b": set_b.seed,
        "id": sample_names(rows[flipped]),
        "label": np.where(is_attack, "attack", "bonafide"),
        "attack": rows["species"][flipped].astype(object).fillna(""),
        "score_a": _scores_in_file_polarity(set_a.test)[flipped],
        "score_b": _scores_in_file_polarity(set_b.test)[flipped],
        "change": np.where(b_is_correct, "fixed", "broken"),
    }
    return pd.DataFrame(columns)


def _scores_in_file_polarity(score_file: ScoreFile) -> "pd.Series[float]":
    sign = 1 if score_file.higher_means == "attack" else -1
    return score_file.rows["score"] * sign
