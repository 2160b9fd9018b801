"""Follows the presented face through a sample's frames, past bystanders and whoever holds it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pad_bench.preprocessing.faces import MIN_CONFIDENCE, Face

MOVES = (0.8, 1.8), (1.5, 1.3)
"""How far a face may shift from one sighting to the next, in its widths, and by what ratio it may
then grow. Sampled frames lie far apart, but a face that leaps and changes size is another's."""


class Sighting(NamedTuple):
    frame: int
    choice: int
    x: float
    y: float
    side: float
    """These three are in units of the frame's longer side, from its centre."""
    weight: float


def follow(frames: Sequence[tuple[tuple[int, int], Sequence[Face]]]) -> list[int | None]:
    """From each frame's size and faces, which of them is the presented one, if any.

    That is the face that is most central, largest and longest in view. In a still it is the first.
    """
    if len(frames) == 1:
        return [0 if frames[0][1] else None]
    tracks: list[list[Sighting]] = []
    for frame, (size, faces) in enumerate(frames):
        new = [_sighting(frame, choice, face, size) for choice, face in enumerate(faces)]
        links = [(_change(t[-1], s), i, s) for i, t in enumerate(tracks) for s in new]
        for change, index, sighting in sorted(links):
            if change < math.inf and sighting in new and tracks[index][-1].frame < frame:
                tracks[index].append(sighting)
                new.remove(sighting)
        tracks += [[sighting] for sighting in new]
    main = max(tracks, key=lambda track: sum(s.weight for s in track), default=[])
    chosen = {sighting.frame: sighting.choice for sighting in main}
    return [chosen.get(frame) for frame in range(len(frames))]


def _sighting(frame: int, choice: int, face: Face, size: tuple[int, int]) -> Sighting:
    box, unit = face.box, max(size)
    x, y = (
        (2 * box.x + box.width - size[0]) / 2 / unit,
        (2 * box.y + box.height - size[1]) / 2 / unit,
    )
    side = math.sqrt(box.width * box.height) / unit
    trust = 1 if face.confidence >= MIN_CONFIDENCE else 0.5
    return Sighting(
        frame, choice, x, y, side, trust * math.sqrt(side) * (1 - 1.4 * math.hypot(x, y))
    )


def _change(before: Sighting, now: Sighting) -> float:
    shift = math.hypot(now.x - before.x, now.y - before.y) / max(before.side, now.side)
    growth = abs(math.log(now.side / before.side))
    possible = any(shift <= most and growth <= math.log(ratio) for most, ratio in MOVES)
    return shift + growth if possible else math.inf
