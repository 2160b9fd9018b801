"""The model that `pad_bench.load` returns, for use in a program or a service."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Literal

import numpy as np

from pad_bench.api import Box, Sample, UserError
from pad_bench.console import silenced
from pad_bench.inference.export.card import ModelCard
from pad_bench.inference.inputs import (
    Clip,
    Input,
    frames_of_clip,
    frames_of_input,
    is_several,
)
from pad_bench.inference.loaded_model import LoadedModel, silent_context
from pad_bench.inference.operating_point import Decision, OperatingPoint
from pad_bench.inference.scoring import CPU_BATCH, score_frames
from pad_bench.media.frames import Frame
from pad_bench.media.images import UnreadableFile
from pad_bench.parallel import thread_count
from pad_bench.preprocessing.crop_sample import CroppedFrame, crop_frames
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.scores.stored import sample_score

Face = Box | Literal["detect", "whole"]


@dataclass(frozen=True)
class Result:
    """What a model makes of one still or clip."""

    decision: Decision
    score: float = math.nan
    """Higher means attack. For a clip, it is the mean over its frames. NaN if there is none."""
    box: Box | None = None
    """Where the face is, in pixels of the upright image. For a clip, in its middle scored frame."""
    frames: int = 0
    """The number of frames that got a score."""
    reason: str = ""
    """Why there is no score, if there is none."""

    @property
    def accepted(self) -> bool:
        """True for a bona fide face alone. An input without a score is never accepted."""
        return self.decision == "bona fide"

    def __bool__(self) -> bool:
        """The same as `accepted`, so that `if model.score(image):` does not let everyone in."""
        return self.accepted


@dataclass(frozen=True)
class _Cropped:
    """One input, ready to be scored."""

    sample: Sample
    frames: list[CroppedFrame]
    unreadable_reason: str = ""


class Model:
    """An exported detector. It prints nothing, stores nothing, and may be shared by threads."""

    def __init__(self, loaded: LoadedModel, card: ModelCard, point: OperatingPoint) -> None:
        self.card = card
        """What the model was trained on, and its rates at the threshold that was exported."""
        self._loaded, self._point = loaded, point
        self._pipeline = InputPipeline(loaded.preprocessing)
        self._detector_lock = threading.Lock()
        """A detector need not be thread-safe. Decoding and finding faces run outside the lock."""

    def __repr__(self) -> str:
        return f"<padbench model {self.card.label}, threshold {self.threshold:.6g}>"

    @property
    def threshold(self) -> float:
        """A score at or above this is called an attack."""
        return self._point.threshold

    def score(
        self, image: Input, *, cropped: bool = False, box: Sequence[float] | None = None
    ) -> Result:
        """Score a path, the bytes of a file, an RGB array or a Pillow image.

        padbench finds the face, unless the image is `cropped` to it already, or `box` gives its
        x, y, width and height.
        """
        if is_several(image):
            raise UserError(
                "`score` takes one image. Use `score_batch` for separate images, or `score_clip` "
                "for the frames of one video."
            )
        return self._score([self._crop(frames_of_input, image, _face(cropped, box))])[0]

    def score_clip(
        self, clip: Clip, *, cropped: bool = False, box: Sequence[float] | None = None
    ) -> Result:
        """Score one video, given as a file, as bytes, or as a list or a folder of its frames."""
        return self._score([self._crop(frames_of_clip, clip, _face(cropped, box))])[0]

    def score_batch(self, images: Iterable[Input], *, cropped: bool = False) -> list[Result]:
        """Score separate inputs together, and return a result for each, in their order."""
        if not is_several(images):
            raise UserError("`score_batch` takes a list of images. For one image, use `score`.")
        face, remaining, results = _face(cropped, None), iter(images), []
        with ThreadPool(thread_count()) as pool:
            while chunk := list(islice(remaining, CPU_BATCH)):
                crops = pool.map(lambda item: self._crop(frames_of_input, item, face), chunk)
                results += self._score(crops)
        return results

    def _crop(
        self, decode: Callable[[object, int], Iterator[Frame]], item: object, face: Face
    ) -> _Cropped:
        sample, preprocessing = Sample("", Path(), face=face), self._loaded.preprocessing
        try:
            with silenced():
                frames = decode(item, preprocessing.frames)
                return _Cropped(sample, crop_frames(sample, frames, preprocessing))
        except UnreadableFile as error:
            return _Cropped(sample, [], str(error) or "it is damaged")

    def _score(self, inputs: Sequence[_Cropped]) -> list[Result]:
        samples, cropped = [each.sample for each in inputs], [each.frames for each in inputs]
        frames = self._pipeline.frames_of_cropped(samples, cropped)
        context = silent_context(self._loaded.context.seed, self._loaded.context.device)
        with self._detector_lock:
            scores = score_frames(self._loaded.detector, frames, context)
        return list(map(self._result, inputs, frames.split_by_sample(scores)))

    def _result(self, cropped: _Cropped, scores: dict[int, float]) -> Result:
        if cropped.unreadable_reason:
            return Result("unreadable", reason=cropped.unreadable_reason)
        boxes = {frame.number: frame.location.box for frame in cropped.frames if frame.location}
        if not boxes:
            has_box = isinstance(cropped.sample.face, Box)
            reason = "the box is outside the image" if has_box else "no face was found"
            return Result("no response", reason=reason)
        scored = [number for number, score in sorted(scores.items()) if not math.isnan(score)]
        if not scored:
            return Result("no response", reason="the detector declined to score it")
        score = sample_score(scores)
        return Result(
            self._point.decide(score), score, boxes[scored[len(scored) // 2]], len(scored)
        )


def _face(cropped: bool, box: Sequence[float] | None) -> Face:
    if box is None:
        return "whole" if cropped else "detect"
    if cropped:
        raise UserError("Give either `cropped` or `box`, not both.")
    if len(box) != len(Box._fields) or not np.isfinite(box).all() or min(box[2:]) <= 0:
        raise UserError(f"`box` must be the x, y, width and height of the face, not {box}.")
    return Box(*map(float, box))
