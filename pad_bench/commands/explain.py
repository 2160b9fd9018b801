"""`padbench explain`"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pad_bench.api import Embeds, Explains, Pixels, Sample, UserError
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list
from pad_bench.console import note
from pad_bench.evaluation.loading import read_stored_scores
from pad_bench.inference.trained_run import Model, TrainedRun, main_test_sets
from pad_bench.preprocessing.crop_reader import FaceFrames
from pad_bench.report.formats import Report, Table
from pad_bench.report.plots.drawing import save, styled
from pad_bench.report.plots.explanations import (
    BONA_FIDE,
    COLUMNS,
    explanation_figure,
    faces_figure,
    tsne_figure,
)
from pad_bench.results.record import ScoredSet
from pad_bench.results.store import StoredJob, job_folders
from pad_bench.storage import digest, slug, write_text

TO_EMBED, TO_EXPLAIN, BATCH = 30, 12, 16
"""Samples of each class, and images at once."""
Name = TypeVar("Name")


@runs_plugins
def report(
    run: str | Path,
    *,
    out: str | Path = "explanations",
    folds: Sequence[str] = (),
    data: Sequence[str | Path] = (),
    options: Mapping[str, object] | None = None,
    device: str = "auto",
    plugins: Sequence[str | Path] = (),
) -> Report:
    """Draw what a run's models respond to: one row per picture."""
    trained = TrainedRun(
        run, data=as_list(data), plugins=as_list(plugins), options=options, device=device
    )
    recipe, rows, out = trained.recipe, [], Path(out).expanduser()
    above = trained.results[0].folder.resolve().parents[:4]
    # The results folder may be one that the user keeps other things in.
    only_results = [p for p in above if all(map(job_folders, p.glob("[!.]*/")))]
    if any(map(out.resolve().is_relative_to, only_results)):
        raise UserError(
            f"These pictures show faces, and {out} is among the results. Use another --out."
        )
    for result in trained.first_seed(as_list(folds)):
        job = result.record.recipe
        folder = (
            out / f"{slug(recipe.detector)}-{slug(job.fold)}-seed{job.seed}-{slug(job.key)[:8]}"
        )
        write_text(folder / ".gitignore", "# These pictures show faces.\n*\n")
        sets = list(main_test_sets(result.record).values())
        with trained.model(result, sets[0]) as model, styled():
            for title, figure in _figures(trained, result, sets, model):
                about = (
                    f"{recipe.detector} on {recipe.dataset}{' (SIMULATED DATA)' * recipe.simulated}"
                )
                figure.suptitle(f"{title}: {about}, {job.fold}")
                file = folder / f"{slug(title)}.png"
                save(figure, file)
                rows.append(
                    {
                        "detector": recipe.detector,
                        "fold": job.fold,
                        "picture": title,
                        "file": str(file),
                    }
                )
    if not isinstance(model.detector, Embeds | Explains):
        note(f"{recipe.detector} has no `embed` or `explain`, so only its worst samples are drawn.")
    table = Table(["pictures; they show faces"], [[[row["file"]] for row in rows]])
    return Report(pd.DataFrame(rows), [table])


def _figures(
    trained: TrainedRun, result: StoredJob, sets: list[ScoredSet], model: Model
) -> Iterator[tuple[str, Figure]]:
    tested = {s.id: s for files in sets for s in trained.samples(result, files.test)}
    detector, context = model.detector, model.context

    def faces(
        groups: Mapping[Name, Sequence[Sample]],
    ) -> tuple[Pixels, dict[Name, NDArray[np.intp]]]:
        """One frame of each sample that has any, and each group's places among them."""
        group_of = {s.id: index for index, group in enumerate(groups.values()) for s in group}
        crops, samples = trained.crops(model, [s for group in groups.values() for s in group])
        frames = FaceFrames(samples, crops)
        shown, firsts, counts = np.unique(frames.sample, return_index=True, return_counts=True)
        names = np.array([group_of[samples[index].id] for index in shown])
        places = {name: np.flatnonzero(names == i) for i, name in enumerate(groups) if i in names}
        return frames.read(firsts + counts // 2), places

    scores = pd.concat(read_stored_scores(result.folder / f.test, ["video"]).rows for f in sets)
    scores = scores.dropna(subset="score").drop_duplicates("video").sort_values("score")
    live = scores["species"].isna()
    worst = pd.concat([scores[live][::-1][:COLUMNS], scores[~live][: 2 * COLUMNS]])
    values = dict(zip(worst["text:video"], worst["score"], strict=True))
    images, places = faces({name: [tested[name]] for name in values})
    captions = [
        f"{tested[name].species or BONA_FIDE}\nscore {values[name]:.3g}\n"
        + (name if len(name) <= 20 else f"…{name[-19:]}")
        for name in places
    ]
    yield "Worst scored", faces_figure(images, captions)

    if isinstance(detector, Embeds):
        dev = _by_class(trained.samples(result, sets[0].dev), TO_EMBED)
        seen = dev if trained.recipe.learning == "supervised" else [BONA_FIDE]
        groups = {("dev", name): members for name, members in dev.items() if name in seen}
        for name, members in _by_class(list(tested.values()), TO_EMBED).items():
            groups["seen" if name in seen else "unseen", name] = members
        images, parts = faces(groups)
        features = _in_batches(images, lambda batch: detector.embed(batch, context), model)
        yield "t-SNE", tsne_figure(np.concatenate(features), parts)
    if isinstance(detector, Explains):
        images, classes = faces(_by_class(list(tested.values()), TO_EXPLAIN))
        batches = _in_batches(images, lambda batch: detector.explain(batch, context), model)
        for pieces in zip(*batches, strict=True):
            whole = replace(pieces[0], values=np.concatenate([piece.values for piece in pieces]))
            yield whole.title, explanation_figure(whole, images, classes)


def _by_class(samples: Sequence[Sample], most: int) -> dict[str, list[Sample]]:
    """Chosen by a hash, and not for how they look."""
    classes = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: digest(sample.id)):
        classes[sample.species or ""].append(sample)
    return {
        name or BONA_FIDE: classes[name][: most if name else 3 * most] for name in sorted(classes)
    }


def _in_batches(images: Pixels, work: Callable[[Pixels], Any], model: Model) -> list[Any]:
    done = []
    for start in range(0, len(images), BATCH):
        model.context.progress("Explaining", start, len(images))
        done.append(work(images[start : start + BATCH]))
    model.context.progress("Explaining", len(images), len(images))
    return done


explain = rows_of(report)
