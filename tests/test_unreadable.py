"""A file that is unreadable or cut short is the data's fault, and never helps a detector."""

from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pad_bench
from helpers import by_metric, enter, padbench, save, write_clip, write_listing
from pad_bench.media.frames import why_unreadable

NOISE = list(np.random.default_rng(0).integers(256, size=(50, 48, 64, 3), dtype=np.uint8))


def cut(file, share):
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])


def assert_unranked(reason):
    row = pad_bench.leaderboard().iloc[0]
    assert pd.isna(row["rank"])
    assert reason in row["set_apart"]


def test_unreadable_attacks_do_not_count_as_caught(data):
    """The replays are as bright as the bona fide samples, so some must get through."""
    for file in data.glob("replay-*-0.png"):
        file.write_text(f"version https://git-lfs\noid {file.name}")
    rows = pad_bench.run("toy-frozen", "holdout", data=data).query("fold == 'holdout'")
    stored = pd.read_csv(next(Path("results").rglob("test.csv")))
    assert stored["score"].notna().all()
    replay = stored[stored["attack"] == "replay"]
    assert set(replay["video"].str[-5:]) == {"1.png"}
    row = by_metric(rows, "replay").loc["apcer"]
    assert row.value == (replay["score"] < row.threshold).mean()
    assert by_metric(rows).value["headline"] == by_metric(rows).value["acer"]
    assert rows["incomplete"].all()
    assert_unranked("10 of 80 files cannot be read")


def test_a_training_file_counts_even_if_the_detector_does_not_train(data):
    name = pad_bench.list_samples("holdout", data=data).query("set == 'train'")["id"].iloc[0]
    cut(data / name, 0.5)
    pad_bench.run("toy-frozen", "holdout", data=data)
    assert_unranked("1 of 80 files cannot be read")


def test_entered_scores_of_unreadable_files_are_left_out_too():
    data = write_listing("data")
    name = pad_bench.list_samples("holdout", data=data).query("set == 'test'")["id"].iloc[-1]
    (data / name).write_text("lost")
    enter("vendor", 2)
    assert name not in set(pd.read_csv(next(Path("results").rglob("test.csv")))["video"])
    assert_unranked("1 of 240 files cannot be read")


def test_run_does_not_rank_a_cut_video_or_a_copy_with_another_label(data):
    clip = write_clip(data / "clip.mkv", NOISE)
    manifest = data / "manifest.csv"
    save(manifest.read_text() + "clip.mkv,attack,print,2d,000,yes\n", manifest)
    cut(clip, 0.5)
    (data / "mask-1-0.png").write_bytes((data / "live-1-0.png").read_bytes())
    padbench("data", "check", data, code=1)
    pad_bench.run("toy-frozen", "holdout", data=data)
    assert_unranked("1 of 81 files cannot be read; identical files have other labels: live-1-0.png")


@pytest.mark.parametrize("share", [0.3, 0.85])
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mkv", "libx264"),
        ("a.webm", "libvpx"),
        ("a.avi", "mjpeg"),
        ("a.avi", "mpeg4"),
        ("a.flv", "libx264"),
        ("a.mp4", "libx264"),
    ],
)
def test_a_video_that_is_cut_short_is_a_fault(name, codec, share):
    clip = write_clip(Path(name), NOISE, codec)
    assert why_unreadable(clip) is None
    cut(clip, share)
    assert why_unreadable(clip)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_sound_that_outlasts_the_picture_is_no_fault_and_hides_no_cut(name):
    with av.open(name, "w", options={"movflags": "faststart"} if "mp4" in name else {}) as file:
        video, audio = file.add_stream("libx264", rate=25), file.add_stream("aac", rate=8000)
        video.height, video.width = NOISE[0].shape[:2]
        for pixels in NOISE:
            file.mux(video.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        file.mux(video.encode())
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 32000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        file.mux(audio.encode(silence) + audio.encode())
    assert why_unreadable(Path(name)) is None
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    assert why_unreadable(Path(name))
    Path(name).write_bytes(whole)
    cut(Path(name), 0.6)
    assert "cut short" in why_unreadable(Path(name))


def test_a_folder_may_lose_a_frame_but_not_a_run_of_them():
    Path("clip").mkdir()
    for number, pixels in enumerate(NOISE):
        Image.fromarray(pixels).save(f"clip/{number}.png")
    Path("clip/2.png").write_text("lost")
    assert why_unreadable(Path("clip")) is None
    for number in range(25, 50):
        Path(f"clip/{number}.png").write_text("lost")
    assert "5 of its 10 parts" in why_unreadable(Path("clip"))
