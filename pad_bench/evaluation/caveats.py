"""Finds the reasons to doubt a system's results. Every table, tidy row and page shows them."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from pad_bench.evaluation.system import SystemScores
from pad_bench.evaluation.units import count_shared_subjects, has_subject
from pad_bench.metrics.threshold_rules import percent_to_fraction
from pad_bench.splits.checks import no_subject_caveat

RUN_AGAIN = " Run it again."
"""The end of a caveat that a new run would remove."""
OWN_THRESHOLD_CAVEAT = (
    "OWN THRESHOLD: the threshold came with the model. padbench cannot check that it was chosen "
    "without this test data."
)


class _BonaFideCounts(NamedTuple):
    without_score: int
    total: int


def caveats_of(system: SystemScores) -> list[str]:
    """Return a system's caveats, each once: those in its records, then those its scores show."""
    caveats: list[str] = []
    for recipe in system.recipes:
        caveats += recipe.caveats
        caveats += recipe.known_leaks
        if recipe.threshold is not None:
            caveats.append(OWN_THRESHOLD_CAVEAT)
    if not system.records:
        scored = system.test_sets[0]
        caveats += scored.test.caveats
        caveats += scored.dev.caveats if scored.dev else ()
        caveats += _score_file_leaks(system)
    elif system.records[0].format <= 1:
        caveats += _format_1_caveats(system)
    caveats += _missed_budget_caveats(system)
    return list(dict.fromkeys(caveats))


def describe_excess_declining(system: SystemScores) -> str:
    """Return a message if the detector declines more samples than its BPCER budget allows, or "".

    Such a detector has in effect chosen its own operating point, so its results at the threshold
    cannot be compared with those of any other.
    """
    percent = _bpcer_budget_percent(system)
    if percent is None:
        return ""
    declined = _largest_declined_share(system)
    if declined <= float(percent_to_fraction(percent)):
        return ""
    return (
        f"it declines {declined:.0%} of the dev set's bona fide samples, "
        f"but may reject only {percent}%"
    )


def _bpcer_budget_percent(system: SystemScores) -> str | None:
    """Return the threshold rule's BPCER budget, if it has one that non-responses count against."""
    rule = system.rule
    if rule and rule.kind == "bpcer" and rule.counts_non_responses:
        return rule.percent
    return None


def _largest_declined_share(system: SystemScores) -> float:
    """Return the largest share of any dev set's bona fide samples that the detector declined.

    Samples in which padbench found no face do not count, since they are the same for all detectors.
    """
    faceless_by_job = {
        (record.recipe.fold, record.recipe.seed): record.faceless_dev_bona_fides
        for record in system.records
    }
    shares = [0.0]
    for scored in system.ranked_test_sets:
        if scored.dev:
            counts = _count_bona_fide(scored.dev.rows)
            declined = counts.without_score - faceless_by_job.get((scored.fold, scored.seed), 0)
            shares.append(declined / max(counts.total, 1))
    return max(shares)


def _score_file_leaks(system: SystemScores) -> Iterator[str]:
    """Yield a caveat if a dev score file shares samples or subjects with its test file."""
    scored = system.test_sets[0]
    if system.samples_shared_with_dev:
        yield f"LEAK: the dev set holds {system.samples_shared_with_dev:,} of the test samples."
    elif scored.dev and (count := count_shared_subjects(scored.dev.rows, scored.test.rows)):
        yield f"LEAK: {count:,} subjects of the test set are in the dev set too."


def _format_1_caveats(system: SystemScores) -> Iterator[str]:
    """Yield the caveats of a run in format 1, whose records store none.

    Such a run keeps the values that padbench 0.2 gave it, even where the rules have since changed.
    """
    if not all(has_subject(scored.test.rows).all() for scored in system.test_sets):
        yield no_subject_caveat("some")
    if any(scored.dev.rows["score"].isna().any() for scored in system.test_sets if scored.dev):
        yield f"OLD RULES: its threshold leaves out the dev set's non-responses.{RUN_AGAIN}"
    recipe = system.recipes[0]
    if recipe.protocol.equalise and recipe.learning != "frozen":
        yield f"OLD RULES: its training images were not equalised.{RUN_AGAIN}"


def _missed_budget_caveats(system: SystemScores) -> Iterator[str]:
    """Yield a caveat if the non-responses of any dev set alone exceed the BPCER budget."""
    percent = _bpcer_budget_percent(system)
    if percent is None:
        return
    dev_counts = (_count_bona_fide(scored.dev.rows) for scored in system.test_sets if scored.dev)
    if any(
        counts.without_score > percent_to_fraction(percent) * counts.total for counts in dev_counts
    ):
        yield (
            f"BUDGET MISSED: over {percent}% of the dev set's bona fide samples have no "
            "score, so no threshold rejects as few as that."
        )


def _count_bona_fide(rows: pd.DataFrame) -> _BonaFideCounts:
    is_bona_fide = rows["species"].isna()
    return _BonaFideCounts(
        without_score=int((is_bona_fide & rows["score"].isna()).sum()),
        total=int(is_bona_fide.sum()),
    )
