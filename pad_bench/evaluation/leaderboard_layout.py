"""Reads the user's choice of a leaderboard's columns: `--metrics` and `--by`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pad_bench.api import UserError, unknown_name_error
from pad_bench.evaluation.keys import HEADLINE
from pad_bench.evaluation.metric_plugins import Metric, load_metric
from pad_bench.metrics.threshold_rules import parse_percent
from pad_bench.registry import Registry
from pad_bench.splits.protocol import AS_DISTRIBUTED_SUFFIX

BREAKDOWNS = {"attack": "attack", "species": "attack", "fold": "fold", "domain": "fold"}
"""The words that `--by` accepts, each with the breakdown that it asks for."""


class ChosenMetric(NamedTuple):
    """One name in `--metrics`."""

    name: str
    """A metric's name, or `HEADLINE` for the one that each leaderboard ranks by."""
    as_distributed: bool = False
    """True for the metric's value on the images that an equalising protocol has left unchanged."""


@dataclass(frozen=True)
class Layout:
    """The columns to show. They never affect the ranks or the order of the rows."""

    metrics: Sequence[ChosenMetric] = ()
    """The metrics, in order. Without any, the headline is shown."""
    by_attack: bool = False
    by_fold: bool = False

    @property
    def has_breakdown(self) -> bool:
        return self.by_attack or self.by_fold

    @property
    def is_default(self) -> bool:
        return not self.metrics and not self.has_breakdown

    @property
    def metric_names(self) -> list[str]:
        """The metrics that must be measured besides the headline."""
        return [metric.name for metric in self.metrics if metric.name != HEADLINE]


def parse_layout(
    metric_names: Sequence[str], by: Sequence[str], metrics: dict[str, Metric], registry: Registry
) -> tuple[Layout, dict[str, Metric]]:
    """Return the layout, and `metrics` with any variants that it needs, such as `bpcer@apcer=2`.

    Each item of `metric_names` and `by` may hold several names with commas between them.
    """
    breakdowns = set()
    for word in _split(by, "--by"):
        if word.lower() not in BREAKDOWNS:
            error = unknown_name_error("breakdown", word, ["attack", "fold"])
            raise UserError(
                f"{error} For the groups of a column, use `padbench evaluate RUN --by`."
            )
        breakdowns.add(BREAKDOWNS[word.lower()])

    available = dict(metrics)
    chosen = []
    for text in _split(metric_names, "--metrics"):
        name = text.removesuffix(AS_DISTRIBUTED_SUFFIX)
        as_distributed = name != text
        if name not in available:
            name = name.lower().replace("macer", "apcer")  # tables of morphs say MACER
        family, _, percent = name.partition("=")
        relative = next((known for known in metrics if known.startswith(f"{family}=")), None)
        if name not in available and percent and relative:
            percent = parse_percent(percent)
            name = f"{family}={percent}"
            entry = registry.metrics[metrics[relative].spec.name]
            available[name] = load_metric(entry, [percent])[name]
        if name not in available and name != HEADLINE:
            error = unknown_name_error("metric", text, [*metrics, HEADLINE])
            raise UserError(f"{error} Any percentage may follow an =.")
        chosen.append(ChosenMetric(name, as_distributed))
    return Layout(chosen, "attack" in breakdowns, "fold" in breakdowns), available


def _split(items: Sequence[str], option: str) -> list[str]:
    names = [name.strip() for item in items for name in item.split(",") if name.strip()]
    if items and not names:
        raise UserError(f"{option} is empty. Give it a name, or leave it out.")
    return names
