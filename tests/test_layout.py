"""The rules on which code may import which, and that the command line mirrors the functions."""

import ast
import inspect
import re
from importlib import import_module
from pathlib import Path

import click
import pytest

import pad_bench
from pad_bench.cli import main

ROOT = Path(__file__).parents[1]
# A layer imports only from those before it.
LAYERS = """
    api storage privacy console parallel garbage toml_files registry keys metrics training tabular
    cache media preprocessing recognition datasets simulation splits scores results evaluation
    planning inference execution audit attack_potential testing report commands cli
""".split()  # noqa: SIM905
PUBLIC_PACKAGES = ("api", "datasets", "metrics", "recognition", "simulation", "testing")
"""Only the names in their `__all__` are public. In `training`, the documented modules are."""


def imports(text):
    """Each module and name that the code imports when it runs. `import a.b` gives no name."""
    tree = ast.parse(text)
    for_typing = [
        inner
        for node in ast.walk(tree)
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        for inner in node.body
    ]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node not in for_typing:
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)


def test_imports_point_one_way():
    package = ROOT / "pad_bench"
    for file in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own_layer = file.relative_to(package).parts[0].removesuffix(".py")
        allowed = LAYERS[: LAYERS.index(own_layer) + 1]
        if own_layer == "cli":
            allowed.append("")  # `import pad_bench`, which loads each command on first use
        for module, name in imports(file.read_text(encoding="utf-8")):
            top, layer, *_ = f"{module}.{name}".split(".")
            assert not top.startswith("padbench_"), file
            assert top != "pad_bench" or layer in allowed, (file, layer)


def test_contributing_names_each_layer_in_order():
    layout = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8").partition("## Layout")[2]
    first_cells = re.findall(r"^\| (.*?) \|", layout, re.MULTILINE)
    named = re.findall(r"`(\w+)(?:/|\.py)`", " ".join(first_cells))
    assert named[: len(LAYERS)] == LAYERS


def test_the_bundled_plugins_import_only_what_is_public_and_documented():
    pages = [ROOT / "docs/plugins.md", ROOT / "docs/training.md"]
    manual = "".join(page.read_text(encoding="utf-8") for page in pages)
    prose = re.sub(r"```.*?```", "", manual, flags=re.DOTALL)
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", prose))))
    files = [*ROOT.glob("plugins/**/*.py"), *ROOT.glob("protocols/**/*.py")]
    assert len(files) > 30
    for file in files:
        for module, name in imports(file.read_text(encoding="utf-8")):
            top, *below = module.split(".")
            if top != "pad_bench":
                continue
            assert below, file
            assert {*below[1:], name} <= documented, (file, module, name)
            if below[0] != "training":
                assert len(below) == 1, (file, module)
                assert below[0] in PUBLIC_PACKAGES, (file, module)
                assert name in import_module(module).__all__, (file, name)


PYTHON_ONLY = {"check_data": {"gate"}, "check_plugin": {"gate"}, "leaderboard": {"check_format"}}
"""The parameters that the command line sets itself, by function."""


def leaf_commands(group):
    for command in group.commands.values():
        yield from leaf_commands(command) if isinstance(command, click.Group) else [command]


@pytest.mark.parametrize("command", list(leaf_commands(main)), ids=lambda command: command.name)
def test_a_commands_options_match_its_functions_parameters(command):
    """click passes its options by name, which mypy cannot check."""
    called = re.search(r"pad_bench\.(\w+)", inspect.getsource(command.callback))[1]
    parameters = inspect.signature(getattr(pad_bench, called)).parameters
    handled_by_the_cli = {"format", "slurm", "partition", "time", "gpus", "sbatch"}
    python_only = PYTHON_ONLY.get(called, set())
    assert parameters.keys() - python_only <= {option.name for option in command.params}
    for option in command.params:
        if option.name in handled_by_the_cli:
            continue
        assert option.name in parameters
        if isinstance(option.default, str | int):
            assert str(option.default) == str(parameters[option.name].default)
