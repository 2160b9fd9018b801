"""What a detector may add, so that `padbench explain` can draw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

from pad_bench.api.detector import Context, Pixels

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Explanation:
    title: str
    kind: Literal["overlay", "map", "curve", "values"]
    """(n, h, w) over the crop or on its own; (n, k) as a curve, or as k values side by side."""
    values: "NDArray[Any]"
    labels: Sequence[str] = ()
    """A curve's two axes, or the name of each of the k values."""


@runtime_checkable
class Embeds(Protocol):
    def embed(self, images: Pixels, context: Context) -> "NDArray[Any]":
        """(n, d): the features that t-SNE lays out."""


@runtime_checkable
class Explains(Protocol):
    def explain(self, images: Pixels, context: Context) -> Sequence[Explanation]: ...
