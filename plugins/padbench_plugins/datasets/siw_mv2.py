"""SiW-Mv2 as distributed, with the split of the publisher's Protocol I."""

import re
from collections import Counter
from pathlib import Path

from pad_bench.api import Count, Dataset, Sample, Split, UserError
from pad_bench.datasets import ReleaseCopy, abbreviate, find_folder, subfolders, videos_in
from padbench_plugins.datasets.siw_mv2_lists import PROTOCOL_I, URL, Lists

# By the whole prefix of the file name, as `Paper` is also a part of two others. The numbers are
# the videos in Protocol I's train and test lists, and in neither.
KINDS = {
    "live": (None, "", 524, 261, 0),
    "partial_funnyeye": ("funny-eye", "covering", 96, 64, 19),
    "partial_eye": ("partial-eye", "covering", 34, 23, 0),
    "partial_mouth": ("partial-mouth", "covering", 17, 12, 0),
    "partial_paperglass": ("paper-glasses", "covering", 47, 29, 0),
    "makeup_ob": ("obfuscation", "makeup", 12, 10, 0),
    "makeup_im": ("impersonation", "makeup", 39, 22, 0),
    "makeup_co": ("cosmetic", "makeup", 28, 24, 0),
    "mask_half": ("half-mask", "3d", 52, 20, 0),
    "mask_silicone": ("silicone", "3d", 9, 8, 0),
    "mask_trans": ("transparent-mask", "3d", 24, 35, 1),
    "mask_paper": ("paper-mask", "3d", 11, 6, 0),
    "mask_mann": ("mannequin", "3d", 26, 14, 0),
    "replay": ("replay", "2d", 59, 39, 0),
    "paper": ("print", "2d", 79, 56, 0),
}
SPLITS: tuple[Split | None, ...] = ("train", "test", None)
EXPECTED = [
    Count(split, species, numbers[index])
    for index, split in enumerate(SPLITS)
    for species, _, *numbers in KINDS.values()
    if numbers[index]
]
IN_NEITHER_LIST = {"mask_trans_60", *(f"partial_funnyeye_{n}" for n in range(161, 180))}
NAME = re.compile(rf"({'|'.join(KINDS)})_\d+")


class SiwMv2:
    def recognises(self, path: Path) -> bool:
        return find_folder(path, _is_root) is not None

    def load(self, path: Path) -> Dataset:
        root = find_folder(path, _is_root)
        copy = ReleaseCopy("siw-mv2", root, path, "Live/Live_1.mov and Spoof/")
        assert root is not None
        lists = Lists(root, path)
        splits = lists.splits()
        for folder in (f for f in subfolders(root) if f.name.lower() in ("live", "spoof")):
            for file in videos_in(folder):
                stem = file.stem.lower()
                if not (match := NAME.fullmatch(stem)) or not (
                    stem in splits or stem in IN_NEITHER_LIST
                ):
                    copy.unlisted.append(file.as_posix())
                    continue
                species, category, *_ = KINDS[match[1]]
                attributes = {"category": category} if species else {}
                name = file.relative_to(root).as_posix()
                copy.add(Sample(name, file, species, (), splits.get(stem), attributes), stem)

        def listed(name: str) -> set[str]:
            if not lists.is_official(name):
                raise UserError(f"{name} is not SiW-Mv2's official list. Copy it from {URL}")
            return {copy.samples[stem].id for stem in lists.stems(name) if stem in copy.samples}

        found, videos = len(copy.samples), sum(count.number for count in EXPECTED)
        unlisted = Counter(sample.split for sample in copy.samples.values())[None]
        note = (
            f"SiW-Mv2: {found:,} videos. {len(splits.keys() - copy.samples.keys()):,} listed "
            f"ones are absent and {unlisted} are in no list (11 and 20 in the official release)."
        )
        short = f"{found:,} of {videos:,} videos" if found < videos else None
        if edited := [name for name in PROTOCOL_I if not lists.is_official(name)]:
            short = "; ".join(filter(None, [short, f"not the official {abbreviate(edited)}"]))
        return copy.dataset(EXPECTED, splits, notes=[note], lists=listed, incomplete=short)


def _is_root(folder: Path) -> bool:
    live = (child for child in subfolders(folder) if child.name.lower() == "live")
    return any(NAME.fullmatch(file.stem.lower()) for child in live for file in videos_in(child))
