"""The parts that a web page is made of. files/articles.html renders each `kind`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from pad_bench.report.page import Caption, Page, Table, flattened
from pad_bench.report.plots.panels import Panel
from pad_bench.report.rich_cells import Link

Tone = Literal["neutral", "good", "bad", "doubt"]
REPORT_TITLE = "Test report: "


@dataclass(frozen=True)
class Answer:
    """What a page or a check has found, in a box. The lead is one sentence."""

    kind: ClassVar = "answer"
    lead: str
    sentences: Sequence[str] = ()
    tone: Tone = "neutral"


@dataclass(frozen=True)
class Notices:
    """Warnings that a reader must not miss."""

    kind: ClassVar = "notices"
    lines: Sequence[str]


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar = "paragraph"
    text: str


@dataclass(frozen=True)
class Notes:
    """A list in small print."""

    kind: ClassVar = "notes"
    lines: Sequence[str]


@dataclass(frozen=True)
class Tiles:
    """A row of large figures."""

    kind: ClassVar = "tiles"
    values: Mapping[str, str]
    """Each figure by what it counts."""


@dataclass(frozen=True)
class Facts:
    kind: ClassVar = "facts"
    values: Mapping[str, str]


@dataclass(frozen=True)
class Command:
    """A shell command with a button that copies it."""

    kind: ClassVar = "command"
    text: str


class Finding(NamedTuple):
    """One entry of an overview: a link to an article, and that article's answer."""

    question: Link
    subject: str
    answer: str


@dataclass(frozen=True)
class Overview:
    kind: ClassVar = "overview"
    findings: Sequence[Finding]


@dataclass(frozen=True)
class DataTable:
    """A table that can be downloaded as CSV and LaTeX."""

    kind: ClassVar = "table"
    name: str
    """A few words for the names of its files."""
    caption: str
    table: Table
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Plots:
    """Plots side by side, as far as there is room. Each can be downloaded."""

    kind: ClassVar = "plots"
    caption: str
    panels: Sequence[Panel]


Part = Answer | Notices | Paragraph | Notes | Tiles | Facts | Command | Overview | DataTable | Plots


class Section(NamedTuple):
    """A heading with its parts. A section without parts is left out."""

    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Article:
    """Everything on one subject: a leaderboard, a run or a tested system."""

    title: str
    subject: str
    """What was tested on what, for each downloaded file."""
    opening: Sequence[Part]
    sections: Sequence[Section] = ()
    warnings: Sequence[str] = ()
    """The doubts that each downloaded file must carry. `opening` shows them on the page."""
    anchor: str = ""

    @property
    def context(self) -> str:
        """The line above the title: the subject, less what the title says."""
        return self.subject.removeprefix(f"{self.title.removeprefix(REPORT_TITLE)}: ")


def parts_of(page: Page, name: str) -> list[Part]:
    """Convert a page that was laid out for a terminal. `name` is for its tables' files."""
    parts: list[Part] = []
    caption = ""
    for part in flattened(page):
        if isinstance(part, Caption):
            caption = part
        elif isinstance(part, Table):
            parts.append(DataTable(name, (caption or part.caption).rstrip(".:") + ".", part))
        elif part:
            parts.append(Paragraph(part))
    return parts
