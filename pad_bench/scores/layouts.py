"""Recognises a score file's format: where its columns are, and what its labels and scores mean."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mode

from pad_bench.api import UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.console import note
from pad_bench.scores.numbers import is_score
from pad_bench.tabular import csv_reader, vocabulary
from pad_bench.tabular.csv_reader import CsvFile, CsvText, NoHeader, Rows, column_name

ROLES = ("label", "score", "id", "attack", "subject", "subject2", "video")
SYNONYMS = vocabulary.synonyms(id="sample_id", video="video_id video_key")
BOB = {"label": "is_bonafide", "attack": "attack_type", "id": "test_label", "subject": "claimed_id"}
OPPOSITES = {"0": "1", "1": "0", "true": "false", "false": "true"}
PYEER = re.compile(r"genuine=(.+),impostor=(.+)")


@dataclass(frozen=True)
class ScoreFileOptions:
    """What the user says about a score file."""

    higher_means: str | None = None
    columns: Mapping[str, str | int] = field(default_factory=dict)
    """The column of each role, by name or by number from 1."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What each of the file's labels means."""
    listed: bool = False
    """Its samples are known from a list, so it needs no labels, and each fold may repeat an id."""
    stored: bool = False
    """It is a result's own file, whose names were settled before its split was made."""


STORED = ScoreFileOptions("attack", columns={"label": "label"}, stored=True)
"""A result's own score files."""


@dataclass(frozen=True)
class Layout:
    name: str
    parts: list[tuple[CsvFile, Callable[[], Rows]]]
    """Each file, with a way to read it from the start."""
    columns: Mapping[str, int]
    """Where each role and each named column is."""
    is_attack: Mapping[str, bool]
    higher_means: str | None
    """The format's own polarity, if it has one."""
    ids_repeat: bool = False
    """bob gives one `test_label` to many rows."""
    semicolons: bool = False


def find_layout(source: str | CsvText, declared: ScoreFileOptions) -> Layout:
    for role in declared.columns.keys() - ROLES:
        raise unknown_name_error("--column role", role, ROLES)
    if isinstance(source, CsvText):
        file: CsvFile = source
    elif (lists := PYEER.fullmatch(source)) and not Path(source).exists():
        return _pyeer(_file(lists[1]), _file(lists[2]))
    else:
        file = _file(source)
    named = {role: column_name(str(column)) for role, column in declared.columns.items()}
    if named and all(map(str.isdecimal, named.values())):
        return _numbered(file, {role: int(n) - 1 for role, n in named.items()}, declared)
    if "label" not in named and "score" not in named:
        with suppress(NoHeader):
            header = csv_reader.find_header(file, ["is_bonafide", "attack_type", "score"], {})
            known = {role: name for role, name in BOB.items() if name in header.names}
            columns = _columns(file, header, known | named)
            if "video_key" in header.names:
                columns.setdefault("video", columns["video_key"])
            is_attack = {text: not flag for text, flag in vocabulary.FLAGS.items() if text}
            # With a `label` column too, it could as well be one of ours.
            polarity = None if "label" in header.names else "bona-fide"
            parts = [_part(file, csv_reader.read_rows, header)]
            semicolons = header.separator == ";"
            return Layout("bob PAD CSV", parts, columns, is_attack, polarity, True, semicolons)
    try:
        required = [named.get(role, role) for role in ("label", "score")]
        header = csv_reader.find_header(file, required, SYNONYMS)
    except NoHeader as error:
        if not declared.listed or "label" in named:
            return _bob_four_columns(file, error)
        header = csv_reader.find_header(file, [named.get("id", "id"), required[1]], SYNONYMS)
    ours = required == ["label", "score"] and not declared.labels
    return Layout(
        "padbench CSV" if ours else "CSV",
        [_part(file, csv_reader.read_rows, header)],
        _columns(file, header, named),
        _labels(declared),
        "attack" if ours else None,
        semicolons=header.separator == ";",
    )


def _file(source: str) -> Path:
    if not (file := Path(source).expanduser()).is_file():
        raise UserError(f"There is no score file {source!r}. Check the path.")
    return file


def _part(
    file: CsvFile, read: Callable[..., Rows], *more: object
) -> tuple[CsvFile, Callable[[], Rows]]:
    return file, partial(read, file, *more)


def _columns(file: CsvFile, header: csv_reader.Header, named: Mapping[str, str]) -> dict[str, int]:
    places = {n: i for names in (header.given, header.names) for i, n in enumerate(names) if n}
    for name in set(named.values()) - places.keys():
        raise UserError(f"{file}: {unknown_name_error('column', name, filter(None, header.given))}")
    return places | {role: places[name] for role, name in named.items()}


def _labels(declared: ScoreFileOptions) -> dict[str, bool]:
    given = {}
    for label, meaning in declared.labels.items():
        if vocabulary.word(meaning) not in vocabulary.IS_ATTACK:
            raise unknown_name_error("meaning of a label", meaning, ["bonafide", "attack"])
        given[vocabulary.word(str(label))] = vocabulary.IS_ATTACK[vocabulary.word(meaning)]
    if len(given) == 1:
        given |= {OPPOSITES[label]: not flag for label, flag in given.items() if label in OPPOSITES}
    return vocabulary.IS_ATTACK | given


def _numbered(file: CsvFile, columns: dict[str, int], declared: ScoreFileOptions) -> Layout:
    if not {"label", "score"} <= columns.keys() or min(columns.values()) < 0:
        raise UserError("Number both label and score, from 1: --column label=1 --column score=2.")
    parts = [_part(file, _fields, max(columns.values()) + 1, columns["score"])]
    return Layout("numbered columns", parts, columns, _labels(declared), None)


def _bob_four_columns(file: CsvFile, no_header: NoHeader) -> Layout:
    """`claimed_id real_id label score`. Equal ids mean bona fide; else `real_id` is the attack."""

    def rows(file: CsvFile) -> Rows:
        for line, (claimed, real, name, score) in _fields(file, 4, 3):
            label, attack = ("bonafide", "") if claimed == real else ("attack", real)
            yield line, [label, score, name, attack, claimed]

    lines = (text.split() for _, text in _lines(file))
    if not any(len(f) == 4 and f[0] == f[1] and is_score(f[3]) for f in lines):
        raise UserError(
            f"{no_header} Name other columns with --column label=NAME --column score=NAME, or by "
            "number if there is no header. Give pyeer's lists as genuine=FILE,impostor=FILE."
        )
    columns = {role: place for place, role in enumerate(ROLES[:5])}
    return Layout(
        "bob 4-column", [_part(file, rows)], columns, vocabulary.IS_ATTACK, "bona-fide", True
    )


def _pyeer(genuine: Path, impostor: Path) -> Layout:
    """One file for each class. As in pyeer, the score is the last word of a line."""

    def rows(file: CsvFile, label: str) -> Rows:
        return ((line, [label, cells[-1]]) for line, cells in _fields(file, 1, -1))

    parts = [_part(genuine, rows, "bonafide"), _part(impostor, rows, "attack")]
    return Layout("pyeer lists", parts, {"label": 0, "score": 1}, vocabulary.IS_ATTACK, "bona-fide")


def _lines(file: CsvFile) -> Iterator[tuple[int, str]]:
    with csv_reader.text_lines(file) as lines:
        for number, line in enumerate(lines, start=1):
            if line.strip().strip(",;") and not line.startswith("#"):
                yield number, line.rstrip("\r\n")


def _fields(file: CsvFile, least: int, score: int) -> Rows:
    """The rows of a file without a header. All have the width that most of the first have."""
    top = [text for _, text in islice(_lines(file), csv_reader.HEADER_WITHIN_LINES)]
    if not top:
        return
    for separator in [";", "\t", ",", None] if least > 1 else [None]:
        if (width := mode(len(text.split(separator)) for text in reversed(top))) >= least:
            break
    else:
        raise UserError(f"{file} has fewer than {least} columns. Check the --column numbers.")
    started = False
    for line, text in _lines(file):
        cells = [cell.strip() for cell in text.split(separator)]
        started = started or is_score(cells[min(score, len(cells) - 1)])
        if not started and line <= csv_reader.HEADER_WITHIN_LINES:
            note(f"Took line {line} of {file} for a title.")
        elif len(cells) != width:
            raise UserError(
                f"{file}, line {line}: {len(cells)} columns, where others have {width}."
            )
        else:
            yield line, cells
