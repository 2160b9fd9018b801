"""Registers the bundled metrics. Their formulas are in `iso`, and docs/metrics.md defines them."""

from collections.abc import Iterator
from typing import Literal

from pad_bench.api import MetricSpec, hookimpl

BUDGET_PERCENTS = (1, 5, 10)
BUDGET_METRICS = {
    "bpcer@apcer": "BPCER where the worst APCER is at most",
    "bpcer@apcer-pooled": "BPCER where the pooled APCER is at most",
    "apcer@bpcer": "Worst APCER where BPCER is at most",
    "apcer-pooled@bpcer": "Pooled APCER where BPCER is at most",
}
"""The start of each summary, by metric name. Each metric is registered once for each budget."""
NON_RESPONSE_METRICS = {
    "apnrr": "Attacks that got no score, of all attacks",
    "apnrr-worst": "Attacks that got no score, of the worst species",
    "bpnrr": "Bona fide samples that got no score",
}
"""The summary of each non-response rate, by metric name."""


@hookimpl
def padbench_metrics() -> Iterator[MetricSpec]:
    yield _spec("apcer", "Attacks accepted, of the worst species")
    yield _spec("apcer-pooled", "Attacks accepted, of all attacks")
    yield _spec("bpcer", "Bona fide samples rejected")
    yield _spec("acer", "Mean of the worst APCER and BPCER")
    yield _spec("hter", "Mean of the pooled APCER and BPCER")
    yield _spec("acer-dev-eer", "ACER at the dev set's EER threshold", needs="dev")
    yield _spec("hter-dev-eer", "HTER at the dev set's EER threshold", needs="dev")
    yield _spec("acer-oracle", "Lowest ACER at any threshold", needs="scores", optimistic=True)
    yield _spec("eer", "The test set's own EER", needs="scores")
    yield _spec("auc", "Area under the ROC curve", needs="scores", higher_is_better=True)
    for name, summary in BUDGET_METRICS.items():
        for percent in BUDGET_PERCENTS:
            yield _spec(f"{name}={percent}", f"{summary} {percent}%", needs="scores")
    for name, summary in NON_RESPONSE_METRICS.items():
        yield _spec(name, summary, needs="scores", counts_non_responses=True)


def _spec(
    name: str,
    summary: str,
    *,
    needs: Literal["scores", "threshold", "dev"] = "threshold",
    higher_is_better: bool = False,
    counts_non_responses: bool = False,
    optimistic: bool = False,
) -> MetricSpec:
    """Return the spec of a metric whose function in `iso` is named after it.

    For example, `bpcer@apcer-pooled=5` uses `bpcer_at_apcer_pooled`. padbench passes the percentage
    after the `=` to that function, as its budget.
    """
    function = name.partition("=")[0].replace("-", "_").replace("@", "_at_")
    return MetricSpec(
        name,
        summary,
        f"{__name__}.iso:{function}",
        needs=needs,
        higher_is_better=higher_is_better,
        counts_non_responses=counts_non_responses,
        optimistic=optimistic,
    )
