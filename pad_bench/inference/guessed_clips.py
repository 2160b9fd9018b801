"""Chooses between one row and a row for each image, for a folder that only seems to be a clip.

A good print looks much like the stills beside it, and their mean score would outvote it. So the
folder gets one row only if that hides no decision.
"""

from collections.abc import Sequence
from dataclasses import replace

from pad_bench.console import abbreviate, note
from pad_bench.datasets.unlabelled import NewSamples
from pad_bench.inference.new_files import ModelDecisions


def as_clips_or_images(outcomes: Sequence[ModelDecisions], new: NewSamples) -> list[ModelDecisions]:
    """Keep a guessed clip's row if all its images share its decision, and otherwise theirs."""
    decisions_by_model = [{row.file: row.decision for row in each.files} for each in outcomes]
    clips, mixed = [], []
    dropped: set[str] = set()
    for clip, images in new.images_by_guessed_clip.items():
        if all(found[image] == found[clip] for found in decisions_by_model for image in images):
            clips.append(clip)
            dropped |= set(images) - new.named
        else:
            mixed.append(clip)
            dropped.add(clip)

    if clips:
        note(
            f"Taking the images in {abbreviate(clips)} for the frames of one video, as each barely "
            "differs from the one before. For a row for each image, add --images photos."
        )
    if mixed:
        note(
            f"The images in {abbreviate(mixed)} look alike, but their decisions differ, so each "
            "gets its own row. If a folder holds the frames of one video, add --images frames."
        )
    return [
        replace(each, files=[row for row in each.files if row.file not in dropped])
        for each in outcomes
    ]
