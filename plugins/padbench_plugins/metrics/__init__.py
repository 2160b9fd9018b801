"""The metrics of every table. Each gets a whole test set, then each of its species in turn."""

from collections.abc import Iterator
from typing import Any

from pad_bench.api import MetricSpec, hookimpl

AT_A_BUDGET = {
    "bpcer@apcer": "BPCER where the worst APCER is at most",
    "bpcer@apcer-pooled": "BPCER where the pooled APCER is at most",
    "apcer@bpcer": "Worst APCER where BPCER is at most",
    "apcer-pooled@bpcer": "Pooled APCER where BPCER is at most",
}
NON_RESPONSES = {
    "apnrr": "Attacks that got no score, of all attacks",
    "apnrr-worst": "Attacks that got no score, of the worst species",
    "bpnrr": "Bona fide samples that got no score",
}


@hookimpl
def padbench_metrics() -> Iterator[MetricSpec]:
    yield _spec("apcer", "Attacks accepted, of the worst species")
    yield _spec("apcer-pooled", "Attacks accepted, of all attacks")
    yield _spec("bpcer", "Bona fide samples rejected")
    yield _spec("acer", "Mean of the worst APCER and BPCER")
    yield _spec("hter", "Mean of the pooled APCER and BPCER")
    yield _spec("acer-dev-eer", "ACER at the dev set's EER threshold", needs="dev")
    yield _spec("hter-dev-eer", "HTER at the dev set's EER threshold", needs="dev")
    yield _spec("acer-oracle", "Least ACER at any threshold", needs="scores", optimistic=True)
    yield _spec("eer", "The test set's own EER", needs="scores")
    yield _spec("auc", "Area under the ROC curve", needs="scores", higher_is_better=True)
    for name, summary in AT_A_BUDGET.items():
        for percent in ("1", "5", "10"):
            yield _spec(f"{name}={percent}", f"{summary} {percent}%", needs="scores")
    for name, summary in NON_RESPONSES.items():
        yield _spec(name, summary, needs="scores", counts_non_responses=True)


def _spec(name: str, summary: str, **traits: Any) -> MetricSpec:
    function = name.partition("=")[0].replace("-", "_").replace("@", "_at_")
    return MetricSpec(name, summary, f"{__name__}.iso:{function}", **traits)
