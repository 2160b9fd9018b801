import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import sem, ttest_rel

import pad_bench
from helpers import SHARED, enter, needs_shared, padbench, refusal, save, write_listing
from pad_bench.metrics.differences import Resampled
from pad_bench.metrics.intervals import SeedNoise, bootstrap_bounds
from pad_bench.metrics.ranking import holm, who_beats_whom
from pad_bench.preprocessing import unreadable
from pad_bench.storage import file_digest


@pytest.fixture
def listing():
    return write_listing("data", 100)


def headlines(*results):
    rows = pad_bench.leaderboard(results)
    return rows.query("metric == 'headline' and fold == 'mean'").set_index("label")


def resampled(errors, rng):
    """Each system's mean error over subjects, then that of 1,000 shared resamples."""
    count = errors.shape[-1]
    draws = np.vstack([np.ones(count), rng.multinomial(count, [1 / count] * count, 1000)])
    systems = []
    for by_seed in (errors @ draws.T / count).reshape(len(errors), -1, 1001):
        seeds, mean = len(by_seed), by_seed.mean(axis=0)
        noise = SeedNoise(sem(by_seed[:, 0]), seeds - 1) if seeds > 1 else SeedNoise()
        systems.append(Resampled(np.array([mean, mean]), count, 0, noise))
    return systems


def test_holm_steps_down_and_stops_at_the_first_failure():
    assert holm(np.array([0.04, 0.012, 0.001, 0.03])).tolist() == [False, True, True, False]


def test_two_systems_part_where_a_paired_t_test_parts_them():
    rng, agreed = np.random.default_rng(0), 0
    for _ in range(100):
        errors = rng.normal(size=60) + rng.normal([[0], [0.35]], 1, (2, 60))
        agreed += who_beats_whom(resampled(errors, rng)).any() == (ttest_rel(*errors).pvalue < 0.05)
    assert agreed >= 96


def test_noise_seldom_decides_a_rank_among_ten_equal_systems():
    rng = np.random.default_rng(0)
    boards = [
        who_beats_whom(resampled(rng.binomial(5, 0.2, (10, 50)) / 5, rng)) for _ in range(200)
    ]
    assert np.mean([board.any() for board in boards]) <= 0.06


def test_training_noise_seldom_decides_a_rank_or_an_interval():
    rng, parted, held = np.random.default_rng(0), [], []
    for _ in range(300):
        errors = rng.normal(0.3, 0.05, (2, 3, 1)) + rng.normal(0, 0.1, (2, 3, 100))
        systems = resampled(errors, rng)
        parted.append(who_beats_whom(systems).any())
        low, high = bootstrap_bounds(systems[0].values, 100, systems[0].seeds)
        held.append(low <= 0.3 <= high)
    assert np.mean(parted) <= 0.06
    assert np.mean(held) >= 0.93


def test_declining_bona_fides_shows_in_every_figure(listing):
    rows = pad_bench.list_samples("holdout", data="data")
    is_attack = rows["label"] == "attack"
    rows["score"] = is_attack.where(is_attack | (rows.index % 2 == 0)).astype(float)
    pad_bench.enter("shy", save(rows[["id", "score"]]), protocol="holdout", data="data")
    board = pad_bench.leaderboard()
    assert board["value"].tolist() == pytest.approx([0.25] * len(board))


def test_folders_merge_into_one_board_with_the_runs_own_figures(listing):
    good = enter("good", 4, out="here")
    enter("as good", 4, out="there", seed=1)
    enter("poor", 0.5, out="there")
    shutil.copytree("here", "copy")
    board = headlines("there", "here", "copy")
    assert board["rank"].to_dict() == {"good": 1, "as good": 1, "poor": 3}
    own = good.query("metric == 'headline' and fold == 'mean'").iloc[0]
    assert (
        board.loc["good", ["value", "low", "high"]].tolist()
        == own[["value", "low", "high"]].tolist()
    )
    assert max(map(len, padbench("leaderboard", "here", "there").stdout.splitlines())) <= 80


def test_it_needs_neither_torch_nor_the_data_and_repeats_its_bytes(listing):
    enter("a", 2)
    shutil.rmtree("data")
    shutil.copytree("results", "moved")
    code = "import pad_bench, sys; pad_bench.leaderboard('moved', html='two')\n"
    code += "sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    pad_bench.leaderboard(html="one")
    one, two = (
        {f.name: f.read_bytes() for f in Path(site).rglob("*.*")} for site in ("one", "two")
    )
    assert one == two


@pytest.mark.slow
def test_what_cannot_be_compared_is_set_apart_with_the_reason(listing):
    def job(name):
        return next(Path("results").glob(f"*/*/{name}-*/print-*"))

    rules = "name = 'p'\nversion = {}\nfolds = {{each = 'attack', train_on = 'others'}}\n{}"
    for name, version, more in [
        ("old", 1, ""),
        ("other-rules", 2, "frames = 3"),
        *((n, 2, "") for n in "abcdefg"),
    ]:
        enter(name, 2, protocol=save(rules.format(version, more), "p.toml"))
    shutil.rmtree(job("c"))
    for name in "de":
        file = job(name) / "test.csv"
        old = file_digest(file)
        pd.read_csv(file, dtype=str)[1:].to_csv(file, index=False)
    record = job("e") / "record.json"
    record.write_text(record.read_text().replace(old, file_digest(file)).replace("seal", "x"))
    record = job("g") / "record.json"
    record.write_text(record.read_text().replace('"dev": "dev.csv"', '"dev": "test.csv"'))
    (job("f") / "record.json").write_text('{"format": 99}')

    board = headlines("results")
    assert list(board.index[board["set_apart"].isna()]) == ["a", "b"]
    reasons = {
        "old": "version 1 of the protocol, not 2",
        "other-rules": "different rules",
        "c": "incomplete: it lacks the folds print",
        "d": "test.csv has been changed",
        "e": "its samples or labels differ from those of the other runs",
        "f": "incomplete",
        "g": "record.json has been changed",
    }
    for name, reason in reasons.items():
        assert reason in board["set_apart"][name]
    assert "written by a newer padbench" in " ".join(padbench("leaderboard").stdout.split())


def test_check_fails_once_a_committed_table_is_stale(listing):
    enter("a", 2)
    table = padbench("leaderboard", "--format", "markdown").stdout
    padbench("leaderboard", "--check", save(table.replace("\n", "\r\n"), "board.md"))
    enter("b", 1)
    assert "| b " in padbench("leaderboard", "--check", "board.md", code=1).stdout


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[:-1], "lacks 1 dev and test samples"),
        (lambda rows: rows.replace({"id": {rows["id"][0]: "x.png"}}), "has no sample 'x.png'"),
        (lambda rows: rows.assign(label="bonafide", attack=""), "the other label"),
        (lambda rows: pd.concat([rows, rows[-1:].assign(score=9)]), "a second score"),
        (lambda rows: rows.assign(score=rows["score"].mask(rows["set"] == "dev")), "no dev bona"),
        (lambda rows: rows.assign(score=rows["score"].mask(rows["label"] == "attack")), "attack"),
    ],
)
def test_an_entered_file_must_match_the_sample_list(listing, change, cause):
    file = save(change(pad_bench.list_samples("holdout", data="data").assign(score=0.5)))
    assert cause in refusal("enter", "x", file, "--protocol", "holdout", "--data", "data")
    assert not Path("results").exists()


def test_entered_scores_may_differ_by_fold_and_mean_bona_fide(listing):
    request = {"protocol": "leave-one-attack-out", "data": "data"}
    rows = pad_bench.list_samples(**request)
    rows["score"] = ((rows["label"] == "bonafide") == (rows["fold"] == "print")).astype(int)
    rows = pad_bench.enter("x", save(rows), higher_means="bona-fide", **request)
    auc = rows.query("metric == 'auc' and attack == 'all'").set_index("fold")["value"]
    assert auc.to_dict() == {"print": 1, "replay": 0, "mean": 0.5}


@pytest.mark.slow
@needs_shared
def test_published_figures_stand_unranked_beside_the_real_dataset_only(monkeypatch):
    monkeypatch.setattr(unreadable, "why_unreadable", lambda path: None)
    for name in (SHARED / "listings/siw-mv2/videos.txt").read_text().split():
        Path("siw", name).parent.mkdir(parents=True, exist_ok=True)
        Path("siw", f"{name}.mov").touch()
    shutil.copytree(SHARED / "listings/siw-mv2/pro_3_text", "siw/pro_3_text")
    for protocol in ("single-category", "siw-mv2-3"):
        enter("ours", 2, "siw", protocol)
    cited = pad_bench.leaderboard().query("role == 'published'").set_index("detector")
    table = pd.read_csv(SHARED / "reference/published-results.csv").query("method == 'TACL'")
    printed = table["value"][table["fold"].str.endswith("->average")].mean()
    assert cited["value"]["TACL"] == pytest.approx(printed / 100, abs=1e-4)
    assert (cited["draft"]["TACL"], cited["draft"]["SRENet"]) == (True, False)
    assert cited["rank"].isna().all()
    assert "TACL (DRAFT)" in padbench("leaderboard").stdout

    enter("ours", 2, write_listing("siw-mv2"), "leave-one-attack-out", out="lookalike")
    assert "published" not in set(pad_bench.leaderboard("lookalike")["role"])
