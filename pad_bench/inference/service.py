"""The model that `pad_bench.load` returns, for use in a program or a service."""

import hashlib
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, repeat, zip_longest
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
from pad_bench.inference.model_facts import check_live_photos_suit
from pad_bench.inference.operating_point import Decision, OperatingPoint
from pad_bench.inference.scoring import CPU_BATCH, score_frames
from pad_bench.media.frames import Frame
from pad_bench.media.images import UnreadableFile
from pad_bench.parallel import thread_count
from pad_bench.preprocessing.crop_sample import CroppedFrame, crop_frames
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.scores.stored import sample_score

Face = Box | Literal["detect", "whole"]
Decode = Callable[[object, int], Iterator[Frame]]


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
    live: "_Cropped | None" = None
    """The live photo that it meets, if the model takes pairs."""
    is_own_live_photo: bool = False


class _RecordingDecoder:
    """Decodes an input, and keeps a digest of each frame's pixels."""

    def __init__(self, decode: Decode) -> None:
        self._decode = decode
        self.digests: set[bytes] = set()

    def __call__(self, item: object, count: int) -> Iterator[Frame]:
        for number, image in self._decode(item, count):
            self.digests.add(hashlib.sha256(image.tobytes()).digest())
            yield number, image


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
        self,
        image: Input,
        *,
        live_photo: Input | None = None,
        cropped: bool = False,
        box: Sequence[float] | None = None,
    ) -> Result:
        """Score a path, the bytes of a file, an RGB array or a Pillow image.

        padbench finds the face, unless the image is `cropped` to it already, or `box` gives its
        x, y, width and height. A model that takes pairs also needs the `live_photo`, which
        `cropped` applies to as well.
        """
        if is_several(image):
            raise UserError(
                "`score` takes one image. Use `score_batch` for separate images, or `score_clip` "
                "for the frames of one video."
            )
        return self._score([self._crop(frames_of_input, image, live_photo, _face(cropped, box))])[0]

    def score_clip(
        self,
        clip: Clip,
        *,
        live_photo: Input | None = None,
        cropped: bool = False,
        box: Sequence[float] | None = None,
    ) -> Result:
        """Score one video, given as a file, as bytes, or as a list or a folder of its frames."""
        return self._score([self._crop(frames_of_clip, clip, live_photo, _face(cropped, box))])[0]

    def score_batch(
        self,
        images: Iterable[Input],
        *,
        live_photos: Iterable[Input] | None = None,
        cropped: bool = False,
    ) -> list[Result]:
        """Score separate inputs together, and return a result for each, in their order.

        A model that takes pairs needs one of the `live_photos` for each.
        """
        if not is_several(images):
            raise UserError("`score_batch` takes a list of images. For one image, use `score`.")
        check_live_photos_suit(
            self.card, are_given=live_photos is not None, argument="`live_photos`"
        )
        face, remaining, results = _face(cropped, None), _side_by_side(images, live_photos), []
        with ThreadPool(thread_count()) as pool:
            while chunk := list(islice(remaining, CPU_BATCH)):
                crops = pool.starmap(partial(self._crop, frames_of_input, face=face), chunk)
                results += self._score(crops)
        return results

    def _crop(self, decode: Decode, item: object, live_photo: object, face: Face) -> _Cropped:
        check_live_photos_suit(self.card, are_given=live_photo is not None, argument="`live_photo`")
        preprocessing = self._loaded.preprocessing
        if live_photo is None:
            return _crop_input(decode, item, face, preprocessing)

        document_frames, live_frames = _RecordingDecoder(decode), _RecordingDecoder(frames_of_input)
        cropped = _crop_input(document_frames, item, face, preprocessing)
        live_face: Face = "whole" if face == "whole" else "detect"
        live = _crop_input(live_frames, live_photo, live_face, preprocessing.for_live_photos)
        is_repeated = not document_frames.digests.isdisjoint(live_frames.digests)
        return replace(cropped, live=live, is_own_live_photo=is_repeated)

    def _score(self, inputs: Sequence[_Cropped]) -> list[Result]:
        samples, cropped = [each.sample for each in inputs], [each.frames for each in inputs]
        live_cropped = [each.live.frames for each in inputs if each.live]
        frames = self._pipeline.frames_of_cropped(samples, cropped, live_cropped)
        loaded = self._loaded.context
        context = silent_context(loaded.seed, loaded.device, loaded.recogniser)
        with self._detector_lock:
            scores = score_frames(self._loaded.detector, frames, context)
        return list(map(self._result, inputs, frames.split_by_sample(scores)))

    def _result(self, cropped: _Cropped, scores: dict[int, float]) -> Result:
        if cropped.unreadable_reason:
            return Result("unreadable", reason=cropped.unreadable_reason)
        if cropped.live and cropped.live.unreadable_reason:
            return Result("unreadable", reason=f"live photo: {cropped.live.unreadable_reason}")
        if cropped.is_own_live_photo:  # any morph would pass beside itself
            return Result("no response", reason="live photo: it is the document itself")
        boxes = {frame.number: frame.location.box for frame in cropped.frames if frame.location}
        if not boxes:
            has_box = isinstance(cropped.sample.face, Box)
            reason = "the box is outside the image" if has_box else "no face was found"
            return Result("no response", reason=reason)
        if cropped.live and not any(frame.location for frame in cropped.live.frames):
            return Result("no response", reason="live photo: no face was found")
        scored = [number for number, score in sorted(scores.items()) if not math.isnan(score)]
        if not scored:
            return Result("no response", reason="the detector declined to score it")
        score = sample_score(scores)
        return Result(
            self._point.decide(score), score, boxes[scored[len(scored) // 2]], len(scored)
        )


def _crop_input(decode: Decode, item: object, face: Face, preprocessing: Preprocessing) -> _Cropped:
    sample = Sample("", Path(), face=face)
    try:
        with silenced():
            frames = decode(item, preprocessing.frames)
            return _Cropped(sample, crop_frames(sample, frames, preprocessing))
    except UnreadableFile as error:
        return _Cropped(sample, [], str(error) or "it is damaged")


def _side_by_side(images: Iterable[object], live_photos: object) -> Iterator[tuple[object, object]]:
    """Yield each image with its live photo, or with None if there are no live photos."""
    if live_photos is None:
        yield from zip(images, repeat(None))
        return
    mismatch = UserError("`live_photos` must be a list with one live photo for each image.")
    if not is_several(live_photos):
        raise mismatch
    for image, live_photo in zip_longest(images, live_photos):
        if image is None or live_photo is None:
            raise mismatch
        yield image, live_photo


def _face(cropped: bool, box: Sequence[float] | None) -> Face:
    if box is None:
        return "whole" if cropped else "detect"
    if cropped:
        raise UserError("Give either `cropped` or `box`, not both.")
    if len(box) != len(Box._fields) or not np.isfinite(box).all() or min(box[2:]) <= 0:
        raise UserError(f"`box` must be the x, y, width and height of the face, not {box}.")
    return Box(*map(float, box))
