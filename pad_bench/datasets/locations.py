"""Reads and writes the TOML file that maps registered dataset names to their paths.

`padbench data add` writes this file, but a user or their CI may also write it by hand.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
import tomlkit
from tomlkit.exceptions import TOMLKitError

from pad_bench.api import UserError
from pad_bench.datasets.declarations import NOTHING_DECLARED, Declarations
from pad_bench.storage import expand_user, write_text

ENVIRONMENT_VARIABLE = "PADBENCH_LOCATIONS"


class Registration(NamedTuple):
    """Where a registered dataset is, and how it is read."""

    path: Path
    declared: Declarations


def locations_file() -> Path:
    """Return the file that the environment variable names, or else the user's default one."""
    default = platformdirs.user_config_path("padbench") / "locations.toml"
    return Path(os.environ.get(ENVIRONMENT_VARIABLE) or default).expanduser()


def read_locations() -> dict[str, Path]:
    """Return the absolute path of each registered dataset, by its name in lower case."""
    return {name: registration.path for name, registration in read_registrations().items()}


def read_registrations() -> dict[str, Registration]:
    """Return each registered dataset, by its name in lower case.

    A relative path in the file starts at the file's own folder.
    """
    file = locations_file()
    if os.environ.get(ENVIRONMENT_VARIABLE) and not file.is_file():
        raise UserError(
            f"{ENVIRONMENT_VARIABLE} names {file}, which is not a file. "
            "Correct it, or add a dataset."
        )
    registrations: dict[str, Registration] = {}
    for name, entry in _read_toml(file).unwrap().items():
        if name.lower() in registrations:
            raise UserError(f"{file} names {name} twice. Remove one.")
        registrations[name.lower()] = _parse_entry(file, name, entry)
    return registrations


def _parse_entry(file: Path, name: str, entry: object) -> Registration:
    """Parse a path, or a table with the keys `path`, `labels` and `columns`."""
    table: dict[str, Any] = dict(entry) if isinstance(entry, dict) else {"path": entry}
    path = table.pop("path", None)
    if not isinstance(path, str) or not path or _has_control_character(path):
        raise UserError(f"{file}: {name} must be a path, as in siw-mv2 = '/data/SiW-Mv2'.")
    for key, pairs in table.items():
        if key not in ("labels", "columns") or not isinstance(pairs, dict):
            raise UserError(
                f"{file}: {name} has an invalid {key}. Beside its path, it may have tables such as "
                "labels = {1 = 'attack'} and columns = {label = 'truth'}."
            )
    declared = Declarations.of(table.get("labels"), table.get("columns"))
    return Registration(file.absolute().parent / expand_user(path), declared)


def set_location(name: str, path: Path | None, declared: Declarations = NOTHING_DECLARED) -> None:
    """Register a path under a lower-case name, or remove the name if `path` is None.

    The rest of the file stays as it is, including its comments.
    """
    file = locations_file().resolve()
    document = _read_toml(file)
    for key in list(document):
        if key.lower() == name:
            del document[key]
    if path and declared:
        entry = tomlkit.inline_table()
        entry["path"] = str(path)
        for key, pairs in (("labels", declared.labels), ("columns", declared.columns)):
            if pairs:
                entry[key] = pairs
        document[name] = entry
    elif path:
        document[name] = str(path)
    write_text(file, tomlkit.dumps(document))


def _has_control_character(text: str) -> bool:
    """Return True for text with a tab or the like, as a Windows path in double quotes may have."""
    return any(character < " " for character in text)


def _read_toml(file: Path) -> tomlkit.TOMLDocument:
    """Parse the file. A file that does not exist gives an empty document."""
    try:
        return tomlkit.parse(file.read_text(encoding="utf-8-sig") if file.exists() else "")
    except (TOMLKitError, UnicodeDecodeError) as error:
        raise UserError(
            f"{file} is not valid TOML in UTF-8: {error}. Write each dataset as NAME = 'PATH'."
        ) from error
