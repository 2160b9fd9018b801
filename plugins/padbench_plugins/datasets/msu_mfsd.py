"""MSU-MFSD. Its six upside-down videos have a display matrix, which decoding applies."""

import re
from itertools import product
from pathlib import Path

from pad_bench.api import Count, Dataset, Sample, Split
from pad_bench.datasets import ReleaseCopy, find_folder, subfolders, videos_in

# The publisher's two subject lists, which repackagers often leave out.
CLIENTS: dict[Split, list[int]] = {
    "train": [2, 3, 5, 6, 7, 8, 9, 11, 12, 21, 22, 34, 53, 54, 55],
    "test": [1, 13, 14, 23, 24, 26, 28, 29, 30, 32, 33, 35, 36, 37, 39, 42, 48, 49, 50, 51],
}
SPECIES = {
    "": None,
    "printed_photo_": "print",
    "ipad_video_": "ipad-replay",
    "iphone_video_": "iphone-replay",
}
NAME = re.compile(r"(real|attack)_client\d{3}_(android|laptop)_sd_.*scene01")


class MsuMfsd:
    def recognises(self, path: Path) -> bool:
        return find_folder(path, _classes) is not None

    def load(self, path: Path) -> Dataset:
        scene = find_folder(path, _classes)
        copy = ReleaseCopy("msu-mfsd", scene, path, "scene01/")
        files = {}
        for split, clients in CLIENTS.items():
            for client, camera, kind in product(clients, ("android", "laptop"), SPECIES):
                label = "attack" if kind else "real"
                stem = f"{label}_client{client:03}_{camera}_SD_{kind}scene01"
                attributes = {"device": camera} | ({"category": "2d"} if kind else {})
                facts = SPECIES[kind], (f"msu-mfsd-{client:02}",), split, attributes
                files[stem.lower()] = f"scene01/{label}/{stem}", facts
        for file in (file for folder in _classes(scene or path) for file in videos_in(folder)):
            if file.stem.lower() in files:
                name, facts = files[file.stem.lower()]
                copy.add(Sample(name + file.suffix, file, *facts))
            else:
                copy.unlisted.append(file.as_posix())
        expected = [
            Count(split, species, 2 * len(clients))
            for split, clients in CLIENTS.items()
            for species in SPECIES.values()
        ]
        return copy.dataset(expected, (name for name, _ in files.values()))


def _classes(folder: Path) -> list[Path]:
    """Its folders `real` and `attack`, if they hold this dataset's videos."""
    named = (child for child in subfolders(folder) if child.name.lower() in ("real", "attack"))
    return [c for c in named if any(NAME.fullmatch(video.stem.lower()) for video in videos_in(c))]
