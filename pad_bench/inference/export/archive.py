"""Writes and unpacks a `.padbench` file: an uncompressed zip of a card and the model's files."""

import shutil
import stat
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

from pad_bench.api import UserError
from pad_bench.inference.export.card import Description, damaged_file_error, parse_description
from pad_bench.inference.export.pickles import holds_pickle
from pad_bench.storage import file_digest

CARD = "card.json"
DEV_SCORES = "dev-scores.json"
MODEL_FOLDER = "model"
"""The member folder with what the detector's `save` wrote."""
BACKBONES_FOLDER = "backbones"
RECOGNISER_FOLDER = "recogniser"
"""The member folder with the weights of the detector's face recogniser, if it uses one."""
OPTIONS_FOLDER = "options"
"""The member folder with the files that options name, each in a folder of the option's name."""
MAX_FILE_BYTES = 8 * 10**9
MAX_JSON_BYTES = 100 * 10**6
MAX_MEMBERS = 10_000
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def write_archive(file: Path, description: Description, members: Mapping[str, Path]) -> None:
    """Write the files of `members` under their keys. The same content gives the same bytes."""
    checksums = {name: file_digest(path) for name, path in sorted(members.items())}
    card = description.card.model_copy(update={"checksums": checksums})
    with zipfile.ZipFile(file, "w") as archive:
        # A `ZipInfo` has a fixed date, where a name alone would get the present time.
        archive.writestr(zipfile.ZipInfo(CARD), card.model_dump_json(indent=2))
        archive.writestr(zipfile.ZipInfo(DEV_SCORES), description.dev_scores.model_dump_json())
        for name in checksums:
            with (
                members[name].open("rb") as source,
                archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as target,
            ):
                shutil.copyfileobj(source, target)


def read_archive(file: Path, unpack_into: Path | None = None) -> Description:
    """Check a file and return its description. If a folder is given, unpack the model there."""
    size = file.stat().st_size
    if size > MAX_FILE_BYTES:
        raise UserError(f"{file} is over the limit of {MAX_FILE_BYTES // 10**9} GB for a model.")
    try:
        with zipfile.ZipFile(file) as archive:
            _check_members(archive.infolist(), size)
            description = parse_description(file, archive.read(CARD), archive.read(DEV_SCORES))
            checksums = description.card.checksums
            if set(archive.namelist()) != {CARD, DEV_SCORES, *checksums}:
                raise ValueError("its members are not those that its card lists")
            if unpack_into:
                archive.extractall(unpack_into, list(checksums))
                _check_unpacked(unpack_into, checksums)
    except zipfile.BadZipFile as error:
        raise damaged_file_error(file, f"it is cut short, damaged or no model ({error})") from error
    except _ZIP_ERRORS as error:
        raise damaged_file_error(file, str(error) or "it is cut short") from error
    return description


def _check_members(members: list[zipfile.ZipInfo], file_size: int) -> None:
    """Raise `ValueError` unless all members are safe to unpack."""
    if len(members) > MAX_MEMBERS:
        raise ValueError(f"it has over {MAX_MEMBERS:,} members")
    for member in members:
        path = PureWindowsPath(member.filename)  # which understands both kinds of slash
        if path.anchor or ".." in path.parts or stat.S_ISLNK(member.external_attr >> 16):
            raise ValueError(f"its member {member.filename!r} points outside it")
        if not 0 <= member.header_offset < file_size:
            raise ValueError("its list of members is damaged")
    sizes = {member.filename: member.file_size for member in members}
    if len(sizes) < len(members):
        raise ValueError("two of its members have one name")
    is_compressed = any(member.compress_type != zipfile.ZIP_STORED for member in members)
    if is_compressed or sum(sizes.values()) > file_size:
        raise ValueError("its members are compressed, or larger than the file itself")
    for name in (CARD, DEV_SCORES):
        if name not in sizes:
            raise ValueError(f"it lacks {name}")
        if sizes[name] > MAX_JSON_BYTES:
            raise ValueError(f"its {name} is over the limit of {MAX_JSON_BYTES // 10**6} MB")


def _check_unpacked(folder: Path, checksums: Mapping[str, str]) -> None:
    for name, checksum in checksums.items():
        if not (folder / name).is_file() or file_digest(folder / name) != checksum:
            raise ValueError(f"its member {name!r} has been changed")
        if holds_pickle(folder / name):
            raise ValueError(f"its member {name!r} is a pickle, which could run code")
