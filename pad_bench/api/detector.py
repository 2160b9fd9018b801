"""What a detector implements, and what the harness hands it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Protocol, Self, TypeAlias

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Pixels: TypeAlias = Annotated["NDArray[np.uint8]", "RGB, channels last"]
Scores: TypeAlias = Annotated["NDArray[np.float64]", "Higher means attack; NaN is no response"]
Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being done, the units done and the units in all."""


@dataclass(frozen=True)
class Crop:
    """A square around the face, resized to `size` pixels."""

    size: int = 224
    scale: float = 1.0
    """The square's side over the longer side of the face box."""
    shrink: Literal["bicubic", "area"] = "bicubic"
    """How a larger square is resized. A smaller one is always enlarged bicubically."""
    enlarge: Literal["always", "as-distributed", "never"] = "always"
    """When faces with fewer pixels than `size` are enlarged to it.

    With `never`, `size` is an upper limit, and a model gets the largest crops that its data's
    small faces fill. All its crops have that one size, in `fit` and in `score`. `as-distributed`
    is like `never` for equalised images, and like `always` for the others.
    """

    def __post_init__(self) -> None:
        if self.enlarge not in ("always", "as-distributed", "never"):
            raise ValueError(f"enlarge is {self.enlarge!r}, not always, as-distributed or never")


class Options(BaseModel):
    """The base class of a detector's options. Each field can be set with `--set KEY=VALUE`.

    A docstring below a field is its meaning, which `padbench list detectors NAME` shows.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"paper": {}, "quick": {}}
    """For each preset, the values that differ from the defaults."""

    def crop(self) -> Crop:
        return Crop()


class Frames(Protocol):
    """Labelled face crops, read from disk on demand."""

    @property
    def is_attack(self) -> "NDArray[np.bool_]":
        """Each frame's label."""

    @property
    def sample(self) -> "NDArray[np.intp]":
        """Each frame's sample, as a number. The frames of one sample are adjacent."""

    def __len__(self) -> int: ...

    def read(self, indices: "NDArray[np.intp]") -> Pixels:
        """These frames, as (len(indices), size, size, 3)."""


class FeatureCache(Protocol):
    """Arrays on disk, keyed by an image's pixels and shared by one detector's jobs."""

    def rows(
        self, recipe: str, images: Pixels, compute: "Callable[[Pixels], NDArray[Any]]"
    ) -> "NDArray[Any]":
        """One row for each image. `compute` gets those that have none yet, as one batch.

        `recipe` must name every option that changes a row.
        """

    def keep(self, recipe: str, image: Pixels, compute: "Callable[[Pixels], NDArray[Any]]") -> str:
        """For arrays too large to hold: store `compute(image)` if need be, and return its key."""

    def read(self, keys: Sequence[str], out: "NDArray[Any]") -> None:
        """Fill each row of `out`, which has the stored arrays' shape and type."""


@dataclass(frozen=True)
class Context:
    seed: int
    device: str
    """A torch device name, such as `cpu` or `cuda:0`."""
    progress: Progress
    checkpoints: Path
    """A folder of this job's own. It survives a restart and goes when the job has finished."""
    features: FeatureCache
    note: Callable[[str], None]
    """Stores a line about this fit with the result. Its tables show it."""
    warn: Callable[[str], None]
    """The same, for a reason to doubt the fit. It is shown in every output format."""


class Detector(Protocol):
    options_class: ClassVar[type[Options]]

    def __init__(self, options: Any) -> None: ...

    def fit(self, train: Frames, dev: Frames, context: Context) -> None: ...

    def score(self, images: Pixels, context: Context) -> Scores:
        """One score for each of (n, size, size, 3) images, whatever else is in the batch."""

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path, options: Any) -> Self: ...
