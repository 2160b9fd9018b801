"""What `fit` learns of its frames' subjects, species and domains, and batches balanced by them."""

from collections import Counter
from itertools import islice

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pad_bench.training.sampling import balanced_indices, random_indices
from training_helpers import frames_of, sample


def test_each_frame_has_its_samples_group_and_an_unknown_one_is_minus_one():
    samples = [
        sample(None, "bo", domain="lab", light_source="lamp"),
        sample("print", "al", domain="hall", category="2d"),
        sample("mask", category="3d", domain=""),
        sample("morph", "bo", "al", category="morph"),
    ]
    frames = frames_of(samples, [2, 1, 2, 1])
    expected = {
        "subject": (["al", "al + bo", "bo"], [2, 2, 0, -1, -1, 1]),
        "attack": (["mask", "morph", "print"], [-1, -1, 2, 0, 0, 1]),
        "species": (["mask", "morph", "print"], [-1, -1, 2, 0, 0, 1]),
        "category": (["2d", "3d", "morph"], [-1, -1, 0, 1, 1, 2]),
        "domain": (["hall", "lab"], [1, 1, 0, -1, -1, -1]),
        "Light Source": (["lamp"], [0, 0, -1, -1, -1, -1]),
        "device": ([], [-1] * 6),
    }
    for name, (names, numbers) in expected.items():
        assert (frames.group_names(name), frames.groups(name).tolist()) == (names, numbers)


def test_the_parts_of_a_combined_dataset_are_its_domains():
    frames = frames_of([sample(dataset="oulu"), sample(dataset="msu")])
    assert frames.group_names("domain") == ["msu", "oulu"]


def test_dev_keeps_the_numbers_of_train_and_a_faceless_sample_takes_none():
    train = frames_of([sample(domain=name) for name in "bcd"], [1, 0, 1])
    dev = frames_of([sample(domain=name) for name in "ad"])
    dev.numbered_like = train
    assert (train.group_names("domain"), train.groups("domain").tolist()) == (["b", "d"], [0, 1])
    assert (dev.group_names("domain"), dev.groups("domain").tolist()) == (["b", "d", "a"], [2, 1])


def test_a_detector_that_renumbers_its_groups_changes_only_its_own_copy():
    frames = frames_of([sample(), sample("print")])
    classes = frames.groups("attack")
    classes += 1
    assert frames.groups("attack").tolist() == [-1, 0]


SAMPLES = st.lists(
    st.tuples(st.booleans(), st.sampled_from(["", "a", "b", "c"]), st.integers(1, 4)), min_size=1
)


@given(SAMPLES, st.integers(1, 7))
def test_groups_and_then_their_samples_take_equal_turns_within_each_class(described, per_class):
    samples = [sample("print" if attack else None, domain=name) for attack, name, _ in described]
    frames = frames_of(samples, [count for *_, count in described])
    batches = balanced_indices(frames, per_class, np.random.default_rng(0), by="domain")
    drawn = frames.sample[np.array(list(islice(batches, 30)))]
    classes = sorted({attack for attack, _, _ in described})
    for is_attack, columns in zip(classes, np.hsplit(drawn, len(classes)), strict=True):
        by_domain = {}
        for position, (attack, name, _) in enumerate(described):
            if attack == is_attack:
                by_domain.setdefault(name, []).append(int((columns == position).sum()))
        totals = [sum(counts) for counts in by_domain.values()]
        assert sum(totals) == 30 * per_class
        assert all(np.ptp(counts) <= 1 for counts in [totals, *by_domain.values()])
        if per_class % len(by_domain) == 0:
            for batch in columns:
                shares = Counter(described[position][1] for position in batch)
                assert set(shares.values()) == {per_class // len(by_domain)}


def test_random_batches_ignore_the_class_and_a_videos_length():
    frames = frames_of([sample(), sample("print"), sample("print")], [9, 1, 1])
    drawn = np.concatenate(list(islice(random_indices(frames, 4, np.random.default_rng(0)), 75)))
    assert np.bincount(frames.sample[drawn]).tolist() == [100, 100, 100]
    assert len(set(drawn)) == 11
