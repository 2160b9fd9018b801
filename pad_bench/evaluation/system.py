"""The scores of a system under test: those of a stored run, or a score file with its dev set."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pad_bench.evaluation.keys import HEADLINE, Aggregate, EstimateKey
from pad_bench.metrics.threshold_rules import ThresholdRule
from pad_bench.privacy import without_private_folders
from pad_bench.results.record import UNREADABLE_FILES, Recipe, Record
from pad_bench.results.store import StoredJob
from pad_bench.scores.reading import ScoreFile
from pad_bench.splits.protocol import AS_DISTRIBUTED_SUFFIX, BOTH_ROLES, Headline, Protocol
from pad_bench.tabular.vocabulary import name_key


@dataclass(frozen=True)
class ScoredTestSet:
    """One model's scores on one test set, with the same model's scores on the dev set."""

    fold: str
    seed: int
    """The seed that the model was trained with."""
    test_set: str
    """The name of the test set within its fold."""
    test: ScoreFile
    dev: ScoreFile | None
    as_distributed: bool = False
    """True if the protocol equalises the images, but these unranked scores are on the originals."""

    @property
    def species_without_scores(self) -> list[str]:
        """The species of which every sample is a non-response."""
        species = self.test.rows["species"]
        scored = set(species[self.test.rows["score"].notna()].unique())
        return sorted(set(species.unique().dropna()) - scored)

    @property
    def stored_name(self) -> str:
        """The name that the test set has in the job's record."""
        return self.test_set + AS_DISTRIBUTED_SUFFIX if self.as_distributed else self.test_set


@dataclass(frozen=True)
class SystemScores:
    """All the scores of one system, with the rules by which to evaluate them."""

    name: str
    test_sets: list[ScoredTestSet]
    """The test sets of every fold and seed of a run, or the single one of a score file."""
    rule: ThresholdRule | None
    """The rule that fixes the threshold. Without one, only the metrics on the curve apply."""
    headline: Headline
    level: str
    """What one row of scores is: a `video`, a `frame`, or a `sample` if no video is named."""
    samples_shared_with_dev: int = 0
    """The number of test samples that are in the dev set too. Only score files are checked."""
    jobs: Sequence[StoredJob] = ()
    """The jobs of a run. Empty for a score file."""
    rejects_non_responses: bool = False
    """True if every metric counts a non-response as a rejection, and not only the headline."""
    title: str = ""
    """For a trained model's scores on new data: the line that names the model and the data."""
    incomplete: str = ""
    """What such new data lacks. A run says that in its records."""
    is_one_job: bool = False
    """True if the user has named one job of a run, and so means only that job's model."""
    data_digest: str = ""
    """The digest of such new data."""
    model_identity: Mapping[str, str] = field(default_factory=dict)
    """What identifies the model that scored such new data, such as its file's checksum."""

    @property
    def records(self) -> list[Record]:
        return [job.record for job in self.jobs]

    @property
    def has_unreadable_files(self) -> bool:
        gaps = [self.incomplete, *(recipe.incomplete or "" for recipe in self.recipes)]
        return any(UNREADABLE_FILES in gap for gap in gaps)

    @property
    def has_non_responses(self) -> bool:
        return any(scored.test.rows["score"].isna().any() for scored in self.ranked_test_sets)

    @property
    def all_metrics_reject_non_responses(self) -> bool:
        """True if that was asked for, and for attempts, whose rates are those of a gate."""
        return self.rejects_non_responses or self.test_sets[0].test_set == BOTH_ROLES

    @property
    def recipes(self) -> list[Recipe]:
        """The recipe of each job of a run. Empty for a score file."""
        return [record.recipe for record in self.records]

    @property
    def level_name(self) -> str:
        """The output's word for one row of scores: `level`, but a still is never called a video."""
        first = self.test_sets[0]
        has_stills = first.test.stills or (first.dev is not None and first.dev.stills)
        return "sample" if self.level == "video" and has_stills else self.level

    @property
    def tests_each_attack(self) -> bool:
        """True if the protocol gives each attack a test set of its own."""
        return bool(self.records) and self.records[0].recipe.protocol.tests == "each-attack"

    @property
    def headline_key(self) -> EstimateKey:
        """The key of the estimate that the system is ranked by."""
        if self.records:
            return headline_key_of(self.recipes[0].protocol)
        return EstimateKey(
            HEADLINE, self.test_sets[0].fold, self.test_sets[0].test_set, Aggregate.ALL
        )

    @property
    def ranked_test_sets(self) -> list[ScoredTestSet]:
        """The test sets without their as-distributed versions, which repeat the same samples."""
        return [scored for scored in self.test_sets if not scored.as_distributed]

    def ranked_by(self, metric: str) -> "SystemScores":
        """Return the same scores with another metric as the headline."""
        return replace(self, headline=self.headline.model_copy(update={"metric": metric}))

    def without_folders(self) -> "SystemScores":
        """Return the same scores, with no folder in their files' names or in their caveats."""
        folders = {f"{file.parent}{os.sep}" for file in self.files if file.parent != Path()}

        def cleaned(text: str) -> str:
            for folder in sorted(folders, key=len, reverse=True):
                text = text.replace(folder, "")
            return without_private_folders(text)

        def renamed(file: ScoreFile) -> ScoreFile:
            caveats = [cleaned(caveat) for caveat in file.caveats]
            return replace(file, source=cleaned(file.source), caveats=caveats)

        test_sets = [
            replace(scored, test=renamed(scored.test), dev=scored.dev and renamed(scored.dev))
            for scored in self.test_sets
        ]
        return replace(self, test_sets=test_sets)

    def name_of(self, scored: ScoredTestSet) -> str:
        """Return a label for a test set: its name if a fold has several, and else its fold."""
        name = scored.test_set if self.headline_key.test_set is Aggregate.MEAN else scored.fold
        return name + AS_DISTRIBUTED_SUFFIX if scored.as_distributed else name

    def unseen_species(self) -> set[str]:
        """Return the species outside the protocol's training category, or none if it has none."""
        domains = self.recipes[0].protocol.domains if self.records else None
        if domains is None or not domains.train_category:
            return set()
        train_category = name_key(domains.train_category)
        unseen: set[str] = set()
        for scored in self.test_sets:
            rows = scored.test.rows
            is_other_category = rows["text:category"].map(name_key) != train_category
            unseen.update(rows["species"][is_other_category].dropna().unique())
        return unseen

    @property
    def first_test_file(self) -> ScoreFile:
        """The first test file, for what all test files have in common, such as the polarity."""
        return self.test_sets[0].test

    @property
    def dev_is_mostly_test(self) -> bool:
        """True if the dev set is mostly the test set, so its threshold is not fixed beforehand."""
        first = self.test_sets[0]
        if first.dev is None:
            return False
        smaller_size = min(len(first.dev.rows), len(first.test.rows))
        return self.samples_shared_with_dev > smaller_size / 2

    @property
    def folds(self) -> list[str]:
        """The folds that have scores. An incomplete run has fewer than its protocol."""
        return list(dict.fromkeys(scored.fold for scored in self.test_sets))

    @property
    def missing_folds(self) -> list[str]:
        return [
            fold for job in self.jobs[:1] for fold in job.recipe.all_folds if fold not in self.folds
        ]

    @property
    def files(self) -> list[Path]:
        """The files that the test and dev scores were read from."""
        files: list[Path] = []
        for scored in self.test_sets:
            files += scored.test.files
            if scored.dev:
                files += scored.dev.files
        return files

    @property
    def simulated(self) -> bool:
        return any(scored.test.simulated for scored in self.test_sets)


def headline_key_of(protocol: Protocol) -> EstimateKey:
    """Return the key of a run's headline: a mean over the folds, and over a fold's test sets."""
    has_several_sets = protocol.tests == "each-attack" or protocol.lists is not None
    test_set = Aggregate.MEAN if has_several_sets else protocol.test_set_name
    return EstimateKey(HEADLINE, Aggregate.MEAN, test_set, Aggregate(protocol.headline.attack))
