"""Runs one job: `python -m pad_bench.runner.worker ORDER.json`.

Events go to stdout, and all else that is printed to stderr. The worker stores its own result,
so it can outlive the launcher.
"""

import os
import platform
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np

from pad_bench.api import Context, Crop, Detector, Progress, Sample, Scores, UserError
from pad_bench.data.crops import CachedFrames
from pad_bench.data.features import FeatureFolder
from pad_bench.loading import cause_of, resolve
from pad_bench.results.record import Record, ScoredSet
from pad_bench.results.store import RECORD
from pad_bench.runner.order import Event, Order, shown
from pad_bench.runner.source import detector_digest
from pad_bench.scores.writing import write_scores
from pad_bench.storage import atomically, file_digest, slug
from pad_bench.training import cpu_name

SCORING_BATCH = 64
LIBRARIES = (
    "padbench",
    "torch",
    "timm",
    "numpy",
    "pillow",
    "av",
    "facenet-pytorch",
    "scikit-learn",
    "scikit-image",
    "onnxruntime",
)


def run_job(order: Order, progress: Progress) -> None:
    recipe = order.recipe
    detector_class = resolve(order.code)
    if detector_digest(order.code) != recipe.source_digest:
        raise UserError(f"The source of {recipe.detector} changed during the run. Run it again.")
    options = detector_class.options_class.model_validate(recipe.options)
    detector: Detector = detector_class(options)
    crop, crops = options.crop(), order.views[0].crops
    order.checkpoints.mkdir(parents=True, exist_ok=True)
    notes: list[str] = []
    warnings: list[str] = []
    places = order.checkpoints, FeatureFolder(order.features)
    context = Context(recipe.seed, order.device, progress, *places, notes.append, warnings.append)

    started, train = time.perf_counter(), shown(order.train, recipe.learning)
    frames = CachedFrames(train, crops, crop)
    if recipe.learning != "frozen":
        detector.fit(frames, CachedFrames(shown(order.dev, recipe.learning), crops, crop), context)
    fitted = time.perf_counter()
    model = f"{recipe.key[:16]}-{uuid.uuid4().hex[:8]}"
    with atomically(order.models / model) as folder:
        folder.mkdir()
        detector.save(folder)

    saved = time.perf_counter()
    used = {train[index].id for index in frames.sample}
    attacks = sum(sample.is_attack for sample in train if sample.id in used)
    with atomically(order.result) as folder:
        folder.mkdir()
        test_sets, scored = _score_views(detector, order, crop, context, folder)
        seconds = {"fit": fitted - started, "score": time.perf_counter() - saved}
        record = Record(
            recipe=recipe,
            finished=datetime.now(UTC),
            device=_describe(order.device),
            versions=_versions(),
            seconds=seconds,
            scored_frames=scored,
            parameters=getattr(detector, "parameter_count", None),
            trained_on={"bonafide": len(used) - attacks, "attack": attacks},
            left_out=[sample.id for sample in train if sample.id not in used],
            model=model,
            notes=notes,
            warnings=warnings,
            test_sets=dict(sorted(test_sets.items())),
            checksums={file.name: file_digest(file) for file in sorted(folder.iterdir())},
        )
        (folder / RECORD).write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _score_views(
    detector: Detector, order: Order, crop: Crop, context: Context, folder: Path
) -> tuple[dict[str, ScoredSet], int]:
    """Write the score files, and count the frames. Each is scored once in each view."""
    test_sets: dict[str, ScoredSet] = {}
    scored = 0
    for view in order.views:
        dev = f"dev-{view.face}px.csv" if view.face else "dev.csv"
        files = {dev: order.dev}
        for name, samples in view.tests.items():
            file = "test.csv" if name == "test" else f"test-{len(test_sets) + 1}-{slug(name)}.csv"
            test_sets[name], files[file] = ScoredSet(test=file, dev=dev, face=view.face), samples
        distinct = list({sample.id: sample for part in files.values() for sample in part}.values())
        what = f"scoring at {view.face} pixels" if view.face else "scoring"
        frames = CachedFrames(distinct, view.crops, crop)
        scores, scored = _score(detector, distinct, frames, context, what), scored + len(frames)
        for file, samples in files.items():
            write_scores(folder / file, samples, scores, simulated=order.recipe.simulated)
    return test_sets, scored


def _score(
    detector: Detector,
    samples: Sequence[Sample],
    frames: CachedFrames,
    context: Context,
    what: str,
) -> dict[str, dict[int, float]]:
    """Each sample's scores by frame number. Frames are shuffled, since order betrays labels."""
    scores: dict[str, dict[int, float]] = defaultdict(dict)
    for sample, number in frames.faceless:
        scores[samples[sample].id][number] = float("nan")
    shuffled = np.random.default_rng(context.seed).permutation(len(frames))
    context.progress(what, 0, len(frames))
    for start in range(0, len(frames), SCORING_BATCH):
        batch = shuffled[start : start + SCORING_BATCH]
        values = checked_scores(detector.score(frames.read(batch), context), len(batch))
        for index, value in zip(batch, values.tolist(), strict=True):
            scores[samples[frames.sample[index]].id][int(frames.number[index])] = value
        context.progress(what, start + len(batch), len(frames))
    if all(np.isnan(value) for values in scores.values() for value in values.values()):
        raise ValueError("`score` returned NaN for every frame")
    return scores


def checked_scores(returned: Any, count: int) -> Scores:
    values = np.array(returned, dtype=np.float64)
    if values.shape != (count,):
        raise ValueError(f"`score` returned the shape {values.shape} for {count} images")
    if np.isinf(values).any():
        raise ValueError("`score` returned an infinite value; use NaN for no response")
    return values


def _describe(device: str) -> str:
    # torch takes seconds to load, and its precision says nothing of a detector without it.
    if device == "cpu" and "torch" not in sys.modules:
        return cpu_name()
    from pad_bench.training.device import describe

    return describe(device)


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions


def main(order_file: str) -> None:
    events = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(event: Event) -> None:
        with suppress(BrokenPipeError):
            os.write(events, event.model_dump_json().encode() + b"\n")

    try:
        order = Order.model_validate_json(Path(order_file).read_bytes())
        run_job(order, lambda what, done, total: send(Event(progress=(what, done, total))))
    except UserError as error:
        send(Event(mistake=str(error)))
        raise
    except Exception as error:
        send(Event(failure=cause_of(error)))
        raise


if __name__ == "__main__":
    main(sys.argv[1])
