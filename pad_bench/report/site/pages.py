"""Writes the leaderboards as a static site: an index of all of them, and a page for each run."""

import re
from collections.abc import Sequence
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.console import progress
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_layout import Layout
from pad_bench.evaluation.published import PublishedResult
from pad_bench.registry import Registry
from pad_bench.report.html.document import (
    STATIC_FILES,
    html_document,
    static_file,
    was_written_by_padbench,
)
from pad_bench.report.html.downloads import DOWNLOADS_FOLDER, Downloads
from pad_bench.report.html.parts import Answer, Article, Finding, Notices, Overview, Part
from pad_bench.report.plots.drawing import line_styles
from pad_bench.report.rich_cells import Link
from pad_bench.report.site.leaderboard_article import leaderboard_anchor, leaderboard_article
from pad_bench.report.site.run_article import run_article, run_page_name
from pad_bench.report.text.notes import plot_title_suffix
from pad_bench.storage import write_text

INDEX = "index.html"
GENERATED_PATH = re.compile(
    rf"(run|det|robustness)-[0-9a-f]{{12}}\.(html|svg)"
    rf"|{DOWNLOADS_FOLDER}/[a-z0-9-]+-[0-9a-f]{{12}}\.(csv|tex|svg)"
)


def check_site_folder(folder: Path) -> None:
    """Refuse a path that is a file, or a folder with an index.html that padbench did not write."""
    index = folder / INDEX
    is_blocked = folder.is_file() or (folder / DOWNLOADS_FOLDER).is_file()
    if is_blocked or (index.exists() and not was_written_by_padbench(index)):
        raise UserError(
            f"{folder} holds something that the site would replace. Use another folder."
        )


def write_site(
    leaderboards: Sequence[tuple[Leaderboard, list[PublishedResult]]],
    layout: Layout,
    notes: list[str],
    registry: Registry,
    folder: Path,
) -> None:
    """Write the site, with `notes` at the top of its index.

    The files that an earlier call wrote for runs that are now gone are deleted. Any other files in
    the folder stay.
    """
    downloads = Downloads(embedded=False)
    files = {name: static_file(name) for name in STATIC_FILES}
    runs = [(board, entry) for board, _ in leaderboards for entry in board.shown]
    with progress(transient=True) as show:
        for done, (leaderboard, entry) in enumerate(runs):
            show("Writing pages", done, len(runs))
            back = Link.of("The leaderboard", f"{INDEX}#{leaderboard_anchor(leaderboard)}")
            article = run_article(leaderboard, entry, registry)
            files[run_page_name(entry)] = html_document([article], downloads, back)

    styles = line_styles(list({e.label for board, _ in leaderboards for e in board.shown_compared}))
    articles = [leaderboard_article(*pair, layout, styles) for pair in leaderboards]
    if len(articles) > 1 or notes:
        articles.insert(0, _overview(articles, notes))
    files[INDEX] = html_document(articles, downloads)

    files = downloads.files | files
    for path, text in files.items():
        write_text(folder / path, text)
    for file in [*folder.iterdir(), *folder.glob(f"{DOWNLOADS_FOLDER}/*")]:
        path = file.relative_to(folder).as_posix()
        if GENERATED_PATH.fullmatch(path) and path not in files:
            file.unlink()


def _overview(articles: Sequence[Article], notes: list[str]) -> Article:
    """List each leaderboard's question with the start of its answer."""
    findings = []
    for article in articles:
        answer = next(part for part in article.opening if isinstance(part, Answer))
        findings.append(
            Finding(
                question=Link.of(article.title, f"#{article.anchor}"),
                subject=article.subject + plot_title_suffix(False, article.warnings),
                answer=" ".join([answer.lead, *answer.sentences[:1]]),
            )
        )
    opening: list[Part] = [Notices(notes), Overview(findings)]
    return Article("Leaderboards", "Face attack detectors compared", opening)
