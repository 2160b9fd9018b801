"""Computes and stores the jobs of a fused run. It needs only its parts' stored scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pad_bench.api import Sample, Scores, UserError
from pad_bench.console import progress
from pad_bench.evaluation.calibration import calibrate, combine
from pad_bench.planning.fusion import FusedJob
from pad_bench.planning.naming import check_names_are_free
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.results.fusion import Calibration, Fusion
from pad_bench.results.last_use import mark_as_current
from pad_bench.results.names import write_name
from pad_bench.results.record import Recipe
from pad_bench.results.store import StoredJob, read_job
from pad_bench.results.writing import ModelScores, TrainingSummary, write_result
from pad_bench.scores.stored import read_sample_scores
from pad_bench.splits.fold import Fold
from pad_bench.splits.protocol import AS_DISTRIBUTED_SUFFIX

NOT_ONE_CLASS = (
    "NOT ONE-CLASS: no part trained on attacks, but the dev set's attacks weighted them."
)
NOT_FROZEN = "NOT FROZEN: no part was trained, but the dev set's attacks weighted them."


class _SetScores(NamedTuple):
    """The samples of a dev or test set, and each part's scores of them."""

    samples: list[Sample]
    by_part: list[Scores]


@dataclass(frozen=True)
class _FusedModel:
    """The fusion of one model of each part. An equalised job has two such fusions."""

    fold: Fold
    scores: ModelScores
    calibrations: list[Calibration]


def store_fusion(jobs: Sequence[FusedJob], name: str) -> None:
    """Write the jobs that are not stored yet, and give their run its name."""
    run_folder = jobs[0].folder.parent
    check_names_are_free({run_folder: jobs[0].recipe})
    with progress(transient=True) as show:
        for done, job in enumerate(jobs):
            show("Fusing", done, len(jobs))
            if not job.folder.exists():
                _store_job(job)
            write_name(run_folder, name)
    mark_as_current([read_job(jobs[0].folder)])


def _store_job(job: FusedJob) -> None:
    ranked = _fuse_models(job.parts, as_distributed=False)
    models, fusion = [ranked.scores], Fusion(ranked=ranked.calibrations)
    if job.recipe.protocol.equalise:
        unranked = _fuse_models(job.parts, as_distributed=True)
        models.insert(0, unranked.scores)
        fusion = Fusion(ranked=ranked.calibrations, as_distributed=unranked.calibrations)

    recipe = job.recipe
    if any(sample.is_attack for sample in ranked.fold.dev):
        recipe = _as_supervised(recipe, [part.recipe for part in job.parts])
    write_result(job.folder, recipe, ranked.fold, models, _summary(job.parts, fusion))


def _fuse_models(parts: Sequence[StoredJob], *, as_distributed: bool) -> _FusedModel:
    first = parts[0].record
    suffix = AS_DISTRIBUTED_SUFFIX if as_distributed else ""
    names = [name for name in first.test_sets if not name.endswith(AS_DISTRIBUTED_SUFFIX)]
    for part in parts:
        if part.record.test_sets.keys() != first.test_sets.keys():
            raise _other_samples_error(parts[0], part)

    dev = _read_set(parts, [str(part.record.test_sets[names[0] + suffix].dev) for part in parts])
    calibrations = calibrate(dev.by_part, np.array([sample.is_attack for sample in dev.samples]))
    if not any(calibration.weight for calibration in calibrations):
        raise UserError(
            f"In the fold {first.recipe.fold!r}, no part's scores vary on the dev set, so they "
            "cannot be brought to one scale. Check the parts, or add dev samples."
        )

    tests = {
        name: _read_set(parts, [part.record.test_sets[name + suffix].test for part in parts])
        for name in names
    }
    scores: FrameScores = {}
    for samples, by_part in [dev, *tests.values()]:
        fused = combine(by_part, calibrations).tolist()
        scores |= {sample.id: {0: score} for sample, score in zip(samples, fused, strict=True)}
    fold = Fold(first.recipe.fold, [], dev.samples, {name: tests[name].samples for name in names})
    face = first.test_sets[names[0] + suffix].face
    return _FusedModel(fold, ModelScores(scores, as_distributed, face), calibrations)


def _read_set(parts: Sequence[StoredJob], file_names: Sequence[str]) -> _SetScores:
    """Read each part's file of one set. The parts may list its samples in different orders."""
    samples: list[Sample] = []
    by_part = []
    for part, file_name in zip(parts, file_names, strict=True):
        listed, score_by_id = read_sample_scores(part.folder / file_name)
        samples = samples or listed
        if score_by_id.keys() != {sample.id for sample in samples}:
            raise _other_samples_error(parts[0], part)
        by_part.append(np.array([score_by_id[sample.id] for sample in samples]))
    return _SetScores(samples, by_part)


def _other_samples_error(one: StoredJob, other: StoredJob) -> UserError:
    return UserError(
        f"In the fold {one.recipe.fold!r}, {one.recipe.label!r} and {other.recipe.label!r} were "
        "scored on different samples, perhaps because one of them could not read some files. "
        "Delete that one's folder, and run it again."
    )


def _as_supervised(recipe: Recipe, parts: Sequence[Recipe]) -> Recipe:
    """Relabel a job whose weights come from dev attacks, and say so if its parts saw none."""
    caveats = list(recipe.caveats)
    # Nobody knows what entered scores were trained on, so nothing is claimed of them.
    if recipe.learning != "supervised" and all(part.uses_crops for part in parts):
        caveats.append(NOT_FROZEN if recipe.learning == "frozen" else NOT_ONE_CLASS)
    return recipe.model_copy(update={"learning": "supervised", "caveats": caveats})


def _summary(parts: Sequence[StoredJob], fusion: Fusion) -> TrainingSummary:
    records = [part.record for part in parts]
    counts = [record.parameters for record in records if record.parameters is not None]
    return TrainingSummary(
        parameters=sum(counts) if len(counts) == len(records) else None,
        left_out=sorted({sample_id for record in records for sample_id in record.left_out}),
        faceless_dev_bona_fides=max(record.faceless_dev_bona_fides for record in records),
        warnings=[
            f"In its part {record.recipe.label}: {warning}"
            for record in records
            for warning in record.warnings
        ],
        fusion=fusion,
    )
