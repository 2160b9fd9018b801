"""SelfMAD's pseudo-morph generator (Ivanovska et al., 2025), which needs only one face per morph.

Inside this package, an image is float32 (3, size, size) in 0..1, and a mask is (1, size, size).
Both are on the training device. All random draws come from a numpy generator on the CPU.
"""

from pad_bench.training.pseudo_morphs.generator import (
    MorphPairs,
    MorphRecipe,
    face_window,
    morph_pairs,
    self_blend,
)

__all__ = ["MorphPairs", "MorphRecipe", "face_window", "morph_pairs", "self_blend"]
