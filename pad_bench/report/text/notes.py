"""Writes the text around the tables: what was evaluated, by which method, and what to beware of."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from pad_bench.console import abbreviate
from pad_bench.evaluation.caveats import RUN_AGAIN, caveats_of
from pad_bench.evaluation.estimate_table import EstimateTable
from pad_bench.evaluation.keys import Aggregate, EstimateKey
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.units import unit_name
from pad_bench.report.page import Heading, Prose, hint, text_in_paper
from pad_bench.results.record import Recipe, Record
from pad_bench.tabular.vocabulary import LINKED_TO

SIMULATED_NOTICE = "SIMULATED DATA: these results say nothing about real attacks."
UNDER_RESOLVED_NOTE = "The dev set is too small to resolve that budget: one error would exceed it."
GROUPING_COLUMNS = {"subject", "subject2", LINKED_TO, "video"}
"""The columns of a score file that show which of its rows are not independent of each other."""


def heading(title: str, simulated: bool, caveats: Sequence[str] = (), label: str = "") -> Heading:
    """Return a title with its warnings below it: that the data is simulated, and any caveats."""
    warnings = [SIMULATED_NOTICE] if simulated else []
    return Heading.of(title, [*warnings, *map(caveat_note, caveats)], label)


def caveat_note(caveat: str) -> Prose:
    """Return a caveat whose text in a paper lacks the advice to the user."""
    return Prose(caveat, in_paper=caveat.removesuffix(RUN_AGAIN))


def run_heading(recipes: Sequence[Recipe], caveats: Sequence[str]) -> Heading:
    """Return the lines that open a run's page: its detector, data, protocol, seeds and caveats."""
    recipe = recipes[0]
    if recipe.incomplete:
        caveats = [f"INCOMPLETE: {recipe.incomplete}", *caveats]
    label = f"{recipe.label} {recipe.protocol.name} {recipe.dataset}"
    return heading(_run_title(recipes), recipe.simulated, caveats, label)


def _run_title(recipes: Sequence[Recipe]) -> str:
    recipe = recipes[0]
    seeds = list(dict.fromkeys(str(job_recipe.seed) for job_recipe in recipes))
    seed_word = "seeds" if len(seeds) > 1 else "seed"
    opening = f"Run {recipe.name}, detector" if recipe.name else "Detector"
    detector = f"{recipe.detector} ({recipe.preset} preset{recipe.changes})"
    if recipe.parts:
        opening = f"Run {recipe.name}, a fusion of" if recipe.name else "A fusion of"
        detector = part_labels(recipe) + ","
    return (
        f"{opening} {detector} on {recipe.dataset}\n"
        f"Protocol {recipe.protocol.name}, version {recipe.protocol.version}; "
        f"{seed_word} {', '.join(seeds)}"
    )


def part_labels(fused: Recipe) -> str:
    return " + ".join(part.label for part in fused.parts)


def job_names(records: Sequence[Record]) -> list[str]:
    """Name each job by its fold, and by its seed if the run has several."""
    if len({record.recipe.seed for record in records}) == 1:
        return [record.recipe.fold for record in records]
    return [f"{record.recipe.fold}, seed {record.recipe.seed}" for record in records]


def system_heading(system: SystemScores) -> Heading:
    """Return the lines that say which run or score file was evaluated, with its caveats."""
    if system.recipes:
        return run_heading(system.recipes, caveats_of(system))
    if system.title:
        return heading(system.title, system.simulated, caveats_of(system))
    scores = system.first_test_file
    polarity = f"higher means {scores.higher_means.replace('-', ' ')}"
    title = f"{scores.source} ({scores.layout.name}; {polarity})"
    # A paper's reader has no use for the file's folder, or for how its columns were read.
    in_paper = heading(f"Scores of {system.name}", system.simulated, caveats_of(system)).in_paper
    on_screen = heading(title, system.simulated, caveats_of(system), label=system.name)
    on_screen.in_paper = in_paper
    return on_screen


def plot_title_suffix(simulated: bool, caveats: Sequence[str]) -> str:
    """Return the warnings for the end of a plot's title, as in ` (SIMULATED DATA, LEAK)`.

    A title has no room for sentences, so each caveat is cut to the keyword before its colon.
    """
    keywords = ["SIMULATED DATA"] if simulated else []
    keywords += dict.fromkeys(caveat.partition(":")[0] for caveat in caveats)
    return f" ({', '.join(keywords)})" if keywords else ""


def threshold_note(system: SystemScores, table: EstimateTable | None = None) -> str:
    """Say how the threshold was fixed. With `table`, also say if the dev set is too small."""
    if system.rule is None:
        fact = "No threshold was fixed beforehand."
        return Prose(f"{fact} For rates at one, pass --dev or --threshold.", in_paper=fact)
    text = f"The threshold is {system.rule.describe()}."
    if system.dev_is_mostly_test and system.rule.kind != "given":
        text += " ORACLE: the dev set is mostly the test set, so rates at it are optimistic."
    if table and any(row["under_resolved"] for key, row in table.items() if key.metric == "bpcer"):
        text += f" {UNDER_RESOLVED_NOTE}"
    return text


def prefixed(prefix: str, text: str) -> Prose:
    """Put a prefix, such as the name of a system, before a note both on screen and in a paper."""
    in_paper = text_in_paper(text)
    return Prose(prefix + text, in_paper=in_paper and prefix + in_paper)


def interval_note(systems: Sequence[SystemScores]) -> Prose:
    """Say what the intervals treat as independent, and which uncertainty they leave out."""
    rows = systems[0].first_test_file.rows
    text = f"Intervals are 95%, by {unit_name(rows)}."
    advice = ": add a subject column"
    if GROUPING_COLUMNS.isdisjoint(rows.columns):
        text += f" If rows share a person or a video, they are too narrow{advice}."
    if any(len({recipe.seed for recipe in system.recipes}) == 1 for system in systems):
        text += " With one seed, they leave out training noise."
    return Prose(text, in_paper=text.replace(advice, ""))


def missing_sample_notes(system: SystemScores) -> Iterator[str]:
    """Yield notes on untested species, samples left out of training, and non-responses."""
    recipe_by_fold = {recipe.fold: recipe for recipe in system.recipes}
    for fold, recipe in recipe_by_fold.items():
        if recipe.untested:
            species = abbreviate(recipe.untested)
            yield f"Not tested in {fold}, because no unseen subject shows them: {species}."

    left_out = {sample_id for record in system.records for sample_id in record.left_out}
    if left_out:
        yield f"Left out of training, as they gave no crop of a face: {len(left_out):,} samples."

    non_responses = list(_non_response_notes(system))
    if non_responses:
        yield from non_responses
        if system.all_metrics_reject_non_responses:
            yield "Every error rate counts a non-response as a rejection."
        else:
            yield "The headline counts a non-response as a rejection; other metrics leave it out."


def _non_response_notes(system: SystemScores) -> Iterator[str]:
    for test_set in system.ranked_test_sets:
        rows = test_set.test.rows
        is_unscored = rows["score"].isna()
        if is_unscored.any():
            is_attack = rows["species"].notna()
            bona_fide = f"{(is_unscored & ~is_attack).sum()} of {(~is_attack).sum()}"
            attacks = f"{(is_unscored & is_attack).sum()} of {is_attack.sum()}"
            name = _describe_test_set(system, test_set)
            yield f"No response in {name}: {bona_fide} bona fide, {attacks} attacks."


def fit_notes(system: SystemScores) -> Iterator[str]:
    """Yield the notes and warnings that the detector gave about its trainings."""
    yield from map(hint, _each_once(system, lambda record: record.notes))
    yield from training_warnings(system)


def training_warnings(system: SystemScores) -> Iterator[str]:
    return _each_once(system, lambda record: record.warnings)


def _each_once(system: SystemScores, texts_of: Callable[[Record], list[str]]) -> Iterator[str]:
    """Yield each text after the names of the jobs that have it, or alone if all jobs do."""
    jobs_by_text = defaultdict(list)
    for record in system.records:
        for text in texts_of(record):
            jobs_by_text[text].append(f"{record.recipe.fold}, seed {record.recipe.seed}")
    for text, jobs in jobs_by_text.items():
        yield text if len(jobs) == len(system.jobs) else f"{'; '.join(jobs)}: {text}"


def stderr_warnings(
    system: SystemScores, table: EstimateTable, column: str = "value"
) -> Iterator[str]:
    """Yield the warnings to print on stderr in every format, as a script could miss them in rows.

    `column` is the column of `table` that holds this system's values.
    """
    yield from caveats_of(system)
    yield from (f"Warning: {text}" for text in training_warnings(system))
    yield from score_warnings(system, table, column)


def score_warnings(
    system: SystemScores, table: EstimateTable, column: str = "value"
) -> Iterator[str]:
    """Yield the warnings of scores that look reversed, and of species that have none."""
    below_chance = _test_sets_below_chance(system, table, column)
    if below_chance and system.recipes:
        yield (
            f"Warning: AUC is below 50% in {abbreviate(below_chance)}: attacks tend to score "
            "lower than bona fide samples."
        )
    elif below_chance and system.title:
        yield "Warning: AUC is below 50%: attacks tend to score lower than bona fide samples."
    elif below_chance:
        yield (
            f"Warning: the AUC of {system.first_test_file.source} is below 50%. Check its polarity "
            "(--higher-means) and its labels. The results use the declared polarity."
        )

    for test_set in system.test_sets:
        if species := test_set.species_without_scores:
            yield (
                f"Warning: {_describe_test_set(system, test_set)} has no score for "
                f"{abbreviate(species)}; the worst and mean rates leave such species out."
            )


def _test_sets_below_chance(system: SystemScores, table: EstimateTable, column: str) -> list[str]:
    """Return the names of the test sets whose AUC is below 50%."""
    names = []
    for test_set in system.test_sets:
        key = EstimateKey(
            "auc", test_set.fold, test_set.test_set, Aggregate.ALL, test_set.as_distributed
        )
        auc = table.row(key)
        if auc and auc[column] < 0.5:
            names.append(system.name_of(test_set))
    return list(dict.fromkeys(names))  # each seed repeats the names


def _describe_test_set(system: SystemScores, test_set: ScoredTestSet) -> str:
    if system.recipes:
        return f"{system.name_of(test_set)}, seed {test_set.seed}"
    return test_set.test.source
