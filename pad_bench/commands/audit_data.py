"""`padbench data audit`"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from pad_bench.api import Dataset, Sample, UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.audit.cues import CUES
from pad_bench.audit.duplicates import near_duplicates
from pad_bench.audit.findings import MAX_PER_CLASS, cue_findings, examined
from pad_bench.audit.floor import store_known_floor
from pad_bench.audit.measurements import measure
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list
from pad_bench.console import note
from pad_bench.datasets.sources import find_data, load_source
from pad_bench.media.digests import content_digests
from pad_bench.planning.benchmark import Benchmark, data_digest
from pad_bench.planning.protocols import find_protocol
from pad_bench.registry import Registry
from pad_bench.report.formats import Page, Report
from pad_bench.report.text.audit_page import audit_page
from pad_bench.report.text.notes import SIMULATED
from pad_bench.results.runs import find_runs
from pad_bench.results.store import job_folders
from pad_bench.splits.fold import species_of
from pad_bench.splits.links import with_links
from pad_bench.splits.partition import partition
from pad_bench.splits.protocol import SplitRule
from pad_bench.tabular import vocabulary

WHOLE_FRAME = ("print", "replay", "full-frame", "sharpened")
"""The simulated attacks that are applied to the background too."""


@runs_plugins
def report(
    data: str | Path | Sequence[str | Path],
    *,
    alters: Sequence[str] = (),
    protocol: str | Path | None = None,
    equalise: bool = False,
    out: str | Path = "results",
    plugins: Sequence[str | Path] = (),
) -> Report:
    """Look for shortcuts in a dataset: one row per cue and attack."""
    registry, sources = Registry(as_list(plugins)), as_list(data)
    named = [find_protocol(registry, protocol, equalise=equalise)] if protocol else []
    dataset = find_data(registry, sources)
    if len({sample.is_attack for sample in dataset.samples}) < 2:
        raise UserError(f"{dataset.name} has one class only. Name the other's data too.")
    declared, out = _declared(dataset, as_list(alters)), Path(out).expanduser()
    benchmarks = [Benchmark(registry, rules, sources, protocol or "") for rules in named]
    digests = content_digests(dataset.samples)
    key, frames = data_digest(dataset.samples, digests), named[0].frames if named else 10
    (cues, copy_groups), thumbnails = measure(dataset.samples, digests, frames, key)
    dataset = with_links(dataset, digests)

    folds = [fold.sets for benchmark in benchmarks for fold in benchmark.folds]
    duplicates = near_duplicates(
        folds or [_splits(dataset.samples, digests)], copy_groups, thumbnails
    )
    parts, simulated = _parts(dataset, set(cues.ids)), _simulated(registry, sources, dataset)
    tables, page = [], Page()
    for name, samples in parts.items():
        altered = declared | {(kind, "background") for kind in WHOLE_FRAME if name in simulated}
        found = cue_findings(samples, cues, digests, altered, len(parts)) + duplicates
        tables.append(pd.DataFrame(found).assign(dataset=name, simulated=name in simulated))
        title = f"Audit of {name}: {len(samples):,} samples, at most {MAX_PER_CLASS:,} of a class"
        page += ["\n".join([title, *[SIMULATED] * (name in simulated)]), *audit_page(tables[-1])]
        duplicates = []  # they were sought across all datasets, and are told once

    for benchmark in benchmarks or _benchmarks_run(registry, sources, out, key):
        if store_known_floor(benchmark, out):
            note(f"Stored the floor of {benchmark.protocol.name} in {out}.")
    rows = pd.concat(tables, ignore_index=True).assign(detector=None, fold="all", test_set="all")
    return Report(rows, page)


def _parts(dataset: Dataset, readable: set[str]) -> dict[str, list[Sample]]:
    """Each dataset's attacks, with its own bona fide samples or else with all the others'."""
    parts = defaultdict(list)
    for sample in (sample for sample in dataset.samples if sample.id in readable):
        parts[("+" in dataset.name and sample.attribute("dataset")) or dataset.name].append(sample)
    live = [sample for members in parts.values() for sample in members if not sample.is_attack]
    found = {
        name: examined(members + live * all(sample.is_attack for sample in members))
        for name, members in parts.items()
        if species_of(members)
    }
    if not (found and live):
        raise UserError(f"No file of one class of {dataset.name} can be read. Check the data.")
    return found


def _simulated(registry: Registry, sources: list[str | Path], dataset: Dataset) -> set[str]:
    if not (dataset.simulated and "+" in dataset.name):
        return {dataset.name} if dataset.simulated else set()
    return {d.name for source in sources for d in load_source(registry, source) if d.simulated}


def _declared(dataset: Dataset, given: Sequence[str]) -> set[tuple[str, str]]:
    pairs, known = set(), {vocabulary.name_key(name): name for name in species_of(dataset.samples)}
    for pair in given:
        species, _, cue = map(vocabulary.folded, pair.rpartition("="))
        if cue not in CUES:
            raise unknown_name_error("cue", cue, CUES)
        if vocabulary.name_key(species) not in known:
            raise unknown_name_error("species", species, species_of(dataset.samples))
        pairs.add((known[vocabulary.name_key(species)], cue))
    return pairs


def _splits(samples: Sequence[Sample], digests: Mapping[str, str]) -> dict[str, list[Sample]]:
    """The dataset's own, or those that `holdout` would make."""
    if any(sample.split for sample in samples):
        return {name: [s for s in samples if s.split == name] for name in ("train", "dev", "test")}
    parts = partition(sorted(samples, key=lambda sample: sample.id), digests, SplitRule())
    return {"train": parts.train, "dev": parts.dev, "test": parts.test}


def _benchmarks_run(
    registry: Registry, sources: list[str | Path], out: Path, key: str
) -> list[Benchmark]:
    """Those that the results have for this data."""
    runs = find_runs([out])[0] if job_folders(out) else []
    recipes = {run.recipe.rules: run.recipe for run in runs if run.recipe.data_digest == key}
    return [
        Benchmark(registry, r.protocol, sources, r.files.get("protocol", ""))
        for r in recipes.values()
    ]


audit_data = rows_of(report)
