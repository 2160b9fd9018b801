"""The bundled protocols and suites. Each is one TOML file."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from pad_bench.api import ProtocolSpec, SuiteSpec, hookimpl

FOLDER = Path(__file__).parent


@hookimpl
def padbench_protocols() -> Iterator[ProtocolSpec]:
    for file in sorted(FOLDER.glob("*.toml")):
        protocol = tomllib.loads(file.read_text(encoding="utf-8"))
        yield ProtocolSpec(protocol["name"], protocol["summary"], file)


@hookimpl
def padbench_suites() -> Iterator[SuiteSpec]:
    for file in sorted(FOLDER.glob("suites/*.toml")):
        suite = tomllib.loads(file.read_text(encoding="utf-8"))
        yield SuiteSpec(file.stem, suite["summary"], file)
