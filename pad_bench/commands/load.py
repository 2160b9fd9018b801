"""The function `pad_bench.load`, which has no command of its own."""

from inspect import signature
from pathlib import Path

from pad_bench.commands.argument_types import check_argument
from pad_bench.commands.arguments import Paths, as_list
from pad_bench.console import silenced
from pad_bench.inference.export.opening import ExportedFile
from pad_bench.inference.service import Model


def load(
    file: str | Path,
    *,
    threshold: str | float | None = None,
    device: str = "auto",
    plugins: Paths = (),
) -> Model:
    """Load a file that `padbench export` wrote, and return a model that scores images and clips.

    `threshold` is a rule such as `apcer=1%` or a number, to use in place of the file's own.
    """
    arguments = {"file": file, "threshold": threshold, "device": device, "plugins": plugins}
    for name, parameter in signature(load).parameters.items():
        check_argument("load", parameter, arguments[name])
    with silenced():
        exported = ExportedFile(file)
        operating_point = exported.operating_point(threshold)
        return Model(exported.load(device, as_list(plugins)), exported.card, operating_point)
