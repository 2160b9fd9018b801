"""How often the 95% intervals that padbench prints hold the truth, on simulated subjects.

Targets: at least 93% in every row. At 200 subjects and 10% error, at most 98% for APCER, BPCER and
EER at a given threshold.

Scores are normal with unit variance. Half of that variance is the subject's, and all folds, seeds
and systems share it. The classes lie so that both rates at 0 equal the stated error. The dev set
has half as many subjects as the test set.

The truth is the figure on endlessly many test subjects, at the threshold that the dev set gave.
With several seeds, it is that figure's mean over endlessly many trainings.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from pad_bench.evaluation import estimation
from pad_bench.evaluation.comparison import compare_systems
from pad_bench.evaluation.estimation import Bootstrap, estimate_table
from pad_bench.evaluation.keys import Aggregate
from pad_bench.evaluation.measurement import fixed_threshold
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.metrics.threshold_rules import ThresholdRule
from pad_bench.registry import Registry
from pad_bench.results.record import Recipe, Record
from pad_bench.results.store import StoredJob
from pad_bench.scores.layouts import Layout
from pad_bench.scores.reading import ScoreFile
from pad_bench.splits.protocol import Headline, Protocol
from pad_bench.tabular.labels import LabelMeanings

SUBJECTS, ERRORS = (6, 10, 20, 50, 200), (0.02, 0.1, 0.3)
METRICS = load_metrics(Registry())
# Every run has the default seed, and so the same draws.
estimation.draw_resamples = cache(estimation.draw_resamples)
GIVEN, DEV_EER, DEV_BPCER = (
    ThresholdRule("given", given=0),
    ThresholdRule("eer"),
    ThresholdRule("bpcer", "5"),
)
RUNS, CLOSE_TO_TARGET, CLOSER_RUNS = 200, 96.5, 1500
"""A cell that comes close to the target is measured again, more finely and on new draws."""
SEED_SD = 0.25
"""How far a training moves the attacks' scores."""
TRAININGS = 400
"""The truth over seeds is the mean of this many further trainings."""


@dataclass(frozen=True)
class Case:
    name: str
    metrics: tuple[str, ...]
    rule: ThresholdRule = DEV_BPCER
    shifts: tuple[float, ...] = (0,)
    """How much easier than the stated error each species is."""
    attack: Aggregate = Aggregate.ALL
    folds: int = 1
    seeds: int = 1
    samples: int = 5
    """Of each subject, in each class or species."""
    rival_shifts: tuple[float, ...] = ()
    """If given, the figure is the paired difference to a system with these."""


CASES = [
    Case("given threshold", ("apcer", "bpcer", "acer", "eer", "auc"), GIVEN),
    Case("dev EER threshold", ("apcer", "bpcer", "acer"), DEV_EER),
    Case("dev 5% BPCER threshold", ("apcer", "bpcer", "acer")),
    Case("worst of 5 equal species", ("apcer", "acer"), shifts=(0,) * 5),
    Case(
        "mean of 3 folds", ("apcer", "acer", "eer"), shifts=(0, 0.5), attack=Aggregate.MEAN, folds=3
    ),
    Case("mean of 2 seeds", ("apcer", "acer", "eer"), seeds=2),
    Case("mean of 3 seeds", ("apcer", "acer", "eer"), seeds=3),
    Case("difference", ("apcer", "acer", "eer", "auc"), rival_shifts=(0.3,)),
    Case("difference, 1 sample each", ("apcer", "acer"), samples=1, rival_shifts=(0.3,)),
    Case("difference, worst of 5", ("acer",), shifts=(0,) * 5, rival_shifts=(0, 1, 1, 1, 1)),
    Case("difference, 2 folds, 2 seeds", ("acer",), folds=2, seeds=2, rival_shifts=(0.3,)),
]


class Simulation:
    """One draw of dev and test subjects, on which any number of models can be scored."""

    def __init__(self, case, subjects, error, rng):
        self.case, self.rng, self.half_gap = case, rng, -ndtri(error)
        self.dev, self.test = (rng.normal(size=(2, n, 1)) for n in (subjects // 2, subjects))

    def scores(self, subjects, centres):
        """(classes, subjects, samples). The first centre is that of the bona fide samples."""
        own = subjects[np.minimum(np.arange(len(centres)), 1)]
        noise = self.rng.normal(size=(*own.shape[:2], self.case.samples))
        return centres[:, None, None] + (own + noise) / 2**0.5

    def centres(self, shifts):
        training = self.rng.normal(0, SEED_SD) if self.case.seeds > 1 else 0
        return np.append(-self.half_gap, self.half_gap + np.array(shifts) + training)

    def system(self, shifts):
        """A run's scores, and the truth of each metric."""
        case, test_sets, records, models = self.case, [], [], []
        folds = [f"fold-{number}" for number in range(case.folds)]
        headline = Headline(metric=case.metrics[0], attack=case.attack.value)
        for fold, seed in product(folds, range(case.seeds)):
            models.append(self.centres(shifts))
            test, dev = (score_file(self.scores(s, models[-1])) for s in (self.test, self.dev))
            test_sets.append(
                ScoredTestSet(fold, seed, "test", test, None if case.rule == GIVEN else dev)
            )
            records.append(record(fold, folds, seed, headline))
        jobs = [StoredJob(Path(), each) for each in records]
        system = SystemScores("simulated", test_sets, case.rule, headline, "sample", jobs=jobs)
        if case.seeds == 1:
            thresholds = [fixed_threshold(system, trial) for trial in test_sets]
        else:
            models = [self.centres(shifts) for _ in range(TRAININGS)]
            live = (np.sort(self.scores(self.dev, centres)[0], axis=None) for centres in models)
            thresholds = [scores[-1 - len(scores) // 20] for scores in live]
        return system, true_figures(np.array(models), np.array(thresholds), case.attack)


def true_figures(centres, thresholds, attack):
    """By metric, as the mean over the models. Pooled figures hold for one species or a mean."""
    live, attacks, cuts = centres[:, :1], centres[:, 1:], thresholds[:, None]
    over_species = np.mean if attack is Aggregate.MEAN else np.max
    apcer, bpcer = over_species(ndtr(cuts - attacks), axis=1).mean(), ndtr(live - cuts).mean()
    return {
        "apcer": apcer,
        "bpcer": bpcer,
        "acer": (apcer + bpcer) / 2,
        "eer": ndtr((live - attacks) / 2).mean(),
        "auc": ndtr((attacks - live) / 2**0.5).mean(),
    }


def score_file(scores):
    kind, subject, _ = np.indices(scores.shape).reshape(3, -1)
    columns = {
        "score": scores.ravel(),
        "species": pd.Categorical.from_codes(kind - 1, list("abcde")),
        "subject": (subject + 1).astype(np.uint64),
        "line": np.arange(scores.size),
    }
    layout = Layout("", [], {}, LabelMeanings(), "attack")
    return ScoreFile("simulated", layout, "attack", False, True, pd.DataFrame(columns))


def record(fold, folds, seed, headline):
    about = {"preset": "", "dataset": "", "data_digest": "", "incomplete": None}
    protocol = Protocol(name="simulated", version=1, headline=headline)
    recipe = Recipe.model_construct(
        protocol=protocol, fold=fold, all_folds=folds, seed=seed, **about
    )
    return Record.model_construct(recipe=recipe, warnings=[])


def one_run(case, subjects, error, number):
    """For each metric, whether its interval holds the truth, and its width."""
    simulation = Simulation(case, subjects, error, np.random.default_rng([subjects, number]))
    metrics, plan = {name: METRICS[name] for name in (*case.metrics, "bpcer")}, Bootstrap()
    system, truth = simulation.system(case.shifts)
    if case.rival_shifts:
        rival, its_truth = simulation.system(case.rival_shifts)
        table = compare_systems(system, rival, metrics, (), plan, 0).table
        truth = {name: its_truth[name] - truth[name] for name in truth}
    else:
        table = estimate_table(system, metrics, (), plan)
    rows = {name: table.row(replace(table.headline.key, metric=name)) for name in case.metrics}
    return [(r["low"] <= truth[n] <= r["high"], r["high"] - r["low"]) for n, r in rows.items()]


def measured(pool, case, subjects, error):
    """Each metric's coverage and mean width, in percent."""

    def mean_of(numbers):
        runs = pool.map(partial(one_run, case, subjects, error), numbers, chunksize=25)
        return 100 * np.mean(list(runs), axis=0)

    found = mean_of(range(RUNS))
    if found[:, 0].min() < CLOSE_TO_TARGET:
        return mean_of(range(RUNS, RUNS + CLOSER_RUNS))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a part of the cases' names")
    args = parser.parse_args()
    print(f"Coverage in % at errors of {ERRORS}, and in brackets the mean width at the second")
    print(f"{'subjects':36}", *(f"{count:>23}" for count in SUBJECTS))
    with ProcessPoolExecutor() as pool:
        for case in (case for case in CASES if args.only in case.name):
            found = np.empty((len(SUBJECTS), len(ERRORS), len(case.metrics), 2))
            for (row, subjects), (column, error) in product(enumerate(SUBJECTS), enumerate(ERRORS)):
                found[row, column] = measured(pool, case, subjects, error)
            for index, metric in enumerate(case.metrics):
                cells = [
                    " ".join(f"{held:5.1f}" for held in each[:, 0]) + f" ({each[1, 1]:3.0f})"
                    for each in found[:, :, index]
                ]
                print(f"{case.name:30}{metric:6}", *cells, flush=True)


if __name__ == "__main__":
    main()
