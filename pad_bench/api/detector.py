"""The interface that a detector implements, and the objects that padbench passes to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    Protocol,
    Self,
    SupportsFloat,
    TypeAlias,
    get_args,
)

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pad_bench.api.recognisers import Recogniser

Pixels: TypeAlias = Annotated["NDArray[np.uint8]", "RGB, channels last"]
Scores: TypeAlias = Annotated["NDArray[np.float64]", "Higher means attack; NaN is no response"]
Progress: TypeAlias = Callable[[str, int, int], None]
"""Reports progress. It takes the name of the activity, the steps done and the total steps."""
CropFilter: TypeAlias = Literal["bicubic", "area", "linear", "linear-antialiased"]
CropShape: TypeAlias = Literal["square", "box"]
CropPadding: TypeAlias = Literal["none", "black", "edge", "mirror"]


@dataclass(frozen=True)
class Crop:
    """A region around the face, resized to a square of `size` pixels."""

    size: int = 224
    scale: float = 1.0
    """The region's size, as a multiple of the face box's."""
    shrink: CropFilter = "bicubic"
    """The filter that shrinks a region larger than `size`.

    `linear` is bilinear without antialiasing, as OpenCV's default is, and `linear-antialiased` is
    Pillow's bilinear filter. These two also enlarge. With the other two, enlarging is bicubic.
    """
    enlarge: Literal["always", "as-distributed", "never"] = "always"
    """Whether a face with fewer pixels than `size` is enlarged to that size.

    With `never`, `size` is an upper limit, and a model gets the largest crops that the small faces
    in its data can fill. All crops of a model have that one size, in `fit` and in `score`.
    `as-distributed` is like `never` for equalised images, and like `always` for the others.
    """
    shape: CropShape = "square"
    """`square` takes a square of the face box's longer side. With `box`, the region keeps the
    face box's shape, and resizing stretches it."""
    padding: CropPadding = "none"
    """What fills the part of a region that is outside the frame.

    With `none`, the region is shifted into the frame, and shrunk if necessary. This is the default
    because padding adds edges that a detector could learn.
    """

    def __post_init__(self) -> None:
        if self.enlarge not in ("always", "as-distributed", "never"):
            raise ValueError(f"enlarge is {self.enlarge!r}, not always, as-distributed or never")
        for name, kind in [("shrink", CropFilter), ("shape", CropShape), ("padding", CropPadding)]:
            if getattr(self, name) not in get_args(kind):
                raise ValueError(f"{name} is {getattr(self, name)!r}, not one of {get_args(kind)}")


class Options(BaseModel):
    """The base class of a detector's options. Each field can be set with `--set KEY=VALUE`.

    A docstring below a field is its meaning, which `padbench list detectors NAME` shows.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {}, "quick": {}}
    """For each preset, the values that differ from the defaults."""

    length_options: ClassVar[Sequence[str]] = ()
    """The options that count a training's steps or epochs, which `plugin check` lowers.

    Usual names, such as `steps`, `epochs` and `num_iterations`, need not be listed.
    """

    def crop(self) -> Crop:
        """Return the crop that the detector needs with these options."""
        return Crop()

    def fetch_weights(self) -> None:
        """Download whatever the detector needs with these options, unless that is cached.

        padbench calls this before any job starts, because a cluster's nodes may be offline.
        """


class Frames(Protocol):
    """Labelled face crops, read from disk on demand."""

    @property
    def is_attack(self) -> "NDArray[np.bool_]":
        """The label of each frame."""

    @property
    def sample(self) -> "NDArray[np.intp]":
        """The index of each frame's sample. The frames of one sample are adjacent."""

    def __len__(self) -> int: ...

    def groups(self, name: str) -> "NDArray[np.intp]":
        """Return the number of each frame's `subject`, `attack`, `domain` or other attribute.

        The numbers count from 0, and -1 stands for a frame without that attribute. A number means
        the same in the training set and in the dev set.
        """

    def group_names(self, name: str) -> list[str]:
        """Return what each number of `groups(name)` stands for."""

    def read(self, indices: "NDArray[np.intp]") -> Pixels:
        """Load these frames, as an array of shape (len(indices), size, size, 3)."""

    def read_live(self, indices: "NDArray[np.intp]") -> Pixels:
        """Load the live photo that each of these frames meets. Only a `PairDetector` has those."""


class FeatureCache(Protocol):
    """Stores what a detector computes from an image, so that all its jobs can reuse that."""

    def rows(
        self, recipe: str, images: Pixels, compute: "Callable[[Pixels], NDArray[Any]]"
    ) -> "NDArray[Any]":
        """Return one row of features for each image. `compute` gets the uncached ones as a batch.

        `recipe` must name every option that changes a row.
        """

    def keep(self, recipe: str, image: Pixels, compute: "Callable[[Pixels], NDArray[Any]]") -> str:
        """Store `compute(image)` unless it is cached, and return its key for `read`.

        Use this in place of `rows` if the features of all images would not fit in memory.
        """

    def read(self, keys: Sequence[str], out: "NDArray[Any]") -> None:
        """Load one stored array into each row of `out`. The rows must have its shape and dtype."""


class Log(Protocol):
    """Stores the values of one training step, such as the terms of its loss, with the result."""

    def __call__(self, step: int, **values: SupportsFloat) -> None: ...


def _discard(*arguments: object, **values: object) -> None:
    """Stands in for the members of `Context` that store something, where there is no result."""


@dataclass(frozen=True)
class Context:
    """What a detector may know and use of the job that it runs in."""

    seed: int
    device: str
    """A torch device name, such as `cpu` or `cuda:0`."""
    progress: Progress
    checkpoints: Path
    """The job's own folder. It survives a restart, and is deleted when the job has finished."""
    features: FeatureCache
    note: Callable[[str], None]
    """Stores a line of text about this training with the result, whose tables show it."""
    warn: Callable[[str], None]
    """Stores a reason to doubt this training. Unlike a note, every output format shows it."""
    log: Log = _discard
    record_kept_step: Callable[[int, str], None] = _discard
    """Stores the step whose weights the training has kept, and the rule that chose it."""
    recogniser: "Recogniser | None" = None
    """The face recogniser that the options name, if they are `RecogniserDetectorOptions`."""

    stages: dict[str, int] = field(default_factory=dict, compare=False)
    """The steps that each stage of this `fit` has finished. Only `pad_bench.training` uses it."""


class Detector(Protocol):
    """A method that scores face crops. docs/plugins.md gives the full contract."""

    options_class: ClassVar[type[Options]]

    def __init__(self, options: Any) -> None: ...

    def fit(self, train: Frames, dev: Frames, context: Context) -> None: ...

    def score(self, images: Pixels, context: Context) -> Scores:
        """Return one score for each image. It must not depend on the batch's other images."""

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path, options: Any) -> Self: ...


class PairDetector(Protocol):
    """How a detector scores if its spec has `takes_pairs`. The rest is as in `Detector`."""

    def score(self, documents: Pixels, live_photos: Pixels, context: Context) -> Scores:
        """Return one score for each document and the live photo at the same position."""
