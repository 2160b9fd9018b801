"""All that `padbench vulnerability` evaluates, whether it comes from scores or from images."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from pad_bench.attack_potential.bona_fides import BonaFideDistances, ThresholdAtFmr
from pad_bench.attack_potential.comparisons import Comparisons
from pad_bench.attack_potential.thresholds import Threshold


@dataclass(frozen=True)
class Study:
    """The lists have one entry for each of the comparisons' recognisers."""

    source: str
    comparisons: Comparisons
    thresholds: Sequence[Threshold]
    people: Sequence[str]
    """Everyone in the study, in the order of their numbers. Empty if the subjects are no names."""

    simulated: bool = False
    caveats: Sequence[str] = ()
    bona_fides: Sequence[BonaFideDistances] = ()
    """Empty for scores from a file."""

    fitters: Sequence[ThresholdAtFmr] = ()
    """What has set each threshold, and sets it again in each resample. Empty if they are given."""

    target_fmr: Fraction | None = None


NO_PEOPLE_CAVEAT = (
    "UNKNOWN PEOPLE: every morph has the same subjects' names, so the intervals treat the morphs "
    "as independent. They are too narrow if morphs share people."
)


def study_of_scores(
    source: str, comparisons: Comparisons, thresholds: Sequence[Threshold]
) -> Study:
    if comparisons.names_people:
        return Study(source, comparisons, thresholds, sorted(set(comparisons.subjects)))
    return Study(source, comparisons, thresholds, [], caveats=[NO_PEOPLE_CAVEAT])
