"""The bundled metrics' formulas."""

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
    return Point(on.test.acer(on.dev_eer), on.dev_eer)


def hter_dev_eer(on: Evaluation) -> Point:
    return Point(on.test.hter(on.dev_eer), on.dev_eer, pooled=True)


def acer_oracle(on: Evaluation) -> Point:
    threshold = thresholds.at_least_acer(on.test)
    return Point(on.test.acer(threshold), threshold)


def eer(on: Evaluation) -> Point:
    threshold = thresholds.at_eer(on.test)
    return Point(on.test.hter(threshold), threshold, pooled=True)


def auc(on: Evaluation) -> Values:
    return on.test.auc()


def bpcer_at_apcer(on: Evaluation, budget: Fraction) -> Point:
    threshold = thresholds.at_apcer(on.test, budget)
    sizes = [len(tally.scores) for tally in on.test.species.values()]
    too_few = any(size and budget * size < 1 for size in sizes)
    return Point(on.test.bpcer(threshold), threshold, under_resolved=too_few)


def bpcer_at_apcer_pooled(on: Evaluation, budget: Fraction) -> Point:
    threshold = thresholds.at_apcer(on.test, budget, pooled=True)
    too_few = budget * len(on.test.attacks.scores) < 1
    return Point(on.test.bpcer(threshold), threshold, pooled=True, under_resolved=too_few)


def apcer_at_bpcer(on: Evaluation, budget: Fraction, *, pooled: bool = False) -> Point:
    threshold = thresholds.at_bpcer(on.test, budget)
    rate = on.test.apcer_pooled if pooled else on.test.apcer
    too_few = budget * len(on.test.bona_fide.scores) < 1
    return Point(rate(threshold), threshold, pooled, too_few)


def apcer_pooled_at_bpcer(on: Evaluation, budget: Fraction) -> Point:
    return apcer_at_bpcer(on, budget, pooled=True)


def apnrr(on: Evaluation) -> Values:
    return on.test.apnrr()


def apnrr_worst(on: Evaluation) -> Values:
    return on.test.apnrr_worst()


def bpnrr(on: Evaluation) -> Values:
    return on.test.bpnrr()
