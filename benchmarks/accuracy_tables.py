"""What the accuracy benchmarks share: their data, and tables of the results that they store."""

import shutil

import pandas as pd

import pad_bench

SEEDS = [0, 1, 2]
NUAA_KEEP_EVERY = 10
KEY_COLUMNS = ["fold", "test_set", "attack"]


def thinned_nuaa(source, work):
    """A copy of NUAA with every tenth picture. Neighbouring pictures are nearly the same."""
    thinned = work / "nuaa-thinned"
    if not thinned.exists():
        for file in source.rglob("*Raw/*/*.jpg"):
            if int(file.stem.rpartition("_")[2]) % NUAA_KEEP_EVERY == 0:
                copy = thinned.joinpath(*file.parts[-3:])
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy)
    return thinned


def simulated(portraits, work, kind):
    """The attacks or the morphs that are simulated from the portraits."""
    folder = work / f"london-{kind}"
    if not folder.exists():
        pad_bench.simulate(portraits, folder, kind=kind)
    return folder


def percent(row, *, interval=False):
    text = f"{100 * row['value']:.1f}"
    return f"{text} ({100 * row['low']:.0f} to {100 * row['high']:.0f})" if interval else text


def results_table(folder, headline_metric, metrics):
    """One row for each run in the folder of a protocol, the one with the lowest headline first.

    The headline's metric is also given for each fold, or for each test set if there are several.
    """
    table = {}
    board = pad_bench.leaderboard(folder, metrics=[headline_metric, *metrics])
    for label, rows in board.groupby("label"):
        headline = rows.query("fold == 'mean' and metric == 'headline'").iloc[-1]
        cells = {
            "order": headline["value"],
            headline_metric: percent(headline, interval=True),
            "seed SD": f"{100 * headline['seed_sd']:.1f}" if headline["seeds"] > 1 else "",
        }
        is_overall = (rows[KEY_COLUMNS] == headline[KEY_COLUMNS]).all(axis=1)
        for _, row in rows[is_overall & rows["metric"].isin(metrics)].iterrows():
            cells[row["metric"]] = percent(row, interval=row["metric"] == "auc")
        parts = rows.query("metric == @headline_metric and fold != 'mean' and attack == 'all'")
        for _, row in parts.iterrows():
            cells[row["fold"] if row["test_set"] == "test" else row["test_set"]] = percent(row)
        table[label] = cells
    ordered = pd.DataFrame(table).T.sort_values("order").drop(columns="order")
    return ordered.to_markdown(disable_numparse=True)
