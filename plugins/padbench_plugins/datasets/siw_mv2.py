"""SiW-Mv2 as distributed, with the split of the publisher's Protocol I."""

import re
from collections.abc import Iterator
from pathlib import Path

from pad_bench.api import Dataset, Sample, Split, UserError
from pad_bench.console import some
from padbench_plugins.datasets.siw_mv2_lists import official_splits

VIDEOS = 1700
VIDEO_SUFFIXES = {".mov", ".mp4", ".avi"}
SEARCH_DEPTH = 3
# By the whole prefix of the file name: `Paper` is also a part of two others.
ATTACKS = {
    "partial_funnyeye": ("funny-eye", "covering"),
    "partial_eye": ("partial-eye", "covering"),
    "partial_mouth": ("partial-mouth", "covering"),
    "partial_paperglass": ("paper-glasses", "covering"),
    "makeup_ob": ("obfuscation", "makeup"),
    "makeup_im": ("impersonation", "makeup"),
    "makeup_co": ("cosmetic", "makeup"),
    "mask_half": ("half-mask", "3d"),
    "mask_silicone": ("silicone", "3d"),
    "mask_trans": ("transparent-mask", "3d"),
    "mask_paper": ("paper-mask", "3d"),
    "mask_mann": ("mannequin", "3d"),
    "replay": ("replay", "2d"),
    "paper": ("print", "2d"),
}
NAME = re.compile(rf"(live|{'|'.join(ATTACKS)})_\d+")


class SiwMv2:
    def recognises(self, path: Path) -> bool:
        return _find_root(path) is not None

    def load(self, path: Path) -> Dataset:
        root = _find_root(path)
        if root is None:
            raise UserError(
                f"{path} is not SiW-Mv2. Give the folder that holds Live/Live_1.mov and Spoof/."
            )
        splits = official_splits(root, path)
        samples: dict[str, Sample] = {}
        misnamed = []
        for file in _videos(root, "live", "spoof"):
            stem = file.stem.lower()
            if not NAME.fullmatch(stem):
                misnamed.append(file.name)
            elif stem in samples:
                raise UserError(f"{samples[stem].path} and {file} are one video. Remove one.")
            else:
                samples[stem] = _sample(file, root, splits.get(stem))

        unlisted = sum(sample.split is None for sample in samples.values())
        notes = [
            f"SiW-Mv2: {len(samples):,} videos. {len(splits.keys() - samples.keys()):,} listed "
            f"ones are absent and {unlisted} are in no list (11 and 20 in the official release)."
        ]
        if misnamed:
            notes.append(f"Left out, as their names are not SiW-Mv2's: {some(misnamed)}.")
        incomplete = f"{len(samples):,} of {VIDEOS:,} videos" if len(samples) < VIDEOS else None
        return Dataset("siw-mv2", list(samples.values()), incomplete=incomplete, notes=notes)


def _sample(file: Path, root: Path, split: Split | None) -> Sample:
    name = file.relative_to(root).as_posix()
    prefix = file.stem.lower().rpartition("_")[0]
    if prefix == "live":
        return Sample(name, file, split=split)
    species, category = ATTACKS[prefix]
    return Sample(name, file, species, split=split, attributes={"category": category})


def _find_root(path: Path) -> Path | None:
    """The folder with the `Live` videos, which unpacking may have put a few levels down."""
    for depth in range(SEARCH_DEPTH + 1):
        for live in sorted(path.glob("*/" * depth + "[Ll][Ii][Vv][Ee]")):
            if any(NAME.fullmatch(file.stem.lower()) for file in _videos(live.parent, "live")):
                return live.parent
    return None


def _videos(root: Path, *folders: str) -> Iterator[Path]:
    for folder in sorted(root.iterdir()):
        if folder.name.lower() in folders:
            # Not `rglob`, which passes over linked folders.
            for file in sorted([*folder.glob("*"), *folder.glob("*/*"), *folder.glob("*/*/*")]):
                if file.suffix.lower() in VIDEO_SUFFIXES and not file.name.startswith("."):
                    yield file
