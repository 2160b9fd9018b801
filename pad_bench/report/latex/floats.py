"""Writes a page as `table` environments, each with a caption, a label and notes.

An author may use any one of the tables alone, so each repeats what its reader must know.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from pad_bench.report.latex.escaping import escape
from pad_bench.report.latex.tabular import height_in_lines, tabular, width_in_characters
from pad_bench.report.page import (
    Caption,
    Heading,
    MarkMeaning,
    Page,
    Table,
    Verbatim,
    flattened,
    text_in_paper,
)
from pad_bench.storage import slug

MAX_COLUMN_WIDTH = 70
"""The most characters that fit one column of a two-column paper. A wider table spans both."""
MAX_PAGE_WIDTH = 150
"""The most characters that stay legible across a page. A wider table is split into blocks."""
MAX_LINES = 36
"""The most lines of a table that fit a page with the caption and the notes."""
HEADER_LINES = 4
"""The lines to allow for the titles and the rules of each further block in one environment."""
MAX_WAITING_FLOATS = 16
"""LaTeX stops if too many tables wait for a place, so a `\\clearpage` follows this many."""

PREAMBLE_COMMENT = r"% Needs \usepackage{booktabs,graphicx}"
TABLE_SETTINGS = [
    r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
    # Without graphicx the table still compiles, although it may then be too wide.
    r"\providecommand{\resizebox}[3]{#3}\providecommand{\rotatebox}[2]{#2}",
]
SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


@dataclass
class _Section:
    """The tables that follow one heading, and the notes that apply to all of them."""

    heading: Heading
    tables: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def latex_page(page: Page) -> str:
    parts = list(flattened(page))
    meanings = list(dict.fromkeys(part for part in parts if isinstance(part, MarkMeaning)))
    label_counts: Counter[str] = Counter()
    blocks = [PREAMBLE_COMMENT]
    for section in _sections(parts):
        if not section.tables:
            blocks += map(escape, filter(None, [section.heading, *section.notes]))
        for table in section.tables:
            caption = _sentences([table.caption, section.heading.in_paper])
            notes = _sentences(_notes(section, table, meanings))
            for number, pieces in enumerate(_pieces_by_float(table)):
                label = _label(section, table)
                label_counts[label] += 1
                if label_counts[label] > 1:
                    label += f"-{label_counts[label]}"
                continued = " Continued." if number else ""
                blocks.append(_float(pieces, caption + continued, label, notes))
                if label_counts.total() % MAX_WAITING_FLOATS == 0:
                    blocks.append(r"\clearpage")
    return "\n\n".join(blocks)


def _sections(parts: list[str | Table]) -> list[_Section]:
    """Divide a page at its headings, and give each table its caption."""
    sections = [_Section(Heading(""))]
    caption = ""
    for part in parts:
        if isinstance(part, Heading):
            sections.append(_Section(part))
            caption = ""
        elif isinstance(part, Caption):
            caption = part.in_paper
        elif isinstance(part, Table):
            last_resort = " ".join(part.header[0].split()).capitalize()
            sections[-1].tables.append(
                replace(part, caption=part.caption or caption or last_resort)
            )
        elif not isinstance(part, MarkMeaning | Verbatim):
            sections[-1].notes.append(text_in_paper(part))
    return sections


def _notes(section: _Section, table: Table, meanings: list[MarkMeaning]) -> list[str]:
    """Return the section's warnings and notes, and the meaning of each mark that is in use."""
    notes = [*map(text_in_paper, section.heading.warnings), *section.notes]
    cells = [cell for row in table.rows for cell in row]
    text = " ".join([*table.header, *table.groups, *cells, table.caption, *notes])
    return notes + [meaning for meaning in meanings if meaning.mark in text]


def _sentences(texts: Iterable[str]) -> str:
    """Join texts into one paragraph, in which each of their lines ends with a full stop."""
    lines = [line.strip() for text in texts for line in text.split("\n")]
    return " ".join(line.rstrip(".:") + "." for line in lines if line)


def _label(section: _Section, table: Table) -> str:
    """Name a table after its section, and after its caption if it is not the section's first."""
    words = section.heading.label.split()
    if table is not section.tables[0] or not words:
        words += table.caption.split()[:3]
    return "tab:" + "-".join(slug(word) for word in words if any(map(str.isalnum, word)))


def _pieces_by_float(table: Table) -> list[list[Table]]:
    """Cut a table into pieces that fit a page, and put as many in each environment as fit."""
    floats: list[list[Table]] = []
    free_lines = 0
    for block in table.split_columns(lambda part: width_in_characters(part) <= MAX_PAGE_WIDTH):
        for piece in _split_rows(block):
            lines = sum(map(height_in_lines, piece.rows))
            if lines + HEADER_LINES > free_lines:
                floats.append([])
                free_lines = MAX_LINES + HEADER_LINES
            floats[-1].append(piece)
            free_lines -= lines + HEADER_LINES
    return floats


def _split_rows(table: Table) -> Iterator[Table]:
    sections: list[list[list[str]]] = []
    lines = 0
    for section in table.sections:
        for position, row in enumerate(section):
            if lines and lines + height_in_lines(row) > MAX_LINES:
                yield replace(table, sections=sections)
                sections, lines = [], 0
            if position == 0 or not sections:
                sections.append([])
            sections[-1].append(row)
            lines += height_in_lines(row)
    yield replace(table, sections=sections)


def _float(pieces: list[Table], caption: str, label: str, notes: str) -> str:
    is_wide = max(map(width_in_characters, pieces)) > MAX_COLUMN_WIDTH
    environment = "table*" if is_wide else "table"
    body = tabular(pieces[0])
    if len(pieces) > 1:  # in one box, the pieces all shrink by the same factor
        stack = "\n\\\\ \\addlinespace\n".join(map(tabular, pieces))
        body = f"\\begin{{tabular}}{{@{{}}l@{{}}}}\n{stack}\n\\end{{tabular}}"
    lines = [
        rf"\begin{{{environment}}}[tp]",
        rf"\caption{{{escape(caption)}}}",
        rf"\label{{{label}}}",
        *TABLE_SETTINGS,
        rf"\smallskip{SHRINK_TO_FIT}{{%",
        body + "}",
    ]
    if notes:
        lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {escape(notes)}\par}}")
    return "\n".join([*lines, rf"\end{{{environment}}}"])
