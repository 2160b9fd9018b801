"""SiW-Mv2's Protocol I lists, which the archive lacks: from beside the data, else downloaded."""

from pathlib import Path

import pooch

from pad_bench.api import Split, UserError
from pad_bench.storage import cache_folder

FOLDER = "pro_3_text"
COMMIT = "8667dbcd316b38141729c057adf7517fe0602608"
URL = (
    "https://raw.githubusercontent.com/CHELSEA234/Multi-domain-learning-FAS/"
    f"{COMMIT}/source_SiW_Mv2/{FOLDER}/"
)
CHECKSUMS = {
    "trainlist_live.txt": "ab808d5e38c0ccc5b5f547d5d2fc68c8ed6b0ab3d758c71e0e114c8c44998d76",
    "trainlist_all.txt": "ee10b1d1bd092b8383b6e726503499ca44f219b9bd4c92c3b3b2943aef0cf54b",
    "testlist_live.txt": "6b14040b2be41896e7fad242ec743aab10d5bc073ebcbaa3e1575523eb0d3f23",
    "testlist_all.txt": "87fc74696498173b2a53d3af656650d3fead3f43fc499b09afd4a7d7a956c0c4",
}


def official_splits(root: Path, given: Path) -> dict[str, Split]:
    """Each listed video's split, by lower-case stem. `root` holds `Live`, and lies in `given`."""
    places = [root, *(p for p in root.parents if p.is_relative_to(given)), given.absolute().parent]
    local = next((place / FOLDER for place in places if (place / FOLDER).is_dir()), None)
    splits: dict[str, Split] = {}
    for name in CHECKSUMS:
        file = local / name if local else _download(name, root)
        if not file.is_file():
            raise UserError(f"{file} is missing. Copy it from {URL}{name}")
        split: Split = "train" if name.startswith("train") else "test"
        try:
            stems = file.read_text(encoding="utf-8-sig").lower().split()
        except UnicodeDecodeError as error:
            raise UserError(f"{file} is not UTF-8 text. Copy it from {URL}{name}") from error
        for stem in stems:
            if splits.setdefault(stem, split) != split:
                raise UserError(f"{file} tests {stem}, a training video. Copy it from {URL}{name}")
    return splits


def _download(name: str, root: Path) -> Path:
    store = pooch.create(cache_folder() / "downloads" / "siw-mv2", URL, registry=CHECKSUMS)
    try:
        return Path(store.fetch(name))
    except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong checksum
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise UserError(
            f"Cannot download SiW-Mv2's list {name} ({cause}). Fetch {', '.join(CHECKSUMS)} "
            f"from {URL} and put them in {root / FOLDER}."
        ) from error
