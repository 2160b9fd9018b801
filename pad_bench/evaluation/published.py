"""Figures from papers, which stand beside a board on the real datasets and never rank."""

from pathlib import Path
from statistics import mean

from pydantic import BaseModel

from pad_bench.evaluation.leaderboard import Leaderboard
from pad_bench.registry import Registry
from pad_bench.splits.protocol import AS_DISTRIBUTED, read_protocol
from pad_bench.toml_files import read_toml


class PublishedResult(BaseModel, frozen=True, extra="forbid"):
    method: str
    source: str
    metric: str
    value: float | None = None
    """In percent."""
    sets: dict[str, float] = {}
    """In the place of `value`: by test set, to be averaged over those of a board."""
    rule: str = ""
    draft: bool = False
    note: str = ""


class _File(BaseModel, frozen=True, extra="forbid"):
    datasets: list[str]
    rule: str
    rows: list[PublishedResult]


def references(board: Leaderboard, registry: Registry) -> list[PublishedResult]:
    """From `published/NAME.toml` beside the registered protocol's file, best first."""
    recipe = board.recipe
    if recipe.simulated or recipe.protocol.name not in registry.protocols.names:
        return []
    own = Path(registry.protocols[recipe.protocol.name].spec.file)
    file = own.parent / "published" / own.name
    if not file.is_file():
        return []
    # The papers' figures hold whichever version of padbench's own rules a run had.
    registered = read_protocol(own).model_copy(update={"version": recipe.protocol.version})
    if registered.rules != recipe.rules:
        return []
    published, datasets = read_toml(file, _File, "published"), set(recipe.dataset_names)
    sets = [n for n in board.entries[0].run.jobs[0].record.test_sets if AS_DISTRIBUTED not in n]
    found = []
    for row in published.rows:
        value = row.value if datasets == set(published.datasets) else None
        if datasets >= set(published.datasets) and row.sets.keys() >= set(sets):
            value = mean(row.sets[name] for name in sets)
        if value is not None:
            found.append(
                row.model_copy(update={"value": value, "rule": row.rule or published.rule})
            )
    return sorted(found, key=lambda row: (row.value or 0, row.method))
