"""Resolves what the user named: the data, the protocol and the detector's options."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pad_bench.analysis.metric_set import load_metric
from pad_bench.api import Dataset, DatasetSpec, DetectorSpec, Options, UserError
from pad_bench.api.errors import invalid, unknown
from pad_bench.console import note
from pad_bench.data.combining import combine
from pad_bench.data.words import RESERVED
from pad_bench.loading import BREAKS, cause_of, load_code
from pad_bench.registry import Registry
from pad_bench.splits.protocol import Protocol, read_protocol
from pad_bench.storage import cache_folder, slug


def find_protocol(registry: Registry, name: str | Path) -> Protocol:
    """A registered protocol, or a TOML file."""
    file = Path(name).expanduser()
    if file.suffix.lower() != ".toml":
        file = registry.protocols[str(name)].file
    elif not file.is_file():
        raise UserError(f"The protocol file {file} does not exist. Check the path.")
    protocol = read_protocol(file)
    headline = registry.metrics[protocol.headline.metric]
    if headline.optimistic:
        raise UserError(f"{file}: {headline.name} is tuned on test scores and cannot rank.")
    load_metric(headline)
    return protocol


def find_data(
    registry: Registry, sources: Sequence[str | Path], benchmark: Sequence[str] = ()
) -> Dataset:
    datasets = [dataset for source in sources for dataset in _find(registry, source)]
    return _checked(combine(datasets, benchmark))


def _find(registry: Registry, data: str | Path) -> list[Dataset]:
    """Load NAME=PATH, the name of a built-in set, or all that is recognised at PATH."""
    name, equals, location = str(data).partition("=")
    if not equals or Path(data).exists():
        name, location = "", str(data)
    if data in registry.datasets.names and (spec := registry.datasets[location]).built_in:
        return [load_code(spec)().load(cache_folder() / "datasets" / slug(spec.name))]
    path = Path(location).expanduser()
    if not location or not path.exists():
        raise UserError(
            f"The data path {location!r} does not exist. Give a manifest or a dataset's folder."
        )
    if name in registry.datasets.names and not registry.datasets[name].built_in:
        return [load_code(registry.datasets[name])().load(path)]
    if (manifest := load_code(registry.datasets["manifest"])()).recognises(path):
        dataset = manifest.load(path)
        return [replace(dataset, name=name) if name else dataset]
    if name:
        raise unknown("dataset", name, registry.datasets.names)
    if found := [spec for spec in registry.datasets if _recognises(spec, path)]:
        return [load_code(spec)().load(path) for spec in found]
    raise UserError(
        f"{path} holds no manifest.csv and is no dataset that padbench knows (see `padbench list "
        "datasets`). Add a manifest.csv with the columns path and label."
    )


def _recognises(spec: DatasetSpec, path: Path) -> bool:
    try:
        return bool(load_code(spec)().recognises(path))
    except BREAKS as error:
        note(f"Skipped the broken adapter {spec.name}. {cause_of(error.__cause__ or error)}.")
        return False


def load_detector(spec: DetectorSpec) -> Any:
    code = load_code(spec)
    members = ["options_class", "score", "save", "load", *["fit"] * (spec.learning != "frozen")]
    if absent := [member for member in members if not hasattr(code, member)]:
        raise UserError(
            f"The detector {spec.name!r} lacks {', '.join(absent)}. Add that, or derive it from "
            "ArrayDetector or TorchDetector."
        )
    if not (isinstance(code.options_class, type) and issubclass(code.options_class, Options)):
        raise UserError(f"The options_class of {spec.name!r} must derive from Options.")
    return code


def make_options(kind: type[Options], preset: str, changes: Mapping[str, object]) -> Options:
    if preset not in kind.presets:
        raise unknown("preset", preset, kind.presets)
    changes = {name.replace("-", "_"): value for name, value in changes.items()}
    for name in changes:
        if name not in kind.model_fields:
            raise unknown("option", name, kind.model_fields)
    try:
        return kind.model_validate({**kind.presets[preset], **changes})
    except ValidationError as error:
        raise invalid("option", error) from error


def _checked(dataset: Dataset) -> Dataset:
    for name, count in Counter(sample.id for sample in dataset.samples).items():
        if count > 1:
            raise UserError(f"{dataset.name} has {count} samples with the id {name!r}.")
    for sample in dataset.samples:
        for word in RESERVED & {sample.species, sample.attribute("category")}:
            raise UserError(
                f"{sample.id} has the attack or category {word!r}, which padbench's tables use "
                "for summaries. Rename it."
            )
    return dataset
