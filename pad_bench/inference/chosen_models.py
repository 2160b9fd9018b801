"""Gives the commands that take a run or an exported file one way to use either."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.console import note, progress
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores
from pad_bench.inference.export import is_exported_file
from pad_bench.inference.export.opening import ExportedFile
from pad_bench.inference.loaded_model import LoadedModel
from pad_bench.inference.model_facts import ModelFacts, facts_of_job
from pad_bench.inference.trained_run import TrainedRun
from pad_bench.preprocessing import crop_cache
from pad_bench.results.models import SeenSamples
from pad_bench.results.store import StoredJob
from pad_bench.storage import file_digest


@dataclass(frozen=True)
class ChosenModel:
    """One trained model with its threshold. It is loaded only when it is needed."""

    facts: ModelFacts
    load: Callable[[], AbstractContextManager[LoadedModel]]
    seen_samples: Callable[[], SeenSamples | None]
    """Returns what the model was fitted on, or None if that is unknown."""
    identity: Callable[[], dict[str, str]]
    """Returns the keys or checksums that tell this model from any other, by their titles."""
    was_trained_elsewhere: bool = False
    """True for a frozen detector, of which only the dev set is known."""


@dataclass(frozen=True)
class ModelRequest:
    """The arguments of a command that say which models to use, and how."""

    source: str | Path
    """A run, or an exported file."""
    folds: Sequence[str]
    seed: int | None
    threshold: str | float | None
    options: Mapping[str, object] | None
    device: str
    plugins: Sequence[str | Path]

    def model_of_each_fold(self) -> list[ChosenModel]:
        if is_exported_file(self.source):
            return [self._from_file()]
        trained = self._run()
        return [self._from_job(trained, job) for job in trained.jobs_of(self.folds, self.seed)]

    def one_model(self, seed_option: str) -> ChosenModel:
        """Return the one model that is meant. `seed_option` is the command's name for `seed`."""
        if is_exported_file(self.source):
            return self._from_file()
        trained = self._run()
        fold = self.folds[0] if self.folds else None
        return self._from_job(trained, trained.one_job(fold, self.seed, seed_option))

    def _run(self) -> TrainedRun:
        return TrainedRun(
            self.source, plugins=self.plugins, options=self.options, device=self.device
        )

    def _from_job(self, trained: TrainedRun, job: StoredJob) -> ChosenModel:
        stored = load_run_scores([job], EvaluationOptions(threshold=self.threshold))
        load, seen_samples = partial(trained.load_model, job), partial(trained.seen_by, job)
        is_frozen = job.recipe.learning_of_fit == "frozen"
        keys = {"run key": job.recipe.run_key, "job key": job.recipe.key}
        return ChosenModel(facts_of_job(stored), load, seen_samples, lambda: keys, is_frozen)

    def _from_file(self) -> ChosenModel:
        if self.folds or self.seed is not None or self.options:
            raise UserError(
                f"{self.source} holds one model and all its files, so it takes no fold, seed or "
                "--set."
            )
        exported = ExportedFile(self.source)
        if exported.card.crop_version != crop_cache.VERSION:
            note("Another padbench cropped this model's training faces, so scores may differ.")

        @contextmanager
        def load() -> Iterator[LoadedModel]:
            model = exported.load(self.device, self.plugins)
            with progress(transient=True) as show:
                yield replace(model, context=replace(model.context, progress=show, warn=note))

        operating_point = exported.operating_point(self.threshold)
        facts = exported.card.model_copy(update={"operating_point": operating_point})

        def checksum() -> dict[str, str]:
            return {f"SHA-256 of {exported.file.name}": file_digest(exported.file)}

        return ChosenModel(facts, load, lambda: None, checksum)
