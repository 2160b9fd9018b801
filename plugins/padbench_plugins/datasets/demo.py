"""The built-in simulated sets."""

import shutil
from dataclasses import replace
from pathlib import Path

from pad_bench import simulation
from pad_bench.api import Dataset
from pad_bench.datasets.manifest import read_manifest
from pad_bench.simulation.dataset import write_dataset
from pad_bench.simulation.drawing import drawn_portraits, drawn_sitters
from pad_bench.simulation.morph_dataset import write_morphs
from pad_bench.storage import digest, file_digest, source_digest, writing_to_cache


class Demo:
    name, subjects = "demo", 70

    def recognises(self, path: Path) -> bool:
        return False

    def load(self, path: Path) -> Dataset:
        simulator = source_digest(Path(simulation.__file__).parent)
        folder = path / f"{self.subjects}-{simulator[:12]}"
        checksum = folder.with_suffix(".checksum")
        # A damaged copy would change the figures, so it is generated again.
        if not (checksum.exists() and checksum.read_bytes() == _checksum(folder)):
            shutil.rmtree(folder, ignore_errors=True)
            with writing_to_cache():
                self.write(folder)
                checksum.write_bytes(_checksum(folder))
        return replace(read_manifest(folder), name=self.name)

    def write(self, folder: Path) -> None:
        write_dataset(drawn_portraits(self.subjects), folder, seed=0)


class DemoMorphs(Demo):
    name, subjects = "demo-morphs", 150

    def write(self, folder: Path) -> None:
        write_morphs(drawn_sitters(self.subjects), folder, seed=0)


def _checksum(folder: Path) -> bytes:
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    return digest([(f.relative_to(folder).as_posix(), file_digest(f)) for f in files]).encode()
