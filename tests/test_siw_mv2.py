import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pad_bench
from helpers import (
    SHARED,
    classes,
    datasets_in,
    figure,
    folds_of,
    json_rows,
    needs_shared,
    padbench,
    write_clip,
)
from pad_bench.api import UserError
from pad_bench.preprocessing import unreadable
from pad_bench.simulation.attacks import ATTACKS
from padbench_plugins.datasets import siw_mv2_lists
from padbench_plugins.datasets.siw_mv2 import SiwMv2

LISTING = SHARED / "listings" / "siw-mv2"
VIDEOS = {
    "covering": {"funny-eye": 179, "partial-eye": 57, "partial-mouth": 29, "paper-glasses": 76},
    "makeup": {"obfuscation": 22, "impersonation": 61, "cosmetic": 52},
    "3d": {
        "half-mask": 72,
        "silicone": 17,
        "transparent-mask": 60,
        "paper-mask": 17,
        "mannequin": 40,
    },
    "2d": {"replay": 98, "print": 135},
}
LISTS = {
    "trainlist_live.txt": "Live_1\n",
    "trainlist_all.txt": "Paper_1\nPaper_1\n",
    "testlist_live.txt": "Live_2\r\n",
    "testlist_all.txt": "Mask_Paper_1\n",
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def jobs(protocol, data):
    return pad_bench.run("toy-supervised", protocol, data=data, dry_run=True).set_index("fold")


@pytest.fixture
def release():
    """The release's names, with its byte-identical pairs, two folders down."""
    pairs = (LISTING / "identical_pairs.txt").read_text().splitlines()
    identical_pairs = dict(line.split() for line in pairs)
    for index, name in enumerate((LISTING / "videos.txt").read_text().split()):
        path = Path("siw/SiW-Mv2/SiW-Mv2", name + [".mov", ".mp4", ".avi", ".MOV"][index % 4])
        write(path, identical_pairs.get(path.stem, path.stem))
    shutil.copytree(LISTING / "pro_3_text", "siw/pro_3_text", copy_function=shutil.copyfile)
    return "siw"


@needs_shared
def test_protocol_one(release):
    job = jobs("holdout", release).iloc[0]
    assert job.train_bona_fide + job.dev_bona_fide == 524
    assert job.train_attacks + job.dev_attacks == 533
    assert (job.test_bona_fide, job.test_attacks) == (261, 362)
    for name, checksum in siw_mv2_lists.CHECKSUMS.items():
        assert hashlib.sha256((LISTING / "pro_3_text" / name).read_bytes()).hexdigest() == checksum


@needs_shared
def test_the_four_and_fourteen_folds(release):
    counts = {species: n for group in VIDEOS.values() for species, n in group.items()}
    assert set(counts) == set(ATTACKS)
    single, left_out = jobs("single-category", release), jobs("leave-one-attack-out", release)
    assert (list(single.index), set(left_out.index)) == (list(VIDEOS), set(counts))
    for table in (single, left_out):
        for name, job in table.iterrows():
            seen = set(VIDEOS[name]) if table is single else set(counts) - {name}
            assert set(job.train_species) == set(job.dev_species) == seen
            assert set(job.test_species) == set(counts) - seen
            assert job.test_attacks == sum(counts[species] for species in job.test_species)
            assert job.test_bona_fide == 261
    assert left_out.train_attacks["replay"] + left_out.dev_attacks["replay"] == 474


@needs_shared
def test_the_official_protocols(release):
    first, third = (folds_of(name, release)[0] for name in ("siw-mv2-1", "siw-mv2-3"))
    assert [classes(first.train + first.dev), classes(first.test_samples)] == [
        (524, 533),
        (261, 362),
    ]
    assert classes(third.train + third.dev) == (407, 447)
    tests = [(72, 65), (8, 46), (37, 18), (39, 18), (26, 18)]
    assert list(map(classes, third.tests.values())) == tests
    (dataset,) = datasets_in(release)
    for name, counts in {
        "B_spoof": (108, 275),
        "C_race": (52, 39),
        "D_age": (140, 60),
        "E_ill": (151, 60),
    }.items():
        ids = dataset.lists(f"train_{name}.txt")
        assert classes([sample for sample in dataset.samples if sample.id in ids]) == counts


@needs_shared
def test_the_releases_own_faults_are_reported_as_known(release, monkeypatch):
    monkeypatch.setattr(unreadable, "why_unreadable", lambda path: None)
    rows = pd.DataFrame(json_rows("data", "check", release))
    found = rows.query("status != 'ok'").groupby(["check", "status"]).size().to_dict()
    assert found == {
        ("identical", "known"): 3,
        ("identical", "note"): 3,
        ("missing", "known"): 11,
        ("subjects", "not checked"): 1,
    }


@needs_shared
@pytest.mark.slow
def test_real_clips_go_through_decoding_and_mtcnn():
    portraits = iter(sorted((SHARED / "frll" / "neutral_front").glob("*.jpg")))
    kinds = {"Live/Live": 1, "Spoof/Replay/Replay": 1.2, "Spoof/Silicone/Mask_Silicone": 1.2}
    for kind, gain in kinds.items():
        listed = "live" if gain == 1 else "all"
        for split, count in {"train": 3, "test": 2}.items():
            stems = (LISTING / "pro_3_text" / f"{split}list_{listed}.txt").read_text().split()
            stems = sorted({s for s in stems if s.rpartition("_")[0] == Path(kind).name})
            for turns, stem in enumerate(stems[:count]):
                still = Image.open(next(portraits)).resize((240, 240))
                pixels = (np.asarray(still) * gain * 0.8).astype(np.uint8)
                frames = [np.rot90(np.roll(pixels, shift, 1), -turns).copy() for shift in (0, 4)]
                path = Path("siw", kind).with_name(stem + [".mov", ".mp4"][turns % 2])
                write_clip(path, frames, rotation=90 * turns)
    shutil.copytree(LISTING / "pro_3_text", "pro_3_text")
    run = ["run", "--detector", "toy-supervised", "--protocol", "single-category", "--data", "siw"]
    page = padbench(*run).stdout
    assert "INCOMPLETE: 15 of 1,700 videos" in " ".join(page.split())
    assert "Every test sample got a score" in page
    assert figure(json_rows(*run), fold="2d", attack="silicone", metric="apnrr")["value"] == 0


@pytest.fixture
def small():
    for name in ("Live/Live_1", "Live/Live_2", "Spoof/Print/Paper_1", "Spoof/M/Mask_Paper_1"):
        write(Path("siw", name + ".mov"), name)
    return Path("siw")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves LISTS on loopback in the publisher's place."""
    for name, text in LISTS.items():
        write(tmp_path / "served" / name, text)
    checksums = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in LISTS.items()}
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(siw_mv2_lists, "URL", f"http://127.0.0.1:{http.server_port}/")
        monkeypatch.setattr(siw_mv2_lists, "CHECKSUMS", checksums)
        yield tmp_path / "served"
        http.shutdown()


def test_lists_are_downloaded_once(small, server):
    samples = SiwMv2().load(small).samples
    assert [(s.species, s.split) for s in samples] == [
        (None, "train"),
        (None, "test"),
        ("paper-mask", "test"),
        ("print", "train"),
    ]
    shutil.rmtree(server)
    assert SiwMv2().load(small).samples == samples


def test_a_changed_or_missing_download_is_refused_with_a_remedy(small, server):
    write(server / "testlist_live.txt", "Live_1")
    with pytest.raises(UserError, match=r"testlist_live.txt \(its checksum is wrong\).*pro_3_text"):
        SiwMv2().load(small)
    (server / "testlist_live.txt").unlink()
    with pytest.raises(UserError, match=r"Cannot download.*pro_3_text"):
        SiwMv2().load(small)


def test_lists_beside_the_data_come_first(small, server):
    server.rename(small / "pro_3_text")
    assert len(SiwMv2().load(small).samples) == 4


@needs_shared
def test_edited_lists_and_further_videos_never_pass_for_the_release(release):
    write(Path(release, "SiW-Mv2/SiW-Mv2/Spoof/Replay/Replay_500.mov"), "mine")
    lists = Path(release, "pro_3_text")
    for file in lists.iterdir():
        write(file, "\r\n".join(file.read_text().split()[::-1]))
    dataset = SiwMv2().load(Path(release))
    assert (len(dataset.samples), len(dataset.unlisted), dataset.incomplete) == (1700, 1, None)
    write(lists / "test_A_pretrain.txt", "Live_1")
    with pytest.raises(UserError, match="not SiW-Mv2's official list"):
        jobs("siw-mv2-3", release)
    (lists / "trainlist_live.txt").write_text(
        (lists / "trainlist_live.txt").read_text() + " Live_0"
    )
    assert "not the official trainlist_live.txt" in SiwMv2().load(Path(release)).incomplete
