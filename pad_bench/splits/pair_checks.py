"""Refuses pairs whose live photos would give the class away. `checks.py` keeps people apart."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pad_bench.api import Pair, Sample
from pad_bench.api.samples import Attempt, live_photos_of, one_per_document
from pad_bench.media.digests import content_digests
from pad_bench.preprocessing.similarity import MIN_COPY_FRAME_CORRELATION, Thumbnails
from pad_bench.splits.attempts import PairedData, pair_error

SAME_LIVE_PHOTOS_REMEDY = (
    "A detector could tell the classes apart by the live photo alone. Pair each person's bona fide "
    "documents and morphs with the same live photos."
)


def check_live_photos(data: PairedData, digests: Mapping[str, str]) -> list[str]:
    """Refuse a live photo that is its document, a source of its morph, or of two people.

    Returns caveats for what flatters the result without being a certain leak.
    """
    _refuse_copies(data, digests)
    _refuse_photos_of_two_people(data, digests)
    return [*_unknown_source_caveats(data, digests), *_sitting_caveats(data)]


def check_classes_share_live_photos(data: PairedData, digests: Mapping[str, str]) -> list[str]:
    """Refuse live photos that differ by class, for any one person or for most morph attempts.

    Returns a caveat if they differ less than that.
    """
    of_bona_fides: dict[str, set[str]] = defaultdict(set)
    of_morphs: dict[str, set[str]] = defaultdict(set)
    for attempt, _ in data.listed:
        photos_by_person = of_morphs if attempt.is_attack else of_bona_fides
        photos_by_person[_person(attempt)].add(digests[attempt.live_photo.id])

    morph_count, unmatched = 0, []
    for attempt, pair in data.listed:
        if not attempt.is_attack:
            continue
        person = _person(attempt)
        if of_bona_fides[person] and of_bona_fides[person].isdisjoint(of_morphs[person]):
            raise pair_error(
                pair,
                f"the live photos differ by class, as no live photo of {person} meets both a "
                f"morph and a bona fide document. {SAME_LIVE_PHOTOS_REMEDY}",
            )
        morph_count += 1
        if digests[attempt.live_photo.id] not in of_bona_fides[person]:
            unmatched.append(pair)
    if len(unmatched) > morph_count / 2:
        raise pair_error(
            unmatched[0],
            "the live photos differ by class, as this one meets no bona fide document. That is so "
            f"in {len(unmatched):,} of {morph_count:,} morph attempts. {SAME_LIVE_PHOTOS_REMEDY}",
        )

    in_one_class = sum(len(photos ^ of_bona_fides[person]) for person, photos in of_morphs.items())
    if not in_one_class:
        return []
    return [
        f"POSSIBLE LEAK: {in_one_class:,} live photos of the morphs' contributors occur in one "
        "class only."
    ]


def _person(attempt: Attempt) -> str:
    return attempt.live_photo.subjects[0]


def _refuse_copies(data: PairedData, digests: Mapping[str, str]) -> None:
    source_paths = (path for _, pair in data.listed for path in pair.morph_sources or ())
    sources = {path: _as_sample(path) for path in source_paths}
    documents = {each.path: each for each in one_per_document(data.dataset.samples)}
    pictures = _Pictures(
        [*documents.values(), *sources.values(), *live_photos_of(data.dataset.samples)],
        {**digests, **content_digests(list(sources.values()), quietly=True)},
    )
    for attempt, pair in data.listed:
        if pictures.are_copies(attempt.live_photo, documents[attempt.path]):
            raise _copy_error(pair, "the document")
        for path in pair.morph_sources or ():
            if pictures.are_copies(attempt.live_photo, sources[path]):
                raise _copy_error(pair, f"the morph's source {path.name}")


def _as_sample(source: Path) -> Sample:
    return Sample(f"source {source}", source)


def _copy_error(pair: Pair, original: str) -> Exception:
    return pair_error(
        pair,
        f"the live photo {pair.live_photo.id} is {original}, or a copy of it. That leaks, as no "
        "gate would see the same picture twice. Give another photo of the person.",
    )


class _Pictures:
    """Tells whether two files are one picture, even if one was scaled or encoded again.

    In the London Set, two photos from one sitting correlate by at most 0.92, and a small JPEG copy
    of a photo by at least 0.998.
    """

    def __init__(self, samples: Sequence[Sample], digests: Mapping[str, str]) -> None:
        self._digests = digests
        whole_frames = [replace(sample, face="whole") for sample in samples]
        self._thumbnails = Thumbnails.from_samples(whole_frames, digests)
        self._rows = {sample.id: row for row, sample in enumerate(self._thumbnails.samples)}

    def are_copies(self, one: Sample, other: Sample) -> bool:
        if self._digests[one.id] == self._digests[other.id]:
            return True
        if one.id not in self._rows or other.id not in self._rows:  # it is unreadable
            return False
        similarity = self._thumbnails.similarity(self._rows[one.id], self._rows[other.id])
        return similarity >= MIN_COPY_FRAME_CORRELATION


def _refuse_photos_of_two_people(data: PairedData, digests: Mapping[str, str]) -> None:
    """Refuse a photo that is listed for two people, as it could then be in two splits."""
    bona_fides = (sample for sample in data.dataset.samples if not sample.is_attack)
    person_by_photo = {digests[sample.id]: sample.subjects[0] for sample in bona_fides}
    for attempt, pair in data.listed:
        other = person_by_photo.setdefault(digests[attempt.live_photo.id], _person(attempt))
        if other != _person(attempt):
            raise pair_error(
                pair,
                f"the live photo {pair.live_photo.id} shows {_person(attempt)} here, but {other} "
                "in another pair. Give each person one name.",
            )


def _unknown_source_caveats(data: PairedData, digests: Mapping[str, str]) -> Iterator[str]:
    """Morphs are made from documents, so a live photo that is also one may be a source."""
    documents = {digests[sample.id] for sample in data.dataset.samples}
    count = sum(
        digests[attempt.live_photo.id] in documents
        for attempt, pair in data.listed
        if attempt.is_attack and pair.morph_sources is None
    )
    if count:
        yield (
            f"POSSIBLE LEAK: in {count:,} attempts, the morph names no source, and may have been "
            "made from its live photo, which is also a bona fide document."
        )


def _sitting_caveats(data: PairedData) -> Iterator[str]:
    if count := sum(pair.same_sitting for _, pair in data.listed):
        share = "every attempt" if count == len(data.listed) else f"{count:,} attempts"
        yield (
            f"ONE SITTING: in {share}, the live photo may have been taken together with the "
            "document, which flatters the result. Real live photos are taken years later."
        )
