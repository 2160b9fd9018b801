"""The crop that most morph detectors' releases use: the face box with a margin, stretched."""

from typing import Literal

from pydantic import Field

from pad_bench.api import Crop
from pad_bench.training.options import TrainingOptions


class BoxCropOptions(TrainingOptions):
    crop_scale: float = Field(1.1, gt=0, le=4)
    crop_shape: Literal["box", "square"] = "box"
    """With `box`, the region keeps the face box's shape, and is stretched to a square. With
    `square`, it is a square of the box's longer side."""

    def crop(self) -> Crop:
        return Crop(self.size, self.crop_scale, shape=self.crop_shape)
