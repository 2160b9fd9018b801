"""Hashes the names in a score file, and handles names that are spelled in several ways."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.datasets.spellings import refuse_ambiguous_subjects
from pad_bench.tabular import vocabulary

HASH_KEY_LENGTH = 16
"""The length that pandas requires of a hash key."""
MISSING_CODE = -1
"""The code of a missing value in a pandas categorical."""


def name_hashes(cells: Sequence[str], role: str) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each cell, or 0 for an empty cell.

    The hash also depends on the role, so the subject `7` and the video `7` get different hashes.
    """
    texts = np.array(cells, object)
    hashes = pd.util.hash_array(texts, hash_key=role.ljust(HASH_KEY_LENGTH), categorize=False)
    hashes[texts == ""] = 0
    return np.asarray(hashes)


@lru_cache(100_000)
def spreadsheet_may_respell(subject: str) -> bool:
    """Return whether a spreadsheet may write this id in another way, as it writes `007` as `7`."""
    return bool(vocabulary.numbers_meant(subject) - {subject})


def refuse_respelled(
    source: str, respelled: Collection[str], tables: Sequence[pd.DataFrame]
) -> None:
    """Refuse subject ids such as `007` and `7` together, which would count one person as two.

    `tables` are the rows of some score files, and `respelled` has their `respelled_subjects`.
    """
    if not respelled:
        return
    other_spellings = {number for name in respelled for number in vocabulary.numbers_meant(name)}
    candidates = np.array(sorted(other_spellings), object)
    # The tables hold their subjects as hashes, so each candidate is looked up by its hash.
    candidate_hashes = name_hashes(candidates.tolist(), "subject")
    subjects = set(respelled)
    for rows in tables:
        for column in ("subject", "subject2"):
            if column in rows:
                subjects.update(candidates[np.isin(candidate_hashes, rows[column].unique())])
    refuse_ambiguous_subjects(source, subjects)


def merge_spellings(codes: NDArray[Any], names: list[str]) -> tuple[NDArray[Any], list[str]]:
    """Merge the categories of a column whose names differ only in spaces, `-` or `_`.

    `codes` has each row's index into `names`. The new codes and the new names are returned.
    """
    chosen_spelling = vocabulary.one_spelling(names)
    merged_names = list(dict.fromkeys(chosen_spelling[name] for name in names))
    if len(merged_names) == len(names):
        return codes, names
    code_by_name = {name: code for code, name in enumerate(merged_names)}
    new_code_by_old = [code_by_name[chosen_spelling[name]] for name in names]
    # As an index, the code -1 picks the last item, so a missing value stays missing.
    new_code_by_old.append(MISSING_CODE)
    return np.array(new_code_by_old, codes.dtype)[codes], merged_names
