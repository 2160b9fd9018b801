"""The metrics of every run. Each gets a whole test set, then each of its species in turn."""

import math
from functools import partial
from typing import TYPE_CHECKING

from pad_bench.api import MetricSpec, hookimpl

if TYPE_CHECKING:
    from pad_bench.metrics import Evaluation


@hookimpl
def padbench_metrics() -> list[MetricSpec]:
    def spec(name: str, function: str, summary: str, least_attacks: int = 0) -> MetricSpec:
        return MetricSpec(name, summary, f"{__name__}:{function}", least_attacks)

    return [
        spec("apcer", "apcer", "Attacks accepted, of the worst species"),
        spec("apcer-pooled", "apcer_pooled", "Attacks accepted, of all attacks"),
        spec("bpcer", "bpcer", "Bona fide samples rejected"),
        spec("acer", "acer", "Mean of the worst APCER and BPCER"),
        spec("acer-dev-eer", "acer_at_dev_eer", "ACER at the dev set's D-EER threshold"),
        spec("acer-oracle", "acer_oracle", "Least ACER at any threshold: optimistic"),
        spec("hter", "hter", "Mean of the pooled APCER and BPCER"),
        spec("eer", "eer", "The test set's own D-EER"),
        spec("auc", "auc", "Area under the ROC curve"),
        spec("bpcer@apcer=1", "bpcer100", "BPCER where the worst APCER is at most 1%", 100),
        spec("bpcer@apcer=5", "bpcer20", "BPCER where the worst APCER is at most 5%", 20),
        spec("bpcer@apcer=10", "bpcer10", "BPCER where the worst APCER is at most 10%", 10),
        spec("apnrr", "apnrr", "Attacks that got no score"),
        spec("bpnrr", "bpnrr", "Bona fide samples that got no score"),
    ]


def apcer(on: "Evaluation") -> float:
    return on.test.apcer(on.threshold)


def apcer_pooled(on: "Evaluation") -> float:
    return on.test.apcer_pooled(on.threshold)


def bpcer(on: "Evaluation") -> float:
    return on.test.bpcer(on.threshold)


def acer(on: "Evaluation") -> float:
    return on.test.acer(on.threshold)


def hter(on: "Evaluation") -> float:
    return on.test.hter(on.threshold)


def acer_at_dev_eer(on: "Evaluation") -> float:
    return on.test.acer(on.dev.curve.eer_threshold()) if on.dev.has_both_classes else math.nan


def acer_oracle(on: "Evaluation") -> float:
    return on.test.curve.least_acer() if on.test.has_both_classes else math.nan


def eer(on: "Evaluation") -> float:
    return on.test.hter(on.test.curve.eer_threshold()) if on.test.has_both_classes else math.nan


def auc(on: "Evaluation") -> float:
    return on.test.curve.auc() if on.test.has_both_classes else math.nan


def bpcer_at_apcer(on: "Evaluation", percent: int) -> float:
    if not on.test.has_both_classes:
        return math.nan
    return on.test.bpcer(on.test.curve.apcer_threshold(percent))


bpcer100 = partial(bpcer_at_apcer, percent=1)
bpcer20 = partial(bpcer_at_apcer, percent=5)
bpcer10 = partial(bpcer_at_apcer, percent=10)


def apnrr(on: "Evaluation") -> float:
    return on.test.apnrr()


def bpnrr(on: "Evaluation") -> float:
    return on.test.bpnrr()
