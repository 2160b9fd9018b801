"""Tells whether files are one picture, even if one of them was scaled or encoded again."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from pad_bench.api import Sample
from pad_bench.preprocessing.similarity import (
    MIN_COPY_FRAME_CORRELATION,
    Thumbnails,
    as_whole_frame,
    similarity_groups,
)


class Pictures:
    """Compares some samples by their whole frames, which needs no face detection.

    In the London Set, two photos from one sitting correlate by at most 0.92, and a small JPEG copy
    of a photo by at least 0.998.
    """

    def __init__(self, samples: Sequence[Sample], digests: Mapping[str, str]) -> None:
        self._digests = digests
        self._thumbnails = Thumbnails.from_samples(list(map(as_whole_frame, samples)), digests)
        self._rows = {sample.id: row for row, sample in enumerate(self._thumbnails.samples)}

    def are_copies(self, one: Sample, other: Sample) -> bool:
        if self._digests[one.id] == self._digests[other.id]:
            return True
        if one.id not in self._rows or other.id not in self._rows:  # it is unreadable
            return False
        similarity = self._thumbnails.similarity(self._rows[one.id], self._rows[other.id])
        return similarity >= MIN_COPY_FRAME_CORRELATION


def picture_names(samples: Sequence[Sample], digests: Mapping[str, str]) -> dict[str, str]:
    """Return a name for each sample's picture, by the sample's id. Copies get the same name.

    Frames of two people can match through a fixed backdrop, so their faces must match too. Faces
    are sought only in the frames that match.
    """
    distinct = list({digests[sample.id]: sample for sample in samples}.values())
    by_frame = _copy_groups(list(map(as_whole_frame, distinct)), digests)
    sizes = Counter(by_frame.values())
    suspects = [each for each in distinct if each.id in by_frame and sizes[by_frame[each.id]] > 1]
    by_digest = {
        digests[sample_id]: f"copies {group}"
        for sample_id, group in _copy_groups(suspects, digests).items()
    }
    return {each.id: by_digest.get(digests[each.id], digests[each.id]) for each in samples}


def _copy_groups(samples: Sequence[Sample], digests: Mapping[str, str]) -> dict[str, int]:
    if not samples:
        return {}
    thumbnails = Thumbnails.from_samples(samples, digests)
    groups = similarity_groups(thumbnails, np.ones(len(thumbnails.samples), bool)).copies
    return {each.id: group for each, group in zip(thumbnails.samples, groups.tolist(), strict=True)}
