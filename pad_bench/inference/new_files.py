"""Scores files that belong to no dataset. Their faces stay in memory, and nothing is cached."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from multiprocessing.pool import ThreadPool

import numpy as np

from pad_bench.api import Pixels, Sample
from pad_bench.inference.scoring import CPU_BATCH, checked_scores
from pad_bench.inference.trained_run import Model
from pad_bench.media.frames import why_unreadable
from pad_bench.media.images import UnreadableFile
from pad_bench.parallel import threads
from pad_bench.preprocessing.crop_sample import Boxes, crop_sample
from pad_bench.preprocessing.settings import Preprocessing

MAX_BYTES_AT_ONCE = 300_000_000


class NewFiles:
    """Several models can score the same files, whose faces are then found only once."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples = samples
        self._boxes: dict[str, Boxes] = {}
        self.unreadable: dict[str, str] = {}
        """Why each unreadable file is so, by id."""

    def score(self, model: Model) -> dict[str, list[float]]:
        """The scores of each file's frames that show a face, by id."""
        preprocessing, context = model.preprocessing, model.context
        step = max(1, MAX_BYTES_AT_ONCE // (preprocessing.frames * preprocessing.crop.size**2 * 3))
        rng, scores = np.random.default_rng(context.seed), defaultdict(list)
        with ThreadPool(threads()) as pool:
            for start in range(0, len(self._samples), step):
                context.progress("Scoring", start, len(self._samples))
                samples = self._samples[start : start + step]
                crops = pool.map(partial(self._crops, preprocessing), samples)
                frames = [(s.id, i) for s, each in zip(samples, crops, strict=True) for i in each]
                shuffled = rng.permutation(len(frames))
                for first in range(0, len(frames), CPU_BATCH):
                    batch = [frames[index] for index in shuffled[first : first + CPU_BATCH]]
                    returned = model.detector.score(np.array([i for _, i in batch]), context)
                    values = checked_scores(returned, len(batch)).tolist()
                    for (name, _), value in zip(batch, values, strict=True):
                        scores[name].append(value)
        context.progress("Scoring", len(self._samples), len(self._samples))
        return scores

    def _crops(self, preprocessing: Preprocessing, sample: Sample) -> list[Pixels]:
        try:
            if sample.id not in self._boxes and (cause := why_unreadable(sample.path)):
                raise UnreadableFile(cause)
            frames = crop_sample(sample, preprocessing, self._boxes.get(sample.id))
        except UnreadableFile as error:
            self.unreadable[sample.id] = str(error)
            return []
        self._boxes[sample.id] = {frame.number: frame.box for frame in frames}
        return [preprocessing.from_stored(np.asarray(f.image)) for f in frames if f.image]
