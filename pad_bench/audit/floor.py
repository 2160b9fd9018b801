"""A board's floor: the score of the best cue that is not the attack, stored as a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pad_bench.api import Sample
from pad_bench.audit import cues as measuring
from pad_bench.audit.cues import CUES, Cues, Features
from pad_bench.audit.findings import examined
from pad_bench.audit.separation import auc, forest, varies
from pad_bench.data.cache import entry_file
from pad_bench.results.writing import FrameScores, Scored, write_result
from pad_bench.runner.benchmark import Benchmark
from pad_bench.splits.fold import Fold
from pad_bench.storage import atomically, digest, source_digest

Table = Mapping[str, Features]
"""Each cue's features, by row."""


def keep_cues(cues: Cues, data_digest: str) -> None:
    """So that later runs on this data get their floor."""
    with atomically(_file(data_digest)) as partial:
        np.savez(partial, allow_pickle=False, ids=cues.ids, **cues.features)


def store_known_floor(benchmark: Benchmark, out: Path) -> list[Path]:
    """The floor's job folders. None unless the data has been audited, and has attacks to learn."""
    file = _file(benchmark.data_digest)
    if not file.exists() or any(len({s.is_attack for s in f.train}) < 2 for f in benchmark.folds):
        return []
    jobs = benchmark.jobs(
        out,
        "floor",
        detector="floor",
        learning="supervised",
        role="floor",
        source_digest=source_digest(Path(__file__).parent),
        preset="audit",
        changed_options=[],
        options={},
    )
    with np.load(file) as stored:
        place = {name: index for index, name in enumerate(stored["ids"].tolist())}
        table = {cue: stored[cue] for cue in CUES}
    for job in (benchmark.without_unreadable(job) for job in jobs if not job.done):
        fold = job.fold
        cue, scores = _best(fold, table, place, CUES)
        views = [Scored(fold.tests, scores)]
        if benchmark.protocol.equalise:  # which hides the size, but not an earlier compression
            cue, equalised = _best(fold, table, place, [c for c in CUES if c != "image-size"])
            views = [Scored(fold.tests, scores, as_distributed=True), Scored(fold.tests, equalised)]
        write_result(job.folder, job.recipe, fold.dev, views, notes=[cue])
    return [job.folder for job in jobs]


def _best(
    fold: Fold, table: Table, place: Mapping[str, int], cues: Sequence[str]
) -> tuple[str, FrameScores]:
    """Each cue is fitted on train, and the best on dev is kept. The test set has no say."""

    def rows(samples: Sequence[Sample], cue: str) -> Features:
        """Where a cue does not apply, that is a value of its own."""
        return np.nan_to_num(table[cue][[place[sample.id] for sample in samples]], nan=-1)

    train, dev, test = (
        [s for s in part if s.id in place] for part in (examined(fold.train), fold.dev, fold.tested)
    )
    labels, is_attack = (np.array([s.is_attack for s in part], bool) for part in (train, dev))
    best, top, scores = "chance", 0.5, np.zeros(len(dev + test))
    if len(set(labels)) == len(set(is_attack)) == 2:
        for cue in (cue for cue in cues if varies(rows(train, cue))):
            found = forest(rows(train, cue), labels).predict_proba(rows(dev + test, cue))[:, 1]
            if (value := auc(found[: len(dev)][~is_attack], found[: len(dev)][is_attack])) > top:
                best, top, scores = cue, value, found
    return best, {
        s.id: {0: score} for s, score in zip(dev + test, scores.round(9).tolist(), strict=True)
    }


def _file(data_digest: str) -> Path:
    key = digest([data_digest, source_digest(Path(measuring.__file__))])
    return entry_file("audits", key, ".npz")
