"""Computes the ISO/IEC 30107-3 error rates, their thresholds, intervals and ranks from arrays.

docs/metrics.md gives the rules. The code of this package relies on two ideas:

- A *unit* is what counts as one independent observation, usually a subject. The bootstrap resamples
  units and not samples, because the samples of one person are correlated.
- Every metric and threshold is an array with one value for each resample, so one call serves a
  whole bootstrap. Resample 0 is the original data, and so gives the value that is reported.
"""

from pad_bench.metrics import thresholds
from pad_bench.metrics.evaluation import Evaluation, Point
from pad_bench.metrics.rates import ScoreSet
from pad_bench.metrics.tally import Values

__all__ = ["Evaluation", "Point", "ScoreSet", "Values", "thresholds"]
