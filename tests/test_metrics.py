import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import brute_force
from pad_bench.metrics import Evaluation, ScoreSet, bona_fide_threshold
from pad_bench.registry import Registry, load_code

NAN = math.nan
METRICS = {spec.name: load_code(spec) for spec in Registry().metrics}
# Few values, so that ties are common; neighbouring floats, which have no midpoint.
SCORE = st.sampled_from([NAN, -3, 0, 1, math.nextafter(1, 2), 2, 5]) | st.floats(-9, 9)
SCORES = st.lists(SCORE, min_size=1, max_size=25).filter(brute_force.scored)


def measure(bona_fide, species, threshold=0):
    scores = ScoreSet(bona_fide, {str(name): s for name, s in enumerate(species)})
    on = Evaluation(scores, scores, threshold)
    return scores, {name: metric(on) for name, metric in METRICS.items()}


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
    scores, value = measure(bona_fide, species)
    assert (value["eer"], scores.curve.eer_threshold()) == eer
    assert (value["bpcer@apcer=5"], scores.curve.apcer_threshold(5)) == bpcer20
    assert value["auc"] == auc


def test_acer_takes_the_worst_species_and_hter_the_pool():
    _, value = measure([1, 2, 3, 6], [[4, 5], [7, 8, 9, 10, 11, 12]], threshold=5.5)
    assert (value["acer"], value["hter"]) == (5 / 8, 1 / 4)


def test_non_responses_are_counted_apart():
    _, value = measure([1, 2, NAN, 6], [[4, NAN, 8, 9], [NAN]], threshold=6)
    assert (value["bpnrr"], value["apnrr"]) == (1 / 4, 2 / 5)
    assert (value["bpcer"], value["apcer"]) == (1 / 3, 1 / 3)


@given(SCORES, st.lists(SCORES, min_size=1, max_size=3))
def test_curve_figures_match_brute_force(bona_fide, species):
    scores, value = measure(bona_fide, species)
    expected = brute_force.figures(bona_fide, species)
    assert scores.curve.eer_threshold() == expected.pop("threshold")
    assert {name: value[name] for name in expected} == pytest.approx(expected, abs=1e-12)


@given(st.lists(SCORE, min_size=1, max_size=70).filter(brute_force.scored))
def test_the_bona_fide_threshold_is_the_lowest_within_its_budget(scores):
    threshold = bona_fide_threshold(np.array(scores, float), Fraction(5, 100))
    scores, below = brute_force.scored(scores), math.nextafter(threshold, -math.inf)
    assert (
        brute_force.bpcer(scores, threshold) <= Fraction(5, 100) < brute_force.bpcer(scores, below)
    )
