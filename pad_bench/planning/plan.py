"""Turns run requests into plans: checked options, and one job for each fold and seed."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pad_bench.api import DetectorSpec, MetricSpec, Options, UserError
from pad_bench.console import note
from pad_bench.garbage import collection_paused
from pad_bench.keys.detector_code import detector_digest
from pad_bench.keys.options import option_file_digests, options_digest
from pad_bench.keys.recogniser import recogniser_digest
from pad_bench.keys.untracked_code import changed_untracked_code
from pad_bench.planning.benchmark import Benchmark, Scorer
from pad_bench.planning.job import Job
from pad_bench.planning.naming import check_name, check_names_are_free
from pad_bench.planning.protocols import find_protocol
from pad_bench.planning.request import RunRequest
from pad_bench.planning.tuning import TuningGrid, grid_settings, read_grid
from pad_bench.privacy import below_common_folder, files_by_name
from pad_bench.registry import Registry
from pad_bench.registry.catalogue import Registered
from pad_bench.registry.code import CodeRef
from pad_bench.registry.detectors import (
    load_options_class,
    make_options,
    option_name,
    preset_values,
)
from pad_bench.registry.recognisers import ChosenRecogniser, recogniser_named_by
from pad_bench.results.store import job_folders, readable_jobs
from pad_bench.storage import digest


@dataclass(frozen=True)
class Setting:
    """One set of a detector's options. A tuned run has several, and any other run has one."""

    options: Options
    options_digest: str
    file_digests: list[tuple[str, str]]
    """The digests of the files that the options name."""
    features_key: str
    """Names the folder of the feature cache that this setting uses."""
    recorded_options: dict[str, Any]
    """The options as a record has them: as JSON data, and without any folder."""
    recogniser: ChosenRecogniser | None
    recogniser_digest: str | None


@dataclass(frozen=True)
class RunPlan:
    """The jobs of one run, and what they share."""

    detector: Registered[DetectorSpec]
    code_digest: str
    settings: list[Setting]
    plugin_files: list[Path]
    benchmark: Benchmark
    jobs: list[Job]
    uses_gpu: bool
    tuning_metric: Registered[MetricSpec] | None
    """The metric that chooses among the settings, if the run is tuned."""


@collection_paused()
def make_plans(
    registry: Registry, requests: Sequence[RunRequest], device_kind: Callable[[], str], out: Path
) -> list[RunPlan]:
    """Plan each request. Requests that describe the same run are merged into one plan.

    `device_kind` returns `cpu`, `cuda` or `mps`. It may be slow, so mistakes are looked for first.
    """
    benchmarks: dict[object, Benchmark] = {}
    plans: dict[str, RunPlan] = {}
    for request in requests:
        # Find the mistakes that are quick to find before reading the data, which may be slow.
        options_class = load_options_class(registry.detectors[request.detector])
        own_threshold = request.own_threshold is not None
        protocol = find_protocol(
            registry, request.protocol, equalise=request.equalise, threshold=request.threshold
        )
        if own_threshold:
            _require_frozen(registry.detectors[request.detector].spec)
        if registry.detectors[request.detector].spec.takes_pairs and not protocol.pairs:
            raise UserError(
                f"{request.detector} compares a document with a live photo, and the protocol "
                f"{protocol.name} has single images. Use --protocol differential-morph, or a "
                "protocol file with pairs = true."
            )
        grid = read_grid(request.tune, request.options)
        if grid and protocol.threshold == "own":
            raise UserError(
                "--tune chooses on a dev set, and a run at a model's own threshold has none. Drop "
                "--threshold and use a protocol with a dev set, or fix each option with --set."
            )
        grid_settings(options_class, request.preset or "quick", request.options, grid)
        check_name(request.name, registry)

        benchmark_key = request.protocol, request.equalise, protocol.threshold, *request.data
        if benchmark_key not in benchmarks:
            benchmarks[benchmark_key] = Benchmark(
                registry, protocol, request.data, request.protocol
            )
        plan = _plan(registry, request, grid, benchmarks[benchmark_key], device_kind(), out)

        merged = plans.setdefault(plan.jobs[0].recipe.run_key, plan)
        if merged.jobs[0].recipe.name != request.name:
            raise UserError(
                f"The same run of {request.detector} is listed twice, under different names. "
                "Give both the same name, or remove one."
            )
        planned = {job.recipe.key for job in merged.jobs}
        merged.jobs.extend([job for job in plan.jobs if job.recipe.key not in planned])
    first_jobs = [plan.jobs[0] for plan in plans.values()]
    check_names_are_free({job.folder.parent: job.recipe for job in first_jobs})
    return list(plans.values())


def _require_frozen(detector: DetectorSpec) -> None:
    if detector.learning != "frozen":
        raise UserError(
            f"--threshold NUMBER is for a model that is already trained, and {detector.name} is "
            "trained by the run. Give a rule such as apcer=1%, or run it without, and then use "
            "`padbench evaluate RUN --threshold NUMBER`."
        )


def _plan(
    registry: Registry,
    request: RunRequest,
    grid: TuningGrid,
    benchmark: Benchmark,
    device_kind: str,
    out: Path,
) -> RunPlan:
    detector = registry.detectors[request.detector]
    options_class = load_options_class(detector)
    preset = request.preset or _default_preset(benchmark, on_cpu=device_kind == "cpu")
    if not detector.spec.uses_gpu:
        device_kind = "cpu"
    unchanged = preset_values(options_class, preset)
    code_digests = _digests_of_cache_sharers(registry, detector)
    requested = grid_settings(options_class, preset, request.options, grid)
    settings = [_setting(registry, options, preset, code_digests) for options in requested]
    for name in grid:
        _record_folders_if_file_names_repeat(name, settings)
    digests = [
        digest([each.options_digest, each.file_digests, each.recogniser_digest, device_kind])
        for each in settings
    ]
    metric = registry.metrics[benchmark.protocol.headline.metric] if grid else None
    if metric:
        digests.append(detector_digest(metric.code))
    recorded = settings[0].recorded_options
    # An option that only follows from another, as `backbone` does from `foundation`, is no change.
    set_by_user = set(map(option_name, request.options)) - set(grid)

    scorer = Scorer(
        detector=detector.name,
        role="detector",
        preset=preset,
        source_digest=code_digests[detector.name],
        settings_digest=digest(digests) if grid else digests[0],
        learning=detector.spec.learning,
        options={name: value for name, value in recorded.items() if name not in grid},
        changed_options=[
            name
            for name, value in requested[0]
            if name in set_by_user and (name not in unchanged or value != unchanged[name])
        ],
        tuned=_recorded_grid(grid, settings),
        plugin_file=detector.plugin.file,
        name=request.name,
        threshold=request.own_threshold,
        takes_pairs=detector.spec.takes_pairs,
    )
    return RunPlan(
        detector=detector,
        code_digest=scorer.source_digest,
        settings=settings,
        plugin_files=registry.files,
        benchmark=benchmark,
        jobs=_jobs_for_current_code(benchmark, scorer, detector.code, request, out),
        uses_gpu=device_kind != "cpu",
        tuning_metric=metric,
    )


def _setting(
    registry: Registry, requested: Options, preset: str, code_digests: dict[str, str]
) -> Setting:
    as_json = requested.model_dump(mode="json", warnings=False)
    # A worker gets the options as JSON, so the key must be that of the options after that trip.
    options = make_options(type(requested), preset, as_json)
    file_digests = option_file_digests(options)
    recogniser = recogniser_named_by(options, registry)
    recogniser_key = recogniser_digest(recogniser) if recogniser else None
    return Setting(
        options=options,
        options_digest=options_digest(options),
        file_digests=file_digests,
        features_key=digest([code_digests, file_digests, recogniser_key]),
        recogniser=recogniser,
        recogniser_digest=recogniser_key,
        recorded_options={name: files_by_name(value) for name, value in as_json.items()},
    )


def _record_folders_if_file_names_repeat(name: str, settings: Sequence[Setting]) -> None:
    """If a tuned option has files of one name, record as much of their folders as differs."""
    values = [getattr(setting.options, name) for setting in settings]
    if not all(isinstance(value, str | Path) and os.path.exists(value) for value in values):  # noqa: PTH110
        return
    paths = [str(Path(value).absolute()) for value in values]
    if len({Path(path).name for path in paths}) < len(set(paths)):
        short_paths = below_common_folder(paths)
        for setting, path in zip(settings, paths, strict=True):
            setting.recorded_options[name] = short_paths[path]


def _recorded_grid(grid: TuningGrid, settings: Sequence[Setting]) -> dict[str, list[Any]]:
    """Return the grid with its values as the settings have them, and not as they were typed."""
    recorded = {}
    step = len(settings)
    for name, values in grid.items():
        step //= len(values)  # the settings go through the last option's values fastest
        recorded[name] = [settings[i * step].recorded_options[name] for i in range(len(values))]
    return recorded


def _jobs_for_current_code(
    benchmark: Benchmark, scorer: Scorer, code: CodeRef, request: RunRequest, out: Path
) -> list[Job]:
    """Return the run's jobs, under a new key if a stored job ran with other untracked code."""
    while True:
        jobs = benchmark.jobs(scorer, out, request.folds, request.seeds)
        changed: dict[str, str | None] = {}
        for stored in readable_jobs(job_folders(jobs[0].folder.parent)):
            changed |= changed_untracked_code(code, stored.record.untracked_code)
        if not changed:
            return jobs
        scorer = replace(scorer, source_digest=digest([scorer.source_digest, changed]))


def _default_preset(benchmark: Benchmark, *, on_cpu: bool) -> str:
    if benchmark.on_demo:
        return "quick"
    if on_cpu:
        note("Using the quick preset, as this runs on a CPU. --preset paper is the full recipe.")
        return "quick"
    return "paper"


def _digests_of_cache_sharers(
    registry: Registry, detector: Registered[DetectorSpec]
) -> dict[str, str]:
    """Return the code digest of this detector, and of any others that share its feature cache."""
    sharing = [detector]
    if detector.spec.feature_cache:
        sharing = [
            other
            for other in registry.detectors.entries
            if other.spec.feature_cache == detector.spec.feature_cache
            and other.code.package == detector.code.package
        ]
    return {other.name: detector_digest(other.code) for other in sharing}
