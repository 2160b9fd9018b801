"""A stored exported file, and a way to make changed copies of it."""

import zipfile
from pathlib import Path

STORED = Path(__file__).parent / "stored/exported-1"


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile("changed.padbench", "w", compression) as opened:
        for name, content in members.items():
            opened.writestr(name, content)
    return "changed.padbench"


def stored_members():
    """The members of a file of format 1, whose detector is the brightness of `toy_plugin`."""
    files = sorted(filter(Path.is_file, STORED.rglob("*")))
    return {file.relative_to(STORED).as_posix(): file.read_bytes() for file in files}
