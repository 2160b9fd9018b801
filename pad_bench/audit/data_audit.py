"""Audits a dataset: it measures the cues, looks for near-duplicates, and stores the floors."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Dataset, DatasetPart, Sample, UserError, unknown_name_error
from pad_bench.audit.cues import CUES
from pad_bench.audit.duplicates import near_duplicates
from pad_bench.audit.findings import Finding, cue_findings, samples_to_audit
from pad_bench.audit.floor import store_floor_if_audited
from pad_bench.audit.measurements import measure_and_cache
from pad_bench.console import note
from pad_bench.datasets.loading import load_dataset
from pad_bench.datasets.sources import DataSource
from pad_bench.keys.data import data_digest
from pad_bench.media.digests import content_digests
from pad_bench.planning.benchmark import Benchmark
from pad_bench.planning.protocols import find_protocol
from pad_bench.registry import Registry
from pad_bench.results.audits import StoredAudit, StoredFinding, cache_audit
from pad_bench.results.runs import find_runs
from pad_bench.results.store import job_folders
from pad_bench.splits.fold import species_of
from pad_bench.splits.links import with_links
from pad_bench.splits.partition import partition
from pad_bench.splits.protocol import SplitRule
from pad_bench.tabular.vocabulary import folded, name_key

DEFAULT_FRAMES = 10
SIMULATED_IN_WHOLE_FRAME = ("print", "replay", "full-frame", "sharpened")
"""The simulated attacks that alter the background too, so that it is no shortcut for them."""


class PartAudit(NamedTuple):
    """The findings for one of the audited datasets."""

    part: DatasetPart
    samples: int
    """The number of samples that were tested."""
    findings: list[Finding]


def audit_dataset(
    registry: Registry,
    sources: Sequence[DataSource],
    *,
    alters: Sequence[str],
    protocol: str | Path | None,
    equalise: bool,
    out: Path,
) -> list[PartAudit]:
    """Audit the data, and store a floor in `out` for `protocol` or for each protocol run there.

    `alters` has the `SPECIES=CUE` pairs in which the attack itself changes the cue.
    """
    rules = find_protocol(registry, protocol, equalise=equalise) if protocol else None
    dataset = load_dataset(registry, sources)
    if len({sample.is_attack for sample in dataset.samples}) < 2:
        raise UserError(f"{dataset.name} has one class only. Add the other class's data.")
    altered = _parse_alters(dataset, alters)
    benchmark = Benchmark(registry, rules, sources, protocol or "") if rules else None

    digests = content_digests(dataset.samples)
    version = data_digest(dataset.samples, digests)
    frames = rules.frames if rules else DEFAULT_FRAMES
    measurements, thumbnails = measure_and_cache(dataset.samples, digests, frames, version)
    cues = measurements.cues
    dataset = with_links(dataset, digests)
    if benchmark:
        splits = [fold.sets for fold in benchmark.folds]
    else:
        splits = [_holdout_split(dataset.samples, digests)]
    duplicates = near_duplicates(splits, measurements.copy_groups, thumbnails)

    audits: list[PartAudit] = []
    samples_by_part = _samples_by_part(dataset, readable=set(cues.ids))
    for part, samples in samples_by_part.items():
        part_altered = set(altered)
        if part.simulated:
            part_altered |= {(species, "background") for species in SIMULATED_IN_WHOLE_FRAME}
        findings = cue_findings(samples, cues, digests, part_altered, len(samples_by_part))
        if not audits:  # the duplicates were sought across all parts, so they are listed once
            findings += duplicates
        audits.append(PartAudit(part, len(samples), findings))

    cache_audit(StoredAudit(data_digest=version, findings=list(_findings_to_store(audits))))
    benchmarks = (
        [benchmark] if benchmark else _benchmarks_in(out, registry, sources, dataset.name, version)
    )
    for each in benchmarks:
        if store_floor_if_audited(each, out):
            note(f"Stored the floor of {each.protocol.name} in {out}.")
    return audits


def _findings_to_store(audits: Sequence[PartAudit]) -> Iterator[StoredFinding]:
    for audit in audits:
        for finding in audit.findings:
            if finding.cue == "near-duplicates":
                continue
            has_auc = not math.isnan(finding.low)
            yield StoredFinding(
                dataset=audit.part.name,
                cue=finding.cue,
                attack=finding.attack,
                verdict=finding.verdict,
                auc=round(finding.value, 4) if has_auc else None,
                low=round(finding.low, 4) if has_auc else None,
                high=round(finding.high, 4) if has_auc else None,
                detail=finding.detail,
            )


def _samples_by_part(dataset: Dataset, readable: set[str]) -> dict[DatasetPart, list[Sample]]:
    """Return the samples to test in each part that has attacks.

    A part without bona fide samples of its own is tested against those of all other parts.
    """
    members = defaultdict(list)
    for sample in dataset.samples:
        if sample.id in readable:
            members[dataset.part_of(sample)].append(sample)
    bona_fides = [s for samples in members.values() for s in samples if not s.is_attack]
    by_part = {}
    for part in dataset.parts:
        samples = members[part.name]
        if not species_of(samples):
            continue
        if all(sample.is_attack for sample in samples):
            samples = samples + bona_fides
        by_part[part] = samples_to_audit(samples)
    if not (by_part and bona_fides):
        raise UserError(f"No file of one class of {dataset.name} can be read. Check the data.")
    return by_part


def _parse_alters(dataset: Dataset, arguments: Sequence[str]) -> set[tuple[str, str]]:
    """Return the species and the cue of each `SPECIES=CUE` argument."""
    known_species = {name_key(name): name for name in species_of(dataset.samples)}
    pairs = set()
    for argument in arguments:
        species, _, cue = map(folded, argument.rpartition("="))
        if cue not in CUES:
            raise unknown_name_error("cue", cue, CUES)
        if name_key(species) not in known_species:
            raise unknown_name_error("species", species, known_species.values())
        pairs.add((known_species[name_key(species)], cue))
    return pairs


def _holdout_split(
    samples: Sequence[Sample], digests: Mapping[str, str]
) -> dict[str, list[Sample]]:
    """Return the dataset's own split, or else the one that the `holdout` protocol would make."""
    if any(sample.split for sample in samples):
        return {name: [s for s in samples if s.split == name] for name in ("train", "dev", "test")}
    split = partition(sorted(samples, key=lambda sample: sample.id), digests, SplitRule())
    return {"train": split.train, "dev": split.dev, "test": split.test}


def _benchmarks_in(
    results: Path, registry: Registry, sources: Sequence[DataSource], name: str, data_version: str
) -> list[Benchmark]:
    """Return a benchmark for each protocol that has been run on this version of the data."""
    if not job_folders(results):
        return []
    runs, _ = find_runs([results])
    benchmarks = {}
    for recipe in (run.recipe for run in runs):
        # The version of a run on pairs covers the live photos too, so it is known only afterwards.
        may_be_of_these_pairs = recipe.protocol.pairs and recipe.dataset == name
        if recipe.rules_digest in benchmarks:
            continue
        if recipe.data_digest == data_version or may_be_of_these_pairs:
            file = recipe.files.get("protocol", "")
            benchmark = Benchmark(registry, recipe.protocol, sources, file)
            if benchmark.data_digest == recipe.data_digest:
                benchmarks[recipe.rules_digest] = benchmark
    return list(benchmarks.values())
