"""The built-in simulated sets."""

from dataclasses import replace
from pathlib import Path

from pad_bench import simulation
from pad_bench.api import Dataset
from pad_bench.data.manifest import read_manifest
from pad_bench.simulation.dataset import write_dataset
from pad_bench.simulation.drawing import drawn_portraits, drawn_sitters
from pad_bench.simulation.morph_dataset import write_morphs
from pad_bench.storage import source_digest


class Demo:
    name, subjects = "demo", 70

    def recognises(self, path: Path) -> bool:
        return False

    def load(self, path: Path) -> Dataset:
        simulator = source_digest(Path(simulation.__file__).parent)
        folder = path / f"{self.subjects}-{simulator[:12]}"
        if not folder.exists():
            self.write(folder)
        return replace(read_manifest(folder), name=self.name)

    def write(self, folder: Path) -> None:
        write_dataset(drawn_portraits(self.subjects), folder, seed=0)


class DemoMorphs(Demo):
    name, subjects = "demo-morphs", 150

    def write(self, folder: Path) -> None:
        write_morphs(drawn_sitters(self.subjects), folder, seed=0)
