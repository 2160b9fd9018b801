"""The bundled protocols: one TOML file each."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from pad_bench.api import ProtocolSpec, hookimpl


@hookimpl
def padbench_protocols() -> Iterator[ProtocolSpec]:
    for file in sorted(Path(__file__).parent.glob("*.toml")):
        table = tomllib.loads(file.read_text(encoding="utf-8"))
        yield ProtocolSpec(table["name"], table["summary"], file)
