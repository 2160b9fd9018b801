"""Tells the user which samples show no face, and what to do about them."""

from collections.abc import Sequence
from pathlib import Path

from pad_bench.api import Sample
from pad_bench.console import note
from pad_bench.preprocessing.unreadable import MAX_FILES_NAMED
from pad_bench.storage import atomically

CONSEQUENCE_AND_REMEDY = (
    "Such samples are left out of training, and are non-responses in dev and test sets. To use "
    "one, give its box in the manifest's columns face_x, face_y, face_width and face_height, or "
    "set cropped to yes if it is already a face crop. For class folders, `padbench data manifest` "
    "writes a manifest to edit."
)


def note_faceless(faceless: Sequence[Sample], list_file: Path) -> None:
    """Name the samples that gave no crop. If they are many, list them all in `list_file`."""
    if not faceless:
        return
    for sample in faceless[:MAX_FILES_NAMED]:
        if sample.face == "detect":
            note(f"No face was found in {sample.path}.")
        else:
            note(f"The face box of {sample.path} is outside its frame.")
    if len(faceless) > MAX_FILES_NAMED:
        with atomically(list_file) as partial_file:
            lines = "".join(f"{sample.path}\n" for sample in faceless)
            partial_file.write_text(lines, "utf-8", errors="surrogateescape")
        note(f"In all, {len(faceless):,} samples have no face. They are listed in {list_file}")
    note(CONSEQUENCE_AND_REMEDY)
