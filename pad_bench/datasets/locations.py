"""Where the user's datasets lie, in a TOML file that they or their CI may also write."""

import os
from pathlib import Path

import platformdirs
import tomlkit
from tomlkit.exceptions import TOMLKitError

from pad_bench.api import UserError
from pad_bench.storage import expand_user, write_text

VARIABLE = "PADBENCH_LOCATIONS"


def locations_file() -> Path:
    default = platformdirs.user_config_path("padbench") / "locations.toml"
    return Path(os.environ.get(VARIABLE) or default).expanduser()


def read_locations() -> dict[str, Path]:
    """By lower-case name. A relative path starts at the file's folder."""
    file = locations_file()
    if os.environ.get(VARIABLE) and not file.is_file():
        raise UserError(f"{VARIABLE} names {file}, which is no file. Correct it, or add a dataset.")
    found: dict[str, Path] = {}
    for name, path in _document(file).items():
        if not (isinstance(path, str) and path and min(path) >= " "):
            raise UserError(f"{file}: {name} must be a path, as in siw-mv2 = '/data/SiW-Mv2'.")
        if name.lower() in found:
            raise UserError(f"{file} names {name} twice. Remove one.")
        found[name.lower()] = file.absolute().parent / expand_user(path)
    return found


def set_location(name: str, path: Path | None) -> None:
    """None forgets it. The rest of the file, comments too, stays as it is."""
    file = locations_file().resolve()
    document = _document(file)
    for known in [known for known in document if known.lower() == name]:
        del document[known]
    if path:
        document[name] = str(path)
    write_text(file, tomlkit.dumps(document))


def _document(file: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(file.read_text(encoding="utf-8-sig") if file.exists() else "")
    except (TOMLKitError, UnicodeDecodeError) as error:
        raise UserError(
            f"{file} is not valid TOML in UTF-8: {error}. Write each dataset as NAME = 'PATH'."
        ) from error
