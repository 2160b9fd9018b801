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
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from pad_bench.api import Context, Detector, Progress, Sample, UserError
from pad_bench.data.crops import CachedFrames
from pad_bench.results.record import Record
from pad_bench.results.store import DEV, RECORD
from pad_bench.runner.order import Event, Order
from pad_bench.scores.writing import write_scores
from pad_bench.storage import atomically, file_digest, slug
from pad_bench.training.device import describe

SCORING_BATCH = 64
LIBRARIES = ("padbench", "torch", "timm", "numpy", "pillow", "av", "facenet-pytorch")


def run_job(order: Order, progress: Progress) -> None:
    recipe = order.recipe
    detector_class = resolve_name(order.code)
    options = detector_class.options_class.model_validate(recipe.options)
    detector: Detector = detector_class(options)
    size = options.crop().size
    order.checkpoints.mkdir(parents=True, exist_ok=True)
    context = Context(recipe.seed, order.device, progress, order.checkpoints)

    # Which classes `fit` may see. An attack withheld from a one-class detector is still scored.
    shown = {"supervised": (False, True), "one-class": (False,), "frozen": ()}[recipe.learning]
    train, dev = ([s for s in part if s.is_attack in shown] for part in (order.train, order.dev))
    started = time.perf_counter()
    frames = CachedFrames(train, order.crops, size)
    if shown:
        detector.fit(frames, CachedFrames(dev, order.crops, size), context)
    fitted = time.perf_counter()
    model = f"{recipe.key[:16]}-{uuid.uuid4().hex[:8]}"
    with atomically(order.models / model) as folder:
        folder.mkdir()
        detector.save(folder)

    saved = time.perf_counter()
    test_files = {name: f"{slug(name)}.csv" for name in order.tests}
    sets = {DEV: order.dev} | {test_files[name]: part for name, part in order.tests.items()}
    scored = list({sample.id: sample for part in sets.values() for sample in part}.values())
    scores = score_samples(detector, scored, order.crops, size, context)
    seconds = {"fit": fitted - started, "score": time.perf_counter() - saved}

    used = {train[index].id for index in frames.sample}
    attacks = sum(sample.is_attack for sample in train if sample.id in used)
    with atomically(order.result) as folder:
        folder.mkdir()
        for name, samples in sets.items():
            write_scores(folder / name, samples, scores, simulated=recipe.simulated)
        record = Record(
            recipe=recipe,
            finished=datetime.now(UTC),
            device=describe(order.device),
            versions=_versions(),
            seconds=seconds,
            trained_on={"bonafide": len(used) - attacks, "attack": attacks},
            left_out=[sample.id for sample in train if sample.id not in used],
            model=model,
            test_files=test_files,
            checksums={name: file_digest(folder / name) for name in sets},
        )
        (folder / RECORD).write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")


def score_samples(
    detector: Detector,
    samples: Sequence[Sample],
    crops: Mapping[str, Path],
    size: int,
    context: Context,
) -> dict[str, dict[int, float]]:
    """Each sample's scores by frame number. Frames are shuffled, since order betrays labels."""
    frames = CachedFrames(samples, crops, size)
    scores: dict[str, dict[int, float]] = defaultdict(dict)
    for sample, number in frames.faceless:
        scores[samples[sample].id][number] = float("nan")
    shuffled = np.random.default_rng(context.seed).permutation(len(frames))
    context.progress("scoring", 0, len(frames))
    for start in range(0, len(frames), SCORING_BATCH):
        batch = shuffled[start : start + SCORING_BATCH]
        values = np.asarray(detector.score(frames.read(batch), context), dtype=np.float64)
        if values.shape != batch.shape:
            raise ValueError(f"`score` returned the shape {values.shape} for {len(batch)} images")
        if np.isinf(values).any():
            raise ValueError("`score` returned an infinite value; use NaN for no response")
        for index, value in zip(batch, values.tolist(), strict=True):
            scores[samples[frames.sample[index]].id][int(frames.number[index])] = value
        context.progress("scoring", start + len(batch), len(frames))
    if all(np.isnan(value) for values in scores.values() for value in values.values()):
        raise ValueError("`score` returned NaN for every frame")
    return scores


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
        send(Event(failure=f"{type(error).__name__}: {error}"))
        raise


if __name__ == "__main__":
    main(sys.argv[1])
