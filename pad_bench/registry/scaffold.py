"""Writes the package of a new plugin from the templates, for `padbench plugin new`."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from pad_bench.api import API_VERSION, UserError, unknown_name_error
from pad_bench.registry import Registry
from pad_bench.storage import atomically

TEMPLATES = Path(__file__).with_name("plugin_templates")
MAX_NAME_LENGTH = 60
EXAMPLE_COMMANDS = {
    "detector": "padbench run --detector {name} --protocol holdout",
    "pair-detector": "padbench run --detector {name} --protocol differential-morph",
    "recogniser": "padbench vulnerability --data demo-morphs --recogniser {name}",
    "dataset": "padbench run --detector lbp-svm --protocol holdout --data {name}=PATH",
    "protocol": "padbench run --detector lbp-svm --protocol {name}",
    "metric": "padbench evaluate test.csv --dev dev.csv --format csv",
}
"""For each kind of plugin that has a template, a command that uses it."""


def check_new_name(name: str, kind: str) -> None:
    if kind not in EXAMPLE_COMMANDS:
        raise unknown_name_error("kind", kind, EXAMPLE_COMMANDS)
    is_valid = re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name)
    if not is_valid or len(name) > MAX_NAME_LENGTH:
        raise UserError(
            f"{name!r} cannot name a package. Start with a letter, and use at most "
            f"{MAX_NAME_LENGTH} letters, digits and hyphens, as in my-detector."
        )
    if name in Registry().catalogues[f"{_noun(kind)}s"] or find_spec(_package_name(name)):
        raise UserError(f"The name {name!r} is taken by an installed plugin. Choose another.")


def write_package(name: str, kind: str, folder: Path) -> list[str]:
    """Fill in the templates, and return the paths of the written files within `folder`."""
    values = {
        "name": name,
        "kind": _noun(kind),
        "package": _package_name(name),
        "Class": _class_name(name, _noun(kind)),
        "api": API_VERSION,
        "use": EXAMPLE_COMMANDS[kind].format(name=name),
    }
    paths = []
    with atomically(folder.resolve()) as partial:
        for root in (TEMPLATES / "common", TEMPLATES / kind):
            for template in sorted(root.rglob("*.template")):
                path = template.relative_to(root).with_suffix("").as_posix()
                path = re.sub("^package/", f"{_package_name(name)}/", path)
                text = Template(template.read_text(encoding="utf-8")).substitute(values)
                (partial / path).parent.mkdir(parents=True, exist_ok=True)
                (partial / path).write_text(text, encoding="utf-8")
                paths.append(path)
    return paths


def _noun(kind: str) -> str:
    return kind.removeprefix("pair-")


def _package_name(name: str) -> str:
    return "padbench_" + name.lower().replace("-", "_")


def _class_name(name: str, kind: str) -> str:
    """Return `EdgeDetector` for both `edge` and `edge-detector`."""
    words = re.split("[-_]", name.lower())
    if words[-1] != kind:
        words.append(kind)
    return "".join(word.title() for word in words)
