"""Real detectors' score files, against values that were computed apart by brute force."""

import json

import pandas as pd
import pytest

import pad_bench
from helpers import SHARED, by_metric, needs_shared, save

FOLDER = SHARED / "scores"
EXPECTED = FOLDER / "expected.json"
SYSTEMS = json.loads(EXPECTED.read_text())["systems"] if EXPECTED.exists() else {"absent": {}}
CSV = {
    "quality_rbf_intradataset_oulu_npu_devel.json": "oulu_npu_dev.csv",
    "quality_rbf_intradataset_oulu_npu_test.json": "oulu_npu_test.csv",
    "quality_rbf_intradataset_siw_m_devel.json": "siw_m_dev.csv",
    "quality_rbf_intradataset_siw_m_test.json": "siw_m_test.csv",
    "pad_devel_replaymobile_IqmScores_SVM.hdf5": "replay_mobile_bob_dev.csv",
    "pad_test_replaymobile_IqmScores_SVM.hdf5": "replay_mobile_bob_test.csv",
}
RULES = {"eer": "eer"} | {f"worst_apcer_{n / 100}": f"apcer={n}%" for n in (1, 5, 10)}


def evaluate(name, **request):
    """The rows, with thresholds in padbench's polarity."""
    if name in CSV:
        rows = pad_bench.evaluate(FOLDER / "csv" / CSV[name], resamples=0, **request)
        return rows.assign(threshold=-rows["threshold"]) if "bob" in CSV[name] else rows
    if name.endswith(".txt"):
        columns = {"id": 1, "attack": 2, "label": 3, "score": 4}
        request |= {"columns": columns, "higher_means": "attack"}
        return pad_bench.evaluate(FOLDER / name, resamples=0, **request)
    scores = pd.Series(json.loads((FOLDER / name).read_text()), name="score")
    species = scores.index.str[-5].map(
        dict(zip("12345", ["", *["print"] * 2, *["replay"] * 2], strict=True))
    )
    table = scores.to_frame().assign(
        attack=species, label=["attack" if s else "live" for s in species]
    )
    return pad_bench.evaluate(save(table), resamples=0, **request)


def at_the_threshold(rows, species):
    whole, alone = by_metric(rows), {name: by_metric(rows, name.lower()) for name in species}
    return {
        "threshold": whole.threshold["apcer"],
        "bona_fide_errors": whole.bona_fide_errors["bpcer"],
        "attack_errors": {name: part.attack_errors["apcer"] for name, part in alone.items()},
        "apcer": {name: part.value["apcer"] for name, part in alone.items()},
        "apcer_worst": whole.value["apcer"],
        "apcer_pooled": whole.value["apcer-pooled"],
        **{metric: whole.value[metric] for metric in ("bpcer", "acer", "hter")},
    }


def on_the_curve(rows, species):
    whole, alone = by_metric(rows), {name: by_metric(rows, name.lower()) for name in species}

    def bpcer_at(row):
        achieved = {"achieved_apcer": row.attack_errors / row.attacks}
        return achieved | dict(row[["value", "threshold", "bona_fide_errors", "under_resolved"]])

    def apcer_at(row, pooled):
        achieved = row.bona_fide_errors / row.bona_fide
        return {
            "worst": row.value,
            "pooled": pooled,
            "threshold": row.threshold,
            "achieved_bpcer": achieved,
        }

    budgets = {str(percent / 100): percent for percent in (1, 5, 10)}
    return {
        "n_bona_fide": whole.bona_fide["eer"],
        "n_attack": {name: part.attacks["eer"] for name, part in alone.items()},
        "eer": dict(whole.loc["eer", ["value", "threshold", "attack_errors", "bona_fide_errors"]]),
        "eer_per_species": {name: part.value["eer"] for name, part in alone.items()},
        "auc": whole.value["auc"],
        "bpcer_at_apcer": {
            kind: {key: bpcer_at(whole.loc[f"bpcer@{name}={n}"]) for key, n in budgets.items()}
            for kind, name in {"worst": "apcer", "pooled": "apcer-pooled"}.items()
        },
        "apcer_at_bpcer": {
            key: apcer_at(whole.loc[f"apcer@bpcer={n}"], whole.value[f"apcer-pooled@bpcer={n}"])
            for key, n in budgets.items()
        },
    }


def assert_equal(found, expected):
    found, expected = (pd.json_normalize(tree).iloc[0].astype(float) for tree in (found, expected))
    assert dict(found) == pytest.approx(dict(expected), abs=1e-12, rel=0)


@needs_shared
@pytest.mark.parametrize("system", SYSTEMS.values(), ids=SYSTEMS)
@pytest.mark.slow
def test_every_expected_value(system):
    for name, file in system["files"].items():
        expected = {k: v for k, v in file["padbench"].items() if k != "distinct_scores"}
        sign = 1 if file["higher_means"] == "attack" else -1
        rows = evaluate(name, threshold=sign * expected["eer"]["threshold"])
        found = on_the_curve(rows, expected["n_attack"])
        found["at_own_eer_threshold"] = at_the_threshold(rows, expected["n_attack"])
        assert_equal(found, expected)
    for rule, results in system.get("eval_at_dev_threshold", {}).items():
        dev, test = system["files"]
        rows = evaluate(test, dev=FOLDER / "csv" / CSV[dev], threshold=RULES[rule])
        assert_equal(at_the_threshold(rows, results["padbench"]["apcer"]), results["padbench"])
