import ast
import subprocess
import sys
from pathlib import Path

import pytest

import pad_bench
from helpers import install, padbench, refusal

# A layer imports only from those before it.
LAYERS = [
    *("api", "storage", "console", "registry", "metrics", "training", "data", "splits"),
    *("scores", "results", "simulation", "analysis", "report", "runner", "commands", "cli"),
]


def test_everything_bundled_comes_through_the_hooks():
    rows = pad_bench.list_plugins()
    names = set(zip(rows["kind"], rows["name"], strict=True))
    assert {("detector", "tacl"), ("dataset", "siw-mv2"), ("metric", "acer")} <= names
    assert {("protocol", "single-category"), ("detector", "toy-frozen")} <= names
    assert not rows["plugin"].str.startswith("pad_bench").any()


@pytest.mark.parametrize(
    ("code", "absent"),
    [("import pad_bench.api", "numpy"), ("import pad_bench; pad_bench.list_plugins()", "torch")],
)
def test_light_imports(code, absent):
    check = f"{code}; import sys; sys.exit({absent!r} in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def add_plugin(name, source, tmp_path, monkeypatch):
    site = install(tmp_path / "site", name)
    (site / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(site)


def test_a_broken_plugin_is_reported_and_the_rest_work(tmp_path, monkeypatch):
    add_plugin("broken", "import missing_library", tmp_path, monkeypatch)
    result = padbench("list", "detectors")
    assert "missing_library" in result.stderr
    assert "tacl" in result.stdout


def test_two_plugins_with_one_name_are_both_named(tmp_path, monkeypatch):
    add_plugin("twin", "from toy_plugin import padbench_detectors", tmp_path, monkeypatch)
    message = refusal("run", "--detector", "toy-frozen", "--protocol", "holdout")
    assert "toy_plugin and twin" in message


def test_imports_point_one_way():
    root = Path(pad_bench.__file__).parent
    for file in set(root.rglob("*.py")) - {root / "__init__.py"}:
        allowed = LAYERS[: LAYERS.index(file.relative_to(root).parts[0].removesuffix(".py")) + 1]
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                package, layer, *_ = f"{node.module}.{node.names[0].name}".split(".")
                assert not package.startswith("padbench_"), file
                assert package != "pad_bench" or layer in allowed, (file, layer)
