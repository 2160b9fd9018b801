"""ISO/IEC 30107-3 error rates: arrays in, numbers out. docs/metrics.md gives the rules.

Every figure is an array with one value for each resample of the scores, so one call serves a whole
bootstrap. The first value is that of the scores as they are.
"""

from pad_bench.metrics import thresholds
from pad_bench.metrics.evaluation import Evaluation, Point
from pad_bench.metrics.rates import ScoreSet
from pad_bench.metrics.tally import Values

__all__ = ["Evaluation", "Point", "ScoreSet", "Values", "thresholds"]
