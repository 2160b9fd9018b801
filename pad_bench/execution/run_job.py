"""Runs one job inside a worker: it fits and saves each model, scores, and writes the result."""

import shutil
import sys
from dataclasses import replace

from pad_bench.api import Sample, UserError
from pad_bench.api.samples import one_per_document
from pad_bench.console import ShowProgress
from pad_bench.execution.job_spec import JobSpec
from pad_bench.execution.model_run import ModelOutcome, ModelRun, RunningJob
from pad_bench.execution.tuning import check_loaded_choice, choose_setting
from pad_bench.execution.workspace import Workspace
from pad_bench.keys.detector_code import detector_digest
from pad_bench.keys.untracked_code import loaded_untracked_code
from pad_bench.privacy import without_private_folders
from pad_bench.results.curves import Curves
from pad_bench.results.writing import TrainingSummary, write_result
from pad_bench.splits.fold import unique_samples, visible_to_fit
from pad_bench.storage import remove_partials
from pad_bench.training.hardware import cpu_name


def run_job(spec: JobSpec, workspace: Workspace, device: str, progress: ShowProgress) -> None:
    if device == "cpu":
        _run_on(device, spec, workspace, progress)
        return
    from pad_bench.training.device import full_float32, pick_device, use_device  # imports torch

    device = pick_device(device)
    use_device(device)
    with full_float32():  # which only the steps of a training depart from
        _run_on(device, spec, workspace, progress)


def _run_on(device: str, spec: JobSpec, workspace: Workspace, progress: ShowProgress) -> None:
    job = spec.job
    detector_class = spec.code.load()
    if detector_digest(spec.code) != spec.code_digest:
        raise UserError(
            f"The source of {job.recipe.detector} changed during the run. Run it again."
        )
    running = RunningJob(spec, workspace, detector_class, device, progress)

    # The choice is final before any test sample is scored, so a losing setting has no test score.
    tuning = choose_setting(running) if job.recipe.tuned else None
    chosen = tuning.chosen if tuning else 0
    setting = spec.settings[chosen]
    running.check_option_files(setting)
    models = [ModelRun(running, chosen, preprocessing) for preprocessing in setting.preprocessings]
    samples = unique_samples(job.fold.dev, job.fold.test_samples)
    outcomes = [model.fit_and_score(samples) for model in models]
    if tuning:
        check_loaded_choice(running, tuning, outcomes[-1])

    summary = replace(_summarise(spec, outcomes, device), tuning=tuning)
    running.check_option_files(setting)
    if summary.untracked_code:  # the features' key lacks that code too, so they must not be reused
        for each in spec.settings:
            shutil.rmtree(each.features_folder, ignore_errors=True)
    remove_partials(job.folder)
    write_result(
        job.folder, job.recipe, job.fold, [outcome.scores for outcome in outcomes], summary
    )


def _summarise(spec: JobSpec, outcomes: list[ModelOutcome], device: str) -> TrainingSummary:
    """Describe the last model, which is the ranked one. All models' notes and curves are kept."""
    notes, warnings = [], []
    curves: Curves = {}
    for outcome in outcomes:
        prefix = "As distributed: " if outcome.scores.as_distributed else ""
        notes += [prefix + without_private_folders(text) for text in outcome.fit.notes]
        warnings += [prefix + without_private_folders(text) for text in outcome.fit.warnings]
        curves |= {prefix + name: points for name, points in outcome.curves.items()}

    def has_face(sample: Sample) -> bool:
        return any(shows_face for _, shows_face in spec.frame_lists[sample.id])

    ranked, fold = outcomes[-1], spec.job.fold
    trained_on, left_out = {"bonafide": 0, "attack": 0}, []
    train = visible_to_fit(fold.train, spec.job.recipe.learning_of_fit)
    for sample in train if spec.job.recipe.takes_pairs else one_per_document(train):
        if has_face(sample):
            trained_on["attack" if sample.is_attack else "bonafide"] += 1
        else:
            left_out.append(sample.id)
    return TrainingSummary(
        device=_describe_device(device),
        seconds={"fit": ranked.fit.seconds, "score": ranked.score_seconds},
        scored_frames=ranked.scored_frames,
        parameters=ranked.parameters,
        trained_on=trained_on,
        left_out=left_out,
        faceless_dev_bona_fides=sum(not s.is_attack and not has_face(s) for s in fold.dev),
        model=ranked.fit.model,
        notes=list(dict.fromkeys(notes)),
        warnings=list(dict.fromkeys(warnings)),
        kept_step=ranked.fit.kept_step,
        curves=curves,
        untracked_code=loaded_untracked_code(spec.code, spec.helper_code),
    )


def _describe_device(device: str) -> str:
    # torch is slow to import, and its precision says nothing of a detector that does not use it.
    if device == "cpu" and "torch" not in sys.modules:
        return cpu_name()
    from pad_bench.training.device import describe_device

    return describe_device(device)
