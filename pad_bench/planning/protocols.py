"""Loads the protocol that the user has named."""

from pathlib import Path

from pad_bench.api import UserError
from pad_bench.evaluation.metric_plugins import load_metric
from pad_bench.metrics.threshold_rules import ThresholdRule
from pad_bench.registry import Registry
from pad_bench.splits.protocol import (
    EQUALISED_SUFFIX,
    OWN_THRESHOLD_SUFFIX,
    EqualiseRule,
    Protocol,
    read_protocol,
)


def is_toml_file(name: str | Path) -> bool:
    """Tell a protocol's or a suite's file from a registered name."""
    return Path(name).suffix.lower() == ".toml"


def find_protocol(
    registry: Registry,
    name: str | Path,
    *,
    equalise: bool = False,
    threshold: ThresholdRule | None = None,
) -> Protocol:
    """Read a registered protocol or a TOML file, and check that its headline metric can rank.

    If `equalise` or `threshold` changes it, the protocol gets another name and leaderboard.
    """
    file = (
        Path(name).expanduser() if is_toml_file(name) else registry.protocols[str(name)].spec.file
    )
    protocol = read_protocol(file)
    if equalise and not protocol.equalise:
        changes = {"name": protocol.name + EQUALISED_SUFFIX, "equalise": EqualiseRule()}
        protocol = protocol.model_copy(update=changes)
    if threshold and threshold.kind != "given":
        protocol = protocol.with_threshold_rule(threshold)
    elif threshold and protocol.threshold != "own":
        changes = {"name": protocol.name + OWN_THRESHOLD_SUFFIX, "threshold": "own"}
        protocol = protocol.model_copy(update=changes)
    headline = registry.metrics[protocol.headline.metric]
    if headline.spec.optimistic:
        raise UserError(f"{file}: {headline.name} is tuned on test scores and cannot rank.")
    if headline.spec.needs == "dev" and protocol.threshold == "own":
        raise UserError(f"{file}: {headline.name} needs a dev set, so it takes no own threshold.")
    load_metric(headline)
    return protocol
