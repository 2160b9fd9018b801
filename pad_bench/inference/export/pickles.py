"""Recognises pickles, which run code when they are loaded, and so belong in no exported file."""

import re
import zipfile
from pathlib import Path

PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".dill")
HEADER_BYTES = 4096
_PICKLE_START = re.compile(rb"\x80[\x02-\x05][^\x00]|\(?c[\w.]+\n[\w.]+\n")
"""The start of a binary pickle, or of a text pickle that imports something."""
_OBJECT_ARRAY = re.compile(rb"\x93NUMPY[^\n]*'\|O'", re.DOTALL)


def holds_pickle(file: Path) -> bool:
    """Return whether a file is a pickle, or has one inside, as those of `torch.save` do."""
    with file.open("rb") as stream:
        header = stream.read(HEADER_BYTES)
    if _is_pickle(file.name, header):
        return True
    if not (header.startswith(b"PK") and zipfile.is_zipfile(file)):
        return False
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                if _is_pickle(name, member.read(HEADER_BYTES)):
                    return True
    return False


def _is_pickle(name: str, header: bytes) -> bool:
    if header[4:9] == b"\0\0\0\0{":  # safetensors, whose first bytes are a length of any value
        return False
    has_pickle_start = _PICKLE_START.match(header) or _OBJECT_ARRAY.match(header)
    return name.lower().endswith(PICKLE_SUFFIXES) or bool(has_pickle_start)
