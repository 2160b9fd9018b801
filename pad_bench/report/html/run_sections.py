"""Describes a stored run on a web page: how to repeat it, how it trained, and its recipe."""

import shlex
from collections.abc import Sequence

from pad_bench.datasets.sources import is_built_in
from pad_bench.planning.tuning import join_values
from pad_bench.registry import Registry
from pad_bench.report.html.parts import Command, Facts, Notes, Part, Plots, Section, parts_of
from pad_bench.report.plots.training_curves import training_panels
from pad_bench.report.text.cells import CellFormatter
from pad_bench.report.text.run_page import dev_section
from pad_bench.results.record import Recipe, option_as_text
from pad_bench.results.store import StoredJob
from pad_bench.splits.protocol import EQUALISED_SUFFIX, OWN_THRESHOLD_SUFFIX

MAX_TRAINING_PLOTS = 12


def repeat_section(jobs: Sequence[StoredJob], registry: Registry) -> Section:
    recipe = jobs[0].recipe
    notes = []
    if recipe.role == "fused":
        notes.append("The runs that it combines must be in the results folder.")
    else:
        for name in recipe.dataset_names:
            if not is_built_in(registry, name):
                command = shlex.join(["padbench", "data", "add", name, "PATH"])
                notes.append(
                    f"Results store no paths, so put your copy's path in place of {name}, or "
                    f"register it with `{command}`. Add any --label or --column that it needs."
                )
    if recipe.role == "entered":
        notes.append("SCORES.csv stands for the system's own score file.")
    notes += [f"It needs your {kind} file {name}." for kind, name in recipe.files.items()]
    return Section("To repeat this run", [Command(_command_to_repeat(jobs)), Notes(notes)])


def training_section(jobs: Sequence[StoredJob], formatter: CellFormatter) -> Section:
    """Show the training curves, and what a tuned or fused run has decided on the dev set."""
    parts: list[Part] = []
    if panels := training_panels(jobs):
        caption = "What the detector logged while it trained. None of it comes from the test set."
        if len(panels) > MAX_TRAINING_PLOTS:
            caption += f" `padbench evaluate --curves` draws all {len(panels)} curves."
        parts.append(Plots(caption, panels[:MAX_TRAINING_PLOTS]))
    parts += parts_of(dev_section([job.record for job in jobs], formatter), "dev set")
    return Section("Training", parts)


def recipe_sections(jobs: Sequence[StoredJob]) -> list[Section]:
    recipe = jobs[0].recipe
    versions = jobs[0].record.versions
    facts = {
        "detector": recipe.detector,
        "learning": _describe_learning(recipe),
        "preset": recipe.preset,
        "protocol": f"{recipe.protocol.name}, version {recipe.protocol.version}",
        "dataset": recipe.dataset,
        "seeds": ", ".join(_seeds(jobs)),
        "device": " and ".join(sorted({job.record.device for job in jobs})),
        "libraries": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "run key": recipe.run_key,
        "source digest": recipe.source_digest,
        "data digest": recipe.data_digest,
    }
    options = _describe_options(recipe)
    return [
        Section("Recipe", [Facts(facts)]),
        Section("Options", [Facts(options)] if options else []),
    ]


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


def _seeds(jobs: Sequence[StoredJob]) -> list[str]:
    return [str(seed) for seed in sorted({job.recipe.seed for job in jobs})]


def _command_to_repeat(jobs: Sequence[StoredJob]) -> str:
    """Return the shell command that produces this run again.

    The command refers to datasets and files by name, because results do not store their paths.
    """
    recipe = jobs[0].recipe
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
        arguments += _training_options(jobs)
        if recipe.protocol.name.endswith(rule_suffix):
            arguments += ["--threshold", recipe.threshold_rule.name]
    return shlex.join(["padbench", *arguments])


def _training_options(jobs: Sequence[StoredJob]) -> list[str]:
    """Return the options of `padbench run` for the plugin, preset, seeds, settings and name."""
    recipe = jobs[0].recipe
    options = []
    if "plugin" in recipe.files:
        options += ["--plugin", recipe.files["plugin"]]
    options += ["--preset", recipe.preset, "--seeds", ",".join(_seeds(jobs))]
    for name in recipe.changed_options:
        options += ["--set", f"{name}={option_as_text(recipe.options[name])}"]
    for name, values in recipe.tuned.items():
        options += ["--tune", f"{name}={join_values(values)}"]
    if recipe.threshold is not None:
        options += ["--threshold", str(recipe.threshold)]
    if recipe.name:
        options += ["--name", recipe.name]
    return options
