"""Merges padbench's species into the classes that DiVT-M and DGUA-FAS tell apart."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from pad_bench.api import Context, Frames
from pad_bench.training.batches import Batch
from pad_bench.training.options import TrainingOptions

PRINTS = ("print", "warped-photo", "cut-photo", "photo", "poster", "a4")
REPLAYS = (
    *("replay", "ipad-replay", "iphone-replay", "pc", "pad", "phone"),
    *("mobile-photo", "mobile-video", "highdef-photo", "highdef-video"),
)
"""Whatever a screen shows is a replay, a still photo too."""
PSEUDO_ATTACK = "pseudo-attack"


def attack_type(species: str) -> str:
    """Return `print` or `replay` for those, and for any other species its own name."""
    if species in PRINTS:
        return "print"
    if species in REPLAYS:
        return "replay"
    return species


def prepare_classes(train: Frames, options: TrainingOptions, context: Context) -> dict[str, Any]:
    """Return the names of the classes, and each species' class. Class 0 is bona fide."""
    types = [attack_type(species) for species in train.group_names("species")]
    if options.pseudo_attacks:
        types.append(PSEUDO_ATTACK)  # the last entry, as their species is -1
    names = list(dict.fromkeys(types))
    context.note(f"The classes of attack are: {', '.join(names)}.")
    class_of_species = np.array([1 + names.index(name) for name in types], np.int64)
    return {"classes": ["bona fide", *names], "class_of_species": class_of_species}


def classes_of(batch: Batch, class_of_species: Any) -> Tensor:
    species = batch.groups("species")
    table = torch.as_tensor(class_of_species).to(species.device, non_blocking=True)
    return table[species] * batch.is_attack.long()
