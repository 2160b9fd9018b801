"""The reasons to doubt a system's figures. Every table, row and page shows them."""

from collections.abc import Iterator

import pandas as pd

from pad_bench.evaluation.system import SystemScores
from pad_bench.evaluation.threshold_rules import budget
from pad_bench.evaluation.units import names_subject, shared_subjects
from pad_bench.splits.checks import no_subject_caveat


def caveats_of(system: SystemScores) -> list[str]:
    stored = (text for r in system.recipes for text in (*r.caveats, *r.known_leaks))
    found = _of_format_1(system) if system.records else _of_score_files(system)
    return list(dict.fromkeys([*stored, *found, *_of_the_budget(system)]))


def declines_past_budget(system: SystemScores) -> str:
    """How a detector breaks its BPCER budget by declining, if it does. Else empty.

    It has then chosen its own operating point, so its figures at the threshold compare with none.
    """
    rule = system.rule
    if not (rule and rule.kind == "bpcer" and rule.counts_non_responses):
        return ""
    if (share := _declined_share(system)) <= float(budget(rule.percent)):
        return ""
    return f"it declines {share:.0%} of dev's bona fide samples, and may reject {rule.percent}%"


def _declined_share(system: SystemScores) -> float:
    """The largest share of any dev set's bona fide samples that the detector itself declined.

    It leaves out the samples in which padbench found no face, as those are alike for all detectors.
    """
    faceless = {(r.recipe.fold, r.recipe.seed): r.faceless_dev_bona_fides for r in system.records}
    shares = [0.0]
    for trial in system.test_sets:
        if trial.dev and not trial.as_distributed:
            silent, presented = _silent_bona_fides(trial.dev.rows)
            shares.append((silent - faceless.get((trial.fold, trial.seed), 0)) / max(presented, 1))
    return max(shares)


def _of_score_files(system: SystemScores) -> Iterator[str]:
    test, dev = system.test_sets[0].test, system.test_sets[0].dev
    if system.shared:
        yield f"LEAK: the dev set holds {system.shared:,} of the test samples."
    elif dev and (count := shared_subjects(dev.rows, test.rows)):
        yield f"LEAK: {count:,} subjects of the test set are in the dev set too."


def _of_format_1(system: SystemScores) -> Iterator[str]:
    """These records store no caveats, and keep the figures that padbench 0.2 gave them."""
    if system.records[0].format > 1:
        return
    if not all(names_subject(trial.test.rows).all() for trial in system.test_sets):
        yield no_subject_caveat("some")
    if any(t.dev and t.dev.rows["score"].isna().any() for t in system.test_sets):
        yield "OLD RULES: its threshold leaves out the dev set's non-responses. Run it again."
    if system.recipes[0].protocol.equalise and system.recipes[0].learning != "frozen":
        yield "OLD RULES: its training images were not equalised. Run it again."


def _of_the_budget(system: SystemScores) -> Iterator[str]:
    rule = system.rule
    if rule is None or rule.kind != "bpcer" or not rule.counts_non_responses:
        return
    counts = (_silent_bona_fides(trial.dev.rows) for trial in system.test_sets if trial.dev)
    if any(silent > budget(rule.percent) * presented for silent, presented in counts):
        yield (
            f"BUDGET MISSED: over {rule.percent}% of the dev set's bona fide samples have no "
            "score, so no threshold rejects as few as that."
        )


def _silent_bona_fides(rows: pd.DataFrame) -> tuple[int, int]:
    """The bona fide samples without a score, and all bona fide samples."""
    is_bona_fide = rows["species"].isna()
    return int((is_bona_fide & rows["score"].isna()).sum()), int(is_bona_fide.sum())
