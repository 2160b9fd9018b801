"""ISO/IEC 30107-3 error rates: arrays in, numbers out. docs/metrics.md gives the rules."""

from pad_bench.metrics.curve import Curve, bona_fide_threshold
from pad_bench.metrics.rates import Evaluation, ScoreSet

__all__ = ["Curve", "Evaluation", "ScoreSet", "bona_fide_threshold"]
