"""Helpers for face recognisers, and for the detectors that use one.

The names that this package exports are public. Its modules are internal.
"""

from pad_bench.recognition.alignment import align_face
from pad_bench.recognition.embedding import embed_faces, identity_distances

__all__ = ["align_face", "embed_faces", "identity_distances"]
