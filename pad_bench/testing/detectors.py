"""Trains and scores a detector on a few faces, to find what would spoil a long run."""

import sys
import zipfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Context, Detector, DetectorSpec, Options, Scores
from pad_bench.cache.features import FeatureFolder
from pad_bench.inference.scoring import score_in_order
from pad_bench.metrics.curves import auc
from pad_bench.splits.fold import species_of
from pad_bench.testing.faces import CheckFaces, bona_fide_only
from pad_bench.testing.findings import Fault, Finding, Unclear, findings

MAX_STEPS, SEED_STEPS = 30, 2
"""The option `steps` is cut to these: for the main fit, and for those that compare seeds."""
REVERSED_AUC, SOUND_AUC = 0.2, 0.7
EXACT, ROUGH = 1e-3, 0.1
"""Scores agree within this share of their spread: in float32 on a CPU, and elsewhere."""


class DetectorChecks:
    def __init__(
        self,
        spec: DetectorSpec,
        code: type[Detector],
        options: Options,
        faces: CheckFaces,
        device: str,
        folder: Path,
    ) -> None:
        self.spec, self.code, self.options = spec, code, options
        self.train, self.tested = faces
        self.device, self.folder = device, folder
        self.everyone = np.random.default_rng(0).permutation(len(self.tested))

    def findings(self) -> Iterator[Finding]:
        first = {"fit": self.fits, "shape": self.shape}
        rest = {
            "polarity": self.polarity,
            "order": self.order,
            "batch": self.batch,
            "save and load": self.storage,
            "seed": self.seed,
        }
        return findings(self.spec.name, first, rest)

    def fits(self) -> str:
        self.detector = self._fitted(0, MAX_STEPS)
        self.saved = Path(mkdtemp(dir=self.folder))
        self.detector.save(self.saved)
        return "It is frozen." if self.spec.learning == "frozen" else "It trains and saves."

    def shape(self) -> str:
        self.scores = self._score(self.detector, self.everyone)
        self._score(self.detector, self.everyone[:1])
        if len(np.unique(self.scores[~np.isnan(self.scores)])) < 2:
            raise Fault("No two images got different scores.")
        return "One float for each image."

    def polarity(self) -> str:
        """One kind of attack may just defeat a detector. A wrong sign spares none."""
        samples = [self.tested.samples[index] for index in self.tested.sample[self.everyone]]
        bona_fide = self.scores[~self.tested.is_attack[self.everyone]]
        aucs = []
        for species in species_of(samples):
            attacks = self.scores[[sample.species == species for sample in samples]]
            aucs.append(float(np.nan_to_num(auc(bona_fide, attacks), nan=0.5)))
        lower, higher = min(aucs) <= REVERSED_AUC, max(aucs) >= SOUND_AUC
        seen = "AUC " + " and ".join(f"{value:.0%}" for value in aucs)
        if lower and not higher:
            raise Fault(
                f"Attacks scored lower than bona fide faces ({seen}), and higher must mean "
                "attack. If the detector cannot judge drawn faces, check it with --data."
            )
        if lower or not higher:
            raise Unclear(f"These attacks do not show its sign ({seen}). Try other --data.")
        return f"Attacks score higher ({seen})."

    def order(self) -> str:
        if self._differ(self.scores, self._score(self.detector, self.everyone)):
            raise Fault("One batch got other scores the second time. Is dropout or state left on?")
        shuffle = np.random.default_rng(1).permutation(len(self.everyone))
        if self._differ(self.scores[shuffle], self._score(self.detector, self.everyone[shuffle])):
            raise Fault("An image's score changed with its place in the batch.")
        return "Scores repeat in any order."

    def batch(self) -> str:
        labels = self.tested.is_attack[self.everyone]
        for part in (labels, ~labels, np.arange(len(labels)) == 0):
            if self._differ(self.scores[part], self._score(self.detector, self.everyone[part])):
                raise Fault(
                    "An image's score changed with the others in its batch. Is batch "
                    "normalisation in training mode, or are scores scaled over the batch?"
                )
        return "Scores do not depend on the batch."

    def storage(self) -> str:
        for file in filter(_is_pickle, sorted(self.saved.rglob("*"))):
            raise Fault(f"{file.name} is a pickle, which can run code. Use safetensors or .npz.")
        # Another fit in between shows state that is kept on the class, and the move, a kept path.
        self._briefly_fitted(1)
        moved = self.saved.rename(self.saved.with_name("moved"))
        loaded = self.code.load(moved, self._options(MAX_STEPS))
        if self._differ(self.scores, self._score(loaded, self.everyone)):
            raise Fault("The loaded model gives other scores. Save all that `fit` has set.")
        return "The loaded model gives the same scores."

    def seed(self) -> str:
        if self.spec.learning == "frozen":
            return "A frozen detector has no fit to seed."
        first = self._briefly_fitted(0)
        if self._differ(first, self._briefly_fitted(0), first):
            raise Fault("One seed gave two models. Seed every generator with `context.seed`.")
        if self.spec.deterministic:
            if self._differ(first, self._briefly_fitted(1), first):
                raise Fault("It is declared deterministic, and the seed changes its scores.")
            return "It is deterministic, as declared."
        if all(np.array_equal(first, self._briefly_fitted(seed), True) for seed in (1, 2, 3)):
            raise Fault(
                "All seeds gave the same scores. Use `context.seed`, or if the fit has no "
                "randomness, give the spec deterministic=True."
            )
        return "One seed repeats, and another differs."

    def _options(self, most_steps: int) -> Options:
        """By way of JSON, as a worker gets them."""
        values = self.options.model_dump(mode="json")
        if isinstance(values.get("steps"), int):
            values["steps"] = min(values["steps"], most_steps)
        return type(self.options).model_validate(values)

    def _fitted(self, seed: int, most_steps: int) -> Detector:
        detector: Detector = self.code(self._options(most_steps))
        train, dev = self.train, self.tested
        if self.spec.learning == "one-class":
            train, dev = bona_fide_only(train), bona_fide_only(dev)
        if self.spec.learning != "frozen":
            detector.fit(train, dev, self._context(seed))
        return detector

    def _briefly_fitted(self, seed: int) -> Scores:
        return self._score(self._fitted(seed, SEED_STEPS), self.everyone[:8])

    def _score(self, detector: Detector, indices: NDArray[np.intp]) -> Scores:
        return score_in_order(detector, self.tested, indices, self._context(0))

    def _context(self, seed: int) -> Context:
        """With an empty feature cache each time, as a full one would hide a fault."""
        checkpoints, features = (Path(mkdtemp(dir=self.folder)) for _ in range(2))
        cache = FeatureFolder(features)
        return Context(seed, self.device, _ignore, checkpoints, cache, _ignore, _ignore)

    def _differ(self, one: Scores, other: Scores, spread_of: Scores | None = None) -> bool:
        spread = np.nanstd(self.scores if spread_of is None else spread_of)
        return not np.allclose(one, other, 1e-5, self._tolerance * spread, equal_nan=True)

    @cached_property
    def _tolerance(self) -> float:
        if self.device == "cpu" and "pad_bench.training.torch_detector" not in sys.modules:
            return EXACT
        from pad_bench.training.device import precision

        return EXACT if self.device == "cpu" and precision("cpu").itemsize == 4 else ROUGH


def _ignore(*_: object) -> None:
    pass


def _is_pickle(file: Path) -> bool:
    if not file.is_file() or file.suffix == ".safetensors":
        return False
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            return any(name.endswith(".pkl") for name in archive.namelist())
    with file.open("rb") as opened:
        return opened.read(2) in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
