"""Loads a stored run's models again, together with the data that they were tested on."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from pad_bench.api import Context, Options, Sample, UserError, unknown_name_error
from pad_bench.cache.features import FeatureFolder
from pad_bench.console import abbreviate, note, progress
from pad_bench.datasets.declarations import NOTHING_DECLARED, Declarations
from pad_bench.datasets.sources import DataSource, parse_source, with_declarations
from pad_bench.inference.export import is_exported_file
from pad_bench.inference.loaded_model import LoadedModel
from pad_bench.keys.data import data_digest
from pad_bench.keys.detector_code import detector_digest
from pad_bench.preprocessing import crop_cache
from pad_bench.preprocessing.equalising import Equalising
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.registry import Registry
from pad_bench.registry.detectors import load_detector, make_options, path_options
from pad_bench.registry.recognisers import create_recogniser
from pad_bench.results.lookup import find_run
from pad_bench.results.models import SeenSamples, find_model, read_provenance
from pad_bench.results.record import Recipe, ScoredSet
from pad_bench.results.runs import read_run
from pad_bench.results.store import StoredJob
from pad_bench.scores.layouts import STORED_JOB_OPTIONS
from pad_bench.scores.reading import read_scores
from pad_bench.scores.writing import text_column
from pad_bench.splits.protocol_data import load_protocol_data, protocol_samples
from pad_bench.tabular.csv_reader import CsvFile
from pad_bench.tabular.vocabulary import LINKED_TO, name_key
from pad_bench.training.hardware import device_for


def fused_run_error(recipe: Recipe) -> UserError:
    """Build the error for a command that needs a model, and was given a fused run."""
    parts = abbreviate([repr(part.label) for part in recipe.parts])
    return UserError(
        f"{recipe.label!r} is fused from stored scores, so it has no model of its own. Give this "
        f"command one of its parts: {parts}."
    )


class TrainedRun:
    """A stored run whose models can be loaded."""

    def __init__(
        self,
        run: str | Path,
        *,
        data: Sequence[str | CsvFile] = (),
        declared: Declarations = NOTHING_DECLARED,
        plugins: Sequence[str | Path] = (),
        options: Mapping[str, object] | None = None,
        device: str = "auto",
    ) -> None:
        """`data`, `plugins` and `options` give the new paths of what has moved since training.

        The data is read as it was for the training, unless `declared` says otherwise.
        """
        if is_exported_file(run):
            raise UserError(f"This command needs a stored run, and {run} is an exported model.")
        self.jobs = read_run(find_run(run))
        self.recipe = self.jobs[0].recipe
        if self.recipe.role == "fused":
            raise fused_run_error(self.recipe)
        if self.recipe.role != "detector":
            raise UserError(f"{run} holds scores that no detector here has made. Give a run.")
        self._provenance = read_provenance(find_model(self.jobs[0].record.model))
        self._data, self._moved_files, self._device = data, dict(options or {}), device
        self._declared = declared

        self.registry = Registry(plugins or [f for f in self._provenance.plugins if f.exists()])
        plugin_file = self.recipe.files.get("plugin")
        if plugin_file and not self.registry.files:
            raise UserError(
                f"{self.recipe.detector} came from {plugin_file}. Give that with --plugin."
            )
        detector = self.registry.detectors[self.recipe.detector]
        self.plugin, self._uses_gpu = detector.plugin, detector.spec.uses_gpu
        self._detector_class = load_detector(detector)
        for name in self._moved_files:
            if name not in path_options(self._detector_class.options_class):
                raise UserError(
                    f"{name} is the trained model's own. --set only says where a file is now."
                )
        if detector_digest(detector.code) != self.recipe.source_digest:
            note(f"The code of {detector.name} has changed since its training, so scores may too.")
        if self.recipe.crop_version != crop_cache.VERSION:
            note(
                "An earlier padbench cropped this run's faces, so some crops and scores may differ."
            )

    @property
    def seeds(self) -> list[int]:
        return sorted({job.recipe.seed for job in self.jobs})

    def jobs_of(self, folds: Sequence[str] = (), seed: int | None = None) -> list[StoredJob]:
        """Return one seed's job for each of these folds. By default: all folds, the first seed."""
        seed = self.seeds[0] if seed is None else seed
        if seed not in self.seeds:
            raise unknown_name_error("seed", str(seed), map(str, self.seeds))
        by_name = {job.recipe.fold: job for job in self.jobs if job.recipe.seed == seed}
        by_key = {name_key(name): job for name, job in by_name.items()}
        for name in folds:
            if name_key(name) not in by_key:
                raise unknown_name_error("fold", name, by_name)
        # The exact name comes first: in format 1, two folds may differ in their spelling alone.
        return [by_name.get(name) or by_key[name_key(name)] for name in folds or by_name]

    def one_job(self, fold: str | None, seed: int | None, seed_option: str) -> StoredJob:
        """Return the job that the user has picked. If there is a choice, they must make it.

        `seed_option` is the command's name for the training seed.
        """
        jobs = self.jobs_of([fold] if fold else [], seed)
        choices = []
        if len(jobs) > 1:
            choices.append(f"--fold ({abbreviate([job.recipe.fold for job in jobs], 20)})")
        if seed is None and len(self.seeds) > 1:
            choices.append(f"{seed_option} ({abbreviate(list(map(str, self.seeds)), 20)})")
        if choices:
            raise UserError(
                f"The run has {len(self.jobs)} models. Pick one with {' and '.join(choices)}. Do "
                "not pick by the test figures: those of the best model are optimistic."
            )
        return jobs[0]

    def seen_by(self, job: StoredJob) -> SeenSamples | None:
        """Return what a job's model was fitted on, or None if that can no longer be known."""
        if seen := read_provenance(find_model(job.record.model)).seen:
            return seen
        # An older model lacks that list. All of the run's data that it did not test stands in.
        try:
            samples, digests = self._samples_and_digests
        except UserError:
            return None
        files = job.record.test_sets.values()
        tested = {sample.id for each in files for sample in self.samples_in(job, each.test)}
        return SeenSamples.of([s for s in samples.values() if s.id not in tested], digests)

    @contextmanager
    def load_model(
        self, job: StoredJob, test_set: ScoredSet | None = None
    ) -> Iterator[LoadedModel]:
        """Load the model that scored one of a job's test sets. By default, the ranked model."""
        test_set = test_set or job.record.first_ranked_set
        with (
            TemporaryDirectory() as scratch,
            progress(transient=True) as show_progress,
            redirect_stdout(sys.stderr),
        ):
            options = self.options_of(job, Path(scratch))
            context = Context(
                seed=job.recipe.seed,
                device=device_for(self._device, uses_gpu=self._uses_gpu),
                progress=show_progress,
                checkpoints=Path(scratch),
                features=FeatureFolder(Path(scratch, "features")),  # no job will see these images
                note=lambda _: None,
                warn=note,
                recogniser=create_recogniser(options, self.registry),
            )
            protocol, crop = job.recipe.protocol, options.crop()
            crop = replace(crop, size=test_set.crop_size or crop.size)
            equalising = None
            if test_set.face and protocol.equalise:
                equalising = Equalising(test_set.face, protocol.equalise.quality)
            folder = find_model(test_set.model or job.record.model)
            detector = self._detector_class.load(folder, options)
            preprocessing = Preprocessing(crop, protocol.frames, equalising, job.recipe.takes_pairs)
            yield LoadedModel(detector, preprocessing, context)

    def samples_in(self, job: StoredJob, score_file: str) -> list[Sample]:
        """Return the samples that one of a job's score files lists."""
        rows = read_scores(job.folder / score_file, STORED_JOB_OPTIONS, ["video", LINKED_TO]).rows
        groups = dict(zip(text_column(rows, "video"), text_column(rows, LINKED_TO), strict=True))
        samples_by_id, _ = self._samples_and_digests
        samples = []
        for sample_id, group in groups.items():
            sample = samples_by_id[sample_id]
            if group:
                sample = replace(sample, attributes={**sample.attributes, LINKED_TO: group})
            samples.append(sample)
        return samples

    def pipeline(self, model: LoadedModel) -> InputPipeline:
        """Return the input pipeline that takes the run's own samples to one of its models."""
        _, digests = self._samples_and_digests
        return InputPipeline(model.preprocessing, digests)

    @cached_property
    def _samples_and_digests(self) -> tuple[dict[str, Sample], dict[str, str]]:
        """The run's samples and the digests of their bytes, both by id. This loads the data."""
        loaded = load_protocol_data(self.registry, self._sources(), self.recipe.protocol)
        dataset, digests, _ = protocol_samples(loaded, self.recipe.protocol)
        if data_digest(dataset.samples, digests) != self.recipe.data_digest:
            causes = "has changed since"
            if self.jobs[0].record.format == 1:
                causes += ", or is read differently since padbench 0.2"
            raise UserError(
                f"{dataset.name} is not the {self.recipe.dataset} that this run was tested on, or "
                f"{causes}. Give that with --data, or run the detector again."
            )
        return {sample.id: sample for sample in dataset.samples}, digests

    def _sources(self) -> list[DataSource]:
        if not self._data and self._provenance.data is None:
            raise UserError(
                "This run's manifest was a DataFrame, which padbench does not keep. Pass it again "
                "as `data`."
            )
        arguments = self._data or self._provenance.data or self.recipe.dataset_names
        sources = [parse_source(self.registry, argument) for argument in arguments]
        if self._declared or len(sources) != len(self._provenance.declared):
            return with_declarations(sources, self._declared)
        return [
            replace(source, declared=source.declared or declared)
            for source, declared in zip(sources, self._provenance.declared, strict=True)
        ]

    def options_of(self, job: StoredJob, scratch: Path) -> Options:
        """Rebuild the options of a job's training. In a tuned run, they differ between jobs.

        A file that only the training needed, such as pretrained weights, may be gone. An empty
        file in `scratch` then stands in for it, so that the options are still valid.
        """
        options_class = self._detector_class.options_class
        values = dict(read_provenance(find_model(job.record.model)).options or job.record.options)
        try:
            options_class.model_validate(values)
        except ValidationError as error:
            for problem in error.errors():
                if problem["type"] == "path_not_file":
                    name = str(problem["loc"][0])
                    values[name] = scratch / Path(values[name]).name
                    values[name].touch()
        return make_options(options_class, "paper", values | self._moved_files_of(job))

    def _moved_files_of(self, job: StoredJob) -> dict[str, object]:
        """Return the moved files that a job's model uses. A tuned file goes by its name."""
        moved = {}
        for name, path in self._moved_files.items():
            candidates, file_name = self.recipe.tuned.get(name), Path(str(path)).name
            if candidates and candidates.count(file_name) != 1:
                raise UserError(
                    f"This run chose {name} among {', '.join(map(str, candidates))}, and the name "
                    f"{file_name} does not pick out one of those. Put the file back where it was."
                )
            if not candidates or job.record.options[name] == file_name:
                moved[name] = path
        return moved
