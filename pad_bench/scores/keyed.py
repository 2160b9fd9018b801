"""Reads a test score file and its dev file with their keys, and accounts for every sample.

A sample that the key lists and the scores lack is refused by default. To leave it out would flatter
a system that drops hard samples, and as a non-response a missing attack would count as caught.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pad_bench.api import UserError
from pad_bench.console import abbreviate, note
from pad_bench.datasets.manifest import SPLITS
from pad_bench.scores import matching
from pad_bench.scores.id_columns import ID_COLUMNS
from pad_bench.scores.joining import has_labels, join
from pad_bench.scores.key_files import KeyOptions, divide_columns, find_key_layout, read_key
from pad_bench.scores.layouts import ScoreFileOptions
from pad_bench.scores.matching import Match
from pad_bench.scores.names import refuse_respelled
from pad_bench.scores.reading import ScoreFile, read_scores
from pad_bench.scores.row_order import refuse_other_order
from pad_bench.scores.videos import PER_FRAME_COLUMNS
from pad_bench.tabular.columns import ChosenColumns
from pad_bench.tabular.csv_reader import CsvFile, column_name
from pad_bench.tabular.vocabulary import as_keyword


@dataclass(frozen=True)
class _Pair:
    """A score file and its key, with the rows that belong together."""

    scores: ScoreFile
    key: ScoreFile
    match: Match


def read_test_and_dev(
    test: str | CsvFile,
    dev: str | CsvFile | None,
    options: ScoreFileOptions,
    keys: KeyOptions,
    text_columns: Collection[str],
) -> tuple[ScoreFile, ScoreFile | None]:
    """Read the test scores and any dev scores, each with its key if it has one."""
    if dev is None and keys.dev is not None:
        raise UserError("--dev-key labels the dev scores. Give those with --dev.")
    if dev is not None and keys.test is not None and keys.dev is None:
        return _read_with_shared_key(test, dev, options, keys, text_columns)
    test_scores = read_with_key(test, keys.test, options, keys, text_columns)
    if dev is None:
        return test_scores, None
    if keys.dev is None:
        return test_scores, read_scores(dev, options)
    pair = _read_pair(dev, keys.dev, options, keys, ())
    return test_scores, _joined(pair, _unscored_rows(pair.key, pair.match.is_scored), keys)


def read_with_key(
    source: str | CsvFile,
    key: str | CsvFile | None,
    options: ScoreFileOptions,
    keys: KeyOptions,
    text_columns: Collection[str] = (),
) -> ScoreFile:
    """Read a file of test scores, and join it with `key` unless that is None."""
    if key is None:
        return read_scores(source, options, text_columns)
    pair = _only_test_samples(_read_pair(source, key, options, keys, text_columns))
    return _joined(pair, _unscored_rows(pair.key, pair.match.is_scored), keys)


def _read_to_join(
    source: str | CsvFile,
    options: ScoreFileOptions,
    columns: ChosenColumns,
    text_columns: Collection[str],
) -> ScoreFile:
    """Read a score file that has a key. `columns` are the choices of `--column` that are for it."""
    own_options = replace(options, columns=columns, has_key=True)
    return read_scores(source, own_options, [*text_columns, *ID_COLUMNS, "attack", "subject"])


def _read_pair(
    source: str | CsvFile,
    key: str | CsvFile,
    options: ScoreFileOptions,
    keys: KeyOptions,
    text_columns: Collection[str],
) -> _Pair:
    score_columns, key_columns = divide_columns(source, key, options.columns, keys)
    scores = _read_to_join(source, options, score_columns, text_columns)
    key_options = replace(options, columns=key_columns)
    layout = find_key_layout(key, key_options, text_columns, needs_labels=not has_labels(scores))
    key_file = read_key(key, layout, text_columns)
    match = matching.match_rows(scores, key_file)
    refuse_other_order(scores, key_file, match)
    return _Pair(scores, key_file, match)


def _only_test_samples(pair: _Pair) -> _Pair:
    """Leave out the scores that the key marks as train or dev, if it marks others as test.

    Otherwise all are kept, and training samples among them get a caveat.
    """
    scores, key, match = pair.scores, pair.key, pair.match
    if "text:split" not in key.rows:
        return pair
    splits = np.where(match.is_in_key, _splits(key)[match.key_rows], "")
    if "test" not in splits:
        if count := np.count_nonzero(splits == "train"):
            caveat = (
                f"POSSIBLE LEAK: the key marks {count:,} of the rows of {_file_name(scores)} as "
                "training samples."
            )
            return replace(pair, scores=replace(scores, caveats=[caveat]))
        return pair

    is_kept = (splits == "test") | (splits == "")
    if is_kept.all():
        return pair
    note(
        f"Left out {np.count_nonzero(~is_kept):,} rows of {scores.source}, which {key.source} "
        "marks as train or dev. To count them, rename its column of splits."
    )
    scores = replace(scores, rows=scores.rows[is_kept].reset_index(drop=True))
    return _Pair(scores, key, replace(match, key_rows=match.key_rows[is_kept]))


def _splits(key: ScoreFile) -> matching.Texts:
    """Return each row's split as `train`, `dev` or `test`, or "" if it has none of them."""
    return (
        key.rows["text:split"].map(lambda cell: SPLITS.get(as_keyword(cell), "")).to_numpy(object)
    )


def _read_with_shared_key(
    test: str | CsvFile,
    dev: str | CsvFile,
    options: ScoreFileOptions,
    keys: KeyOptions,
    text_columns: Collection[str],
) -> tuple[ScoreFile, ScoreFile]:
    """Read test and dev scores whose samples are in one key."""
    assert keys.test is not None
    test_pair = _only_test_samples(_read_pair(test, keys.test, options, keys, text_columns))
    key, test_match = test_pair.key, test_pair.match
    dev_columns, _ = divide_columns(dev, keys.test, options.columns, keys)
    dev_scores = _read_to_join(dev, options, dev_columns, ())
    dev_match = matching.match_by_id(dev_scores, key)

    # Ids that are in both score files may be row numbers, which say nothing about the dev samples.
    if dev_match is None or (dev_match.is_scored & test_match.is_scored).any():
        if not has_labels(dev_scores):
            raise _shared_key_error(dev_scores, test_pair, dev_match)
        return _joined(test_pair, _unscored_rows(key, test_match.is_scored), keys), dev_scores
    refuse_other_order(dev_scores, key, dev_match)
    if not has_labels(dev_scores) and not has_labels(key):
        raise UserError(
            f"Neither {dev_scores.source} nor {key.source} has labels. Add them to one."
        )

    unscored = _unscored_rows(key, test_match.is_scored | dev_match.is_scored)
    # Only the key's splits can tell whether a sample without a score is of the dev or the test set.
    may_be_dev = _unscored_rows(key, dev_match.is_scored) & unscored
    may_be_test = _unscored_rows(key, test_match.is_scored) & unscored
    if keys.missing_is_non_response and (may_be_dev & may_be_test).any():
        raise UserError(
            f"{key.source} lists samples that neither score file has, and does not say if they are "
            "dev or test samples. Add a split column, or give the dev set its own --dev-key."
        )
    dev_pair = _Pair(dev_scores, key, dev_match)
    return _joined(test_pair, may_be_test, keys), _joined(dev_pair, may_be_dev, keys)


def _shared_key_error(dev: ScoreFile, test: _Pair, dev_match: Match | None) -> UserError:
    cause = f"No sample of {dev.source} is named in {test.key.source}."
    if dev_match is not None and dev_match.columns is not None:
        in_both = dev_match.is_scored & test.match.is_scored
        names = abbreviate(matching.name_rows(test.key, dev_match.columns[1], in_both))
        cause = (
            f"{dev.source} and {test.scores.source} both have the ids {names}, so one key cannot "
            "tell their samples apart."
        )
    return UserError(f"{cause} Give the dev set's labels with --dev-key.")


def _unscored_rows(key: ScoreFile, is_scored: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return for each row of a key whether it should have a score, and has none.

    A key may list a whole dataset. If no sample of a split has a score, the split is not in use.
    """
    if not has_labels(key):
        return np.zeros(len(key.rows), bool)
    is_expected = np.ones(len(key.rows), bool)
    if "text:split" in key.rows:
        splits = pd.Series(_splits(key))
        is_expected = splits.isin({"", *splits[is_scored].unique()}).to_numpy()
    return np.asarray(is_expected & ~is_scored)


def _joined(pair: _Pair, unscored: NDArray[np.bool_], keys: KeyOptions) -> ScoreFile:
    """Check the ids of a pair, and return the joined scores with a caveat for each stray id."""
    scores, key, match = pair.scores, pair.key, pair.match
    if match.columns is None:
        return _checked(join(scores, key, match, unscored))
    if match.columns != matching.BY_SUBJECT:
        _refuse_repeated_ids(pair)
    unscored = unscored & (match.first_key_rows == np.arange(len(key.rows)))
    missing = matching.name_rows(key, match.columns[1], unscored)
    extra = matching.name_rows(scores, match.columns[0], ~match.is_in_key)
    _refuse_row_taken_for_header(key, extra, "label", "--label")
    _refuse_row_taken_for_header(scores, missing, "score", "--no-response")

    caveats = list(scores.caveats)
    if missing:
        if not keys.missing_is_non_response:
            raise _missing_scores_error(pair, missing, extra)
        caveats.append(
            f"MISSING SCORES: {_file_name(scores)} lacks {len(missing):,} of the key's samples: "
            f"{abbreviate(missing)}. They count as non-responses."
        )
    if extra:
        what = "subjects" if match.columns == matching.BY_SUBJECT else "samples"
        outcome = "They keep their own labels" if has_labels(scores) else "They are left out"
        caveats.append(
            f"NOT IN KEY: the key lacks {len(extra):,} of the {what} of {_file_name(scores)}: "
            f"{abbreviate(extra)}. {outcome}."
        )
    return _checked(replace(join(scores, key, match, unscored), caveats=caveats))


def _refuse_row_taken_for_header(
    file: ScoreFile, lacking: list[str], role: str, option: str
) -> None:
    """Refuse a file whose header has an id that the file seems to lack.

    That line is a first row with an invalid cell in the `role`, which `option` could declare.
    """
    for name in lacking:
        if column_name(name) in file.layout.columns:
            raise UserError(
                f"{file.source} begins with a row for {name!r} whose {role} is not valid. Correct "
                f"the {role}, or declare it with {option}."
            )


def _file_name(scores: ScoreFile) -> str:
    """Return a file's name without its folders, as a caveat is part of the results."""
    return Path(scores.source).name


def _checked(joined: ScoreFile) -> ScoreFile:
    refuse_respelled(joined.source, joined.respelled_subjects, [joined.rows])
    return joined


def _missing_scores_error(pair: _Pair, missing: list[str], extra: list[str]) -> UserError:
    message = (
        f"{pair.scores.source} lacks {len(missing):,} of the samples in {pair.key.source}: "
        f"{abbreviate(missing)}."
    )
    if extra:
        message += f" It has {len(extra):,} that the key lacks: {abbreviate(extra)}."
    if has_labels(pair.scores):
        message += " If the key is only to bring columns, remove its labels."
    return UserError(
        f"{message} Score the missing samples, or if the system failed on them, pass --missing "
        "no-response. If they are of another set, remove them from the key."
    )


def _refuse_repeated_ids(pair: _Pair) -> None:
    """Refuse an id that is twice in either file. Only the frames of a video may share one."""
    scores, key, match = pair.scores, pair.key, pair.match
    assert match.columns is not None
    score_column, key_column = match.columns
    if key_column == "video":
        per_frame = [*PER_FRAME_COLUMNS, "video", "text:video"]
        matching.refuse_differing_repeats(key, match, list(key.rows.columns.difference(per_frame)))
    else:
        is_repeat = match.first_key_rows != np.arange(len(key.rows))
        matching.refuse_repeats(key, key_column, match.first_key_rows, is_repeat, ". Remove one.")

    if score_column != "video" and not scores.layout.ids_repeat:
        _, first_rows, inverse = np.unique(match.key_rows, return_index=True, return_inverse=True)
        is_repeat = (first_rows[inverse] != np.arange(len(scores.rows))) & match.is_in_key
        remedy = ". Remove one row, or if they are frames, call that column 'video'."
        matching.refuse_repeats(scores, score_column, first_rows[inverse], is_repeat, remedy)
