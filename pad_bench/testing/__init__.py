"""Conformance checks for plugins, as `padbench plugin check` runs them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pad_bench.testing.checking import run_checks


def assert_conforms(
    name: str,
    *,
    plugins: Sequence[str | Path] = (),
    options: Mapping[str, object] | None = None,
    data: Sequence[str | Path] = (),
    device: str = "auto",
) -> None:
    """Check a plugin from pytest. Raises an AssertionError that names each failed check."""
    __tracebackhide__ = True
    findings = run_checks(name, plugins, options or {}, data, device)
    if failed := [f"{f.name}, {f.check}: {f.detail}" for f in findings if f.status == "failed"]:
        raise AssertionError("\n".join(failed))
