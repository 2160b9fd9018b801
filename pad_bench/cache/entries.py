"""The cache's files. Each holds numbered blocks of bytes, and each block has a checksum.

The cache may be cleared, cut short or damaged at any moment. A reader therefore gets either the
very bytes that were written or `CacheMiss`, upon which it makes the entry again.
"""

import os
import struct
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pad_bench.storage import atomically, writing_to_cache

_TABLE_ROW = struct.Struct("<QQI")
"""A file starts with one row for each block: its offset, its length and its checksum."""


class CacheMiss(Exception):
    """An entry of the cache is missing or damaged."""


def write_entry(file: Path, blocks: Sequence[bytes]) -> None:
    """Store the blocks. If the cache is being cleared, they may be gone again at once."""
    table, offset = [], len(blocks) * _TABLE_ROW.size
    for position, block in enumerate(blocks):
        table.append(_TABLE_ROW.pack(offset, len(block), _checksum(file, position, block)))
        offset += len(block)
    with (
        writing_to_cache(),
        suppress(FileNotFoundError, FileExistsError),  # its folder was deleted meanwhile
        atomically(file) as partial,
        partial.open("wb") as opened,
    ):
        opened.writelines([*table, *blocks])


def read_block(file: Path, position: int = 0) -> bytes:
    """One block of an entry. Raises `CacheMiss` unless it is as it was written."""
    try:
        with file.open("rb") as opened:
            opened.seek(position * _TABLE_ROW.size)
            offset, length, checksum = _TABLE_ROW.unpack(opened.read(_TABLE_ROW.size))
            if offset + length <= os.fstat(opened.fileno()).st_size:
                opened.seek(offset)
                block = opened.read(length)
                if _checksum(file, position, block) == checksum:
                    return block
    except (OSError, struct.error) as error:
        raise CacheMiss(f"{file} cannot be read") from error
    raise CacheMiss(f"{file} is damaged")


def _checksum(file: Path, position: int, block: bytes) -> int:
    """The checksum covers the block's place too, so that no block can pass for another."""
    return zlib.crc32(block, zlib.crc32(f"{file.name} {position}".encode()))
