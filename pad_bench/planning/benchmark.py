"""A protocol on some data: its checked folds, and the jobs that anything run on it consists of."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pad_bench.api import Sample, UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.audit.data_check import mislabelled_copies
from pad_bench.console import abbreviate, note
from pad_bench.datasets.sources import absolute, default_sources, find_data
from pad_bench.media.digests import content_digests
from pad_bench.preprocessing import crop_cache
from pad_bench.preprocessing.unreadable import note_unreadable, unreadable_samples
from pad_bench.registry import Registry
from pad_bench.results.record import FORMAT, Recipe
from pad_bench.results.store import result_folder
from pad_bench.splits.checks import check_classes, check_leaks, split_caveats
from pad_bench.splits.fold import Fold, unique_samples
from pad_bench.splits.folds import make_folds
from pad_bench.splits.links import with_links
from pad_bench.splits.protocol import Protocol
from pad_bench.storage import digest
from pad_bench.tabular.vocabulary import name_key

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    fold: Fold
    folder: Path

    @property
    def done(self) -> bool:
        return self.folder.exists()


class Benchmark:
    """Without `data`, the protocol's registered datasets or its demo. Nothing is decoded."""

    def __init__(
        self,
        registry: Registry,
        protocol: Protocol,
        data: Sequence[str | Path],
        named: str | Path = "",
    ) -> None:
        """`named` is the protocol as the user named it."""
        is_file = Path(named).suffix.lower() == ".toml"
        self._files = {"protocol": Path(named).name} if is_file else {}
        sources = list(data) or default_sources(protocol)
        self.on_demo = sources in (["demo"], [protocol.demo]) and not protocol.benchmark_only
        if self.on_demo:
            sources = [protocol.demo]
            note("Using the simulated demo set. For real data, give --data a manifest or folder.")
        self.protocol, self.sources = protocol, [absolute(registry, source) for source in sources]
        self.dataset = find_data(registry, sources, protocol)
        for text in self.dataset.notes:
            note(text)
        self.digests = content_digests(self.dataset.samples)
        self.folds = make_folds(protocol, with_links(self.dataset, self.digests), self.digests)
        self.caveats = split_caveats(self.folds)
        for text in self.caveats:
            note(text)

    @cached_property
    def data_digest(self) -> str:
        return data_digest(self.dataset.samples, self.digests)

    @cached_property
    def samples(self) -> list[Sample]:
        """Those that any fold uses."""
        return unique_samples(*(fold.train + fold.dev + fold.tested for fold in self.folds))

    @cached_property
    def unreadable(self) -> dict[str, str]:
        """Why each sample that is unreadable or cut short is so, by id. It opens the files."""
        causes = unreadable_samples(self.samples, self.digests)
        note_unreadable(self.samples, causes)
        if causes:
            note("Those files are left out, so the result will be incomplete and unranked.")
        return causes

    def without_unreadable(self, job: Job, also: Collection[str] = ()) -> Job:
        """The job as it is run. A fault of the data's files makes its result incomplete.

        An unreadable file says nothing of a detector, so it is in no set: as a non-response, an
        unreadable attack would count as caught. `also` has the ids of further such files.
        """
        lost = {*self.unreadable, *also}
        faults = [job.recipe.incomplete] if job.recipe.incomplete else []
        if lost:
            faults.append(f"{len(lost):,} of {len(self.samples):,} files cannot be read")
        if self._mislabelled_copies:
            faults.append(
                f"identical files have other labels: {abbreviate(self._mislabelled_copies, 2)}"
            )
        recipe = job.recipe.model_copy(update={"incomplete": "; ".join(faults) or None})
        return replace(job, recipe=recipe, fold=job.fold.without(lost))

    @cached_property
    def _mislabelled_copies(self) -> list[str]:
        return mislabelled_copies(self.samples, self.digests)

    def jobs(
        self,
        out: Path,
        identity: object,
        folds: Sequence[str] = (),
        seeds: Sequence[int] = (0,),
        **detector: Any,
    ) -> list[Job]:
        """`detector` has the recipe's fields on it, and `identity` all else that sets it apart."""
        if not seeds or not all(isinstance(seed, int) and 0 <= seed <= MAX_SEED for seed in seeds):
            raise UserError(f"Seeds must be whole numbers from 0 to {MAX_SEED}, not {list(seeds)}.")
        shared: dict[str, Any] = {
            "protocol_digest": digest(self.protocol.model_dump(mode="json")),
            "dataset": self.dataset.name,
            "data_digest": self.data_digest,
            "simulated": self.dataset.simulated,
        }
        detector["files"] = detector.get("files", {}) | self._files
        own = [detector[field] for field in ("detector", "learning", "source_digest")]
        run_key = digest([FORMAT, crop_cache.VERSION, shared, self._members, own, identity])
        jobs, selected = [], self._select(folds)
        for fold in selected:
            known_leaks = check_leaks(fold, self.protocol, self.dataset.name, self.digests)
            check_classes(fold, self.protocol, detector["learning"])
            for seed in dict.fromkeys(seeds):
                recipe = Recipe(
                    **shared | detector,
                    key=digest([run_key, fold.name, seed]),
                    run_key=run_key,
                    protocol=self.protocol,
                    incomplete=self.dataset.incomplete,
                    fold=fold.name,
                    all_folds=[fold.name for fold in self.folds],
                    untested=list(fold.untested),
                    seed=seed,
                    known_leaks=known_leaks,
                    caveats=self.caveats,
                    all_seeds=sorted(set(seeds)) if len(selected) == len(self.folds) else [],
                )
                jobs.append(Job(recipe, fold, result_folder(out, recipe)))
        return jobs

    @cached_property
    def _members(self) -> list[str]:
        parts = (part for f in self.folds for part in (f.train, f.dev, *f.tests.values()))
        return [digest([sample.id for sample in part]) for part in parts]

    def _select(self, names: Sequence[str]) -> list[Fold]:
        wanted = {name_key(name): name for name in names}
        for name in wanted.keys() - {name_key(fold.name) for fold in self.folds}:
            raise unknown_name_error("fold", wanted[name], [fold.name for fold in self.folds])
        return [fold for fold in self.folds if not wanted or name_key(fold.name) in wanted]


def data_digest(samples: Sequence[Sample], digests: Mapping[str, str]) -> str:
    """Covers what is known of each sample, but not where the dataset lies or its row order."""

    def facts(s: Sample) -> list[object]:
        known = [s.id, digests[s.id], s.species, s.subjects, s.split, {**s.attributes}, s.face]
        return [*known, s.face_frame] if s.face_frame else [*known]

    return digest(sorted(digest(facts(sample)) for sample in samples))
