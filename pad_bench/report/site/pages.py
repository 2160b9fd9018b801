"""The leaderboards as a static site. It shows no face, and asks no other host for anything."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from pad_bench.api import UserError
from pad_bench.console import printable
from pad_bench.evaluation.keys import Over
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry, by_attack, costs
from pad_bench.evaluation.published import PublishedResult
from pad_bench.report.formats import Page, Table
from pad_bench.report.plots.leaderboard import write_det, write_robustness
from pad_bench.report.text import leaderboard_page as text
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.notes import SIMULATED
from pad_bench.report.text.treated_tables import control_table, robustness_tables
from pad_bench.results.record import option_as_text
from pad_bench.splits.protocol import EQUALISED
from pad_bench.storage import digest, slug, write_text

FILES = Path(__file__).with_name("files")
MARK = '<meta name="generator" content="padbench">'
GENERATED = re.compile(r"(run|det|robustness)-[0-9a-f]{12}\.(html|svg)")
SHADES = 10


def check_site_folder(folder: Path) -> None:
    index = folder / "index.html"
    if folder.is_file() or (index.exists() and MARK.encode() not in index.read_bytes()):
        raise UserError(
            f"{folder} holds something that the site would replace. Use another folder."
        )


def write_site(
    boards: Sequence[tuple[Leaderboard, list[PublishedResult]]], notes: list[str], folder: Path
) -> None:
    """The folder's other files stay, except the pages and plots of runs that are gone."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FILES),
        autoescape=True,
        finalize=_printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    stale = {file.name for file in folder.glob("*-*.*") if GENERATED.fullmatch(file.name)}
    views = [_board(board, references, folder) for board, references in boards]
    for (board, _), view in zip(boards, views, strict=True):
        stale -= {view["det"], view["robustness_plot"]}
        for entry in board.entries:
            page = templates.get_template("run.html").render(_run(board, entry), board=view)
            write_text(folder / _link(entry), page)
            stale.discard(_link(entry))
    for name in ("padbench.css", "padbench.js"):
        write_text(folder / name, (FILES / name).read_text(encoding="utf-8"))
    write_text(
        folder / "index.html",
        templates.get_template("index.html").render(boards=views, notes=notes),
    )
    for name in stale:
        (folder / name).unlink()


def _printable(value: object) -> object:
    """Text keeps its type, so that what is already escaped is not escaped again."""
    return type(value)(printable(value)) if isinstance(value, str) else value


def _link(entry: LeaderboardEntry) -> str:
    return f"run-{digest(entry.run.recipe.run_key)[:12]}.html"


def _board(board: Leaderboard, references: list[PublishedResult], folder: Path) -> dict[str, Any]:
    formatter, title = text.new_formatter(board), text.title(board)
    name, stressed = digest(title)[:12], board.robustness
    rows = [
        {
            "rank": text.rank_cell(board, e),
            "label": e.label,
            "link": _link(e),
            "floor": e is board.floor,
        }
        | {"cells": text.figure_cells(e, formatter) + text.fact_cells(e, formatter)}
        for e in board.listed
    ]
    view = {
        "id": f"{slug(title)}-{name[:6]}",
        "title": title,
        "notices": text.notices(board),
        "caption": text.caption(board.listed[0], formatter) if rows else "",
        "header": [*text.figure_header(board.entries[0], formatter), *text.FACTS],
        "rows": rows,
        "apart": [
            (e.label, _link(e), e.set_apart, text.figure_cells(e, formatter)[0])
            for e in board.entries
            if e.set_apart
        ],
        "published": text.reference_tables(references),
        "heat": _heat_map(board, formatter),
        "det": f"det-{name}.svg" if board.compared else None,
        "robustness": robustness_tables(stressed, formatter, len(stressed)) if stressed else [],
        "robustness_plot": f"robustness-{name}.svg" if stressed else None,
    }
    if board.compared:
        write_det(board, folder / f"det-{name}.svg")
    if stressed:
        metric = formatter.title(next(iter(stressed.values()))["metric"].iloc[0])
        write_robustness(stressed, metric, folder / f"robustness-{name}.svg")
    return view | {"footnotes": [*formatter.legend(), *text.footnotes(board)]}


def _heat_map(board: Leaderboard, formatter: CellFormatter) -> dict[str, Any] | None:
    metric = board.recipe.protocol.headline.metric
    columns = {e.label: by_attack(e.summary) for e in board.listed if e.summary}
    if not columns:
        return None
    table = pd.DataFrame(columns).T
    falls = any(entry.summary and entry.summary.higher_is_better for entry in board.listed)

    def cell(value: float) -> tuple[str, int]:
        """Chance, at 50%, has the darkest shade."""
        error = 0 if pd.isna(value) else 1 - value if falls else value
        return formatter.percent(value), max(0, min(SHADES - 1, int(2 * SHADES * error)))

    rows = [(label, list(map(cell, values))) for label, values in table.iterrows()]
    return {"metric": formatter.title(metric), "attacks": list(table.columns), "rows": rows}


def _run(board: Leaderboard, entry: LeaderboardEntry) -> dict[str, Any]:
    recipe, formatter = entry.run.recipe, text.new_formatter(board)
    records = [result.record for result in entry.run.jobs]
    facts = {
        "detector": recipe.detector,
        "learning": recipe.learning,
        "preset": recipe.preset,
        "protocol": f"{recipe.protocol.name}, version {recipe.protocol.version}",
        "dataset": recipe.dataset,
        "seeds": ", ".join(map(str, _seeds(entry))),
        "device": costs(entry).device,
        "libraries": ", ".join(f"{name} {number}" for name, number in records[0].versions.items()),
        "run key": recipe.run_key[:16],
        "source digest": recipe.source_digest[:16],
        "data digest": recipe.data_digest[:16],
    }
    said = (line for r in records for line in (*r.warnings, *r.notes))
    return {
        "label": entry.label,
        "notices": [SIMULATED] * recipe.simulated + board.caveats_of(entry),
        "set_apart": entry.set_apart,
        "rank": entry.rank,
        "figures": _figures(entry, formatter),
        "said": list(dict.fromkeys(said)),
        "command": _command(entry),
        "facts": facts,
        "options": {name: option_as_text(value) for name, value in recipe.options.items()},
    }


def _figures(entry: LeaderboardEntry, formatter: CellFormatter) -> Page:
    if entry.summary is None:
        return []
    table, control, recipe = entry.summary.table, entry.summary.control, entry.run.recipe
    has_one_fold = len(recipe.all_folds) == 1
    has_set_for_each_attack = recipe.protocol.tests == "each-attack"
    rows = [
        row
        for key, row in table.items()
        if key.metric == table.headline.metric
        and (key.fold is Over.MEAN or not has_one_fold)
        and not (has_set_for_each_attack and isinstance(key.attack, str))
    ]
    places = ["test_set"]
    if not has_set_for_each_attack:
        varying = (name for name in ("fold", "test_set") if len({row[name] for row in rows}) > 1)
        places = [*varying, "attack"]
    lines = [
        [*(row[name] for name in places), formatter.value(row), formatter.interval(row)]
        for row in rows
    ]
    header = [name.replace("_", " ") for name in places]
    return [
        text.caption(entry, formatter),
        Table(text.figure_header(entry, formatter), [[text.figure_cells(entry, formatter)]], 0),
        Table(
            [*header, formatter.title(table.headline.metric), "95% interval"], [lines], len(places)
        ),
        *(control_table(control, formatter) if control else []),
        *formatter.legend(),
    ]


def _seeds(entry: LeaderboardEntry) -> list[int]:
    return sorted({result.record.recipe.seed for result in entry.run.jobs})


def _command(entry: LeaderboardEntry) -> str:
    """Data and files go by their names, as results do not say where they lie."""
    recipe = entry.run.recipe
    protocol = recipe.files.get("protocol") or recipe.protocol.name.removesuffix(EQUALISED)
    start = {
        "detector": ["run", "--detector", recipe.detector],
        "entered": ["enter", recipe.detector, "SCORES.csv"],
        "floor": ["data", "audit", *recipe.dataset_names],
    }
    words = ["padbench", *start[recipe.role], "--protocol", protocol]
    words += ["--equalise"] * recipe.protocol.name.endswith(EQUALISED)
    if recipe.role != "floor":
        words += [word for name in recipe.dataset_names for word in ("--data", name)]
    if recipe.role == "detector":
        words += ["--plugin", recipe.files["plugin"]] if "plugin" in recipe.files else []
        words += ["--preset", recipe.preset, "--seeds", ",".join(map(str, _seeds(entry)))]
        for name in recipe.changed_options:
            words += ["--set", f"{name}={option_as_text(recipe.options[name])}"]
        if recipe.name:
            words += ["--name", recipe.name]
    return shlex.join(words)
