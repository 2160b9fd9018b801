"""Finds the results from papers that a leaderboard on real data lists. They are never ranked."""

from pathlib import Path
from statistics import mean

from pydantic import BaseModel

from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.registry import Registry
from pad_bench.results.record import Recipe
from pad_bench.splits.protocol import AS_DISTRIBUTED_SUFFIX, read_protocol
from pad_bench.toml_files import read_toml


class PublishedResult(BaseModel, frozen=True, extra="forbid"):
    """The result that a paper reports for one method."""

    method: str
    source: str
    metric: str
    value: float | None = None
    """The metric's value in percent."""
    sets: dict[str, float] = {}
    """The value on each test set, instead of `value`. A leaderboard averages the sets it has."""
    rule: str = ""
    """The paper's threshold rule, if it differs from the one that the file gives for all rows."""
    draft: bool = False
    """True if the result comes from a draft of the paper."""
    note: str = ""


class _PublishedFile(BaseModel, frozen=True, extra="forbid"):
    """The contents of a `published/NAME.toml` file."""

    datasets: list[str]
    rule: str
    rows: list[PublishedResult]


def published_results(leaderboard: Leaderboard, registry: Registry) -> list[PublishedResult]:
    """Return the published results for a leaderboard's protocol and data, lowest value first."""
    published = _read_published(leaderboard.recipe, registry)
    if published is None:
        return []
    datasets = set(leaderboard.recipe.dataset_names)
    record = leaderboard.entries[0].run.jobs[0].record
    test_sets = [name for name in record.test_sets if AS_DISTRIBUTED_SUFFIX not in name]
    applicable = []
    for row in published.rows:
        if datasets >= set(published.datasets) and row.sets.keys() >= set(test_sets):
            value = mean(row.sets[name] for name in test_sets)
        elif datasets == set(published.datasets) and row.value is not None:
            value = row.value
        else:
            continue
        rule = row.rule or published.rule
        applicable.append(row.model_copy(update={"value": value, "rule": rule}))
    return sorted(applicable, key=lambda row: (row.value or 0, row.method))


def _read_published(recipe: Recipe, registry: Registry) -> _PublishedFile | None:
    """Read `published/NAME.toml`, which is stored next to the file of a registered protocol.

    Returns None if there is no such file, if the data is simulated, or if the run's rules differ
    from those of the registered protocol.
    """
    if recipe.simulated or recipe.protocol.name not in registry.protocols.names:
        return None
    protocol_file = Path(registry.protocols[recipe.protocol.name].spec.file)
    published_file = protocol_file.parent / "published" / protocol_file.name
    if not published_file.is_file():
        return None
    # The papers' results apply whichever version of padbench's own rules a run had.
    registered = read_protocol(protocol_file).model_copy(
        update={"version": recipe.protocol.version}
    )
    if registered.rules_digest != recipe.rules_digest:
        return None
    return read_toml(published_file, _PublishedFile, "published")
