"""Computes metrics with confidence intervals from score files and stored runs.

It needs neither torch nor the datasets. The data flows through these modules:

1. `loading` reads the scores into a `SystemScores`.
2. `estimation` draws the bootstrap resamples, and `measurement` computes each metric on them. The
   result is one `Estimate` for each `EstimateKey`.
3. `means` averages the estimates over species, test sets, folds and training seeds.
4. `estimation` lists the estimates in an `EstimateTable`, which the reports print.

`comparison` and `leaderboard` build on these steps. docs/metrics.md defines the statistics.
"""
