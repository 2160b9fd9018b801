"""The parts of a page: tables, and the kinds of paragraphs around them.

A page is laid out once, for a terminal, and rendered in several formats. LaTeX is read in a paper,
where each table stands alone with a caption and notes. The types here say what becomes of each
paragraph there. A plain `str` becomes a note below each table of its section.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

EMPTY = ("", "-")
"""The texts of a cell without a value."""


class Best(str):
    """A cell with the best of the values that it is compared with. LaTeX prints it in bold."""


@dataclass(frozen=True)
class Table:
    """A table whose cells are already formatted as text."""

    header: list[str]
    sections: list[list[list[str]]]
    """The groups of rows, each row a list of cells. A horizontal line separates the groups."""
    text_columns: int = 1
    """The number of leading columns that are aligned left. The others are aligned right."""
    caption: str = ""
    """What the table shows, for a paper. By default, the last `Caption` before it says that."""
    groups: Sequence[str] = ()
    """A second title above each column, or none. Neighbours with equal titles form a group."""
    splits_to_fit: bool = False
    """True if a terminal shows the table in several parts when it is too wide."""

    @property
    def alignment(self) -> list[str]:
        return ["left" if i < self.text_columns else "right" for i in range(len(self.header))]

    @property
    def rows(self) -> list[list[str]]:
        return [row for section in self.sections for row in section]

    @property
    def full_header(self) -> list[str]:
        """Each column's title below that of its group, for formats in which no title can span."""
        if not self.groups:
            return self.header
        return [f"{group}\n{title}" for group, title in zip(self.groups, self.header, strict=True)]

    def split_columns(self, fits: Callable[["Table"], bool]) -> list["Table"]:
        """Return as few tables as will each fit, of about equal width.

        Each of them repeats the text columns. A group of columns stays whole if it fits.
        """
        labels = list(range(self.text_columns))
        values = range(self.text_columns, len(self.header))
        units: list[list[int]] = []
        for _, members in groupby(values, lambda i: self.groups[i] if self.groups else i):
            group = list(members)
            units += [group] if fits(self.columns(labels + group)) else [[i] for i in group]

        parts = [self]
        for count in range(2, len(units) + 1):
            if all(map(fits, parts)):
                break
            columns_by_part = [list(labels) for _ in range(count)]
            for position, unit in enumerate(units):
                columns_by_part[position * count // len(units)] += unit
            parts = [self.columns(columns) for columns in columns_by_part]
        return parts

    def columns(self, indices: list[int]) -> "Table":
        """Return a table of just the columns at these positions."""
        return replace(
            self,
            header=[self.header[i] for i in indices],
            sections=[[[row[i] for i in indices] for row in rows] for rows in self.sections],
            text_columns=sum(i < self.text_columns for i in indices),
            groups=[self.groups[i] for i in indices] if self.groups else (),
        )

    def without_empty_columns(self) -> "Table":
        """Drop each column in which no cell has more than a dash."""
        rows = self.rows
        filled = [i for i in range(len(self.header)) if any(row[i] not in EMPTY for row in rows)]
        return self.columns(filled) if filled else self


class Verbatim(str):
    """A paragraph whose lines must not be wrapped in a terminal, such as commands to copy.

    A paper leaves it out.
    """


class Prose(str):
    """A text that reads differently in a paper. As a string, it is the text for a screen."""

    in_paper: str
    """The text for a paper. If it is empty, a paper leaves the text out."""

    def __new__(cls, text: str, in_paper: str | None = None) -> Self:
        prose = super().__new__(cls, text)
        prose.in_paper = text if in_paper is None else in_paper
        return prose


def text_in_paper(text: str) -> str:
    """Return what a paper prints for a paragraph of any type."""
    return text.in_paper if isinstance(text, Prose) else text


def hint(text: str) -> Prose:
    """Return advice for the person at the terminal, which a paper leaves out."""
    return Prose(text, in_paper="")


class Caption(Prose):
    """A paragraph that says what the tables after it show."""


class Heading(Prose):
    """A paragraph that opens a section of a page, and names the system or the data in it.

    In a paper, `in_paper` ends the caption of each table in the section.
    """

    warnings: Sequence[str] = ()
    """What a reader must know first. In a paper, these are the first notes below each table."""
    label: str = ""
    """The words for the `\\label` of the section's tables. They must not change with the values."""

    @classmethod
    def of(cls, title: str, warnings: Sequence[str] = (), label: str = "") -> Self:
        """Return a heading that has a line for each warning below its title.

        A caption has no room for sentences, so it gets the keyword before each warning's colon.
        """
        in_caption = title
        if keywords := dict.fromkeys(warning.partition(":")[0] for warning in warnings):
            in_caption += f" ({', '.join(keywords)})"
        heading = cls("\n".join([title, *warnings]), in_caption)
        heading.warnings = warnings
        heading.label = label or title
        return heading

    def continued(self, text: str, label: str) -> Self:
        """Return a heading for a further section on the same subject. A screen shows `text`."""
        heading = type(self)(text, self.in_paper)
        heading.warnings = self.warnings
        heading.label = f"{self.label} {label}"
        return heading


class MarkMeaning(str):
    """A note that explains a mark. A paper has it below just those tables that use the mark."""

    mark: str = ""

    @classmethod
    def of(cls, mark: str, text: str) -> Self:
        meaning = cls(text)
        meaning.mark = mark
        return meaning


class Lines(str):
    """A paragraph of several lines, each of which keeps its own type."""

    parts: Sequence[str] = ()

    @classmethod
    def of(cls, parts: Iterable[str]) -> Self:
        kept = list(parts)
        lines = cls("\n".join(kept))
        lines.parts = kept
        return lines


Page = list[str | Table]
"""Output for people to read: paragraphs and tables, in the order in which they are printed."""


def flattened(page: Iterable[str | Table]) -> Iterator[str | Table]:
    """Yield the parts of a page, with each line of a `Lines` as a part of its own."""
    for part in page:
        if isinstance(part, Lines):
            yield from flattened(part.parts)
        else:
            yield part
