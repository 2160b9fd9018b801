"""What a released padbench has stored still opens, with the figures that it had."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.torch import save_model

import pad_bench
from harness import InMemory
from helpers import context, enter, save, write_listing
from padbench_plugins.srl_mad.detector import WEIGHTS, SrlMad

STORED = Path(__file__).with_name("stored")


def headline(rows):
    return rows.query("metric == 'headline' and fold == 'mean'").iloc[0]


def test_a_result_of_0_1_opens_whole():
    for rows in (
        pad_bench.leaderboard(STORED / "format-1"),
        pad_bench.evaluate(STORED / "format-1"),
    ):
        assert headline(rows)["value"] == pytest.approx(5 / 12)


def test_an_equalised_result_of_0_2_keeps_its_figures_and_its_threshold_rule():
    """`figures.json` is what that release printed. The dev set has non-responses."""
    folder = STORED / "release-0.2"
    rows = pad_bench.evaluate(folder / "job")
    found = rows.set_index(["fold", "test_set", "attack", "metric"])["value"]
    for *place, value in json.loads((folder / "figures.json").read_text()):
        assert found[tuple(place)] == pytest.approx(value, abs=1e-12)
    assert rows["caveat"][0].count("OLD RULES") == 2
    on_the_board = headline(pad_bench.leaderboard(folder))
    assert (on_the_board["rank"], on_the_board["value"]) == (1, headline(rows)["value"])


def test_a_result_of_format_1_is_not_ranked_against_a_new_one_of_the_same_protocol():
    write_listing("data")
    for name in ("old", "new"):
        enter(name, 2, protocol=save("name = 'own'\nversion = 1", "own.toml"))
    (file,) = Path("results").glob("*/*/old-*/*/record.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 1, "seal": None}))
    reasons = pad_bench.leaderboard().groupby("label")["set_apart"].first().dropna()
    assert reasons.to_dict() == {"old": "an earlier padbench ran it, under other rules"}


def test_an_srl_mad_model_that_names_no_crop_side_has_the_full_one(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(8, 64, 64, 3), dtype=np.uint8)
    detector = SrlMad(SrlMad.options_class(size=32, steps=2))
    detector.fit(InMemory(images), InMemory(images), context())
    save_model(detector.network, str(tmp_path / WEIGHTS))  # as 0.2 saved it
    loaded = SrlMad.load(tmp_path, detector.options)
    assert loaded.score(images, context()).tolist() == detector.score(images, context()).tolist()
