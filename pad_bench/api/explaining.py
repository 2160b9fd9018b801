"""The optional methods through which a detector gives `padbench explain` something to draw.

Those of a `PairDetector` take the documents and the live photos in place of `images`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

from pad_bench.api.detector import Context, Pixels

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Explanation:
    """One picture's worth of values, for each image of a batch."""

    title: str
    kind: Literal["overlay", "map", "curve", "values"]
    """How to draw the values.

    `overlay` draws values of shape (n, h, w) over the crop, and `map` draws them on their own.
    `curve` draws values of shape (n, k) as a line, and `values` draws the k values side by side.
    """
    values: "NDArray[Any]"
    labels: Sequence[str] = ()
    """The titles of a curve's two axes, or the name of each of the k values."""


@runtime_checkable
class Embeds(Protocol):
    def embed(self, images: Pixels, context: Context) -> "NDArray[Any]":
        """Return features of shape (n, d), which a t-SNE plot lays out."""


@runtime_checkable
class Explains(Protocol):
    def explain(self, images: Pixels, context: Context) -> Sequence[Explanation]: ...
