"""Loads the protocol that the user has named."""

from pathlib import Path

from pad_bench.api import UserError
from pad_bench.evaluation.metric_plugins import load_metric
from pad_bench.registry import Registry
from pad_bench.splits.protocol import EQUALISED_SUFFIX, EqualiseRule, Protocol, read_protocol


def is_toml_file(name: str | Path) -> bool:
    """Tell a protocol's or a suite's file from a registered name."""
    return Path(name).suffix.lower() == ".toml"


def find_protocol(registry: Registry, name: str | Path, *, equalise: bool = False) -> Protocol:
    """Read a registered protocol or a TOML file, and check that its headline metric can rank.

    With `equalise`, the protocol gets a name of its own, and so a leaderboard of its own.
    """
    file = (
        Path(name).expanduser() if is_toml_file(name) else registry.protocols[str(name)].spec.file
    )
    protocol = read_protocol(file)
    if equalise and not protocol.equalise:
        changes = {"name": protocol.name + EQUALISED_SUFFIX, "equalise": EqualiseRule()}
        protocol = protocol.model_copy(update=changes)
    headline = registry.metrics[protocol.headline.metric]
    if headline.spec.optimistic:
        raise UserError(f"{file}: {headline.name} is tuned on test scores and cannot rank.")
    load_metric(headline)
    return protocol
