"""The comparisons of each morph with the live photos of its contributors, by each recogniser."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Scores, UserError
from pad_bench.console import abbreviate
from pad_bench.tabular.vocabulary import MAX_SPECIES

MAX_COMPARISONS = 5_000_000
"""The limit on the scores of all recognisers together."""

MAX_RECOGNISERS = 50


class Contributor(NamedTuple):
    morph: str
    subject: str

    def __str__(self) -> str:
        return f"the morph {self.morph} with the subject {self.subject}"


@dataclass
class ContributorScores:
    """One recogniser's scores of a morph against one contributor, in the live photos' order."""

    place: str
    """The file and the line on which these scores start, for error messages."""

    species: str = ""
    scores: list[float] = field(default_factory=list)
    live_photos: list[str] = field(default_factory=list)
    """The name of each score's live photo, if the source names them."""


ScoresByContributor = dict[Contributor, ContributorScores]


@dataclass(frozen=True)
class Comparisons:
    """All scores, sorted by morph, then by contributor, and then by live photo."""

    recognisers: list[str]
    scores: Scores
    """The shape is (recognisers, comparisons). NaN is a failed comparison."""

    species: NDArray[np.str_]
    """The kind of each morph, or an empty string."""

    contributor_counts: NDArray[np.intp]
    """The number of contributors of each morph."""

    subjects: list[str]
    """The name of each contributor."""

    photo_counts: NDArray[np.intp]
    """The number of live photos of each contributor."""

    @property
    def morph_count(self) -> int:
        return len(self.contributor_counts)

    @property
    def names_people(self) -> bool:
        """False if the subjects are only positions within each morph, such as S1 and S2."""
        return bool(len(set(self.subjects)) > self.contributor_counts.max())


def starts(counts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the index at which each of some consecutive runs with these lengths starts."""
    return np.cumsum(counts) - counts


def build_comparisons(by_recogniser: Mapping[str, ScoresByContributor]) -> Comparisons:
    """Refuse recognisers that disagree on what was compared, and morphs of one contributor."""
    if len(by_recogniser) > MAX_RECOGNISERS:
        raise UserError(
            f"{len(by_recogniser):,} recognisers are over the limit, {MAX_RECOGNISERS}."
        )
    first_name, *other_names = by_recogniser
    first = by_recogniser[first_name]
    for name in other_names:
        _check_agree(first_name, first, name, by_recogniser[name])

    contributors = sorted(first)
    by_morph: dict[str, list[Contributor]] = {}
    for contributor in contributors:
        by_morph.setdefault(contributor.morph, []).append(contributor)
    species = [first[morph[0]].species for morph in by_morph.values()]
    _check_contributor_counts(list(by_morph.values()), first)
    if len(set(species)) > MAX_SPECIES:
        raise UserError(f"The morphs are of over {MAX_SPECIES} kinds. Group them, or name none.")

    scores = [
        [score for each in contributors for score in own[each].scores]
        for own in by_recogniser.values()
    ]
    return Comparisons(
        recognisers=list(by_recogniser),
        scores=np.array(scores, np.float64),
        species=np.array(species),
        contributor_counts=np.array([len(morph) for morph in by_morph.values()]),
        subjects=[contributor.subject for contributor in contributors],
        photo_counts=np.array([len(first[each].scores) for each in contributors]),
    )


def _check_contributor_counts(
    morphs: Sequence[Sequence[Contributor]], scores: ScoresByContributor
) -> None:
    """Refuse a morph of one contributor, and one with an extra one, which may be misspelt."""
    fewest, most = min(morphs, key=len), max(morphs, key=len)
    if len(fewest) == 1:
        (only,) = fewest
        raise UserError(
            f"{scores[only].place}: the morph {only.morph} has one contributor, {only.subject}, "
            "and needs two. Add the other's scores, or remove the morph."
        )
    if len(most) > len(fewest):
        rarest = min(most, key=lambda contributor: len(scores[contributor].scores))
        raise UserError(
            f"{scores[rarest].place}: the morph {rarest.morph} has {len(most)} contributors "
            f"({abbreviate([each.subject for each in most])}), and {fewest[0].morph} has "
            f"{len(fewest)}. Correct any misspelt subject, or measure such morphs separately."
        )


def _check_agree(
    one_name: str, one: ScoresByContributor, other_name: str, other: ScoresByContributor
) -> None:
    remedy = "All recognisers must have made the same comparisons. Write nan for a failed one."
    for own, lacking_name, lacking in [(one, other_name, other), (other, one_name, one)]:
        for contributor, scores in own.items():
            if contributor not in lacking:
                raise UserError(f"{scores.place}: {lacking_name} lacks {contributor}. {remedy}")
    for contributor, scores in other.items():
        expected = one[contributor]
        if len(scores.scores) != len(expected.scores):
            raise UserError(
                f"{scores.place}: {other_name} has {len(scores.scores)} scores for {contributor}, "
                f"and {one_name} has {len(expected.scores)} in {expected.place}. {remedy}"
            )
        if scores.live_photos != expected.live_photos:
            raise UserError(
                f"{scores.place}: {other_name} has other live photos for {contributor} than "
                f"{one_name} has in {expected.place}. {remedy}"
            )
