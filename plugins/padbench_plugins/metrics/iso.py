"""The formulas of the bundled metrics, whose names follow ISO/IEC 30107-3.

padbench calls each function for a whole test set, and then for each of its species in turn. A
`budget` is the highest allowed error rate, as a fraction: 1/20 for `bpcer@apcer=5`.
"""

from fractions import Fraction

from pad_bench.metrics import Evaluation, Point, Values, thresholds


def apcer(on: Evaluation) -> Point:
    return Point(on.test.apcer(on.threshold), on.threshold)


def apcer_pooled(on: Evaluation) -> Point:
    return Point(on.test.apcer_pooled(on.threshold), on.threshold, pooled=True)


def bpcer(on: Evaluation) -> Point:
    return Point(on.test.bpcer(on.threshold), on.threshold, pooled=True)


def acer(on: Evaluation) -> Point:
    return Point(on.test.acer(on.threshold), on.threshold)


def hter(on: Evaluation) -> Point:
    return Point(on.test.hter(on.threshold), on.threshold, pooled=True)


def acer_dev_eer(on: Evaluation) -> Point:
    """Return the ACER at the dev set's EER threshold, whichever rule fixed the main threshold."""
    return Point(on.test.acer(on.dev_eer), on.dev_eer)


def hter_dev_eer(on: Evaluation) -> Point:
    """Return the HTER at the dev set's EER threshold, whichever rule fixed the main threshold."""
    return Point(on.test.hter(on.dev_eer), on.dev_eer, pooled=True)


def acer_oracle(on: Evaluation) -> Point:
    """Return the lowest ACER that any threshold gives on the test set. It is biased low."""
    threshold = thresholds.at_lowest_acer(on.test)
    return Point(on.test.acer(threshold), threshold)


def eer(on: Evaluation) -> Point:
    """Return the HTER at the threshold where the pooled APCER and the BPCER are closest."""
    threshold = thresholds.at_eer(on.test)
    return Point(on.test.hter(threshold), threshold, pooled=True)


def auc(on: Evaluation) -> Values:
    return on.test.auc()


def bpcer_at_apcer(on: Evaluation, budget: Fraction) -> Point:
    """Return the BPCER at the highest threshold that keeps every species' APCER within budget."""
    threshold = thresholds.at_apcer(on.test, budget)
    species_sizes = [len(tally.scores) for tally in on.test.species.values()]
    under_resolved = any(size > 0 and budget * size < 1 for size in species_sizes)
    return Point(on.test.bpcer(threshold), threshold, under_resolved=under_resolved)


def bpcer_at_apcer_pooled(on: Evaluation, budget: Fraction) -> Point:
    """Return the BPCER at the highest threshold that keeps the pooled APCER within budget."""
    threshold = thresholds.at_apcer(on.test, budget, pooled=True)
    under_resolved = budget * len(on.test.attacks.scores) < 1
    return Point(on.test.bpcer(threshold), threshold, pooled=True, under_resolved=under_resolved)


def apcer_at_bpcer(on: Evaluation, budget: Fraction, *, pooled: bool = False) -> Point:
    """Return the APCER at the lowest threshold that keeps the BPCER within budget."""
    threshold = thresholds.at_bpcer(on.test, budget)
    rate = on.test.apcer_pooled if pooled else on.test.apcer
    under_resolved = budget * len(on.test.bona_fide.scores) < 1
    return Point(rate(threshold), threshold, pooled=pooled, under_resolved=under_resolved)


def apcer_pooled_at_bpcer(on: Evaluation, budget: Fraction) -> Point:
    return apcer_at_bpcer(on, budget, pooled=True)


def apnrr(on: Evaluation) -> Values:
    return on.test.apnrr()


def apnrr_worst(on: Evaluation) -> Values:
    return on.test.apnrr_worst()


def bpnrr(on: Evaluation) -> Values:
    return on.test.bpnrr()
