"""DGUA-FAS's options."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from padbench_plugins.spoofing.options.divt import MobileVitOptions


class DguaFasOptions(MobileVitOptions):
    compile: Literal[False] = False
    """This method cannot be compiled, as its steps call the networks' parts one by one."""

    origin_weight: float = Field(1, ge=0)
    """The weight of the loss that pulls bona fide features to the origin."""
    unknown_weight: float = Field(0.1, ge=0)
    """The weight of the detector's loss on the generator's features."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {},
        "quick": {
            "backbone": "resnet18.a1_in1k",
            "size": 112,
            "steps": 50,
            "frames_per_class": 6,
            "learning_rate": 1e-3,
        },
    }
