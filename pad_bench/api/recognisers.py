"""The interface that a face recogniser implements, and the options that choose one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Protocol, TypeAlias

from pydantic import BaseModel, ConfigDict

from pad_bench.api.detector import Crop, Options, Pixels

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Embeddings: TypeAlias = Annotated["NDArray[np.floating]", "(n, d); a row of NaN is no response"]

Distance: TypeAlias = Literal["euclidean", "cosine"]

RECOGNISER_CROP = Crop(size=256, scale=1.5, padding="edge")
"""The crop that every recogniser gets. The face is in its middle, with room to be aligned."""


class RecogniserOptions(BaseModel):
    """The base class of a recogniser's options."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    weights: Path | None = None
    """The file or the folder with the recogniser's weights."""

    def weight_files(self) -> list[Path]:
        """Return the files that the recogniser reads, after downloading any that it lacks.

        An exported model holds these files. If they were downloaded, `weights` is then their
        folder.
        """
        if self.weights is None:
            return []
        if self.weights.is_dir():
            return sorted(filter(Path.is_file, self.weights.iterdir()))
        return [self.weights]


class Recogniser(Protocol):
    """A frozen model that maps faces to embeddings, which are close for one person."""

    options_class: ClassVar[type[RecogniserOptions]]
    distance: ClassVar[Distance]
    """How two embeddings are compared. `cosine` stands for 1 minus their cosine."""

    def __init__(self, options: Any) -> None:
        """Read the weights. Their files may be gone afterwards."""

    def embed(self, images: Pixels) -> Embeddings:
        """Return one row for each `RECOGNISER_CROP`. It must not depend on the other images."""


class RecogniserDetectorOptions(Options):
    """The base class of the options of a detector that needs `context.recogniser`."""

    recogniser: str = "dlib"
    """The face recogniser, as `padbench list recognisers` names it."""

    weights: Path | None = None
    """The file or the folder with the recogniser's weights, unless it downloads its own."""

    recogniser_options: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    """The recogniser's other options, as in {"mean": 127.5, "std": 128}."""

    def crop(self) -> Crop:
        return RECOGNISER_CROP
