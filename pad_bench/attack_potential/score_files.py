"""Reads the comparisons' scores: from a tidy CSV file, or from the public MAP tool's folder."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.attack_potential.comparisons import (
    MAX_COMPARISONS,
    Comparisons,
    Contributor,
    ContributorScores,
    ScoresByContributor,
    build_comparisons,
)
from pad_bench.attack_potential.thresholds import Thresholds
from pad_bench.console import note
from pad_bench.datasets.media_files import natural_order
from pad_bench.datasets.spellings import refuse_ambiguous_subjects
from pad_bench.scores.numbers import FailureCodes, ScoreParser, is_score, parse_score
from pad_bench.tabular import headerless, vocabulary
from pad_bench.tabular.columns import Table, chosen_columns, open_table
from pad_bench.tabular.csv_reader import SPACES, CsvFile, split_line
from pad_bench.tabular.vocabulary import BadCell, normalised_name

REQUIRED = ("morph", "subject", "score")
ROLES = (*REQUIRED, "recogniser", "live_photo", "attack")
SYNONYMS = vocabulary.synonyms(
    morph="morph_id morphid",
    subject="subject_id subjectid contributor person",
    recogniser="recognizer frs",
    live_photo="probe probe_id attempt",
    score="similarity distance",
    attack="attack_type species method",
)

MAP_TOOL_OUTPUTS = ("map", "mapcount")
"""The stems of the files that the MAP tool writes, often into the folder that it reads."""


def read_comparisons(
    source: CsvFile,
    thresholds: Thresholds,
    columns: Mapping[str, object] | None,
    codes: FailureCodes,
) -> Comparisons:
    if isinstance(source, Path) and source.is_dir():
        by_recogniser = _read_folder(source, thresholds, codes)
    else:
        by_recogniser = _read_tidy(source, thresholds, columns, codes)
    in_order = {name: by_recogniser[name] for name in thresholds.names if name in by_recogniser}
    comparisons = build_comparisons(in_order)
    refuse_ambiguous_subjects(str(source), set(comparisons.subjects))
    return comparisons


class _ScoreCells:
    """Collects a file's scores as text, as only all of them together show the decimal mark."""

    def __init__(self, file: CsvFile, room: int) -> None:
        """`room` is the number of scores that the limit still allows."""
        self._file, self._room = file, room
        self._lines: list[int] = []
        self._cells: list[str] = []
        self._owners: list[ContributorScores] = []

    def add(self, line: int, cells: Sequence[str], owner: ContributorScores) -> None:
        self._lines += [line] * len(cells)
        self._cells += cells
        self._owners += [owner] * len(cells)
        if len(self._cells) > self._room:
            raise UserError(f"{self._file}, line {line}: the limit is {MAX_COMPARISONS:,} scores.")

    def parse_into_owners(self, codes: FailureCodes, separator: str) -> None:
        if not self._cells:
            raise UserError(f"{self._file} has no scores.")
        parser, cells = ScoreParser(), codes.emptied(self._cells)
        try:
            scores = parser.parse(self._lines, cells)
        except BadCell:
            self._refuse_first_bad_cell(cells)
            raise
        if cell := parser.first_ambiguous_cell(uses_semicolons=separator == ";"):
            raise UserError(
                f"{self._file}, line {cell.line}: the mark in {cell.text!r} may separate thousands "
                "or decimals. Write all scores with a decimal point, and without other marks."
            )
        for owner, score in zip(self._owners, scores.tolist(), strict=True):
            owner.scores.append(score)

    def _refuse_first_bad_cell(self, cells: Sequence[str]) -> None:
        for line, cell in zip(self._lines, cells, strict=True):
            try:
                parse_score(cell)
            except BadCell as error:
                raise UserError(f"{self._file}, line {line}: {error}") from None


def _contributor(place: str, morph: str, subject: str) -> Contributor:
    contributor = Contributor(normalised_name(morph), normalised_name(subject))
    if not all(contributor):
        raise UserError(f"{place}: the morph or the subject is empty. Fill it in.")
    return contributor


def _read_tidy(
    file: CsvFile, thresholds: Thresholds, columns: Mapping[str, object] | None, codes: FailureCodes
) -> dict[str, ScoresByContributor]:
    """Read a table with one row for each comparison."""
    chosen = chosen_columns(columns, ROLES)
    table = open_table(file, REQUIRED, SYNONYMS, chosen, lambda row: is_score(row["score"]))
    if "recogniser" not in table.columns and len(thresholds.names) > 1:
        raise UserError(
            f"{file} has no 'recogniser' column, and there are thresholds of several. Add that "
            "column, or give only this recogniser's threshold."
        )

    by_recogniser: dict[str, ScoresByContributor] = {}
    cells_of_file, name_by_cell = _ScoreCells(file, MAX_COMPARISONS), {}
    line_by_comparison: dict[tuple[str, Contributor, str], int] = {}
    other_columns = [column for column in table.columns if column not in ROLES]
    first_others: dict[tuple[str, Contributor], dict[str, str]] = {}
    for line, cells in table.rows():
        place = f"{file}, line {line}"
        row = {role: cells[table.columns[role]] for role in ROLES if role in table.columns}
        cell = row.get("recogniser", thresholds.names[0])
        if not cell:
            raise UserError(f"{place}: the recogniser is empty. Fill it in.")
        if cell not in name_by_cell:
            name_by_cell[cell] = thresholds.spelling(cell, place)
            _check_polarity(table, thresholds, name_by_cell[cell])
        name, contributor = name_by_cell[cell], _contributor(place, row["morph"], row["subject"])

        species = normalised_name(row.get("attack", ""))
        if species in vocabulary.RESERVED_NAMES:
            raise UserError(f"{place}: tables use {species!r} for summaries. Rename the attack.")
        if species:  # several methods often give their morphs of two people the same name
            contributor = contributor._replace(morph=f"{species}/{contributor.morph}")
        own = by_recogniser.setdefault(name, {})
        scores = own.setdefault(contributor, ContributorScores(place, species))
        if "live_photo" in row:
            photo = vocabulary.folded(row["live_photo"])
            first_line = line_by_comparison.setdefault((name, contributor, photo), line)
            if first_line != line:
                raise UserError(f"{place}: this comparison is also on line {first_line}.")
            scores.live_photos.append(photo)
        elif other_columns:
            others = {column: cells[table.columns[column]] for column in other_columns}
            _check_same_cells(place, others, first_others.setdefault((name, contributor), others))
        cells_of_file.add(line, [row["score"]], scores)

    cells_of_file.parse_into_owners(codes, table.header.separator)
    for own in by_recogniser.values():
        for scores in own.values():
            _sort_by_live_photo(scores)
    return by_recogniser


def _check_polarity(table: Table, thresholds: Thresholds, recogniser: str) -> None:
    """Refuse a threshold for similarities beside a column called `distance`, and the reverse."""
    column = table.header.original_names[table.columns["score"]]
    is_similarity = thresholds[recogniser].is_similarity
    if column == ("distance" if is_similarity else "similarity"):
        raise UserError(
            f"{table.file} has the column {column!r}, so write {str(not is_similarity).lower()} "
            f"after the threshold of {recogniser}. If that name is wrong, rename the column."
        )


def _check_same_cells(place: str, cells: Mapping[str, str], earlier: Mapping[str, str]) -> None:
    """Refuse to take a contributor's rows for live photos if an unknown column tells them apart."""
    for column, cell in cells.items():
        if cell != earlier[column]:
            raise UserError(
                f"{place}: an earlier row has the same morph and subject, and another {column!r}. "
                f"Say what that column is with --column recogniser={column}, attack={column} or "
                f"live_photo={column}, or remove it."
            )


def _sort_by_live_photo(each: ContributorScores) -> None:
    """Order named live photos, with `2` before `10`, so that the rows' order does not count."""
    if each.live_photos:
        keys = list(map(natural_order, each.live_photos))
        order = sorted(range(len(keys)), key=keys.__getitem__)
        each.scores = [each.scores[position] for position in order]
        each.live_photos = [each.live_photos[position] for position in order]


def _read_folder(
    folder: Path, thresholds: Thresholds, codes: FailureCodes
) -> dict[str, ScoresByContributor]:
    """Read a file for each recogniser, whose lines have a morph, a subject and their scores."""
    by_recogniser: dict[str, ScoresByContributor] = {}
    room = MAX_COMPARISONS
    for file in sorted(folder.iterdir()):
        is_output = file.stem.lower() in MAP_TOOL_OUTPUTS and file.stem not in thresholds
        if file.suffix.lower() != ".txt" or file.name.startswith(".") or is_output:
            continue
        name = thresholds.spelling(file.stem, file)
        if name in by_recogniser:
            raise UserError(f"{folder} has two files of the recogniser {name}. Remove one.")
        by_recogniser[name] = _read_recogniser_file(file, codes, room)
        room -= sum(len(each.scores) for each in by_recogniser[name].values())
    if not by_recogniser:
        raise UserError(f"{folder} has no score file. It needs a NAME.txt for each recogniser.")
    return by_recogniser


def _read_recogniser_file(file: Path, codes: FailureCodes, room: int) -> ScoresByContributor:
    by_contributor: ScoresByContributor = {}
    cells_of_file, separator = _ScoreCells(file, room), ""
    for line, separator, cells in _split_lines(file):  # noqa: B007 (the last separator is used)
        place = f"{file}, line {line}"
        if not by_contributor and not any(is_score(cell) or cell in codes for cell in cells[2:]):
            note(f"Took line {line} of {file} for a title.")
            continue
        if len(cells) < len(REQUIRED):
            raise UserError(f"{place}: it needs a morph, a subject and scores, split by tabs.")
        contributor = _contributor(place, cells[0], cells[1])
        if earlier := by_contributor.get(contributor):
            raise UserError(f"{place}: {contributor} is also in {earlier.place}. Remove one.")
        by_contributor[contributor] = ContributorScores(place)
        cells_of_file.add(line, cells[2:], by_contributor[contributor])
    cells_of_file.parse_into_owners(codes, separator)
    return by_contributor


def _split_lines(file: Path) -> Iterator[tuple[int, str, list[str]]]:
    """Yield each line's number, separator and cells. Lines may differ in their length."""
    for line, text in headerless.content_lines(file):
        has_commas = len(split_line(text, ",")) >= len(REQUIRED) and "," in text.split()[0]
        separator = next((mark for mark in "\t;|" if mark in text), "," if has_commas else SPACES)
        cells = split_line(text, separator)
        while cells and not cells[-1]:  # a spreadsheet fills a short line with empty cells
            cells.pop()
        yield line, separator, cells
