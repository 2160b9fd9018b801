"""A benchmark is a protocol applied to some data. It makes the folds, and the jobs on them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pad_bench.api import Sample, UserError, unknown_name_error
from pad_bench.api.specs import Learning
from pad_bench.console import note
from pad_bench.datasets.sources import DataSource, parse_source
from pad_bench.keys.data import data_digest, digest_of_test_sets
from pad_bench.media.digests import content_digests
from pad_bench.planning.job import Job
from pad_bench.planning.protocols import is_toml_file
from pad_bench.planning.tuning import RELABELLING_CAVEATS, check_dev_can_choose
from pad_bench.preprocessing import crop_cache
from pad_bench.preprocessing.unreadable import note_unreadable, unreadable_samples
from pad_bench.registry import Registry
from pad_bench.results.record import FORMAT, Recipe, Role, describe_incomplete
from pad_bench.results.store import job_folder, job_key
from pad_bench.splits.checks import check_classes, check_leaks, mislabelled_copies, split_caveats
from pad_bench.splits.fold import Fold, unique_samples
from pad_bench.splits.folds import make_folds
from pad_bench.splits.links import with_links
from pad_bench.splits.protocol import Protocol
from pad_bench.splits.protocol_data import default_sources, load_protocol_data, protocol_samples
from pad_bench.storage import digest
from pad_bench.tabular.vocabulary import name_key

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Scorer:
    """Whatever gives a run its scores: a detector, another system, or an audit's cues.

    The fields without a docstring go into each job's `Recipe`, which describes them.
    """

    detector: str
    role: Role
    preset: str
    source_digest: str
    settings_digest: str
    """A digest of all else that can change the scores, such as the options and the device type."""
    learning: Learning = "frozen"
    """The kind of learning that the detector declares."""
    options: dict[str, Any] = field(default_factory=dict)
    changed_options: list[str] = field(default_factory=list)
    tuned: dict[str, list[Any]] = field(default_factory=dict)
    plugin_file: Path | None = None
    name: str | None = None
    threshold: float | None = None
    takes_pairs: bool = False


class Benchmark:
    """A protocol, the data that it runs on, and the resulting folds."""

    def __init__(
        self,
        registry: Registry,
        protocol: Protocol,
        sources: Sequence[DataSource],
        protocol_argument: str | Path = "",
    ) -> None:
        """Load the data and make the folds. Without `sources`, use the protocol's default data.

        `protocol_argument` is the user's `--protocol`. If that is a file, records keep its name.
        """
        self.protocol = protocol
        self._protocol_file = Path(protocol_argument) if is_toml_file(protocol_argument) else None
        self.sources = list(sources) or default_sources(registry, protocol)
        demos = ([DataSource("demo", None)], [DataSource(protocol.demo, None)])
        self.on_demo = self.sources in demos and not protocol.benchmark_only
        if self.on_demo:
            self.sources = [parse_source(registry, protocol.demo)]
            note("Using the simulated demo set. For real data, give --data a manifest or folder.")

        self.documents = load_protocol_data(registry, self.sources, protocol)
        """The data as it was loaded. `dataset` is the same, unless the protocol forms pairs."""
        self.dataset, self.digests, pair_caveats = protocol_samples(self.documents, protocol)
        for text in self.dataset.notes:
            note(text)

        self.folds = make_folds(protocol, with_links(self.dataset, self.digests), self.digests)
        self.caveats = split_caveats(self.folds) + pair_caveats
        for text in self.caveats:
            note(text)

    @cached_property
    def data_digest(self) -> str:
        return data_digest(self.dataset.samples, self.digests)

    @cached_property
    def documents_digest(self) -> str:
        """The digest of the data without its live photos, which an audit does not look at."""
        if not self.protocol.pairs:
            return self.data_digest
        return data_digest(self.documents.samples, content_digests(self.documents.samples))

    @cached_property
    def samples(self) -> list[Sample]:
        """The samples that any fold uses."""
        return unique_samples(*(fold.train + fold.dev + fold.test_samples for fold in self.folds))

    @cached_property
    def unreadable(self) -> dict[str, str]:
        """The reason for each unreadable or truncated sample, by id. This opens the files."""
        reasons = unreadable_samples(self.samples, self.digests)
        note_unreadable(self.samples, reasons)
        if reasons:
            note("Those files are left out, so the result will be incomplete and unranked.")
        return reasons

    def jobs(
        self, scorer: Scorer, out: Path, folds: Sequence[str] = (), seeds: Sequence[int] = (0,)
    ) -> list[Job]:
        """Return one job for each of these folds, or of all folds, and each seed.

        Raises `UserError` if a fold leaks, or lacks a class that the scorer needs.
        """
        if not seeds or not all(0 <= seed <= MAX_SEED for seed in seeds):
            raise UserError(f"Seeds must be whole numbers from 0 to {MAX_SEED}, not {list(seeds)}.")
        if self.protocol.threshold == "own" and scorer.threshold is None:
            raise UserError(
                f"The protocol {self.protocol.name} scores a frozen model at its own threshold. "
                "Give that with `padbench run --threshold NUMBER`."
            )
        run_key, selected = self._run_key(scorer), self._select_folds(folds)
        files = {"plugin": scorer.plugin_file, "protocol": self._protocol_file}
        relabelling = RELABELLING_CAVEATS.get(scorer.learning) if scorer.tuned else None
        jobs = []
        for fold in selected:
            known_leaks = check_leaks(fold, self.protocol, self.dataset, self.digests)
            check_classes(fold, self.protocol, scorer.learning)
            if scorer.tuned:
                check_dev_can_choose(fold)
            test_digest = digest_of_test_sets(fold.tests, self.digests)
            for seed in dict.fromkeys(seeds):
                recipe = Recipe(
                    key=job_key(run_key, fold.name, seed),
                    run_key=run_key,
                    name=scorer.name,
                    detector=scorer.detector,
                    role=scorer.role,
                    learning="supervised" if relabelling else scorer.learning,
                    declared_learning=scorer.learning if relabelling else None,
                    source_digest=scorer.source_digest,
                    preset=scorer.preset,
                    changed_options=scorer.changed_options,
                    options=scorer.options,
                    tuned=scorer.tuned,
                    threshold=scorer.threshold,
                    takes_pairs=scorer.takes_pairs,
                    files={kind: file.name for kind, file in files.items() if file},
                    protocol=self.protocol,
                    protocol_digest=digest(self.protocol.model_dump(mode="json")),
                    dataset=self.dataset.name,
                    datasets=[part.name for part in self.dataset.parts],
                    data_digest=self.data_digest,
                    test_digest=test_digest,
                    crop_version=crop_cache.VERSION,
                    simulated=self.dataset.simulated,
                    incomplete=self.dataset.incomplete,
                    known_leaks=known_leaks,
                    caveats=[*self.caveats, relabelling] if relabelling else self.caveats,
                    fold=fold.name,
                    all_folds=[fold.name for fold in self.folds],
                    untested=list(fold.untested),
                    seed=seed,
                    all_seeds=sorted(set(seeds)) if len(selected) == len(self.folds) else [],
                )
                jobs.append(Job(recipe, fold, job_folder(out, recipe)))
        return jobs

    def without_unreadable(self, job: Job, also_unreadable: Collection[str] = ()) -> Job:
        """Remove the unreadable samples from a job, and mark it incomplete if any were lost.

        An unreadable file says nothing of a detector, so it belongs in no set. As a non-response,
        an unreadable attack would count as caught.
        """
        lost = {*self.unreadable, *also_unreadable}
        incomplete = describe_incomplete(
            job.recipe.incomplete, len(lost), self.samples, self._mislabelled_copies
        )
        recipe = job.recipe.model_copy(update={"incomplete": incomplete or None})
        return replace(job, recipe=recipe, fold=job.fold.without(lost))

    def _run_key(self, scorer: Scorer) -> str:
        """Digest all that can change a run's scores. docs/results.md lists it for users."""
        return digest(
            {
                "format": FORMAT,
                "crops": crop_cache.VERSION,
                "protocol": self.protocol.rules_digest,
                "data": [self.dataset.name, self.data_digest, self.dataset.simulated],
                # A stored job is ranked or not by this, and `benchmark` in the protocol affects it.
                "is_complete": not self.dataset.incomplete,
                "splits": self._split_digests,
                "detector": [scorer.detector, scorer.learning, scorer.source_digest],
                "settings": scorer.settings_digest,
                "threshold": scorer.threshold,
            }
        )

    @cached_property
    def _split_digests(self) -> list[str]:
        """A digest of the samples in each set of each fold."""
        sets = (
            part for fold in self.folds for part in (fold.train, fold.dev, *fold.tests.values())
        )
        return [digest([sample.id for sample in samples]) for samples in sets]

    @cached_property
    def _mislabelled_copies(self) -> list[str]:
        return mislabelled_copies(self.samples, self.digests)

    def _select_folds(self, names: Sequence[str]) -> list[Fold]:
        known = {name_key(fold.name) for fold in self.folds}
        for name in names:
            if name_key(name) not in known:
                raise unknown_name_error("fold", name, [fold.name for fold in self.folds])
        wanted = {name_key(name) for name in names} or known
        return [fold for fold in self.folds if name_key(fold.name) in wanted]
