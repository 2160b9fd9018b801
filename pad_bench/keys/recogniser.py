"""Digests a face recogniser, so that no embedding or score of another one is reused."""

from pad_bench.keys.detector_code import detector_digest
from pad_bench.keys.options import option_file_digests, options_digest
from pad_bench.registry.recognisers import ChosenRecogniser
from pad_bench.storage import digest


def recogniser_digest(chosen: ChosenRecogniser) -> str:
    """Return a digest of the recogniser's code, its options and the files that those name."""
    options = chosen.options
    code_digest = detector_digest(chosen.entry.code)
    return digest([code_digest, options_digest(options), option_file_digests(options)])
