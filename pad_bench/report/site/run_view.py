"""Prepares what the template run.html shows of one run."""

import shlex
from dataclasses import dataclass

from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.keys import Aggregate
from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry, costs
from pad_bench.planning.tuning import join_values
from pad_bench.report.page import Page, Table
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.leaderboard_cells import (
    headline_caption,
    headline_cells,
    headline_header,
    leaderboard_formatter,
)
from pad_bench.report.text.notes import SIMULATED_NOTICE
from pad_bench.report.text.row_notes import row_notes
from pad_bench.report.text.run_page import dev_section
from pad_bench.report.text.treated_tables import control_section
from pad_bench.results.record import Recipe, option_as_text
from pad_bench.splits.protocol import EQUALISED_SUFFIX, OWN_THRESHOLD_SUFFIX
from pad_bench.storage import digest


@dataclass(frozen=True)
class RunView:
    """The content of one run's page."""

    label: str
    notices: list[str]
    set_apart: str
    """The reason why the run is not ranked, or an empty string."""
    rank: int | None
    results: Page
    notes: list[str]
    """The facts about the run's row, and the notes that the detector gave about its training."""
    command: str
    """The shell command that repeats the run."""
    recipe: dict[str, str]
    options: dict[str, str]


def run_page_name(entry: LeaderboardEntry) -> str:
    """Return the file name of a run's page, which stays the same when the site is rewritten."""
    return f"run-{digest(entry.run.recipe.run_key)[:12]}.html"


def run_view(leaderboard: Leaderboard, entry: LeaderboardEntry) -> RunView:
    recipe = entry.run.recipe
    notices = [SIMULATED_NOTICE] if recipe.simulated else []
    notices += leaderboard.caveats_of(entry)
    notes = list(row_notes(leaderboard, entry))
    for job in entry.run.jobs:
        notes += job.record.notes
    return RunView(
        label=entry.label,
        notices=notices,
        set_apart=entry.set_apart,
        rank=entry.rank,
        results=_results_section(entry, leaderboard_formatter(leaderboard)),
        notes=list(dict.fromkeys(notes)),
        command=_command_to_repeat(entry),
        recipe=_describe_recipe(entry),
        options=_describe_options(recipe),
    )


def _describe_recipe(entry: LeaderboardEntry) -> dict[str, str]:
    recipe = entry.run.recipe
    versions = entry.run.jobs[0].record.versions
    return {
        "detector": recipe.detector,
        "learning": _describe_learning(recipe),
        "preset": recipe.preset,
        "protocol": f"{recipe.protocol.name}, version {recipe.protocol.version}",
        "dataset": recipe.dataset,
        "seeds": ", ".join(_seeds(entry)),
        "device": costs(entry).device,
        "libraries": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "run key": recipe.run_key[:16],
        "source digest": recipe.source_digest[:16],
        "data digest": recipe.data_digest[:16],
    }


def _describe_learning(recipe: Recipe) -> str:
    if recipe.declared_learning:
        return (
            f"{recipe.learning}, as dev attacks have tuned this {recipe.declared_learning} detector"
        )
    return recipe.learning


def _describe_options(recipe: Recipe) -> dict[str, str]:
    options = {name: option_as_text(value) for name, value in recipe.options.items()}
    for name, values in recipe.tuned.items():
        options[name] = f"{' or '.join(map(option_as_text, values))}, chosen on dev"
    return options


def _seeds(entry: LeaderboardEntry) -> list[str]:
    return [str(seed) for seed in sorted({job.recipe.seed for job in entry.run.jobs})]


def _results_section(entry: LeaderboardEntry, formatter: CellFormatter) -> Page:
    """Lay out the run's headline, its breakdown and its control, if the run could be measured."""
    summary = entry.summary
    if summary is None:
        return []
    headline_line = headline_cells(entry, formatter)
    page: Page = [
        headline_caption(entry, formatter),
        Table(headline_header(entry, formatter), [[headline_line]], text_columns=0),
        _breakdown_table(summary.table, entry.run.recipe, formatter),
    ]
    if summary.control:
        page += control_section(summary.control, formatter)
    page += formatter.legend()
    page += dev_section([job.record for job in entry.run.jobs], formatter)
    return page


def _breakdown_table(table: EstimateTable, recipe: Recipe, formatter: CellFormatter) -> Table:
    """Lay out the headline's metric for each fold, test set and attack."""
    metric = table.headline.metric
    has_one_fold = len(recipe.all_folds) == 1
    has_set_for_each_attack = recipe.protocol.tests == "each-attack"
    rows = []
    for key, row in table.items():
        repeats_the_mean = has_one_fold and key.fold is not Aggregate.MEAN
        repeats_its_test_set = has_set_for_each_attack and isinstance(key.attack, str)
        if key.metric == metric and not repeats_the_mean and not repeats_its_test_set:
            rows.append(row)

    if has_set_for_each_attack:
        label_columns = ["test_set"]
    else:
        varying = [name for name in ("fold", "test_set") if len({row[name] for row in rows}) > 1]
        label_columns = [*varying, "attack"]
    lines = []
    for row in rows:
        labels = [row[column] for column in label_columns]
        lines.append([*labels, formatter.value(row), formatter.interval(row)])
    header = [column.replace("_", " ") for column in label_columns]
    header += [formatter.metric_title(metric), "95% interval"]
    return Table(header, [lines], text_columns=len(label_columns))


def _command_to_repeat(entry: LeaderboardEntry) -> str:
    """Return the shell command that produces this run again.

    The command refers to datasets and files by name, because results do not store their paths.
    """
    recipe = entry.run.recipe
    rule_suffix = f"+{recipe.threshold_rule.name}"
    protocol_name = recipe.protocol.name.removesuffix(OWN_THRESHOLD_SUFFIX)
    protocol_name = protocol_name.removesuffix(rule_suffix)
    protocol = recipe.files.get("protocol") or protocol_name.removesuffix(EQUALISED_SUFFIX)
    protocol_options = ["--protocol", protocol]
    if protocol_name.endswith(EQUALISED_SUFFIX):
        protocol_options.append("--equalise")
    data_options = []
    for name in recipe.dataset_names:
        data_options += ["--data", name]

    if recipe.role == "floor":
        arguments = ["data", "audit", *recipe.dataset_names, *protocol_options]
    elif recipe.role == "entered":
        arguments = ["enter", recipe.detector, "SCORES.csv", *protocol_options, *data_options]
    elif recipe.role == "fused":
        labels = [part.label for part in recipe.parts]
        arguments = ["fuse", *labels, "--name", recipe.short_label]
    else:
        arguments = ["run", "--detector", recipe.detector, *protocol_options, *data_options]
        arguments += _training_options(entry)
        if recipe.protocol.name.endswith(rule_suffix):
            arguments += ["--threshold", recipe.threshold_rule.name]
    return shlex.join(["padbench", *arguments])


def _training_options(entry: LeaderboardEntry) -> list[str]:
    """Return the options of `padbench run` for the plugin, preset, seeds, settings and name."""
    recipe = entry.run.recipe
    options = []
    if "plugin" in recipe.files:
        options += ["--plugin", recipe.files["plugin"]]
    options += ["--preset", recipe.preset, "--seeds", ",".join(_seeds(entry))]
    for name in recipe.changed_options:
        options += ["--set", f"{name}={option_as_text(recipe.options[name])}"]
    for name, values in recipe.tuned.items():
        options += ["--tune", f"{name}={join_values(values)}"]
    if recipe.threshold is not None:
        options += ["--threshold", str(recipe.threshold)]
    if recipe.name:
        options += ["--name", recipe.name]
    return options
