"""The built-in datasets of simulated attacks and morphs on drawn faces."""

from dataclasses import replace
from pathlib import Path

from pad_bench.api import Dataset
from pad_bench.simulation import drawn_attacks, drawn_morphs


class Demo:
    subjects = 70

    def recognises(self, path: Path) -> bool:
        return False

    def load(self, path: Path) -> Dataset:
        return replace(drawn_attacks(path, self.subjects), name="demo")


class DemoMorphs:
    subjects = 150

    def recognises(self, path: Path) -> bool:
        return False

    def load(self, path: Path) -> Dataset:
        return replace(drawn_morphs(path, self.subjects), name="demo-morphs")
