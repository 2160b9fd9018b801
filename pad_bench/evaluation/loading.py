"""Reads a stored run, or a score file with its dev set, into a `SystemScores`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pad_bench.api import UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.api.samples import ROLE
from pad_bench.evaluation.roles import whole_set_name
from pad_bench.evaluation.run_groups import JOIN_COLUMNS, with_key_columns
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.metrics.threshold_rules import ThresholdRule, parse_threshold
from pad_bench.results.lookup import no_such_run_error, try_find_run
from pad_bench.results.runs import read_run
from pad_bench.results.store import RECORD, StoredJob
from pad_bench.scores.key_files import KeyOptions
from pad_bench.scores.keyed import read_test_and_dev
from pad_bench.scores.layouts import STORED_JOB_OPTIONS, ScoreFileOptions
from pad_bench.scores.names import refuse_respelled
from pad_bench.scores.reading import ScoreFile, read_scores, row_keys
from pad_bench.scores.videos import by_video
from pad_bench.splits.protocol import AS_DISTRIBUTED_SUFFIX, Headline
from pad_bench.storage import expand_user
from pad_bench.tabular.csv_reader import CsvFile, CsvText

LEVELS = ("video", "frame")
"""The values of `--level`, which says whether to count videos or single frames."""
BOTH_CLASSES = ["bona fide", "attack"]


@dataclass(frozen=True)
class EvaluationOptions:
    """The user's choices of how to read and evaluate a system's scores."""

    dev: str | CsvFile | None = None
    """The dev scores that go with a score file. A run has its own."""
    threshold: str | float | None = None
    """The value of `--threshold`. None means the protocol's rule, or for a file the dev EER."""
    level: str | None = None
    """One of `LEVELS`. None means `video` if the scores have a video column."""
    file_options: ScoreFileOptions = field(default_factory=ScoreFileOptions)
    """The columns, labels and polarity that the user has declared for a score file."""
    text_columns: Sequence[str] = ()
    """The columns whose text must be kept, besides those of `by`."""
    by: Sequence[str] = ()
    """The columns of `--by`."""
    keys: KeyOptions = field(default_factory=KeyOptions)
    """The files that bring labels or columns for `by`, if any."""
    allows_one_class: bool = False
    """True if a score file may have one class only, provided that it has a threshold."""

    def __post_init__(self) -> None:
        if self.level not in (None, *LEVELS):
            raise unknown_name_error("level", str(self.level), LEVELS)

    @property
    def kept_columns(self) -> list[str]:
        """All the columns whose text must be kept."""
        return [*self.by, *self.text_columns]


def load_scores(source: str | CsvFile, options: EvaluationOptions) -> SystemScores:
    """Load a stored run, given by its folder or its name, or else a score file."""
    if isinstance(source, CsvText):
        return _load_score_files(source, options)
    folder = try_find_run(source)
    if folder is None:
        if not _looks_like_score_file(str(source)):
            raise no_such_run_error(source)
        return _load_score_files(source, options)
    return replace(_load_run(folder, options), is_one_job=(folder / RECORD).exists())


def _load_run(folder: Path, options: EvaluationOptions) -> SystemScores:
    """Load a stored run, with the columns of its key if it is given one."""
    keys, declared = options.keys, options.file_options
    if keys.test is not None:  # then these two describe the key
        declared = replace(declared, columns={}, labels={})
    if options.dev or keys.dev or keys.missing_is_non_response or declared != ScoreFileOptions():
        raise UserError(
            f"{folder} is a run, which has its own dev set, columns, polarity and non-responses."
        )
    if keys.test is None:
        return load_run_scores(read_run(folder), options)
    with_ids = replace(options, text_columns=[*options.text_columns, *JOIN_COLUMNS])
    run = load_run_scores(read_run(folder), with_ids)
    return with_key_columns(run, keys, options.file_options, options.by)


def _looks_like_score_file(source: str) -> bool:
    """Return whether an argument that names no run was probably meant as a score file.

    If no such file exists either, this decides whether the error is about a file or about a run.
    """
    path = expand_user(source)
    return not source or path.is_file() or bool(path.suffix) or source.startswith("genuine=")


def load_run_scores(jobs: Sequence[StoredJob], options: EvaluationOptions) -> SystemScores:
    """Load the dev and test scores of the jobs of one run."""
    level = options.level or "video"
    if level == "frame" and jobs[0].recipe.role == "fused":
        raise UserError("A fused run has one score for each sample, so drop --level frame.")
    test_sets = []
    for job in jobs:
        test_sets += _read_test_sets(job, options.kept_columns, level)

    recipe = jobs[-1].recipe
    rule = recipe.threshold_rule
    if jobs[0].record.format == 1:
        rule = replace(rule, counts_non_responses=False)
    if options.threshold is not None:
        rule = parse_threshold(options.threshold, "attack")
    if recipe.threshold is not None and rule.kind != "given":
        raise UserError(
            f"The threshold {rule.name} is fixed on a dev set, and this run has none. Give a "
            "number, or repeat the run without --threshold."
        )
    for scored in test_sets:
        _check_dev_suits_rule(scored.dev, rule)
    return SystemScores(
        recipe.detector, test_sets, rule, recipe.protocol.headline, level, jobs=jobs
    )


def read_stored_scores(file: Path, texts: Sequence[str] = (), level: str = "video") -> ScoreFile:
    """Read a job's score file, and keep the text of `category`, `role` and the `texts`."""
    return _at_level(read_scores(file, STORED_JOB_OPTIONS, [*texts, "category", ROLE]), level)


def _read_test_sets(job: StoredJob, texts: Sequence[str], level: str) -> list[ScoredTestSet]:
    """Read each test set of a job. A dev file that several of them share is read only once."""
    recipe = job.recipe
    dev_names = {files.dev for files in job.record.test_sets.values() if files.dev}
    dev_by_name = {
        name: _at_level(read_scores(job.folder / name, STORED_JOB_OPTIONS), level)
        for name in dev_names
    }
    test_sets = []
    for stored_name, files in job.record.test_sets.items():
        is_equalised = recipe.protocol.equalise is not None
        as_distributed = is_equalised and stored_name.endswith(AS_DISTRIBUTED_SUFFIX)
        name = stored_name.removesuffix(AS_DISTRIBUTED_SUFFIX) if as_distributed else stored_name
        test = read_stored_scores(job.folder / files.test, texts, level)
        dev = dev_by_name[files.dev] if files.dev else None
        test_sets.append(ScoredTestSet(recipe.fold, recipe.seed, name, test, dev, as_distributed))
    return test_sets


def _load_score_files(source: str | CsvFile, options: EvaluationOptions) -> SystemScores:
    """Load a test score file, and the dev score file if the options name one."""
    test, dev = read_test_and_dev(
        source, options.dev, options.file_options, options.keys, [*options.kept_columns, ROLE]
    )
    rule = ThresholdRule("eer") if dev else None
    if options.threshold is not None:
        rule = parse_threshold(options.threshold, test.higher_means)
    if options.allows_one_class and rule:
        _require_classes(test, test.classes)
    elif options.allows_one_class:
        _require_classes(
            test, BOTH_CLASSES, " For the rates of one class, give --threshold or --dev."
        )
    else:
        _require_classes(test, BOTH_CLASSES)
    _check_dev_suits_rule(dev, rule)
    if dev:
        respelled = {*test.respelled_subjects, *dev.respelled_subjects}
        refuse_respelled(f"{test.source} with {dev.source}", respelled, [test.rows, dev.rows])

    level = _choose_level([test, dev] if dev else [test], options.level)
    scored = ScoredTestSet(
        fold="all",
        seed=0,
        test_set=whole_set_name(test),
        test=_at_level(test, level),
        dev=_at_level(dev, level) if dev else None,
    )
    shared = _count_shared_samples(scored.dev.rows, scored.test.rows) if scored.dev else 0
    headline = headline_of_file(test, rule)
    return SystemScores(test.name, [scored], rule, headline, level, samples_shared_with_dev=shared)


def headline_of_file(test: ScoreFile, rule: ThresholdRule | None) -> Headline:
    """Return the headline of scores that belong to no protocol."""
    if test.classes == ["bona fide"]:
        return Headline(metric="bpcer")
    if test.classes == ["attack"]:
        return Headline(metric="apcer")
    return Headline(metric="acer" if rule else "eer")


def _choose_level(files: list[ScoreFile], requested: str | None) -> str:
    """Return the requested level, or by default `video` if any of the files has a video column."""
    with_videos = [file.source for file in files if "video" in file.rows]
    level = requested or ("video" if with_videos else "sample")
    for file in files:
        if level == "video" and file.source not in with_videos:
            raise UserError(
                f"{file.source} has no video column, which the video level needs in each file. "
                "Add one, name one with --column video=NAME, or pass --level frame."
            )
    return level


def _at_level(score_file: ScoreFile, level: str) -> ScoreFile:
    """Return the scores with one row for each video if that is the level, and else unchanged."""
    return by_video(score_file) if level == "video" else score_file


def _check_dev_suits_rule(dev: ScoreFile | None, rule: ThresholdRule | None) -> None:
    """Refuse a rule whose dev set is missing, or lacks a class that the rule needs."""
    if rule is None or rule.kind == "given":
        return
    if dev is None:
        raise UserError(f"The threshold {rule.name} is fixed on a dev set. Give one with --dev.")
    _require_classes(dev, BOTH_CLASSES if rule.needs_attacks else ["bona fide"])


def _require_classes(score_file: ScoreFile, classes: list[str], advice: str = "") -> None:
    """Refuse a file unless each of these classes has a sample with a score."""
    rows = score_file.rows
    for name in classes:
        in_class = rows["species"].isna() if name == "bona fide" else rows["species"].notna()
        if not (in_class & rows["score"].notna()).any():
            lines = f"lines {rows['line'].min()} to {rows['line'].max()}"
            qualifier = "with a score" if in_class.any() else "at all"
            raise UserError(
                f"{score_file.source}, {lines}: there is no {name} sample {qualifier}. "
                f"Add some, or check the labels.{advice}"
            )


def _count_shared_samples(dev: pd.DataFrame, test: pd.DataFrame) -> int:
    """Return the number of test samples that are in the dev set too.

    Equal names alone prove nothing, since they may be row numbers. A shared sample must have the
    same score too, and that must hold for most of the names that are in both sets. Two sets with
    exactly the same scores share all their samples, whatever the names.
    """
    dev_scores = dev["score"].to_numpy()
    test_scores = test["score"].to_numpy()
    if len(dev) == len(test) and np.array_equal(
        np.sort(dev_scores), np.sort(test_scores), equal_nan=True
    ):
        return len(test)
    dev_names = row_keys(dev)
    test_names = row_keys(test)
    same_name = (test_names != 0) & np.isin(test_names, dev_names)
    # A name is a 64-bit hash, so adding the bits of the score gives a hash of both together.
    same_name_and_score = same_name & np.isin(
        test_names + test_scores.view(np.uint64), dev_names + dev_scores.view(np.uint64)
    )
    shared = int(same_name_and_score.sum())
    return shared if shared > same_name.sum() / 2 else 0
