"""The protocols that hold out a domain, on a manifest."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

import pad_bench
from helpers import figure, folds_of, json_rows, padbench, refusal
from pad_bench.api import Dataset, Sample, UserError
from pad_bench.planning.protocols import find_protocol
from pad_bench.registry import Registry
from pad_bench.splits.checks import check_leaks
from pad_bench.splits.fold import species_of, subjects_of
from pad_bench.splits.folds import make_folds

CATEGORY = {"print": "2d", "mask": "3d"}
PROTOCOLS = [
    find_protocol(Registry(), name) for name in ("leave-one-domain-out", "unseen-domain-and-attack")
]


def with_domains(data, domain):
    rows = pd.read_csv(data / "manifest.csv")
    rows.assign(domain=domain(rows)).to_csv(data / "manifest.csv", index=False)
    return data


@given(
    st.lists(
        st.tuples(st.sampled_from([None, *CATEGORY]), st.integers(0, 12), st.sampled_from("abc")),
        min_size=20,
        max_size=60,
    ),
    st.booleans(),
    st.sampled_from(PROTOCOLS),
)
def test_a_held_out_domain_and_its_people_never_train(rows, apart, protocol):
    samples = [
        Sample(
            str(index),
            Path(),
            species,
            (f"{domain * apart}{subject}",),
            attributes={"domain": domain} | ({"category": CATEGORY[species]} if species else {}),
        )
        for index, (species, subject, domain) in enumerate(rows)
    ]
    digests = {sample.id: sample.id for sample in samples}
    try:
        folds = make_folds(protocol, Dataset("toy", samples), digests)
    except UserError:
        reject()
    for fold in folds:
        check_leaks(fold, protocol, Dataset("toy", samples), digests)
        seen = fold.train + fold.dev
        assert fold.name not in {sample.attribute("domain") for sample in seen}
        assert {sample.attribute("domain") for sample in fold.test_samples} <= {fold.name}
        assert subjects_of(seen).isdisjoint(subjects_of(fold.test_samples))
        assert not (protocol.domains.train_category and "mask" in species_of(seen))
        if apart:
            assert len(fold.test_samples) == sum(domain == fold.name for *_, domain in rows)


def test_letter_case_makes_no_second_domain(data):
    with_domains(data, lambda rows: np.resize(["Phone", "webcam", "phone ", "WEBCAM"], len(rows)))
    assert [fold.name for fold in folds_of("leave-one-domain-out", data)] == ["phone", "webcam"]


def test_data_without_domains_gets_the_remedy(data):
    run = ["run", "--detector", "toy-frozen", "--protocol", "leave-one-domain-out", "--data", data]
    assert "Fill in the manifest's 'domain' column, or give two or more" in refusal(*run)


def test_hter_is_at_the_sources_threshold_beside_the_targets_eer(data):
    with_domains(data, lambda rows: np.where(rows["subject"] < 5, "a", "b"))
    run = ["run", "--detector", "toy-frozen", "--protocol", "leave-one-domain-out", "--data", data]
    rows, expected = json_rows(*run), []
    for fold in "ab":
        (job,) = Path("results").glob(f"*/*/*/{fold}-seed0-*")
        dev, test = (pd.read_csv(job / f"{part}.csv") for part in ("dev", "test"))
        assert (set(dev["domain"]), set(test["domain"])) == ({"a", "b"} - {fold}, {fold})
        rejected = test["score"] > dev["score"][dev["label"] == "bonafide"].max()
        expected.append(
            (rejected != (test["label"] == "attack")).groupby(test["label"]).mean().mean()
        )
    assert figure(rows, fold="mean", metric="headline")["value"] == pytest.approx(np.mean(expected))
    assert "Papers on unseen domains call it HTER" in " ".join(padbench(*run).stdout.split())


def test_both_of_table_6s_averages(data):
    with_domains(data, lambda rows: np.where(rows["subject"] < 5, "a", "b"))
    rows = pad_bench.run("toy-frozen", "unseen-domain-and-attack", data=data)
    acer = rows.query("fold == 'mean' and metric == 'acer'").set_index("attack")["value"]
    assert acer["mean"] == pytest.approx(acer[["print", "replay", "mask"]].mean())
    assert acer["mean-unseen"] == acer["mask"] != acer["mean"]


def test_a_dev_split_that_one_source_has_holds_for_its_people_in_the_others(data):
    rows = pd.read_csv(data / "manifest.csv")
    rows["domain"] = np.where(rows["subject"] >= 8, "c", np.resize(["a", "b"], len(rows)))
    rows["split"] = np.where((rows["domain"] == "a") & (rows["subject"] < 2), "dev", "train")
    rows.to_csv(data / "manifest.csv", index=False)
    jobs = pad_bench.run("toy-frozen", "leave-one-domain-out", data=data, folds="c", dry_run=True)
    assert jobs[["train_bona_fide", "dev_bona_fide"]].values.tolist() == [[12, 4]]
