from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from pad_bench.api import Dataset, Sample, UserError
from pad_bench.planning.protocols import find_protocol
from pad_bench.registry import Registry
from pad_bench.splits.checks import check_leaks
from pad_bench.splits.fold import species_of
from pad_bench.splits.folds import make_folds

PROTOCOLS = {
    name: find_protocol(Registry(), name)
    for name in ("holdout", "single-category", "leave-one-attack-out")
}
CATEGORY = {"print": "2d", "replay": "2d", "mask": "3d", None: None}


def sample(name, species, *subjects, split=None):
    attributes = {"category": CATEGORY[species]} if species else {}
    return Sample(str(name), Path(), species, tuple(map(str, subjects)), split, attributes)


def grid(subjects, split=lambda subject: None):
    return [
        sample(f"{species}{subject}", species, subject, split=split(subject))
        for subject in range(subjects)
        for species in CATEGORY
    ]


def folds(protocol, samples, **copies):
    protocol = PROTOCOLS.get(protocol) or find_protocol(Registry(), protocol)
    digests = {s.id: s.id for s in samples} | copies
    made = make_folds(protocol, Dataset("toy", samples), digests)
    for fold in made:
        check_leaks(fold, protocol, Dataset("toy", samples), digests)
    return made


def subjects(samples):
    return {subject for s in samples for subject in s.subjects}


@given(
    st.lists(
        st.tuples(st.sampled_from(list(CATEGORY)), st.sets(st.integers(0, 30), max_size=2)),
        min_size=15,
        max_size=60,
    ),
    st.sampled_from(list(PROTOCOLS)),
    st.randoms(),
)
def test_made_folds_never_leak_and_ignore_row_order(rows, protocol, random):
    samples = [sample(index, species, *people) for index, (species, people) in enumerate(rows)]
    try:
        made = folds(protocol, samples)
    except UserError as error:
        assert "leaks" not in str(error)
        reject()
    for fold in made:
        for one, other in combinations([fold.train, fold.dev, fold.test_samples], 2):
            assert not {s.id for s in one} & {s.id for s in other}
        assert not subjects(fold.train + fold.dev) & subjects(fold.test_samples)
        assert not (fold.dev_by_subject and subjects(fold.train) & subjects(fold.dev))
        if protocol == "holdout":
            assert len(fold.train + fold.dev + fold.test_samples) == len(samples)
        else:
            assert not set(species_of(fold.train + fold.dev)) & set(species_of(fold.test_samples))
    assert folds(protocol, random.sample(samples, len(samples))) == made


def test_the_shares_of_a_split_by_subject():
    (fold,) = folds("holdout", grid(50))
    assert [len(subjects(part)) for part in (fold.train, fold.dev, fold.test_samples)] == [
        28,
        7,
        15,
    ]


def test_each_protocol_trains_and_tests_the_right_species():
    def species(protocol):
        made = folds(protocol, grid(10))
        return {f.name: (species_of(f.train), species_of(f.test_samples)) for f in made}

    assert species("single-category") == {
        "2d": (["print", "replay"], ["mask"]),
        "3d": (["mask"], ["print", "replay"]),
    }
    assert species("leave-one-attack-out")["print"] == (["mask", "replay"], ["print"])


def test_copies_of_a_file_stay_on_one_side():
    copies = {f"print{subject}": "same" for subject in range(4)}
    (fold,) = folds("holdout", grid(12), **copies)
    held = [
        len({s.id for s in part} & set(copies))
        for part in (fold.train, fold.dev, fold.test_samples)
    ]
    assert sorted(held) == [0, 0, 4]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("splits", list(combinations(["train", "dev", "test"], 2)))
def test_given_splits_that_leak_are_refused(protocol, splits):
    samples = grid(9, lambda subject: ["train", "dev", "test"][subject % 3])
    one, other = (next(s for s in samples if s.split == n and not s.is_attack) for n in splits)
    with pytest.raises(UserError, match=f"{splits[0]} and {splits[1]} share a sample"):
        folds(protocol, samples, **{one.id: other.id})
    both = replace(other, id="both", subjects=(*other.subjects, *one.subjects))
    with pytest.raises(UserError, match=f"{splits[0]} and {splits[1]} share the subjects"):
        folds(protocol, [*samples, both])


def test_a_protocol_file_selects_samples():
    Path("mine.toml").write_text('name = "mine"\nversion = 1\n[select]\ncategory = ["2D"]')
    (fold,) = folds("mine.toml", grid(10))
    assert species_of(fold.train + fold.test_samples) == ["print", "replay"]
    assert not all(s.is_attack for s in fold.test_samples)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frames = 0", "frames = 0"),
        ("frame = 3", "frame = 3"),
        ("frames 3", "not valid TOML"),
        ('headline = { metric = "acre" }', "Did you mean 'acer'"),
        ('select = { category = ["4d"] }', "4d, which no sample has"),
        ('folds = { each = "device", train_on = "this" }', "needs each attack's device"),
    ],
)
def test_a_wrong_protocol_file_is_explained(text, message):
    Path("mine.toml").write_text(f'name = "mine"\nversion = 1\n{text}')
    with pytest.raises(UserError, match=message):
        folds("mine.toml", grid(10))
