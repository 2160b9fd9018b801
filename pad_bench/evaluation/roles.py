"""Divides the morph attempts of a test set by whose live photo they have.

The roles are views of one test set. They are measured beside it, and neither stored nor ranked.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pad_bench.api.samples import ROLE, ROLES
from pad_bench.evaluation.system import ScoredTestSet
from pad_bench.scores.reading import ScoreFile
from pad_bench.splits.protocol import BOTH_ROLES
from pad_bench.tabular.vocabulary import folded


def role_sets(scored: ScoredTestSet) -> Iterator[ScoredTestSet]:
    """Yield a test set for each role that has attempts, with all the bona fide attempts."""
    if scored.test_set != BOTH_ROLES:
        return
    rows = scored.test.rows
    for role in ROLES:
        has_role = _attacks_in_role(scored.test, role)
        if has_role.any():
            test = replace(scored.test, rows=rows[has_role | rows["species"].isna()])
            yield replace(scored, test_set=role, test=test)


def whole_set_name(test: ScoreFile) -> str:
    """Return the name of a score file's one test set, which says whether it has roles."""
    return BOTH_ROLES if any(_attacks_in_role(test, role).any() for role in ROLES) else "test"


def _attacks_in_role(test: ScoreFile, role: str) -> NDArray[np.bool_]:
    cells = test.rows.get(f"text:{ROLE}")
    if cells is None:
        return np.zeros(len(test.rows), bool)
    spellings = [cell for cell in cells.cat.categories if folded(cell) == role]
    return np.asarray(cells.isin(spellings) & test.rows["species"].notna())
