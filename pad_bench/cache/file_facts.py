"""A key-value store in SQLite, for short facts about the user's files.

A fact is a string that is slow to find out, such as a file's digest or that the file is readable.
"""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from pad_bench.storage import cache_error, cache_folder, writing_to_cache

_DAMAGED_DATABASE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def load_facts(keys: Iterable[str]) -> dict[str, str]:
    """Return the facts that are stored under these keys. Unknown and damaged ones are left out."""
    facts = {}
    with _deleting_database_if_damaged(), closing(_connect()) as database:
        for key in keys:
            rows = database.execute("SELECT fact, checksum FROM facts WHERE key = ?", [key])
            for fact, checksum in rows:
                if isinstance(fact, bytes) and checksum == _checksum(key, fact):
                    facts[key] = fact.decode()
    return facts


def store_facts(facts: Mapping[str, str]) -> None:
    """Store each fact under its key, replacing any earlier fact with that key."""
    rows = ((key, fact, _checksum(key, fact.encode())) for key, fact in facts.items())
    # The final `database` makes the block one transaction.
    with _deleting_database_if_damaged(), closing(_connect()) as database, database:
        database.executemany("REPLACE INTO facts VALUES (?, ?, ?)", rows)


def _database_file() -> Path:
    return cache_folder() / "digests.sqlite"


def _connect() -> sqlite3.Connection:
    with writing_to_cache():
        cache_folder().mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(_database_file(), timeout=60)
    database.text_factory = bytes  # damaged text may not be valid UTF-8
    try:
        database.execute(
            "CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, fact TEXT, checksum INTEGER)"
        )
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def _deleting_database_if_damaged() -> Iterator[None]:
    """If the database is damaged or read-only, delete it and suppress the error.

    The next connection then starts an empty database. Other database errors go to the user.
    """
    try:
        yield
    except UnicodeDecodeError:  # SQLite's error message quotes the damaged bytes
        _database_file().unlink(missing_ok=True)
    except sqlite3.DatabaseError as error:
        primary_code = error.sqlite_errorcode & 0xFF  # the higher bits only add detail
        if primary_code in _DAMAGED_DATABASE_CODES or primary_code == sqlite3.SQLITE_READONLY:
            with writing_to_cache():
                _database_file().unlink(missing_ok=True)
        else:
            raise cache_error(str(error)) from error


def _checksum(key: str, fact: bytes) -> int:
    return zlib.crc32(key.encode() + fact)
