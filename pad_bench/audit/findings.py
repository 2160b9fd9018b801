"""Tests each cue against each species, and decides which cues are shortcuts."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import scipy  # which loads each of its slow subpackages on first use
from numpy.typing import NDArray

from pad_bench.api import Sample
from pad_bench.audit.cues import CUES, Cues, Features
from pad_bench.audit.separation import BONA_FIDE, CHANCE, auc_interval, held_out_scores, varies
from pad_bench.console import progress
from pad_bench.metrics.curves import auc
from pad_bench.metrics.intervals import TAIL
from pad_bench.splits.fold import pick_per_class
from pad_bench.storage import digest
from pad_bench.tabular.vocabulary import LINKED_TO

MIN_SHORTCUT_AUC = 0.6
"""A cue is a shortcut if the lower bound of its AUC is above this."""
MIN_INCONCLUSIVE_AUC = 0.8
"""A cue with such a high AUC is never called clear, even if its lower bound is low."""
MIN_FACE_RATE_GAP = 0.05
"""The smallest difference between two classes' rates of finding a face that is a shortcut."""
MAX_PER_CLASS = 3000
Verdict = Literal["shortcut", "part of the attack", "inconclusive", "clear", "not measured"]


class Finding(NamedTuple):
    """One row of an audit: how well a cue tells one species from the bona fide samples."""

    cue: str
    attack: str
    metric: str
    verdict: Verdict
    value: float = np.nan
    low: float = np.nan
    """The lower end of the value's confidence interval, whose upper end is `high`."""
    high: float = np.nan
    detail: str = ""


class _Labels(NamedTuple):
    """The classes and the people of the audited samples, in the order of the samples."""

    species_codes: dict[str, int]
    """The number of each species, from 1. The bona fide class has the number 0."""
    classes: NDArray[np.intp]
    """The number of each sample's class."""
    people: list[tuple[str, ...]]
    """The one or two people whom each sample shows."""
    first_person: NDArray[np.str_]
    """The first of each sample's people, by whom independent units are counted."""


class _MeasuredAuc(NamedTuple):
    """An AUC that has no interval yet, because that depends on how many are measured in all."""

    value: float
    people_counts: tuple[int, int]
    """The numbers of people in the bona fide class and in the species."""


def samples_to_audit(samples: Sequence[Sample]) -> list[Sample]:
    """Return at most MAX_PER_CLASS bona fide samples, and at most as many of each species."""
    classes = pick_per_class(samples, MAX_PER_CLASS, by_species=True)
    # The order of the rows can tip a tree's choice, so the species' names must not decide it.
    ordered = sorted(classes.values(), key=lambda members: digest(members[0].id))
    return [sample for members in ordered for sample in members]


def cue_findings(
    samples: Sequence[Sample],
    cues: Cues,
    digests: Mapping[str, str],
    altered: Collection[tuple[str, str]],
    dataset_count: int = 1,
) -> list[Finding]:
    """Return a finding for each cue and species, followed by those on the rate of finding a face.

    `altered` has the (species, cue) pairs in which the attack itself changes the cue.
    `dataset_count` is the number of datasets that are audited together. The correction for multiple
    tests covers all of them.
    """
    row_by_id = {sample_id: row for row, sample_id in enumerate(cues.ids)}
    rows = [row_by_id[sample.id] for sample in samples]
    labels = _labels(samples, digests)

    outcomes: dict[tuple[str, str], Finding | _MeasuredAuc] = {}
    with progress(transient=True) as show_progress:
        for done, cue in enumerate(CUES):
            show_progress("Testing cues", done, len(CUES))
            for species, outcome in _test_cue(cue, cues.features[cue][rows], labels).items():
                outcomes[cue, species] = outcome

    measured_count = sum(isinstance(outcome, _MeasuredAuc) for outcome in outcomes.values())
    findings = []
    for (cue, species), outcome in outcomes.items():
        if isinstance(outcome, Finding):
            findings.append(outcome)
            continue
        value = outcome.value
        low, high = auc_interval(value, outcome.people_counts, measured_count * dataset_count)
        verdict = _verdict(value, low, is_altered=(species, cue) in altered)
        findings.append(Finding(cue, species, "auc", verdict, value, low, high))
    return [*findings, *_face_rate_findings(labels, cues.has_face[rows], dataset_count)]


def _labels(samples: Sequence[Sample], digests: Mapping[str, str]) -> _Labels:
    """Return the samples' classes and people.

    If a sample names no subject, its group of linked samples stands in for the person, or else its
    file's digest does.
    """
    species_names = sorted({sample.species for sample in samples if sample.species})
    codes = {species: code for code, species in enumerate(species_names, start=1)}
    classes = [codes[sample.species] if sample.species else BONA_FIDE for sample in samples]
    people = []
    for sample in samples:
        if sample.subjects:
            people.append(sample.subjects[:2])
        else:
            people.append((sample.attribute(LINKED_TO) or digests[sample.id],))
    return _Labels(codes, np.array(classes), people, np.array([names[0] for names in people]))


def _test_cue(cue: str, features: Features, labels: _Labels) -> dict[str, Finding | _MeasuredAuc]:
    """Return a cue's AUC for each species, or a finished finding if there is nothing to measure."""
    applicable = np.flatnonzero(~np.isnan(features).any(axis=1))
    features = features[applicable]
    classes = labels.classes[applicable]
    first_person = labels.first_person[applicable]
    scores = None
    if varies(features):
        scores = held_out_scores(features, classes, [labels.people[row] for row in applicable])

    outcomes: dict[str, Finding | _MeasuredAuc] = {}
    is_bona_fide = classes == BONA_FIDE
    for species, code in labels.species_codes.items():
        is_species = classes == code
        if not is_bona_fide.any() or not is_species.any():
            outcomes[species] = Finding(cue, species, "auc", "not measured")
        elif scores is None or not varies(features[is_bona_fide | is_species]):
            outcomes[species] = Finding(
                cue, species, "auc", "clear", CHANCE, CHANCE, CHANCE, "all alike"
            )
        else:
            value = auc(scores[is_bona_fide, code], scores[is_species, code])
            people_counts = len(set(first_person[is_bona_fide])), len(set(first_person[is_species]))
            outcomes[species] = _MeasuredAuc(value, people_counts)
    return outcomes


def _verdict(value: float, lower_bound: float, is_altered: bool) -> Verdict:
    if lower_bound <= MIN_SHORTCUT_AUC:
        return "inconclusive" if value >= MIN_INCONCLUSIVE_AUC else "clear"
    return "part of the attack" if is_altered else "shortcut"


def _face_rate_findings(
    labels: _Labels, has_face: NDArray[np.bool_], dataset_count: int
) -> Iterator[Finding]:
    """Yield a finding for each species on whether its faces are found as often as bona fide ones.

    This uses Fisher's exact test, with each person counted once and with Bonferroni's correction.
    """

    def rate_and_counts(code: int) -> tuple[float, list[int]]:
        """Return a class's rate, and its numbers of people with and without a face at that rate."""
        in_class = labels.classes == code
        rate = float(has_face[in_class].mean())
        people_count = len(set(labels.first_person[in_class]))
        with_face = round(rate * people_count)
        return rate, [with_face, people_count - with_face]

    if not (labels.classes == BONA_FIDE).any():
        return
    bona_fide_rate, bona_fide_counts = rate_and_counts(BONA_FIDE)
    for species, code in labels.species_codes.items():
        rate, counts = rate_and_counts(code)
        significance_level = 2 * TAIL / len(labels.species_codes) / dataset_count
        is_significant = (
            scipy.stats.fisher_exact([bona_fide_counts, counts]).pvalue < significance_level
        )
        is_large = abs(rate - bona_fide_rate) >= MIN_FACE_RATE_GAP
        verdict: Verdict = "shortcut" if is_significant and is_large else "clear"
        detail = f"{rate:.0%} against {bona_fide_rate:.0%} of the bona fide samples"
        yield Finding("face-finding", species, "faces-found", verdict, rate, detail=detail)
