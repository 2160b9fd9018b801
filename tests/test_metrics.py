import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import brute_force
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.metrics import Evaluation, Point, thresholds
from pad_bench.metrics.resampling import TEST, SortedSet, draw_resamples
from pad_bench.metrics.tally import NO_UNIT
from pad_bench.registry import Registry

NAN = math.nan
PERCENTS = ["0", "5", "29", "50", "100"]
METRICS = load_metrics(Registry(), PERCENTS)
# Few values, so that ties are common; neighbouring floats, which have no midpoint.
SCORE = st.sampled_from([NAN, -3, 0, 1, math.nextafter(1, 2), 2, 5]) | st.floats(-9, 9)
SCORES = st.lists(SCORE, min_size=1, max_size=20).filter(brute_force.scored)


def score_set(bona_fide, species, units=None, draws=None):
    scores = np.concatenate([bona_fide, *species], dtype=float)
    codes = np.repeat(np.arange(-1, len(species)), [len(s) for s in (bona_fide, *species)])
    units = np.zeros((1, len(scores)), np.int32) if units is None else units
    ranked = SortedSet.of(scores, codes, list("abc"), units)
    return ranked.weighted(np.ones((1, 2), np.uint8) if draws is None else draws)


def measure(scores, threshold=0.0, resample=0):
    """Each metric's value and threshold."""
    fixed = np.full(len(scores.attacks.scored_count), threshold)
    results = {n: m.function(Evaluation(scores, fixed, fixed)) for n, m in METRICS.items()}
    return {
        name: (r.value[resample], r.threshold[resample])
        if isinstance(r, Point)
        else (r[resample], None)
        for name, r in results.items()
    }


def assert_matches(found, expected):
    for name, (value, threshold) in expected.items():
        assert found[name][0] == pytest.approx(value, abs=1e-12), name
        assert threshold is None or found[name][1] == threshold, name


@pytest.mark.parametrize(
    ("bona_fide", "species", "eer", "bpcer20", "auc"),
    [
        ([1, 2, 3], [[7, 8, 9]], (0, 5), (0, 5), 1),
        ([7, 8, 9], [[1, 2, 3]], (1, 5), (1, 1), 0),
        ([5, 5, 5], [[5, 5, 5]], (1 / 2, 5), (1, 5), 1 / 2),
        ([1, 2, 5, 5], [[5, 5, 8, 9]], (1 / 4, 3.5), (1 / 2, 3.5), 7 / 8),
        ([2], [[1, 3]], (3 / 4, 1.5), (1, 1), 1 / 2),
        ([1, 2, 3, 6], [[4, 5], [7, 8, 9, 10, 11, 12]], (1 / 4, 5.5), (1 / 4, 3.5), 15 / 16),
        ([1, 2, NAN, 6], [[4, NAN, NAN, 8, 9]], (1 / 3, 5), (1 / 3, 3), 8 / 9),
    ],
)
def test_vectors(bona_fide, species, eer, bpcer20, auc):
    found = measure(score_set(bona_fide, species))
    assert (found["eer"], found["bpcer@apcer=5"], found["auc"][0]) == (eer, bpcer20, auc)


def test_acer_takes_the_worst_species_and_hter_the_pool():
    found = measure(score_set([1, 2, 3, 6], [[4, 5], [7, 8, 9, 10, 11, 12]]), threshold=5.5)
    assert (found["acer"][0], found["hter"][0]) == (5 / 8, 1 / 4)


def test_non_responses_are_counted_apart():
    found = measure(score_set([1, 2, NAN, 6], [[4, NAN, 8, 9], [NAN]]), threshold=6)
    names = ["bpnrr", "apnrr", "apnrr-worst", "bpcer", "apcer"]
    assert [found[name][0] for name in names] == [1 / 4, 2 / 5, 1, 1 / 3, 1 / 3]


def test_a_budget_is_an_exact_decimal():
    assert measure(score_set([50], [range(100)]))["bpcer@apcer=29"][1] == 28.5


@given(SCORES, st.lists(SCORES, min_size=1, max_size=3), st.sampled_from([0, 1, 1.5]))
def test_figures_match_brute_force(bona_fide, species, fixed):
    expected = brute_force.figures(bona_fide, species, fixed, PERCENTS)
    assert_matches(measure(score_set(bona_fide, species), fixed), expected)


@given(SCORES, st.lists(SCORES, min_size=1, max_size=3))
def test_at_a_gate_a_non_response_is_the_highest_score(bona_fide, species):
    def at_the_top(scores):
        return [99 if math.isnan(score) else score for score in scores]

    expected = brute_force.figures(at_the_top(bona_fide), map(at_the_top, species), 1, PERCENTS)
    found = measure(score_set(bona_fide, species).rejecting_non_responses(), 1)
    assert_matches(found, {name: (value, None) for name, (value, _) in expected.items()})


@given(SCORES, st.lists(SCORES, min_size=1, max_size=2), st.integers(0, 999))
def test_a_resample_is_the_set_with_its_subjects_repeated(bona_fide, species, seed):
    rng, classes = np.random.default_rng(seed), [bona_fide, *species]
    count = sum(map(len, classes))
    units = np.array([rng.integers(3, size=count), rng.choice([NO_UNIT, 3, 4], count)], np.int32)
    draws = draw_resamples(TEST, 5, range(3), seed)
    assert (draws[:, :-1].sum(1) == 5).all()
    weights = iter(draws[2, units[0]] * draws[2, units[1]])  # a morph's is the product
    live, *attacks = [[s for s in scores for _ in range(next(weights))] for scores in classes]
    found = measure(score_set(bona_fide, species, units, draws), 1, resample=2)
    if brute_force.scored(live) and any(map(brute_force.scored, attacks)):
        expected = brute_force.figures(live, attacks, 1, PERCENTS)
        del expected["acer-oracle"]
        assert_matches(found, expected)
    else:
        assert np.isnan([found[name][0] for name in ("eer", "auc", "acer", "bpcer@apcer=5")]).all()


@given(st.lists(SCORE, min_size=1, max_size=70).filter(brute_force.scored))
def test_the_bona_fide_threshold_is_the_lowest_within_its_budget(scores):
    budget = Fraction(5, 100)
    (threshold,) = thresholds.lowest_within_bpcer(score_set(scores, []), budget)
    scores, below = brute_force.scored(scores), math.nextafter(threshold, -math.inf)
    assert brute_force.bpcer(scores, threshold) <= budget < brute_force.bpcer(scores, below)
