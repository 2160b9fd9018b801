"""SRL-MAD's options. The defaults are the `paper` preset, in its repaired form."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from pad_bench.api import Crop, Options

JITTER = 16
"""A full-size crop has this many more pixels on each side, so that jitter needs no resampling."""


class SrlMadOptions(Options):
    projection: Literal["softmax", "mean", "free"] = "softmax"
    sign: Literal["blur", "raw"] = "blur"
    window: Literal["none", "hann"] = "none"

    size: int = Field(500, ge=32, le=2048, multiple_of=2)
    """The largest window whose spectrum is taken. Smaller faces get a smaller one."""
    enlarge: bool = False
    """Enlarge smaller faces to `size`, as the paper does. Equalised faces are never enlarged."""
    # 1.15 times the box from hairline to chin, which is 1.045 times MTCNN's on the London set.
    crop_scale: float = Field(1.2, gt=0, le=4)
    white: float = Field(255, gt=0)

    steps: int = Field(4000, ge=1)
    batch: int = Field(128, ge=1, le=4096)
    learning_rate: float = Field(5e-5, gt=0)
    hidden: int = Field(16, ge=1, le=4096)
    jitter_below: int = Field(1000, ge=0)

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {"projection": "mean"},
    }

    def crop(self) -> Crop:
        size = self.size + 2 * JITTER
        enlarge: Literal["as-distributed", "never"] = "as-distributed" if self.enlarge else "never"
        return Crop(size, self.crop_scale * size / self.size, "area", enlarge)
