"""Chooses and loads the data that a protocol runs on."""

from collections.abc import Sequence
from typing import NamedTuple

from pad_bench.api import Dataset, Split, UserError
from pad_bench.console import abbreviate, note
from pad_bench.datasets.loading import complete_and_combine, load_dataset, load_source
from pad_bench.datasets.locations import read_locations
from pad_bench.datasets.sources import DataSource, parse_source, registered_source
from pad_bench.media.digests import content_digests
from pad_bench.registry import Registry
from pad_bench.splits.attempts import form_attempts
from pad_bench.splits.pair_checks import check_classes_share_live_photos, check_live_photos
from pad_bench.splits.people import with_splits_by_person
from pad_bench.splits.protocol import Protocol


def default_sources(registry: Registry, protocol: Protocol) -> list[DataSource]:
    """Return the data to use without `--data`: the protocol's registered datasets, or its demo."""
    locations = read_locations() if protocol.benchmark else {}
    registered = [name for name in protocol.benchmark if name.lower() in locations]
    missing = [name for name in protocol.benchmark if name.lower() not in locations]
    remedy = "Register each with `padbench data add NAME PATH`, or pass --data."
    if not registered:
        if protocol.benchmark_only:
            raise UserError(f"The protocol {protocol.name} needs {abbreviate(missing)}. {remedy}")
        return [parse_source(registry, protocol.demo)]

    message = f"{protocol.name} runs on the registered {abbreviate(registered)}."
    if missing:
        message += f" It also needs {abbreviate(missing)}. {remedy}"
    note(message)
    return [registered_source(name) for name in registered]


def load_protocol_data(
    registry: Registry, sources: Sequence[DataSource], protocol: Protocol
) -> Dataset:
    """Load the sources as one dataset, refusing any that the protocol is not meant for."""
    default_split: Split = "test" if protocol.threshold == "own" else "train"
    if not protocol.benchmark_only:
        return load_dataset(registry, sources, protocol.benchmark, default_split)

    allowed = [name.lower() for name in protocol.benchmark]
    datasets = [dataset for source in sources for dataset in load_source(registry, source, allowed)]
    others = [dataset.name for dataset in datasets if dataset.name.lower() not in allowed]
    if others:
        raise UserError(
            f"The protocol {protocol.name} is for {abbreviate(allowed)} only, not "
            f"{abbreviate(others)}. Use a general one from `padbench list protocols`."
        )
    return complete_and_combine(registry, datasets, protocol.benchmark, default_split)


class ProtocolSamples(NamedTuple):
    """The samples that a protocol divides into folds."""

    dataset: Dataset
    """The dataset as it was loaded, or for a protocol of pairs, its attempts."""

    digests: dict[str, str]
    """The digest of each sample's bytes and of each live photo's, by id."""

    caveats: list[str]


def protocol_samples(loaded: Dataset, protocol: Protocol) -> ProtocolSamples:
    if not protocol.pairs:
        return ProtocolSamples(loaded, content_digests(loaded.samples), [])
    attempts = checked_attempts(loaded)
    if protocol.threshold == "own":
        return attempts
    return attempts._replace(dataset=with_splits_by_person(attempts.dataset, protocol.split))


def checked_attempts(documents: Dataset) -> ProtocolSamples:
    """Return the attempts of a dataset's pairs. Refuse live photos that would leak."""
    paired = form_attempts(documents)
    digests = content_digests(paired.dataset.samples)
    caveats = check_live_photos(paired, digests)
    caveats += check_classes_share_live_photos(paired, digests)
    return ProtocolSamples(paired.dataset, digests, caveats)
