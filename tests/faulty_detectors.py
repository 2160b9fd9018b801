"""A sound detector, and a copy of it for each fault that `plugin check` must find."""

import itertools
import pickle

import numpy as np
from pydantic import Field

from pad_bench.api import Crop, DetectorSpec, Options, hookimpl
from pad_bench.training.array_detector import ArrayDetector


@hookimpl
def padbench_detectors():
    classes = [Sound, *Sound.__subclasses__(), RepeatsItsDraws, Scoreless]
    return [
        DetectorSpec(c.__name__, "", f"{__name__}:{c.__name__}", deterministic=c is NotAsDeclared)
        for c in classes
    ]


class Small(Options):
    def crop(self):
        return Crop(32)


class Scoreless(ArrayDetector):
    options_class = Small


class Sound(Scoreless):
    def generator(self, context):
        return np.random.default_rng(context.seed)

    def fit(self, train, dev, context):
        colours = train.read(np.arange(len(train))).mean((1, 2))
        towards = colours[train.is_attack].mean(0) - colours[~train.is_attack].mean(0)
        self.learned["weights"] = towards + self.generator(context).normal(size=3)

    def score(self, images, context):
        return images.mean((1, 2)) @ self.learned["weights"]


class Crashes(Sound):
    def fit(self, train, dev, context):
        return train.labels


class Column(Sound):
    def score(self, images, context):
        return super().score(images, context)[:, None]


class Squeezed(Sound):
    def score(self, images, context):
        return super().score(images, context).squeeze()


class Constant(Sound):
    def score(self, images, context):
        return np.zeros(len(images))


class Reversed(Sound):
    def score(self, images, context):
        return -super().score(images, context)


class ScaledOverTheBatch(Sound):
    def score(self, images, context):
        scores = super().score(images, context)
        return scores - scores.mean()


class Smoothed(Sound):
    def score(self, images, context):
        scores = super().score(images, context)
        return scores + 0.05 * np.roll(scores, 1)


class Unseeded(Sound):
    """Each fit gets another generator. Truly random ones would now and then fit alike."""

    seeds = itertools.count()

    def generator(self, context):
        return np.random.default_rng(next(self.seeds))


class FixedSeed(Sound):
    def generator(self, context):
        return np.random.default_rng(42)


class NotAsDeclared(Sound):
    pass


class Forgets(Sound):
    offset = 0

    def fit(self, train, dev, context):
        super().fit(train, dev, context)
        self.offset = 100

    def score(self, images, context):
        return super().score(images, context) + self.offset


class KeptOnTheClass(Sound):
    def fit(self, train, dev, context):
        super().fit(train, dev, context)
        KeptOnTheClass.kept = self.learned

    @classmethod
    def load(cls, folder, options):
        detector = cls(options)
        detector.learned = cls.kept
        return detector


class Pickles(Sound):
    def save(self, folder):
        super().save(folder)
        (folder / "extra.bin").write_bytes(pickle.dumps(self.learned))


class InRounds(Small):
    rounds: int = 10**9
    num_epochs: int = Field(10**9, ge=3)
    length_options = ("rounds",)


class Resumes(Sound):
    """It would train for years, were its two lengths not shortened."""

    options_class = InRounds

    def fit(self, train, dev, context):
        super().fit(train, dev, context)
        assert self.options.num_epochs <= 30
        assert self.options.rounds > 2  # as a schedule may need
        file, rng, start = context.checkpoints / "state.npz", self.generator(context), 0
        if file.exists():
            with np.load(file) as state:
                self.learned["weights"], start = state["weights"], int(state["done"])
            self.catch_up(rng, start)
        for done in range(start + 1, self.options.rounds + 1):
            self.learned["weights"] += 1e-4 * rng.normal(size=3)
            np.savez(file, done=done, **self.learned)
            context.progress("training", done, self.options.rounds)

    def catch_up(self, rng, rounds):
        rng.normal(size=3 * rounds)


class RepeatsItsDraws(Resumes):
    def catch_up(self, rng, rounds):
        pass
