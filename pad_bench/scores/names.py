"""The names in a score file: their hashes, and their different spellings."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.datasets.spellings import refuse_respelled_subjects
from pad_bench.tabular import vocabulary


def name_hashes(cells: Sequence[str], role: str) -> NDArray[np.uint64]:
    texts = np.array(cells, object)
    hashes = pd.util.hash_array(texts, hash_key=role.ljust(16), categorize=False)
    hashes[texts == ""] = 0
    return np.asarray(hashes)


@lru_cache(100_000)
def is_respelled(subject: str) -> bool:
    """Whether a spreadsheet would write this id in another way."""
    return bool(vocabulary.numbers_meant(subject) - {subject})


def refuse_respelled(
    source: str, respelled: Collection[str], tables: Sequence[pd.DataFrame]
) -> None:
    """Refuse ids such as `007` and `7`, which would count one person as two."""
    if not respelled:
        return
    # The tables hold their subjects as hashes, so each number is looked up by its hash.
    numbers = np.array(
        sorted({n for name in respelled for n in vocabulary.numbers_meant(name)}), object
    )
    hashes, subjects = name_hashes(numbers.tolist(), "subject"), set(respelled)
    for rows in tables:
        for column in {"subject", "subject2"}.intersection(rows):
            subjects.update(numbers[np.isin(hashes, rows[column].unique())])
    refuse_respelled_subjects(source, subjects)


def merged_spellings(codes: NDArray[Any], names: list[str]) -> tuple[NDArray[Any], list[str]]:
    """A categorical column, with names that differ only in spaces, `-` or `_` made one."""
    chosen = vocabulary.one_spelling(names)
    code_of = {name: code for code, name in enumerate(dict.fromkeys(map(chosen.get, names)))}
    if len(code_of) == len(names):
        return codes, names
    new_codes = np.array([*(code_of[chosen[name]] for name in names), -1], codes.dtype)
    return new_codes[codes], list(map(str, code_of))
