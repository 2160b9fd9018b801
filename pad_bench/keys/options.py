"""Digests a detector's options. A file that an option names counts by its content, not its path."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import BaseModel

from pad_bench.storage import digest, expand_user, file_digest


def options_digest(options: BaseModel) -> str:
    return digest(_as_plain_data(options.model_dump()))


def option_file_digests(options: BaseModel) -> list[tuple[str, str]]:
    """Return an option's name and a digest for each file or folder that the options name.

    A string counts too if it is the path of a file, as a plugin may not have declared a `Path`.
    """
    return [
        (name, digest(_as_plain_data(path)))
        for name, value in options.model_dump().items()
        for path in _paths_in(value)
    ]


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    # Unlike `Path.is_file`, `isfile` never raises, even for text that is too long for a path.
    elif isinstance(value, str) and os.path.isfile(expand_user(value)):  # noqa: PTH113
        yield expand_user(value)
    elif isinstance(value, Mapping):
        yield from _paths_in(list(value.values()))
    elif isinstance(value, set | frozenset):
        yield from sorted(_paths_in(list(value)))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _paths_in(item)


def _as_plain_data(value: object) -> object:
    """Convert an option's value to JSON data, with each path replaced by its content's digest."""
    if isinstance(value, Path) and value.is_dir():
        files = sorted(file for file in value.rglob("*") if file.is_file())
        return [(file.relative_to(value).as_posix(), file_digest(file)) for file in files]
    if isinstance(value, Path) and value.is_file():
        return file_digest(value)
    if isinstance(value, Mapping):
        return {str(key): _as_plain_data(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(digest(_as_plain_data(item)) for item in value)
    if isinstance(value, list | tuple):
        return [_as_plain_data(item) for item in value]
    return repr(value)
