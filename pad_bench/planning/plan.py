"""Turns requests into checked jobs, one for each fold and seed. Nothing is decoded or trained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pad_bench.api import DetectorSpec, Options
from pad_bench.console import note
from pad_bench.planning.benchmark import Benchmark, Job
from pad_bench.planning.protocols import find_protocol, load_detector, make_options
from pad_bench.privacy import files_by_name
from pad_bench.registry import Registry
from pad_bench.registry.fingerprint import detector_digest, option_files, options_digest
from pad_bench.registry.loading import file_of


@dataclass(frozen=True)
class RunRequest:
    """One run, as the user or a suite names it."""

    detector: str
    protocol: str | Path
    data: Sequence[str | Path] = ()
    preset: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    seeds: Sequence[int] = (0,)
    folds: Sequence[str] = ()
    equalise: bool = False


@dataclass(frozen=True)
class Plan:
    detector: DetectorSpec
    options: Options
    options_digest: str
    option_files: list[tuple[str, str]]
    """The digest of each file or folder that an option names, with that option."""
    benchmark: Benchmark
    jobs: list[Job]
    plugins: list[Path]


def make_plans(
    registry: Registry, wishes: Sequence[RunRequest], on_cpu: bool, out: Path
) -> list[Plan]:
    """Wishes for one protocol and data share its loading, and equal ones count once."""
    benchmarks: dict[object, Benchmark] = {}
    plans: dict[str, Plan] = {}
    for wish in wishes:
        spec = registry.detectors[wish.detector]
        protocol = find_protocol(registry, wish.protocol, equalise=wish.equalise)
        kind = load_detector(spec).options_class
        make_options(kind, wish.preset or "quick", wish.options)  # fail before the data is read
        place = wish.protocol, wish.equalise, *wish.data
        if place not in benchmarks:
            benchmarks[place] = Benchmark(registry, protocol, wish.data, wish.protocol)
        plan = _plan(registry, wish, benchmarks[place], on_cpu, out)
        same = plans.setdefault(plan.jobs[0].recipe.run_key, plan)
        keys = {job.recipe.key for job in same.jobs}
        same.jobs.extend([job for job in plan.jobs if job.recipe.key not in keys])
    return list(plans.values())


def _plan(
    registry: Registry, wish: RunRequest, benchmark: Benchmark, on_cpu: bool, out: Path
) -> Plan:
    spec = registry.detectors[wish.detector]
    preset = wish.preset or ("quick" if benchmark.on_demo or on_cpu else "paper")
    if not wish.preset and not benchmark.on_demo and on_cpu:
        note("Using the quick preset, as this runs on a CPU. --preset paper is the full recipe.")
    kind = load_detector(spec).options_class
    chosen = make_options(kind, preset, wish.options)
    unchanged = {name: f.default for name, f in kind.model_fields.items()} | kind.presets[preset]
    values = chosen.model_dump(mode="json", warnings=False)
    as_run = make_options(kind, preset, values)  # by way of JSON, as a worker gets them
    identity, files = options_digest(as_run), option_files(as_run)
    plugin = file_of(spec.code)
    jobs = benchmark.jobs(
        out,
        [identity, files, on_cpu],
        wish.folds,
        wish.seeds,
        detector=spec.name,
        learning=spec.learning,
        source_digest=detector_digest(spec.code),
        preset=preset,
        changed_options=[name for name, value in chosen if value != unchanged[name]],
        options=files_by_name(values),
        files={"plugin": plugin.name} if plugin else {},
    )
    return Plan(spec, as_run, identity, files, benchmark, jobs, registry.files)
