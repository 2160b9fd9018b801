"""Scores labelled data with a model that is already trained, for `padbench evaluate --data`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pad_bench.api import Dataset, Sample, UserError
from pad_bench.api.samples import live_photos_of
from pad_bench.console import abbreviate, note, silenced
from pad_bench.datasets.attributes import lacks_certain_subject
from pad_bench.evaluation.loading import EvaluationOptions, headline_of_file, read_stored_scores
from pad_bench.evaluation.measurement import sort_into_groups
from pad_bench.evaluation.roles import whole_set_name
from pad_bench.evaluation.run_groups import JOIN_COLUMNS, with_key_columns
from pad_bench.evaluation.system import ScoredTestSet, SystemScores
from pad_bench.evaluation.units import UnitIndex
from pad_bench.inference.chosen_models import ChosenModel
from pad_bench.inference.model_facts import ModelFacts
from pad_bench.inference.scoring import score_frames
from pad_bench.keys.data import data_digest
from pad_bench.media.digests import content_digests
from pad_bench.metrics.threshold_rules import ThresholdRule
from pad_bench.preprocessing.face_frames import FrameScores
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.unreadable import note_unreadable, unreadable_samples
from pad_bench.results.models import DIGEST_LENGTH, SeenSamples
from pad_bench.results.record import describe_incomplete
from pad_bench.scores.stored import write_scores
from pad_bench.splits.checks import mislabelled_copies
from pad_bench.splits.links import with_links
from pad_bench.splits.protocol_data import checked_attempts
from pad_bench.storage import atomically
from pad_bench.tabular.vocabulary import as_number, folded, name_key

UNKNOWN_TRAINING_CAVEAT = (
    "UNKNOWN TRAINING: padbench cannot check that the model's training lacked these files and "
    "people."
)
UNNAMED_PEOPLE_CAVEAT = (
    "POSSIBLE LEAK: some of these samples, or of the model's training samples, name no certain "
    "subject, so one person may be in both."
)


def score_new_data(
    model: ChosenModel, dataset: Dataset, options: EvaluationOptions, save_to: Path | None
) -> SystemScores:
    """Score every sample, whatever its split. If `save_to` is given, write a score file there."""
    if model.facts.takes_pairs:
        dataset, digests, caveats = checked_attempts(dataset)
    else:
        digests, caveats = content_digests(dataset.samples), []
    for text in dataset.notes:
        note(text)
    caveats += _check_is_new(model, dataset, digests)
    samples = sorted(with_links(dataset, digests).samples, key=lambda sample: sample.id)
    # A mistake in `--by` or in the key must show before the scoring, which may take long.
    with silenced():
        unscored = _as_system(model.facts, dataset, samples, {}, options, [])
        (scored_set,) = unscored.test_sets
        sort_into_groups(scored_set.test, options.by, UnitIndex([scored_set.test.rows]))

    readable, frame_scores = _score(model, samples, digests)
    if save_to:
        with atomically(save_to) as partial:
            write_scores(partial, readable, frame_scores, simulated=dataset.simulated)
    unreadable_count, copies = len(samples) - len(readable), mislabelled_copies(readable, digests)
    incomplete = describe_incomplete(dataset.incomplete, unreadable_count, samples, copies)
    if incomplete:
        caveats.insert(0, f"INCOMPLETE: {incomplete}.")
    if model.facts.simulated and not dataset.simulated:
        caveats.append("TRAINED ON SIMULATED DATA: the model has seen no real attack.")
    system = _as_system(model.facts, dataset, readable, frame_scores, options, caveats)
    version = data_digest(dataset.samples, digests)
    return replace(
        system, incomplete=incomplete, data_digest=version, model_identity=model.identity()
    )


def _as_system(
    facts: ModelFacts,
    dataset: Dataset,
    samples: Sequence[Sample],
    frame_scores: FrameScores,
    options: EvaluationOptions,
    caveats: Sequence[str],
) -> SystemScores:
    """Pass the scores through a job's kind of file, so that they are read just as a run's are."""
    level = options.level or "video"
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "scores.csv")
        write_scores(file, samples, frame_scores, simulated=dataset.simulated)
        test = read_stored_scores(file, [*options.kept_columns, *JOIN_COLUMNS], level)
    test = replace(test, source=dataset.name, caveats=caveats)

    point = facts.operating_point
    origin = point.origin if point.rule == "given" else f"the model's, {point.origin}"
    if point.under_resolved:
        origin += ", although that set was too small to resolve the budget"
    rule = ThresholdRule("given", given=point.threshold, origin=origin)
    system = SystemScores(
        facts.detector,
        [ScoredTestSet("all", facts.seed, whole_set_name(test), test, dev=None)],
        rule,
        headline_of_file(test, rule),
        level,
        title=f"Detector {facts.label} (trained on {facts.dataset}, fold {facts.fold}, seed "
        f"{facts.seed}) on {dataset.name}",
    )
    if options.keys.test is None:
        return system
    return with_key_columns(system, options.keys, options.file_options, options.by)


def _score(
    chosen: ChosenModel, samples: Sequence[Sample], digests: Mapping[str, str]
) -> tuple[list[Sample], FrameScores]:
    """Return the samples that can be read, and their scores."""
    with chosen.load() as model:
        pipeline = InputPipeline(model.preprocessing, digests)
        pipeline.unreadable |= unreadable_samples(samples, digests)
        readable = pipeline.prepare([s for s in samples if s.id not in pipeline.unreadable])
        note_unreadable(samples, pipeline.unreadable)
        if not readable:
            raise UserError(
                "No file of the data can be read. Check them with `padbench data check`."
            )
        frames = pipeline.cached_frames(readable)
        scores = score_frames(model.detector, frames, model.context, "Scoring")
    ids = [sample.id for sample in readable]
    return readable, dict(zip(ids, frames.split_by_sample(scores), strict=True))


def _check_is_new(model: ChosenModel, dataset: Dataset, digests: Mapping[str, str]) -> list[str]:
    """Refuse files and people that the model was fitted on. Return caveats for what is unsure."""
    seen = model.seen_samples()
    if seen is None:
        return [UNKNOWN_TRAINING_CAVEAT]
    _refuse_overlap(seen, dataset, digests, model.facts.label)
    if model.was_trained_elsewhere:
        return [UNKNOWN_TRAINING_CAVEAT]
    has_unnamed = any(map(lacks_certain_subject, dataset.samples))
    return [UNNAMED_PEOPLE_CAVEAT] if has_unnamed or seen.has_unnamed_people else []


def _refuse_overlap(
    seen: SeenSamples, dataset: Dataset, digests: Mapping[str, str], label: str
) -> None:
    problem = f"{dataset.name} is not new to {label}: its training and dev sets had"
    seen_digests = set(seen.digests)
    photos = [*dataset.samples, *live_photos_of(dataset.samples)]
    files = [s.id for s in photos if digests[s.id][:DIGEST_LENGTH] in seen_digests]
    if files:
        raise UserError(
            f"{problem} {len(files):,} of these files, namely {abbreviate(files)}. Remove them, as "
            "they would flatter the result."
        )
    seen_people = set(map(_person_key, seen.subjects))
    names = {subject for sample in dataset.samples for subject in sample.subjects}
    people = sorted(name for name in names if _person_key(name) in seen_people)
    if people:
        raise UserError(
            f"{problem} the subjects {abbreviate(people)}. Remove their samples, as they would "
            "flatter the result. If they are other people, give them other names in a manifest."
        )


def _person_key(subject: str) -> str:
    """Return one key for all spellings of a name, such as `007` and a spreadsheet's `7`."""
    return as_number(folded(subject)) or name_key(subject)
