"""Refuses pairs whose live photos would give the class away. `checks.py` keeps people apart."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from pad_bench.api import Pair, Sample
from pad_bench.api.samples import Attempt, live_photos_of, one_per_document
from pad_bench.media.digests import content_digests
from pad_bench.splits.attempts import PairedData, pair_error
from pad_bench.splits.picture_copies import Pictures, picture_names

SAME_LIVE_PHOTOS_REMEDY = (
    "A detector could tell the classes apart by the live photo alone. Pair each person's bona fide "
    "documents and morphs with the same live photos."
)


def check_live_photos(data: PairedData, digests: Mapping[str, str]) -> list[str]:
    """Refuse a live photo that is its document, its morph's source, a morph, or of two people.

    Returns caveats for what flatters the result without being a certain leak.
    """
    _refuse_copies(data, digests)
    _refuse_morphs_as_live_photos(data, digests)
    _refuse_photos_of_two_people(data, digests)
    return [*_unknown_source_caveats(data), *_sitting_caveats(data)]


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
    pictures = Pictures(
        [*documents.values(), *sources.values(), *live_photos_of(data.dataset.samples)],
        {**digests, **content_digests(list(sources.values()), quietly=True)},
    )
    for attempt, pair in data.listed:
        for path in pair.morph_sources or ():
            if pictures.are_copies(attempt.live_photo, sources[path]):
                raise _copy_error(pair, f"the morph's source {path.name}")
        if pictures.are_copies(attempt.live_photo, documents[attempt.path]):
            raise _copy_error(pair, "the document")


def _as_sample(source: Path) -> Sample:
    return Sample(f"source {source}", source)


def _copy_error(pair: Pair, original: str) -> Exception:
    return pair_error(
        pair,
        f"the live photo {pair.live_photo.id} is {original}, or a copy of it. That leaks, as no "
        "gate would see the same picture twice. Give another photo of the person.",
    )


def _refuse_morphs_as_live_photos(data: PairedData, digests: Mapping[str, str]) -> None:
    morphs = {digests[each.id]: each.document_id for each, _ in data.listed if each.is_attack}
    for attempt, pair in data.listed:
        if morph := morphs.get(digests[attempt.live_photo.id]):
            raise pair_error(
                pair,
                f"the live photo {pair.live_photo.id} is listed as the morph {morph}. A live photo "
                "must be bona fide.",
            )


def _refuse_photos_of_two_people(data: PairedData, digests: Mapping[str, str]) -> None:
    """Refuse a photo that is listed for two people, as it could then be in two splits."""
    attempts = data.dataset.samples
    bona_fides = [sample for sample in one_per_document(attempts) if not sample.is_attack]
    picture_of = picture_names([*bona_fides, *live_photos_of(attempts)], digests)
    person_by_picture = {picture_of[sample.id]: sample.subjects[0] for sample in bona_fides}
    for attempt, pair in data.listed:
        other = person_by_picture.setdefault(picture_of[attempt.live_photo.id], _person(attempt))
        if other != _person(attempt):
            raise pair_error(
                pair,
                f"the live photo {pair.live_photo.id} shows {_person(attempt)} here, but the same "
                f"picture shows {other} in another pair. Give each person one name.",
            )


def _unknown_source_caveats(data: PairedData) -> Iterator[str]:
    morphs = {
        attempt.document_id
        for attempt, pair in data.listed
        if attempt.is_attack and pair.morph_sources is None
    }
    if morphs:
        yield (
            f"POSSIBLE LEAK: {len(morphs):,} morphs name no source, so they may have been made "
            "from their live photos. Give the sources in the columns morph_source and "
            "morph_source2, or write none there if you know that no live photo is one."
        )


def _sitting_caveats(data: PairedData) -> Iterator[str]:
    if count := sum(pair.same_sitting for _, pair in data.listed):
        share = "every attempt" if count == len(data.listed) else f"{count:,} attempts"
        yield (
            f"ONE SITTING: in {share}, the live photo may have been taken together with the "
            "document, which flatters the result. Real live photos are taken years later."
        )
