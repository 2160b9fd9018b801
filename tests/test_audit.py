"""Shortcuts planted in a clean set, the floor row, the control and the robustness test."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.stats import mannwhitneyu, norm

import pad_bench
from helpers import json_rows, padbench, refusal, write_clip
from pad_bench.audit.separation import auc_interval
from pad_bench.metrics.curves import auc
from pad_bench.results.writing import write_result


def write_scenes(plant=None, seed=0, subjects=40, side=64):
    """Each person has a backdrop and a face of their own. An attack brightens the face alone.

    `plant` is done to the prints, and the masks stay clean.
    """
    folder, rng, rows = Path(f"scenes-{seed}"), np.random.default_rng(seed), []
    folder.mkdir()
    for subject in range(subjects):
        backdrop, skin = rng.uniform(70, 150, 3), rng.uniform(60, 120)
        for species in ("", "print", "mask"):
            planted = plant if species == "print" else None
            blotches = Image.fromarray(rng.normal(0, 12, (8, 8)).astype(np.float32))
            pixels = np.asarray(blotches.resize((side, side)))[..., None] + backdrop
            pixels += rng.normal(0, 4, pixels.shape) + [70, 0, -40] * np.array(
                planted == "background"
            )
            face = round(side * (rng.uniform(0.3, 0.36) + 0.12 * (planted == "face-size")))
            x, y = (
                side * (rng.uniform(0.46, 0.54, 2) + 0.14 * (planted == "face-position")) - face / 2
            ).astype(int)
            looks = rng.normal(skin + 70 * bool(species), 15, (6, 6)).astype(np.float32)
            looks = Image.fromarray(looks).resize((face, face))
            pixels[y : y + face, x : x + face] = np.asarray(looks)[..., None]
            image, scale = Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), 1
            name = f"{subject}-{species}{'.png' if planted == 'format' else '.jpg'}"
            if planted == "image-size":
                image, scale = image.resize((side // 2,) * 2), 0.5
            if plant == "frame-rate":
                name = f"{subject}-{species}.avi"
                write_clip(
                    folder / name, [np.asarray(image)] * 2, "mjpeg", rate=15 if planted else 25
                )
            else:
                image.save(
                    folder / name,
                    quality=60 if planted == "jpeg-tables" else int(rng.choice([90, 95])),
                )
            x += 9 * side * (planted == "face-finding" and subject % 2)
            box = (scale * length for length in (x, y, face, face))
            split = ["train", "train", "dev", "test"][subject % 4]
            rows.append((name, "attack" if species else "bonafide", species, subject, split, *box))
    if plant == "near-duplicates":
        Image.open(folder / "0-print.jpg").point(lambda v: v + 9).resize((60, 60)).resize(
            (side, side)
        ).save(folder / "3-print.jpg", quality=90)
    columns = "path label attack subject split face_x face_y face_width face_height"
    pd.DataFrame(rows, columns=columns.split()).to_csv(folder / "manifest.csv", index=False)
    return folder


def flagged(rows):
    return {(row["cue"], row["attack"]) for row in rows if row["verdict"] == "shortcut"}


@pytest.mark.parametrize(
    "cue",
    [
        *("image-size", "format", "jpeg-tables", "frame-rate", "face-size", "face-position"),
        *("background", "face-finding", "near-duplicates"),
    ],
)
@pytest.mark.slow
def test_the_audit_names_a_planted_shortcut_and_no_other(cue):
    rows = json_rows("data", "audit", write_scenes(cue))
    assert flagged(rows) == {(cue, "all" if cue == "near-duplicates" else "print")}
    assert all((row["low"] > 0.6) == (row["verdict"] == "shortcut") for row in rows if row["low"])


@pytest.mark.slow
def test_clean_sets_raise_no_flag():
    audits = (pad_bench.audit_data(write_scenes(seed=seed, subjects=20)) for seed in range(20))
    assert sum(not flagged(rows.to_dict("records")) for rows in audits) >= 19


def test_a_cue_that_the_attack_alters_is_no_fault_and_passes_the_gate():
    audit = ["data", "audit", write_scenes("background"), "--gate"]
    assert "background: SHORTCUT in print" in padbench(*audit, code=1).stdout
    assert "really change this cue" in " ".join(
        padbench(*audit, "--alters", "Print=background").stdout.split()
    )


def test_the_auc_and_its_interval_against_simulation():
    rng, true, held = np.random.default_rng(0), norm.cdf(1.5 / 2**0.5), []
    for _ in range(500):
        live, attacks = rng.normal(0, 1, 20).round(1), rng.normal(1.5, 1, 30).round(1)
        value = auc(live, attacks)
        low, high = auc_interval(value, (20, 30), tests=1)
        held.append(low <= true <= high)
    assert value == pytest.approx(mannwhitneyu(attacks, live).statistic / 600)
    assert 0.94 <= np.mean(held) < 0.99
    assert auc_interval(1, (5, 5), tests=20)[0] < 0.6 < auc_interval(1, (40, 40), tests=20)[0]


@pytest.mark.slow
@pytest.mark.parametrize("audit_first", [False, True])
def test_the_floor_shows_who_beats_the_shortcut(audit_first):
    data = write_scenes("background", subjects=120)
    steps = [
        lambda: pad_bench.run("toy-frozen", "holdout", data=data),
        lambda: pad_bench.audit_data(data),
    ]
    for step in steps[:: -1 if audit_first else 1]:
        step()
    rows = pad_bench.leaderboard().query("fold == 'mean' and metric == 'acer'")
    floor = rows.query("role == 'floor'").set_index("attack")
    assert (set(floor["label"]), floor["rank"].isna().all()) == ({"background alone"}, True)
    assert floor["value"]["print"] < floor["value"]["mask"] - 0.15
    assert "Significantly better than it: toy-frozen" in " ".join(
        padbench("leaderboard").stdout.split()
    )


def write_textures(treat):
    """Bona fide textures of 500 pixels. The attacks are further ones, with no more than `treat`."""
    folder, rng, rows = Path("textures"), np.random.default_rng(0), []
    folder.mkdir()
    for index in range(40):
        image = Image.fromarray(rng.normal(128, rng.uniform(10, 30), (500, 500)).astype(np.uint8))
        (treat(image) if index % 2 else image).save(folder / f"{index}.jpg", quality=95)
        rows.append((f"{index}.jpg", "morph" if index % 2 else "bonafide", index // 2, "yes"))
    pd.DataFrame(rows, columns=["path", "label", "subject", "cropped"]).to_csv(
        folder / "manifest.csv", index=False
    )
    return folder


def control_auc(**request):
    return pad_bench.control("results", **request).query(
        "metric == 'auc' and attack == 'unspecified'"
    )


@pytest.mark.slow
def test_the_control_exposes_the_256_pixel_case_and_equalising_mends_it():
    data = write_textures(lambda image: image.resize((256, 256), Image.Resampling.LANCZOS))
    pad_bench.run("sharpness", "holdout", data=data, equalise=True)
    rows = control_auc().set_index("equalised")
    assert rows.loc[False, ["value_attack", "value", "reproduced"]].tolist() == [1, 1, 1]
    assert abs(rows["value"][True] - 0.5) < 0.25
    assert "a control with no attack reproduces" in " ".join(padbench("leaderboard").stdout.split())


def test_the_control_spares_a_real_cue_unless_told_that_it_came_from_enlarging():
    pad_bench.run(
        "sharpness",
        "holdout",
        data=write_textures(lambda i: i.resize((256, 256)).resize((500, 500))),
    )
    assert control_auc()[["value_attack", "reproduced"]].values.tolist() == [[1, 0]]
    assert control_auc(through=256)["reproduced"].item() == 1


@pytest.mark.slow
def test_robustness_changes_both_classes_and_keeps_the_threshold(data):
    rows = pad_bench.run("toy-supervised", "holdout", data=data)
    threshold, models = (
        rows.query("metric == 'acer'")["threshold"].iloc[0],
        sorted(Path("models").iterdir()),
    )
    stressed = pad_bench.robustness(plot="plot.png").set_index("treatment")["value"]
    test = pd.read_csv(next(Path("results").glob("*/*/*/*/test.csv")))
    for name, gain in {"none": 1, "dim 60%": 0.6, "bright 120%": 1.2}.items():
        rejected = (gain * test["score"] >= threshold).groupby(test["attack"].fillna("")).mean()
        assert stressed[name] == pytest.approx((rejected[""] + 1 - rejected[1:].min()) / 2)
    assert (len(stressed), sorted(Path("models").iterdir())) == (22, models)
    board = pd.read_csv(
        io.StringIO(padbench("leaderboard", "--html", "site", "--format", "csv").stdout)
    )
    assert board.dropna(subset="treatment")["value"].tolist() == pytest.approx(
        stressed[1:].tolist()
    )
    assert list(Path("site/downloads").rglob("*robustness*.svg"))
    next(Path("results").rglob("dim-60*.csv")).write_text("")
    assert "robustness scores have been changed" in pad_bench.leaderboard()["set_apart"].item()


def test_classes_in_separate_datasets_are_audited_against_each_other():
    data = write_scenes("background")
    rows = pd.read_csv(data / "manifest.csv")
    for name, part in rows.groupby("label"):
        part.to_csv(data / f"{name}.csv", index=False)
    found = json_rows("data", "audit", data / "bonafide.csv", data / "attack.csv")
    assert flagged(found) == {("background", "print")}


def test_a_fixed_backdrop_makes_no_duplicates():
    data = write_scenes(subjects=8)
    backdrop = np.random.default_rng(0).integers(2, size=(16, 16)).repeat(4, 0).repeat(4, 1) * 255
    for file in data.glob("*.jpg"):
        face = Image.open(file).crop((20, 20, 44, 44))
        scene = Image.fromarray(backdrop.astype(np.uint8)).convert("RGB")
        scene.paste(face, (20, 20))
        scene.save(file, quality=95)
    assert not flagged(json_rows("data", "audit", data))


def test_one_stray_file_does_not_turn_the_control_off():
    data = write_textures(lambda image: image)
    tested = pad_bench.list_samples("holdout", data=data).query(
        "set == 'test' and label == 'attack'"
    )
    for file in set(data.glob("*[13579].jpg")) - {data / tested["id"].iloc[0]}:
        Image.open(file).save(file, quality=5)
    pad_bench.run("sharpness", "holdout", data=data)
    assert control_auc()["reproduced"].item() > 0.5
    assert "trained model's own" in refusal("control", "results", "--set", "size=96")


def test_two_commands_may_store_the_same_floor_at_once(data, monkeypatch):
    def after_another_command(*arguments):
        write_result(*arguments)
        write_result(*arguments)

    monkeypatch.setattr("pad_bench.audit.floor.write_result", after_another_command)
    pad_bench.audit_data(data, protocol="holdout")
    assert set(pad_bench.leaderboard()["role"]) == {"floor"}
