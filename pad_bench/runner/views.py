"""Prepares the crops that jobs need: as the samples are, and equalised where the protocol says."""

from collections import defaultdict
from pathlib import Path

from pad_bench.api import Sample
from pad_bench.console import note
from pad_bench.data.crops import equalised_crops, prepare_crops, usable
from pad_bench.data.equalising import Equalising, common_face
from pad_bench.runner.benchmark import Job
from pad_bench.runner.order import View, shown
from pad_bench.runner.plan import Plan
from pad_bench.splits.checks import check_classes
from pad_bench.splits.fold import Fold, distinct
from pad_bench.splits.protocol import AS_DISTRIBUTED, Protocol


def prepare_views(plan: Plan, jobs: list[Job]) -> dict[str, list[View]]:
    """Each fold's views, by its name."""
    protocol, learning = plan.benchmark.protocol, plan.detector.learning
    folds, samples = _folds(jobs), samples_to_crop(plan, jobs)
    crops = prepare_crops(samples, plan.benchmark.contents, plan.options.crop(), protocol.frames)
    found = usable(samples, crops)
    for fold in folds:
        check_classes(fold, protocol, learning, found)
    if len(found) < len(samples):
        note("Samples without a crop are left out of training, and are non-responses in tests.")
    return {fold.name: _views(plan, protocol, fold, crops) for fold in folds}


def samples_to_crop(plan: Plan, jobs: list[Job]) -> list[Sample]:
    learning = plan.detector.learning
    return distinct(*(shown(f.train, learning) + f.dev + f.tested for f in _folds(jobs)))


def _folds(jobs: list[Job]) -> list[Fold]:
    return list({job.fold.name: job.fold for job in jobs}.values())


def _views(plan: Plan, protocol: Protocol, fold: Fold, crops: dict[str, Path]) -> list[View]:
    if protocol.equalise is None:
        return [View(tests=fold.tests, crops=crops)]
    views = [View(tests={n + AS_DISTRIBUTED: s for n, s in fold.tests.items()}, crops=crops)]
    by_face: dict[int, dict[str, list[Sample]]] = defaultdict(dict)
    for name, samples in fold.tests.items():
        by_face[common_face(samples, crops, protocol.equalise.share)][name] = samples
    for face, tests in by_face.items():
        samples = distinct(fold.dev, *tests.values())
        to = Equalising(face, protocol.equalise.quality)
        treated = equalised_crops(samples, crops, plan.options.crop(), protocol.frames, to)
        views.append(View(tests=tests, crops=treated, face=face))
    return views
