import math
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import brute_force
import pad_bench
from helpers import by_metric, padbench, random_scores, refusal, save
from pad_bench.metrics.curves import DetCurve

FRAMES = """video,label,score
v,live,0
v,live,0
v,live,9
w,live,6
x,attack,7
y,attack,
"""


def evaluate(scores, **request):
    return by_metric(pad_bench.evaluate(save(scores), resamples=0, **request))


def test_without_a_threshold_there_are_only_curve_and_oracle_figures():
    rows = evaluate(random_scores())
    assert not {"apcer", "bpcer", "acer", "hter", "acer-dev-eer"} & set(rows.index)
    assert set(rows["threshold_from"].dropna()) == {"oracle"}
    assert "No threshold was fixed" in padbench("evaluate", "scores.csv").stdout


@pytest.mark.parametrize(
    ("rule", "origin", "threshold"),
    [
        (None, "dev-eer", 5.5),
        ("APCER=50%", "dev-apcer=50%", 4.5),
        ("apcer-pooled=50", "dev-apcer-pooled=50%", 8.5),
        ("bpcer=25%", "dev-bpcer=25%", math.nextafter(3, 4)),
        ("2,5", "given", 2.5),
    ],
)
def test_the_threshold_comes_from_dev_alone(rule, origin, threshold):
    classes = {"live,": [1, 2, 3, 6], "fake,print": [4, 5], "fake,replay": range(7, 13)}
    lines = [f"{kind},{score}" for kind, scores in classes.items() for score in scores]
    dev, test = save("\n".join(["label,attack,score", *lines]), "dev.csv"), random_scores()
    row = evaluate(test, dev=dev, threshold=rule).loc["apcer"]
    assert (row.threshold, row.threshold_from) == (threshold, origin)
    accepted = (test["score"] < threshold).groupby(test["attack"]).sum().drop("")
    assert (row.worst_attack, row.attack_errors) == (accepted.idxmax(), accepted.max())


def test_a_bob_threshold_is_on_bobs_scale_and_accepts_an_equal_score():
    text = "is_bonafide,attack_type,score\nTrue,,0.5\nTrue,,0.4\nFalse,a,0.5\nFalse,a,0\nFalse,a,0"
    rows = evaluate(text, threshold=0.5)
    assert (rows.value["bpcer"], rows.value["apcer"], rows.threshold["acer"]) == (1 / 2, 1 / 3, 0.5)
    again = evaluate(text, threshold=rows.threshold["eer"])
    assert again.value["hter"] == rows.value["eer"]
    page = padbench("evaluate", save(random_scores()), "--threshold", 0.5).stdout
    assert "A score at or above 0.5 is called an attack." in page


@pytest.mark.parametrize("rows", [slice(None), slice(90)])
def test_a_dev_set_of_test_samples_is_labelled_an_oracle(rows):
    scores = random_scores()
    found = by_metric(pad_bench.evaluate(save(scores), dev=save(scores[rows], "dev.csv")))
    assert found.threshold_from["acer"] == "oracle"
    assert found.low[["acer", "apcer"]].isna().all()
    assert "ORACLE" in padbench("evaluate", "scores.csv", "--dev", "dev.csv").stdout


def test_a_few_test_samples_in_the_dev_set_are_counted():
    dev = pd.concat([random_scores(seed=1), random_scores()[:7]])
    result = padbench("evaluate", save(random_scores()), "--dev", save(dev, "dev.csv"))
    assert "LEAK: the dev set holds 7 of" in " ".join(result.stdout.split())
    assert "holds 7 of the test samples" in result.stderr


def test_row_numbers_as_ids_are_no_leak_but_shared_subjects_are_named(capsys):
    dev, test = (random_scores(seed=s).assign(id=range(360), subject=1) for s in (0, 1))
    assert evaluate(test, dev=save(dev, "dev.csv")).threshold_from["acer"] == "dev-eer"
    assert "1 subjects of the test set are in the dev set" in capsys.readouterr().err


def test_videos_by_default_and_frames_on_request():
    videos, frames = (evaluate(FRAMES, threshold=5, level=level) for level in (None, "frame"))
    assert (videos.bona_fide_errors["bpcer"], videos.bona_fide["bpcer"]) == (1, 2)
    assert (frames.bona_fide_errors["bpcer"], frames.bona_fide["bpcer"]) == (2, 4)
    assert (videos.level["eer"], frames.level["eer"], videos.value["apnrr"]) == (
        "video",
        "frame",
        0.5,
    )
    dev = save(random_scores(), "dev.csv")
    assert "dev.csv has no video column" in refusal("evaluate", "scores.csv", "--dev", dev)


def test_groups_share_the_threshold_and_may_lack_a_class():
    scores = random_scores()
    scores.loc[:2, "device"] = "Kiosk"
    rows = pad_bench.evaluate(save(scores), threshold=1, by="Device", resamples=100)
    for device in ("phone", "webcam"):
        alone = evaluate(scores[scores["device"] == device], threshold=1)
        group = by_metric(rows, group=f"device={device}")
        assert group.value.to_dict() == alone.value.to_dict()
    kiosk = by_metric(rows, group="device=kiosk")
    assert kiosk.bona_fide["bpcer"] == 3
    assert kiosk.value[["apcer", "eer"]].isna().all()
    page = padbench("evaluate", save(scores), "--threshold", 1, "--by", "device").stdout
    assert "device=kiosk" in page
    assert max(map(len, page.splitlines())) <= 80


def test_any_budget_and_too_few_samples_for_it():
    scores = random_scores()
    rows = evaluate(scores, at=["0.5%", 15])
    live, *species = (list(part) for _, part in scores.groupby("attack")["score"])
    expected = brute_force.figures(live, species, 0, ["0.5", "15"])
    for metric, too_few in {"bpcer@apcer=0.5": True, "apcer@bpcer=15": False}.items():
        assert rows.value[metric] == pytest.approx(expected[metric][0])
        assert rows.under_resolved[metric] == too_few


def test_warnings_leave_the_figures_unchanged(capsys):
    rows = evaluate("label,attack,score\nlive,,9\nattack,print,1\nattack,mask,", threshold=5)
    assert (rows.value["auc"], rows.value["apcer"], rows.value["apnrr-worst"]) == (0, 1, 1)
    warnings = " ".join(capsys.readouterr().err.split())
    assert "below 50%" in warnings
    assert "no score for mask" in warnings
    assert "APNRR mask" in padbench("evaluate", "scores.csv", "--threshold", 5).stdout


def test_morphs_have_macer_and_simulated_data_its_label():
    morphs = random_scores().replace({"label": {"attack": "Morph"}}).assign(simulated="yes")
    page = padbench("evaluate", save(morphs), "--threshold", 1, "--det", "det.svg").stdout
    for text in (page, Path("det.svg").read_text()):
        assert ("MACER" in text, "APCER" in text, "SIMULATED" in text) == (True, False, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--threshold", "eer"], "Give one with --dev"),
        (["--threshold", "best"], "neither a number nor one of"),
        (["--threshold", "apcer=0.05"], "Does 0.05 mean 0.05% or 5%?"),
        (["--at", "120"], "not a percentage"),
        (["--by", "devise"], "Did you mean 'device'?"),
        (["--by", "id"], "Group the values into ranges"),
        (["--dev", "nowhere.csv"], "no score file 'nowhere.csv'"),
        (["--level", "video"], "has no video column"),
        (["--resamples", "5"], "must be 100 to"),
        (["--det", "det.jpg"], ".svg or .png or .pdf"),
    ],
)
def test_a_wrong_option_is_explained(options, message):
    assert message in refusal("evaluate", save(random_scores()), *options)


def test_plots_in_each_format_keep_names_as_text():
    scores = random_scores().replace({"attack": {"print": r"_$\frac<b>$"}})
    files = {"det": "a.svg", "roc": "plots/b.PNG", "histogram": "c.pdf"}
    evaluate(scores, threshold=1, **files)
    assert Path("plots/b.PNG").read_bytes().startswith(b"\x89PNG")
    assert Path("c.pdf").read_bytes().startswith(b"%PDF")
    texts = set(ElementTree.parse("a.svg").getroot().itertext())
    assert {r"_$\frac<b>$", "replay", "BPCER (%)", "at the threshold (given)"} <= texts


def test_a_plotted_curve_has_every_operating_point():
    live, attacks = [1.0, 2, 5, 5], [5.0, 5, 8, 9]
    cuts = brute_force.candidates(live + attacks)
    expected = {(brute_force.apcer(attacks, t), brute_force.bpcer(live, t)) for t in cuts}
    assert set(zip(*DetCurve(np.array(live), np.array(attacks)).points(), strict=True)) == expected


def test_it_imports_no_torch():
    code = "import pad_bench as p, sys; p.evaluate('scores.csv'); sys.exit('torch' in sys.modules)"
    save(random_scores())
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("scores", [(1 - 1e-16, 1), (1e20, 1e20), (0, 0), (-1e308, 1e308)])
def test_extreme_scores_can_be_plotted(scores):
    text = "label,score\nlive,{}\nfake,{}".format(*scores)
    evaluate(text, threshold=1, histogram="h.svg", det="d.svg")
    assert "bona fide" in Path("h.svg").read_text()


def test_too_many_groups_and_species_together_are_refused_before_any_resample(monkeypatch):
    monkeypatch.setattr("pad_bench.evaluation.estimation.draw_resamples", None)
    row = np.arange(200 * 100 + 100)
    attack = np.where(row < 100, "", np.char.add("s", (row // 100).astype(str)))
    label = np.where(row < 100, "live", "attack")
    scores = pd.DataFrame({"label": label, "attack": attack, "site": row % 100, "score": row})
    message = refusal("evaluate", save(scores), "--threshold", 1, "--by", "site")
    assert "and the limit is 2 GB" in message


def test_the_batches_change_no_figure(monkeypatch):
    options = {"dev": random_scores(seed=1), "by": "device", "resamples": 100}
    whole = pad_bench.evaluate(random_scores(), **options)
    monkeypatch.setattr("pad_bench.evaluation.estimation.MAX_DRAWS_PER_BATCH", 2000)
    monkeypatch.setattr("pad_bench.evaluation.measurement.MAX_WEIGHTS", 5000)
    monkeypatch.setattr("pad_bench.metrics.tally.MAX_SAMPLES_TO_SPELL_OUT", 0)
    pd.testing.assert_frame_equal(pad_bench.evaluate(random_scores(), **options), whole)
