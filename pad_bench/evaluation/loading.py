"""Opens a stored run, or a score file with its dev set, as a system under test."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pad_bench.api import UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.threshold_rules import PROTOCOL_RULES, ThresholdRule, parse_threshold
from pad_bench.results.lookup import no_such_run_error, try_find_run
from pad_bench.results.runs import read_run
from pad_bench.results.store import StoredJob
from pad_bench.scores.layouts import STORED, ScoreFileOptions
from pad_bench.scores.names import refuse_respelled
from pad_bench.scores.reading import ScoreFile, read_scores, row_keys
from pad_bench.scores.videos import by_video
from pad_bench.splits.protocol import AS_DISTRIBUTED, Headline
from pad_bench.storage import expand_user
from pad_bench.tabular.csv_reader import CsvFile, CsvText

LEVELS = ("video", "frame")


@dataclass(frozen=True)
class EvaluationOptions:
    """How to evaluate a system."""

    dev: str | CsvFile | None = None
    threshold: str | float | None = None
    level: str | None = None
    declared: ScoreFileOptions = field(default_factory=ScoreFileOptions)
    texts: Sequence[str] = ()
    """The columns whose text is needed."""


def load_scores(source: str | CsvFile, request: EvaluationOptions) -> SystemScores:
    """Load a stored run, given by its folder or its name, or else a score file."""
    if request.level not in (None, *LEVELS):
        raise unknown_name_error("level", str(request.level), LEVELS)
    if isinstance(source, CsvText):
        return _from_files(source, request)
    folder = try_find_run(source)
    if folder is None:
        if not _looks_like_score_file(str(source)):
            raise no_such_run_error(source)
        return _from_files(source, request)
    if request.dev or request.declared != ScoreFileOptions():
        raise UserError(f"{folder} is a run, which has its own dev set, columns and polarity.")
    return load_run_scores(read_run(folder), request)


def _looks_like_score_file(source: str) -> bool:
    """Decide which error suits an argument that names no run, should it name no file either."""
    path = expand_user(source)
    return not source or path.is_file() or bool(path.suffix) or source.startswith("genuine=")


def load_run_scores(results: Sequence[StoredJob], request: EvaluationOptions) -> SystemScores:
    level, test_sets = request.level or "video", []
    for result in results:
        recipe, sets = result.record.recipe, result.record.test_sets
        devs = {
            name: _at_level(read_scores(result.folder / name, STORED), level)
            for name in {files.dev for files in sets.values()}
        }
        for name, files in sets.items():
            test = read_stored_scores(result.folder / files.test, request.texts, level)
            as_distributed = recipe.protocol.equalise is not None and name.endswith(AS_DISTRIBUTED)
            test_set = name.removesuffix(AS_DISTRIBUTED) if as_distributed else name
            dev = devs[files.dev]
            test_sets.append(
                ScoredTestSet(recipe.fold, recipe.seed, test_set, test, dev, as_distributed)
            )
    rule = PROTOCOL_RULES[recipe.protocol.threshold]
    if results[0].record.format == 1:
        rule = replace(rule, counts_non_responses=False)
    if request.threshold is not None:
        rule = parse_threshold(request.threshold, "attack")
    for trial in test_sets:
        _check_dev(trial.dev, rule)
    records = [result.record for result in results]
    return SystemScores(
        recipe.detector, test_sets, rule, recipe.protocol.headline, level, records=records
    )


def read_stored_scores(file: Path, texts: Sequence[str] = (), level: str = "video") -> ScoreFile:
    return _at_level(read_scores(file, STORED, [*texts, "category"]), level)


def _from_files(source: str | CsvFile, request: EvaluationOptions) -> SystemScores:
    test = read_scores(source, request.declared, request.texts)
    dev = None if request.dev is None else read_scores(request.dev, request.declared)
    _require_classes(test, ["bona fide", "attack"])
    rule = ThresholdRule("eer") if dev else None
    if request.threshold is not None:
        rule = parse_threshold(request.threshold, test.higher_means)
    _check_dev(dev, rule)
    files = [test, dev] if dev else [test]
    if dev:
        respelled = {*test.respelled_subjects, *dev.respelled_subjects}
        refuse_respelled(f"{test.source} with {dev.source}", respelled, [test.rows, dev.rows])
    with_videos = [file.source for file in files if "video" in file.rows]
    level = request.level or ("video" if with_videos else "sample")
    for file in files:
        if level == "video" and file.source not in with_videos:
            raise UserError(
                f"{file.source} has no video column, which the video level needs in each file. "
                "Add one, name one with --column video=NAME, or pass --level frame."
            )
    trial = ScoredTestSet("all", 0, "test", _at_level(test, level), dev and _at_level(dev, level))
    shared = _shared_samples(trial.dev.rows, trial.test.rows) if trial.dev else 0
    headline = Headline(metric="acer" if rule else "eer")
    return SystemScores(test.name, [trial], rule, headline, level, shared)


def _at_level(scores: ScoreFile, level: str) -> ScoreFile:
    return by_video(scores) if level == "video" else scores


def _check_dev(dev: ScoreFile | None, rule: ThresholdRule | None) -> None:
    if rule is None or rule.kind == "given":
        return
    if dev is None:
        raise UserError(f"The threshold {rule.name} is fixed on a dev set. Give one with --dev.")
    _require_classes(dev, ["bona fide"] if rule.kind == "bpcer" else ["bona fide", "attack"])


def _require_classes(scores: ScoreFile, classes: list[str]) -> None:
    rows = scores.rows
    for name in classes:
        members = rows["species"].isna() == (name == "bona fide")
        if not (members & rows["score"].notna()).any():
            lines = f"lines {rows['line'].min()} to {rows['line'].max()}"
            fault = "with a score" if members.any() else "at all"
            raise UserError(
                f"{scores.source}, {lines}: there is no {name} sample {fault}. "
                "Add some, or check the labels."
            )


def _shared_samples(dev: pd.DataFrame, test: pd.DataFrame) -> int:
    """Samples with one name and one score. Names alone do not tell: they may be row numbers."""
    on_dev, on_test = dev["score"].to_numpy(), test["score"].to_numpy()
    if len(dev) == len(test) and np.array_equal(np.sort(on_dev), np.sort(on_test), equal_nan=True):
        return len(test)
    in_dev, in_test = row_keys(dev), row_keys(test)
    named = (in_test != 0) & np.isin(in_test, in_dev)
    alike = named & np.isin(in_test + on_test.view(np.uint64), in_dev + on_dev.view(np.uint64))
    return int(alike.sum()) if alike.sum() > named.sum() / 2 else 0
