"""The command `padbench list`."""

from pad_bench.api import UserError, unknown_name_error
from pad_bench.commands.arguments import (
    Paths,
    as_list,
)
from pad_bench.commands.decorator import command
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.text.options_page import options_report
from pad_bench.report.text.plugins_page import plugins_report


@command
def list_plugins(
    kind: str | None = None, name: str | None = None, *, plugins: Paths = ()
) -> Report:
    """List all that the plugins have registered, or one `kind` of it, such as `detectors`.

    Returns one row for each. With a detector's `name`, it returns one row for each of its options.
    """
    registry = Registry(as_list(plugins))
    if kind is not None and kind not in registry.catalogues:
        raise unknown_name_error("kind", kind, registry.catalogues)
    if name is not None:
        if kind != "detectors":
            raise UserError("Only a detector has options to list: `padbench list detectors NAME`.")
        return options_report(registry.detectors[name])
    catalogues = [registry.catalogues[kind]] if kind else list(registry.catalogues.values())
    return plugins_report(registry, catalogues)
