"""The built-in datasets of simulated attacks and morphs on drawn faces."""

from dataclasses import replace
from pathlib import Path

from pad_bench.api import Dataset
from pad_bench.simulation import drawn_attacks, drawn_morphs


class Demo:
    """Generates simulated attacks in the cache folder that `load` is given."""

    subjects = 70
    """The number of faces to draw."""

    def recognises(self, path: Path) -> bool:
        return False

    def load(self, path: Path) -> Dataset:
        return replace(drawn_attacks(path, self.subjects), name="demo")


class DemoMorphs:
    """Generates simulated morphs in the cache folder that `load` is given."""

    subjects = 150
    """The number of faces to draw."""

    def recognises(self, path: Path) -> bool:
        return False

    def load(self, path: Path) -> Dataset:
        return replace(drawn_morphs(path, self.subjects), name="demo-morphs")
