"""Works out whom each file shows from the files' names."""

import re
from collections.abc import Sequence

WORD_OR_NUMBER = re.compile(r"[^\W\d_]+|\d+")


def subjects_from_names(names: Sequence[str]) -> list[str]:
    """Return each name's first word or number after the start that all names share.

    Among `img_001_03`, `img_001_08` and `img_002_03`, the first two both show `001`.
    """
    words_by_name = [WORD_OR_NUMBER.findall(name.lower()) for name in names]
    shared_words = 0
    for words_at_position in zip(*words_by_name, strict=False):
        if len(set(words_at_position)) > 1:
            break
        shared_words += 1

    subjects = []
    for words in words_by_name:
        if len(words) > shared_words:
            subjects.append(words[shared_words])
        elif words:
            subjects.append(words[0])
        else:
            subjects.append("unnamed")
    return subjects
