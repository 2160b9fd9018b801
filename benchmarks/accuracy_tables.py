"""What the accuracy benchmarks share: their data, and tables of the results that they store."""

import shutil

import pandas as pd

import pad_bench

SEEDS = [0, 1, 2]
NUAA_KEEP_EVERY = 10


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


def results_table(folder, metrics):
    """One row for each run in the folder of a protocol, the one with the lowest headline first.

    The headline is also given for each fold, or for each test set if there are several.
    """
    table = {}
    for label, rows in pad_bench.leaderboard(folder, metrics=metrics).groupby("label"):
        headline = rows.query("fold == 'mean' and metric == 'headline'").iloc[-1]
        rows = rows[rows["attack"].isin([headline["attack"], "all"])]
        means = rows[(rows["fold"] == "mean") & (rows["test_set"] == headline["test_set"])]
        cells = {
            "order": headline["value"],
            "headline": percent(headline, interval=True),
            "seed SD": f"{100 * headline['seed_sd']:.1f}",
        }
        for metric in metrics:
            row = means[means["metric"] == metric].iloc[-1]
            cells[metric] = percent(row, interval=metric == "auc")
        for _, row in rows.query("metric == 'headline' and fold != 'mean'").iterrows():
            cells[row["fold"] if row["test_set"] == "test" else row["test_set"]] = percent(row)
        table[label] = cells | {"training s": f"{float(headline['training_seconds'] or 0):.0f}"}
    ordered = pd.DataFrame(table).T.sort_values("order").drop(columns="order")
    return ordered.to_markdown(disable_numparse=True)
