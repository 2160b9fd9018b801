"""Renders articles as one HTML document, which shows no face and makes no outside request."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from pad_bench.console import printable
from pad_bench.report.html import tables
from pad_bench.report.html.downloads import Downloads, table_as_csv, table_as_latex
from pad_bench.report.html.parts import Article
from pad_bench.report.html.terms import terms_used_in
from pad_bench.report.plots.panels import panel_as_svg
from pad_bench.report.rich_cells import Link

TEMPLATE_FOLDER = Path(__file__).with_name("files")
STATIC_FILES = ("padbench.css", "padbench.js")
GENERATOR_TAG = '<meta name="generator" content="padbench">'
"""The line in document.html by which padbench recognises a page that it wrote itself."""


def html_document(
    articles: Sequence[Article], downloads: Downloads | None = None, back: Link | None = None
) -> str:
    """Return a page whose title is that of the first article. The terms that it uses come last.

    With `downloads`, the page links to the files that it adds there, and to the `STATIC_FILES`.
    Without, it contains everything that it needs. `back` is a link to put at the top.
    """
    templates = _templates()
    body = templates.get_template("articles.html").render(
        articles=articles, downloads=downloads or Downloads(embedded=True)
    )
    return templates.get_template("document.html").render(
        title=f"{articles[0].title}: {articles[0].context}",
        body=Markup(body),
        terms=terms_used_in(Markup(body.replace("<", " <")).striptags()),
        back=back,
        embedded=None if downloads else {name: Markup(static_file(name)) for name in STATIC_FILES},
    )


def static_file(name: str) -> str:
    return (TEMPLATE_FOLDER / name).read_text(encoding="utf-8")


def was_written_by_padbench(page: Path) -> bool:
    with page.open("rb") as file:
        return GENERATOR_TAG.encode() in file.read(1000)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_FOLDER),
        autoescape=True,
        finalize=_printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    functions = [tables.html_tables, tables.marks_in, table_as_csv, table_as_latex, panel_as_svg]
    templates.filters["with_code"] = _with_code
    templates.globals.update({function.__name__: function for function in functions})
    return templates


def _with_code(text: str) -> Markup:
    """Escape a text, and set each padbench command that it has in backticks as code."""
    return Markup(re.sub(r"`(padbench [^`]*)`", r"<code>\1</code>", str(escape(printable(text)))))


def _printable(value: object) -> object:
    """Spell out the control characters in a text that a template prints."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value
