"""A dataset's audit: which cues give its classes away, and what else would flatter a result."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.stats import fisher_exact

from pad_bench.api import Sample
from pad_bench.audit.cues import CUES, Cues
from pad_bench.audit.separation import auc_interval, held_out_scores, varies
from pad_bench.console import progress
from pad_bench.metrics.curves import auc
from pad_bench.metrics.intervals import TAIL
from pad_bench.splits.fold import pick_per_class
from pad_bench.tabular.vocabulary import LINKED_TO

MIN_AUC = 0.6
MIN_GAP = 0.05
"""In the rate of finding a face."""
MAX_PER_CLASS = 3000
SUSPECT_AUC = 0.8
Verdict = Literal["shortcut", "part of the attack", "inconclusive", "clear", "not measured"]


class Finding(NamedTuple):
    cue: str
    attack: str
    metric: str
    verdict: Verdict
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    detail: str = ""


def examined(samples: Sequence[Sample]) -> list[Sample]:
    """Return the samples that an audit tests: at most MAX_PER_CLASS of each species."""
    classes = pick_per_class(samples, MAX_PER_CLASS, by_species=True)
    return [sample for members in classes.values() for sample in members]


def cue_findings(
    samples: Sequence[Sample],
    cues: Cues,
    digests: Mapping[str, str],
    altered: Collection[tuple[str, str]],
    datasets: int = 1,
) -> list[Finding]:
    """`altered` has the pairs of a species and a cue that the attack really changes."""
    place = {name: index for index, name in enumerate(cues.ids)}
    rows = [place[sample.id] for sample in samples]
    names = [None, *sorted({sample.species for sample in samples if sample.species})]
    species = np.array([names.index(sample.species) for sample in samples])
    people = [
        sample.subjects[:2] or (sample.attribute(LINKED_TO) or digests[sample.id],)
        for sample in samples
    ]
    firsts = np.array([shown[0] for shown in people])
    found, measured = {}, {}
    with progress(transient=True) as show:
        for done, cue in enumerate(CUES):
            show("Testing cues", done, len(CUES))
            features = cues.features[cue][rows]
            known = np.flatnonzero(~np.isnan(features).any(1))
            kinds, scores = species[known], None
            if varies(features[known]):
                scores = held_out_scores(features[known], kinds, [people[i] for i in known])
            for code, name in enumerate(names[1:], start=1):
                live, attacks = kinds == 0, kinds == code
                if not (live.any() and attacks.any()):
                    found[cue, name] = Finding(cue, str(name), "auc", "not measured")
                elif scores is None or not varies(features[known][live | attacks]):
                    found[cue, name] = Finding(
                        cue, str(name), "auc", "clear", 0.5, 0.5, 0.5, "all alike"
                    )
                else:
                    units = len(set(firsts[known][live])), len(set(firsts[known][attacks]))
                    measured[cue, name] = auc(scores[live, code], scores[attacks, code]), units
    for (cue, name), (value, units) in measured.items():
        low, high = auc_interval(value, units, len(measured) * datasets)
        verdict: Verdict = "part of the attack" if (name, cue) in altered else "shortcut"
        if low <= MIN_AUC:
            verdict = "inconclusive" if value >= SUSPECT_AUC else "clear"
        found[cue, name] = Finding(cue, str(name), "auc", verdict, value, low, high)
    faces = _face_finding(names, species, firsts, cues.has_face[rows], datasets)
    return [*(found[cue, name] for cue in CUES for name in names[1:]), *faces]


def _face_finding(
    names: Sequence[str | None],
    species: np.ndarray,
    people: np.ndarray,
    has_face: np.ndarray,
    datasets: int,
) -> Iterator[Finding]:
    """Fisher's test, with each person counted once, and Bonferroni's correction."""

    def rate_and_counts(code: int) -> tuple[float, list[int]]:
        rate, units = float(has_face[species == code].mean()), len(set(people[species == code]))
        return rate, [round(rate * units), units - round(rate * units)]

    if (species == 0).any():
        usual, live = rate_and_counts(0)
        for code, name in enumerate(names[1:], start=1):
            rate, counts = rate_and_counts(code)
            rare = fisher_exact([live, counts]).pvalue < 2 * TAIL / (len(names) - 1) / datasets
            verdict: Verdict = "shortcut" if rare and abs(rate - usual) >= MIN_GAP else "clear"
            detail = f"{rate:.0%} against {usual:.0%} of the bona fide samples"
            yield Finding("face-finding", str(name), "faces-found", verdict, rate, detail=detail)
