"""Tracks the face that is presented to the camera through a sample's frames.

A frame may also show bystanders, or the person who holds up a photo. Their faces are ignored.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pad_bench.preprocessing.faces import MIN_CONFIDENCE
from pad_bench.preprocessing.mtcnn import Face


class MoveLimit(NamedTuple):
    """How much a face may move and change in size between two detections."""

    max_shift: float
    """The distance between the two centres, as a multiple of the larger face's side."""
    max_size_ratio: float
    """The larger face's side divided by the smaller face's."""


MOVE_LIMITS = (MoveLimit(0.8, 1.8), MoveLimit(1.5, 1.3))
"""Two detections can be the same face if they are within one of these limits.

Sampled frames are far apart in time, so a face may move a lot or change its size a lot. A face
that seems to do both is someone else's.
"""
UNCERTAIN_FACE_WEIGHT = 0.5
"""The factor on the weight of a face that was detected with low confidence."""
OFF_CENTRE_PENALTY = 1.4
"""How fast a face's weight falls with its distance from the centre: to about 0 in a corner."""


class Detection(NamedTuple):
    """One face in one frame. Positions and lengths are fractions of the frame's longer side."""

    frame_index: int
    face_index: int
    """The face's position in its frame's list of faces."""
    x: float
    """The horizontal offset of the face's centre from the frame's centre."""
    y: float
    """The vertical offset of the face's centre from the frame's centre."""
    side: float
    """The side of a square with the same area as the face's box."""
    weight: float
    """The evidence that this is the presented face. Large, central and certain faces have most."""


Track = list[Detection]
"""The detections of one person's face, in the order of the frames."""


def track_presented_face(
    frames: Sequence[tuple[tuple[int, int], Sequence[Face]]],
) -> list[int | None]:
    """Return the index of the presented face in each frame, or None where it is not in view.

    Each item of `frames` is a frame's (width, height) and its faces. The presented face is the one
    that is most central, largest and longest in view. In a still, it is the first face.
    """
    if len(frames) == 1:
        _, faces = frames[0]
        return [0 if faces else None]

    tracks: list[Track] = []
    for frame_index, (frame_size, faces) in enumerate(frames):
        detections = [
            _to_detection(frame_index, face_index, face, frame_size)
            for face_index, face in enumerate(faces)
        ]
        _extend_tracks(tracks, detections)
    main_track = max(tracks, key=_total_weight, default=[])
    face_by_frame = {detection.frame_index: detection.face_index for detection in main_track}
    return [face_by_frame.get(frame_index) for frame_index in range(len(frames))]


def _extend_tracks(tracks: list[Track], detections: list[Detection]) -> None:
    """Add one frame's detections to the tracks, in place, matching the closest pairs first.

    A track gets at most one of the detections. A detection that fits no track starts a new one.
    """
    pairs = [
        (_matching_cost(track[-1], detection), track_index, detection)
        for track_index, track in enumerate(tracks)
        for detection in detections
    ]
    unmatched = list(detections)
    for cost, track_index, detection in sorted(pairs):
        track = tracks[track_index]
        is_track_free = track[-1].frame_index < detection.frame_index
        if cost < math.inf and detection in unmatched and is_track_free:
            track.append(detection)
            unmatched.remove(detection)
    tracks.extend([detection] for detection in unmatched)


def _total_weight(track: Track) -> float:
    return sum(detection.weight for detection in track)


def _to_detection(
    frame_index: int, face_index: int, face: Face, frame_size: tuple[int, int]
) -> Detection:
    box = face.box
    frame_width, frame_height = frame_size
    longer_side = max(frame_size)
    x = (2 * box.x + box.width - frame_width) / 2 / longer_side
    y = (2 * box.y + box.height - frame_height) / 2 / longer_side
    side = math.sqrt(box.width * box.height) / longer_side
    certainty = 1 if face.confidence >= MIN_CONFIDENCE else UNCERTAIN_FACE_WEIGHT
    centrality = 1 - OFF_CENTRE_PENALTY * math.hypot(x, y)
    weight = certainty * math.sqrt(side) * centrality
    return Detection(frame_index, face_index, x, y, side, weight)


def _matching_cost(earlier: Detection, later: Detection) -> float:
    """Return how far two detections differ in position and size: infinity if beyond the limits."""
    shift = math.hypot(later.x - earlier.x, later.y - earlier.y) / max(earlier.side, later.side)
    size_change = abs(math.log(later.side / earlier.side))
    for limit in MOVE_LIMITS:
        if shift <= limit.max_shift and size_change <= math.log(limit.max_size_ratio):
            return shift + size_change
    return math.inf
