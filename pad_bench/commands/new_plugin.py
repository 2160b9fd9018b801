"""`padbench plugin new`"""

import re
import shlex
from importlib.util import find_spec
from pathlib import Path
from string import Template

import pandas as pd

from pad_bench.api import API_VERSION, UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import new_folder
from pad_bench.registry import Registry
from pad_bench.report.formats import Report, Verbatim
from pad_bench.storage import atomically

TEMPLATES = Path(__file__).with_name("plugin_templates")
USES = {
    "detector": "padbench run --detector $name --protocol holdout",
    "dataset": "padbench run --detector lbp-svm --protocol holdout --data $name=PATH",
    "protocol": "padbench run --detector lbp-svm --protocol $name",
    "metric": "padbench evaluate test.csv --dev dev.csv --format csv",
}


@runs_plugins
def report(name: str, *, kind: str = "detector", out: str | Path | None = None) -> Report:
    """Write a plugin's package: one row per file."""
    if kind not in USES:
        raise unknown_name_error("kind", kind, USES)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name) or len(name) > 60:
        raise UserError(
            f"{name!r} cannot name a package. Start with a letter, and use at most 60 letters, "
            "digits and hyphens, as in my-detector."
        )
    words = re.split("[-_]", name.lower())
    package = "_".join(["padbench", *words])
    if name in Registry().catalogues[f"{kind}s"].names or find_spec(package):
        raise UserError(f"The name {name!r} is taken by an installed plugin. Choose another.")
    folder = new_folder(out or name)
    values = {
        "name": name,
        "kind": kind,
        "package": package,
        "Class": "".join(map(str.title, [*words, kind] if words[-1] != kind else words)),
        "api": API_VERSION,
        "use": Template(USES[kind]).substitute(name=name),
    }
    files = []
    with atomically(folder.resolve()) as partial:
        for root in (TEMPLATES / "common", TEMPLATES / kind):
            for template in sorted(root.rglob("*.template")):
                place = template.relative_to(root).with_suffix("").as_posix()
                files.append(re.sub("^package/", f"{package}/", place))
                text = Template(template.read_text(encoding="utf-8")).substitute(values)
                (partial / files[-1]).parent.mkdir(parents=True, exist_ok=True)
                (partial / files[-1]).write_text(text, encoding="utf-8")
    # With a slash, or pip would fetch a package of that name.
    path = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    steps = [f"pip install --editable {path}", f"padbench plugin check {name}", values["use"]]
    page = [f"Wrote {', '.join(files)} in {folder}. Next:", Verbatim("\n".join(map(str, steps)))]
    return Report(pd.DataFrame({"file": [str(folder / file) for file in files]}), [*page])


new_plugin = rows_of(report)
