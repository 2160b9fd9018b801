"""The adapter for SiW-Mv2 as it is distributed, with the split of the publisher's Protocol I."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pad_bench.api import Count, Dataset, Sample, Split, UserError
from pad_bench.datasets import ReleaseCopy, abbreviate, find_folder, subfolders, videos_in
from padbench_plugins.datasets.siw_mv2_lists import PROTOCOL_I, URL, OfficialLists


class _VideoClass(NamedTuple):
    """A species or the bona fide class, and its number of videos in the release."""

    species: str | None
    category: str
    in_train: int
    in_test: int
    in_neither: int
    """The number of videos that neither the train nor the test lists of Protocol I name."""


CLASSES = {
    "live": _VideoClass(None, "", 524, 261, 0),
    "partial_funnyeye": _VideoClass("funny-eye", "covering", 96, 64, 19),
    "partial_eye": _VideoClass("partial-eye", "covering", 34, 23, 0),
    "partial_mouth": _VideoClass("partial-mouth", "covering", 17, 12, 0),
    "partial_paperglass": _VideoClass("paper-glasses", "covering", 47, 29, 0),
    "makeup_ob": _VideoClass("obfuscation", "makeup", 12, 10, 0),
    "makeup_im": _VideoClass("impersonation", "makeup", 39, 22, 0),
    "makeup_co": _VideoClass("cosmetic", "makeup", 28, 24, 0),
    "mask_half": _VideoClass("half-mask", "3d", 52, 20, 0),
    "mask_silicone": _VideoClass("silicone", "3d", 9, 8, 0),
    "mask_trans": _VideoClass("transparent-mask", "3d", 24, 35, 1),
    "mask_paper": _VideoClass("paper-mask", "3d", 11, 6, 0),
    "mask_mann": _VideoClass("mannequin", "3d", 26, 14, 0),
    "replay": _VideoClass("replay", "2d", 59, 39, 0),
    "paper": _VideoClass("print", "2d", 79, 56, 0),
}
"""The classes by file name prefix. The whole prefix counts, as `paper` occurs in three of them."""
IN_NEITHER_LIST = {"mask_trans_60", *(f"partial_funnyeye_{n}" for n in range(161, 180))}
"""The videos of the release that Protocol I does not list. They get no split."""
VIDEO_STEM = re.compile(rf"({'|'.join(CLASSES)})_\d+")
OWN_STEM = re.compile(r"(partial_(funnyeye|paperglass)|makeup_(ob|im|co)|mask_(trans|mann))_\d+")
"""The names that only SiW-Mv2 has. Anyone may call a video `live_1` or `replay_1`."""


class SiwMv2:
    def recognises(self, path: Path) -> bool:
        return _certain_root(path) is not None

    def load(self, path: Path) -> Dataset:
        root = _certain_root(path) or find_folder(path, _has_live_videos)
        copy = ReleaseCopy("siw-mv2", root, path, "Live/Live_1.mov and Spoof/")
        assert root is not None
        lists = OfficialLists(root, path)
        split_by_stem = lists.splits()
        for folder in subfolders(root):
            if folder.name.lower() in ("live", "spoof"):
                _add_videos(copy, folder, root, split_by_stem)

        def ids_in_list(name: str) -> set[str]:
            if not lists.is_official(name):
                raise UserError(f"{name} is not SiW-Mv2's official list. Copy it from {URL}")
            return {copy.samples[stem].id for stem in lists.stems(name) if stem in copy.samples}

        expected = _expected_counts()
        return copy.dataset(
            expected,
            listed=split_by_stem,
            notes=[_summary(copy, split_by_stem)],
            lists=ids_in_list,
            incomplete=_why_incomplete(copy, expected, lists),
        )


def _add_videos(
    copy: ReleaseCopy, folder: Path, root: Path, split_by_stem: Mapping[str, Split]
) -> None:
    """Add a folder's videos. Their keys are their stems, as that is how the lists name them."""
    for file in videos_in(folder):
        stem = file.stem.lower()
        match = VIDEO_STEM.fullmatch(stem)
        is_in_release = stem in split_by_stem or stem in IN_NEITHER_LIST
        if not match or not is_in_release:
            copy.unlisted.append(file.as_posix())
            continue
        video_class = CLASSES[match[1]]
        sample = Sample(
            id=file.relative_to(root).as_posix(),
            path=file,
            species=video_class.species,
            split=split_by_stem.get(stem),
            attributes={"category": video_class.category} if video_class.species else {},
        )
        copy.add(sample, key=stem)


def _expected_counts() -> list[Count]:
    classes = CLASSES.values()
    counts = [Count("train", each.species, each.in_train) for each in classes]
    counts += [Count("test", each.species, each.in_test) for each in classes]
    counts += [Count(None, each.species, each.in_neither) for each in classes if each.in_neither]
    return counts


def _summary(copy: ReleaseCopy, split_by_stem: Mapping[str, Split]) -> str:
    """Return a note on how the videos differ from the lists, as even the release's videos do."""
    absent = len(split_by_stem.keys() - copy.samples.keys())
    in_no_list = sum(sample.split is None for sample in copy.samples.values())
    return (
        f"SiW-Mv2: {len(copy.samples):,} videos. {absent:,} listed ones are absent and "
        f"{in_no_list} are in no list (11 and 20 in the official release)."
    )


def _why_incomplete(copy: ReleaseCopy, expected: list[Count], lists: OfficialLists) -> str | None:
    """Return a description of any lack of videos and any edited lists, or None."""
    reasons = []
    release_size = sum(count.number for count in expected)
    if len(copy.samples) < release_size:
        reasons.append(f"{len(copy.samples):,} of {release_size:,} videos")
    if edited := [name for name in PROTOCOL_I if not lists.is_official(name)]:
        reasons.append(f"not the official {abbreviate(edited)}")
    return "; ".join(reasons) or None


def _certain_root(path: Path) -> Path | None:
    """Return the folder that holds `Live`, if attacks' names or the lists show it is SiW-Mv2."""

    def is_root(folder: Path) -> bool:
        if not _has_live_videos(folder):
            return False
        has_lists = OfficialLists(folder, path).are_on_disk()
        return _has_videos(folder, "spoof", VIDEO_STEM if has_lists else OWN_STEM)

    return find_folder(path, is_root)


def _has_live_videos(folder: Path) -> bool:
    return _has_videos(folder, "live", VIDEO_STEM)


def _has_videos(folder: Path, subfolder: str, stem: re.Pattern[str]) -> bool:
    return any(
        stem.fullmatch(file.stem.lower())
        for child in subfolders(folder)
        if child.name.lower() == subfolder
        for file in videos_in(child)
    )
