"""Remembers short facts about the user's files, such as their digests, in the cache's database."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from pad_bench.storage import cache_error, cache_folder, writing_to_cache

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def recall(keys: Iterable[str]) -> dict[str, str]:
    """The facts that are known under these keys. A damaged fact counts as unknown."""
    facts = {}
    with _forgetting_if_damaged(), closing(_connect()) as database:
        for key in keys:
            query = database.execute("SELECT fact, checksum FROM facts WHERE key = ?", [key])
            for fact, checksum in query:
                if isinstance(fact, bytes) and checksum == _checksum(key, fact):
                    facts[key] = fact.decode()
    return facts


def remember(facts: Mapping[str, str]) -> None:
    rows = ((key, fact, _checksum(key, fact.encode())) for key, fact in facts.items())
    with _forgetting_if_damaged(), closing(_connect()) as database, database:
        database.executemany("REPLACE INTO facts VALUES (?, ?, ?)", rows)


def _file() -> Path:
    return cache_folder() / "digests.sqlite"


def _connect() -> sqlite3.Connection:
    with writing_to_cache():
        cache_folder().mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(_file(), timeout=60)
    database.text_factory = bytes  # damaged text need not be UTF-8
    try:
        database.execute(
            "CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, fact TEXT, checksum INTEGER)"
        )
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def _forgetting_if_damaged() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:  # SQLite's message quotes the damaged bytes
        _file().unlink(missing_ok=True)
    except sqlite3.DatabaseError as error:
        primary_code = error.sqlite_errorcode & 0xFF
        if primary_code in _DAMAGE or primary_code == sqlite3.SQLITE_READONLY:
            with writing_to_cache():
                _file().unlink(missing_ok=True)
        else:
            raise cache_error(str(error)) from error


def _checksum(key: str, fact: bytes) -> int:
    return zlib.crc32(key.encode() + fact)
