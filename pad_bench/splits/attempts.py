"""Turns a dataset of documents into one of attempts, each of a document and one live photo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pad_bench.api import Dataset, Pair, Sample, UserError
from pad_bench.api.samples import ROLE, ROLES, Attempt, attempt_id
from pad_bench.console import abbreviate

MAX_ATTEMPTS = 2_000_000
LIVE_ID_PREFIX = "live photo "
"""Starts the id of a live photo, so that no document has the same id."""


@dataclass(frozen=True)
class PairedData:
    dataset: Dataset
    """The dataset with its attempts as its samples."""

    listed: list[tuple[Attempt, Pair]]
    """Each attempt, with the pair that it was made from."""


def form_attempts(documents: Dataset) -> PairedData:
    """Make an attempt of each of a dataset's pairs. Documents that are in no pair are left out."""
    by_id = {sample.id: sample for sample in documents.samples}
    pairs = documents.pairs(documents.samples) if documents.pairs else ()
    listed: dict[str, tuple[Attempt, Pair]] = {}
    live_photos: dict[str, Sample] = {}
    for pair in pairs:
        attempt = _attempt(by_id[pair.document], pair)
        photo = attempt.live_photo
        first = live_photos.setdefault(photo.id, photo)
        if (first.path, first.face) != (photo.path, photo.face):
            raise pair_error(
                pair,
                "an earlier live photo has the same name, but is another file or has another "
                "face box. Give each live photo one name and one box.",
            )
        listed[attempt.id] = attempt, pair
        if len(listed) > MAX_ATTEMPTS:
            raise UserError(f"{documents.name} has over {MAX_ATTEMPTS:,} pairs. Use fewer.")
    if not listed:
        raise UserError(
            f"{documents.name} has no pairs of a document and a live photo. List the live photos "
            "in a manifest's column live_photo, or for single images, use --protocol cross-morph."
        )

    attempts = [attempt for attempt, _ in listed.values()]
    notes = [*documents.notes, *_notes_on_unpaired(documents.samples, attempts)]
    dataset = replace(documents, samples=attempts, notes=notes, pairs=None)
    return PairedData(dataset, list(listed.values()))


def pair_error(pair: Pair, text: str) -> UserError:
    """Build an error that starts with the pair's line in its manifest, or else with its files."""
    return UserError(f"{pair.place or f'{pair.document} with {pair.live_photo.id}'}: {text}")


def _attempt(document: Sample, pair: Pair) -> Attempt:
    _check_people(document, pair)
    attributes = {**document.attributes, **pair.attributes}
    attributes.pop(ROLE, None)
    if document.is_attack:
        attributes[ROLE] = ROLES[document.subjects.index(pair.live_photo.subjects[0])]
    sample = replace(document, id=attempt_id(document, pair.live_photo), attributes=attributes)
    live_photo = replace(pair.live_photo, id=LIVE_ID_PREFIX + pair.live_photo.id)
    return Attempt.of(sample, document.id, live_photo)


def _check_people(document: Sample, pair: Pair) -> None:
    """Refuse a pair unless it is known who is in both images, and they are no strangers."""
    if document.is_attack and len(document.subjects) != len(ROLES):
        count = {0: "no contributor", 1: "one contributor"}.get(len(document.subjects), "too many")
        raise pair_error(
            pair,
            f"the morph {document.id} names {count}, and needs two different people. Give its "
            "accomplice as subject, and its criminal as subject2.",
        )
    if not document.is_attack and len(document.subjects) != 1:
        raise pair_error(pair, f"the bona fide document {document.id} needs exactly one subject.")
    shown = pair.live_photo.subjects
    if len(shown) != 1 or shown[0] not in document.subjects:
        raise pair_error(
            pair,
            f"the live photo shows {' and '.join(shown) or 'nobody'}, and the document shows "
            f"{' and '.join(document.subjects)}. A document meets only its own people.",
        )


def _notes_on_unpaired(documents: Sequence[Sample], attempts: Sequence[Attempt]) -> list[str]:
    """Name the samples that are in no attempt, neither as a document nor as a live photo."""
    used = {path for each in attempts for path in (each.path, each.live_photo.path)}
    unpaired = [sample.id for sample in documents if sample.path not in used]
    if not unpaired:
        return []
    return [f"Left out {len(unpaired):,} samples without a live photo: {abbreviate(unpaired, 3)}."]
