"""Reads SiW-Mv2's official lists of videos, which the dataset's archive lacks.

A list is read from a folder beside the data if it is there, and is downloaded otherwise.
"""

import hashlib
import json
from pathlib import Path

import pooch

from pad_bench.api import Split, UserError, unknown_name_error
from pad_bench.datasets import download_folder

LISTS_FOLDER = "pro_3_text"
COMMIT = "8667dbcd316b38141729c057adf7517fe0602608"
URL = (
    "https://raw.githubusercontent.com/CHELSEA234/Multi-domain-learning-FAS/"
    f"{COMMIT}/source_SiW_Mv2/{LISTS_FOLDER}/"
)
PROTOCOL_I = ("trainlist_live.txt", "trainlist_all.txt", "testlist_live.txt", "testlist_all.txt")
"""The lists that define the train and test sets of Protocol I."""
CHECKSUMS = {
    "trainlist_live.txt": "ab808d5e38c0ccc5b5f547d5d2fc68c8ed6b0ab3d758c71e0e114c8c44998d76",
    "trainlist_all.txt": "ee10b1d1bd092b8383b6e726503499ca44f219b9bd4c92c3b3b2943aef0cf54b",
    "testlist_live.txt": "6b14040b2be41896e7fad242ec743aab10d5bc073ebcbaa3e1575523eb0d3f23",
    "testlist_all.txt": "87fc74696498173b2a53d3af656650d3fead3f43fc499b09afd4a7d7a956c0c4",
    "train_A_pretrain.txt": "e88a7643e12980e52198765d70a864cb36a4286b6338ae0868fbde0e421897bf",
    "train_B_spoof.txt": "62d4b2643c61d69fd95554641b6502a6c50051c728238a474e7a890ffdbefcc7",
    "train_C_race.txt": "fd6f843b92deeb3bb33ea253cb290694654b7169f930f1d28483cdb87639b094",
    "train_D_age.txt": "6fd36287e6edf07131ff3422e372298f75ee6743a401d4fb93d0c784a45561c5",
    "train_E_ill.txt": "e30efa95e073b5491fe142b3295ae0323dbd4fe00ea9c46423e201b4de6ca8b7",
    "test_A_pretrain.txt": "b298913b1bdb74b087a822f5162b67cf80e17b748f6eb408efa91a3fccdf3f32",
    "test_B_spoof.txt": "299f6ec44a537db97e7a5aa3a647208ca472bc57012081089ab925fd839faeff",
    "test_C_race.txt": "02250445a29a5368f9fa55b5916aa4df62ad49853d65f7fb5f85b71cc5ad0bb1",
    "test_D_age.txt": "75559ae86b56fb195b27818aa4c7a2a5ba8888f7fb2c9601619be8d6f8e4e6b6",
    "test_E_ill.txt": "63bc4b4c81659f670f8edc8a72e58ec2ed74c2d894e6835d2828434089d60db3",
}
"""The SHA-256 of each list's file, for checking a download."""
CONTENT_DIGESTS = {
    "trainlist_live.txt": "ff8a429e",
    "trainlist_all.txt": "4aff96ab",
    "testlist_live.txt": "75752274",
    "testlist_all.txt": "cccb3848",
    "train_A_pretrain.txt": "26fb8db8",
    "train_B_spoof.txt": "9bd828eb",
    "train_C_race.txt": "2a61dc06",
    "train_D_age.txt": "6b7131af",
    "train_E_ill.txt": "1337aab1",
    "test_A_pretrain.txt": "ef7727cd",
    "test_B_spoof.txt": "3df377bc",
    "test_C_race.txt": "3dc19fb1",
    "test_D_age.txt": "d4a9b7f4",
    "test_E_ill.txt": "9fada215",
}
"""A short digest of the set of names in each list, for checking a user's copy of it.

Unlike a checksum of the file, it stays the same if the list is saved with other line endings.
"""


class OfficialLists:
    """The official lists for one copy of SiW-Mv2."""

    def __init__(self, root: Path, given_path: Path) -> None:
        """Search for the lists in `root`, then upwards as far as the parent of `given_path`.

        `root` is the folder that holds `Live/`, and is at or below the path that the user gave.
        """
        above_root = [parent for parent in root.parents if parent.is_relative_to(given_path)]
        parents = [root, *above_root, given_path.absolute().parent]
        self._search_folders = [parent / LISTS_FOLDER for parent in parents]

    def are_on_disk(self) -> bool:
        """Return True if the user keeps lists of Protocol I with this copy."""
        return any(map(self._local_file, PROTOCOL_I))

    def splits(self) -> dict[str, Split]:
        """Return each video's split in Protocol I, by the lower-case stem of its file name."""
        splits: dict[str, Split] = {}
        for name in PROTOCOL_I:
            split: Split = "train" if name.startswith("train") else "test"
            for stem in self.stems(name):
                if splits.setdefault(stem, split) != split:
                    raise UserError(f"{name} tests {stem}, a training video. Copy it from {URL}")
        return splits

    def is_official(self, name: str) -> bool:
        """Return True if the list names the same videos as the publisher's version of it."""
        content = json.dumps(sorted(set(self.stems(name))))
        return hashlib.sha256(content.encode()).hexdigest()[:8] == CONTENT_DIGESTS[name]

    def stems(self, name: str) -> list[str]:
        """Return the videos in a list, as lower-case file names without their extensions."""
        if name not in CHECKSUMS:
            raise unknown_name_error("list of SiW-Mv2", name, CHECKSUMS)
        file = self._local_file(name) or self._download(name)
        try:
            return file.read_text(encoding="utf-8-sig").lower().split()
        except UnicodeDecodeError as error:
            raise UserError(f"{file} is not UTF-8 text. Copy it from {URL}{name}") from error

    def _local_file(self, name: str) -> Path | None:
        for folder in self._search_folders:
            if (folder / name).is_file():
                return folder / name
        return None

    def _download(self, name: str) -> Path:
        downloader = pooch.create(download_folder("siw-mv2"), URL, registry=CHECKSUMS)
        try:
            return Path(downloader.fetch(name))
        except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong checksum
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
            raise UserError(
                f"Cannot download SiW-Mv2's list {name} ({cause}). Fetch the folder {URL} "
                f"elsewhere, and copy it to {self._search_folders[0]}."
            ) from error
