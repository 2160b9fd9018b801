"""The frozen baseline `identity-distance`: a morph is further from its contributors."""

from pathlib import Path
from typing import Self

from pad_bench.api import Context, Pixels, RecogniserDetectorOptions, Scores
from pad_bench.recognition import identity_distances


class IdentityDistance:
    options_class = RecogniserDetectorOptions

    def __init__(self, options: RecogniserDetectorOptions) -> None:
        self.options = options

    def score(self, documents: Pixels, live_photos: Pixels, context: Context) -> Scores:
        return identity_distances(documents, live_photos, context)

    def save(self, folder: Path) -> None:
        """Save nothing, as the detector has learned nothing."""

    @classmethod
    def load(cls, folder: Path, options: RecogniserDetectorOptions) -> Self:
        return cls(options)
