"""The command `padbench plugin new`."""

import shlex
from pathlib import Path

import pandas as pd

from pad_bench.commands.arguments import (
    new_folder,
)
from pad_bench.commands.decorator import command
from pad_bench.registry.scaffold import EXAMPLE_COMMANDS, check_new_name, write_package
from pad_bench.report.formats import Report
from pad_bench.report.page import Page, Verbatim


@command
def new_plugin(name: str, *, kind: str = "detector", out: str | Path | None = None) -> Report:
    """Write an installable package with a working plugin and its test.

    Returns one row for each file.
    """
    check_new_name(name, kind)
    folder = new_folder(out or name)
    files = write_package(name, kind, folder)
    # Without a slash in the path, pip would download a package of that name.
    pip_path = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    steps = [
        f"pip install --editable {pip_path}",
        f"padbench plugin check {name}",
        EXAMPLE_COMMANDS[kind].format(name=name),
    ]
    page: Page = [f"Wrote {', '.join(files)} in {folder}. Next:", Verbatim("\n".join(steps))]
    return Report(pd.DataFrame({"file": [str(folder / file) for file in files]}), page)
