"""Computes everything that `padbench evaluate` reports about one system."""

from dataclasses import dataclass, replace

from pad_bench.evaluation.counts import metrics_of_classes
from pad_bench.evaluation.error_rates import ErrorRates
from pad_bench.evaluation.estimate_table import EstimateTable, Row
from pad_bench.evaluation.estimation import Bootstrap, estimate_table, measure, tabulate
from pad_bench.evaluation.fairness import Gap, find_gaps
from pad_bench.evaluation.means import EstimatesBySeed, average_over_seeds
from pad_bench.evaluation.metric_plugins import Metric
from pad_bench.evaluation.requirements import Budgets, RequirementCheck, check_requirements
from pad_bench.evaluation.system import SystemScores
from pad_bench.garbage import collection_paused


@dataclass(frozen=True)
class EvaluatedSystem:
    system: SystemScores
    metrics: dict[str, Metric]
    """The metrics that exist for the classes of the data."""
    bootstrap: Bootstrap
    by_seed: EstimatesBySeed
    table: EstimateTable
    """The means of `by_seed`."""
    rates: ErrorRates
    bpcer_with_rejections: Row | None
    """The BPCER with each non-response as a rejection, if there are any. A gate goes by this."""
    gaps: list[Gap]
    checks: list[RequirementCheck]


@collection_paused()
def evaluate_system(
    system: SystemScores,
    metrics: dict[str, Metric],
    by: list[str],
    bootstrap: Bootstrap,
    budgets: Budgets,
) -> EvaluatedSystem:
    metrics = metrics_of_classes(metrics, system.first_test_file.classes)
    (by_seed,) = measure([system], metrics, by, bootstrap)
    table = tabulate(system, average_over_seeds(by_seed))
    return EvaluatedSystem(
        system,
        metrics,
        bootstrap,
        by_seed,
        table,
        rates=ErrorRates.of(system, by_seed, table),
        bpcer_with_rejections=_bpcer_with_rejections(system, metrics),
        gaps=find_gaps(system, by),
        checks=check_requirements(system, table, budgets, metrics, bootstrap),
    )


def _bpcer_with_rejections(system: SystemScores, metrics: dict[str, Metric]) -> Row | None:
    if not system.has_non_responses:
        return None
    needed = {name: metrics[name] for name in ("bpcer", system.headline.metric) if name in metrics}
    rejecting = replace(system, rejects_non_responses=True)
    table = estimate_table(rejecting, needed, (), Bootstrap(resamples=0))
    return table.row(table.headline.key, "bpcer")
