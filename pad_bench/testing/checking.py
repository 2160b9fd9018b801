"""Picks the checks for what a name stands for."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pad_bench.api import DatasetSpec, DetectorSpec, MetricSpec, UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.datasets.sources import find_data
from pad_bench.evaluation.metric_plugins import load_metric
from pad_bench.execution.process import child_environment
from pad_bench.planning.protocols import find_protocol, load_detector, make_options
from pad_bench.registry import Registry
from pad_bench.registry.loading import load_code
from pad_bench.testing.detectors import DetectorChecks
from pad_bench.testing.faces import drawn_faces, own_faces
from pad_bench.testing.findings import Check, Fault, Finding, Unclear, findings

HEAVY = ("torch", "tensorflow", "jax", "onnxruntime")
REGISTER = f"""
import sys, pkgutil, pad_bench.registry
pad_bench.registry.specs_of(pkgutil.resolve_name(sys.argv[1]))
print("", *(name for name in {HEAVY} if name in sys.modules), sep="\\0")
"""


def run_checks(
    name: str,
    plugins: Sequence[str | Path],
    options: Mapping[str, object],
    data: Sequence[str | Path],
    device: str,
) -> list[Finding]:
    """`name` is registered, or is a plugin file, which stands for all that it registers."""
    file = str(Path(name).expanduser().resolve()) if name.lower().endswith(".py") else None
    registry = Registry([*plugins, *filter(None, [file])])
    entries = [
        (catalogue.kind, *catalogue.entry(spec.name))
        for catalogue in registry.catalogues.values()
        for spec, plugin in catalogue.entries
        if plugin == file or spec.name == name
    ]
    if not entries:
        for _, _, cause in (entry for entry in registry.broken if name in entry[:2]):
            return [Finding(name, "registration", "failed", f"{cause}.")]
        raise unknown_name_error(
            "plugin", name, [n for c in registry.catalogues.values() for n in c.names]
        )
    found: list[Finding] = []
    with redirect_stdout(sys.stderr):
        for kind, spec, plugin in entries:
            contracts: dict[str, Check] = {
                "detector": partial(_detector_contract, spec),
                "dataset": partial(_dataset_contract, spec, registry, data),
                "protocol": partial(_protocol_contract, spec.name, registry),
                "metric": partial(_metric_contract, spec),
            }
            light = partial(_registration, plugin)
            found += findings(spec.name, {}, {"registration": light, "contract": contracts[kind]})
            if kind == "detector" and found[-1].status == "passed":
                found += _trial(spec, registry, options, data, device)
    return found


def _registration(plugin: str) -> str:
    if Path(plugin).is_file():
        return "A single file loads only when it is named, so it may import anything."
    command = [sys.executable, "-P", "-c", REGISTER, plugin]
    said = subprocess.run(
        command, capture_output=True, env=os.environ | child_environment(), check=True
    ).stdout
    if heavy := said.decode().strip().split("\0")[1:]:
        raise Fault(
            f"Registering {plugin} imports {' and '.join(heavy)}, which slows every padbench "
            "command. Keep the hook in a module of its own, and name the code in text."
        )
    return "It imports no heavy library."


def _detector_contract(spec: DetectorSpec) -> str:
    kind = load_detector(spec).options_class
    if not {"quick", "paper"} <= kind.presets.keys():
        raise Fault("The options need the presets `quick` and `paper`.")
    for preset, values in kind.presets.items():
        for option in values.keys() - kind.model_fields.keys():
            raise Fault(f"The preset {preset!r} sets {option!r}, which is no option.")
    return "It has the members and presets of a detector."


def _dataset_contract(spec: DatasetSpec, registry: Registry, data: Sequence[str | Path]) -> str:
    code = load_code(spec)
    with TemporaryDirectory() as empty:
        if code().recognises(Path(empty)):
            raise Fault("It recognises an empty folder, and so would claim other datasets.")
    if not data:
        raise Unclear("It loads. To have it read a copy of the dataset, give --data PATH.")
    if not code().recognises(Path(data[0]).expanduser()):
        raise Fault(f"It does not recognise {data[0]}.")
    samples = find_data(registry, [f"{spec.name}={data[0]}", *data[1:]]).samples
    for sample in (sample for sample in samples if not sample.path.exists()):
        raise Fault(f"The sample {sample.id} has no file at {sample.path}.")
    if not samples:
        raise Fault(f"It finds no sample in {data[0]}.")
    attacks = sum(sample.is_attack for sample in samples)
    return f"It reads {len(samples) - attacks:,} bona fide samples and {attacks:,} attacks."


def _protocol_contract(name: str, registry: Registry) -> str:
    protocol = find_protocol(registry, name)
    if protocol.name != name:
        raise Fault(f"It is registered as {name!r}, and its file says {protocol.name!r}.")
    return "Its file is valid."


def _metric_contract(spec: MetricSpec) -> str:
    load_metric(spec)
    return "It gives one value for each resample."


def _trial(
    spec: DetectorSpec,
    registry: Registry,
    changes: Mapping[str, object],
    data: Sequence[str | Path],
    device: str,
) -> Iterator[Finding]:
    from pad_bench.training.device import pick_device

    code = load_code(spec)
    options = make_options(code.options_class, "quick", changes)
    crop = options.crop()
    faces = own_faces(find_data(registry, data), crop) if data else drawn_faces(crop)
    if len(set(faces[1].is_attack)) < 2:
        raise UserError("The data's dev split needs faces of both classes. Add some.")
    with TemporaryDirectory() as folder:
        yield from DetectorChecks(
            spec, code, options, faces, pick_device(device), Path(folder)
        ).findings()
