"""A stored job's model, loaded again, and the data that it was tested on."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from pad_bench.api import Context, Detector, Options, Sample, UserError
from pad_bench.api.errors import unknown_name_error
from pad_bench.cache.features import FeatureFolder
from pad_bench.console import note, progress
from pad_bench.datasets.sources import find_data
from pad_bench.execution.job_spec import ModelProvenance
from pad_bench.media.digests import content_digests
from pad_bench.planning.benchmark import data_digest
from pad_bench.planning.protocols import load_detector, make_options, path_options
from pad_bench.preprocessing.crop_cache import CropCache
from pad_bench.preprocessing.equalising import Equalising
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.registry import Registry
from pad_bench.registry.fingerprint import detector_digest
from pad_bench.results.record import Record, ScoredSet
from pad_bench.results.runs import read_run
from pad_bench.results.store import StoredJob
from pad_bench.scores.layouts import STORED
from pad_bench.scores.reading import read_scores
from pad_bench.scores.writing import text
from pad_bench.storage import models_folder
from pad_bench.tabular.vocabulary import LINKED_TO, name_key


@dataclass(frozen=True)
class Model:
    detector: Detector
    preprocessing: Preprocessing
    """The path that the images of its test sets took."""
    context: Context


def main_test_sets(record: Record) -> dict[str, ScoredSet]:
    """The test sets of the model that stands for a job: the one whose figures are ranked.

    A job of format 1 has one model, which was trained as distributed.
    """
    sets = record.test_sets.items()
    ranked = {name: scored for name, scored in sets if scored.model == record.model}
    return ranked or {name: scored for name, scored in sets if not scored.face}


class TrainedRun:
    """`data` and `plugins` are for what has moved since the training."""

    def __init__(
        self,
        run: str | Path,
        *,
        data: Sequence[str | Path] = (),
        plugins: Sequence[str | Path] = (),
        options: Mapping[str, object] | None = None,
        device: str = "auto",
    ) -> None:
        self.results = read_run(Path(run).expanduser())
        self.recipe = self.results[0].record.recipe
        if self.recipe.role != "detector":
            raise UserError(f"{run} holds scores that no detector here has made. Give a run.")
        beside = self._folder(self.results[0].record.model).with_suffix(".json")
        origin = (
            ModelProvenance.model_validate_json(beside.read_bytes())
            if beside.exists()
            else ModelProvenance()
        )
        self.registry = Registry(plugins or [file for file in origin.plugins if file.exists()])
        self._sources = data or origin.data or self.recipe.dataset.split("+")
        self._stored = origin.options or self.recipe.options
        self._changes, self._device = options or {}, device
        if (file := self.recipe.files.get("plugin")) and not self.registry.files:
            raise UserError(f"{self.recipe.detector} came from {file}. Give that with --plugin.")
        spec = self.registry.detectors[self.recipe.detector]
        self._code = load_detector(spec)
        for name in {*self._changes} - path_options(self._code.options_class):
            raise UserError(
                f"{name} is the trained model's own. --set only says where a file is now."
            )
        if detector_digest(spec.code) != self.recipe.source_digest:
            note(f"The code of {spec.name} has changed since its training, so scores may too.")

    def first_seed(self, folds: Sequence[str] = ()) -> list[StoredJob]:
        """One job for each of these folds, or for all."""
        jobs: dict[str, StoredJob] = {}
        for result in self.results:
            jobs.setdefault(result.record.recipe.fold, result)
        by_key = {name_key(name): result for name, result in jobs.items()}
        for name in (name for name in folds if name_key(name) not in by_key):
            raise unknown_name_error("fold", name, jobs)
        # In a result of format 1, two folds may differ in their spelling alone.
        return [jobs.get(name) or by_key[name_key(name)] for name in folds] or list(jobs.values())

    @contextmanager
    def model(self, result: StoredJob, scored: ScoredSet) -> Iterator[Model]:
        """The model that scored one of a job's test sets."""
        from pad_bench.training.device import pick_device  # loads torch

        with (
            TemporaryDirectory() as name,
            progress(transient=True) as show,
            redirect_stdout(sys.stderr),
        ):
            folder, options = Path(name), self._options(Path(name))
            # A cache of its own, as no other job will see these images.
            places = folder, FeatureFolder(folder / "features")
            seed, device = result.record.recipe.seed, pick_device(self._device)
            context = Context(seed, device, show, *places, lambda _: None, note)
            protocol, crop = result.record.recipe.protocol, options.crop()
            crop = replace(crop, size=scored.crop_size or crop.size)
            equalising = None
            if scored.face and protocol.equalise:
                equalising = Equalising(scored.face, protocol.equalise.quality)
            detector = self._code.load(self._folder(scored.model or result.record.model), options)
            yield Model(detector, Preprocessing(crop, protocol.frames, equalising), context)

    def samples(self, result: StoredJob, file: str) -> list[Sample]:
        """Those of one of a job's score files."""
        rows = read_scores(result.folder / file, STORED, ["video", LINKED_TO]).rows
        samples = []
        for name, group in dict(
            zip(text(rows, "video"), text(rows, LINKED_TO), strict=True)
        ).items():
            sample = self._data[0][name]
            if group:
                sample = replace(sample, attributes={**sample.attributes, LINKED_TO: group})
            samples.append(sample)
        return samples

    def crops(self, model: Model, samples: Sequence[Sample]) -> tuple[CropCache, list[Sample]]:
        """The model's crops, and those of the samples that can be read."""
        crops = CropCache(model.preprocessing, self._data[1])
        unreadable = crops.prepare(samples)
        return crops, [sample for sample in samples if sample.id not in unreadable]

    @cached_property
    def _data(self) -> tuple[dict[str, Sample], dict[str, str]]:
        dataset = find_data(self.registry, self._sources, self.recipe.protocol)
        digests = content_digests(dataset.samples)
        if data_digest(dataset.samples, digests) != self.recipe.data_digest:
            causes = "has changed since"
            if self.results[0].record.format == 1:
                causes += ", or is read differently since padbench 0.2"
            raise UserError(
                f"{dataset.name} is not the {self.recipe.dataset} that this run was tested on, or "
                f"{causes}. Give that with --data, or run the detector again."
            )
        return {sample.id: sample for sample in dataset.samples}, digests

    def _options(self, folder: Path) -> Options:
        """A file that only the training needed may be gone. An empty one then stands in for it."""
        kind, values = self._code.options_class, dict(self._stored)
        try:
            kind.model_validate(values)
        except ValidationError as error:
            for name in (str(e["loc"][0]) for e in error.errors() if e["type"] == "path_not_file"):
                values[name] = folder / Path(values[name]).name
                values[name].touch()
        return make_options(kind, "paper", values | dict(self._changes))

    def _folder(self, model: str) -> Path:
        folder = models_folder() / Path(model).name
        if not (model and folder.is_dir()):
            raise UserError(
                f"The model {model} is not in {models_folder()}. Copy it from the machine that "
                "trained it, or point PADBENCH_MODELS at it."
            )
        return folder
