"""Simulated datasets of drawn faces. Each is generated on first use, and then cached."""

import shutil
from collections.abc import Callable
from pathlib import Path

from pad_bench.api import Dataset
from pad_bench.datasets.manifest import read_manifest
from pad_bench.keys.syntax import source_digest
from pad_bench.simulation.dataset import write_dataset
from pad_bench.simulation.drawing import drawn_live_photos, drawn_portraits, drawn_source_portraits
from pad_bench.simulation.morph_dataset import write_morphs
from pad_bench.storage import digest, file_digest, writing_to_cache


def drawn_attacks(folder: Path, subjects: int) -> Dataset:
    """Return bona fide samples and 14 simulated attacks of drawn people, stored below `folder`."""
    return _generate_once(
        folder,
        f"attacks-{subjects}",
        lambda out: write_dataset(drawn_portraits(subjects), out, seed=0),
    )


def drawn_morphs(folder: Path, subjects: int) -> Dataset:
    """Return bona fide samples and three kinds of morph of drawn people, stored below `folder`."""
    return _generate_once(
        folder,
        f"morphs-{subjects}",
        lambda out: write_morphs(
            drawn_source_portraits(subjects), out, seed=0, live_only=drawn_live_photos(subjects)
        ),
    )


def _generate_once(parent: Path, name: str, generate: Callable[[Path], object]) -> Dataset:
    """Return a dataset. Generate it unless this version of the simulator has an intact copy."""
    simulator_version = source_digest(Path(__file__).parent.glob("*.py"))
    folder = parent / f"{name}-{simulator_version[:12]}"
    checksum_file = folder.with_suffix(".checksum")
    is_intact = checksum_file.exists() and checksum_file.read_bytes() == _checksum(folder)
    if not is_intact:
        shutil.rmtree(folder, ignore_errors=True)
        with writing_to_cache():
            generate(folder)
            checksum_file.write_bytes(_checksum(folder))
    return read_manifest(folder)


def _checksum(folder: Path) -> bytes:
    """Return a digest of the names and the contents of all files below a folder."""
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    listing = [(file.relative_to(folder).as_posix(), file_digest(file)) for file in files]
    return digest(listing).encode()
