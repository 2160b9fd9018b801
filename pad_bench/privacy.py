"""Keeps the folders of the user's machine out of results, which are meant to be committed."""

import os
import posixpath
import re
from collections.abc import Collection, Mapping
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

_ABSOLUTE = re.compile(r"([A-Za-z]:|~[\w.-]*)?[/\\]")
_HOME = r"(?:[A-Za-z]:)?[/\\](?:(?:home|Users)[/\\][^/\\]+|root)"


def is_absolute(text: str) -> bool:
    """Tell whether the text is a path from the root, a drive or a home folder, on any system."""
    return bool(_ABSOLUTE.match(text))


def without_private_folders(text: str) -> str:
    """Replace each home folder that the text mentions with `~`."""
    homes = [_HOME]
    if len(Path.home().parts) > 1:
        homes.insert(0, re.escape(str(Path.home())))
    return re.sub(rf"(?<![\w.-])(?:{'|'.join(homes)})(?=[/\\]|$)", "~", text)


def files_by_name(value: object) -> object:
    """Reduce each path in an option's value to its file name, however deeply it is nested."""
    if isinstance(value, PurePath):
        return value.name
    if isinstance(value, str):
        # Unlike pathlib's, these two take any text without raising.
        names_file = os.path.isfile(value) or ("/" in value and os.path.isdir(value))  # noqa: PTH112, PTH113
        if is_absolute(value) or names_file:
            return PureWindowsPath(value).name or value
        return without_private_folders(value)
    if isinstance(value, Mapping):
        return {files_by_name(key): files_by_name(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [files_by_name(item) for item in value]
    return value


def below_common_folder(paths: Collection[str]) -> dict[str, str]:
    """Map each absolute path to its part below the deepest folder that holds them all."""
    parts = {path: PureWindowsPath(os.path.normpath(path)).parts[1:] for path in paths}
    if not parts:
        return {}
    folders = ["/".join(each[:-1]) for each in parts.values()]
    folder = PurePosixPath(posixpath.commonpath(folders)).parts
    if folder in ((), ("home",), ("Users",)):  # the rest would still name a user
        parts = {path: PureWindowsPath(without_private_folders(path)).parts[1:] for path in paths}
        folder = ()
    return {path: "/".join(each[len(folder) :]) for path, each in parts.items()}
