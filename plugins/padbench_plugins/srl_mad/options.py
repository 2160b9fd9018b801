"""SRL-MAD's options.

The defaults are the `paper` preset. They depart from the paper in the three ways that
docs/srl-mad.md explains.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from pad_bench.api import Crop, Options

JITTER_MARGIN = 16
"""The pixels that a full-size crop has on each side beyond the window whose spectrum is taken.

Training can shift (jitter) the window within this margin without resampling the image.
"""


class SrlMadOptions(Options):
    projection: Literal["softmax", "mean", "free"] = "softmax"
    """How each frequency ring is reduced to one number: by learned weights that sum to 1
    (`softmax`), by its plain mean (`mean`), or by the paper's unconstrained weights (`free`),
    which tend to collapse."""
    sign: Literal["blur", "raw"] = "blur"
    """How the direction of the score is chosen. `blur` makes blurred training images score higher,
    and `raw` leaves it to chance, as the paper does."""
    window: Literal["none", "hann"] = "none"
    """Whether to taper the image with a Hann window before its spectrum is taken. The paper does
    not."""

    size: int = Field(500, ge=32, le=2048, multiple_of=2)
    """The side of the square whose spectrum is taken, in pixels. Data with smaller faces gets a
    smaller square, unless `enlarge` is true."""
    enlarge: bool = False
    """Whether to enlarge smaller faces to `size`, as the paper does. Equalised faces are never
    enlarged."""
    # The default is 1.15 times the box from hairline to chin. On the Face Research Lab London Set,
    # that box is 1.045 times MTCNN's.
    crop_scale: float = Field(1.2, gt=0, le=4)
    """The side of the square whose spectrum is taken, divided by the face box's longer side."""
    white: float = Field(255, gt=0)
    """The value of a white pixel when the spectrum is taken. It matters because the spectrum is
    ln(1 + magnitude)."""

    steps: int = Field(4000, ge=1)
    """The number of training steps. Each step trains on one batch."""
    batch: int = Field(128, ge=1, le=4096)
    """The number of images in a training batch."""
    learning_rate: float = Field(5e-5, gt=0)
    """The learning rate of the Adam optimiser."""
    hidden: int = Field(16, ge=1, le=4096)
    """The width of the hidden layer in the encoder and in the decoder."""
    jitter_below: int = Field(1000, ge=0)
    """A training set with fewer frames than this gets four extra copies of each frame, which are
    shifted and flipped at random."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {"projection": "mean"},
    }

    def crop(self) -> Crop:
        """Return a crop that holds the window of `size` pixels and the jitter margin around it."""
        size = self.size + 2 * JITTER_MARGIN
        enlarge: Literal["as-distributed", "never"] = "as-distributed" if self.enlarge else "never"
        return Crop(size, self.crop_scale * size / self.size, shrink="area", enlarge=enlarge)
