"""Has a face recogniser embed a few drawn faces, to find what would spoil a long run."""

from collections.abc import Iterator

import numpy as np

from pad_bench.api import RECOGNISER_CROP, Embeddings, Pixels
from pad_bench.metrics.curves import auc
from pad_bench.recognition.embedding import checked_embeddings, distance_matrix
from pad_bench.registry.recognisers import ChosenRecogniser
from pad_bench.testing.detectors import MIN_CORRECT_AUC
from pad_bench.testing.faces import drawn_pairs
from pad_bench.testing.findings import CheckFailed, CheckUnclear, Finding, run_in_order


class RecogniserChecks:
    """The checks of one recogniser. `check_shape` leaves what the others need."""

    def __init__(self, chosen: ChosenRecogniser) -> None:
        self._chosen = chosen
        faces = drawn_pairs(RECOGNISER_CROP).tested
        self._documents, self._live_photos = faces.read_inputs(np.flatnonzero(~faces.is_attack))

    def findings(self) -> Iterator[Finding]:
        others = {"batch": self.check_batch, "identity": self.check_identity}
        return run_in_order(self._chosen.entry.name, {"shape": self.check_shape}, others)

    def check_shape(self) -> str:
        self._recogniser = self._chosen.create()
        self._rows = self._embed(self._documents)
        if len(np.unique(self._rows[~np.isnan(self._rows[:, 0])], axis=0)) < 2:
            raise CheckFailed("No two faces got different embeddings.")
        return f"{self._rows.shape[1]} floats for each image."

    def check_batch(self) -> str:
        one_by_one = np.concatenate([self._embed(image[None]) for image in self._documents])
        tolerance = 1e-3 * np.nanstd(self._rows)
        if not np.allclose(one_by_one, self._rows, 1e-3, tolerance, equal_nan=True):
            raise CheckFailed("An embedding changed with its batch, or when it was repeated.")
        return "Embeddings do not depend on the batch."

    def check_identity(self) -> str:
        live_rows = self._embed(self._live_photos)
        distances = distance_matrix(self._rows, live_rows, self._recogniser.distance)
        is_mated = np.eye(len(distances), dtype=bool)
        separation = auc(distances[is_mated], distances[~is_mated])
        if not separation >= MIN_CORRECT_AUC:
            raise CheckUnclear(f"It does not tell these drawn people apart (AUC {separation:.0%}).")
        return f"Two drawings of one person are closer than others (AUC {separation:.0%})."

    def _embed(self, images: Pixels) -> Embeddings:
        return checked_embeddings(self._recogniser, images)
