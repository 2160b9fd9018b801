"""A system under test: the scores of a stored run, or of one score file with its dev set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pad_bench.evaluation.keys import HEADLINE, EstimateKey, Over
from pad_bench.evaluation.threshold_rules import ThresholdRule
from pad_bench.results.record import Recipe, Record
from pad_bench.scores.reading import ScoreFile
from pad_bench.splits.protocol import AS_DISTRIBUTED, Headline, Protocol
from pad_bench.tabular.vocabulary import name_key


@dataclass(frozen=True)
class ScoredTestSet:
    """One scored test set, with the dev scores of the same model."""

    fold: str
    seed: int
    test_set: str
    test: ScoreFile
    dev: ScoreFile | None
    as_distributed: bool = False
    """It is the unranked twin of an equalised test set."""

    @property
    def stored_name(self) -> str:
        """The test set's name in a record."""
        return self.test_set + AS_DISTRIBUTED if self.as_distributed else self.test_set


@dataclass(frozen=True)
class SystemScores:
    name: str
    test_sets: list[ScoredTestSet]
    rule: ThresholdRule | None
    headline: Headline
    level: str
    """What a row is: `video`, `frame`, or `sample` where the scores name no video."""
    shared: int = 0
    """The test samples that are in the dev set too."""
    records: Sequence[Record] = ()
    """A run's, one for each job."""
    rejects_non_responses: bool = False
    """Every figure counts a non-response as a rejection, and not only the headline."""

    @property
    def recipes(self) -> list[Recipe]:
        return [record.recipe for record in self.records]

    @property
    def counted(self) -> str:
        """What the output calls the things that are counted. It never calls a still a video."""
        first = self.test_sets[0]
        has_stills = first.test.stills or (first.dev is not None and first.dev.stills)
        return "sample" if self.level == "video" and has_stills else self.level

    @property
    def tests_each_attack(self) -> bool:
        return bool(self.records) and self.records[0].recipe.protocol.tests == "each-attack"

    @property
    def headline_key(self) -> EstimateKey:
        if self.records:
            return headline_key_of(self.recipes[0].protocol)
        return EstimateKey(HEADLINE, self.test_sets[0].fold, self.test_sets[0].test_set, Over.ALL)

    @property
    def ranked_test_sets(self) -> list[ScoredTestSet]:
        """All but the as-distributed twins, which have the same samples again."""
        return [trial for trial in self.test_sets if not trial.as_distributed]

    def ranked_by(self, metric: str) -> "SystemScores":
        """The same scores, with another metric in the headline."""
        return replace(self, headline=self.headline.model_copy(update={"metric": metric}))

    def name_of(self, trial: ScoredTestSet) -> str:
        """The name of a scored test set, unique within one seed: its fold's or its own."""
        name = trial.test_set if self.headline_key.test_set is Over.MEAN else trial.fold
        return name + AS_DISTRIBUTED if trial.as_distributed else name

    def unseen_species(self) -> set[str]:
        """Those outside the category that the protocol trains on, if it names one."""
        rule = self.recipes[0].protocol.domains if self.records else None
        if not (rule and rule.train_category):
            return set()
        rows = (trial.test.rows for trial in self.test_sets)
        seen = name_key(rule.train_category)
        others = (r["species"][r["text:category"].map(name_key) != seen] for r in rows)
        return {name for species in others for name in species.dropna().unique()}

    @property
    def scores(self) -> ScoreFile:
        """The first test file, for what all have in common."""
        return self.test_sets[0].test

    @property
    def oracle(self) -> bool:
        """Whether the dev set is mostly the test set, so that it fixes nothing beforehand."""
        test, dev = self.test_sets[0].test, self.test_sets[0].dev
        return bool(dev and self.shared > min(len(dev.rows), len(test.rows)) / 2)

    @property
    def folds(self) -> list[str]:
        return list(dict.fromkeys(trial.fold for trial in self.test_sets))

    @property
    def files(self) -> list[Path]:
        read = [scores for trial in self.test_sets for scores in (trial.test, trial.dev) if scores]
        return [file for scores in read for file in scores.files]

    @property
    def simulated(self) -> bool:
        return any(trial.test.simulated for trial in self.test_sets)


def headline_key_of(protocol: Protocol) -> EstimateKey:
    """Where a run's headline stands. If a fold has several test sets, their mean ranks."""
    has_several_sets = protocol.tests == "each-attack" or protocol.lists is not None
    test_set = Over.MEAN if has_several_sets else "test"
    return EstimateKey(HEADLINE, Over.MEAN, test_set, Over(protocol.headline.attack))
