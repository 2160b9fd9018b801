"""Runs the checks that suit whatever a plugin registers: a detector, a dataset and so on."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pad_bench.api import (
    Adapter,
    DatasetSpec,
    DetectorSpec,
    MetricSpec,
    ProtocolSpec,
    RecogniserSpec,
    SuiteSpec,
    UserError,
    unknown_name_error,
)
from pad_bench.datasets.declarations import NOTHING_DECLARED, Declarations
from pad_bench.datasets.loading import load_dataset
from pad_bench.datasets.sources import parse_source, source_at, with_declarations
from pad_bench.evaluation.metric_plugins import load_metric
from pad_bench.execution.process import child_environment
from pad_bench.planning.protocols import find_protocol
from pad_bench.planning.suites import Suite
from pad_bench.registry import Registry
from pad_bench.registry.catalogue import Plugin, Registered
from pad_bench.registry.detectors import load_detector, load_options_class, make_options
from pad_bench.registry.recognisers import (
    choose_recogniser,
    create_recogniser,
    load_recogniser_class,
)
from pad_bench.tabular.csv_reader import CsvFile
from pad_bench.testing.detectors import DetectorChecks
from pad_bench.testing.faces import drawn_faces, drawn_pairs, own_faces
from pad_bench.testing.findings import CheckFailed, CheckUnclear, Finding, run_in_order
from pad_bench.testing.recognisers import RecogniserChecks
from pad_bench.training.hardware import device_for

HEAVY_LIBRARIES = ("torch", "tensorflow", "jax", "onnxruntime")
LIST_HEAVY_IMPORTS = f"""
import pkgutil, sys
from pad_bench.registry.plugins import call_hooks
call_hooks(pkgutil.resolve_name(sys.argv[1]))
print("", *(name for name in {HEAVY_LIBRARIES} if name in sys.modules), sep="\\0")
"""
"""A script that registers a plugin, and prints a NUL before each heavy library that it loaded."""


def run_checks(
    name: str,
    plugins: Sequence[str | Path],
    options: Mapping[str, object],
    data: Sequence[str | CsvFile],
    device: str,
    declared: Declarations = NOTHING_DECLARED,
) -> list[Finding]:
    """Check what is registered under `name`, or if that is a plugin file, all that it registers."""
    file = Path(name).expanduser().resolve() if name.lower().endswith(".py") else None
    registry = Registry([*plugins, file] if file else plugins)
    entries = [
        catalogue[entry.name]  # which refuses a name that two plugins register
        for catalogue in registry.catalogues.values()
        for entry in catalogue.entries
        if entry.name == name or (file and entry.plugin.file == file)
    ]
    if not entries:
        for broken in registry.broken:
            if name in (broken.name, broken.plugin):
                return [Finding(name, "registration", "failed", f"{broken.cause}.")]
        known = [name for catalogue in registry.catalogues.values() for name in catalogue.names]
        raise unknown_name_error("plugin", name, known)

    found: list[Finding] = []
    with redirect_stdout(sys.stderr):
        for entry in entries:
            checks = {
                "registration": partial(_check_registration, entry.plugin),
                "contract": partial(_check_contract, entry, registry, data),
            }
            found += run_in_order(entry.name, {}, checks)
            if isinstance(entry.spec, DetectorSpec) and found[-1].status == "passed":
                found += _train_and_score(entry, registry, options, data, device, declared)
            if isinstance(entry.spec, RecogniserSpec) and found[-1].status == "passed":
                found += RecogniserChecks(choose_recogniser(entry, options)).findings()
    return found


def _check_registration(plugin: Plugin) -> str:
    if plugin.file:
        return "A single file loads only when it is named, so it may import anything."
    command = [sys.executable, "-P", "-c", LIST_HEAVY_IMPORTS, plugin.name]
    environment = os.environ | child_environment()
    output = subprocess.run(command, capture_output=True, env=environment, check=True).stdout
    if heavy := output.decode().strip().split("\0")[1:]:
        raise CheckFailed(
            f"Registering {plugin.name} imports {' and '.join(heavy)}, which slows every padbench "
            "command. Keep the hook in a module of its own, and name the code in text."
        )
    return "It imports no heavy library."


def _check_contract(
    entry: Registered[Any], registry: Registry, data: Sequence[str | CsvFile]
) -> str:
    match entry.spec:
        case DetectorSpec():
            return _check_detector(entry)
        case RecogniserSpec():
            load_recogniser_class(entry)
            return "It has the members of a recogniser."
        case DatasetSpec():
            return _check_dataset(entry, registry, data)
        case ProtocolSpec():
            return _check_protocol(entry.name, registry)
        case SuiteSpec():
            return _check_suite(entry.name, registry)
        case MetricSpec():
            load_metric(entry)
            return "It gives one value for each resample."
    raise AssertionError(f"no check for {entry.spec!r}")


def _check_detector(entry: Registered[DetectorSpec]) -> str:
    options_class = load_options_class(entry)
    if not {"quick", "paper"} <= options_class.presets.keys():
        raise CheckFailed("The options need the presets `quick` and `paper`.")
    for preset, values in options_class.presets.items():
        for option in values:
            if option not in options_class.model_fields:
                raise CheckFailed(f"The preset {preset!r} sets {option!r}, which is no option.")
    for option in options_class.length_options:
        if option not in options_class.model_fields:
            raise CheckFailed(f"`length_options` lists {option!r}, which is no option.")
    return "It has the members and presets of a detector."


def _check_dataset(
    entry: Registered[DatasetSpec], registry: Registry, data: Sequence[str | CsvFile]
) -> str:
    adapter_class: type[Adapter] = entry.load()
    with TemporaryDirectory() as empty:
        if adapter_class().recognises(Path(empty)):
            raise CheckFailed("It recognises an empty folder, and so would claim other datasets.")
    if not data:
        raise CheckUnclear("It loads. To have it read a copy of the dataset, give --data PATH.")

    path, *others = data
    if not adapter_class().recognises(Path(str(path)).expanduser()):
        raise CheckFailed(f"It does not recognise {path}.")
    sources = [source_at(entry.name, str(path)), *(parse_source(registry, d) for d in others)]
    samples = load_dataset(registry, sources).samples
    if not samples:
        raise CheckFailed(f"It finds no sample in {path}.")
    for sample in samples:
        if not sample.path.exists():
            raise CheckFailed(f"The sample {sample.id} has no file at {sample.path}.")
    attacks = sum(sample.is_attack for sample in samples)
    return f"It reads {len(samples) - attacks:,} bona fide samples and {attacks:,} attacks."


def _check_protocol(name: str, registry: Registry) -> str:
    protocol = find_protocol(registry, name)
    if protocol.name != name:
        raise CheckFailed(f"It is registered as {name!r}, and its file says {protocol.name!r}.")
    return "Its file is valid."


def _check_suite(name: str, registry: Registry) -> str:
    suite = Suite(registry, name)
    suite.check_names(Registry([*registry.files, *suite.plugin_files]))
    return "Its file is valid, and its detectors, options and protocols exist."


def _train_and_score(
    entry: Registered[DetectorSpec],
    registry: Registry,
    changes: Mapping[str, object],
    data: Sequence[str | CsvFile],
    device: str,
    declared: Declarations,
) -> Iterator[Finding]:
    device = device_for(device, uses_gpu=entry.spec.uses_gpu)
    detector_class = load_detector(entry)
    options = make_options(detector_class.options_class, "quick", changes)
    recogniser = create_recogniser(options, registry)
    sources = with_declarations([parse_source(registry, argument) for argument in data], declared)
    if sources:
        faces = own_faces(
            load_dataset(registry, sources), options.crop(), takes_pairs=entry.spec.takes_pairs
        )
    elif entry.spec.takes_pairs:
        faces = drawn_pairs(options.crop())
    else:
        faces = drawn_faces(options.crop())
    if len(set(faces.tested.is_attack)) < 2:
        raise UserError("The data's dev split needs faces of both classes. Add some.")
    with TemporaryDirectory() as folder:
        checks = DetectorChecks(
            entry.spec, detector_class, options, faces, device, Path(folder), recogniser
        )
        yield from checks.findings()
