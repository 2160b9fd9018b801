"""The depth maps that SRENet learns to predict for each species."""

from enum import IntEnum

import numpy as np
import torch
from torch import Tensor

from pad_bench.api import Frames
from padbench_plugins.spoofing.attack_types import attack_type

DOME_CENTRE_Y, DOME_RADIUS_X, DOME_RADIUS_Y = 0.6, 0.45, 0.4
"""The ellipse that stands in for the face's landmarks, as shares of the crop's side."""
DOME_RIM_HEIGHT = 0.55


class Cover(IntEnum):
    """The part of the image that an attack covers."""

    NOTHING = 0
    IMAGE = 1
    FACE = 2
    UPPER_FACE = 3
    LOWER_FACE = 4


PARTIAL_COVERS = {
    "funny-eye": Cover.UPPER_FACE,
    "partial-eye": Cover.UPPER_FACE,
    "paper-glasses": Cover.UPPER_FACE,
    "partial-mouth": Cover.LOWER_FACE,
}


def covers_by_species(train: Frames) -> list[int]:
    """Return the cover of each species. A last entry, for species -1, is for pseudo-attacks."""
    species, categories = train.groups("species"), train.groups("category")
    category_names = train.group_names("category")
    flat_species = []
    if "2d" in category_names:
        flat_species = np.unique(species[categories == category_names.index("2d")]).tolist()
    covers = []
    for number, name in enumerate(train.group_names("species")):
        if name in PARTIAL_COVERS:
            covers.append(PARTIAL_COVERS[name])
        elif attack_type(name) in ("print", "replay") or number in flat_species:
            covers.append(Cover.IMAGE)
        else:
            covers.append(Cover.FACE)
    return [int(cover) for cover in [*covers, Cover.IMAGE]]


def dome(size: int, device: torch.device) -> Tensor:
    """Return a face's pseudo-depth (size, size): 1 at the nose, 0.55 at the rim and 0 beyond."""
    centres = (torch.arange(size, device=device) + 0.5) / size
    x, y = (centres - 0.5) / DOME_RADIUS_X, (centres[:, None] - DOME_CENTRE_Y) / DOME_RADIUS_Y
    inside = 1 - x**2 - y**2
    return (inside >= 0) * (DOME_RIM_HEIGHT + (1 - DOME_RIM_HEIGHT) * inside.relu().sqrt())


def depth_targets(domes: Tensor, covers: Tensor) -> Tensor:
    """Divide each dome (n, 1, size, size) into its bona fide part and its covered part.

    A flat attack has no dome. Its second channel is 1 everywhere.
    """
    size = domes.shape[-1]
    is_upper = (torch.arange(size, device=domes.device) < size // 2)[:, None]
    covers = covers.view(-1, 1, 1, 1)
    is_covered = (
        (covers == Cover.IMAGE)
        | (covers == Cover.FACE)
        | (covers == Cover.UPPER_FACE) & is_upper
        | (covers == Cover.LOWER_FACE) & ~is_upper
    )
    attack = torch.where(covers == Cover.IMAGE, 1.0, domes * is_covered)
    return torch.cat([domes * ~is_covered, attack], dim=1)
