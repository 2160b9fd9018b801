"""Stores another system's score file as a run, once it matches the protocol's sample list."""

import shutil
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import pandas as pd

from pad_bench.api import Sample, UserError
from pad_bench.console import abbreviate, note
from pad_bench.planning.benchmark import Benchmark, Scorer
from pad_bench.planning.job import Job
from pad_bench.planning.naming import check_names_are_free
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.registry import Registry
from pad_bench.results.last_use import mark_as_current
from pad_bench.results.store import read_job, readable_jobs
from pad_bench.results.writing import ModelScores, TrainingSummary, write_result
from pad_bench.scores.reading import ScoreFile
from pad_bench.scores.writing import text_column
from pad_bench.splits.checks import check_classes
from pad_bench.splits.fold import Fold
from pad_bench.splits.protocol import Protocol
from pad_bench.storage import digest, slug
from pad_bench.tabular.vocabulary import name_key

TEXT_COLUMNS = ("id", "video", "fold")
"""The columns of the score file whose text is needed."""
UNCHECKED = "Entered scores: padbench did not see how they were made, or what was trained on."


def check_entry(name: str, protocol: Protocol, registry: Registry) -> None:
    """Refuse a name or a protocol that an entry cannot have."""
    if not name.strip() or not name.isprintable() or name in registry.detectors:
        raise UserError(f"{name!r} cannot name the row. Use a line of text that names no detector.")
    if protocol.equalise:
        raise UserError(
            f"{protocol.name} ranks on images that padbench equalises, which a score file has not "
            "seen. Run the system as a plugin or with --detector onnx, or use `padbench evaluate`."
        )


def store_entry(name: str, scores: ScoreFile, benchmark: Benchmark, out: Path) -> list[Job]:
    """Write one job for each fold, and return those jobs."""
    id_column = "video" if "video" in scores.rows else "id"
    rows = scores.rows.assign(sample=text_column(scores.rows, id_column).str.replace("\\", "/"))
    samples = {sample.id: sample for sample in benchmark.dataset.samples}
    _check_samples(scores, rows, samples)
    by_fold = {
        fold.name: _scores_of_fold(scores.source, rows, fold.without(benchmark.unreadable))
        for fold in benchmark.folds
    }
    scorer = Scorer(
        detector=name,
        role="entered",
        preset="entered",
        source_digest="",
        settings_digest=_digest_of_scores(by_fold),
    )
    jobs = benchmark.jobs(scorer, out)
    check_names_are_free({jobs[0].folder.parent: jobs[0].recipe})
    _make_newest_entry(jobs)
    for job in jobs:
        if job.done:
            continue
        readable = benchmark.without_unreadable(job)
        check_classes(readable.fold, benchmark.protocol, "frozen", usable=samples)
        models = [ModelScores(by_fold[job.fold.name])]
        summary = TrainingSummary(warnings=[UNCHECKED])
        write_result(job.folder, readable.recipe, readable.fold, models, summary)
    mark_as_current([read_job(jobs[0].folder)])
    return jobs


def _digest_of_scores(by_fold: Mapping[str, FrameScores]) -> str:
    exact_scores = {
        fold: {sample: list(map(repr, frames.values())) for sample, frames in scores.items()}
        for fold, scores in by_fold.items()
    }
    return digest(exact_scores)


def _make_newest_entry(jobs: list[Job]) -> None:
    """Make sure that these jobs will be the newest under their name, as the newest entry ranks.

    The same scores may have been entered before and then replaced. Their old jobs are deleted.
    """
    other_times = _times_of_other_entries(jobs[0])
    if not other_times:
        return
    name = jobs[0].recipe.detector
    note(f"These scores replace the earlier ones of {name}, which the leaderboard now sets apart.")
    for job in jobs:
        if job.done and read_job(job.folder).record.finished < max(other_times):
            shutil.rmtree(job.folder)


def _times_of_other_entries(job: Job) -> list[datetime]:
    """Return when other scores were entered under this job's name, for the same rules and data."""
    run_folder, recipe = job.folder.parent, job.recipe
    namesakes = set(run_folder.parent.glob(f"{slug(recipe.detector)}-*/*"))
    return [
        other.record.finished
        for other in readable_jobs(namesakes - set(run_folder.glob("*")))
        if other.recipe.detector == recipe.detector
        and other.recipe.rules_digest == recipe.rules_digest
        and other.recipe.data_digest == recipe.data_digest
    ]


def _check_samples(scores: ScoreFile, rows: pd.DataFrame, samples: Mapping[str, Sample]) -> None:
    """Refuse a row whose sample is unknown, or whose label differs from the data's."""
    has_labels = "label" in scores.layout.columns
    for sample_id, line, is_attack in zip(
        rows["sample"], rows["line"], rows["species"].notna(), strict=True
    ):
        place = f"{scores.source}, line {line}"
        if sample_id not in samples:
            raise UserError(
                f"{place}: the data has no sample {sample_id!r}. The column id, or video for "
                f"frames, must be as `padbench samples` lists it, as in {next(iter(samples))}."
            )
        if has_labels and samples[sample_id].is_attack != is_attack:
            raise UserError(f"{place}: {sample_id} has the other label in the data. Correct it.")


def _scores_of_fold(source: str, rows: pd.DataFrame, fold: Fold) -> FrameScores:
    """Return the scores of a fold's dev and test samples. A row without a fold serves all folds."""
    rows = rows[text_column(rows, "fold").map(name_key).isin(["", name_key(fold.name)])]
    rows_are_frames = "video" in rows
    given: FrameScores = defaultdict(dict)
    for sample_id, line, score in zip(rows["sample"], rows["line"], rows["score"], strict=True):
        frames = given[sample_id]
        if rows_are_frames or not frames:
            frames[len(frames)] = score
        elif repr(frames[0]) != repr(score):  # compared as text, so that NaN equals NaN
            raise UserError(
                f"{source}, line {line}: {sample_id} has a second score in the fold {fold.name!r}. "
                "Add a fold column, or if the rows are frames, call that column 'video'."
            )

    needed = fold.dev + fold.test_samples
    if missing := [sample.id for sample in needed if sample.id not in given]:
        raise UserError(
            f"{source} lacks {len(missing):,} dev and test samples of the fold {fold.name!r}: "
            f"{abbreviate(missing)}. List each, with an empty score where there is none."
        )
    scores = {sample.id: given[sample.id] for sample in needed}
    _check_each_class_is_scored(source, scores, fold)
    return scores


def _check_each_class_is_scored(source: str, scores: FrameScores, fold: Fold) -> None:
    for set_name, samples in {"dev": fold.dev, **fold.tests}.items():
        scored = {s.is_attack for s in samples if pd.notna([*scores[s.id].values()]).any()}
        if unscored := {sample.is_attack for sample in samples} - scored:
            kind = "attack" if min(unscored) else "bona fide sample"
            raise UserError(
                f"{source} scores no {set_name} {kind} of the fold {fold.name!r}. Fill those in."
            )
