"""Parses those cells of a manifest that both a document and its live photo have."""

import math
import os
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pad_bench.api import Box
from pad_bench.datasets.paths import PathFinder, composed
from pad_bench.tabular import vocabulary
from pad_bench.tabular.vocabulary import BadCell

BOX_COLUMNS = ("face_x", "face_y", "face_width", "face_height")


def find_file(cell: str, folder: Path, finder: PathFinder) -> Path:
    """Return the file or folder that a cell names. A relative path starts at `folder`."""
    written = folder / cell.replace("\\", "/")
    if path := finder.find(written):
        return path
    if cause := finder.why_missing(cell, written):
        raise BadCell(f"{cell} does not exist. {cause}")
    raise BadCell(f"{written} does not exist. Paths are relative to the manifest's folder.")


def id_of_path(cell: str) -> str:
    return composed(os.path.normpath(cell.replace("\\", "/")).replace(os.sep, "/"))


def pop_face(
    row: dict[str, str], box_columns: Sequence[str], *, cropped: bool
) -> Box | Literal["detect", "whole"]:
    """Pop the columns of a face box, and return the value for `Sample.face`."""
    cells = [row.pop(column, "") for column in box_columns]
    has_box = any(map(vocabulary.normalised_name, cells))
    if not has_box:
        return "whole" if cropped else "detect"
    if cropped:
        raise BadCell("it has a face box and is marked as cropped. Keep one of the two.")

    try:
        box = Box(*map(_parse_pixels, cells))
    except ValueError:
        raise BadCell(
            f"the face box {cells} is not four numbers. Fill in all of {', '.join(box_columns)}."
        ) from None
    if not all(map(math.isfinite, box)) or min(box.width, box.height) <= 1:
        raise BadCell(f"the face box {cells} has no usable size. Give it in pixels.")
    return box


@lru_cache(10_000)
def _parse_pixels(cell: str) -> float:
    """Parse a number that may have a decimal comma. Refuse an ambiguous one, such as `1,024`."""
    if re.fullmatch(r"[1-9],\d{3}", cell):
        raise BadCell(
            f"the comma in {cell!r} may mark thousands or decimals. Write it without a comma."
        )
    return float(cell.replace(",", "."))
