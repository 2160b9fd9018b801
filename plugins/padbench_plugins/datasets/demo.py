"""The built-in simulated set."""

from dataclasses import replace
from pathlib import Path

from pad_bench import simulation
from pad_bench.api import Dataset
from pad_bench.data.manifest import read_manifest
from pad_bench.simulation.dataset import write_dataset
from pad_bench.simulation.drawing import drawn_portraits
from pad_bench.storage import source_digest

SUBJECTS = 70


class Demo:
    def recognises(self, path: Path) -> bool:
        return False

    def load(self, path: Path) -> Dataset:
        simulator = source_digest(Path(simulation.__file__).parent)
        folder = path / f"{SUBJECTS}-{simulator[:12]}"
        if not folder.exists():
            write_dataset(drawn_portraits(SUBJECTS), folder, seed=0)
        return replace(read_manifest(folder), name="demo")
