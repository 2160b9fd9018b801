"""From a manifest or a published morph set to attempts, and the leaks that are refused."""

import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import pad_bench
from helpers import needs_shared, refusal
from pad_bench.api import Dataset, Sample, UserError
from pad_bench.datasets import read_manifest
from pad_bench.keys.data import data_digest
from pad_bench.media.digests import content_digests
from pad_bench.simulation import drawn_morphs
from pad_bench.simulation.drawing import drawn_portraits, drawn_source_portraits
from pad_bench.simulation.morph_dataset import write_morphs
from pad_bench.splits.attempts import form_attempts
from pad_bench.splits.people import with_splits_by_person
from pad_bench.splits.protocol import SplitRule
from pad_bench.splits.protocol_data import checked_attempts
from pair_helpers import PROTOCOL, benchmark_of, save_manifest, write_pairs
from test_morph_datasets import listed, load, tree

FIRST_MORPH = 40
"""The position of the first morph's first row. Its line in the file is 42."""


@pytest.fixture
def rows():
    return write_pairs()


def attempts_of(dataset):
    return form_attempts(dataset).dataset.samples


def roles(folder="pairs", **declared):
    attempts = attempts_of(read_manifest(Path(folder), **declared))
    return {attempt.id: attempt.attribute("role") for attempt in attempts}


def refused(table):
    save_manifest(table)
    return refusal("run", "--detector", "toy-frozen", "--protocol", PROTOCOL, "--data", "pairs")


def changed(rows, position, **cells):
    rows = rows.copy()
    for column, cell in cells.items():
        rows.loc[position, column] = cell
    return rows


def test_a_document_is_one_sample_and_an_attempt_for_each_live_photo(rows):
    assert len(read_manifest(Path("pairs")).samples) == 30
    found = roles()
    assert Counter(found.values()) == {None: 40, "accomplice": 20, "criminal": 20}
    assert found["morph-2.png + live-2-1.png"] == "accomplice"
    assert found["morph-2.png + live-3-0.png"] == "criminal"


def test_the_ways_to_say_whom_a_live_photo_shows_agree(rows):
    expected, morphs = roles(), rows[FIRST_MORPH:]
    expected = {name: role for name, role in expected.items() if role}
    person = "p" + morphs["live_photo"].str.split("-").str[1]
    save_manifest(morphs.assign(live_subject=person.str.upper()))
    assert roles() == expected
    role = (person == morphs["subject"]).map({True: "Accomplice", False: "CRIMINAL"})
    save_manifest(morphs.assign(role=role).rename(columns={"live_photo": "probe"}))
    assert roles(columns={"live_photo": "probe"}) == expected


def test_a_protocol_of_single_images_sees_the_same_data_without_the_live_photos(rows):
    with_photos = benchmark_of(protocol="holdout").data_digest
    save_manifest(rows.drop(columns=["live_photo", "morph_source"]).drop_duplicates())
    assert benchmark_of(protocol="holdout").data_digest == with_photos


def test_a_column_that_differs_between_a_documents_rows_belongs_to_the_attempt(rows):
    save_manifest(rows.assign(gate=["a", "b"] * 40, sex="f"))
    dataset = read_manifest(Path("pairs"))
    assert dataset.samples[0].attributes == {"sex": "f"}
    first, second, *_ = attempts_of(dataset)
    assert [first.attributes, second.attributes] == [{"sex": "f", "gate": g} for g in "ab"]


def test_absolute_paths_reach_no_id(rows):
    expected = roles()
    folder = f"{Path('pairs').absolute()}/"
    save_manifest(rows.assign(path=folder + rows["path"], live_photo=folder + rows["live_photo"]))
    assert roles() == expected


@pytest.mark.parametrize(
    ("position", "cells", "message"),
    [
        (3, {"live_photo": "gone.png"}, "line 5: the live photo .*gone.png does not exist"),
        (3, {"live_photo": ""}, "line 5: doc-1.png has no live photo"),
        (3, {"live_photo": "N/A"}, "line 5: doc-1.png has no live photo here, but has one in"),
        (3, {"live_photo": "live-1-0.png"}, "line 5: doc-1.png is also on line 4"),
        (3, {"subject": "p7"}, "line 5: doc-1.png has another subject or subject2 on line 4"),
        (3, {"live_subject": "p7"}, "line 5: the live photo shows p7, and the document shows p1"),
        (slice(40, 43), {"subject2": ""}, "line 42: the morph morph-0.png names one contributor"),
        (slice(40, 43), {"subject2": "p0"}, "line 42: the morph .* names one contributor"),
        (slice(0, 1), {"subject": ""}, "line 2: .* needs exactly one subject"),
        (40, {"live_photo": "live-9-0.png"}, "line 42: the live photo shows p9"),
        (40, {"role": "criminal"}, "line 42: the live photo shows p0, but the criminal is p1"),
        (40, {"role": "thief"}, "line 42: the role 'thief' is not"),
        (40, {"live_photo": "doc-0.png"}, "line 42: no bona fide row has the live photo"),
        (0, {"live_photo": "doc-0.png", "same_sitting": "maybe"}, "line 2: 'maybe' is not valid"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(rows, position, cells, message):
    assert re.search(message, refused(changed(rows, position, **cells)))


def test_a_document_without_a_live_photo_on_purpose_is_left_out_with_a_note(rows, capsys):
    save_manifest(changed(rows, slice(40, 43), live_photo="None").drop_duplicates())
    assert len(benchmark_of().dataset.samples) == 76
    assert "Left out 1 samples without a live photo: morph-0.png" in capsys.readouterr().err


def test_data_without_live_photos_is_refused_with_the_remedy(data):
    arguments = ["--detector", "toy-frozen", "--protocol", PROTOCOL, "--data", data]
    assert "column live_photo" in refusal("run", *arguments)


@pytest.mark.parametrize("how", ["the same bytes", "scaled and encoded again"])
def test_a_live_photo_that_is_the_document_is_refused(rows, how):
    if how == "the same bytes":
        shutil.copy("pairs/doc-1.png", "pairs/live-1-1.png")
    else:
        Image.open("pairs/doc-1.png").resize((256, 256)).save("pairs/doc-1.png")
        small = Image.open("pairs/doc-1.png").resize((200, 200))
        small.save("pairs/live-1-1.png", "JPEG", quality=80)
    assert "line 5: the live photo live-1-1.png is the document" in refused(rows)


def test_a_live_photo_that_is_a_source_of_the_morph_is_refused(rows):
    shutil.copy("pairs/live-1-0.png", "pairs/original.png")
    table = changed(rows, slice(40, 43), morph_source="doc-0.png", morph_source2="original.png")
    assert "line 44: the live photo live-1-0.png is the morph's source original" in refused(table)


def test_morphs_that_name_no_source_are_a_caveat(rows):
    assert benchmark_of().caveats == []
    save_manifest(changed(rows, slice(40, 43), morph_source=""))
    (caveat,) = benchmark_of().caveats
    assert caveat.startswith("POSSIBLE LEAK: 1 morphs name no source")
    save_manifest(rows.drop(columns="morph_source"))
    assert benchmark_of().caveats[0].startswith("POSSIBLE LEAK: 10 morphs name no source")


def test_a_morph_is_no_live_photo(rows):
    shutil.copy("pairs/morph-18.png", "pairs/live-0-0.png")
    assert "line 2: the live photo live-0-0.png is listed as the morph morph-18.png" in refused(
        rows
    )


def test_a_copy_of_a_photo_under_another_persons_name_is_refused(rows):
    large = Image.fromarray(drawn_portraits(1)[0].pixels)
    large.save("pairs/live-0-0.png")
    large.resize((200, 200)).save("pairs/live-19-0.png", "JPEG", quality=80)
    assert "shows p19 here, but the same picture shows p0" in refused(rows)


def test_two_people_before_one_backdrop_are_no_copies(rows):
    rng = np.random.default_rng(0)
    backdrop = Image.open("pairs/live-0-0.png").resize((512, 512))
    for person in (0, 19):
        face = Image.fromarray(rng.integers(100, 140, (8, 8, 3), np.uint8)).resize((96, 96))
        backdrop.paste(face, (16, 16))
        backdrop.save(f"pairs/live-{person}-0.png")
    is_at_gate = rows["live_photo"].isin(["live-0-0.png", "live-19-0.png"])
    box = {"live_face_x": 16, "live_face_y": 16, "live_face_width": 96, "live_face_height": 96}
    save_manifest(changed(rows, is_at_gate, cropped="", **box).assign(cropped=""))
    assert benchmark_of().caveats == []


def test_a_column_of_probes_is_pointed_out(rows):
    assert "add --column live_photo=probe" in refused(rows.rename(columns={"live_photo": "probe"}))


def test_live_photos_that_differ_by_class_are_refused(rows):
    is_morph, is_second = rows["label"] == "morph", rows["live_photo"].str.endswith("-1.png")
    named = rows.assign(live_subject="p" + rows["live_photo"].str.split("-").str[1])
    assert "differ by class" in refused(named[is_morph == is_second])

    only_for_p3 = named[(is_morph == is_second) | (named["live_subject"] != "p3")]
    assert "no live photo of p3 meets both" in refused(only_for_p3)

    is_early = named["subject"].str[1:].astype(int) < 6
    assert "in 28 of 28 morph attempts" in refused(named[is_morph != is_early])

    save_manifest(named.drop(index=0))
    assert benchmark_of().caveats == [
        "POSSIBLE LEAK: 1 live photos of the morphs' contributors occur in one class only."
    ]


def test_a_person_on_both_sides_is_refused(rows):
    number = rows["subject"].str[1:].astype(int)
    split = pd.cut(number, [-1, 9, 13, 19], labels=["train", "dev", "test"]).astype(str)
    save_manifest(rows.assign(split=split))
    assert len(benchmark_of().folds[0].test_samples) == 24

    for other_side in ("dev", "test"):  # p1 is then in training only as a criminal
        moved = rows.assign(split=split.mask(rows["path"] == "doc-1.png", other_side))
        assert f"train and {other_side} share the subjects p1" in refused(moved)

    shutil.copy("pairs/live-0-0.png", "pairs/live-19-0.png")
    assert "shows p19 here, but the same picture shows p0" in refused(rows.assign(split=split))


def test_another_live_photo_is_another_version_of_the_data(rows):
    before = benchmark_of().data_digest
    Image.open("pairs/live-0-0.png").rotate(90).save("pairs/live-0-0.png")
    assert benchmark_of().data_digest != before


def test_data_check_reports_the_pairs(rows):
    Path("pairs/live-0-0.png").write_bytes(b"damaged")
    found = pad_bench.check_data("pairs").query("check == 'pairs'")
    assert found["status"].tolist() == ["fault"]
    assert "live-0-0.png" in found["item"].iloc[0]


@settings(max_examples=40)
@given(
    couples=st.sets(st.tuples(st.integers(0, 39), st.integers(0, 39)), max_size=120),
    seed=st.integers(0, 9),
)
def test_made_splits_keep_people_apart_and_lose_only_morphs_that_join_two(couples, seed):
    samples = [Sample(f"d{p}", Path(), None, (str(p),)) for p in range(40)]
    samples += [Sample(f"{a}-{b}", Path(), "m", (str(a), str(b))) for a, b in couples if a != b]
    divided = with_splits_by_person(Dataset("d", samples), SplitRule(seed=seed)).samples

    split_of = {s.subjects[0]: s.split for s in divided if not s.is_attack}
    sizes = Counter(split_of.values())
    assert sizes.total() == 40
    for split, share in {"train": 0.56, "dev": 0.14, "test": 0.3}.items():
        assert abs(sizes[split] - 40 * share) <= 4
    kept = [s for s in samples if len({split_of[person] for person in s.subjects}) == 1]
    assert divided == [replace(s, split=split_of[s.subjects[0]]) for s in kept]

    backwards = with_splits_by_person(Dataset("d", samples[::-1]), SplitRule(seed=seed))
    assert backwards.samples == divided[::-1]


def test_a_given_test_split_stays_and_only_dev_is_made():
    samples = [
        Sample(str(p), Path(), None, (str(p),), "test" if p < 5 else "train") for p in range(25)
    ]
    divided = with_splits_by_person(Dataset("d", samples), SplitRule()).samples
    assert Counter(sample.split for sample in divided) == {"test": 5, "dev": 4, "train": 16}
    assert {sample.id for sample in divided if sample.split == "test"} == set("01234")


def pairs_by_name(dataset):
    return {
        (attempt.path.name, attempt.live_photo.path.name): attempt.attribute("role")
        for attempt in attempts_of(dataset)
    }


@pytest.mark.slow
@needs_shared
def test_frll_morphs_meets_the_smiling_photos():
    morphs = tree("frll", listed("frll-morphs/files.txt"))
    london = tree("london", listed("frll-morphs/frll_bona_fide.txt"))
    attempts, _, caveats = checked_attempts(load(morphs, london))
    documents = {a.document_id for a in attempts.samples if a.is_attack}
    assert len(documents) == 2175 + 2 * 1222 + 2 * 1221 - 10  # ten are of one person
    assert sum(a.is_attack for a in attempts.samples) == 2 * len(documents)
    assert {a.live_photo.path.stem[4:] for a in attempts.samples} == {"08"}
    assert Counter(a.path.stem[4:] for a in attempts.samples if not a.is_attack) == {"03": 102}
    assert [caveat.partition(":")[0] for caveat in caveats] == ["ONE SITTING"]

    (fold,) = benchmark_of(morphs, london).folds
    assert all(sum(s.is_attack for s in part) > 100 for part in fold.sets.values())


@needs_shared
def test_mad22_meets_the_other_expression():
    dataset = load(tree("mad22", listed("mad22/files_partial.txt")))
    attempts = checked_attempts(dataset).dataset.samples
    assert sum(attempt.is_attack for attempt in attempts) == 2 * 741
    for attempt in attempts:
        expression = attempt.path.stem[-2:]
        assert {expression, attempt.live_photo.path.stem[-2:]} == {"03", "08"}
        assert attempt.attribute("expression") == {"03": "neutral", "08": "smiling"}[expression]
    assert pairs_by_name(dataset)["001_08-vs-010_08.jpg", "010_03.jpg"] == "criminal"


def test_feret_prefers_frontal_photos_of_another_date():
    photos = "00137_931230_fa_a 00137_931230_fb_a 00137_940422_fb 00137_940422_rb"
    photos += " 00075_931230_fb 00075_931230_fa"
    morphs = [
        "morph_opencv/00137_931230_fa_a.png_00075_931230_fb.png.jpg",
        "morph_stylegan/00137_931230_fa_a_00075_931230_fb.jpg",
    ]
    dataset = load(tree("feret", [*(f"raw/{name}.jpg" for name in photos.split()), *morphs]))
    expected = {
        ("00137_931230_fa_a.jpg", "00137_940422_fb.jpg"): None,
        ("00075_931230_fb.jpg", "00075_931230_fa.jpg"): None,
    }
    for morph in morphs:
        expected[Path(morph).name, "00137_940422_fb.jpg"] = "accomplice"
        expected[Path(morph).name, "00075_931230_fa.jpg"] = "criminal"
    assert pairs_by_name(dataset) == expected
    assert "in 3 attempts" in checked_attempts(dataset).caveats[0]


def test_frgc_without_the_sources_still_gives_both_classes_the_same_live_photos():
    photos = ["04549d70", "04549d71", "04553d101", "04553d10"]
    morph = "04549d102.jpg_04553d101.jpg.jpg"
    dataset = load(tree("frgc", [*(f"raw/{name}.jpg" for name in photos), f"opencv/{morph}"]))
    assert pairs_by_name(dataset) == {
        ("04549d70.jpg", "04549d71.jpg"): None,
        (morph, "04549d71.jpg"): "accomplice",
        ("04553d101.jpg", "04553d10.jpg"): None,
        (morph, "04553d10.jpg"): "criminal",
    }


def test_a_source_that_is_named_but_absent_is_no_possible_leak():
    photos = ["04549d70", "04549d71", "04553d10", "04553d11"]
    morphs = ["04549d70.jpg_04553d10.jpg.jpg", "04549d102.jpg_04553d101.jpg.jpg"]
    morphs += ["04549d71.jpg_04553d11.jpg.jpg"]
    files = [*(f"raw/{name}.jpg" for name in photos), *(f"opencv/{name}" for name in morphs)]
    caveats = checked_attempts(load(tree("frgc", files))).caveats
    assert [caveat.partition(":")[0] for caveat in caveats] == ["ONE SITTING"]


def test_a_release_without_known_counts_is_divided_by_person():
    files = [f"raw/{person:05}d{photo}.jpg" for person in range(20) for photo in (1, 2)]
    for method in ("facemorpher", "opencv", "stylegan"):
        files += [f"{method}/{p:05}d1.jpg_{p + 1:05}d1.jpg.jpg" for p in range(0, 20, 2)]
    (fold,) = benchmark_of(tree("frgc", files)).folds
    people = [{name for s in part for name in s.subjects} for part in fold.sets.values()]
    assert sorted(map(len, people)) == [4, 6, 10]
    assert len(set.union(*people)) == 20


def test_a_set_without_second_photos_has_no_pairs():
    with pytest.raises(UserError, match="has no pairs"):
        form_attempts(load(tree("feret", ["raw/a.png", "opencv/a.b.jpg"])))


def test_drawn_morphs_have_pairs_and_the_documents_that_they_have_without():
    dataset = drawn_morphs(Path("drawn"), 10)
    attempts, _, caveats = checked_attempts(dataset)
    morphs = sum(sample.is_attack for sample in dataset.samples)
    found = Counter(attempt.attribute("role") for attempt in attempts.samples)
    assert found == {None: 10, "accomplice": morphs, "criminal": morphs}
    assert [caveat.partition(",")[0] for caveat in caveats] == ["ONE SITTING: in every attempt"]

    manifest = write_morphs(drawn_source_portraits(10), Path("plain"), seed=0)
    assert "live_photo" not in manifest
    digests = [
        data_digest(each.samples, content_digests(each.samples))
        for each in (dataset, read_manifest(Path("plain")))
    ]
    assert digests[0] == digests[1]
