"""Trains and scores a detector on a few faces, to find what would spoil a long run."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Context, Detector, DetectorSpec, Options, Progress, Recogniser, Scores
from pad_bench.cache.features import FeatureFolder
from pad_bench.inference.export.pickles import holds_pickle
from pad_bench.inference.scoring import score_in_order
from pad_bench.metrics.curves import auc
from pad_bench.registry.plugin_errors import PLUGIN_ERRORS
from pad_bench.splits.fold import species_of
from pad_bench.testing.faces import CheckFaces, bona_fide_only
from pad_bench.testing.findings import CheckFailed, CheckUnclear, Finding, run_in_order
from pad_bench.testing.shortening import length_options, shortened
from pad_bench.testing.stopping import ProgressReport, can_stop_a_fit, fit_until, places_to_stop

MAX_STEPS = 30
"""The limit on the options that set the main training's length, such as `steps`."""
MAX_SEED_CHECK_STEPS = 2
"""The limit in the short trainings that compare seeds."""
MAX_RESUME_CHECK_STEPS = 8
"""The limit in the training that is stopped and resumed. A GPU reports too seldom for this."""
MAX_REVERSED_AUC, MIN_CORRECT_AUC = 0.2, 0.7
"""An attack counts as scoring lower up to the first AUC, and as higher from the second."""
FLOAT32_TOLERANCE, LOW_PRECISION_TOLERANCE = 1e-3, 0.1
"""Scores count as equal within this share of their standard deviation."""


class DetectorChecks:
    """The checks of one detector. `check_fit` and `check_shape` leave what the others need."""

    def __init__(
        self,
        spec: DetectorSpec,
        detector_class: type[Detector],
        options: Options,
        faces: CheckFaces,
        device: str,
        folder: Path,
        recogniser: Recogniser | None,
    ) -> None:
        self.spec, self.detector_class, self.options = spec, detector_class, options
        self.train, self.tested = faces
        self.device, self.folder, self.recogniser = device, folder, recogniser
        self.shuffled = np.random.default_rng(0).permutation(len(self.tested))
        self._needs_max_steps = False
        """True once a shorter training has failed, as a schedule with too few steps may."""

    def findings(self) -> Iterator[Finding]:
        prerequisites = {"fit": self.check_fit, "shape": self.check_shape}
        others = {
            "polarity": self.check_polarity,
            "order": self.check_order,
            "batch": self.check_batch,
            "save and load": self.check_save_and_load,
            "seed": self.check_seed,
            "resume": self.check_resume,
        }
        return run_in_order(self.spec.name, prerequisites, others)

    def check_fit(self) -> str:
        self.detector = self._fit(self._context(0), MAX_STEPS)
        self.saved = Path(mkdtemp(dir=self.folder))
        self.detector.save(self.saved)
        if self.spec.learning == "frozen":
            return "It is frozen."
        return f"It trains and saves{self._with_lengths(MAX_STEPS)}."

    def check_shape(self) -> str:
        self.scores = self._score(self.detector, self.shuffled)
        self._score(self.detector, self.shuffled[:1])
        if len(np.unique(self.scores[~np.isnan(self.scores)])) < 2:
            raise CheckFailed("No two images got different scores.")
        return "One float for each image."

    def check_polarity(self) -> str:
        """Check the scores' sign. One attack may just defeat a detector, so this tries two."""
        samples = [self.tested.samples[index] for index in self.tested.sample[self.shuffled]]
        bona_fide = self.scores[~self.tested.is_attack[self.shuffled]]
        aucs = []
        for species in species_of(samples):
            attacks = self.scores[[sample.species == species for sample in samples]]
            aucs.append(float(np.nan_to_num(auc(bona_fide, attacks), nan=0.5)))
        one_scores_lower, one_scores_higher = (
            min(aucs) <= MAX_REVERSED_AUC,
            max(aucs) >= MIN_CORRECT_AUC,
        )
        seen = "AUC " + " and ".join(f"{value:.0%}" for value in aucs)
        if one_scores_lower and not one_scores_higher:
            raise CheckFailed(
                f"Attacks scored lower than bona fide faces ({seen}), and higher must mean "
                "attack. If the detector cannot judge drawn faces, check it with --data."
            )
        if one_scores_lower or not one_scores_higher:
            raise CheckUnclear(f"These attacks do not show its sign ({seen}). Try other --data.")
        return f"Attacks score higher ({seen})."

    def check_order(self) -> str:
        if self._differ(self.scores, self._score(self.detector, self.shuffled)):
            raise CheckFailed(
                "One batch got other scores the second time. Is dropout or state left on?"
            )
        shuffle = np.random.default_rng(1).permutation(len(self.shuffled))
        if self._differ(self.scores[shuffle], self._score(self.detector, self.shuffled[shuffle])):
            raise CheckFailed("An image's score changed with its place in the batch.")
        return "Scores repeat in any order."

    def check_batch(self) -> str:
        labels = self.tested.is_attack[self.shuffled]
        for part in (labels, ~labels, np.arange(len(labels)) == 0):
            if self._differ(self.scores[part], self._score(self.detector, self.shuffled[part])):
                raise CheckFailed(
                    "An image's score changed with the others in its batch. Is batch "
                    "normalisation in training mode, or are scores scaled over the batch?"
                )
        return "Scores do not depend on the batch."

    def check_save_and_load(self) -> str:
        for file in filter(holds_pickle, filter(Path.is_file, sorted(self.saved.rglob("*")))):
            raise CheckFailed(
                f"{file.name} is a pickle, which can run code. Use safetensors or .npz."
            )
        # Another fit exposes state kept on the class, and moving the folder exposes a kept path.
        self._scores_after_short_fit(1)
        moved = self.saved.rename(self.saved.with_name("moved"))
        loaded = self.detector_class.load(moved, shortened(self.options, MAX_STEPS))
        if self._differ(self.scores, self._score(loaded, self.shuffled)):
            raise CheckFailed("The loaded model gives other scores. Save all that `fit` has set.")
        return "The loaded model gives the same scores."

    def check_seed(self) -> str:
        if self.spec.learning == "frozen":
            return "A frozen detector has no fit to seed."
        first = self._scores_after_short_fit(0)
        if self._differ(first, self._scores_after_short_fit(0), first):
            raise CheckFailed("One seed gave two models. Seed every generator with `context.seed`.")
        if self.spec.deterministic:
            if self._differ(first, self._scores_after_short_fit(1), first):
                raise CheckFailed("It is declared deterministic, and the seed changes its scores.")
            return "It is deterministic, as declared."
        if all(
            np.array_equal(first, self._scores_after_short_fit(seed), True) for seed in (1, 2, 3)
        ):
            raise CheckFailed(
                "All seeds gave the same scores. Use `context.seed`, or if the fit has no "
                "randomness, give the spec deterministic=True."
            )
        return "One seed repeats, and another differs."

    def check_resume(self) -> str:
        """Stop a training a few times, resume it, and compare it with one that was not stopped."""
        if self.spec.learning == "frozen":
            return "A frozen detector has no fit to resume."
        if not can_stop_a_fit():
            raise CheckUnclear("Only the main thread can stop a fit. Run the checks there.")
        steps = MAX_RESUME_CHECK_STEPS
        if self.device != "cpu" or self._needs_max_steps:
            steps = MAX_STEPS

        def scores_after_fit(context: Context) -> Scores:
            return self._score(self._fit(context, steps), self.shuffled)

        reports: list[ProgressReport] = []

        def record(what: str, done: int, total: int) -> None:
            reports.append(ProgressReport(what, done, total))

        whole = scores_after_fit(replace(self._context(0), progress=record))
        places = places_to_stop(reports)
        if not places:
            return "It reports no progress midway, where it could be stopped."

        job = self._context(0)

        def restart(progress: Progress) -> Scores:
            return scores_after_fit(replace(job, progress=progress, stages={}))

        for place in places:
            fit_until(place, restart)
        if not any(job.checkpoints.iterdir()):
            return "It saved no checkpoint when it was stopped, so it would start again."
        resumed = restart(_ignore)
        if not np.array_equal(whole, resumed, equal_nan=True):
            self._judge_resumed(resumed, whole, again=scores_after_fit(self._context(0)))
        return f"Stopped and resumed, it gives the same scores{self._with_lengths(steps)}."

    def _judge_resumed(self, resumed: Scores, whole: Scores, again: Scores) -> None:
        """Raise unless two trainings that were not stopped, `whole` and `again`, differ as much."""
        if self._differ(whole, again, whole):
            raise CheckUnclear("It cannot be judged, as one seed gives two models. Fix that first.")
        # A few steps change a model little, so a training that repeats exactly must resume exactly.
        repeats_exactly = np.array_equal(whole, again, equal_nan=True)
        if repeats_exactly or self._differ(whole, resumed, whole):
            raise CheckFailed(
                "Stopped and resumed, it became another model. Give all that a step changes, such "
                "as a generator, a schedule or a counter, to its `Checkpoint`, or return it from "
                "`checkpoint_state`."
            )

    def _fit(self, context: Context, max_steps: int) -> Detector:
        detector: Detector = self.detector_class(shortened(self.options, max_steps))
        train, dev = self.train, self.tested
        if self.spec.learning == "one-class":
            crop = self.options.crop()
            train, dev = bona_fide_only(train, crop), bona_fide_only(dev, crop)
        dev.numbered_like = train
        if self.spec.learning != "frozen":
            detector.fit(train, dev, context)
        return detector

    def _scores_after_short_fit(self, seed: int) -> Scores:
        steps = MAX_STEPS if self._needs_max_steps else MAX_SEED_CHECK_STEPS
        try:
            detector = self._fit(self._context(seed), steps)
        except PLUGIN_ERRORS:
            if self._needs_max_steps:
                raise
            self._needs_max_steps = True
            return self._scores_after_short_fit(seed)
        return self._score(detector, self.shuffled[:8])

    def _with_lengths(self, limit: int) -> str:
        """Return the end of a sentence that says how long a training was: `, with steps=30`."""
        lengths = length_options(shortened(self.options, limit))
        settings = ", ".join(f"{name}={length}" for name, length in lengths.items())
        return f", with {settings}" if settings else ""

    def _score(self, detector: Detector, indices: NDArray[np.intp]) -> Scores:
        return score_in_order(detector, self.tested, indices, self._context(0))

    def _context(self, seed: int) -> Context:
        """Return a context with an empty feature cache, since cached features could hide a bug."""
        checkpoints, features = (Path(mkdtemp(dir=self.folder)) for _ in range(2))
        cache = FeatureFolder(features)
        context = Context(seed, self.device, _ignore, checkpoints, cache, _ignore, _ignore)
        return replace(context, recogniser=self.recogniser)

    def _differ(self, one: Scores, other: Scores, spread_of: Scores | None = None) -> bool:
        """Compare scores, with a tolerance scaled to `spread_of` or else to the main scores."""
        spread = np.nanstd(self.scores if spread_of is None else spread_of)
        return not np.allclose(one, other, 1e-5, self._tolerance * spread, equal_nan=True)

    @cached_property
    def _tolerance(self) -> float:
        if self.device == "cpu" and "pad_bench.training.torch_detector" not in sys.modules:
            return FLOAT32_TOLERANCE
        from pad_bench.training.device import precision

        return (
            FLOAT32_TOLERANCE
            if self.device == "cpu" and precision("cpu").itemsize == 4
            else LOW_PRECISION_TOLERANCE
        )


def _ignore(*_: object) -> None:
    pass
