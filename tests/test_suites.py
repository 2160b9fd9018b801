from pathlib import Path

import pytest

import pad_bench
from helpers import add_plugin, json_rows, padbench, refusal
from pad_bench.planning.protocols import find_protocol
from pad_bench.planning.suites import Suite
from pad_bench.registry import Registry

SUITE = """
data = "../data"
protocols = "holdout"

[[runs]]
detectors = ["toy-supervised"]
options = [{}, { noise = 200 }]
seeds = [0, 1]

[[runs]]
detectors = ["toy-frozen", "toy-supervised"]
"""


def write_suite(text=SUITE):
    Path("suites").mkdir(exist_ok=True)
    Path("suites/mine.toml").write_text(text)
    return ["run", "--suite", "suites/mine.toml"]


@pytest.mark.slow
def test_shards_share_a_suites_jobs_and_their_results_merge(data):
    run = write_suite()
    jobs = [Path(row["result"]).name for row in json_rows(*run, "--dry-run")]
    shards = [json_rows(*run, "--shard", f"{index}/2", "--out", index) for index in (1, 2)]
    assert sorted(Path(row["result"]).name for rows in shards for row in rows) == sorted(set(jobs))
    assert [[row["status"] for row in rows] for rows in shards] == [["done"] * 3, ["done"] * 2]
    board = pad_bench.leaderboard(["1", "2"]).query("metric == 'headline' and fold == 'mean'")
    seeds = {"toy-supervised": 2, "toy-supervised, noise=200.0": 2, "toy-frozen": 1}
    assert board.set_index("label")["seeds"].to_dict() == seeds
    assert "rank" in padbench(*run, "--detector", "toy-frozen", "--out", 1).stdout
    assert json_rows(*run, "--shard", "9/9") == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SUITE.replace('data = "../data"', ""), "without data"),
        (SUITE.replace("../data", "siw-mv2"), "siw-mv2 is not registered"),
        (SUITE.replace("../data", "data"), "data is not registered"),
        (SUITE.replace("noise", "nois"), "Did you mean 'noise'"),
        (SUITE.replace("seeds", "seed"), "runs.0.seed"),
        (SUITE.replace("toy-frozen", "absent"), "Unknown detector"),
    ],
)
def test_a_fault_anywhere_in_a_suite_stops_it_before_any_job(data, text, cause):
    assert cause in refusal(*write_suite(text))
    assert not Path("results").exists()


def test_a_suites_data_can_be_placed_for_one_command(data):
    run = write_suite(SUITE.replace("../data", "ours"))
    assert {row["dataset"] for row in json_rows(*run, "--data", "ours=data", "--dry-run")} == {
        "ours"
    }
    assert "Did you mean 'ours'" in refusal(*run, "--data", "our=data")


@pytest.mark.parametrize("name", Registry().suites.names)
def test_a_bundled_suite_names_what_exists_and_a_papers_needs_real_data(name):
    registry = Registry()
    suite = Suite(registry, name)
    suite.check_names(registry)
    for grid in suite.grids:
        for protocol in (find_protocol(registry, protocol) for protocol in grid.protocols):
            is_simulated = name in ("demo", "smoke")
            assert grid.data == ([protocol.demo] if is_simulated else protocol.benchmark)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("tacl-table-3", "tacl srenet sa-fas divt dgua-fas"),
        ("tacl-table-4", "tacl sa-fas divt dgua-fas"),
        ("tacl-table-5", "tacl ssdg sa-fas divt dgua-fas"),
        ("srl-mad-table-1", "srl-mad selfmad-pp spl-mad mad-ddpm"),
        ("srl-mad-table-2", "srl-mad mixfacenet pixel-wise madation"),
    ],
)
def test_a_papers_suite_has_the_rows_of_its_table(name, rows):
    grids = Suite(Registry(), name).grids
    assert set(rows.split()) <= {detector for grid in grids for detector in grid.detectors}


def test_a_plugin_registers_the_suite_of_its_paper(data, tmp_path, monkeypatch):
    suite = tmp_path / "table-1.toml"
    suite.write_text(
        "detectors = 'toy-frozen'\nprotocols = 'holdout'\ndata = 'data'\nname = 'ours'"
    )
    spec = f"SuiteSpec('our-table-1', 'Our first table', {str(suite)!r})"
    source = f"from pad_bench.api import *\n@hookimpl\ndef padbench_suites(): return [{spec}]"
    add_plugin("our_paper", source, tmp_path, monkeypatch)

    listed = pad_bench.list_plugins("suites").set_index("name")
    assert listed.loc["our-table-1", "plugin"] == "our_paper"
    assert listed.loc["tacl-table-3", "plugin"] == "padbench_protocols"
    assert set(pad_bench.run(suite="our-table-1", device="cpu")["label"]) == {"ours"}
    assert set(pad_bench.check_plugin("our-table-1")["status"]) == {"passed"}
    suite.write_text(suite.read_text() + "\noptions = { nose = 1 }")
    assert "Did you mean 'noise'" in pad_bench.check_plugin("our-table-1")["detail"].iloc[-1]


def test_a_failed_job_leaves_the_others_their_board(data):
    result = padbench(
        *write_suite(SUITE.replace("noise = 200", "fault = 'raise'").replace("0, 1", "0")), code=1
    )
    assert "1 of 3 jobs failed" in result.stderr
    assert "toy-frozen" in result.stdout
