"""Turns the files and folders that a user wants scored into samples without labels."""

from collections.abc import Sequence
from pathlib import Path

from pad_bench.api import Sample, UserError


def samples_from_files(files: Sequence[str | Path], *, cropped: bool) -> list[Sample]:
    """Make an unlabelled sample of each file. Its id is the path as the user wrote it."""
    samples = []
    for name in dict.fromkeys(map(str, files)):
        path = Path(name).expanduser()
        if not (name and path.exists()):
            raise UserError(
                f"{name!r} does not exist. Give an image, a video or a folder of frames."
            )
        samples.append(Sample(name, path, face="whole" if cropped else "detect"))
    return samples
