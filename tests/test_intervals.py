import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pad_bench
from helpers import by_metric, random_scores, save
from pad_bench.metrics.intervals import SeedNoise, bootstrap_bounds


def evaluate(scores, **request):
    return by_metric(pad_bench.evaluate(save(scores), **request))


def interval(rows, metric):
    return [rows.low[metric], rows.high[metric]]


def width(rows, metric):
    return rows.high[metric] - rows.low[metric]


def test_independent_samples_get_clopper_pearson():
    rows = evaluate(random_scores().drop(columns="subject"), threshold=1)
    exact = stats.binomtest(int(rows.bona_fide_errors["bpcer"]), 120).proportion_ci()
    assert interval(rows, "bpcer") == pytest.approx(exact)
    assert rows.unit["bpcer"] == "presentation"


@pytest.mark.parametrize(("errors", "count"), [(1, 10), (3, 30), (20, 100), (100, 200)])
def test_the_bootstrap_of_independent_samples_comes_close_to_clopper_pearson(errors, count):
    resamples = np.random.default_rng(0).binomial(count, errors / count, 10_000) / count
    found = bootstrap_bounds([np.append(errors / count, resamples)], count, SeedNoise())
    exact = stats.binomtest(errors, count).proportion_ci()
    assert found == pytest.approx(tuple(exact), abs=0.1 * (exact.high - exact.low))


def test_subjects_get_korn_and_graubard():
    scores = random_scores()
    live = scores[scores["label"] == "bonafide"]
    rates = (live["score"] >= 1).groupby(live["subject"]).mean()
    p, freedom = rates.mean(), stats.t.ppf(0.975, 119) / stats.t.ppf(0.975, 39)
    n = p * (1 - p) / rates.sem() ** 2 * freedom**2
    expected = stats.beta.ppf([0.025, 0.975], [p * n, p * n + 1], [n - p * n + 1, n - p * n])
    assert interval(evaluate(scores, threshold=1), "bpcer") == pytest.approx(expected)


def test_no_errors_are_bounded_by_the_number_of_subjects():
    rows = evaluate(random_scores(gap=99), threshold=50)
    bound = 1 - 0.025 ** (1 / 40)
    for metric in ("apcer", "bpcer", "bpnrr", "acer", "eer"):
        assert interval(rows, metric) == pytest.approx([0, bound])
    assert interval(rows, "auc") == pytest.approx([1 - bound, 1])
    assert rows.weak["eer"]


def test_the_bootstrap_agrees_with_scipys_over_subjects():
    scores = random_scores(subjects=100)
    wrong = (scores["score"] >= 1) != (scores["label"] == "attack")
    hter = wrong.groupby([scores["subject"], scores["label"]]).mean().groupby("subject").mean()
    expected = stats.bootstrap([hter], np.mean, method="percentile", rng=0).confidence_interval
    # The species are equally many, so the mean of their HTERs is the whole set's.
    rows = by_metric(pad_bench.evaluate(save(scores), threshold=1, resamples=4000), "mean")
    # The unseen subject, at 0 and at 1, weighs 1/101 on average.
    moved = [expected.low * 100 / 101, (expected.high * 100 + 1) / 101]
    assert interval(rows, "hter") == pytest.approx(moved, abs=0.005)
    assert not rows.weak["hter"]
    assert np.isnan(rows.low["acer-oracle"])


@pytest.mark.parametrize("unit", ["subject", "video"])
def test_more_frames_of_the_same_presentations_narrow_nothing(unit):
    scores = random_scores()
    scores = scores.drop(columns="id") if unit == "subject" else scores.drop(columns="subject")
    scores = scores.rename(columns={"id": "video"})
    once, tenfold = (evaluate(pd.concat([scores] * n), threshold=1, level="frame") for n in (1, 10))
    assert interval(tenfold, "eer") == interval(once, "eer")
    assert interval(tenfold, "bpcer") == pytest.approx(interval(once, "bpcer"), abs=0.005)


def test_a_dev_threshold_is_resampled_too():
    dev = random_scores(subjects=4, seed=1)
    dev.loc[0, "score"] = 20  # the threshold hangs on one subject
    dev = save(dev, "dev.csv")
    from_dev = evaluate(random_scores(subjects=300), dev=dev, threshold="bpcer=5%")
    given = evaluate(random_scores(subjects=300), threshold=from_dev.threshold["acer"])
    assert from_dev.value["acer"] == given.value["acer"]
    assert width(from_dev, "acer") > 10 * width(given, "acer")


def test_a_morphs_second_subject_counts():
    scores = random_scores(subjects=60).assign(subject=range(540))
    shared = np.where(scores["score"] < 1.5, "lookalike", "other")
    morphs = scores.assign(subject2=np.where(scores["label"] == "attack", shared, ""))
    alone, paired = (evaluate(rows, threshold=1) for rows in (scores, morphs))
    for metric in ("apcer-pooled", "hter"):
        assert width(paired, metric) > 2 * width(alone, metric)


@pytest.mark.parametrize("columns", [[], ["subject"], ["subject", "id"]])
def test_the_seed_decides_the_intervals_and_the_row_order_does_not(columns):
    scores = random_scores().drop(columns=columns).round(1)
    first, shuffled = evaluate(scores), evaluate(scores.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(first, shuffled)
    assert interval(evaluate(scores, seed=1), "auc") != interval(first, "auc")


def test_few_subjects_are_flagged():
    assert evaluate(random_scores(subjects=20)).weak["eer"]
    for dev_subjects, weak in {10: True, 100: False}.items():
        dev = save(random_scores(dev_subjects, seed=1), "dev.csv")
        rows = evaluate(random_scores(subjects=100), dev=dev)
        assert (rows.weak["eer"], rows.weak["hter"]) == (False, weak)


def test_a_class_without_errors_still_widens_acer():
    lines = ["attack,1"] * 40 + ["live,1"] * 100 + ["live,0"] * 1900
    rows = evaluate("\n".join(["label,score", *lines]), threshold=0.5)
    assert rows.high["acer"] >= (rows.high["apcer"] + rows.value["bpcer"]) / 2 - 0.001
    assert rows.weak["acer"]


def test_the_worst_of_equal_species_is_not_taken_for_worse_than_it_is():
    """Every true rate is 10%. The worst of 14 comes out near 17%."""
    species = np.repeat(["", *"abcdefghijklmn"], [300] + [60] * 14)
    centres = stats.norm.ppf(0.1) * np.where(species == "", 1, -1)
    covered = []
    for seed in range(10):
        scores = pd.DataFrame(
            {"attack": species, "score": np.random.default_rng(seed).normal(centres)}
        )
        scores["label"] = np.where(species == "", "live", "attack")
        rows = evaluate(scores, threshold=0, resamples=200)
        covered.append(rows.low[["acer", "apcer@bpcer=10", "bpcer@apcer=10"]] <= 0.1)
    assert np.mean(covered, axis=0).min() >= 0.8
