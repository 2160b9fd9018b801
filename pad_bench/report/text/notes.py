"""What every page says about its figures: whose they are, the method, and reasons for caution."""

from collections.abc import Iterator, Sequence

from pad_bench.console import abbreviate
from pad_bench.evaluation.caveats import caveats_of
from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.keys import EstimateKey, Over
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.units import unit_name
from pad_bench.results.record import Recipe
from pad_bench.tabular.vocabulary import LINKED_TO

SIMULATED = "SIMULATED DATA: these figures say nothing of real attacks."


def with_simulated_mark(title: str, simulated: bool) -> str:
    """Add the line that marks simulated data below a title, if the data is simulated."""
    return f"{title}\n{SIMULATED}" if simulated else title


def heading(recipes: Sequence[Recipe], caveats: Sequence[str]) -> str:
    recipe = recipes[0]
    seeds = list(dict.fromkeys(str(recipe.seed) for recipe in recipes))
    lines = [
        f"Detector {recipe.detector} ({recipe.preset} preset{recipe.changes}) on {recipe.dataset}",
        f"Protocol {recipe.protocol.name}, version {recipe.protocol.version}; "
        f"seed{'s' * (len(seeds) > 1)} {', '.join(seeds)}",
        *[SIMULATED] * recipe.simulated,
        *[f"INCOMPLETE: {recipe.incomplete}"] * bool(recipe.incomplete),
        *caveats,
    ]
    if recipe.name:
        lines.insert(0, f"Run {recipe.name}")
    return "\n".join(lines)


def identity(system: SystemScores) -> str:
    if system.recipes:
        return heading(system.recipes, caveats_of(system))
    scores = system.scores
    polarity = f"higher means {scores.higher_means.replace('-', ' ')}"
    lines = [f"{scores.source} ({scores.layout.name}; {polarity})"]
    if system.simulated:
        lines.append(SIMULATED)
    return "\n".join(lines + caveats_of(system))


def plot_marks(simulated: bool, caveats: Sequence[str]) -> str:
    """What a plot's title must say, which has no room for whole sentences."""
    marks = ["SIMULATED DATA"] if simulated else []
    marks += dict.fromkeys(text.partition(":")[0] for text in caveats)
    return f" ({', '.join(marks)})" if marks else ""


def threshold_note(system: SystemScores, table: EstimateTable | None = None) -> str:
    if system.rule is None:
        return "No threshold was fixed beforehand. For rates at one, pass --dev or --threshold."
    text = f"The threshold is {system.rule.describe()}."
    if system.oracle and system.rule.kind != "given":
        text += " ORACLE: the dev set is mostly the test set, so rates at it are optimistic."
    if table and any(row["under_resolved"] for key, row in table.items() if key.metric == "bpcer"):
        text += " The dev set is too small to resolve that budget: one error would exceed it."
    return text


def interval_note(systems: Sequence[SystemScores]) -> str:
    text = f"Intervals are 95%, by {unit_name(systems[0].scores.rows)}."
    if not {"subject", "subject2", LINKED_TO, "video"} & set(systems[0].scores.rows):
        text += " If rows share a person or a video, they are too narrow: add a subject column."
    if any(len({recipe.seed for recipe in system.recipes}) == 1 for system in systems):
        text += " With one seed, they leave out training noise."
    return text


def cautions(system: SystemScores) -> Iterator[str]:
    silent = []
    for trial in system.ranked_test_sets:
        rows, job = trial.test.rows, _job(system, trial)
        unscored, is_attack = rows["score"].isna(), rows["species"].notna()
        if unscored.any():
            bona_fide, attacks = (
                f"{(unscored & c).sum()} of {c.sum()}" for c in (~is_attack, is_attack)
            )
            silent.append(f"No response in {job}: {bona_fide} bona fide, {attacks} attacks.")
    for recipe in {recipe.fold: recipe for recipe in system.recipes}.values():
        if recipe.untested:
            yield f"Not tested in {recipe.fold}, with no unseen subject: {abbreviate(recipe.untested)}."
    if left_out := {name for record in system.records for name in record.left_out}:
        yield f"Left out of training, as they gave no crop of a face: {len(left_out):,} samples."
    yield from silent
    if silent:
        yield "The headline counts a non-response as a rejection; other figures leave it out."


def fit_notes(system: SystemScores) -> Iterator[str]:
    """What the detector said of each fit."""
    for record in system.records:
        job = f"{record.recipe.fold}, seed {record.recipe.seed}: " * (len(system.records) > 1)
        yield from (job + text for text in record.notes + record.warnings)


def warnings(system: SystemScores, table: EstimateTable, column: str = "value") -> Iterator[str]:
    """What must reach stderr whatever the format, as a script could miss it in the rows."""
    inverted = []
    for trial in system.test_sets:
        key = EstimateKey("auc", trial.fold, trial.test_set, Over.ALL, trial.as_distributed)
        row = table.row(key)
        if row and row[column] < 0.5 and system.name_of(trial) not in inverted:
            inverted.append(system.name_of(trial))
    yield from caveats_of(system)
    for record in system.records:
        job = f"{record.recipe.fold}, seed {record.recipe.seed}"
        yield from (f"Warning in {job}: {text}" for text in record.warnings)
    if inverted and system.recipes:
        yield f"Warning: AUC is below 50% in {abbreviate(inverted)}: attacks score as more bona fide."
    elif inverted:
        yield (
            f"Warning: the AUC of {system.scores.source} is below 50%. Check its polarity "
            "(--higher-means) and its labels. The figures are as declared."
        )
    for trial in system.test_sets:
        test, job = trial.test.rows, _job(system, trial)
        scored = test["species"][test["score"].notna()].unique()
        if names := sorted(set(test["species"].unique().dropna()) - set(scored)):
            yield f"Warning: {job} has no score for {abbreviate(names)}; worst and mean rates omit that."


def _job(system: SystemScores, trial: ScoredTestSet) -> str:
    return f"{system.name_of(trial)}, seed {trial.seed}" if system.recipes else trial.test.source
