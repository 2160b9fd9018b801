"""`padbench enter`"""

import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pandas as pd

from pad_bench.api import Sample, UserError
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list
from pad_bench.commands.run import figures_report
from pad_bench.console import abbreviate, note
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.planning.benchmark import Benchmark, Job
from pad_bench.planning.protocols import find_protocol
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.results.store import DamagedResult, read_record, read_result
from pad_bench.results.writing import FrameScores, ModelScores, write_result
from pad_bench.scores.layouts import ScoreFileOptions
from pad_bench.scores.reading import read_scores
from pad_bench.scores.writing import text
from pad_bench.splits.checks import check_classes
from pad_bench.splits.fold import Fold
from pad_bench.storage import digest, slug
from pad_bench.tabular import vocabulary

UNCHECKED = "Entered scores: padbench did not see how they were made, or what was trained on."


@runs_plugins
def report(
    name: str,
    scores: str | Path,
    *,
    protocol: str | Path,
    data: str | Path | Sequence[str | Path] = (),
    higher_means: str | None = None,
    columns: Mapping[str, str | int] | None = None,
    labels: Mapping[str, str] | None = None,
    out: str | Path = "results",
    plugins: Sequence[str | Path] = (),
) -> Report:
    """Store another system's scores as a run, once they match the protocol's sample list."""
    registry = Registry(as_list(plugins))
    rules = find_protocol(registry, protocol)
    if not name.strip() or not name.isprintable() or name in registry.detectors.names:
        raise UserError(f"{name!r} cannot name the row. Use a line of text that names no detector.")
    if rules.equalise:
        raise UserError(
            f"{rules.name} ranks on images that padbench equalises, which a score file has not "
            "seen. Run the system as a plugin or with --detector onnx, or use `padbench evaluate`."
        )
    declared = ScoreFileOptions(higher_means, columns or {}, labels or {}, listed=True)
    read = read_scores(scores, declared, ["id", "video", "fold"])
    rows = read.rows
    rows["sample"] = text(rows, "video" if "video" in rows else "id").str.replace("\\", "/")
    benchmark = Benchmark(registry, rules, as_list(data), protocol)
    samples = {sample.id: sample for sample in benchmark.dataset.samples}
    _check_samples(scores, rows, samples, labelled="label" in read.layout.columns)
    folds = [fold.without(benchmark.unreadable) for fold in benchmark.folds]
    by_fold = {fold.name: _fold_scores(scores, rows, fold) for fold in folds}
    jobs: list[Job] = benchmark.jobs(
        Path(out).expanduser(),
        digest(
            {
                fold: {n: list(map(repr, s.values())) for n, s in of.items()}
                for fold, of in by_fold.items()
            }
        ),
        detector=name,
        learning="frozen",
        role="entered",
        source_digest="",
        preset="entered",
        changed_options=[],
        options={},
    )
    if replaced := _other_entries(jobs[0]):
        note(f"These scores replace the earlier ones of {name}, which the board now sets apart.")
        for job in jobs:  # they may be equal to still earlier ones, and must count as the latest
            if job.done and read_result(job.folder).record.finished < max(replaced):
                shutil.rmtree(job.folder)
    for job in (benchmark.without_unreadable(job) for job in jobs if not job.done):
        check_classes(job.fold, rules, "frozen", usable=samples)
        scored = ModelScores(job.fold.tests, by_fold[job.fold.name])
        write_result(job.folder, job.recipe, job.fold.dev, [scored], warnings=[UNCHECKED])
    return figures_report(jobs, load_metrics(registry))


def _other_entries(job: Job) -> list[datetime]:
    """When other scores were entered under this job's name, for the same rules and data."""
    run, now, times = job.folder.parent, job.recipe, []
    for other in set(run.parent.glob(f"{slug(now.detector)}-*/*")) - set(run.glob("*")):
        with suppress(DamagedResult):
            record = read_record(other)
            earlier = record.recipe.detector, record.recipe.rules, record.recipe.data_digest
            if earlier == (now.detector, now.rules, now.data_digest):
                times.append(record.finished)
    return times


def _check_samples(
    file: str | Path, rows: pd.DataFrame, samples: Mapping[str, Sample], *, labelled: bool
) -> None:
    for name, line, is_attack in zip(
        rows["sample"], rows["line"], rows["species"].notna(), strict=True
    ):
        if name not in samples:
            raise UserError(
                f"{file}, line {line}: the data has no sample {name!r}. The column id, or video "
                f"for frames, must be as `padbench samples` lists it, as in {next(iter(samples))}."
            )
        if labelled and samples[name].is_attack != is_attack:
            raise UserError(
                f"{file}, line {line}: {name} has the other label in the data. Correct it."
            )


def _fold_scores(file: str | Path, rows: pd.DataFrame, whole: Fold) -> FrameScores:
    """A row without a fold serves all folds."""
    fold, needed = whole.name, whole.dev + whole.tested
    rows = rows[text(rows, "fold").map(vocabulary.name_key).isin(["", vocabulary.name_key(fold)])]
    given: FrameScores = defaultdict(dict)
    for name, line, score in zip(rows["sample"], rows["line"], rows["score"], strict=True):
        if given[name] and "video" not in rows and repr(given[name][0]) != repr(score):
            raise UserError(
                f"{file}, line {line}: {name} has a second score in the fold {fold!r}. Add a fold "
                "column, or if the rows are frames, call that column 'video'."
            )
        given[name][len(given[name]) * ("video" in rows)] = score
    if absent := [sample.id for sample in needed if sample.id not in given]:
        raise UserError(
            f"{file} lacks {len(absent):,} dev and test samples of the fold {fold!r}: "
            f"{abbreviate(absent)}. List each, with an empty score where there is none."
        )
    scores = {sample.id: given[sample.id] for sample in needed}
    for part, samples in {"dev": whole.dev, **whole.tests}.items():
        scored = {s.is_attack for s in samples if pd.notna([*scores[s.id].values()]).any()}
        for is_attack in sorted({sample.is_attack for sample in samples} - scored):
            kind = "attack" if is_attack else "bona fide sample"
            raise UserError(f"{file} scores no {part} {kind} of the fold {fold!r}. Fill those in.")
    return scores


enter = rows_of(report)
