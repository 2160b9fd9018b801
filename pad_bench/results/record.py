"""The contents of a job's `record.json`. docs/results.md describes the format."""

import json
import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import PureWindowsPath
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from pad_bench.api.samples import Attempt, Sample
from pad_bench.api.specs import Learning
from pad_bench.console import abbreviate
from pad_bench.metrics.threshold_rules import ThresholdRule
from pad_bench.results.fusion import Fusion, Part
from pad_bench.results.tuning import Tuning
from pad_bench.splits.protocol import Protocol

FORMAT = 2
"""Records of format 1 open unchanged. docs/results.md says how their metrics were defined."""

UNREADABLE_FILES = "files cannot be read"
"""The words by which `Recipe.incomplete` says that samples were left out as unreadable."""

Role = Literal["detector", "entered", "floor", "fused"]
"""Where a run's scores come from: a detector, a score file, an audit's cue, or other runs."""


def describe_incomplete(
    of_dataset: str | None,
    unreadable: int,
    samples: Sequence[Sample],
    mislabelled_copies: Sequence[str],
) -> str:
    """Return the reasons why a result on some data is incomplete, or "" if there is none."""
    reasons = [of_dataset] if of_dataset else []
    if unreadable and isinstance(samples[0], Attempt):
        reasons.append(f"in {unreadable:,} of {len(samples):,} attempts, {UNREADABLE_FILES}")
    elif unreadable:
        reasons.append(f"{unreadable:,} of {len(samples):,} {UNREADABLE_FILES}")
    if mislabelled_copies:
        reasons.append(f"identical files have other labels: {abbreviate(mislabelled_copies, 2)}")
    return "; ".join(reasons)


class Recipe(BaseModel, frozen=True):
    """Everything about a job that is known before it starts."""

    key: str
    """A digest of everything that can change the job's scores."""
    run_key: str
    """The same digest without the fold and the seed, so all jobs of a run share it."""
    detector: str
    learning: Learning
    """The kind of learning behind the scores. It is `supervised` if dev attacks had a say."""
    source_digest: str
    """A digest of the code that the detector uses."""
    preset: str
    changed_options: list[str]
    """The names of the options that differ from the preset."""
    options: dict[str, Any]
    """The value of each option that is not tuned."""
    protocol: Protocol
    protocol_digest: str
    """A digest of `protocol` as it was written, which shows whether it has been edited since."""
    dataset: str
    """The name of the data as tables show it. Combined datasets are joined by `+`."""
    data_digest: str
    simulated: bool
    incomplete: str | None
    """What the data or the run lacks. An incomplete run is not ranked."""
    fold: str
    all_folds: list[str]
    untested: list[str]
    """The unseen species that could not be tested, because no unseen subject shows them."""
    seed: int
    role: Role = "detector"
    files: dict[str, str] = {}
    """The names of the user's own files, under the keys `plugin` and `protocol`."""
    known_leaks: list[str] = []
    """The overlaps between the sets of an official split, which its protocol tolerates."""
    caveats: list[str] = []
    """Other reasons to doubt the results, such as people who may be in both train and test."""
    all_seeds: list[int] = []
    """The seeds that the command ran on every fold. With these, a lost seed can be noticed."""
    datasets: list[str] = []
    """The name of each dataset in the data. Use `dataset_names`, as older records lack this."""
    threshold: float | None = None
    """The model's own threshold, if the protocol's `threshold` is `own`."""
    crop_version: int = 2
    """The version of the decoding, face finding and cropping that made the detector's input."""
    tuned: dict[str, list[Any]] = {}
    """The values that each job tries, by the name of their option. Empty if the run is untuned."""
    declared_learning: Learning | None = None
    """The kind of learning that the detector declares, if tuning has made `learning` another."""
    parts: list[Part] = []
    """The runs whose scores a fused run combines. Empty for any other run."""
    test_digest: str | None = None
    """A digest of the fold's test samples alone. None in format 1."""
    takes_pairs: bool = False
    """True if the detector, or a part of the fusion, compares each document with a live photo."""
    name: str | None = Field(default=None, exclude=True)
    """The run's `--name`. It is stored outside the record, as it can be changed later."""

    @property
    def dataset_names(self) -> list[str]:
        return self.datasets or self.dataset.split("+")

    @property
    def threshold_rule(self) -> ThresholdRule:
        """The run's own threshold if it has one, and otherwise its protocol's rule."""
        if self.threshold is not None:
            return ThresholdRule("given", given=self.threshold)
        return self.protocol.threshold_rule or ThresholdRule("given")

    @property
    def uses_crops(self) -> bool:
        """True if the scores depend on padbench's crops, so that `crop_version` matters."""
        return self.role == "detector" or any(part.uses_crops for part in self.parts)

    @property
    def learning_of_fit(self) -> Learning:
        """The kind of learning that decides which samples the detector's `fit` gets."""
        return self.declared_learning or self.learning

    @property
    def settings_tried(self) -> int:
        """The number of settings that each job chooses from. It is 1 if the run is untuned."""
        return math.prod(len(values) for values in self.tuned.values())

    @property
    def changes(self) -> str:
        """The changed and tuned options as a title's suffix, as in `, steps=80, size=64 or 96`."""
        text = "".join(
            f", {name}={option_as_text(self.options.get(name))}" for name in self.changed_options
        )
        for name, values in self.tuned.items():
            text += f", {name}={' or '.join(map(option_as_text, values))}"
        if self.parts:
            text += f" of {' + '.join(part.description for part in self.parts)}"
        return text if self.threshold is None else f"{text}, threshold={self.threshold:.10g}"

    @property
    def label(self) -> str:
        """What tables call the run: its name, or else its detector with the changed options."""
        return self.name or self.detector + self.changes

    @property
    def label_with_preset(self) -> str:
        return f"{self.label} ({self.preset})"

    def is_called(self, name: str) -> bool:
        """Return whether a RUN argument names the run's detector or its label."""
        return name in (self.detector, self.label, self.label_with_preset)

    @property
    def short_label(self) -> str:
        """The run's name, or else just its detector."""
        return self.name or self.detector

    @property
    def configuration(self) -> tuple[str, str, str]:
        """What the user asked to run. It stays the same when the detector's code changes."""
        return self.detector, self.preset, self.changes

    @property
    def description(self) -> str:
        """The configuration on one line, as in `tacl, steps=80 (quick)`."""
        return f"{self.detector}{self.changes} ({self.preset})"

    @property
    def version(self) -> str:
        """What differs between an older and a newer run of one label and configuration.

        A name stands for one run, so any change makes a new version. Runs without a name may differ
        on purpose, such as in the content of a model's file, so only their code counts.
        """
        is_one_run = self.name or self.role in ("entered", "fused")
        return self.run_key if is_one_run else self.source_digest

    @property
    def rules_digest(self) -> str:
        return self.protocol.rules_digest


class ScoredSet(BaseModel, frozen=True):
    """The names of a test set's score file, and of the dev scores from the same model."""

    test: str
    dev: str | None
    """None if the job has no dev set, because the model has its own threshold."""
    face: int | None = None
    """The size in pixels that the faces were equalised to, if they were."""
    model: str | None = None
    """The folder of the model that scored the set. Format 1 has only the record's `model`."""
    crop_size: int | None = None
    """The side of that model's crops. In format 1, it is the size in the detector's options."""


class KeptStep(BaseModel, frozen=True):
    """The training step whose weights a model has, and the rule that chose that step."""

    step: int
    rule: str


class Record(BaseModel, frozen=True):
    """A finished job: its recipe, the facts of its training, and the names of its score files."""

    format: int = FORMAT
    recipe: Recipe
    finished: datetime
    device: str
    versions: dict[str, str]
    seconds: dict[str, float]
    """The time that the `fit` and the `score` stage took."""
    scored_frames: int | None = None
    parameters: int | None = None
    trained_on: dict[str, int]
    """The number of training samples of each class."""
    left_out: list[str]
    """The training samples that showed no face. In format 1, also the unreadable ones."""
    faceless_dev_bona_fides: int = 0
    """The bona fide dev samples that have no score because padbench found no face in them."""
    model: str
    """The name of the ranked model's folder, within the models folder."""
    notes: list[str]
    warnings: list[str]
    """The lines that the detector passed to `context.note` and to `context.warn`."""
    kept_step: KeptStep | None = None
    """The ranked model's step. None if the detector has no steps, or did not report one."""
    tuning: Tuning | None = None
    """The settings that the job tried, and its choice. None if the run is untuned."""
    fusion: Fusion | None = None
    """How the job combined its parts' scores. None unless the run is fused."""
    untracked_code: dict[str, str] = {}
    """The digest of each module that the detector loaded although `source_digest` lacks it."""
    test_sets: dict[str, ScoredSet]
    checksums: dict[str, str]
    """The SHA-256 of each score file, and of the training curves if there are any."""
    seal: str | None = None
    """A digest of all the other keys as they were written, which shows an edit to any of them."""

    @property
    def options(self) -> dict[str, Any]:
        """The options of the job's models, including the values that tuning has chosen."""
        return self.recipe.options | (self.tuning.chosen_options if self.tuning else {})

    def with_recipe(
        self,
        *,
        name: str | None = None,
        incomplete: str | None = None,
        extra_caveats: Sequence[str] = (),
        all_folds: list[str] | None = None,
    ) -> Self:
        """Return a copy with what became known after the job. None changes nothing."""
        recipe = self.recipe
        changes = {
            "name": name or recipe.name,
            "incomplete": incomplete or recipe.incomplete,
            "caveats": [*recipe.caveats, *extra_caveats],
            "all_folds": all_folds or recipe.all_folds,
        }
        return self.model_copy(update={"recipe": recipe.model_copy(update=changes)})

    def sets_by_model(self) -> list[dict[str, ScoredSet]]:
        """Group the test sets, by name, so that each group has one model and one preprocessing."""
        groups: dict[object, dict[str, ScoredSet]] = {}
        for name, scored in self.test_sets.items():
            groups.setdefault((scored.model, scored.face), {})[name] = scored
        return list(groups.values())

    @property
    def first_ranked_set(self) -> ScoredSet:
        """One of `ranked_sets`, for what they share: the model, its crop and its dev scores."""
        return next(iter(self.ranked_sets().values()))

    def ranked_sets(self) -> dict[str, ScoredSet]:
        """Return the test sets of the model that stands for the job: the one that is ranked.

        A job of format 1 has one model, which was trained on the images as distributed.
        """
        sets = self.test_sets.items()
        ranked = {name: scored for name, scored in sets if scored.model == self.model}
        return ranked or {name: scored for name, scored in sets if not scored.face}


def options_as_text(options: Mapping[str, object]) -> str:
    """Write some options on one line, as in `size=96, steps=80`."""
    return ", ".join(f"{name}={option_as_text(value)}" for name, value in options.items())


def option_as_text(value: object) -> str:
    """Write an option's value as `--set` takes it. A path loses its private folder."""
    if not isinstance(value, str):
        return json.dumps(value)
    path = PureWindowsPath(value)  # which understands both kinds of slash
    return path.name if path.root else value
