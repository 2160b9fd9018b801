"""Finds the faces in a frame, also if they are dark, fill the frame or lie on their side.

A bona fide face that is missed counts as a rejection for every detector, so any bias of this
search becomes theirs. `benchmarks/face_finding.py` measures it by condition and group.
"""

import math
from typing import NamedTuple

from PIL import Image

from pad_bench.preprocessing import mtcnn
from pad_bench.preprocessing.boxes import centred_square, holds_centre, overlap
from pad_bench.preprocessing.larger_faces import may_be_bystander, turns_with_larger_face
from pad_bench.preprocessing.mtcnn import Face
from pad_bench.preprocessing.search_image import SearchImage, make_search_image

MAX_FACES = 6
"""At most this many faces in a frame are considered as the one that is being presented."""
MIN_CONFIDENCE = 0.9
"""The confidence from which a detected face counts as certain."""
MIN_ALTERED_CONFIDENCE = 0.97
"""The confidence that a face needs if only an altered copy of the frame shows it.

The bar is higher because each further attempt is another chance to take a pattern for a face.
"""


class Attempt(NamedTuple):
    """One way of looking for faces in a frame."""

    max_image_side: int = 480
    """A larger frame is shrunk until its longer side has this many pixels."""
    min_face_side: int = 48
    """The side of the smallest face to look for, in pixels of the shrunk frame."""
    lift_shadows: bool = False
    margin: float = 0
    """The width of a border around the frame, as a share of the frame's shorter side."""
    quarter_turns: int = 0

    @property
    def alters_frame(self) -> bool:
        return self.lift_shadows or self.margin > 0 or self.quarter_turns > 0


ATTEMPTS = (
    Attempt(),
    Attempt(lift_shadows=True),  # a face against the light, or a dark scene with a lamp in it
    Attempt(max_image_side=1280, min_face_side=24),  # a small face; this attempt is the slowest
    Attempt(lift_shadows=True, margin=0.5),  # a face that fills the frame
    Attempt(lift_shadows=True, quarter_turns=1),
    Attempt(lift_shadows=True, quarter_turns=3),
    Attempt(lift_shadows=True, quarter_turns=2),
)
"""The attempts, in order. An ordinary photo needs only the first."""

CLOSE_UP_SCALE = 2
"""The side of a close-up of one face, as a multiple of the longer side of the face's box."""
CLOSE_UP_SIDE = 192
CLOSE_UP_MIN_FACE_SIDE = 48
MIN_CLOSE_UP_OVERLAP = 0.3
"""A face in a close-up is the same face if its box overlaps the earlier box by this much."""
FILLS_FRAME_RATIO = 1.05
"""A face fills the frame if its box is longer than the frame's shorter side times this."""
SURELY_UPRIGHT_CONFIDENCE = 0.9999
"""MTCNN is never this confident about a face that lies on its side or upside down."""
TYPICAL_UPRIGHT_LOG_ODDS = 9
"""The log odds that MTCNN typically gives to an upright face in a close-up.

A turn is not tried if even this value would leave it with too little evidence.
"""
MIN_TURN_LEAD = 3
"""A face is turned only if the evidence for that leads by this much, in log odds."""


def find_face(frame: Image.Image) -> Face | None:
    """Return the first face that `find_faces` gives, or None if there is none."""
    faces = find_faces(frame)
    return faces[0] if faces else None


def find_faces(frame: Image.Image) -> list[Face]:
    """Return the faces in a frame: first the certain ones by size, then the others by confidence.

    Both are in descending order. The faces come from the first attempt that finds a certain face,
    or failing that, from the attempt whose best face has the highest confidence. A larger face that
    this attempt has overlooked comes before them.
    """
    best_faces: list[Face] = []
    for attempt in ATTEMPTS:
        faces = _search(frame, attempt)
        if not faces:
            continue
        if faces[0].confidence >= MIN_CONFIDENCE:
            return _with_overlooked_face(frame, faces)
        if not best_faces or faces[0].confidence > best_faces[0].confidence:
            best_faces = faces
    return best_faces


def _with_overlooked_face(frame: Image.Image, faces: list[Face]) -> list[Face]:
    """Put first a dark or turned face that is larger than the first of these, if there is one."""
    known = faces[0].box
    if not may_be_bystander(known, frame.size):
        return faces
    for turns in turns_with_larger_face(frame, known):
        for face in _search(frame, Attempt(lift_shadows=True, quarter_turns=turns)):
            is_larger = face.box.width * face.box.height > known.width * known.height
            if is_larger and not holds_centre(face.box, known):
                # An uncertain detection of the same face would split its track in a video.
                others = [other for other in faces if not holds_centre(face.box, other.box)]
                return [face, *others][:MAX_FACES]
    return faces


def _search(frame: Image.Image, attempt: Attempt) -> list[Face]:
    margin = round(attempt.margin * min(frame.size))
    copy = make_search_image(
        frame,
        (-margin, -margin, frame.width + margin, frame.height + margin),
        attempt.max_image_side,
        lift_shadows=attempt.lift_shadows,
        quarter_turns=attempt.quarter_turns,
    )
    detected = _best_first(mtcnn.detect(copy.image, attempt.min_face_side))[:MAX_FACES]
    faces = [_refined(frame, attempt, copy, face) for face in detected]
    if attempt.alters_frame:
        faces = [face for face in faces if face.confidence >= MIN_ALTERED_CONFIDENCE]
    return _best_first(faces)


def _best_first(faces: list[Face]) -> list[Face]:
    """Sort faces by confidence. All certain faces tie, so they keep MTCNN's order by size."""
    return sorted(faces, key=lambda face: -min(face.confidence, MIN_CONFIDENCE))


def _refined(frame: Image.Image, attempt: Attempt, copy: SearchImage, detected: Face) -> Face:
    """Return a detected face in the frame's own pixels, with its box and its way up checked."""
    face = copy.face_in_frame(detected)

    # MTCNN looks for no face that is larger than the image, so it gives such a face too small a
    # box. A close-up has room around the frame.
    if max(face.box.width, face.box.height) > FILLS_FRAME_RATIO * min(frame.size):
        face = _in_close_up(frame, attempt, face, face.quarter_turns) or face

    # MTCNN often detects a face that is not upright, but with less confidence.
    if face.confidence >= SURELY_UPRIGHT_CONFIDENCE:
        return face
    return _in_best_turn(frame, attempt, face, mtcnn.log_odds_by_turn(copy.image, detected.box))


def _in_best_turn(frame: Image.Image, attempt: Attempt, face: Face, hints: list[float]) -> Face:
    """Return the face in another turn if that clearly shows it better, and otherwise as it is.

    `hints` are the quick estimates of `mtcnn.log_odds_by_turn`. The evidence for a turn is its hint
    plus the log odds of the face in a close-up with that turn.
    """
    evidence_to_beat = hints[0] + _log_odds(face.confidence) + MIN_TURN_LEAD
    promising_turns = [
        turns for turns in (1, 2, 3) if hints[turns] + TYPICAL_UPRIGHT_LOG_ODDS > evidence_to_beat
    ]
    if not promising_turns:
        return face
    if unturned := _in_close_up(frame, attempt, face, face.quarter_turns):
        evidence_to_beat = max(
            evidence_to_beat, hints[0] + _log_odds(unturned.confidence) + MIN_TURN_LEAD
        )

    best = face
    for turns in promising_turns:
        turned = _in_close_up(frame, attempt, face, (face.quarter_turns + turns) % 4)
        if turned is None or turned.confidence < MIN_ALTERED_CONFIDENCE:
            continue
        evidence = hints[turns] + _log_odds(turned.confidence)
        if evidence > evidence_to_beat:
            best, evidence_to_beat = turned, evidence
    return best


def _in_close_up(
    frame: Image.Image, attempt: Attempt, face: Face, quarter_turns: int
) -> Face | None:
    """Detect a face again in a turned close-up. Return None if it is not certain there."""
    region_side = round(CLOSE_UP_SCALE * max(face.box.width, face.box.height))
    close_up = make_search_image(
        frame,
        centred_square(face.box, region_side),
        CLOSE_UP_SIDE,
        lift_shadows=attempt.lift_shadows,
        quarter_turns=quarter_turns,
    )
    # The close-up of a small face is not enlarged, so it has fewer pixels than `CLOSE_UP_SIDE`.
    is_full_size = close_up.image.width >= CLOSE_UP_SIDE
    min_face_side = CLOSE_UP_MIN_FACE_SIDE if is_full_size else CLOSE_UP_MIN_FACE_SIDE // 2
    for detected in mtcnn.detect(close_up.image, min_face_side):
        found = close_up.face_in_frame(detected)
        is_same_face = overlap(found.box, face.box) >= MIN_CLOSE_UP_OVERLAP
        if is_same_face and found.confidence >= MIN_CONFIDENCE:
            return found
    return None


def _log_odds(confidence: float) -> float:
    """Return the log odds of a confidence, which MTCNN may have rounded up to 1."""
    return math.log(confidence / max(1 - confidence, 1e-7))
