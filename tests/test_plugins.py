import subprocess
import sys

import pytest

import pad_bench
from helpers import add_plugin, json_rows, padbench, random_scores, refusal, save


def test_everything_bundled_comes_through_the_hooks():
    rows = pad_bench.list_plugins()
    names = set(zip(rows["kind"], rows["name"], strict=True))
    assert {("detector", "tacl"), ("dataset", "siw-mv2"), ("metric", "acer")} <= names
    assert {("protocol", "single-category"), ("detector", "toy-frozen")} <= names
    assert not rows["plugin"].dropna().str.startswith("pad_bench").any()


@pytest.mark.parametrize(
    ("code", "absent"),
    [("import pad_bench.api", "numpy"), ("import pad_bench; pad_bench.list_plugins()", "torch")],
)
def test_light_imports(code, absent):
    check = f"{code}; import sys; sys.exit({absent!r} in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def hook(kind, spec):
    return f"from pad_bench.api import *\n@hookimpl\ndef padbench_{kind}(): return [{spec}]\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import missing_library", "missing_library"),
        ("print('noise'); raise SystemExit('no licence')", "no licence"),
        ("PADBENCH_API = 2\n" + hook("metrics", ""), "version 2 of the plugin API"),
        (hook("detector", ""), "padbench_detector"),
        (hook("detectors", "'mine'"), "returned a str"),
        (hook("detectors", "DetectorSpec('a', '', 'json.absent:A')"), "'json.absent'"),
    ],
)
def test_a_broken_plugin_is_listed_and_the_rest_work(source, cause, tmp_path, monkeypatch):
    add_plugin("broken", source, tmp_path, monkeypatch)
    monkeypatch.delitem(sys.modules, "broken", raising=False)
    rows = {(row["kind"], row["name"]): row["summary"] for row in json_rows("list", "detectors")}
    assert cause in rows["broken", "broken"]
    assert ("detector", "tacl") in rows


@pytest.mark.parametrize("code", ["absent", "raises", "misshapen"])
def test_a_broken_metric_or_adapter_stops_no_other(code, tmp_path, monkeypatch):
    source = hook("metrics", f"MetricSpec('bad', '', 'bad_{code}:{code}')")
    source += hook("datasets", f"DatasetSpec('bad', '', 'bad_{code}:{code}')")
    source += "def raises(on): return 1 / 0\ndef misshapen(on): return [1, 2]"
    add_plugin(f"bad_{code}", source, tmp_path, monkeypatch)
    result = padbench("evaluate", save(random_scores()), "--resamples", 0)
    assert "Skipped a broken metric" in result.stderr
    assert "EER" in result.stdout
    message = refusal("run", "--detector", "toy-frozen", "--protocol", "holdout", "--data", "site")
    assert "Skipped the broken adapter bad" in message
    assert "no dataset that padbench knows" in message


def test_two_plugins_with_one_name_are_both_named(tmp_path, monkeypatch):
    add_plugin("twin", "from toy_plugin import padbench_detectors", tmp_path, monkeypatch)
    message = refusal("run", "--detector", "toy-frozen", "--protocol", "holdout")
    assert "toy_plugin and twin" in message


def test_a_name_that_is_taken_twice_stops_only_what_asks_for_it(tmp_path, monkeypatch):
    add_plugin(
        "rival", hook("metrics", "MetricSpec('auc', '', 'json:dumps')"), tmp_path, monkeypatch
    )
    result = padbench("evaluate", save(random_scores()), "--threshold", 1, "--resamples", 0)
    assert "both register the metric 'auc'" in " ".join(result.stderr.split())
    assert "ACER" in result.stdout
