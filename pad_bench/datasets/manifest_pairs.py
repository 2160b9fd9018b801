"""Reads the live photos of a manifest. A document has one row for each photo that it meets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Pair, Sample, UserError
from pad_bench.api.samples import ROLE, ROLES
from pad_bench.datasets.manifest_cells import BOX_COLUMNS, find_file, id_of_path, pop_face
from pad_bench.datasets.paths import PathFinder
from pad_bench.privacy import below_common_folder, is_absolute
from pad_bench.tabular import vocabulary
from pad_bench.tabular.csv_reader import CsvFile
from pad_bench.tabular.vocabulary import FLAGS, BadCell, parse_choice

LIVE_PHOTO = "live_photo"
NO_LIVE_PHOTO = "none"
"""The cell of a document that has no live photo on purpose."""

LIVE_BOX_COLUMNS = tuple(f"live_{column}" for column in BOX_COLUMNS)
SOURCE_COLUMNS = ("morph_source", "morph_source2")
NO_SOURCE = "none"
"""The cell of a morph whose sources are not at hand, and are known to be no live photos."""

_SHARED_FIELDS = {
    "species": "label or attack",
    "subjects": "subject or subject2",
    "split": "split",
    "face": "face box",
}
"""The fields of `Sample` in which all rows of a document must agree, with their columns."""


class LiveCells(NamedTuple):
    """What one row says about its live photo."""

    line: int
    photo: Sample | None
    """None if the row has no live photo. Its subject is the row's `live_subject`, if any."""

    is_empty: bool = False
    """True if the cell is empty, which unlike `NO_LIVE_PHOTO` may be an oversight."""

    role: str = ""
    sources: Sequence[Path] | None = None
    """None if the row does not say what the morph was made from."""

    same_sitting: bool = False


def pop_live_cells(row: dict[str, str], line: int, folder: Path, finder: PathFinder) -> LiveCells:
    """Pop the columns that describe a row's live photo. `cropped` stays, as it covers both."""
    cell = row.pop(LIVE_PHOTO)
    cropped = parse_choice("cropped", row.get("cropped", ""), FLAGS)
    face = pop_face(row, LIVE_BOX_COLUMNS, cropped=cropped)
    subject = vocabulary.normalised_name(row.pop("live_subject", ""))
    role = vocabulary.normalised_name(row.pop(ROLE, ""))
    same_sitting = parse_choice("same_sitting", row.pop("same_sitting", ""), FLAGS)
    source_cells = [row.pop(column, "") for column in SOURCE_COLUMNS]
    if not vocabulary.normalised_name(cell):
        return LiveCells(line, None, is_empty=not cell)

    try:
        path = find_file(cell, folder, finder)
    except BadCell as error:
        raise BadCell(f"the live photo {error}") from None
    photo = Sample(id_of_path(cell), path, subjects=(subject,) if subject else (), face=face)
    named_sources = filter(vocabulary.normalised_name, source_cells)
    sources = [find_file(source, folder, finder) for source in named_sources]
    knows_sources = bool(sources) or NO_SOURCE in map(vocabulary.folded, source_cells)
    return LiveCells(line, photo, False, role, sources if knows_sources else None, same_sitting)


class ManifestPairs:
    """Merges the rows of each document, and implements `Dataset.pairs`."""

    def __init__(self, file: CsvFile, rows: Sequence[Sample], cells: Sequence[LiveCells]) -> None:
        """`rows` has the document of each row, and `cells` has what it says of its live photo."""
        self._file = file
        self._rows = list(zip(rows, _with_relative_ids(cells), strict=True))
        self.documents: dict[str, Sample] = {}
        """Each document by its id, with only those attributes in which all its rows agree."""

        first_lines: dict[str, int] = {}
        line_by_pair: dict[tuple[str, Path | None], int] = {}
        for row, live in self._rows:
            pair = row.id, live.photo.path if live.photo else None
            if line_by_pair.setdefault(pair, live.line) != live.line:
                raise self._error(
                    live,
                    f"{row.id} is also on line {line_by_pair[pair]}, with the same live photo. "
                    "Remove one row.",
                )
            self._merge(row, live, first_lines.setdefault(row.id, live.line))

    def __call__(self, samples: Sequence[Sample]) -> Iterator[Pair]:
        owners: dict[Path, set[str]] = defaultdict(set)
        for row, live in self._rows:
            if live.photo and not row.is_attack:
                owners[live.photo.path].update(row.subjects)
        paired = {row.id for row, live in self._rows if live.photo}

        for row, live in self._rows:
            if live.is_empty:
                raise self._error(
                    live,
                    f"{row.id} has no live photo. Name one, or write {NO_LIVE_PHOTO} to leave the "
                    "row out of tests on pairs.",
                )
            if not live.photo and row.id in paired:
                raise self._error(
                    live,
                    f"{row.id} has no live photo here, but has one in another row. Name one, or "
                    "remove this row.",
                )
            if live.photo:
                person = self._person_shown(row, live, owners[live.photo.path])
                shared = self.documents[row.id].attributes
                yield Pair(
                    document=row.id,
                    live_photo=replace(live.photo, subjects=person),
                    morph_sources=live.sources,
                    same_sitting=live.same_sitting,
                    attributes={k: v for k, v in row.attributes.items() if k not in shared},
                    place=f"{self._file}, line {live.line}",
                )

    def _merge(self, row: Sample, live: LiveCells, first_line: int) -> None:
        document = self.documents.setdefault(row.id, row)
        for field, columns in _SHARED_FIELDS.items():
            if getattr(row, field) != getattr(document, field):
                raise self._error(
                    live,
                    f"{row.id} has another {columns} on line {first_line}. Make them the same in "
                    "all rows of a document.",
                )
        shared = {k: v for k, v in document.attributes.items() if row.attributes.get(k) == v}
        self.documents[row.id] = replace(document, attributes=shared)

    def _person_shown(self, row: Sample, live: LiveCells, owners: set[str]) -> tuple[str, ...]:
        """Return the subject of a live photo. `owners` are those of its bona fide rows."""
        assert live.photo is not None
        if not row.is_attack or len(row.subjects) < len(ROLES):
            return live.photo.subjects or row.subjects

        people = {*live.photo.subjects} or {*owners}
        if live.role:
            if live.role not in ROLES:
                raise self._error(live, f"the role {live.role!r} is not {' or '.join(ROLES)}.")
            in_role = row.subjects[ROLES.index(live.role)]
            if people and in_role not in people:
                raise self._error(
                    live,
                    f"the live photo shows {min(people)}, but the {live.role} is {in_role}. A "
                    "morph's subject is its accomplice, and its subject2 is its criminal.",
                )
            return (in_role,)
        if not people:
            raise self._error(
                live,
                f"no bona fide row has the live photo {live.photo.id}, so it is unknown whom it "
                "shows. Give both classes the same live photos, or add the column live_subject.",
            )
        return (min(people),)

    def _error(self, live: LiveCells, text: str) -> UserError:
        return UserError(f"{self._file}, line {live.line}: {text}")


def _with_relative_ids(cells: Sequence[LiveCells]) -> list[LiveCells]:
    """Take the leading folders off absolute paths, because the ids go into results."""
    absolute = {live.photo.id for live in cells if live.photo and is_absolute(live.photo.id)}
    relative = below_common_folder(absolute)
    shortened = []
    for live in cells:
        if live.photo and live.photo.id in relative:
            live = live._replace(photo=replace(live.photo, id=relative[live.photo.id]))
        shortened.append(live)
    return shortened
