"""dlib's face recogniser: a ResNet with 128 outputs, on a face that five points have aligned."""

from pathlib import Path
from typing import Any

import numpy as np

from pad_bench.api import RECOGNISER_CROP, Embeddings, Pixels, RecogniserOptions, UserError
from padbench_plugins.differential.dlib_weights import LANDMARKS, NETWORK, checked_file

CHIP_SIDE, CHIP_PADDING = 150, 0.25
"""The size and the margin of the aligned faces that the network was trained on."""


class DlibOptions(RecogniserOptions):
    def weight_files(self) -> list[Path]:
        return [checked_file(name, self.weights) for name in (NETWORK, LANDMARKS)]


class DlibRecogniser:
    options_class = DlibOptions
    distance = "euclidean"

    def __init__(self, options: DlibOptions) -> None:
        try:
            import dlib
        except ImportError as error:
            raise UserError("The recogniser dlib needs `pip install dlib-bin`.") from error
        network, landmarks = options.weight_files()
        self._dlib = dlib
        self._find_faces = dlib.get_frontal_face_detector()
        self._find_points = dlib.shape_predictor(str(landmarks))
        self._network = dlib.face_recognition_model_v1(str(network))

    def embed(self, images: Pixels) -> Embeddings:
        rows = []
        for image in map(np.ascontiguousarray, images):
            points = self._find_points(image, self._face_box(image))
            chip = self._dlib.get_face_chip(image, points, CHIP_SIDE, CHIP_PADDING)
            rows.append(np.array(self._network.compute_face_descriptor(chip)))
        return np.array(rows)

    def _face_box(self, image: Pixels) -> Any:
        """Return dlib's box of the face in the crop's middle.

        dlib's face detector misses more faces than padbench's, which has found this one already.
        If it does, the box is where the crop has the face.
        """
        centre = len(image) // 2
        for box in self._find_faces(image):
            if box.contains(centre, centre):
                return box
        half = round(0.4 * len(image) / RECOGNISER_CROP.scale)
        return self._dlib.rectangle(centre - half, centre - half, centre + half, centre + half)
