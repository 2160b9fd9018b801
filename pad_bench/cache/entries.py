"""The file format of a cache entry: numbered blocks of bytes, each with a checksum.

A cache file may be deleted, truncated or damaged at any moment. A reader therefore gets either
exactly the bytes that were written or a `CacheMiss`, after which it should create the entry again.
"""

import os
import struct
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pad_bench.storage import atomically, writing_to_cache

_TABLE_ROW = struct.Struct("<QQI")
"""A row of the table that starts each file. It has one block's offset, length and checksum."""


class CacheMiss(Exception):
    """An entry of the cache is missing or damaged."""


def write_entry(file: Path, blocks: Sequence[bytes]) -> None:
    """Store the blocks in a file. If the cache is being cleared, the file may vanish at once."""
    table = []
    offset = len(blocks) * _TABLE_ROW.size
    for position, block in enumerate(blocks):
        table.append(_TABLE_ROW.pack(offset, len(block), _checksum(file, position, block)))
        offset += len(block)
    with (
        writing_to_cache(),
        suppress(FileNotFoundError, FileExistsError),  # the folder was deleted meanwhile
        atomically(file) as temporary,
        temporary.open("wb") as opened,
    ):
        opened.writelines([*table, *blocks])


def read_block(file: Path, position: int = 0) -> bytes:
    """Return one block of an entry. Raises `CacheMiss` if the block is missing or damaged."""
    try:
        with file.open("rb", buffering=0) as opened:  # a buffer would add a read for each block
            opened.seek(position * _TABLE_ROW.size)
            offset, length, checksum = _TABLE_ROW.unpack(opened.read(_TABLE_ROW.size))
            file_size = os.fstat(opened.fileno()).st_size
            if offset + length <= file_size:
                opened.seek(offset)
                block = opened.read(length)
                while len(block) < length and (rest := opened.read(length - len(block))):
                    block += rest
                if _checksum(file, position, block) == checksum:
                    return block
    except (OSError, struct.error) as error:
        raise CacheMiss(f"{file} cannot be read") from error
    raise CacheMiss(f"{file} is damaged")


def read_block_into(file: str, position: int, out: memoryview) -> None:
    """Like `read_block`, for a block of known length, with fewer system calls and no copy.

    This feeds a GPU with thousands of crops a second. After a `CacheMiss`, `out` holds garbage.
    """
    try:
        with open(file, "rb", buffering=0) as opened:  # noqa: PTH123, as Paths are slow
            table = opened.read((position + 1) * _TABLE_ROW.size)
            offset, length, checksum = _TABLE_ROW.unpack_from(table, position * _TABLE_ROW.size)
            opened.seek(offset)
            is_complete = opened.readinto(out) == length == len(out)
    except (OSError, OverflowError, struct.error) as error:
        raise CacheMiss(f"{file} cannot be read") from error
    if not is_complete or _checksum(file, position, out) != checksum:
        raise CacheMiss(f"{file} is damaged")


def _checksum(file: Path | str, position: int, block: bytes | memoryview) -> int:
    """Return a checksum of the block's bytes, its file's name and its position.

    The name and the position are included so that no block can be mistaken for another.
    """
    name = os.path.basename(file)  # noqa: PTH119, as Paths are slow
    return zlib.crc32(block, zlib.crc32(f"{name} {position}".encode()))
