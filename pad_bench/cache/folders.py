"""The parts of the cache folder that hold faces, their size, and how to clear them."""

import errno
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from pad_bench.api import UserError
from pad_bench.storage import cache_folder, writing_to_cache

PARTS = {
    "crops": "Face crops",
    "faces": "Where the faces were found",
    "features": "Detectors' features",
    "audits": "Audits' cues",
    "sheets": "Contact sheets",
}


def own_folders(part: str) -> list[Path]:
    """Those named by a digest. The user may have put the cache in a folder with other things."""
    named = (cache_folder() / part).glob("*/")
    return sorted(
        folder
        for folder in named
        if re.fullmatch(r"([0-9a-f]{16})|[0-9a-f]{2}", folder.name) and _all_ours(folder)
    )


def _all_ours(folder: Path) -> bool:
    pattern = re.compile(r"([0-9a-f]{64}|\.partial-[0-9a-f]{32})(\.\w+)?")
    return all(pattern.fullmatch(name) for _, _, names in os.walk(folder) for name in names)


def part_bytes(part: str) -> int:
    total = 0
    for folder in own_folders(part):
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(FileNotFoundError):  # another command has just moved it into place
                    total += Path(parent, name).stat().st_size
    return total


def clear_part(part: str) -> None:
    for folder in own_folders(part):
        shutil.rmtree(folder, onerror=_raise_unless_raced)


def _raise_unless_raced(function: object, path: str, failure: tuple[Any, Any, Any]) -> None:
    """Another command may be adding entries to a folder while it is deleted."""
    _, error, _ = failure
    if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
        raise error


def entry_file(part: str, key: str, suffix: str) -> Path:
    return cache_folder().joinpath(part, key[:2], key + suffix)


def free_bytes() -> int:
    with writing_to_cache():
        cache_folder().mkdir(parents=True, exist_ok=True)
    return shutil.disk_usage(cache_folder()).free


def require_room(needed: int) -> None:
    if needed > free_bytes():
        raise UserError(
            f"The crops need about {decimal(needed)}, and {cache_folder()} has "
            f"{decimal(free_bytes())} free. Set PADBENCH_CACHE to a larger disk, or make room "
            "with `padbench data cache --clear`."
        )
