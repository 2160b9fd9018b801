"""Trains each setting of a tuned job and chooses one. Only dev samples are scored here."""

import gc
import traceback
from contextlib import suppress

import numpy as np
from pydantic import ValidationError

from pad_bench.api import Sample, UserError
from pad_bench.evaluation.choosing import Chooser
from pad_bench.evaluation.metric_plugins import load_metric
from pad_bench.execution.model_run import ModelOutcome, ModelRun, RunningJob
from pad_bench.inference.scoring import NonFiniteScores
from pad_bench.privacy import without_private_folders
from pad_bench.registry.plugin_errors import describe_error
from pad_bench.results.tuning import DevFigures, Trial, Tuning
from pad_bench.scores.stored import sample_score
from pad_bench.splits.fold import species_of
from pad_bench.storage import write_text, writing_to_cache

MAX_AUC_CHANGE = 0.05
"""Rounding in half precision may reorder a few dev scores, but not this many."""


def choose_setting(job: RunningJob) -> Tuning:
    """Try the job's settings in turn. Only the best one's model is left in the models folder."""
    settings, fold, chooser = job.spec.settings, job.spec.job.fold, _chooser(job)

    trials: list[Trial] = []
    leader = 0
    for position in range(len(settings)):
        trials.append(_stored_or_new_trial(job, position, chooser))
        if position > 0:
            # A loser goes at once, so that a large grid needs room for two models only.
            former_leader = leader
            leader, _ = chooser.choose(trials)
            _ranked_model(
                job, former_leader if leader == position else position
            ).fitting().discard()
        gc.collect()  # a network may be part of a reference cycle, and hold the GPU's memory

    chosen, decided_by = chooser.choose(trials)
    if trials[chosen].dev is None:
        _ranked_model(job, chosen).fitting().discard()
        raise FloatingPointError(f"every setting diverged, the first with {trials[0].diverged}")
    return Tuning(
        trials=trials,
        chosen=chosen,
        decided_by=decided_by,
        rule=chooser.describe(),
        unseen_attacks=sorted({*species_of(fold.test_samples)} - {*species_of(fold.dev)}),
    )


def check_loaded_choice(job: RunningJob, tuning: Tuning, loaded: ModelOutcome) -> None:
    """Fail the job if the chosen model, which was saved and loaded since, is not the same one."""
    before = tuning.trials[tuning.chosen].dev
    after = _measure(_chooser(job), _dev_with_faces(job, tuning.chosen), loaded)
    if before and abs(after.auc - before.auc) > MAX_AUC_CHANGE:
        raise UserError(
            f"The chosen setting had a dev AUC of {before.auc:.0%}, but {after.auc:.0%} once it "
            "was saved and loaded. Save all that `fit` sets. `padbench plugin check` tests that."
        )


def _chooser(job: RunningJob) -> Chooser:
    metric = job.spec.tuning_metric
    assert metric is not None
    return Chooser(job.spec.job.recipe, load_metric(metric)[metric.name])


def _dev_with_faces(job: RunningJob, position: int) -> list[Sample]:
    """Return the dev samples that can tell settings apart. Those without a face get no score."""
    pipeline = _ranked_model(job, position).pipeline
    return list(filter(pipeline.has_face, job.spec.job.fold.dev))


def _measure(chooser: Chooser, dev: list[Sample], outcome: ModelOutcome) -> DevFigures:
    scores = [sample_score(outcome.scores.scores[sample.id]) for sample in dev]
    return chooser.measure(dev, np.array(scores))


def _ranked_model(job: RunningJob, position: int) -> ModelRun:
    """Return a setting's model that is ranked. An equalised job trains its other one later."""
    return ModelRun(job, position, job.spec.settings[position].preprocessings[-1])


def _stored_or_new_trial(job: RunningJob, position: int, chooser: Chooser) -> Trial:
    """Try a setting, unless an earlier start of the job has done that."""
    file = job.workspace.trainings / f"trial-{position + 1}.json"
    with suppress(FileNotFoundError, ValidationError):
        return Trial.model_validate_json(file.read_bytes())
    setting = job.spec.settings[position]
    job.check_option_files(setting)
    trial = _new_trial(job, position, chooser)
    job.check_option_files(setting)
    with writing_to_cache():
        write_text(file, trial.model_dump_json())
    return trial


def _new_trial(job: RunningJob, position: int, chooser: Chooser) -> Trial:
    model, options = _ranked_model(job, position), job.spec.settings[position].tuned_options
    dev = _dev_with_faces(job, position)
    try:
        outcome = model.fit_and_score(dev)
    except (FloatingPointError, NonFiniteScores) as error:
        traceback.print_exc()  # for the job's log
        return Trial(options=options, diverged=without_private_folders(describe_error(error)))
    return Trial(options=options, dev=_measure(chooser, dev, outcome), seconds=outcome.fit.seconds)
