"""How often the 95% intervals hold the truth, on simulated subjects with correlated samples.

Target, at 200 subjects and 10% error: 92 to 98% for APCER, BPCER and EER.

Each subject has 5 bona fide samples and 5 attacks. Scores are normal with unit variance, and half
of that variance is the subject's. The classes lie so that both rates at 0 equal the stated error.
Where there are several species they are equally hard, the worst case for the worst one's interval.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pad_bench.analysis.figures import Bootstrap, figure_rows
from pad_bench.analysis.metric_set import load_metrics
from pad_bench.analysis.rules import Rule
from pad_bench.analysis.system import System, Trial
from pad_bench.registry import Registry
from pad_bench.scores.layouts import Layout
from pad_bench.scores.reading import ScoreFile
from pad_bench.splits.protocol import Headline

SAMPLES, CORRELATION = 5, 0.5
# Subjects, error and species
CASES = [(200, 0.1, 1), (50, 0.1, 1), (20, 0.1, 1), (100, 0.02, 1), (20, 0.02, 1), (100, 0.1, 5)]
NAMES = ["apcer", "bpcer", "eer", "acer", "apcer@bpcer=10"]
METRICS = {name: metric for name, metric in load_metrics(Registry()).items() if name in NAMES}


def simulated_system(subjects, error, species, rng):
    own, noise = rng.normal(size=(2, subjects, 1)), rng.normal(size=(2, subjects, SAMPLES))
    centres = ndtri(error) * np.array([1, -1]).reshape(2, 1, 1)
    scores = centres + CORRELATION**0.5 * own + (1 - CORRELATION) ** 0.5 * noise
    is_attack, subject, take = np.indices(scores.shape).reshape(3, -1)
    rows = pd.DataFrame(
        {
            "score": scores.ravel(),
            "species": pd.Categorical.from_codes(
                np.where(is_attack, take % species, -1), list("abcde")
            ),
            "subject": (subject + 1).astype(np.uint64),
        }
    )
    file = ScoreFile("simulated", Layout("", [], {}, {}, "attack"), "attack", False, True, rows)
    trial = Trial("all", 0, "test", file, None)
    return System("simulated", [trial], Rule("given", given=0), Headline(metric="eer"), "sample")


def one_run(subjects, error, species, seed):
    system = simulated_system(subjects, error, species, np.random.default_rng([subjects, seed]))
    rows = figure_rows(system, METRICS, (), Bootstrap(seed=seed))
    rows = rows[(rows["attack"] == "all") & rows["metric"].isin(METRICS)]
    return rows.assign(holds=(rows["low"] <= error) & (error <= rows["high"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    print("Coverage, and in brackets the share of intervals that are flagged as weak")
    print("subjects error species", *(f"{name:>15}" for name in NAMES))
    with ProcessPoolExecutor() as pool:
        for subjects, error, species in CASES:
            each = pool.map(partial(one_run, subjects, error, species), range(runs), chunksize=50)
            shares = pd.concat(each).groupby("metric")[["holds", "weak"]].mean().loc[NAMES]
            cells = [f"{holds:8.1%} ({weak:4.0%})" for holds, weak in shares.to_numpy()]
            # The truth of the last is known only where the error is 10%.
            print(f"{subjects:8}{error:6.0%}{species:8}", *cells[: 4 + (error == 0.1)], flush=True)


if __name__ == "__main__":
    main()
